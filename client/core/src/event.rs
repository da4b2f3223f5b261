//! Defines the one form into which every host's hooks and transcripts are turned.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::EntryType;
use crate::hosts::activity::{self, Action};
use crate::limits::{NAME_BYTES, TOOL_FIELD_BYTES, TURN_TEXT_BYTES};
use crate::redact::{self, PrivateWords, Redact, Redactor};
use crate::seat::Seat;
use crate::text::{RECALL_CLOSE, RECALL_OPEN, remove_blocks, truncate};
use crate::{Error, Result, catalogue, private};

/// The `hook_source` of an event that was replayed from a transcript.
pub const FROM_TRANSCRIPT: &str = "transcript";

/// One thing that happened in a session, with when and where.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// Chosen by the sender, so that a replay is recognised.
    pub id: String,
    pub at: i64,
    pub origin: String,
    /// Which hook file sent it. Equal events from two files are one event.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub hook_source: String,
    pub session_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    #[serde(default)]
    pub cwd: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transcript: Option<String>,
    /// The project that the sender already knows this belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// The host's process, from [`crate::platform::host_process`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub process: Option<String>,
    /// For the registry alone; it is not stored with the event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seat: Option<Box<Seat>>,
    #[serde(flatten)]
    pub body: Body,
}

/// The kind of an event, with the data that belongs to that kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Body {
    SessionStart {
        #[serde(default)]
        source: String,
    },
    SessionEnd {
        #[serde(default)]
        reason: String,
    },
    Prompt {
        text: String,
    },
    ToolStart(ToolCall),
    ToolEnd(ToolCall),
    Error {
        message: String,
    },
    /// The end of a turn. Hosts give its reply, both texts or neither.
    Stop {
        #[serde(flatten)]
        turn: Turn,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ToolCall>,
    },
    PreCompact {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        turns: Vec<Turn>,
    },
    PostCompact {
        #[serde(default)]
        summary: String,
    },
    /// What the host's own model wrote about the session.
    Summary {
        form: SummaryForm,
        text: String,
    },
    /// The person took back all that happened in the session from `since` up to this event.
    Rewind {
        since: i64,
    },
    /// The host is waiting for a person. It changes the agent's status, and is not stored.
    Waiting {
        on: Awaited,
    },
    /// A timeline entry that an agent or a person wrote.
    Note {
        entry: EntryType,
        summary: String,
        #[serde(default)]
        detail: String,
        #[serde(default)]
        files: Vec<String>,
    },
}

/// The kind of summary that a host wrote for a session.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SummaryForm {
    /// The session's name.
    Title,
    /// Where the work stands, written for a person who returns to it.
    Recap,
}

/// What an agent is waiting for from its user.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Awaited {
    Approval,
    Prompt,
}

/// A prompt and the reply to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub prompt: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub response: String,
}

/// An agent's use of a tool, with its result once it has ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolCall {
    pub tool: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub input: Value,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// How long the output was, if it was cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_bytes: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
}

/// A part of an event that holds people's or programs' own text, with its size limit.
enum Content<'a> {
    Text(&'a mut String, usize),
    Json(&'a mut Value, usize),
}

/// The call's end repeats its input, so its start keeps only enough to tell what it is about.
const TOOL_START_BYTES: usize = 1 << 10;
/// A file that was read is on disk already.
const FILE_READ_BYTES: usize = 512;
/// Leaves room within JSON's 128 levels for the queue line, export page or import around it.
const TOOL_INPUT_DEPTH: usize = 100;

impl Body {
    /// Returns the name of this kind of event.
    pub fn name(&self) -> &'static str {
        match self {
            Self::SessionStart { .. } => "session-start",
            Self::SessionEnd { .. } => "session-end",
            Self::Prompt { .. } => "prompt",
            Self::ToolStart(_) => "tool-start",
            Self::ToolEnd(_) => "tool-end",
            Self::Error { .. } => "error",
            Self::Stop { .. } => "stop",
            Self::PreCompact { .. } => "pre-compact",
            Self::PostCompact { .. } => "post-compact",
            Self::Summary { .. } => "summary",
            Self::Rewind { .. } => "rewind",
            Self::Waiting { .. } => "waiting",
            Self::Note { .. } => "note",
        }
    }

    /// The patterns name every field, so a new one cannot be left out of redaction unnoticed.
    fn visit(&mut self, visit: &mut impl FnMut(Content)) {
        match self {
            Self::SessionStart { source: word } | Self::SessionEnd { reason: word } => {
                visit(Content::Text(word, NAME_BYTES));
            }
            Self::Prompt { text }
            | Self::PostCompact { summary: text }
            | Self::Summary { form: _, text } => {
                visit(Content::Text(text, TURN_TEXT_BYTES));
            }
            Self::Waiting { on: _ } | Self::Rewind { since: _ } => {}
            Self::Error { message } => visit(Content::Text(message, TOOL_FIELD_BYTES)),
            Self::ToolStart(call) => call.visit(TOOL_START_BYTES, visit),
            Self::ToolEnd(call) => call.visit(TOOL_FIELD_BYTES, visit),
            Self::Stop { turn, tool_calls } => {
                turn.visit(visit);
                tool_calls.iter_mut().for_each(|call| call.visit(TOOL_FIELD_BYTES, visit));
            }
            Self::Note { entry: _, summary, detail, files } => {
                for text in [summary, detail].into_iter().chain(files) {
                    visit(Content::Text(text, TOOL_FIELD_BYTES));
                }
            }
            Self::PreCompact { turns } => turns.iter_mut().for_each(|turn| turn.visit(visit)),
        }
    }
}

impl Turn {
    fn visit(&mut self, visit: &mut impl FnMut(Content)) {
        let Self { prompt, response } = self;
        visit(Content::Text(prompt, TURN_TEXT_BYTES));
        visit(Content::Text(response, TURN_TEXT_BYTES));
    }
}

impl ToolCall {
    fn visit(&mut self, limit: usize, visit: &mut impl FnMut(Content)) {
        let (input_limit, output_limit) = match activity::action(self) {
            Some(Action::Read(_)) if !self.failed => (limit, FILE_READ_BYTES),
            Some(Action::Plan(_)) if limit == TOOL_FIELD_BYTES => (TURN_TEXT_BYTES, limit),
            _ => (limit, limit),
        };
        let Self { tool, call_id: _, input, output, output_bytes, failed: _, exit_code: _ } = self;
        if catalogue::is_own_tool(tool) {
            // What our own tools were given or returned is stored already.
            (*input, *output) = Default::default();
        }
        visit(Content::Text(tool, NAME_BYTES));
        visit(Content::Json(input, input_limit));
        if output.len() > output_limit {
            output_bytes.get_or_insert(output.len());
        }
        visit(Content::Text(output, output_limit));
    }
}

impl Event {
    /// Tells whether the checkout may have moved on since the event happened.
    pub fn is_past(&self) -> bool {
        self.hook_source == FROM_TRANSCRIPT
    }

    /// Drops most of what would be cut anyway, cheaply, before the event is sent.
    pub fn shorten(&mut self) {
        let spans = match &self.body {
            Body::Prompt { text } if text.len() > TURN_TEXT_BYTES => redact::private_spans(text),
            _ => Vec::new(),
        };
        self.body.visit(&mut |content| match content {
            Content::Text(text, limit) => redact::shorten(text, limit),
            Content::Json(value, limit) => {
                prune(value, TOOL_INPUT_DEPTH);
                redact::shorten_json(value, limit);
            }
        });
        // Whoever redacts the event has yet to learn what its private spans said.
        if let (Body::Prompt { text }, [_, ..]) = (&mut self.body, &spans[..]) {
            *text +=
                &format!("<private>{}</private>", truncate(&spans.join("\n"), TOOL_FIELD_BYTES));
        }
    }

    /// Hides private words in its texts. The names of tools and the like stay.
    pub(crate) fn hide(&mut self, words: &PrivateWords) {
        self.body.visit(&mut |content| match content {
            Content::Text(_, NAME_BYTES) => {}
            Content::Text(text, _) => words.hide(text),
            Content::Json(value, _) => private::hide_in(value, words),
        });
    }

    /// Refuses an event that cannot be stored.
    pub fn validate(&self) -> Result<()> {
        for (field, value) in [("id", &self.id), ("sessionId", &self.session_id)] {
            if value.is_empty() || value.len() > NAME_BYTES {
                let message = format!("an event's {field} must have 1 to {NAME_BYTES} bytes");
                return Err(Error::invalid(message, "Correct the program that sent it."));
            }
        }
        Ok(())
    }
}

impl Redact for Event {
    /// Ids and paths stay as they are: they decide which session and project this belongs to.
    fn redact(&mut self, redactor: &Redactor) {
        self.body.visit(&mut |content| content.redact(redactor));
    }
}

impl Redact for Turn {
    fn redact(&mut self, redactor: &Redactor) {
        self.visit(&mut |content| content.redact(redactor));
    }
}

impl Content<'_> {
    fn redact(self, redactor: &Redactor) {
        match self {
            Self::Text(text, limit) => {
                remove_blocks(text, RECALL_OPEN, RECALL_CLOSE);
                *text = redactor.clipped(text, limit);
            }
            Self::Json(value, limit) => {
                prune(value, TOOL_INPUT_DEPTH);
                redactor.json_clipped(value, limit);
            }
        }
    }
}

/// Removes our own injected blocks, and whatever is nested more than `depth` deep.
fn prune(value: &mut Value, depth: usize) {
    match value {
        Value::String(text) => remove_blocks(text, RECALL_OPEN, RECALL_CLOSE),
        Value::Array(_) | Value::Object(_) if depth == 0 => *value = "[nested too deep]".into(),
        Value::Array(items) => items.iter_mut().for_each(|item| prune(item, depth - 1)),
        Value::Object(fields) => fields.values_mut().for_each(|field| prune(field, depth - 1)),
        _ => {}
    }
}
