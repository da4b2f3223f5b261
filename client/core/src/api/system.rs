//! Defines the operations on the daemon itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operation;
use crate::{Error, ErrorKind};

/// Reads the daemon's status.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetStatus {}
operation!(GetStatus, "status" -> Status);

/// The part of the status that anyone on this machine may see: no names, paths or content.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub version: String,
    pub uptime_seconds: u64,
    pub counts: Counts,
    /// About how many queue lines are still to be read, and memories to be embedded.
    pub backlog: u64,
    pub last_event_at: Option<i64>,
    pub set_aside: i64,
    pub last_error_kind: Option<ErrorKind>,
}

/// The numbers of records in the store.
#[derive(Debug, Serialize, Deserialize)]
pub struct Counts {
    pub projects: i64,
    pub sessions: i64,
    pub events: i64,
    pub memories: i64,
}

/// The result of [`GetStatus`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    #[serde(flatten)]
    pub health: Health,
    pub pid: u32,
    /// The base URL; `None` when TCP is off or its port was busy.
    pub http: Option<String>,
    pub socket: String,
    pub home: String,
    pub log: String,
    pub last_error: Option<Error>,
    /// Why the queue cannot be stored at present. The last error may be long over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue_error: Option<Error>,
    pub config_problems: Vec<Error>,
    pub model: ModelStatus,
    #[serde(default)]
    pub learning: super::Learning,
    #[serde(default)]
    pub sync: super::SyncStatus,
    /// How far each project's commit messages have been read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<CommitReading>,
}

/// The progress of reading one project's commit messages.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommitReading {
    pub project_name: String,
    pub read: i64,
    /// The number of those that give a reason.
    pub kept: i64,
    /// A reading is under way.
    pub is_reading: bool,
    /// Older commits were left unread.
    pub is_bounded: bool,
}

super::lenient::words!(ModelState { Missing = "missing", Loading = "loading", Ready = "ready", Broken = "broken" });

/// The state of the embedding model. Until the embedding model is ready, search goes by words
/// alone.
#[derive(Debug, Serialize, Deserialize)]
pub struct ModelStatus {
    pub state: ModelState,
    pub folder: Option<String>,
    pub problem: Option<Error>,
}

/// Stops the daemon. It answers at once, then drains, exits and so releases
/// [`crate::Home::daemon_lock`].
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Shutdown {}
operation!(Shutdown, "shutdown" -> Stopping);

/// The result of [`Shutdown`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Stopping {
    pub pid: u32,
}

/// Tells where the data is stored.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetStorageInfo {}
operation!(GetStorageInfo, "storage-info" -> StorageInfo);

/// The result of [`GetStorageInfo`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StorageInfo {
    pub storage_dir: String,
    pub cm_dir: String,
    pub queue_file: String,
    pub session_root: String,
}

/// Lists the newest 200 lines that could not be used.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ListSetAside {}
operation!(ListSetAside, "list-set-aside" -> SetAsideList);

/// The result of [`ListSetAside`].
#[derive(Debug, Serialize, Deserialize)]
pub struct SetAsideList {
    pub lines: Vec<SetAsideLine>,
}

/// A line that could not be used, with the reason.
#[derive(Debug, Serialize, Deserialize)]
pub struct SetAsideLine {
    pub at: i64,
    pub reason: String,
    pub text: String,
}

/// Deletes the lines that were set aside.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ClearSetAside {}
operation!(ClearSetAside, "clear-set-aside" -> Cleared);

/// The number of things that an operation deleted.
#[derive(Debug, Serialize, Deserialize)]
pub struct Cleared {
    pub removed: u64,
}
