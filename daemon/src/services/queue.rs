//! How the rest of the daemon waits for the task that reads the queue and the transcripts.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use ctxmgr_core::Error;
use tokio::sync::{Notify, oneshot, watch};

use crate::error::Result;
use crate::system::lock;

/// The requests to the queue's reader, and its progress.
#[derive(Default)]
pub struct QueueSync {
    /// Notifying this makes the reader start a pass.
    pub wake: Notify,
    /// Roughly how many lines are unread.
    pub backlog: AtomicU64,
    /// This is false while a transcript may have unread lines.
    pub transcripts_read: AtomicBool,
    requests: AtomicU64,
    last_pass: watch::Sender<Pass>,
    scrubs: Mutex<Vec<oneshot::Sender<Result<Pause>>>>,
}

#[derive(Default)]
struct Pass {
    /// The requests up to this one were made before the pass began.
    covers: u64,
    failure: Option<Error>,
}

/// The queue is not read until this is dropped.
pub type Pause = oneshot::Sender<()>;

impl QueueSync {
    /// Waits until all that was queued before this call is stored. Returns false if that failed or
    /// timed out.
    pub async fn catch_up(&self, timeout: Duration) -> bool {
        let request = self.requests.fetch_add(1, Ordering::SeqCst) + 1;
        let mut passes = self.last_pass.subscribe();
        self.wake.notify_one();
        let pass = tokio::time::timeout(timeout, passes.wait_for(|pass| pass.covers >= request));
        matches!(pass.await, Ok(Ok(pass)) if pass.failure.is_none())
    }

    /// Asks the reader to look for transcripts with new lines.
    pub fn transcripts_are_due(&self) {
        self.transcripts_read.store(false, Ordering::SeqCst);
        self.wake.notify_one();
    }

    /// Asks the reader to store all that is queued, overwrite it in the files, and then pause.
    /// Fails if the reader could not.
    pub async fn scrub(&self) -> Result<Pause> {
        let (request, answer) = oneshot::channel();
        lock(&self.scrubs).push(request);
        self.wake.notify_one();
        answer.await.map_err(Error::internal)?
    }

    /// Returns the error of the last pass, if it failed.
    pub fn failure(&self) -> Option<Error> {
        self.last_pass.borrow().failure.clone()
    }

    /// Gives the reader the reply channel of a waiting call to [`Self::scrub`].
    pub fn next_scrub(&self) -> Option<oneshot::Sender<Result<Pause>>> {
        lock(&self.scrubs).pop()
    }

    /// Runs one pass of the reader, and then releases the callers that were waiting when it began.
    pub async fn run_pass(&self, pass: impl Future<Output = Option<Error>>) {
        let covers = self.requests.load(Ordering::SeqCst);
        self.last_pass.send_replace(Pass { covers, failure: pass.await });
    }
}
