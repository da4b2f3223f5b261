//! Which memories a search may return.

use ctxmgr_core::api::Kind;

use super::layout::{self, Entry};
use crate::fault::Result;
use crate::store::sql::params;
use crate::store::{Db, Reach, containing, projects, within_reach};

pub struct Filter<'a> {
    pub reach: &'a Reach,
    /// Empty for every kind.
    pub kinds: Vec<Kind>,
    pub file: Option<&'a str>,
    pub origin: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub since: Option<i64>,
    pub until: Option<i64>,
    /// Only these, archived or not.
    pub among: Option<&'a [i64]>,
}

impl<'a> Filter<'a> {
    pub fn new(reach: &'a Reach) -> Self {
        let (file, origin, branch, since, until, among) = Default::default();
        Self { reach, kinds: Vec::new(), file, origin, branch, since, until, among }
    }

    /// Whether each entry passes.
    pub(super) fn apply(&self, db: &mut Db, entries: &[Entry]) -> Result<Vec<bool>> {
        let (everything, project) = self.reach.binds();
        let project = projects::number(db, project)?;
        let mut is_wanted = [false; 256];
        let kinds = if self.kinds.is_empty() { Kind::ALL } else { &self.kinds };
        kinds.iter().for_each(|kind| is_wanted[usize::from(layout::code(*kind))] = true);
        let passes = |entry: &Entry| {
            is_wanted[usize::from(entry.kind_code())]
                & (everything | entry.is_global() | (Some(entry.project()) == project))
                & (self.among.is_some() | !entry.is_archived())
        };
        let mut passing: Vec<bool> = entries.iter().map(passes).collect();
        for only in [self.among, self.by_fields(db)?.as_deref()].into_iter().flatten() {
            let before = std::mem::replace(&mut passing, vec![false; entries.len()]);
            for seq in only.iter().map(|seq| *seq as usize).filter(|seq| *seq < entries.len()) {
                passing[seq] = before[seq];
            }
        }
        Ok(passing)
    }

    /// The rarer conditions, which the index cannot answer. `None` if there is none.
    fn by_fields(&self, db: &mut Db) -> Result<Option<Vec<i64>>> {
        let Self { file, origin, branch, since, until, .. } = *self;
        if file.or(origin).or(branch).is_none() && since.or(until).is_none() {
            return Ok(None);
        }
        let sql = concat!(
            "SELECT seq FROM memories m INDEXED BY memories_by_kind WHERE ",
            within_reach!(),
            " AND (?6 IS NULL OR m.updated >= ?6) AND (?7 IS NULL OR m.updated <= ?7)
              AND (?3 IS NULL OR m.content GLOB ?3
                   OR EXISTS (SELECT 1 FROM json_each(m.fields, '$.files') WHERE value GLOB ?3))
              AND (?4 IS NULL OR m.fields ->> 'origin' GLOB substr(?4, 2))
              AND (?5 IS NULL OR m.fields ->> 'branch' = ?5)"
        );
        let (everything, project) = self.reach.binds();
        let (file, origin) = (file.map(containing), origin.map(containing));
        db.all(sql, params![everything, project, file, origin, branch, since, until]).map(Some)
    }
}
