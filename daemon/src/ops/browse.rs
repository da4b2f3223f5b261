//! Pages through memories by their labels, with or without a search.

use ctxmgr_core::api::*;
use ctxmgr_core::limits::TURN_TEXT_BYTES;
use ctxmgr_core::text;

use super::Scope;
use crate::error::Result;
use crate::features::knowledge;
use crate::features::staleness::{self, Requester};
use crate::search::{self, REQUEST_TIMEOUT, Ranking};
use crate::store::filter::Filter;
use crate::store::memories::{self, MemoryRow};
use crate::store::{Db, Visibility, browse, projects, team};

const EXCERPT_BYTES: usize = 240;
const MAX_RANKED: usize = 100;
/// No more are checked for staleness, since each costs a read of the files that it is tied to.
const MAX_CHECKED: usize = 500;

/// Returns one page of the memories that pass the filters, each with an excerpt and its validity.
pub async fn page(scope: &Scope<'_>, db: &mut Db, mut op: Browse) -> Result<Browsed> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    op.folder = op.folder.as_deref().map(knowledge::folder);
    let mut seqs = browse::passing(db, &visibility, &op).await?;
    let (offset, limit) = (op.offset as usize, op.limit.unwrap_or(50) as usize);
    let only_stale = op.state == Some(State::Stale);
    let (mut rows, is_partial) = match op.query.as_deref().filter(|text| !text.trim().is_empty()) {
        Some(words) => {
            let rows = ranked(scope, db, &visibility, &seqs, words).await?;
            let is_partial = rows.len() == MAX_RANKED;
            (rows, is_partial)
        }
        None if only_stale => {
            let is_partial = seqs.len() > MAX_CHECKED;
            seqs.truncate(MAX_CHECKED);
            (in_order(db, &seqs).await?, is_partial)
        }
        None => {
            let shown: Vec<i64> = seqs.iter().copied().skip(offset).take(limit).collect();
            let rows = in_order(db, &shown).await?;
            let memories = described(scope, db, rows).await?;
            return Ok(Browsed { total: seqs.len() as i64, is_partial: false, memories });
        }
    };
    if !only_stale {
        let total = rows.len() as i64;
        rows = rows.into_iter().skip(offset).take(limit).collect();
        return Ok(Browsed { total, is_partial, memories: described(scope, db, rows).await? });
    }
    let mut memories = described(scope, db, rows).await?;
    memories.retain(|found| found.validity.as_ref().is_some_and(|it| it.caution().is_some()));
    let total = memories.len() as i64;
    Ok(Browsed {
        total,
        is_partial,
        memories: memories.into_iter().skip(offset).take(limit).collect(),
    })
}

async fn ranked(
    scope: &Scope<'_>,
    db: &mut Db,
    visibility: &Visibility,
    among: &[i64],
    words: &str,
) -> Result<Vec<MemoryRow>> {
    let words = scope.services.settings().redactor.clipped(words, TURN_TEXT_BYTES);
    let filter = Filter { among: Some(among), ..Filter::new(visibility) };
    let Ranking { query, matches, .. } =
        search::search(&scope.ops.search, db, &filter, &words, MAX_RANKED, REQUEST_TIMEOUT).await?;
    let rows = matches.into_iter().take(MAX_RANKED).map(|mut found| {
        found.row.memory.content = found.excerpt(&query, EXCERPT_BYTES);
        found.row
    });
    Ok(rows.collect())
}

async fn in_order(db: &mut Db, seqs: &[i64]) -> Result<Vec<MemoryRow>> {
    let mut rows = memories::starts_by_seqs(db, seqs).await?;
    Ok(seqs.iter().filter_map(|seq| rows.remove(seq)).collect())
}

async fn described(scope: &Scope<'_>, db: &mut Db, rows: Vec<MemoryRow>) -> Result<Vec<Found>> {
    let folder = scope.folder.as_deref();
    let assessments =
        staleness::assess_all(db, folder, Requester::Request, rows.iter().collect()).await?;
    let mut memories = Vec::new();
    for (mut row, assessment) in rows.into_iter().zip(assessments) {
        row.memory.content = text::one_line(&row.memory.content, EXCERPT_BYTES);
        row.memory.draft = None;
        let team_file = team::file_of(db, row.seq).await?;
        memories.push(Found { validity: Some(assessment.validity), team_file, ..row.into() });
    }
    Ok(memories)
}

/// Lists the kinds, tags and folders in use with their counts, and the project's empty folders.
pub async fn labels(scope: &Scope<'_>, db: &mut Db, op: ListLabels) -> Result<Labels> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    let mut folders = browse::labels(db, &visibility, "folder").await?;
    let project = match &visibility {
        Visibility::Project(id) => projects::by_id(db, id.as_deref()).await?,
        Visibility::Everything => None,
    };
    for name in project.into_iter().flat_map(|project| project.profile.folders) {
        if folders.iter().all(|known| !known.name.eq_ignore_ascii_case(&name)) {
            folders.push(Label { name, count: 0 });
        }
    }
    Ok(Labels {
        kinds: browse::kinds(db, &visibility).await?,
        tags: browse::labels(db, &visibility, "tag").await?,
        folders,
    })
}
