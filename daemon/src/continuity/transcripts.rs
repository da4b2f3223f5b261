//! Reads hosts' transcripts for the text that hook payloads lack, each line once.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use ctxmgr_core::event::{Body, Event, Turn};
use ctxmgr_core::hosts::transcript::{Speech, Utterance, open, utterance};
use ctxmgr_core::hosts::{self, Turns};
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::{ids, text, time};

use super::{Derive, boilerplate, observe};
use crate::app::App;
use crate::fault::{Result, contained};
use crate::forget::Subject;
use crate::position::Position;
use crate::store::sessions::{self, SessionRow};
use crate::store::turns::{self, OpenTurn, Transcript};
use crate::store::{Db, Durability, Tx, events};

/// Longer lines are tool results and pasted images.
const LINE_BYTES: usize = 4 << 20;
/// One step holds little in memory, and the writer only briefly.
const STEP_BYTES: u64 = 8 << 20;
const STEP_TURNS: usize = 16;
const PEEK_BYTES: u64 = 1 << 20;
const LATE_REPLY_MILLIS: i64 = 10_000;

impl OpenTurn {
    /// Returns the turn that a new prompt ends.
    fn take(&mut self, Utterance { speech, at, .. }: Utterance) -> Option<Self> {
        match speech {
            Speech::Prompt(prompt)
                if boilerplate::own_words(&prompt).is_empty()
                    && !boilerplate::is_own_skill(&prompt) =>
            {
                return self.take_answered();
            }
            Speech::Prompt(prompt) => {
                let next = Self { turn: Turn { prompt, ..Turn::default() }, from: at, until: at };
                return Some(std::mem::replace(self, next)).filter(Self::is_answered);
            }
            Speech::Reply(reply) => (self.turn.response, self.until) = (reply, at),
            Speech::Working => self.turn.response.clear(),
        }
        None
    }

    /// The host or a hook may make a turn go on after its reply, so its prompt is kept.
    fn take_answered(&mut self) -> Option<Self> {
        let answered = self.is_answered().then(|| self.clone());
        self.turn.response.clear();
        answered
    }

    fn is_answered(&self) -> bool {
        !self.turn.response.is_empty()
    }
}

/// Whether this event's transcript is where its session's stop events come from.
pub fn tells_turns(event: &Event) -> bool {
    hosts::habits(&event.origin).turns == Turns::FromTranscript
        && event.subagent.is_none()
        && event.transcript.as_deref().and_then(open).is_some()
}

/// Has the new part of a transcript read in the background.
pub fn request(app: &App, db: &mut Db, session: &SessionRow, path: Option<&str>) -> Result<()> {
    turns::request_transcript(db, session.seq, path)?;
    app.queue.transcripts_are_due();
    Ok(())
}

/// Copilot CLI may write a reply only after its stop and session-end hooks have run.
pub async fn request_late_replies(app: &App) -> Result<()> {
    let mut tx = app.store.begin(Durability::Logged).await?;
    if turns::request_late_replies(&mut tx, time::now() - LATE_REPLY_MILLIS)? {
        app.queue.transcripts_are_due();
    }
    tx.commit()
}

/// The last turn, from a bounded read. A subagent's own file has its task at the start.
pub fn peek(path: Option<&str>, subagent: bool) -> OpenTurn {
    let Some(file) = path.and_then(open) else { return OpenTurn::default() };
    let end = file.metadata().map_or(0, |file| file.len()).saturating_sub(PEEK_BYTES);
    let mut current = OpenTurn::default();
    for start in (subagent && end > 0).then_some(0).into_iter().chain([end]) {
        let _ = each_utterance(&file, start, PEEK_BYTES, |utterance| {
            if utterance.by_subagent == subagent {
                current.take(utterance);
            }
            true
        });
    }
    current
}

/// Visits whole lines until `visit` says to stop or about `budget` bytes are read.
/// Returns the offset reached, and whether that is the end.
fn each_utterance(
    mut file: &File,
    start: u64,
    budget: u64,
    mut visit: impl FnMut(Utterance) -> bool,
) -> io::Result<(u64, bool)> {
    file.seek(SeekFrom::Start(start))?;
    let mut reader = BufReader::with_capacity(64 << 10, file.by_ref());
    let (mut offset, mut bytes) = (start, Vec::new());
    while let Some(line) = text::read_line(&mut reader, &mut bytes, LINE_BYTES)? {
        let utterance = utterance(&bytes).filter(|_| !line.too_long);
        // The host may be in the middle of writing the last line.
        if !line.complete && utterance.is_none() {
            break;
        }
        offset += line.length as u64;
        if !utterance.is_none_or(&mut visit) || offset - start >= budget {
            return Ok((offset, false));
        }
    }
    Ok((offset, true))
}

/// Moves a transcript's position on, and returns the turns passed and whether the end is reached.
fn advance(transcript: &mut Transcript) -> io::Result<(Vec<OpenTurn>, bool)> {
    let file = open(&transcript.path).ok_or(io::ErrorKind::NotFound)?;
    if !transcript.position.holds_in(&file)? {
        (transcript.position, transcript.open_turn) = Default::default();
    }
    let (current, mut finished) = (&mut transcript.open_turn, Vec::new());
    let (offset, at_end) =
        each_utterance(&file, transcript.position.offset, STEP_BYTES, |utterance| {
            if !utterance.by_subagent {
                finished.extend(current.take(utterance));
            }
            finished.len() < STEP_TURNS
        })?;
    if at_end {
        finished.extend(current.take_answered());
    }
    transcript.position = Position::of(&file, offset)?;
    Ok((finished, at_end))
}

/// Does one step of the reading that was asked for. False when there is none left.
pub async fn step(app: &App) -> Result<bool> {
    // Through the writer, since the request that woke us may not be committed yet.
    let mut tx = app.store.begin(Durability::Logged).await?;
    let due = turns::due_transcript(&mut tx)?;
    tx.commit()?;
    drop(tx);
    let Some(mut transcript) = due else { return Ok(false) };
    // A transcript that is gone or unreadable has nothing to give; the next request tries again.
    let (finished, at_end) = advance(&mut transcript).unwrap_or((Vec::new(), true));
    let redactor = &app.settings().redactor;
    let finished: Vec<_> = finished
        .into_iter()
        .map(|open| (redactor.apply(open.turn), open.from, open.until))
        .collect();
    transcript.open_turn.turn =
        redactor.apply(std::mem::take(&mut transcript.open_turn.turn)).into_inner();

    let mut tx = app.store.begin(Durability::Logged).await?;
    if let Some(session) = sessions::get(&mut tx, &transcript.session_id)? {
        for (turn, from, until) in finished {
            let until = until.unwrap_or(session.last_activity_at);
            let from = from.unwrap_or(until);
            if session.uncaptured_until < Some(from) {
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
    crate::ingest::event(app, tx, &event, Derive::Everything).await.map(drop)
}
