//! Reads hosts' transcripts for the text that hook payloads lack, each line once.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use ctxmgr_core::event::{Event, Turn};
use ctxmgr_core::hosts::transcript::{Speech, Utterance, open, utterance};
use ctxmgr_core::hosts::{self, Turns};
use ctxmgr_core::{text, time};

use crate::analysis::boilerplate;
use crate::error::Result;
use crate::services::Services;
use crate::store::Durability;
use crate::store::turns::{self, OpenTurn, Transcript};
use crate::system::position::Position;

/// Longer lines are tool results and pasted images.
const LINE_BYTES: usize = 4 << 20;
/// One step holds little in memory, and the writer only briefly.
const STEP_BYTES: u64 = 8 << 20;
const STEP_TURNS: usize = 16;
const PEEK_BYTES: u64 = 1 << 20;
const LATE_REPLY_MILLIS: i64 = 10_000;

impl OpenTurn {
    /// Returns the turn that a new prompt ends.
    fn take(&mut self, origin: &str, utterance: Utterance) -> Option<Self> {
        let Utterance { speech, at, tasks, .. } = utterance;
        let speech = if self.delegation.hear(&speech, tasks) { Speech::Working } else { speech };
        match speech {
            Speech::Prompt(prompt)
                if boilerplate::users_words(origin, &prompt).is_empty()
                    && !boilerplate::is_own_skill(&prompt) =>
            {
                return self.take_answered();
            }
            Speech::Prompt(prompt) => {
                let turn = Turn { prompt, ..Turn::default() };
                let next = Self { turn, from: at, until: at, ..Self::default() };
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

/// Copilot CLI may write a reply only after its stop and session-end hooks have run.
pub async fn request_late_replies(services: &Services) -> Result<()> {
    let mut tx = services.store.begin(Durability::Logged).await?;
    if turns::request_late_replies(&mut tx, time::now() - LATE_REPLY_MILLIS)? {
        services.store.commit(tx).await?;
    }
    Ok(())
}

/// The last turn, from a bounded read. A subagent's own file has its task at the start.
pub fn peek(stop: &Event) -> OpenTurn {
    let subagent = stop.subagent.is_some();
    let Some(file) = stop.transcript.as_deref().and_then(open) else { return OpenTurn::default() };
    let end = file.metadata().map_or(0, |file| file.len()).saturating_sub(PEEK_BYTES);
    let mut current = OpenTurn::default();
    for start in (subagent && end > 0).then_some(0).into_iter().chain([end]) {
        let _ = each_utterance(&file, start, PEEK_BYTES, |utterance| {
            if utterance.by_subagent == subagent {
                current.take(&stop.origin, utterance);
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
pub fn advance(transcript: &mut Transcript) -> io::Result<(Vec<OpenTurn>, bool)> {
    let file = open(&transcript.path).ok_or(io::ErrorKind::NotFound)?;
    if !transcript.position.holds_in(&file)? {
        (transcript.position, transcript.open_turn) = Default::default();
    }
    let (current, mut finished) = (&mut transcript.open_turn, Vec::new());
    let (offset, at_end) =
        each_utterance(&file, transcript.position.offset, STEP_BYTES, |utterance| {
            if !utterance.by_subagent {
                finished.extend(current.take(&transcript.origin, utterance));
            }
            finished.len() < STEP_TURNS
        })?;
    if at_end {
        finished.extend(current.take_answered());
    }
    transcript.position = Position::of(&file, offset)?;
    Ok((finished, at_end))
}
