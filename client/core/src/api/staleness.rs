//! Defines what a memory is tied to in a checkout, and whether that still holds.

use serde::{Deserialize, Serialize};

use super::lenient::words;

/// A file that a memory is about. It holds hashes, and none of the file's text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tie {
    /// From the top of the checkout, with `/`.
    pub path: String,
    /// The lowest hashes of its lines, by which it is known under another name.
    pub sketch: Vec<u32>,
    /// Empty when only the file's existence matters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<TiedPart>,
}

/// A definition, a passage or the whole of a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TiedPart {
    /// Only if the memory itself names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    pub hash: u32,
}

words!(Staleness { Fresh = "fresh", PossiblyStale = "possibly-stale", Stale = "stale" });

/// How a memory compares with the caller's checkout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Validity {
    pub staleness: Staleness,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale_reason: Option<String>,
    /// Where it was learned, if that branch is not merged into the caller's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmerged_branch: Option<String>,
}

impl Default for Validity {
    fn default() -> Self {
        Self { staleness: Staleness::Fresh, stale_reason: None, unmerged_branch: None }
    }
}

impl Validity {
    /// Returns what a reader should be warned of, if anything.
    pub fn caution(&self) -> Option<String> {
        let label = match (&self.unmerged_branch, self.staleness) {
            (Some(branch), _) => format!("from unmerged branch {branch}"),
            (None, Staleness::Fresh) => return None,
            (None, Staleness::PossiblyStale) => "possibly stale".to_owned(),
            (None, Staleness::Stale) => "stale".to_owned(),
        };
        Some(match &self.stale_reason {
            Some(reason) => format!("{label}: {reason}"),
            None => label,
        })
    }
}
