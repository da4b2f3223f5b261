//! Searches memories, and previews the context of a prompt.

use std::path::PathBuf;

use ctxmgr_core::api::*;
use ctxmgr_core::limits::TURN_TEXT_BYTES;
use ctxmgr_core::{details, text, time};

use super::Scope;
use crate::briefing::preview;
use crate::error::Result;
use crate::features::staleness;
use crate::search::{self, Match, REQUEST_TIMEOUT, Ranking};
use crate::store::filter::Filter;
use crate::store::{Db, memories};

const SNIPPET_BYTES: usize = 240;

/// Returns the best matches, with stale ones ranked lower, or the memory whose id is the query.
/// Fails if a time bound is invalid.
pub async fn search(scope: &Scope<'_>, db: &mut Db, op: Search) -> Result<SearchResults> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    let words = scope.services.settings().redactor.clipped(&op.query, TURN_TEXT_BYTES);
    let [since, until] = time::parse_bounds(op.since.as_deref(), op.until.as_deref())?;
    let parent = scope.parent_project(db, op.project.as_deref()).await?;
    let filter = Filter {
        visibility: &visibility,
        parent: parent.as_deref(),
        kinds: op.kinds,
        file: op.file.as_deref(),
        origin: op.origin.as_deref(),
        branch: op.branch.as_deref(),
        since,
        until,
        among: None,
    };
    let limit = op.limit.unwrap_or(10) as usize;
    let Ranking { query, mut matches, .. } =
        search::search(&scope.ops.search, db, &filter, &words, limit, REQUEST_TIMEOUT).await?;
    if let Some(row) = memories::by_id(db, &visibility, words.trim()).await? {
        let validity = Validity::default();
        matches = vec![Match { row, score: 1.0, closeness: None, validity, caution: None }];
    }
    staleness::demote_stale(db, scope.folder.as_deref(), &mut matches).await?;
    let excerpted =
        matches.into_iter().take(limit).map(|found| (found.excerpt(&query, SNIPPET_BYTES), found));
    let results = excerpted.map(|(excerpt, Match { row, score: share, validity, .. })| Hit {
        validity,
        snippet: text::one_line(&excerpt, usize::MAX),
        date: time::local_rfc3339(row.memory.updated),
        replaced_by: row.memory.get(details::REPLACED_BY),
        wrong: row.memory.wrong,
        id: row.memory.id,
        kind: row.memory.kind,
        title: row.memory.title,
        score: (share * 1000.0).round().max(1.0) / 10.0,
        project_id: row.project_id,
        project_name: row.project_name,
        branch: row.memory.branch,
    });
    Ok(SearchResults { storage_dir: scope.storage_dir(), results: results.collect(), query: words })
}

/// Returns what a prompt would be given in a new session.
pub async fn preview(scope: &Scope<'_>, db: &mut Db, op: PreviewContext) -> Result<Context> {
    let project = scope.project(db, op.project.as_deref()).await?;
    if let (None, Some(project), Some(folder)) = (&op.project, &project, &scope.folder) {
        scope.ops.background.catch_up(&project.id, folder, REQUEST_TIMEOUT).await;
    }
    // A session of another project would start in that project's folder.
    let own = scope.project(db, None).await?.map(|own| own.id);
    let other = project.as_ref().filter(|project| Some(&project.id) != own.as_ref());
    let folder = match other {
        Some(other) => other.root_paths.first().map(PathBuf::from),
        None => scope.folder.clone(),
    };
    let sources = (&*scope.ops.search, &*scope.ops.team);
    preview::of(sources, db, project, &folder.unwrap_or_default(), &op.prompt).await
}
