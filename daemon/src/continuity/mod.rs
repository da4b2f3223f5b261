//! What is derived from events so that work survives compaction, a crash or a change of agent.
//! None of it calls a model.

mod alerts;
mod backfill;
mod boilerplate;
pub mod briefing;
mod candidate;
pub mod checks;
mod classify;
pub mod commands;
pub mod handover;
mod likeness;
pub mod observe;
pub mod plans;
pub mod recap;
pub mod rewind;
pub mod shell;
pub mod tasks;
pub mod timeline;
pub mod transcripts;
pub mod work;

use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::redact::Redacted;

use crate::app::App;
use crate::fault::Result;
use crate::store::sessions::SessionRow;
use crate::store::timeline::Entry;
use crate::store::{Tx, sessions, turns};
pub use backfill::backfill;
pub use boilerplate::{users_words, without_recalled};
pub use likeness::{label, likenesses};

#[derive(Clone, Copy, PartialEq)]
pub enum Derive {
    Everything,
    /// For an export, which brings its own observations and snapshots and is no cause for alerts.
    TimelineOnly,
}

/// A newly stored event.
pub struct Stored<'a> {
    pub seq: i64,
    pub project: Option<&'a str>,
    pub event: &'a Redacted<Event>,
}

/// The caller saves the session afterwards.
pub fn derive(
    app: &App,
    tx: &mut Tx,
    session: &mut SessionRow,
    stored: Stored<'_>,
    depth: Derive,
) -> Result<()> {
    let event = stored.event;
    let entry = timeline::entry(session, event);
    if let Some(entry) = &entry {
        crate::store::timeline::insert(tx, stored.seq, session.seq, stored.project, entry)?;
    }
    if depth == Derive::TimelineOnly {
        (session.snapshot_at, session.process, session.owed_state) =
            (session.last_activity_at, None, false);
        return Ok(());
    }
    if let Some(entry) = &entry {
        alerts::review(tx, &app.settings(), session, stored.seq, entry)?;
    }
    remember(app, tx, session, &stored, entry.as_ref())?;
    match &event.body {
        Body::Prompt { .. } => crate::corrections::propose(tx, session, event),
        Body::PreCompact { turns } => {
            observe::recovered_turns(app, tx, session, turns, event.at)?;
            transcripts::request(app, tx, session, event.transcript.as_deref())?;
            session.entries_since_snapshot = 0;
            crate::store::alerts::clear_long_session(tx, session.seq)?;
            handover::store_snapshot(app, tx, session)
        }
        // What it did while no hook reported may have been off the record, or is another session's.
        Body::SessionStart { source }
            if matches!(&**source, "resume" | "fork") && !turns::is_reading(tx, session.seq)? =>
        {
            sessions::note_uncaptured(tx, &session.id, event.at)
        }
        Body::Rewind { .. } => rewind::apply(tx, session, (event.at, event.at)),
        Body::SessionEnd { .. } => handover::wrap_up(app, tx, session),
        _ => Ok(()),
    }
}

/// Stores the memories that an event gives, whether it is live or from a transcript.
pub fn remember(
    app: &App,
    tx: &mut Tx,
    session: &SessionRow,
    stored: &Stored<'_>,
    entry: Option<&Entry>,
) -> Result<()> {
    if let Some(entry) = entry {
        crate::fixes::learn(app, tx, session, stored, entry)?;
    }
    match stored.event.body {
        Body::Stop { .. } => observe::stop(app, tx, session, stored.event),
        _ => plans::keep_accepted(app, tx, session, stored.event),
    }
}
