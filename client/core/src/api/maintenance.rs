//! Looking after the database. All but `Reindex` are answers of `ctxmgrd --maintain`, which works
//! whether or not a daemon runs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Counts, operation};

/// Rebuilds every index from the records, and has every memory embedded again.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reindex {}
operation!(Reindex, "reindex" -> Reindexed);

/// The result of [`Reindex`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Reindexed {
    pub memories: u64,
}

/// The result of checking the database.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    pub format: usize,
    pub newest_format: usize,
    pub problems: Vec<String>,
    /// The problems are all in what [`Reindex`] rebuilds.
    pub only_indexes: bool,
    /// By origin.
    pub last_events: BTreeMap<String, i64>,
    /// Roughly how many bytes [`super::DropOutput`] would drop.
    #[serde(default)]
    pub spare_output_bytes: u64,
}

/// One backup file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Backup {
    pub path: String,
    pub bytes: u64,
    pub at: i64,
}

/// The outcome of restoring a backup.
#[derive(Debug, Serialize, Deserialize)]
pub struct Restored {
    /// Where the database that was replaced is now.
    pub kept: Option<String>,
    pub counts: Counts,
}

/// A line that `ctxmgrd --maintain rows` prints: a row, or what kept some from being read.
#[derive(Debug, Serialize, Deserialize)]
pub struct ForeignRow {
    pub table: String,
    pub row: serde_json::Value,
    pub damage: Option<String>,
}
