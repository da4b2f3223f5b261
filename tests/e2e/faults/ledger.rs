//! What the agents were promised, and how their hooks behaved.

use std::fmt;
use std::time::Duration;

use super::dialect::{Dialect, Moment};
use super::stopwatch::Timed;

pub const HOOK_DEADLINE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Event(Moment),
    Card,
    Note,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// A hook ended with nothing on standard error, or a save was answered as stored or queued.
    /// It must be there exactly once.
    Acknowledged,
    /// With this cause. It may have been committed all the same, but not twice.
    Refused(String),
    /// Its writer was killed first. It may be there once.
    Unanswered,
}

#[derive(Clone, Debug)]
pub struct Write {
    /// A word that is in this write alone.
    pub mark: String,
    pub kind: Kind,
    pub outcome: Outcome,
}

#[derive(Default)]
pub struct Ledger {
    pub writes: Vec<Write>,
    pub offences: Vec<String>,
    hooks: usize,
    slowest_wall: Duration,
    slowest_own: Duration,
}

impl Ledger {
    pub fn judge_hook(&mut self, dialect: Dialect, event: &str, Timed { ran, wall, own }: &Timed) {
        self.hooks += 1;
        self.slowest_wall = self.slowest_wall.max(*wall);
        self.slowest_own = self.slowest_own.max(*own);
        let mut offend = |how: String| self.offences.push(format!("{dialect:?} {event} {how}"));
        if ran.code != Some(0) {
            offend(format!("failed: {ran:?}"));
        }
        if !dialect.accepts(event, &ran.stdout) {
            offend(format!("printed what its host does not take: {}", ran.stdout));
        }
        if *own > HOOK_DEADLINE {
            offend(format!("was late: {own:?} of its own, {wall:?} in all"));
        }
    }

    pub fn acknowledged(&self) -> impl DoubleEndedIterator<Item = &Write> {
        self.writes.iter().filter(|write| write.outcome == Outcome::Acknowledged)
    }
}

impl fmt::Display for Ledger {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { hooks, slowest_own, slowest_wall, .. } = self;
        let acknowledged = self.acknowledged().count();
        let saves = self.acknowledged().filter(|write| write.kind == Kind::Card).count();
        write!(
            out,
            "{acknowledged} writes acknowledged ({saves} saves), {} not; the slowest of {hooks} \
             hooks took {slowest_own:.0?} of its own, and {slowest_wall:.0?} by the clock",
            self.writes.len() - acknowledged
        )
    }
}
