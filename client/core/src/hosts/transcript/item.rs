//! What a transcript line can say, in terms that are the same for every host.

use serde_json::Value;

use crate::event::ToolCall;

/// One fact from a transcript line. A line may have several, which apply in order.
pub enum Item {
    /// What follows belongs to the session with this id.
    Session(String),
    /// What follows belongs to this subagent, or with `None` to the session itself.
    Subagent(Option<String>),
    /// What follows happened in this folder.
    Folder(String),
    /// What follows happened on this git branch.
    Branch(Option<String>),
    /// What follows happened at this time, or with `None` just after what came before. The ids of
    /// imported events depend on which lines have this item, so that must not change.
    Time(Option<i64>),

    Message(Message),
    /// A prompt that the transcript shows to be from a scheduler or another agent.
    AgentPrompt(String),
    /// A prompt from a scheduler or another agent, which the host does not show the user.
    HiddenPrompt(String),
    /// A prompt that was typed during a turn, and joins that turn.
    QueuedPrompt(String),
    /// A command to the host or the shell, or its output. No hook is given it.
    LocalCommand(String),
    /// The text that the host submits when a person stops a turn.
    Interruption(String),
    /// A plan that the host has taken out of the reply.
    Plan(String),
    /// The latest reply is final, whatever follows.
    TurnEnd,

    /// The agent wrote a prompt for a subagent. This is the prompt's digest.
    SubagentTask(String),
    /// A tool call began. It has an id, by which its result finds it.
    ToolCall(ToolCall),
    /// The tool call with this id ended.
    ToolResult(Option<String>, Completion),

    /// The conversation was compacted to this summary.
    Compaction(String),
    Metadata(Metadata),
}

/// Adds a result to the call that began, if one did. It returns `None` for a call that no hook
/// would report. Only an import runs it, so the other readers never pay for formatting a result.
pub type Completion = Box<dyn FnOnce(Option<ToolCall>) -> Option<ToolCall>>;

impl Item {
    /// Makes an [`Item::ToolCall`], unless the call has no id.
    pub(crate) fn call(id: &Value, tool: String, input: Value) -> Option<Self> {
        let call_id = Some(id.as_str()?.to_owned());
        Some(Self::ToolCall(ToolCall { tool, call_id, input, ..ToolCall::default() }))
    }

    /// Makes an [`Item::ToolResult`].
    pub(crate) fn result(
        id: &Value,
        complete: impl FnOnce(Option<ToolCall>) -> Option<ToolCall> + 'static,
    ) -> Self {
        Self::ToolResult(id.as_str().map(Into::into), Box::new(complete))
    }
}

/// A step of the conversation.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    Prompt(String),
    /// The agent said this. It is the turn's reply unless the agent goes on working.
    Reply(String),
    /// The agent went on working, so what it said before was not its reply.
    Working,
}

/// What a transcript says about its session that no hook reports.
pub enum Metadata {
    /// A title that the model gave the session.
    Title(String),
    /// A title that the person gave, which outranks the model's.
    CustomTitle(String),
    /// The host's summary for a person who has been away.
    Recap(String),
    /// A person's prompt, to which a rewind can return. It replaces one with the same `parent`.
    Prompt { id: String, parent: Option<String> },
    /// Takes back the prompt with this id, and all after it.
    RewindTo(String),
    /// Takes back so many turns.
    RollBack(usize),
}
