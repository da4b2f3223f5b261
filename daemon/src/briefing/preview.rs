//! Briefs a made-up session at its start and its first prompt, with the hooks' own code.

use std::collections::HashSet;
use std::path::Path;

use ctxmgr_core::api::{Budget, Context, ContextItem};
use ctxmgr_core::event::Body;
use ctxmgr_core::limits::{INJECTED_CHARS, TURN_TEXT_BYTES};
use ctxmgr_core::{ids, text, time};

use super::compose::Item;
use super::{Hook, Moment, agents, brief};
use crate::error::Result;
use crate::features::team::Team;
use crate::search::{REQUEST_TIMEOUT, SearchEngine};
use crate::store::projects::ProjectRow;
use crate::store::sessions::SessionRow;
use crate::store::{Db, Visibility, memories};

/// Returns what a new session in this project and folder would be told at its start, and then with
/// this prompt. Nothing is recorded.
pub async fn of(
    (search, team): (&SearchEngine, &Team),
    db: &mut Db,
    project: Option<ProjectRow>,
    folder: &Path,
    prompt: &str,
) -> Result<Context> {
    let settings = search.services.settings();
    let profile = project.as_ref().map(|project| project.profile.clone()).unwrap_or_default();
    let session = &SessionRow {
        id: ids::ordered(),
        project_id: project.map(|project| project.id),
        cwd: folder.to_string_lossy().into_owned(),
        started_at: time::now(),
        ..SessionRow::default()
    };
    let moment = |event, prompt, given| {
        let hook = Hook { session, event, wait: REQUEST_TIMEOUT * 4 };
        Moment { hook, prompt, given, timeout: REQUEST_TIMEOUT }
    };
    let start = session.event(
        ids::ordered(),
        session.started_at,
        Body::SessionStart { source: "startup".to_owned() },
    );
    let first = brief(search, team, db, moment(&start, None, HashSet::new()), Vec::new()).await?;
    let mut others = match session.project_id.is_some() && profile.context_enabled {
        true => agents::other_agents(db, session).await?,
        false => Vec::new(),
    };
    let at_start = agents::followed_by(&first.text(), &mut others);

    let prompt = settings.redactor.clipped(prompt, TURN_TEXT_BYTES);
    let asked =
        session.event(ids::ordered(), session.started_at, Body::Prompt { text: prompt.clone() });
    let given = first.keys().into_iter().collect();
    let second = brief(search, team, db, moment(&asked, Some(prompt), given), Vec::new()).await?;
    let with_prompt = second.text();

    let fuller = |(a, b): (Budget, Budget)| if a.used > b.used { a } else { b };
    let both = first.budgets(&settings).into_iter().zip(second.budgets(&settings));
    let mut budgets: Vec<Budget> = both.map(fuller).collect();
    let used = at_start.len().max(with_prompt.len());
    budgets.push(Budget { name: "bytes".to_owned(), used, limit: INJECTED_CHARS });
    let warnings = first.warnings(profile.include_full_content);
    let mut items = Vec::new();
    for Item { id, tier, reason, text, .. } in [first.items, others, second.items].concat() {
        let title =
            memories::by_id(db, &Visibility::Everything, &id).await?.map(|row| row.memory.title);
        let tokens = text::estimate_tokens(&text) as u32;
        items.push(ContextItem { id, tier, reason, tokens, title });
    }
    let text = format!("{at_start}\n{with_prompt}").trim().to_owned();
    let (tokens, is_off) = (text::estimate_tokens(&text) as u32, !profile.context_enabled);
    Ok(Context { tokens, text, items, budgets, warnings, is_off })
}
