//! Defines what sessions worked on, task by task. Times are RFC 3339, in the daemon's time zone.

use serde::{Deserialize, Serialize};

use super::lenient::words;
use super::{SavedMemory, Session, operation};

words!(TaskStatus {
    Committed = "committed",
    Changed = "changed",
    Answered = "answered",
    Unfinished = "unfinished",
    MarkedDone = "marked-done",
});

/// A stretch of a session with one goal, and what came of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub goal: String,
    pub status: TaskStatus,
    /// What the agent last reported.
    pub outcome: String,
    pub started_at: String,
    pub ended_at: String,
    pub agent: String,
    pub session_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    pub files: Vec<String>,
    pub commits: Vec<Commit>,
    /// Their addresses.
    pub pull_requests: Vec<String>,
}

/// A commit that a task made. Either field is empty if neither the command nor its output had it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}

/// Reads a session's tasks. `session_id` may be a unique prefix, here and in [`MarkDone`].
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShowSession {
    pub session_id: String,
}
operation!(ShowSession, "show-session" -> Story);

/// The result of [`ShowSession`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Story {
    pub session: Session,
    /// What its host calls it.
    pub title: Option<String>,
    /// Oldest first.
    pub tasks: Vec<ToldTask>,
    pub next_steps: Vec<String>,
    pub blockers: Vec<String>,
    /// Its work is marked as done.
    #[serde(default)]
    pub marked_done: bool,
    /// The names of the projects that it has worked in besides its present one.
    #[serde(default)]
    pub other_projects: Vec<String>,
    /// What stays when the session is forgotten.
    #[serde(default)]
    pub saved: Vec<SavedMemory>,
}

/// A task with its plan, instructions and decisions.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToldTask {
    #[serde(flatten)]
    pub task: Task,
    /// The memory that holds its accepted plan.
    pub plan_id: Option<String>,
    /// The user's further prompts.
    pub instructions: Vec<String>,
    pub decisions: Vec<String>,
}

/// Takes a session's work off the offer to new sessions, until that session is prompted again.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MarkDone {
    pub session_id: String,
    #[serde(default)]
    pub undo: bool,
}
operation!(MarkDone, "mark-done" -> MarkedDone);

/// The result of [`MarkDone`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MarkedDone {
    pub session_id: String,
    pub done: bool,
}

/// Finds the commit that last changed a file or one of its lines, and the task that made it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Blame {
    pub file: String,
    /// The first line is 1.
    pub line: Option<u32>,
}
operation!(Blame, "blame" -> Blamed, |this| super::require("file", &this.file));

/// The result of [`Blame`].
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Blamed {
    /// It is `None` for what has not been committed.
    pub commit: Option<BlamedCommit>,
    /// It is `None` if no recorded session made the commit.
    pub task: Option<Task>,
    /// What the person said in that task, in order.
    pub words: Vec<String>,
}

/// A commit with its whole message.
#[derive(Debug, Serialize, Deserialize)]
pub struct BlamedCommit {
    pub id: String,
    pub author: String,
    pub date: String,
    pub subject: String,
    pub body: String,
}
