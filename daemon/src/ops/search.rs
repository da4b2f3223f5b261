use std::collections::HashSet;

use ctxmgr_core::api::*;
use ctxmgr_core::limits::{INJECTED_CHARS, TURN_TEXT_BYTES};
use ctxmgr_core::{text, time};
use serde_json::Value;

use super::Scope;
use crate::app::App;
use crate::continuity::briefing;
use crate::fault::Result;
use crate::language::Request;
use crate::recall::compose::Item;
use crate::recall::search::{self, Match, Ranking, UNHURRIED};
use crate::recall::{Asked, Injection, similar};
use crate::staleness::Patience;
use crate::store::index::Filter;
use crate::store::{Db, Lane, Reach, memories};

const SNIPPET_BYTES: usize = 240;

pub async fn search(scope: &Scope<'_>, db: &mut Db, op: Search) -> Result<SearchResults> {
    let reach = scope.reach(db, op.project.as_deref()).await?;
    let words = scope.app.settings().redactor.clipped(&op.query, TURN_TEXT_BYTES);
    let [since, until] = time::parse_bounds(op.since.as_deref(), op.until.as_deref())?;
    let filter = Filter {
        reach: &reach,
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
        search::search(scope.app, db, &filter, &words, limit, UNHURRIED).await?;
    search::lower_doubtful(db, scope.folder.as_deref(), Patience::Request, &mut matches).await?;
    let excerpted =
        matches.into_iter().take(limit).map(|found| (found.excerpt(&query, SNIPPET_BYTES), found));
    let results = excerpted.map(|(excerpt, Match { row, score: share, assessment, .. })| Hit {
        validity: assessment.validity,
        snippet: text::one_line(&excerpt, usize::MAX),
        date: time::local_rfc3339(row.memory.updated),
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
    let request = Request::of(&prompt);
    let asked = Asked { text: &prompt, request: &request, session: None, patience: UNHURRIED };
    let mut injection = Injection::choose(
        scope.app,
        db,
        project.as_ref(),
        scope.folder.as_deref(),
        Some(asked),
        &HashSet::new(),
    )
    .await?;
    let mut budgets = injection.budgets(&settings);
    let enabled =
        project.filter(|project| project.profile.context_enabled).map(|project| project.id);
    if let Some(project) = &enabled {
        let recap = briefing::recap_for(db, project, &request, true, time::now())?;
        let earlier = briefing::earlier_work(db, project, None)?;
        injection.surround(recap.into_iter().collect(), earlier);
    }
    let text = injection.text();
    budgets.push(Budget { name: "bytes".to_owned(), used: text.len(), limit: INJECTED_CHARS });
    let mut items = Vec::new();
    for Item { id, tier, reason, text, .. } in injection.items {
        let title = memories::by_id(db, &Reach::Everything, &id)?.map(|row| row.memory.title);
        items.push(ContextItem {
            id,
            tier,
            reason,
            tokens: text::estimate_tokens(&text) as u32,
            title,
        });
    }
    Ok(Context { tokens: text::estimate_tokens(&text) as u32, text, items, budgets })
}

/// Adds to the answer of a save that made a new memory the earlier ones that are like it.
/// This follows the commit, so that the writer does not wait for the model.
pub async fn name_similar(app: &App, answer: &mut Value) -> Result<()> {
    let created = answer["id"].as_str().filter(|_| answer["outcome"] == Outcome::Created.as_str());
    let Some(id) = created.or(answer["decision"]["id"].as_str()) else { return Ok(()) };
    let mut db = app.store.read_in(Lane::Patient).await?;
    let Some(row) = memories::by_id(&mut db, &Reach::Everything, id)? else { return Ok(()) };
    let kinds: Vec<Kind> = Kind::ALL.iter().copied().filter(|kind| kind.is_curated()).collect();
    let similar = similar::to(app, &mut db, row.project_id, &row.memory, &kinds).await?;
    if !similar.is_empty() {
        answer["similar"] = serde_json::to_value(similar)?;
    }
    Ok(())
}
