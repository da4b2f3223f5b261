//! Ingestion of `hook-queue.jsonl`. Its task reads transcripts too, so that one barrier covers both.

mod follower;
mod intake;
pub mod legacy;
pub mod line;
mod tail;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use ctxmgr_core::{Error, time};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher, WatcherKind};
use tokio::sync::{Mutex, MutexGuard, Notify, watch};

use crate::app::App;
use crate::fault::{Fault, Result};
use crate::ingest::told;
use follower::Follower;

/// The safety net for file systems that report no changes.
const POLL: Duration = Duration::from_secs(5);

/// How the rest of the daemon wakes the follower and waits for it.
#[derive(Default)]
pub struct Handle {
    follower: Mutex<Follower>,
    transcripts_read: AtomicBool,
    wake: Notify,
    requests: AtomicU64,
    last_pass: watch::Sender<Pass>,
    backlog: AtomicU64,
}

#[derive(Default)]
struct Pass {
    /// The requests up to this one were made before the pass began.
    covers: u64,
    failure: Option<Error>,
}

impl Handle {
    /// Waits until all that was queued before this call is stored. False if it was not in time.
    pub async fn catch_up(&self, patience: Duration) -> bool {
        let request = self.requests.fetch_add(1, Ordering::SeqCst) + 1;
        let mut passes = self.last_pass.subscribe();
        self.wake.notify_one();
        let pass = tokio::time::timeout(patience, passes.wait_for(|pass| pass.covers >= request));
        matches!(pass.await, Ok(Ok(pass)) if pass.failure.is_none())
    }

    pub fn transcripts_are_due(&self) {
        self.transcripts_read.store(false, Ordering::SeqCst);
        self.wake.notify_one();
    }

    /// Empties the queue's files of their text. Nothing is read while the guard is held.
    pub async fn scrub(&self, app: &App) -> Result<MutexGuard<'_, impl Send>> {
        let mut follower = self.follower.lock().await;
        follower.scrub(app, time::now()).await?;
        Ok(follower)
    }

    pub fn failure(&self) -> Option<Error> {
        self.last_pass.borrow().failure.clone()
    }

    pub fn backlog(&self) -> u64 {
        self.backlog.load(Ordering::Relaxed)
    }

    fn set_backlog(&self, lines: u64) {
        self.backlog.store(lines, Ordering::Relaxed);
    }
}

pub async fn follow(app: Arc<App>) {
    let watcher = watch_home(app.clone());
    if let Err(error) = &watcher {
        tracing::warn!("the queue cannot be watched and is polled instead: {error}");
    }
    loop {
        let covers = app.queue.requests.load(Ordering::SeqCst);
        let failure = pass(&app).await.err();
        failure.iter().for_each(|fault| app.report(fault));
        app.queue
            .last_pass
            .send_replace(Pass { covers, failure: failure.map(|Fault(error)| error) });
        let _ = tokio::time::timeout(POLL, app.queue.wake.notified()).await;
    }
}

async fn pass(app: &App) -> Result<()> {
    loop {
        let mut follower = app.queue.follower.lock().await;
        follower.drain(app, time::now()).await?;
        if app.queue.transcripts_read.swap(true, Ordering::SeqCst) {
            return Ok(());
        }
        let stepped = told::step(app).await;
        if !matches!(stepped, Ok(false)) {
            app.queue.transcripts_read.store(false, Ordering::SeqCst);
        }
        stepped?;
    }
}

/// A watch on the file itself would follow it into rotation, so the folder is watched.
fn watch_home(app: Arc<App>) -> notify::Result<impl Watcher> {
    let folder = app.home.root().to_owned();
    let socket = ctxmgr_core::platform::socket_address(&app.home);
    let on_change = move |event: notify::Result<notify::Event>| {
        if event.as_ref().is_ok_and(|event| event.paths.contains(&socket)) {
            app.socket_touched.notify_one();
        }
        let is_queue = |path: &std::path::PathBuf| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"hook-queue"))
        };
        let matters =
            |event: notify::Event| event.need_rescan() || event.paths.iter().any(is_queue);
        if event.map_or(true, matters) {
            app.queue.wake.notify_one();
        }
    };
    // Where a writer's close is reported, that spares a wake-up for every page of the database.
    let written = match RecommendedWatcher::kind() {
        WatcherKind::Inotify => EventKindMask::ACCESS_CLOSE,
        _ => EventKindMask::MODIFY_DATA,
    };
    let kinds =
        written | EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME;
    let mut watcher =
        RecommendedWatcher::new(on_change, notify::Config::default().with_event_kinds(kinds))?;
    watcher.watch(&folder, RecursiveMode::NonRecursive)?;
    Ok(watcher)
}
