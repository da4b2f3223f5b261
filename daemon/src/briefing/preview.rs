//! Runs the code that answers a first prompt, and describes its result instead of recording it.

use std::path::Path;

use ctxmgr_core::api::{Budget, Context, ContextItem};
use ctxmgr_core::limits::{INJECTED_CHARS, TURN_TEXT_BYTES};
use ctxmgr_core::{text, time};

use super::compose::Item;
use super::handover;
use super::injection::{Injection, Known};
use super::prompt::Asked;
use crate::analysis::language::Request;
use crate::error::Result;
use crate::features::host_notes::Loaded;
use crate::search::{REQUEST_TIMEOUT, SearchEngine};
use crate::store::projects::ProjectRow;
use crate::store::{Db, Visibility, memories};

/// Returns what a new session in this project and folder would be told with this prompt.
pub async fn of(
    engine: &SearchEngine,
    db: &mut Db,
    project: Option<ProjectRow>,
    folder: Option<&Path>,
    prompt: &str,
) -> Result<Context> {
    let settings = engine.services.settings();
    let prompt = settings.redactor.clipped(prompt, TURN_TEXT_BYTES);
    let request = Request::of(&prompt);
    let asked = Asked {
        text: &prompt,
        request: &request,
        session: None,
        timeout: REQUEST_TIMEOUT,
        git_timeout: REQUEST_TIMEOUT,
        loaded: &Loaded::default(),
    };
    let mut injection =
        Injection::choose(engine, db, project.as_ref(), folder, Some(asked), &Known::default())
            .await?;
    let mut budgets = injection.budgets(&settings);
    let enabled =
        project.filter(|project| project.profile.context_enabled).map(|project| project.id);
    if let Some(project) = &enabled {
        let recap = handover::recap_for(db, project, &request, true, time::now()).await?;
        let earlier = handover::earlier_work(db, project, None).await?;
        injection.surround(recap.into_iter().collect(), earlier);
    }
    let text = injection.text();
    budgets.push(Budget { name: "bytes".to_owned(), used: text.len(), limit: INJECTED_CHARS });
    let mut items = Vec::new();
    for Item { id, tier, reason, text, .. } in injection.items {
        let title =
            memories::by_id(db, &Visibility::Everything, &id).await?.map(|row| row.memory.title);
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
