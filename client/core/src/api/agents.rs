//! Defines the operations on running agents, their mail and the files that several of them change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::lenient::words;
use super::{check_limit, check_name, check_size, operation, require};
use crate::limits::{AGENT_META_BYTES, MAIL_BYTES};

words!(AgentStatus { Active = "active", Idle = "idle", Stopped = "stopped" });
words!(TerminalKind { Tmux = "tmux", Psmux = "psmux", VsCode = "vscode", Raw = "raw" });
words!(MailState { Queued = "queued", Delivered = "delivered" });

// The terminal in which an agent runs. A doc comment would become part of a tool's schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Terminal {
    #[serde(rename = "type")]
    pub kind: TerminalKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pane_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_name: Option<String>,
    /// The multiplexer's server. Only a hook can name it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub socket: Option<String>,
}

impl Terminal {
    /// Describes a terminal by its kind and pane alone.
    pub fn new(kind: TerminalKind, pane_id: Option<String>) -> Self {
        Self { kind, pane_id, window_id: None, session_name: None, socket: None }
    }
}

/// A session as other agents see it: who it is, where it works and what it is doing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub session_id: String,
    pub name: Option<String>,
    pub origin: String,
    pub status: AgentStatus,
    pub awaiting_approval: bool,
    pub project_id: Option<String>,
    pub project_name: Option<String>,
    pub cwd: String,
    pub worktree: String,
    pub branch: Option<String>,
    /// `meta.task`, or else the start of the user's latest request.
    pub task: String,
    /// Those it changed, the latest first.
    pub files: Vec<String>,
    pub claims: Vec<String>,
    pub meta: Map<String, Value>,
    pub terminal: Option<Terminal>,
    pub queued_messages: i64,
    pub registered_at: i64,
    pub last_seen_at: i64,
    /// It is the one that asked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_you: bool,
}

/// Lists agents, live ones first. Without `status`, stopped ones are listed for a day.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListAgents {
    pub project: Option<String>,
    pub status: Option<AgentStatus>,
}
operation!(ListAgents, "list-agents" -> AgentList);

/// The result of [`ListAgents`].
#[derive(Debug, Serialize, Deserialize)]
pub struct AgentList {
    pub agents: Vec<Agent>,
}

/// Reads one agent. `session_id` may be a name or a unique prefix, in every operation on agents.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetAgent {
    pub session_id: String,
}
operation!(GetAgent, "get-agent" -> AgentDetails, |op| check_name("sessionId", &op.session_id));

/// An agent, with the caller's latest messages to it.
#[derive(Debug, Serialize, Deserialize)]
pub struct AgentDetails {
    pub agent: Agent,
    /// The caller's latest messages to it.
    pub messages: Vec<Message>,
}

/// Merges into an agent's entry, by default the caller's. A null removes its key.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SetAgentMeta {
    pub meta: Option<Map<String, Value>>,
    pub terminal: Option<Terminal>,
    #[schemars(skip)]
    pub session_id: Option<String>,
}
operation!(SetAgentMeta, "set-agent-meta" -> AgentDetails, |op| {
    check_size("the metadata", serde_json::json!(op).to_string().len(), AGENT_META_BYTES)
});

/// Sends a message to an agent. Answers once the message is delivered or known to be waiting,
/// within three seconds.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SendMessage {
    pub session_id: String,
    pub message: String,
    /// Process stamps and session ids that show which agent, if any, ran `ctxmgr send`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub run_by: Vec<String>,
}
operation!(SendMessage, "send-message" -> Sent, |op| {
    check_name("sessionId", &op.session_id)?;
    require("message", &op.message)?;
    check_size("the message", op.message.len(), MAIL_BYTES)
});

/// The result of [`SendMessage`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sent {
    pub id: String,
    pub session_id: String,
    pub status: MailState,
    pub reason: Option<String>,
}

/// One message to an agent, with the state of its delivery.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub id: String,
    /// Absent when no agent is known to have sent it.
    pub from: Option<String>,
    /// The origin of a message that no agent sent, such as `cli` or `dashboard`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_through: Option<String>,
    pub to: String,
    pub text: String,
    pub status: MailState,
    /// Why it is still queued.
    pub reason: Option<String>,
    pub sent_at: i64,
    pub delivered_at: Option<i64>,
}

/// Lists the messages to and from one agent, or those to a project's agents, newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListMessages {
    pub project: Option<String>,
    pub session_id: Option<String>,
    pub limit: Option<u32>,
}
operation!(ListMessages, "list-messages" -> MessageList, |op| check_limit(op.limit, 200));

/// The result of [`ListMessages`].
#[derive(Debug, Serialize, Deserialize)]
pub struct MessageList {
    pub messages: Vec<Message>,
}

/// Lists the files that one live agent has changed and another has changed or claimed.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListCollisions {
    pub project: Option<String>,
}
operation!(ListCollisions, "list-collisions" -> CollisionList);

/// The result of [`ListCollisions`].
#[derive(Debug, Serialize, Deserialize)]
pub struct CollisionList {
    pub collisions: Vec<Collision>,
}

/// A file that several live agents work on.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Collision {
    pub path: String,
    pub project_name: Option<String>,
    /// The agents are in different worktrees.
    pub merge_conflict: bool,
    pub agents: Vec<Party>,
}

/// One of the agents in a [`Collision`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Party {
    pub session_id: String,
    pub name: Option<String>,
    pub worktree: String,
    pub task: String,
    /// Absent for an agent that has only claimed the file.
    pub changed_at: Option<i64>,
}

/// Waits up to 20 seconds for mail. A background hook asks this, to wake its session.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AwaitMail {
    pub session_id: String,
    /// Ordered by time. Of a session's waiters, only the latest stays.
    pub waiter: String,
}
operation!(AwaitMail, "await-mail" -> Waited);

words!(Waited { Wake = "wake", Again = "again", Leave = "leave" });
