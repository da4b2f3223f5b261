//! Defines the operations that take back a verdict or a change of memories.

use serde::{Deserialize, Serialize};

use super::lenient::words;
use super::operation;

words!(ActionKind { Verdict = "verdict", Change = "change" });

/// Something that was done, and can be taken back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Undoable {
    pub id: String,
    /// What was done, such as "Archived 3 memories".
    pub summary: String,
    pub at: i64,
}

/// Finds the action that [`Undo`] would take back.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetLastAction {
    pub project: Option<String>,
    pub kind: Option<ActionKind>,
    /// Only an action that has changed the memory with this id counts.
    pub memory: Option<String>,
}
operation!(GetLastAction, "last-action" -> LastAction);

/// The result of [`GetLastAction`].
#[derive(Debug, Serialize, Deserialize)]
pub struct LastAction {
    pub action: Option<Undoable>,
}

/// Takes back the action with this id, or else the project's latest of this kind. An action can be
/// taken back for an hour, unless the daemon stops or something is forgotten.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Undo {
    pub id: Option<String>,
    pub project: Option<String>,
    pub kind: Option<ActionKind>,
}
operation!(Undo, "undo" -> Undoable);
