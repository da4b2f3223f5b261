//! Syncs in the background: soon after a change here, and now and then for the changes elsewhere.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ctxmgr_core::time::{self, MINUTE};

use super::Syncer;
use crate::system::{clock, lock};

/// How often it is checked whether a round is due. The wall clock decides, as it goes on in suspend.
const TICK: Duration = Duration::from_secs(3);
/// Rounds are this far apart while there is work on this machine.
const WHILE_BUSY: i64 = MINUTE / 2;
const WHILE_IDLE: i64 = 5 * MINUTE;
/// Each failure doubles the wait, up to this.
const AFTER_FAILURES: i64 = 15 * MINUTE;

/// When the next round is due.
#[derive(Default)]
pub struct Schedule(Mutex<Last>);

#[derive(Default)]
struct Last {
    /// When the last round ended, if this daemon has run one.
    at: Option<i64>,
    failures: u32,
    /// Something was stored since that round began.
    has_changes: bool,
}

impl Schedule {
    pub(super) fn note_change(&self) {
        lock(&self.0).has_changes = true;
    }

    pub(super) fn note_start(&self) {
        lock(&self.0).has_changes = false;
    }

    pub(super) fn note_end(&self, has_worked: bool) {
        let mut last = lock(&self.0);
        (last.at, last.failures) =
            (Some(time::now()), if has_worked { 0 } else { last.failures + 1 });
    }

    fn is_due(&self) -> bool {
        let last = lock(&self.0);
        let wait = match (last.failures, last.has_changes) {
            (0, true) => WHILE_BUSY,
            (0, false) => WHILE_IDLE,
            (failures, _) => (WHILE_BUSY << (failures - 1).min(10)).min(AFTER_FAILURES),
        };
        last.at.is_none_or(|at| time::since(at) >= wait)
    }
}

impl Syncer {
    /// Notes that something was stored. It may be worth sending, and shows that somebody is at work.
    pub fn wake(&self) {
        self.schedule.note_change();
    }
}

/// Syncs whenever that is due, until it is aborted.
pub async fn run(syncer: Arc<Syncer>) {
    loop {
        clock::sleep(TICK).await;
        if syncer.schedule.is_due()
            && syncer.is_on()
            && let Err(error) = syncer.now(None).await
        {
            tracing::warn!("cannot sync: {}", error.0.message);
        }
        if let Err(error) = syncer.prune().await {
            tracing::warn!("cannot prune the sync mirror: {}", error.0.message);
        }
    }
}
