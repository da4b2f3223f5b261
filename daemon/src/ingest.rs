//! The one way in for events, whether they come live, from the queue or from an import.

use std::path::Path;

use ctxmgr_core::api::{Delivery, Memory};
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::repository::Repository;
use ctxmgr_core::{ids, text};
use serde_json::json;

use crate::app::App;
use crate::fault::Result;
use crate::identity;
use crate::recall::compose;
use crate::store::sessions::{self, SessionRow};
use crate::store::{Reach, Tx, deliveries, events, memories, projects};

const LABEL_CHARS: usize = 80;

/// Stores an event and returns its session; `None` for a repeat or a dismissed session's event.
pub async fn event(app: &App, tx: &mut Tx, event: &Redacted<Event>) -> Result<Option<SessionRow>> {
    event.validate()?;
    let fingerprint = fingerprint(event);
    if events::absorb(tx, event, &fingerprint).await? {
        return Ok(None);
    }
    let mut session = sessions::get(tx, &event.session_id).await?.unwrap_or_else(|| SessionRow {
        id: event.session_id.clone(),
        origin: event.origin.clone(),
        cwd: event.cwd.clone(),
        started_at: event.at,
        ..SessionRow::default()
    });
    if session.dismissed_at.is_some_and(|since| event.at >= since) {
        return Ok(None);
    }
    let named_project = match &event.project {
        Some(id) => projects::by_id(tx, Some(id)).await?.map(|project| project.id),
        None => None,
    };
    let is_new = session.seq == 0;
    if is_new || matches!(event.body, Body::SessionStart { .. } | Body::Prompt { .. }) {
        place(tx, &mut session, event, named_project.clone()).await?;
    }
    let compacted = advance(&mut session, event);
    sessions::save(tx, &mut session).await?;
    if compacted {
        deliveries::clear_until(tx, session.seq, event.at).await?;
        app.leases.release(session.seq);
    }
    let project = named_project.as_deref().or(session.project_id.as_deref());
    events::insert(tx, event, session.seq, project, &fingerprint).await?;
    Ok(Some(session))
}

/// Equal for one event in any of a host's dialects, which differ in tool names and call ids.
fn fingerprint(event: &Event) -> String {
    let content = match &event.body {
        Body::ToolStart(call) | Body::ToolEnd(call) => {
            json!([call.input, call.output, call.failed])
        }
        other => json!(other),
    };
    ids::digest(json!([event.body.name(), event.subagent, content]).to_string())[..12].to_owned()
}

/// Follows the session's branch, and looks for its project while it has none.
async fn place(
    tx: &mut Tx,
    session: &mut SessionRow,
    event: &Event,
    named: Option<String>,
) -> Result<()> {
    let folder = Some(Path::new(&event.cwd)).filter(|folder| folder.is_absolute());
    if event.at >= session.last_activity_at {
        session.branch =
            folder.and_then(Repository::around).and_then(|repository| repository.branch());
    }
    let project = match (named, folder) {
        _ if session.project_id.is_some() => None,
        (None, Some(folder)) => match identity::locate(tx, folder).await? {
            place if place.repository.is_some() => place.settle(tx).await?,
            place => place.project_id,
        },
        (named, _) => named,
    };
    match project {
        Some(project) => bind(tx, session, &project).await.map(drop),
        None => Ok(()),
    }
}

/// Updates a session by an event that may be arriving late. True if the model's context was reset.
fn advance(session: &mut SessionRow, event: &Event) -> bool {
    let is_latest = event.at >= session.last_activity_at;
    session.started_at = session.started_at.min(event.at);
    session.last_activity_at = session.last_activity_at.max(event.at);
    session.event_count += 1;
    match &event.body {
        Body::SessionEnd { .. } if is_latest => session.ended_at = Some(event.at),
        Body::SessionStart { .. } | Body::Prompt { .. } if is_latest => session.ended_at = None,
        _ => {}
    }
    let prompt = match &event.body {
        Body::Prompt { text } => text.as_str(),
        Body::Stop { turn, .. } => &turn.prompt,
        _ => "",
    };
    if session.label.is_empty() && event.subagent.is_none() {
        session.label = text::one_line(prompt, LABEL_CHARS);
    }
    let compacted = match &event.body {
        Body::PreCompact { .. } => event.subagent.is_none(),
        Body::SessionStart { source } => source == "compact" || source == "clear",
        _ => false,
    };
    if compacted {
        session.compacted_at = session.compacted_at.max(Some(event.at));
    }
    compacted
}

/// Sends a session's later events to a project, and its held ones too. Returns how many were held.
pub async fn bind(tx: &mut Tx, session: &mut SessionRow, project: &str) -> Result<u64> {
    session.project_id = Some(project.to_owned());
    sessions::save(tx, session).await?;
    events::release_held(tx, session.seq, project).await
}

/// Notes what a hook has printed.
pub async fn delivery(tx: &mut Tx, delivery: &Delivery) -> Result<()> {
    let session = sessions::get(tx, &delivery.session_id).await?;
    let Some(session) = session.filter(|s| s.compacted_at <= Some(delivery.at)) else {
        return Ok(());
    };
    deliveries::record(tx, session.seq, &delivery.items, delivery.at).await?;

    let project = projects::by_id(tx, session.project_id.as_deref()).await?;
    if project.is_some_and(|project| project.profile.one_shot_mode) {
        let reach = Reach::Project(session.project_id);
        for key in &delivery.items {
            let row = memories::by_id(tx, &reach, compose::id_of(key)).await?;
            if let Some(row) = row.filter(|row| row.memory.selected) {
                let deselected = Memory { selected: false, ..row.memory.clone() };
                memories::replace(tx, &row, &deselected).await?;
            }
        }
    }
    Ok(())
}
