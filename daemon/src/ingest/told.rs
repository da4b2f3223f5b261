//! Stores the turns that a live session's transcript tells of.

use ctxmgr_core::event::{Body, Event, Turn};
use ctxmgr_core::hosts::{self, Turns};
use ctxmgr_core::ids;
use ctxmgr_core::redact::Redacted;

use crate::app::App;
use crate::continuity::{Derive, observe, rewind, transcripts};
use crate::fault::{Result, contained};
use crate::forget::Subject;
use crate::store::sessions::{self, SessionRow};
use crate::store::{Durability, Tx, events, turns};

/// Does one step of the reading that was asked for. False when there is none left.
pub async fn step(app: &App) -> Result<bool> {
    // Through the writer, since the request that woke us may not be committed yet.
    let mut tx = app.store.begin(Durability::Logged).await?;
    let due = turns::due_transcript(&mut tx)?;
    tx.commit()?;
    drop(tx);
    let Some(mut transcript) = due else { return Ok(false) };
    // A transcript that is gone or unreadable has nothing to give; the next request tries again.
    let (finished, at_end) = transcripts::advance(&mut transcript).unwrap_or((Vec::new(), true));
    let redactor = &app.settings().redactor;
    let finished: Vec<_> = finished
        .into_iter()
        .map(|open| (redactor.apply(open.turn), open.from, open.until))
        .collect();
    transcript.open_turn.turn =
        redactor.apply(std::mem::take(&mut transcript.open_turn.turn)).into_inner();

    let mut tx = app.store.begin(Durability::Logged).await?;
    if let Some(session) = sessions::get(&mut tx, &transcript.session_id)? {
        let rewound = rewind::Rewound::of(&mut tx, session.seq)?;
        for (turn, from, until) in finished {
            let until = until.unwrap_or(session.last_activity_at);
            let from = from.unwrap_or(until);
            if session.uncaptured_until < Some(from) && !rewound.covers(until) {
                tx.begin_step()?;
                let outcome = if hosts::habits(&session.origin).turns == Turns::FromTranscript {
                    contained(store_stop(app, &mut tx, &session, turn, (from, until))).await
                } else {
                    contained(async {
                        observe::recovered(app, &mut tx, &session, turn, (from, until))
                    })
                    .await
                };
                if let Err(error) = tx.end_step(outcome)? {
                    app.report(&error.into());
                }
            }
        }
        let open = Subject::open_turn(&session, &transcript.open_turn);
        if session.uncaptured_until >= Some(open.at) || app.tombstones.cover(&open) {
            transcript.open_turn.turn = Turn::default();
        }
    }
    turns::save_transcript(&mut tx, &transcript, at_end)?;
    app.commit(tx).await?;
    Ok(true)
}

/// Makes the stop event of a turn, once however often its lines are read or written anew.
async fn store_stop(
    app: &App,
    tx: &mut Tx,
    session: &SessionRow,
    turn: Redacted<Turn>,
    (from, at): (i64, i64),
) -> Result<()> {
    let talk = events::latest_talk(tx, session.seq, at + turns::SAME_TURN_MILLIS)?;
    let is_stored = talk.iter().any(|event| {
        (event.at - at).abs() <= turns::SAME_TURN_MILLIS
            && matches!(&event.body, Body::Stop { turn: stored, .. } if *stored == *turn)
    });
    if is_stored || app.tombstones.cover(&Subject::turn(session, &turn, from)) {
        return Ok(());
    }
    let event = Event {
        id: ids::digest(format!("{} {at} {}", session.id, turn.response)),
        at,
        origin: session.origin.clone(),
        hook_source: String::new(),
        session_id: session.id.clone(),
        subagent: None,
        cwd: session.cwd.clone(),
        transcript: None,
        project: None,
        process: None,
        seat: None,
        body: Body::Stop { turn: turn.into_inner(), tool_calls: Vec::new() },
    };
    let event = app.settings().redactor.apply(event);
    super::event(app, tx, &event, Derive::Everything).await.map(drop)
}
