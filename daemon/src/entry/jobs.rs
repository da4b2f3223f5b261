//! Periodic work that no request should wait for.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::app::App;
use crate::error::Result;
use crate::features::agents::registry;
use crate::features::tasks::handover;
use crate::features::transcripts;
use crate::store::Durability;
use crate::system::{clock, heap};

const CHECKPOINT_DELAY: Duration = Duration::from_secs(1);
const SETTINGS_POLL: Duration = Duration::from_secs(5);
const TRIM_INTERVAL: Duration = Duration::from_secs(30);
const MARK_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

/// Finds stopped agents and sessions, refreshes caches and checkpoints the log, until it is
/// aborted.
pub async fn run(app: Arc<App>) {
    remove_old_marks(&app);
    if let Err(error) = app.ops.search.learn_spelling().await {
        app.services.report(&error);
    }
    let mut trim_at = Instant::now();
    loop {
        if Instant::now() >= trim_at {
            heap::trim();
            trim_at = Instant::now() + TRIM_INTERVAL;
        }
        if let Err(error) = step(&app).await {
            app.services.report(&error);
            tokio::time::sleep(SETTINGS_POLL).await;
        }
    }
}

/// Checkpoints the write-ahead log while bulk work is still adding to it.
pub async fn follow_bulk_work(app: Arc<App>) {
    loop {
        app.services.store.log_has_grown().await;
        if let Err(error) = app.services.store.checkpoint().await {
            app.services.report(&error);
        }
    }
}

async fn step(app: &App) -> Result<()> {
    app.services.store.check_file()?;
    if app.caches_are_outdated() {
        app.services.store.commit(app.services.store.begin(Durability::Logged).await?).await?;
    }
    registry::sweep(&app.services).await?;
    handover::sweep(&app.services).await?;
    transcripts::request_late_replies(&app.services).await?;
    if clock::timeout(SETTINGS_POLL, app.services.store.log_was_written()).await.is_some() {
        tokio::time::sleep(CHECKPOINT_DELAY).await;
        app.services.store.checkpoint().await?;
    }
    Ok(())
}

/// Deletes the shim's old marks that a session was briefed. A session that dies leaves its mark.
fn remove_old_marks(app: &App) {
    for file in fs::read_dir(app.services.home.plugin_sessions()).into_iter().flatten().flatten() {
        let age =
            file.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
        if file.path().extension().is_some_and(|kind| kind == "briefed") && age > Some(MARK_LIFE) {
            let _ = fs::remove_file(file.path());
        }
    }
}
