//! What hooks have reported of a session, so that its transcript adds only the rest.
//!
//! All between the first and last report is theirs: what is missing there was left out or erased.
//! A hook and a transcript date an event differently, so at both ends events are paired by content.

use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::time::{self, HOUR, MINUTE};

use crate::continuity::{likenesses, work};
use crate::fault::Result;
use crate::store::sessions::SessionRow;
use crate::store::{Db, events, past};

/// How far from its stop hook a reply may be written.
const WORDLESS_STOP_MILLIS: u64 = 10_000;
/// A hook reports a compaction's start, and a transcript its end.
const LONGEST_COMPACTION: i64 = 10 * MINUTE;

struct Report {
    seq: i64,
    at: i64,
    likeness: Option<String>,
    /// Its host puts the reply in the transcript alone.
    is_wordless_stop: bool,
}

#[derive(Default)]
pub struct Hooked {
    session: i64,
    span: Option<(i64, i64)>,
    unpaired: Vec<Report>,
}

impl Hooked {
    pub fn of(db: &mut Db, session: &SessionRow) -> Result<Self> {
        let rows = past::hooked_ends(db, session.seq)?;
        let (Some(first), Some(last)) = (rows.first(), rows.last()) else {
            return Ok(Self { session: session.seq, ..Self::default() });
        };
        let (from, mut until) = (first.event.at, last.event.at);
        if session.ended_at.is_none() && !work::has_died(session) && time::now() - until < HOUR {
            let talk = events::latest_talk(db, session.seq, i64::MAX)?;
            let latest = talk.iter().find(|event| event.subagent.is_none());
            // In the middle of a turn, the next hook may be on its way.
            if latest
                .is_some_and(|event| matches!(event.body, Body::Prompt { .. }) && !event.is_past())
            {
                until = i64::MAX;
            }
        }
        let unpaired = rows.iter().filter(|row| !row.is_paired).map(|row| Report {
            seq: row.seq,
            at: row.event.at,
            likeness: likenesses(&row.event).into_iter().next(),
            is_wordless_stop: matches!(&row.event.body, Body::Stop { turn, .. } if turn.response.is_empty()),
        });
        Ok(Self { session: session.seq, span: Some((from, until)), unpaired: unpaired.collect() })
    }

    /// Whether hooks have this event. Each of theirs stands for only one, in later imports too.
    pub fn absorb(&mut self, db: &mut Db, event: &Event) -> Result<bool> {
        let (earliest, latest) =
            (event.at.saturating_sub(LONGEST_COMPACTION), event.at.saturating_add(MINUTE));
        match event.body {
            // It has no text to keep out, and a hook gives it the same id.
            Body::Rewind { .. } => return Ok(false),
            Body::PreCompact { .. } | Body::PostCompact { .. }
                if past::has_hooked_compaction(db, self.session, earliest, latest)? =>
            {
                return Ok(true);
            }
            _ => {}
        }
        let Some((from, until)) = self.span else { return Ok(false) };
        let is_within = (from..=until).contains(&event.at);
        let likeness = likenesses(event).into_iter().next();
        let is_stop = matches!(event.body, Body::Stop { .. });
        let distance = |report: &Report| report.at.abs_diff(event.at);
        let is_twin = |report: &Report| {
            let is_near = distance(report) <= MINUTE.unsigned_abs();
            (report.likeness == likeness && (is_near || !is_within))
                || (is_stop && report.is_wordless_stop && distance(report) <= WORDLESS_STOP_MILLIS)
        };
        let twins = self.unpaired.iter().enumerate().filter(|(_, report)| is_twin(report));
        let Some((index, _)) = twins.min_by_key(|(_, report)| distance(report)) else {
            return Ok(is_within);
        };
        past::pair(db, &event.id, self.unpaired.swap_remove(index).seq)?;
        Ok(true)
    }
}
