//! Ingests `hook-queue.jsonl`. The same task reads transcripts, so that one barrier covers both.
//!
//! The daemon reads the queue at start, when it changes, on a timer, and before each operation.
//! Lines and the read position commit together; `.queue-offset` is a copy of that position.
//!
//! - Our lines: `{"event": …}`, `{"call": …}`, `{"delivered": …}` or `{"unreadable": …}`.
//! - Lines of ContextManager 2's scripts: Every `hookType` is read, from the start of the file. The
//!   id is made of the line's time, its digest and how often it has occurred.
//! - A torn line: It is set aside, and a whole record behind it is still read.
//! - A bad line, a refused save, or a line that makes the daemon panic: It is set aside with the
//!   reason; `ctxmgr set-aside` lists them.
//! - Truncation or replacement: A fingerprint shows it, and the file is read again.
//! - A large file, or a quiet minute: The file is renamed. It is read until it has been quiet for a
//!   minute, since the old scripts take no lock, and then deleted.

mod batch;
mod follower;
pub mod line;
mod tail;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use ctxmgr_core::time;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher, WatcherKind};
use tokio::sync::oneshot;

use super::app::App;
use crate::error::Result;
use crate::ingest::live_transcripts;
use crate::system::clock;
use follower::Follower;

/// The queue is also read this often, for file systems that report no changes.
const POLL: Duration = Duration::from_secs(5);

/// Reads the queue whenever it changes or somebody waits for it, until the daemon stops.
pub async fn follow(app: Arc<App>) {
    let watcher = watch_home(app.clone());
    if let Err(error) = &watcher {
        tracing::warn!("the queue cannot be watched and is polled instead: {error}");
    }
    let (services, mut follower) = (&app.services, Follower::default());
    loop {
        let failure = async {
            let error = pass(&app, &mut follower).await.err()?;
            services.report(&error);
            Some(error.0)
        };
        services.queue.run_pass(failure).await;
        clock::timeout(POLL, services.queue.wake.notified()).await;
    }
}

/// Reads all that is queued, and all transcripts that are due.
async fn pass(app: &Arc<App>, follower: &mut Follower) -> Result<()> {
    let queue = &app.services.queue;
    loop {
        while let Some(caller) = queue.next_scrub() {
            let (pause, resumed) = oneshot::channel();
            // Both ends only signal by being dropped, so neither outcome says anything.
            drop(caller.send(follower.scrub(app, time::now()).await.map(|()| pause)));
            drop(resumed.await);
        }
        follower.drain(app, time::now()).await?;
        if queue.transcripts_read.swap(true, Ordering::SeqCst) {
            return Ok(());
        }
        let stepped = live_transcripts::step(&app.services).await;
        if !matches!(stepped, Ok(false)) {
            queue.transcripts_read.store(false, Ordering::SeqCst);
        }
        stepped?;
    }
}

/// A watch on the file itself would follow it into rotation, so the folder is watched.
fn watch_home(app: Arc<App>) -> notify::Result<impl Watcher> {
    let folder = app.services.home.root().to_owned();
    let socket = ctxmgr_core::platform::socket_address(&app.services.home);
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
            app.services.queue.wake.notify_one();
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
