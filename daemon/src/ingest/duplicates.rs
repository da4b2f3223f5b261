//! The one check for an event that is stored already under another id.
//!
//! Two hook files may report one event, and so may a hook and a transcript. The time between the
//! first and the last report of hooks belongs to hooks: what is missing there was left out or
//! erased. A hook and a transcript date an event differently, so at both ends of that time events
//! are paired by content.

use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::hosts::{self};
use ctxmgr_core::time::{self, HOUR, MINUTE};
use xxhash_rust::xxh3::xxh3_64;

use super::{Outcome, Source};
use crate::analysis::events::content_keys;
use crate::error::Result;
use crate::features::tasks::work;
use crate::store::sessions::SessionRow;
use crate::store::{Db, events, past, turns};

/// A transcript may date a reply this far from its stop hook.
const WORDLESS_STOP_MILLIS: u64 = 10_000;
/// A hook reports a compaction's start, and a transcript its end.
const LONGEST_COMPACTION: i64 = 10 * MINUTE;

/// An event that a hook has reported, and that no event of the transcript is paired with yet.
struct Report {
    seq: i64,
    at: i64,
    content_key: Option<String>,
    /// It is a stop event of a host that puts the reply in the transcript alone.
    is_wordless_stop: bool,
}

/// Finds the duplicates among one session's new events.
#[derive(Default)]
pub struct Duplicates {
    session: i64,
    /// The times of the first and last report of hooks. They are read only for a past transcript.
    span: Option<(i64, i64)>,
    unpaired: Vec<Report>,
}

impl Duplicates {
    /// Reads what events of this source have to be compared with.
    pub async fn of(db: &mut Db, session: &SessionRow, source: Source<'_>) -> Result<Self> {
        let rows =
            if source.is_past() { past::hooked_ends(db, session.seq).await? } else { Vec::new() };
        let (Some(first), Some(last)) = (rows.first(), rows.last()) else {
            return Ok(Self { session: session.seq, ..Self::default() });
        };
        let (from, mut until) = (first.event.at, last.event.at);
        if session.ended_at.is_none() && !work::has_died(session) && time::now() - until < HOUR {
            let talk = events::latest_talk(db, session.seq, i64::MAX).await?;
            let latest = talk.iter().find(|event| event.subagent.is_none());
            // In the middle of a turn, the next hook may be on its way.
            if latest
                .is_some_and(|event| matches!(event.body, Body::Prompt { .. }) && !event.is_past())
            {
                until = i64::MAX;
            }
        }
        let has_no_reply =
            |body: &Body| matches!(body, Body::Stop { turn, .. } if turn.response.is_empty());
        let unpaired = rows.iter().filter(|row| !row.is_paired).map(|row| Report {
            seq: row.seq,
            at: row.event.at,
            content_key: content_keys(&row.event).into_iter().next(),
            is_wordless_stop: has_no_reply(&row.event.body),
        });
        Ok(Self { session: session.seq, span: Some((from, until)), unpaired: unpaired.collect() })
    }

    /// Returns the event's outcome if it is a duplicate, and `None` if it is new.
    pub async fn check(
        &mut self,
        db: &mut Db,
        session: &SessionRow,
        source: Source<'_>,
        event: &Event,
        fingerprint: &str,
    ) -> Result<Option<Outcome>> {
        let is_duplicate = match (source, &event.body) {
            (Source::PastTranscript { .. }, _) => {
                return Ok(self.merge_duplicate(db, event).await?.then_some(Outcome::Hooked));
            }
            (Source::HeldCapture, _)
                if events::has_same_type_and_time(db, session.seq, event).await? =>
            {
                true
            }
            // A transcript's lines may be read again, or written anew.
            (Source::LiveTranscript, Body::Stop { turn, .. }) => {
                let talk = events::latest_talk(db, session.seq, event.at + turns::SAME_TURN_MILLIS)
                    .await?;
                talk.iter().any(|other| {
                    (other.at - event.at).abs() <= turns::SAME_TURN_MILLIS
                        && matches!(&other.body, Body::Stop { turn: stored, .. } if stored == turn)
                })
            }
            _ if session.has_source_besides(&event.hook_source)
                && events::merge_duplicate(db, session.seq, event, fingerprint).await? =>
            {
                true
            }
            // Gemini CLI reports one end twice.
            (_, Body::SessionEnd { .. }) if source.is_live() => {
                session.ended_at.is_some_and(|at| {
                    (0..=events::DUPLICATE_MILLIS).contains(&event.at.saturating_sub(at))
                })
            }
            _ => false,
        };
        Ok(is_duplicate.then_some(Outcome::Duplicate))
    }

    /// Returns whether hooks have reported this event. Each of their events is paired with only one
    /// from the transcript, and the pair is stored for later imports.
    async fn merge_duplicate(&mut self, db: &mut Db, event: &Event) -> Result<bool> {
        let (earliest, latest) =
            (event.at.saturating_sub(LONGEST_COMPACTION), event.at.saturating_add(MINUTE));
        match event.body {
            // It has no text to keep out, and a hook gives it the same id.
            Body::Rewind { .. } => return Ok(false),
            Body::PreCompact { .. } | Body::PostCompact { .. }
                if past::has_hooked_compaction(db, self.session, earliest, latest).await? =>
            {
                return Ok(true);
            }
            _ => {}
        }
        let Some((from, until)) = self.span else { return Ok(false) };
        let is_within = (from..=until).contains(&event.at);
        let content_key = content_keys(event).into_iter().next();
        let is_stop = matches!(event.body, Body::Stop { .. });
        let distance = |report: &Report| report.at.abs_diff(event.at);
        let is_twin = |report: &Report| {
            let is_near = distance(report) <= MINUTE.unsigned_abs();
            (report.content_key == content_key && (is_near || !is_within))
                || (is_stop && report.is_wordless_stop && distance(report) <= WORDLESS_STOP_MILLIS)
        };
        let twins = self.unpaired.iter().enumerate().filter(|(_, report)| is_twin(report));
        let Some((index, _)) = twins.min_by_key(|(_, report)| distance(report)) else {
            return Ok(is_within);
        };
        past::pair(db, &event.id, self.unpaired.swap_remove(index).seq).await?;
        Ok(true)
    }
}

/// Returns a hash that is equal for one event in any of a host's dialects, which differ in tool
/// names and call ids.
pub fn fingerprint(event: &Event) -> String {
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
