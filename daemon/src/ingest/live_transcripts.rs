//! Stores the turns that are read from a live session's transcript.

use ctxmgr_core::event::{Body, Turn};
use ctxmgr_core::hosts::{self, Turns};
use ctxmgr_core::ids;
use ctxmgr_core::private::SessionRedactor;
use tokio::task::block_in_place;

use super::Source;
use crate::error::{Result, catch_panic};
use crate::features::observations::{self, rewind};
use crate::features::transcripts;
use crate::policy::Provenance;
use crate::services::Services;
use crate::store::sessions::{self, SessionRow};
use crate::store::{Durability, Tx, projects, turns};

/// Reads and stores the next part of a transcript that is due. Returns false if none is due.
pub async fn step(services: &Services) -> Result<bool> {
    let due = turns::due_transcript(&mut *services.store.read().await?).await?;
    let Some(mut transcript) = due else { return Ok(false) };
    services.settings().allow_capture()?;
    // A transcript that is gone or unreadable has nothing to give; the next request tries again.
    let (finished, at_end) =
        block_in_place(|| transcripts::advance(&mut transcript)).unwrap_or((Vec::new(), true));
    let settings = services.settings();
    let mut redactor =
        SessionRedactor::open(&services.home, &settings.redactor, &transcript.session_id)?;
    let finished = (finished.into_iter())
        .map(|mut open| Ok((redactor.turn(&mut open.turn)?, open.from, open.until)))
        .collect::<Result<Vec<_>>>()?;
    let open = redactor.turn(&mut transcript.open_turn.turn)?;

    let mut tx = services.store.begin(Durability::Logged).await?;
    let Some(session) = sessions::get(&mut tx, &transcript.session_id).await? else {
        return Ok(true);
    };
    let project = projects::by_id(&mut tx, session.project_id.as_deref()).await?;
    let project_name = project.as_ref().map(|project| project.name.as_str());
    let (gate, provenance) = (services.gate(), Provenance { project_name, ..session.provenance() });
    let rewound = rewind::Rewound::of(&mut tx, session.seq).await?;
    for (turn, from, until) in finished {
        let until = until.unwrap_or(session.last_activity_at);
        let from = from.unwrap_or(until);
        if let Ok(turn) = gate.transcript_turn(turn, &provenance, from)
            && !rewound.covers(until)
        {
            tx.begin_step().await?;
            let outcome =
                catch_panic(store(services, &mut tx, &session, &turn, (from, until))).await;
            if let Err(error) = tx.end_step(outcome).await? {
                services.report(&error);
            }
        }
    }
    let began = transcript.open_turn.from.unwrap_or(session.started_at);
    let open = gate.transcript_turn(open, &provenance, began).ok();
    turns::save_transcript(&mut tx, transcript, open, at_end).await?;
    services.store.commit(tx).await?;
    Ok(true)
}

/// Makes a stop event of a turn where the host's hooks give none, and otherwise an observation.
async fn store(
    services: &Services,
    tx: &mut Tx,
    session: &SessionRow,
    turn: &Turn,
    (from, at): (i64, i64),
) -> Result<()> {
    if hosts::habits(&session.origin).turns != Turns::FromTranscript {
        return observations::recovered(services, tx, session, turn, (from, at)).await;
    }
    let id = ids::digest(format!("{} {at} {}", session.id, turn.response));
    let event = session.event(id, at, Body::Stop { turn: turn.clone(), tool_calls: Vec::new() });
    let event = services.settings().redactor.apply(event);
    super::event(services, tx, Source::LiveTranscript, &event).await.map(drop)
}
