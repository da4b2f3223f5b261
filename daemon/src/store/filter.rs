//! Which memories a search may return.

use ctxmgr_core::api::Kind;
use sqlx::types::Json;

use super::sql::{Queries, params};
use super::{Db, Visibility, containing, is_visible};
use crate::error::Result;

/// The conditions that a memory must meet. Those that are `None` are not applied.
pub struct Filter<'a> {
    pub visibility: &'a Visibility,
    /// Another project whose saved knowledge passes too: that of a submodule's parent.
    pub parent: Option<&'a str>,
    /// The wanted kinds, or none to allow every kind.
    pub kinds: Vec<Kind>,
    pub file: Option<&'a str>,
    pub origin: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub since: Option<i64>,
    pub until: Option<i64>,
    /// Limits the search to these `seq`s, which then pass even if they are archived.
    pub among: Option<&'a [i64]>,
}

impl<'a> Filter<'a> {
    /// Makes a filter that passes every visible memory that is not archived.
    pub fn new(visibility: &'a Visibility) -> Self {
        let (parent, file, origin, branch, since, until, among) = Default::default();
        Self { visibility, parent, kinds: Vec::new(), file, origin, branch, since, until, among }
    }

    /// Returns the `seq`s that meet the conditions which the index cannot answer, or `None` if
    /// there is no such condition.
    pub async fn by_fields(&self, db: &mut Db) -> Result<Option<Vec<i64>>> {
        let Self { file, origin, branch, since, until, .. } = *self;
        if file.or(origin).or(branch).is_none() && since.or(until).is_none() {
            return Ok(None);
        }
        let sql = concat!(
            "SELECT json_group_array(seq) FROM memories m INDEXED BY memories_by_kind WHERE (",
            is_visible!(),
            " OR m.project_id = ?8) AND m.kind IN (SELECT value FROM json_each(?9))
              AND m.updated BETWEEN ?6 AND ?7
              AND (?3 IS NULL OR m.content GLOB ?3
                   OR EXISTS (SELECT 1 FROM json_each(m.fields, '$.files') WHERE value GLOB ?3))
              AND (?4 IS NULL OR m.fields ->> 'origin' GLOB substr(?4, 2))
              AND (?5 IS NULL OR m.fields ->> 'branch' = ?5)"
        );
        let (everything, project) = self.visibility.binds();
        let (file, origin) = (file.map(containing), origin.map(containing));
        let (since, until) = (since.unwrap_or(i64::MIN), until.unwrap_or(i64::MAX));
        let kinds = if self.kinds.is_empty() { Kind::ALL } else { &self.kinds[..] };
        let Json(seqs) = db
            .value(
                sql,
                params![
                    everything,
                    project,
                    file,
                    origin,
                    branch,
                    since,
                    until,
                    self.parent,
                    Json(kinds)
                ],
            )
            .await?;
        Ok(Some(seqs))
    }
}
