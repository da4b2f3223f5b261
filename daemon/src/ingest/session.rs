//! Updates a session's row by its events.

use std::path::Path;

use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::{context_cache, hosts, time};
use xxhash_rust::xxh3::xxh3_64;

use super::Source;
use crate::error::Result;
use crate::services::Services;
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, Tx, deliveries, events};
use crate::system::surroundings;

/// Returns the row of a session that is not on record yet, from its first event.
pub fn new(event: &Event) -> SessionRow {
    SessionRow {
        id: event.session_id.clone(),
        origin: event.origin.clone(),
        cwd: event.cwd.clone(),
        started_at: event.at,
        ..SessionRow::default()
    }
}

/// Returns an event's session as it will presumably be once the event is stored, or `None` if it is
/// to be told nothing. This needs neither the writer nor git.
pub async fn presumed(services: &Services, event: &Redacted<Event>) -> Result<Option<SessionRow>> {
    services.settings().allow_capture()?;
    let stored = sessions::get(&mut *services.store.read().await?, &event.session_id).await?;
    // A number that no row has keeps its leases apart from those of other new sessions.
    let unused = -1 - (xxh3_64(event.session_id.as_bytes()) >> 1) as i64;
    let mut session = stored.unwrap_or_else(|| SessionRow { seq: unused, ..new(event) });
    if session.project_id.is_none() {
        let cached = context_cache::find(&services.home, Path::new(&event.cwd));
        session.project_id = cached.map(|project| project.id);
    }
    follow(&mut session, event);
    let is_admitted = services.gate().event(event, &session.provenance(), None).is_ok();
    Ok(is_admitted.then_some(session))
}

/// Takes the branch from the checkout in which a live event happened, unless the event is late.
/// An export's own record of a session knows better than this machine's checkout does.
pub fn follow_branch(session: &mut SessionRow, source: Source<'_>, event: &Event) {
    let is_unknown = source.is_live() || (source == Source::Export && session.seq == 0);
    if is_unknown && !time::precedes(event.at, session.last_activity_at) {
        let around = |cwd: &String| {
            Some(Path::new(cwd)).filter(|it| it.is_absolute()).and_then(surroundings::repository)
        };
        // A session that was started above its repository reports that outer folder.
        let repository =
            around(&event.cwd).or_else(|| around(&session.cwd).filter(|_| session.moved));
        session.branch = repository.and_then(|repository| repository.branch());
    }
}

/// Updates a session by an event, and puts a new one on record.
pub async fn advance(
    tx: &mut Tx,
    session: &mut SessionRow,
    source: Source<'_>,
    event: &Event,
    is_new: bool,
) -> Result<()> {
    if let Source::PastTranscript { branch } = source {
        extend(session, event, branch, is_new);
    } else {
        let (owed_state, died) = (session.owed_state, session.died);
        let is_echo = echoes_compaction(tx, session, event).await?;
        if follow(session, event) && !is_echo && session.seq != 0 {
            deliveries::clear_until(tx, session.seq, event.at).await?;
            tx.changes.compacted.push(session.seq);
        }
        if is_echo {
            session.owed_state = owed_state;
        }
        session.died |= died && source == Source::Export;
    }
    if session.seq == 0 {
        sessions::save(tx, session).await?;
    }
    Ok(())
}

/// Extends a session by an event of its past. A session that no hook has reported counts as ended
/// until one does.
fn extend(session: &mut SessionRow, event: &Event, branch: Option<&str>, is_new: bool) {
    if event.at >= session.last_activity_at && branch.is_some() {
        session.branch = branch.map(str::to_owned);
    }
    session.started_at = session.started_at.min(event.at);
    session.last_activity_at = session.last_activity_at.max(event.at);
    if is_new || session.ended_at.is_some() {
        session.ended_at = Some(session.last_activity_at);
    }
    // What is added may lie before the session's end, and still change its state.
    session.snapshot_at = session.snapshot_at.min(session.last_activity_at.saturating_sub(1));
}

/// Updates a session by an event that may be arriving late. Returns true if the model's context was
/// reset.
fn follow(session: &mut SessionRow, event: &Event) -> bool {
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

/// Returns whether this is the start event of a compaction that is known, whose state may have been
/// given already.
async fn echoes_compaction(db: &mut Db, session: &SessionRow, event: &Event) -> Result<bool> {
    Ok(hosts::habits(&event.origin).restarts_late
        && matches!(&event.body, Body::SessionStart { source } if source == "compact")
        && events::is_pre_compact(db, session.seq, session.compacted_at).await?)
}

/// Returns whether a time lies before the last compaction of the session.
pub fn precedes_compaction(at: i64, session: &SessionRow) -> bool {
    session.compacted_at.is_some_and(|compacted| time::precedes(at, compacted))
}
