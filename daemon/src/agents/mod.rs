//! Agents that run side by side: who they are, their mail, and the files on which they meet.

mod checkout;
pub mod collisions;
pub mod courier;
pub mod mail;
mod pane;
pub mod profile;
pub mod registry;

use ctxmgr_core::api::Captured;
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts;
use ctxmgr_core::limits::INJECTED_CHARS;
use ctxmgr_core::text::one_line;

use crate::app::App;
use crate::fault::Result;
use crate::recall::compose::{self, Item};
use crate::recall::receipt;
use crate::store::sessions::SessionRow;
use crate::store::{Reach, deliveries, projects};

const MOST_NAMED: usize = 4;

/// Adds to a hook's answer. An event that is neither a start nor about a file, and for which no
/// mail waits, costs no query.
pub async fn add_to(
    captured: &mut Captured,
    app: &App,
    session: &SessionRow,
    event: &Event,
) -> Result<()> {
    if session.phase.is_none() {
        return Ok(());
    }
    let notices = match &event.body {
        _ if session.project_id.is_none() || !hosts::hears(event) => Vec::new(),
        Body::SessionStart { source } if source != "compact" && event.subagent.is_none() => {
            company(app, session).await?
        }
        _ => collisions::warnings(app, session, event).await?,
    };
    if !notices.is_empty() {
        add_notices(captured, app, session, event, notices).await?;
    }
    if session.queued_mail > 0 {
        mail::hand_over(captured, app, session, event).await?;
    }
    Ok(())
}

/// Who else is working in the project.
async fn company(app: &App, session: &SessionRow) -> Result<Vec<Item>> {
    let reach = Reach::Project(session.project_id.clone());
    let mut others = registry::live(&mut *app.store.read().await?, &reach)?;
    others.retain(|other| other.session.seq != session.seq);
    if others.is_empty() {
        return Ok(Vec::new());
    }
    let named = others.iter().take(MOST_NAMED);
    let mut parts: Vec<String> =
        named.map(|other| format!("{}{}", other.title(), other.errand())).collect();
    if others.len() > MOST_NAMED {
        parts.push(format!("and {} more", others.len() - MOST_NAMED));
    }
    let line = format!(
        "Also working in this project (see orchestrator_list_agents): {}.",
        parts.join("; ")
    );
    Ok(vec![Item::notice("other-agents", 0, "other agents", &one_line(&line, 1_000))])
}

async fn add_notices(
    captured: &mut Captured,
    app: &App,
    session: &SessionRow,
    event: &Event,
    mut notices: Vec<Item>,
) -> Result<()> {
    let mut db = app.store.read().await?;
    let project = projects::by_id(&mut db, session.project_id.as_deref())?;
    if project.is_some_and(|project| !project.profile.context_enabled) {
        return Ok(());
    }
    let given = deliveries::given(&mut db, session.seq)?;
    notices.retain(|notice| !given.contains(&notice.key));
    let earlier = captured.context.as_ref().map(|text| format!("{text}\n")).unwrap_or_default();
    let whole = |notices: &[Item]| format!("{earlier}{}", compose::one_line(notices));
    while whole(&notices).len() > INJECTED_CHARS && notices.pop().is_some() {}
    app.leases.claim(session.seq, &mut notices);
    if !notices.is_empty() {
        let text = whole(&notices);
        receipt::extend(&mut captured.receipt, event, &notices, &text);
        captured.context = Some(text);
        captured.items.extend(notices.into_iter().map(|notice| notice.key));
    }
    Ok(())
}
