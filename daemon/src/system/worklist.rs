//! A list of jobs for one background task, whose end others can wait for.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::watch;

/// The jobs that wait, and the one that is being done.
pub struct Worklist<T>(watch::Sender<Jobs<T>>);

struct Jobs<T> {
    waiting: VecDeque<T>,
    current: Option<T>,
}

impl<T> Default for Worklist<T> {
    fn default() -> Self {
        Self(watch::Sender::new(Jobs { waiting: VecDeque::new(), current: None }))
    }
}

impl<T: Clone + PartialEq> Worklist<T> {
    /// Adds a job, unless an equal one is waiting.
    pub fn add(&self, job: T) {
        self.0.send_if_modified(|jobs| {
            let is_new = !jobs.waiting.contains(&job);
            jobs.waiting.extend(is_new.then_some(job));
            is_new
        });
    }

    /// Ends the current job, and waits for the next.
    pub async fn next(&self) -> T {
        let mut changes = self.0.subscribe();
        loop {
            self.0.send_modify(|jobs| jobs.current = jobs.waiting.pop_front());
            if let Some(job) = changes.borrow_and_update().current.clone() {
                return job;
            }
            // The sender is `self`, so the channel is never closed.
            drop(changes.wait_for(|jobs| !jobs.waiting.is_empty()).await);
        }
    }

    /// Returns the jobs that are not finished.
    pub fn unfinished(&self) -> Vec<T> {
        let jobs = self.0.borrow();
        jobs.current.iter().chain(&jobs.waiting).cloned().collect()
    }

    /// Waits until no job is left, but no longer than `timeout`.
    pub async fn settle(&self, timeout: Duration) {
        let mut changes = self.0.subscribe();
        let is_done = changes.wait_for(|jobs| jobs.current.is_none() && jobs.waiting.is_empty());
        drop(tokio::time::timeout(timeout, is_done).await);
    }
}
