//! Defines sessions, and the operations that put them in projects.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lenient::words;
use super::{EntryType, Kind, Memory, Task, check_limit, operation};

words!(SessionStatus {
    Pending = "pending",
    Bound = "bound",
    Ended = "ended",
    Dismissed = "dismissed",
});

/// One conversation with an agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub session_id: String,
    pub origin: String,
    /// The start of its first prompt.
    pub label: String,
    pub status: SessionStatus,
    pub cwd: String,
    pub branch: Option<String>,
    pub project_id: Option<String>,
    pub project_name: Option<String>,
    pub started_at: i64,
    pub last_activity_at: i64,
    pub event_count: i64,
    /// Events held until the session is bound.
    pub pending_capture_count: i64,
    /// It ran on another machine, which has its events and its folder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub remote: bool,
}

/// A memory that a session has saved, and that outlasts the session's history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedMemory {
    pub id: String,
    pub kind: Kind,
    pub title: String,
}

impl From<&Memory> for SavedMemory {
    fn from(memory: &Memory) -> Self {
        Self { id: memory.id.clone(), kind: memory.kind, title: memory.title.clone() }
    }
}

/// Lists sessions. Without `project`, it lists those of the caller's project and those that have
/// none.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListSessions {
    pub project: Option<String>,
    pub status: Option<SessionStatus>,
    #[schemars(range(min = 1, max = 100))]
    pub limit: Option<u32>,
    #[serde(default)]
    #[schemars(skip)]
    pub offset: u32,
    #[schemars(skip)]
    pub origin: Option<String>,
    #[serde(rename = "onlySession")]
    #[schemars(skip)]
    pub only_session: Option<String>,
    /// Also returns each session's latest tasks.
    #[serde(default, rename = "withTasks")]
    #[schemars(skip)]
    pub with_tasks: bool,
}
operation!(ListSessions, "list-sessions" -> SessionList, |this| check_limit(this.limit, 100));

/// The result of [`ListSessions`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionList {
    pub storage_dir: String,
    pub count: usize,
    pub sessions: Vec<Session>,
    /// Only when they are asked for. Of each session's, the latest comes first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<Task>,
}

words!(StepFilter { Talk = "talk", Failures = "failures", Edits = "edits" });

/// Reads one page of all that happened in a session, newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListSteps {
    pub session_id: String,
    pub only: Option<StepFilter>,
    pub offset: u32,
    pub limit: Option<u32>,
}
operation!(ListSteps, "list-steps" -> StepList, |this| check_limit(this.limit, 1000));

/// The result of [`ListSteps`].
#[derive(Debug, Serialize, Deserialize)]
pub struct StepList {
    /// The number of all that pass the filter.
    pub total: i64,
    pub steps: Vec<Step>,
}

words!(StepKind {
    Prompt = "prompt",
    // A prompt that no person typed.
    Notification = "notification",
    Reply = "reply",
    // The host's own error, or that of a tool besides the shell.
    Error = "error",
    Compaction = "compaction",
    Rewind = "rewind",
    // An entry of the timeline.
    Entry = "entry",
});

/// One thing that happened in a session.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub at: i64,
    pub kind: StepKind,
    /// The type of an entry of the timeline.
    pub entry: Option<EntryType>,
    pub text: String,
    pub detail: String,
    /// The memory that holds it.
    pub memory_id: Option<String>,
}

impl Step {
    /// Returns the word for its entry's type, or else for its kind.
    pub fn name(&self) -> &'static str {
        self.entry.map_or(self.kind.as_str(), EntryType::as_str)
    }
}

/// Puts a session in a project. `session_id` may be a unique prefix, here and in
/// [`DismissSession`].
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BindSession {
    pub session_id: String,
    pub project: String,
}
operation!(BindSession, "bind-session" -> SessionChange);

/// Stops capturing a session and injecting into it. Binding it undoes this.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DismissSession {
    pub session_id: String,
}
operation!(DismissSession, "dismiss-session" -> SessionChange);

/// The outcome of binding or dismissing a session.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionChange {
    pub session: Session,
    pub moved_captures: u64,
    /// The name of the project that it has left, which keeps its work so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left: Option<String>,
}
