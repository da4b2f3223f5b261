//! Defines the search over memories of every kind.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, check_limit, lenient, operation};

/// Finds the memories that match a query, best first.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Search {
    pub query: String,
    /// "*" for all projects
    pub project: Option<String>,
    #[schemars(range(min = 1, max = 50))]
    pub limit: Option<u32>,
    /// card, decision, observation etc.
    #[serde(default, alias = "kind", deserialize_with = "kinds")]
    #[schemars(with = "Vec<String>")]
    pub kinds: Vec<Kind>,
    pub file: Option<String>,
    pub origin: Option<String>,
    pub branch: Option<String>,
    /// Day, date or age (7d)
    pub since: Option<String>,
    pub until: Option<String>,
}

fn kinds<'de, D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Vec<Kind>, D::Error> {
    lenient::list(from)?.iter().map(|kind| kind.parse().map_err(serde::de::Error::custom)).collect()
}

operation!(Search, "search" -> SearchResults, |this| check_limit(this.limit, 50));

/// The result of [`Search`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SearchResults {
    pub storage_dir: String,
    pub query: String,
    pub results: Vec<Hit>,
}

/// One memory that a search found.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    pub id: String,
    pub kind: Kind,
    pub title: String,
    pub snippet: String,
    /// Of its last change.
    pub date: String,
    /// From 0 to 100, relative to the best hit.
    pub score: f64,
    pub project_id: Option<String>,
    pub project_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wrong: Option<super::Wrong>,
    /// The decision that overturned this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<String>,
    #[serde(flatten)]
    pub validity: super::Validity,
}
