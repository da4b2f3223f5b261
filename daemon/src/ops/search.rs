use std::collections::HashSet;

use ctxmgr_core::api::*;
use ctxmgr_core::limits::TURN_TEXT_BYTES;
use ctxmgr_core::text;

use super::Scope;
use crate::continuity::handover;
use crate::fault::Result;
use crate::recall::{self, Injection};
use crate::store::Db;

const SNIPPET_BYTES: usize = 240;

pub async fn search(scope: &Scope<'_>, db: &mut Db, op: Search) -> Result<SearchResults> {
    let reach = scope.reach(db, op.project.as_deref()).await?;
    let words = scope.app.settings().redactor.clipped(&op.query, TURN_TEXT_BYTES);
    let (query, mut hits) =
        recall::search(db, &reach, &op.kinds, &words, op.limit.unwrap_or(10)).await?;
    hits.sort_by_key(|(row, _)| row.memory.wrong.is_some());
    let results = hits.into_iter().map(|(row, share)| Hit {
        snippet: text::one_line(&query.excerpt(&row.memory.content, SNIPPET_BYTES), usize::MAX),
        replaced_by: row.memory.detail("replacedBy"),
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

pub async fn preview(scope: &Scope<'_>, db: &mut Db, op: PreviewContext) -> Result<Context> {
    let settings = scope.app.settings();
    let project = scope.project(db, op.project.as_deref()).await?;
    let prompt = settings.redactor.clipped(&op.prompt, TURN_TEXT_BYTES);
    let mut injection =
        Injection::choose(db, &settings, project.as_ref(), Some(&prompt), None, &HashSet::new())
            .await?;
    let enabled =
        project.filter(|project| project.profile.context_enabled).map(|project| project.id);
    injection.surround(
        Vec::new(),
        handover::offer(db, enabled.as_deref(), None).await?.into_iter().collect(),
    );
    let text = injection.text();
    let items = injection.items.into_iter();
    let items = items.map(|item| ContextItem { id: item.id, tier: item.tier, reason: item.reason });
    Ok(Context { text, items: items.collect() })
}
