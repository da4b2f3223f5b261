//! Defines the operations on memories that a team shares as files in its repository.

use serde::{Deserialize, Serialize};

use super::lenient::words;
use super::operation;

/// The folder of the shared files, from the top of a project.
pub const TEAM_FOLDER: &str = ".contextmanager/cards";

/// Writes a card, convention or decision to the caller's checkout.
#[derive(Debug, Serialize, Deserialize)]
pub struct ShareMemory {
    pub id: String,
    pub project: Option<String>,
}
operation!(ShareMemory, "team-share" -> TeamFile);

/// Deletes the file and keeps the memory.
#[derive(Debug, Serialize, Deserialize)]
pub struct UnshareMemory {
    pub id: String,
    pub project: Option<String>,
}
operation!(UnshareMemory, "team-unshare" -> TeamFile);

words!(Side { Mine = "mine", File = "file" });

/// Settles an edit on both sides. The other text goes into the memory's history.
#[derive(Debug, Serialize, Deserialize)]
pub struct ResolveShared {
    pub id: String,
    pub project: Option<String>,
    pub keep: Side,
}
operation!(ResolveShared, "team-resolve" -> TeamFile);

/// The outcome of an operation on one shared memory.
#[derive(Debug, Serialize, Deserialize)]
pub struct TeamFile {
    pub id: String,
    pub path: String,
    /// False if the file was as it should be.
    pub changed: bool,
    pub mode: TeamMode,
    /// Why the memory's team file does not have its text.
    #[serde(default, rename = "teamProblem", skip_serializing_if = "Option::is_none")]
    pub team_problem: Option<String>,
}

words!(TeamMode {
    // Nothing is read or written, and nothing is announced.
    Off = "off",
    // Files are announced and not read. Those shared from here get their edits.
    Announcing = "announcing",
    Following = "following",
});

/// Reads the folder, and follows it from now on.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SyncTeam {
    pub project: Option<String>,
}
operation!(SyncTeam, "team-sync" -> TeamReport);

/// Reports on the shared memories and their files.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetTeamStatus {
    pub project: Option<String>,
}
operation!(GetTeamStatus, "team-status" -> TeamReport);

/// Stops reading and writing, and archives the cards that came from others.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StopTeam {
    pub project: Option<String>,
}
operation!(StopTeam, "team-off" -> TeamReport);

/// The state of a project's team memory.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TeamReport {
    pub folder: String,
    pub mode: TeamMode,
    #[serde(flatten)]
    pub changes: TeamChanges,
    pub cards: Vec<TeamCard>,
}

/// The changes and problems from one comparison with the folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TeamChanges {
    pub added: u64,
    pub updated: u64,
    pub removed: u64,
    pub written: u64,
    /// Files that wait for `sync`.
    pub unread: u64,
    /// Files that are left out at the user's wish: forgotten, unshared or excluded.
    pub left_out: Vec<TeamProblem>,
    pub problems: Vec<TeamProblem>,
}

/// A file that could not be used, with the reason.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TeamProblem {
    pub path: String,
    pub reason: String,
}

/// A shared memory with its file.
#[derive(Debug, Serialize, Deserialize)]
pub struct TeamCard {
    pub id: String,
    pub title: String,
    pub path: String,
    /// False if this checkout lacks its file.
    pub present: bool,
}
