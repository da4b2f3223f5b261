//! Defines the operations that page through memories, and change several at once.

use serde::{Deserialize, Serialize};

use super::lenient::{self, words};
use super::{Found, Kind, check_limit, operation};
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
    // Those that sessions were given, the most often given first.
    MostGiven = "most-given",
    // Without `kinds`, only what was saved on purpose.
    NeverGiven = "never-given",
});

/// Returns one page of memories. Newest first, or best first with a `query`. Archived memories come
/// only when asked for. A query that is a memory's id finds that one, whatever the filters.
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
    /// A search ranks only its best matches, and only the newest captures are checked for `stale`.
    pub is_partial: bool,
    /// Each with the part of its content that matches, or its start.
    pub memories: Vec<Found>,
}

/// How often a memory was given to sessions.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reach {
    pub sessions: i64,
    pub last_at: Option<i64>,
}

/// Lists what the memories in use can be filtered by, the most common first.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ListLabels {
    pub project: Option<String>,
    /// Counts the memories in this state, in place of all that are in use.
    pub state: Option<State>,
    /// Counts only the memories of this origin.
    pub origin: Option<String>,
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
        0 => Err(Error::invalid("no memory is chosen", "Choose some.")),
        _ => Err(Error::invalid(
            format!("at most {MOST_AT_ONCE} memories can be changed at once"),
            "Choose fewer.",
        )),
    }
}

/// Refuses a merge that names no card to go into.
pub(super) fn check_merge_target(into: &str) -> Result<()> {
    match into.trim() {
        "" => Err(Error::invalid("no card is named to merge into", "Give its title or id.")),
        _ => Ok(()),
    }
}

words!(Change {
    Pin = "pin",
    Unpin = "unpin",
    Select = "select",
    Deselect = "deselect",
    Archive = "archive",
    Unarchive = "unarchive",
    Mute = "mute",
    Wrong = "wrong",
    Unmark = "unmark",
    Share = "share",
    Unshare = "unshare",
    Move = "move",
    Tag = "tag",
});

/// Makes one change to several memories, all or none.
#[derive(Debug, Serialize, Deserialize)]
pub struct ChangeMemories {
    #[serde(deserialize_with = "lenient::list")]
    pub ids: Vec<String>,
    pub change: Change,
    /// The folder to move to, where `/` is none; the tags to add; or what is wrong.
    #[serde(default)]
    pub text: String,
    pub project: Option<String>,
}
operation!(ChangeMemories, "change-memories" -> Changed, |this| {
    let is_blank = this.text.trim_matches(|c: char| c == ',' || c.is_whitespace()).is_empty();
    match this.change {
        Change::Move if is_blank => Err(Error::invalid(
            "no folder is given",
            "Type its name first, or / to take them out of their folders.",
        )),
        Change::Tag if is_blank => Err(Error::invalid("no tag is given", "Type one first.")),
        _ => check_ids(&this.ids),
    }
});

/// The result of [`ChangeMemories`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Changed {
    /// Each memory once.
    pub ids: Vec<String>,
    /// What was done, such as "Pinned 2 memories".
    pub summary: String,
    /// Why the change has not reached a shared memory's file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team_problem: Option<String>,
}

/// Appends memories to another, and archives them.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct MergeMemories {
    #[serde(deserialize_with = "lenient::list")]
    pub ids: Vec<String>,
    pub into: String,
    /// Lets text that is not shared go into a memory that the team shares.
    #[serde(default)]
    pub publish: bool,
    pub project: Option<String>,
}
operation!(MergeMemories, "merge-memories" -> Found, |this| {
    check_merge_target(&this.into)?;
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
