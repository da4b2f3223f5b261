//! Defines sessions, and the operations that put them in projects.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lenient::words;
use super::{check_limit, operation};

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
}
operation!(ListSessions, "list-sessions" -> SessionList, |this| check_limit(this.limit, 100));

/// The result of [`ListSessions`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionList {
    pub storage_dir: String,
    pub count: usize,
    pub sessions: Vec<Session>,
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
}
