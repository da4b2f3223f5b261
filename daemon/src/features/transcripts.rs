//! Reads hosts' transcripts for the text that hook payloads lack, each line once.

use std::io;

use ctxmgr_core::event::Event;
use ctxmgr_core::hosts::transcript::file::open;
use ctxmgr_core::hosts::transcript::turns::{OpenTurn, read_messages};
use ctxmgr_core::hosts::{self, Turns};
use ctxmgr_core::time;

use crate::analysis::boilerplate;
use crate::error::Result;
use crate::services::Services;
use crate::store::Durability;
use crate::store::turns::{self, Transcript};
use crate::system::position::Position;

/// One step holds little in memory, and the writer only briefly.
const STEP_BYTES: u64 = 8 << 20;
const STEP_TURNS: usize = 16;
const LATE_REPLY_MILLIS: i64 = 10_000;

/// Returns whether a prompt is a request, and not text that only makes the current turn go on.
fn starts_turn(origin: &str, prompt: &str) -> bool {
    !boilerplate::users_words(origin, prompt).is_empty() || boilerplate::is_own_skill(prompt)
}

/// Returns whether this event's transcript is where its session's stop events come from.
pub fn tells_turns(event: &Event) -> bool {
    hosts::habits(&event.origin).turns == Turns::FromTranscript
        && event.subagent.is_none()
        && event.transcript.as_deref().and_then(open).is_some()
}

/// Asks for the transcripts of just active sessions to be read again. Copilot CLI may write a reply
/// only after its stop and session-end hooks have run.
pub async fn request_late_replies(services: &Services) -> Result<()> {
    let mut tx = services.store.begin(Durability::Logged).await?;
    if turns::request_late_replies(&mut tx, time::now() - LATE_REPLY_MILLIS).await? {
        services.store.commit(tx).await?;
    }
    Ok(())
}

/// Returns the turn that a stop event ends, which is empty if the transcript cannot be read.
pub fn peek(stop: &Event) -> OpenTurn {
    let Some(file) = stop.transcript.as_deref().and_then(open) else { return OpenTurn::default() };
    OpenTurn::last_in(&file, stop.subagent.is_some(), |prompt| starts_turn(&stop.origin, prompt))
        .inspect_err(|error| tracing::warn!("cannot read a transcript's last turn: {error}"))
        .unwrap_or_default()
}

/// Moves a transcript's position on, and returns the turns passed and whether the end is reached.
/// Fails if the file cannot be read.
pub fn advance(transcript: &mut Transcript) -> io::Result<(Vec<OpenTurn>, bool)> {
    let file = open(&transcript.path).ok_or(io::ErrorKind::NotFound)?;
    if !transcript.position.is_valid_in(&file)? {
        (transcript.position, transcript.open_turn) = Default::default();
    }
    let (current, mut finished) = (&mut transcript.open_turn, Vec::new());
    let (offset, at_end) = read_messages(&file, transcript.position.offset, STEP_BYTES, |line| {
        if !line.by_subagent {
            finished.extend(current.push(line, |prompt| starts_turn(&transcript.origin, prompt)));
        }
        finished.len() < STEP_TURNS
    })?;
    if at_end {
        finished.extend(current.take_answered());
    }
    transcript.position = Position::of(&file, offset)?;
    Ok((finished, at_end))
}
