//! Defines export and import, a page at a time. A record is one line of the JSON Lines format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{check_name, operation};
use crate::Error;
use crate::event::Event;

/// Reads one page of records. Without `project`, it covers everything.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Export {
    pub project: Option<String>,
    /// The `next` of the page before.
    pub after: Option<String>,
}
operation!(Export, "export" -> ExportPage);

/// The result of [`Export`].
#[derive(Debug, Serialize, Deserialize)]
pub struct ExportPage {
    pub records: Vec<Value>,
    pub next: Option<String>,
    /// Records in the whole export; given on the first page.
    pub total: Option<u64>,
}

/// Stores records in one transaction. A bad record is reported and the others are stored.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Import {
    pub records: Vec<Value>,
    /// Reports the same, and keeps nothing.
    #[serde(default)]
    pub dry_run: bool,
}
operation!(Import, "import" -> ImportReport);

/// The most events in one [`ImportPast`].
pub const PAST_EVENTS: usize = 128;

/// Stores consecutive events from one session's transcript, in one transaction.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ImportPast {
    pub session_id: String,
    pub branch: Option<String>,
    pub events: Vec<Event>,
    /// The transcript has no more of this session.
    pub is_last: bool,
    pub dry_run: bool,
}
operation!(ImportPast, "import-past" -> ImportReport, |this| {
    if this.events.len() > PAST_EVENTS {
        return Err(Error::invalid(format!("there are over {PAST_EVENTS} events"), "Split them up."));
    }
    check_name("sessionId", &this.session_id)
});

/// The outcome of importing one batch.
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
    /// The folder of a past session that belongs to no project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unplaced: Option<String>,
}

/// A record that was refused, by its index in the batch.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rejected {
    /// Position in `records`.
    pub index: usize,
    pub reason: String,
}
