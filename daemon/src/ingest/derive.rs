//! Makes timeline entries, memories and alerts of newly stored events. None of it calls a model.

use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::repository::looking_once;

use super::Source;
use crate::error::Result;
use crate::features::observations::{self, plans, rewind};
use crate::features::tasks::handover;
use crate::features::{alerts, fixes, rules, timeline};
use crate::services::Services;
use crate::store::events::StoredEvent;
use crate::store::sessions::{self, SessionRow};
use crate::store::timeline::Entry;
use crate::store::{self, Tx, turns};

/// Derives from consecutive events of one session. The caller saves the session afterwards.
pub async fn from_events(
    services: &Services,
    tx: &mut Tx,
    source: Source<'_>,
    session: &mut SessionRow,
    stored: &[StoredEvent<'_>],
) -> Result<()> {
    let entries = store_entries(tx, session, stored).await?;
    let ended = |stored: &StoredEvent| match stored.event.body {
        Body::Stop { .. } if stored.event.subagent.is_none() => Some(stored.event.at),
        // The last turn may have been interrupted, and a transcript has no end.
        Body::SessionEnd { .. } => Some(stored.event.at),
        Body::Prompt { .. } if source.is_past() => Some(stored.event.at),
        Body::Rewind { since } => Some(since),
        _ => None,
    };
    if let Some(since) = stored.iter().filter_map(ended).min() {
        store::conclusions::request(tx, session.seq, since).await?;
    }
    match source {
        Source::Export => {
            (session.snapshot_at, session.process, session.owed_state) =
                (session.last_activity_at, None, false);
        }
        Source::PastTranscript { branch } => {
            let as_it_was = SessionRow { branch: branch.map(str::to_owned), ..session.clone() };
            remember(services, tx, &as_it_was, stored, &entries).await?;
        }
        _ => {
            let new: Vec<&Entry> = entries.iter().map(|(_, entry)| entry).collect();
            alerts::review(tx, &services.settings(), session, &new).await?;
            remember(services, tx, session, stored, &entries).await?;
            for StoredEvent { event, .. } in stored {
                keep_state(services, tx, session, event).await?;
            }
        }
    }
    Ok(())
}

/// Stores the timeline entries that the events give, and returns each with its event.
pub async fn store_entries<'a>(
    tx: &mut Tx,
    session: &SessionRow,
    stored: &'a [StoredEvent<'a>],
) -> Result<Vec<(&'a StoredEvent<'a>, Entry)>> {
    let entry = |stored: &'a StoredEvent| {
        Some((stored, Entry { event: stored.seq, ..timeline::entry(session, stored.event)? }))
    };
    let entries: Vec<_> = looking_once(|| stored.iter().filter_map(entry).collect());
    let rows: Vec<_> = entries.iter().map(|(stored, entry)| (stored.project, entry)).collect();
    store::timeline::insert_all(tx, session.seq, &rows).await?;
    Ok(entries)
}

/// Stores the memories that the events give: fixes, observations, plans and proposed rules.
async fn remember(
    services: &Services,
    tx: &mut Tx,
    session: &SessionRow,
    stored: &[StoredEvent<'_>],
    entries: &[(&StoredEvent<'_>, Entry)],
) -> Result<()> {
    fixes::learn(services, tx, session, entries).await?;
    for StoredEvent { event, .. } in stored {
        plans::keep_accepted(services, tx, session, event).await?;
        match event.body {
            Body::Stop { .. } => observations::stop(services, tx, session, event).await?,
            Body::Prompt { .. } => rules::propose(&services.gate(), tx, session, event).await?,
            _ => {}
        }
    }
    Ok(())
}

/// Follows a live session through a compaction, a resumption, a rewind and its end.
async fn keep_state(
    services: &Services,
    tx: &mut Tx,
    session: &mut SessionRow,
    event: &Event,
) -> Result<()> {
    match &event.body {
        Body::PreCompact { turns } => {
            for turn in turns {
                observations::recovered(services, tx, session, turn, (event.at, event.at)).await?;
            }
            turns::request_transcript(tx, session.seq, event.transcript.as_deref()).await?;
            session.entries_since_snapshot = 0;
            store::alerts::clear_long_session(tx, session.seq).await?;
            handover::store_snapshot(services, tx, session).await
        }
        // What the session did while no hook reported may have been off the record, or may belong
        // to another session.
        Body::SessionStart { source }
            if matches!(&**source, "resume" | "fork")
                && !turns::is_reading(tx, session.seq).await? =>
        {
            sessions::note_uncaptured(tx, &session.id, event.at).await
        }
        Body::Rewind { .. } => rewind::apply(services, tx, session, (event.at, event.at)).await,
        Body::SessionEnd { .. } => handover::finish_session(services, tx, session).await,
        _ => Ok(()),
    }
}
