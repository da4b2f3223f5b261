//! Defines the operations that erase data for good.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{SavedMemory, operation, require};
use crate::Error;

/// Erases what meets all of the selectors given. A misspelt one is refused, since ignoring it
/// would erase more.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Forget {
    #[serde(alias = "older_than_days")]
    pub older_than_days: Option<f64>,
    #[serde(alias = "session")]
    pub session_id: Option<String>,
    pub id: Option<String>,
    pub matching: Option<String>,
    pub project: Option<String>,
    /// Alerts already shown
    pub acknowledged: Option<bool>,
    #[serde(alias = "dry_run")]
    pub dry_run: Option<bool>,
}
operation!(Forget, "forget" -> Forgotten, |this| {
    if this.older_than_days.is_some_and(|days| days < 0.0) {
        return Err(Error::invalid("`olderThanDays` is negative", "Give 0 or more."));
    }
    if this.matching.as_ref().is_some_and(|text| !(3..=4096).contains(&text.trim().len())) {
        return Err(Error::invalid("`matching` must have 3 to 4096 bytes", "Give a distinctive phrase."));
    }
    let named = [("sessionId", &this.session_id), ("id", &this.id), ("project", &this.project)];
    named.into_iter().try_for_each(|(field, value)| value.iter().try_for_each(|v| require(field, v)))
});

/// The result of [`Forget`].
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Forgotten {
    pub ok: bool,
    pub dry_run: bool,
    /// Events, memories, revisions, alerts, set-aside lines and project fields together.
    pub removed_count: u64,
    pub events: u64,
    pub memories: u64,
    /// The first 20 memories, as kind, id and title.
    pub examples: Vec<String>,
    /// The ids of the saved memories that were archived, because an agent has asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub archived: Vec<String>,
    /// What the selected session has saved, which stays.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<SavedMemory>,
    /// The backups in the home that the same is erased from.
    pub backups: u64,
    /// Damaged or newer databases in the home, which cannot be edited.
    #[serde(default)]
    pub unreached: Vec<String>,
    pub message: String,
}

/// Reduces the tool output that is stored whole to the excerpts that are kept by default.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct DropOutput {}
operation!(DropOutput, "drop-output" -> OutputDropped);

/// The result of [`DropOutput`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OutputDropped {
    /// The number of events that have lost output.
    pub events: u64,
    /// How much smaller the database's file is.
    pub freed_bytes: u64,
    /// The number of backups in the home, which keep what they have.
    pub backups: u64,
}
