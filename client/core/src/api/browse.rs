//! Defines the operations that page through memories, and change several at once.

use serde::{Deserialize, Serialize};

use super::lenient::{self, words};
use super::{Found, Kind, check_limit, operation, require};
use crate::{Error, Result};

/// The most memories that one operation may name.
pub const MOST_AT_ONCE: usize = 1000;

words!(State {
    Pinned = "pinned",
    Selected = "selected",
    Global = "global",
    Shared = "shared",
    Stale = "stale",
    Muted = "muted",
    Wrong = "wrong",
    Archived = "archived",
});

/// Returns one page of memories. Newest first, or best first with a `query`. Archived memories come
/// only when asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Browse {
    pub project: Option<String>,
    pub query: Option<String>,
    /// Empty for every kind.
    pub kinds: Vec<Kind>,
    /// With its subfolders.
    pub folder: Option<String>,
    pub tag: Option<String>,
    pub origin: Option<String>,
    pub session_id: Option<String>,
    pub state: Option<State>,
    pub offset: u32,
    pub limit: Option<u32>,
}
operation!(Browse, "browse" -> Browsed, |this| check_limit(this.limit, 200));

/// The result of [`Browse`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Browsed {
    pub total: i64,
    /// A search ranks only its best matches, and only the newest are checked for `stale`.
    pub is_partial: bool,
    /// Each with the part of its content that matches, or its start.
    pub memories: Vec<Found>,
}

/// Lists what the memories in use can be filtered by, the most common first.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ListLabels {
    pub project: Option<String>,
}
operation!(ListLabels, "list-labels" -> Labels);

/// The result of [`ListLabels`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Labels {
    pub kinds: Vec<Label>,
    pub folders: Vec<Label>,
    pub tags: Vec<Label>,
}

/// A kind, folder or tag, with the number of memories that have it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Label {
    pub name: String,
    pub count: i64,
}

fn check_ids(ids: &[String]) -> Result<()> {
    match ids.len() {
        1..=MOST_AT_ONCE => Ok(()),
        _ => Err(Error::invalid(format!("1 to {MOST_AT_ONCE} ids are needed"), "Choose some.")),
    }
}

/// Appends memories to another, and archives them.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct MergeMemories {
    #[serde(deserialize_with = "lenient::list")]
    pub ids: Vec<String>,
    pub into: String,
    pub project: Option<String>,
}
operation!(MergeMemories, "merge-memories" -> Found, |this| {
    require("into", &this.into)?;
    check_ids(&this.ids)
});

/// Deletes memories with their histories, all or none.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RemoveMemories {
    #[serde(deserialize_with = "lenient::list")]
    pub ids: Vec<String>,
    pub project: Option<String>,
}
operation!(RemoveMemories, "remove-memories" -> super::Cleared, |this| check_ids(&this.ids));
