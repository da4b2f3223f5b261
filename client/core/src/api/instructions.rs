//! Defines the operations on the managed block in agents' instructions files.

use serde::{Deserialize, Serialize};

use super::lenient::words;
use super::operation;
use crate::Error;

words!(InstructionsFile {
    Copilot = ".github/copilot-instructions.md",
    Claude = "CLAUDE.md",
    Agents = "AGENTS.md",
    Gemini = "GEMINI.md",
});

/// Writes the block, and keeps it current from then on.
#[derive(Debug, Serialize, Deserialize)]
pub struct AddInstructions {
    pub project: Option<String>,
    pub file: InstructionsFile,
}
operation!(AddInstructions, "add-instructions" -> InstructionsChange);

/// Takes the block out, and leaves the file alone from then on.
#[derive(Debug, Serialize, Deserialize)]
pub struct RemoveInstructions {
    pub project: Option<String>,
    pub file: InstructionsFile,
}
operation!(RemoveInstructions, "remove-instructions" -> InstructionsChange);

/// The outcome of adding or removing a block.
#[derive(Debug, Serialize, Deserialize)]
pub struct InstructionsChange {
    pub path: String,
    /// Whether the file was written.
    pub changed: bool,
    /// Why a block that is no longer kept is still in its file.
    pub problem: Option<Error>,
}

/// Lists the files whose block is kept current.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListInstructions {
    pub project: Option<String>,
}
operation!(ListInstructions, "list-instructions" -> InstructionsList);

/// The result of [`ListInstructions`].
#[derive(Debug, Serialize, Deserialize)]
pub struct InstructionsList {
    pub files: Vec<ManagedFile>,
}

/// A file whose block is kept current, with any problem in doing so.
#[derive(Debug, Serialize, Deserialize)]
pub struct ManagedFile {
    pub path: String,
    /// Why its block is not current.
    pub problem: Option<Error>,
}
