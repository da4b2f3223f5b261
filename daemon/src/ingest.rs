//! The one way in for events, whether they come live, from the queue or from an import.

mod hooked;
pub mod past;
pub mod told;

use std::path::Path;

use ctxmgr_core::api::{Delivery, Memory};
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts;
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::repository::Repository;
use ctxmgr_core::time;
use xxhash_rust::xxh3::xxh3_64;

use crate::agents::{mail, registry};
use crate::app::App;
use crate::continuity::briefing::ALERT_ID;
use crate::continuity::handover::STATE_ID;
use crate::continuity::{self, Derive, Stored, label, transcripts};
use crate::fault::Result;
use crate::forget::Subject;
use crate::identity::{self, bind};
use crate::recall::compose;
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, Reach, Tx, alerts, deliveries, events, injections, memories, projects};

#[derive(Clone)]
pub struct Ingested {
    pub session: SessionRow,
    /// False in a project that is excluded from capture, whose sessions are still given context.
    pub is_kept: bool,
}

/// Stores an event that a hook sent or queued, which also says what its agent is doing.
pub async fn hook_event(
    app: &App,
    tx: &mut Tx,
    sent: &Redacted<Event>,
) -> Result<Option<Ingested>> {
    let mut ingested = event(app, tx, sent, Derive::Everything).await?;
    if let Some(Ingested { session, is_kept }) = &mut ingested {
        registry::follow(app, tx, session, *is_kept, sent)?;
    }
    Ok(ingested)
}

/// Stores an event. `None` for a repeat, and for one that is dismissed, excluded or forgotten.
pub async fn event(
    app: &App,
    tx: &mut Tx,
    event: &Redacted<Event>,
    depth: Derive,
) -> Result<Option<Ingested>> {
    event.validate()?;
    let settings = app.settings();
    if settings.exclusions.has_event(event) {
        return leave_out(tx, event).map(|()| None);
    }
    if let Body::Waiting { .. } = event.body {
        let session = sessions::get(tx, &event.session_id)?;
        let agent = session.filter(|session| session.phase.is_some());
        return Ok(agent.map(|session| Ingested { session, is_kept: true }));
    }
    let trimmed = settings.exclusions.trim(event).map(|event| settings.redactor.apply(event));
    let event = trimmed.as_ref().unwrap_or(event);
    if events::is_known(tx, &event.id)? {
        return Ok(None);
    }
    let mut session = sessions::get(tx, &event.session_id)?.unwrap_or_else(|| new_session(event));
    let fingerprint = fingerprint(event);
    if session.has_source_besides(&event.hook_source)
        && events::absorb(tx, session.seq, event, &fingerprint)?
    {
        return Ok(None);
    }
    // Gemini CLI reports one end twice.
    let has_just_ended = session
        .ended_at
        .is_some_and(|at| (0..=events::TWIN_MILLIS).contains(&event.at.saturating_sub(at)));
    if has_just_ended
        && depth == Derive::Everything
        && matches!(event.body, Body::SessionEnd { .. })
    {
        return Ok(None);
    }
    if session.dismissed_at.is_some_and(|since| !time::precedes(event.at, since)) {
        return leave_out(tx, event).map(|()| None);
    }
    let named_project = match &event.project {
        Some(id) => projects::by_id(tx, Some(id))?.map(|project| project.id),
        None => None,
    };
    if app.tombstones.reach(event.at)
        && is_forgotten(app, tx, event, named_project.as_ref().or(session.project_id.as_ref()))
            .await?
    {
        return Ok(None);
    }
    if repeats_forgotten_phrase(app, tx, &session, event)? {
        return Ok(None);
    }
    let (is_new, stored) = (session.seq == 0, session.clone());
    // An export's own record of a session knows better than this machine's checkout does.
    let as_exported =
        (depth == Derive::TimelineOnly && !is_new).then(|| (session.branch.clone(), session.died));
    if is_new || matches!(event.body, Body::SessionStart { .. } | Body::Prompt { .. }) {
        place(tx, &mut session, event, named_project.clone()).await?;
    }
    let project = named_project.or_else(|| session.project_id.clone());
    let mut is_kept = true;
    if settings.exclusions.names_projects() {
        let project = projects::by_id(tx, project.as_deref())?;
        is_kept = !project
            .is_some_and(|project| settings.exclusions.has_project(&project.id, &project.name));
    }
    let is_echo = echoes_compaction(tx, &session, event)?;
    let owed_state = session.owed_state;
    let compacted = advance(&mut session, event) && !is_echo;
    if is_echo {
        session.owed_state = owed_state;
    }
    if let Some(known) = as_exported {
        (session.branch, session.died) = known;
    }
    if session.seq == 0 {
        sessions::save(tx, &mut session)?;
    }
    if compacted {
        deliveries::clear_until(tx, session.seq, event.at)?;
        app.leases.release(session.seq);
    }
    let is_live = depth == Derive::Everything;
    if is_kept && is_live && transcripts::tells_turns(event) {
        transcripts::request(app, tx, &session, event.transcript.as_deref())?;
        // The transcript gives this turn's stop event, with its text.
        if matches!(event.body, Body::Stop { .. }) {
            sessions::save(tx, &mut session)?;
            return Ok(Some(Ingested { session, is_kept }));
        }
    }
    if is_kept {
        session.event_count += 1;
        session.note_source(&event.hook_source);
        if session.label.is_empty() {
            session.label = label(event).unwrap_or_default();
        }
        let project = project.as_deref();
        let seq = events::insert(tx, event, session.seq, project, &fingerprint)?;
        continuity::derive(app, tx, &mut session, Stored { seq, project, event }, depth)?;
    } else {
        leave_out(tx, event)?;
    }
    sessions::save_changes(tx, stored, &mut session)?;
    Ok(Some(Ingested { session, is_kept }))
}

fn new_session(event: &Event) -> SessionRow {
    SessionRow {
        id: event.session_id.clone(),
        origin: event.origin.clone(),
        cwd: event.cwd.clone(),
        started_at: event.at,
        ..SessionRow::default()
    }
}

/// A start event for a compaction that is known, whose state may have been given already.
fn echoes_compaction(db: &mut Db, session: &SessionRow, event: &Event) -> Result<bool> {
    Ok(hosts::habits(&event.origin).restarts_late
        && matches!(&event.body, Body::SessionStart { source } if source == "compact")
        && events::is_pre_compact(db, session.seq, session.compacted_at)?)
}

/// A turn that hooks were to leave out must not come in through its transcript.
fn leave_out(db: &mut Db, event: &Event) -> Result<()> {
    match event.body {
        Body::Prompt { .. } | Body::Stop { .. } => {
            sessions::note_uncaptured(db, &event.session_id, event.at)
        }
        _ => Ok(()),
    }
}

/// Asked to forget a phrase, an agent tends to repeat it in its answer. That turn began before the
/// forgetting, so it is covered too.
fn repeats_forgotten_phrase(
    app: &App,
    db: &mut Db,
    session: &SessionRow,
    event: &Event,
) -> Result<bool> {
    const LONGEST_TURN: i64 = 10 * time::MINUTE;
    let from_hook = !event.hook_source.is_empty();
    let is_reply =
        matches!(&event.body, Body::Stop { turn, .. } if from_hook || turn.prompt.is_empty());
    let since = event.at.saturating_sub(LONGEST_TURN);
    if !is_reply || !app.tombstones.reach(since) {
        return Ok(false);
    }
    let talk = events::latest_talk(db, session.seq, event.at)?;
    let at = talk.first().map_or(since, |previous| previous.at.max(since));
    Ok(app
        .tombstones
        .cover_phrase(&Subject { at, ..Subject::event(session.project_id.as_deref(), event) }))
}

async fn is_forgotten(
    app: &App,
    db: &mut Db,
    event: &Event,
    project: Option<&String>,
) -> Result<bool> {
    let project = match project {
        None if Path::new(&event.cwd).is_absolute() => {
            identity::locate(db, Path::new(&event.cwd)).await?.project_id
        }
        known => known.cloned(),
    };
    Ok(app.tombstones.cover(&Subject::event(project.as_deref(), event)))
}

/// Equal for one event in any of a host's dialects, which differ in tool names and call ids.
fn fingerprint(event: &Event) -> String {
    let changed = |call| match activity::action(call)? {
        Action::Write(path) => Some(vec![path]),
        Action::Edit(paths) => Some(paths),
        _ => None,
    };
    let kind = (event.body.name(), &event.subagent);
    let content = match &event.body {
        Body::ToolEnd(call)
            if hosts::habits(&event.origin).reports_edits_twice
                && !call.failed
                && let Some(paths) = changed(call) =>
        {
            serde_json::to_vec(&(kind, paths))
        }
        Body::ToolStart(call) | Body::ToolEnd(call) => {
            serde_json::to_vec(&(kind, &call.input, &call.output, call.failed))
        }
        other => serde_json::to_vec(&(kind, other)),
    };
    format!("{:012x}", xxh3_64(&content.unwrap_or_default()) >> 16)
}

/// Follows the session's branch, and looks for its project while it has none.
async fn place(
    tx: &mut Tx,
    session: &mut SessionRow,
    event: &Event,
    named: Option<String>,
) -> Result<()> {
    let folder = Some(Path::new(&event.cwd)).filter(|folder| folder.is_absolute());
    if !time::precedes(event.at, session.last_activity_at) {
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
        Some(project) => bind(tx, session, &project).map(drop),
        None => Ok(()),
    }
}

/// Updates a session by an event that may be arriving late. True if the model's context was reset.
fn advance(session: &mut SessionRow, event: &Event) -> bool {
    let is_latest = !time::precedes(event.at, session.last_activity_at);
    session.started_at = session.started_at.min(event.at);
    if is_latest {
        session.last_activity_at = event.at;
        // It lies ahead only after the clock was put back.
        session.snapshot_at = session.snapshot_at.min(event.at);
        session.died = false;
        session.process = event.process.clone().or(session.process.take());
    }
    match &event.body {
        Body::SessionEnd { .. } if is_latest => session.ended_at = Some(event.at),
        Body::SessionStart { .. } | Body::Prompt { .. } if is_latest => session.ended_at = None,
        _ => {}
    }
    let compacted = match &event.body {
        Body::PreCompact { .. } => event.subagent.is_none(),
        Body::SessionStart { source } => source == "compact" || source == "clear",
        _ => false,
    };
    if compacted && !precedes_compaction(event.at, session) {
        session.compacted_at = Some(event.at);
        session.owed_state =
            !matches!(&event.body, Body::SessionStart { source } if source == "clear");
    }
    compacted
}

fn precedes_compaction(at: i64, session: &SessionRow) -> bool {
    session.compacted_at.is_some_and(|compacted| time::precedes(at, compacted))
}

/// Notes what a hook has printed.
pub fn delivery(tx: &mut Tx, delivery: &Delivery) -> Result<()> {
    mail::confirm(tx, delivery)?;
    let session = sessions::get(tx, &delivery.session_id)?;
    if let (Some(session), Some(receipt)) = (&session, &delivery.receipt) {
        injections::record(tx, session.seq, delivery.at, receipt.clone())?;
    }
    let Some(mut session) = session.filter(|session| !precedes_compaction(delivery.at, session))
    else {
        return Ok(());
    };
    deliveries::record(tx, session.seq, &delivery.items, delivery.at)?;

    if session.owed_state || session.owed_alerts {
        for (id, version) in delivery.items.iter().filter_map(|key| key.rsplit_once('@')) {
            match (id, version.parse()) {
                (STATE_ID, Ok(version)) if session.compacted_at == Some(version) => {
                    session.owed_state = false
                }
                (ALERT_ID, Ok(alert)) => alerts::mark_told(tx, session.seq, alert)?,
                _ => {}
            }
        }
        session.owed_alerts = !alerts::untold(tx, session.seq)?.is_empty();
        sessions::save(tx, &mut session)?;
    }

    let project = projects::by_id(tx, session.project_id.as_deref())?;
    if project.is_some_and(|project| project.profile.one_shot_mode) {
        let reach = Reach::Project(session.project_id);
        for key in &delivery.items {
            let row = memories::by_id(tx, &reach, compose::id_of(key))?;
            if let Some(row) = row.filter(|row| row.memory.selected) {
                let deselected = Memory { selected: false, ..row.memory.clone() };
                memories::replace(tx, &row, &deselected)?;
            }
        }
    }
    Ok(())
}
