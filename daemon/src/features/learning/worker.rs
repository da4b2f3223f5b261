//! Decides when a batch is due, and makes one call at a time.

use std::sync::Arc;
use std::time::Duration;

use ctxmgr_core::api::Learned;
use ctxmgr_core::settings::{AUTO_LEARN, LEARNING_BATCH, Settings};
use ctxmgr_core::time::{self, HOUR, MINUTE};

use super::model::{self, Cause, Failure};
use super::{Job, Learner, distil, error, lessons, waiting_turns};
use crate::error::{DaemonError, Result, catch_panic};
use crate::store::learning::{self, Group};
use crate::system::{clock, lock};

/// A batch that is not full, or has failed, goes after this long.
const LONGEST_WAIT: i64 = 10 * MINUTE;
const LONGEST_PAUSE: i64 = 6 * HOUR;

/// Serves jobs and sends batches until the daemon stops. A call that is then under way keeps its
/// reservation.
pub async fn run(learner: Arc<Learner>) {
    model::clear_scratch(&learner.services.home);
    let mut worker = Worker {
        learner: &learner,
        settings: learner.services.settings(),
        failures: 0,
        paused_until: 0,
    };
    learner.services.stopping.run_until_cancelled(worker.serve()).await;
}

struct Worker<'a> {
    learner: &'a Learner,
    /// The settings under which the failures happened.
    settings: Arc<Settings>,
    /// The number of failures in a row.
    failures: u32,
    paused_until: i64,
}

impl Worker<'_> {
    async fn serve(&mut self) {
        let learner = self.learner;
        let Some(mut inbox) = lock(&learner.inbox).take() else { return };
        loop {
            let wait = catch_panic(self.step()).await.unwrap_or_else(|error| {
                learner.services.report(&error);
                Some(LONGEST_WAIT)
            });
            let timer = async {
                match wait {
                    Some(ms) => clock::sleep(Duration::from_millis(ms as u64)).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                Some(job) = inbox.recv() => self.perform(job).await,
                () = learner.new_turn.notified() => {}
                () = timer => {}
            }
        }
    }

    async fn perform(&mut self, job: Job) {
        self.follow_settings();
        match job {
            Job::Learn(reply) => drop(reply.send(catch_panic(self.learn_now()).await)),
            Job::Distil(selection, reply) => {
                let distilling = async {
                    let outcome = distil::run(&self.learner.services, selection).await;
                    self.note(outcome, |distilled| distilled.considered > 0)
                };
                drop(reply.send(catch_panic(distilling).await));
            }
        }
    }

    /// Ends the pause when the settings change, since that may be the cure for what failed.
    fn follow_settings(&mut self) {
        let settings = self.learner.services.settings();
        if !Arc::ptr_eq(&settings, &self.settings) {
            (self.settings, self.failures, self.paused_until) = (settings, 0, 0);
        }
    }

    async fn groups(&self) -> Result<Vec<Group>> {
        learning::groups(&mut *self.learner.services.store.read().await?).await
    }

    /// Sends a batch if one is due. Returns the milliseconds until it is worth looking again.
    async fn step(&mut self) -> Result<Option<i64>> {
        self.follow_settings();
        if !self.settings.is_on(&AUTO_LEARN) {
            return Ok(None);
        }
        let (groups, now) = (self.groups().await?, time::now());
        let size = self.settings.number(&LEARNING_BATCH) as i64;
        let due = |group: &Group| {
            let is_full = group.failures == 0 && group.turns >= size;
            // It begins in the future once the clock has been put back.
            let is_ready = is_full || group.since > now;
            self.paused_until.max(if is_ready { now } else { group.since + LONGEST_WAIT })
        };
        let Some(group) = groups.iter().find(|group| due(group) <= now) else {
            return Ok(groups.iter().map(|group| (due(group) - now).min(LONGEST_WAIT)).min());
        };
        let outcome = lessons::run(&self.learner.services, group, false).await;
        if let Err(error) = self.note(outcome, |learned| learned.turns > 0) {
            self.learner.services.report(&error);
        }
        Ok(Some(0))
    }

    async fn learn_now(&mut self) -> Result<Learned> {
        if !self.settings.is_on(&AUTO_LEARN) {
            let hint = "Run `ctxmgr config set auto_learn true`; it learns from later turns.";
            return Err(error("learning is off", hint).into());
        }
        model::Backend::chosen(&self.settings)?;
        let mut learned = Learned::default();
        // A group may hold nothing that can be sent any more.
        while learned.turns == 0
            && let Some(group) = self.groups().await?.first()
        {
            let outcome = lessons::run(&self.learner.services, group, true).await;
            learned = self.note(outcome, |learned| learned.turns > 0)?;
        }
        learned.waiting_turns =
            waiting_turns(&mut *self.learner.services.store.read().await?).await?;
        Ok(learned)
    }

    /// Keeps a failure for the status, and pauses the batches for 1, 4, 16… minutes.
    fn note<T>(&mut self, outcome: model::Outcome<T>, was_answered: fn(&T) -> bool) -> Result<T> {
        let Failure { error, cause, wait, .. } = match outcome {
            Ok(done) => {
                if was_answered(&done) {
                    (self.failures, self.paused_until) = (0, 0);
                    *lock(&self.learner.last_error) = None;
                }
                return Ok(done);
            }
            Err(failure) => failure,
        };
        if cause == Cause::Outdated {
            return Err(DaemonError(error));
        }
        tracing::warn!(?cause, "learning failed; `ctxmgr status` says why");
        *lock(&self.learner.last_error) = Some((self.settings.clone(), error.clone()));
        self.failures += 1;
        let pause = match (cause, self.failures) {
            (Cause::Cap, _) => LONGEST_WAIT,
            // One bad batch says nothing about the next.
            (Cause::Question, 1) => 0,
            (Cause::Question, count) => MINUTE * 4_i64.pow(count.min(8) - 2),
            (_, count) => MINUTE * 4_i64.pow(count.min(8) - 1),
        };
        let asked = wait.map_or(0, |wait| wait.as_millis() as i64);
        self.paused_until = time::now() + pause.min(LONGEST_PAUSE).max(asked);
        Err(DaemonError(error))
    }
}
