//! Export and import, a page at a time. A record is one line of the JSON Lines format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::operation;

/// Without `project`, everything.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Export {
    pub project: Option<String>,
    /// The `next` of the page before.
    pub after: Option<String>,
}
operation!(Export, "export" -> ExportPage);

#[derive(Debug, Serialize, Deserialize)]
pub struct ExportPage {
    pub records: Vec<Value>,
    pub next: Option<String>,
    /// Records in the whole export; given on the first page.
    pub total: Option<u64>,
}

/// One transaction. A bad record is reported and the others are stored.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Import {
    pub records: Vec<Value>,
    /// Reports the same, and keeps nothing.
    #[serde(default)]
    pub dry_run: bool,
}
operation!(Import, "import" -> ImportReport);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ImportReport {
    pub imported: u64,
    /// Changed something that was there.
    pub merged: u64,
    /// Were there already.
    pub unchanged: u64,
    /// Were forgotten earlier, and stay so.
    pub forgotten: u64,
    /// Were left out on purpose, by reason.
    #[serde(default)]
    pub skipped: BTreeMap<String, u64>,
    pub rejected: Vec<Rejected>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rejected {
    /// Position in `records`.
    pub index: usize,
    pub reason: String,
}
