//! Pages through memories by their labels, with or without a search.

use std::cmp::Reverse;
use std::collections::HashSet;

use ctxmgr_core::api::*;
use ctxmgr_core::kinds::Role;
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
/// All that was saved is checked for staleness, and this many of the newest captures. Each costs a
/// read of the files that it is tied to.
const MAX_CHECKED_CAPTURES: usize = 2_000;
const CHECKED_AT_ONCE: usize = 200;

/// Returns one page of the memories that pass the filters, each with an excerpt and its validity.
pub async fn page(scope: &Scope<'_>, db: &mut Db, op: Browse) -> Result<Browsed> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    let (offset, limit) = (op.offset as usize, op.limit.unwrap_or(50) as usize);
    let (rows, is_partial) = match op.query.as_deref().map(str::trim).filter(|it| !it.is_empty()) {
        Some(words) => match memories::by_id(db, &visibility, words).await? {
            Some(named) => (vec![named], false),
            None => {
                let (seqs, is_partial) = passing(scope, db, &visibility, op.clone()).await?;
                let rows = ranked(scope, db, &visibility, &seqs, words).await?;
                let is_cut = rows.len() == MAX_RANKED;
                (rows, is_partial || is_cut)
            }
        },
        None => {
            let (seqs, is_partial) = passing(scope, db, &visibility, op.clone()).await?;
            let shown: Vec<i64> = seqs.iter().copied().skip(offset).take(limit).collect();
            let rows = in_order(db, &shown).await?;
            let memories = described(scope, db, rows).await?;
            return Ok(Browsed { total: seqs.len() as i64, is_partial, memories });
        }
    };
    let total = rows.len() as i64;
    let rows = rows.into_iter().skip(offset).take(limit).collect();
    Ok(Browsed { total, is_partial, memories: described(scope, db, rows).await? })
}

/// Returns the `seq`s that pass the filters in their order, and whether some were left unchecked.
async fn passing(
    scope: &Scope<'_>,
    db: &mut Db,
    visibility: &Visibility,
    mut filter: Browse,
) -> Result<(Vec<i64>, bool)> {
    let saved_kinds = || Kind::having(|kind| kind.role != Role::Capture);
    filter.folder = filter.folder.as_deref().map(knowledge::folder);
    if filter.state == Some(State::NeverGiven) && filter.kinds.is_empty() {
        filter.kinds = saved_kinds();
    }
    let mut seqs = browse::passing(db, visibility, &filter).await?;
    if filter.state == Some(State::MostGiven) {
        let reach = browse::reach(db, &seqs).await?;
        seqs.sort_by_key(|seq| Reverse(reach.get(seq).map(|reach| reach.sessions)));
    }
    if filter.state != Some(State::Stale) {
        return Ok((seqs, false));
    }
    let saved = browse::passing(db, visibility, &Browse { kinds: saved_kinds(), ..filter }).await?;
    let is_saved: HashSet<i64> = saved.into_iter().collect();
    let (saved, mut captures): (Vec<i64>, Vec<i64>) =
        seqs.iter().partition(|it| is_saved.contains(it));
    let is_partial = captures.len() > MAX_CHECKED_CAPTURES;
    captures.truncate(MAX_CHECKED_CAPTURES);
    let mut stale = HashSet::new();
    for batch in [saved, captures].concat().chunks(CHECKED_AT_ONCE) {
        let rows = in_order(db, batch).await?;
        let folder = scope.folder.as_deref();
        let found =
            staleness::assess_all(db, folder, Requester::Request, rows.iter().collect()).await?;
        let warned = rows.iter().zip(found).filter(|(_, it)| it.validity.caution().is_some());
        stale.extend(warned.map(|(row, _)| row.seq));
    }
    seqs.retain(|seq| stale.contains(seq));
    Ok((seqs, is_partial))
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
    let seqs: Vec<i64> = rows.iter().map(|row| row.seq).collect();
    let reach = browse::reach(db, &seqs).await?;
    let mut memories = Vec::new();
    for (mut row, assessment) in rows.into_iter().zip(assessments) {
        row.memory.content = text::one_line(&row.memory.content, EXCERPT_BYTES);
        row.memory.draft = None;
        let team_file = team::file_of(db, row.seq).await?;
        let given = Some(reach.get(&row.seq).copied().unwrap_or_default());
        memories.push(Found {
            validity: Some(assessment.validity),
            team_file,
            given,
            ..row.into()
        });
    }
    Ok(memories)
}

/// Lists the kinds, tags and folders in use with their counts, and the project's empty folders.
pub async fn labels(scope: &Scope<'_>, db: &mut Db, op: ListLabels) -> Result<Labels> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    if op.state.is_some() || op.origin.is_some() {
        let filter = Browse { state: op.state, origin: op.origin, ..Browse::default() };
        let (seqs, _) = passing(scope, db, &visibility, filter).await?;
        return Ok(Labels {
            kinds: browse::kinds_among(db, &seqs).await?,
            tags: browse::labels_among(db, &seqs, "tag").await?,
            folders: browse::labels_among(db, &seqs, "folder").await?,
        });
    }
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
