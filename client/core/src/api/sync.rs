//! Defines the operations that carry memory between a person's machines through a git remote.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ProfileField, Snapshot, Task, check_size, operation, require};
use crate::Error;

/// The variables of a terminal by which git and SSH find the user's credentials.
pub type GitEnvironment = BTreeMap<String, String>;

/// Tells whether a variable belongs in a [`GitEnvironment`].
pub fn is_for_git(name: &str) -> bool {
    const NAMES: [&str; 10] = [
        "DBUS_SESSION_BUS_ADDRESS",
        "GIT_CONFIG_GLOBAL",
        "GIT_CONFIG_NOSYSTEM",
        "GIT_CONFIG_SYSTEM",
        "GNUPGHOME",
        "SSH_AUTH_SOCK",
        "SSL_CERT_DIR",
        "SSL_CERT_FILE",
        "XDG_CONFIG_HOME",
        "XDG_RUNTIME_DIR",
    ];
    const PROXIES: [&str; 4] = ["all_proxy", "http_proxy", "https_proxy", "no_proxy"];
    NAMES.contains(&name)
        || PROXIES.contains(&name.to_lowercase().as_str())
        || ["GIT_SSH", "GIT_SSL_"].iter().any(|prefix| name.starts_with(prefix))
}

/// Turns sync on, and syncs. Without a key it uses this machine's, or makes one.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StartSync {
    pub url: String,
    /// The text of a key file.
    pub key: Option<String>,
    pub environment: GitEnvironment,
}
operation!(StartSync, "sync-init" -> Synced, |this| {
    require("url", &this.url)?;
    check_size("`url`", this.url.len(), 4096)
});

/// Syncs now. If that works, later syncs in the background use the same environment.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SyncNow {
    pub environment: Option<GitEnvironment>,
}
operation!(SyncNow, "sync" -> Synced);

/// The outcome of one sync.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Synced {
    /// The number of memories, projects and tombstones that changed here.
    pub received: u64,
    /// This machine had something that its ref lacked.
    pub sent: bool,
    /// The key was made just now.
    pub is_new_key: bool,
    #[serde(flatten)]
    pub status: SyncStatus,
}

/// Turns sync off. The key, the memories and the remote stay as they are.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StopSync {}
operation!(StopSync, "sync-off" -> SyncStatus);

/// Reads the key that other machines need.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetSyncKey {}
operation!(GetSyncKey, "sync-key" -> SyncKey);

/// The result of [`GetSyncKey`].
#[derive(Serialize, Deserialize)]
pub struct SyncKey {
    pub key: String,
}

/// Reads the state of sync, without asking the remote.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetSyncStatus {}
operation!(GetSyncStatus, "sync-status" -> SyncStatus);

/// The state of sync as of its last attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncStatus {
    /// The remote's address without its password, or `None` while sync is off.
    pub url: Option<String>,
    /// When the remote last had all of this machine's changes.
    pub last_sync_at: Option<i64>,
    pub machines: Vec<Machine>,
    /// The names of the projects that never leave this machine.
    pub local_projects: Vec<String>,
    /// The number of pairs of concurrent edits that wait in review.
    pub conflicts: u64,
    pub problems: Vec<Error>,
}

/// A machine that has a ref on the remote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Machine {
    pub name: String,
    #[serde(rename = "ref")]
    pub reference: String,
    /// When it last sent a change, by its own clock.
    pub sent_at: i64,
    pub is_this_one: bool,
}

/// Two texts that were written concurrently, by their digests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    /// The field of a project's profile that they are for. Without one they are a memory's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<ProfileField>,
    pub current: String,
    pub rival: String,
}

/// What is known of a session on a machine that lacks its events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Handover {
    pub started_at: i64,
    /// The time of its last prompt. A mark from before then no longer says that it is done.
    pub prompted_at: Option<i64>,
    pub ended_at: Option<i64>,
    pub died: bool,
    /// The id of the session whose work it took over.
    pub continues: Option<String>,
    /// The agent's own snapshot, with what happened after it.
    pub own: Option<Snapshot>,
    pub has_substance: bool,
    /// It is unfinished, unless it has been marked as done.
    pub is_open: bool,
    /// Its latest tasks, oldest first, each with the status that its own turns give it.
    pub tasks: Vec<Task>,
}
