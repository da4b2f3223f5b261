//! Work that no request should wait for.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::app::App;
use crate::continuity::{handover, transcripts};
use crate::fault::Result;
use crate::store::{Durability, memories};

const CHECKPOINT_DELAY: Duration = Duration::from_secs(1);
const SETTINGS_POLL: Duration = Duration::from_secs(5);
const TRIM_INTERVAL: Duration = Duration::from_secs(30);
const MARK_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

pub async fn run(app: Arc<App>) {
    remove_old_marks(&app);
    if let Err(fault) = learn_spelling(&app).await {
        app.report(&fault);
    }
    let mut trim_at = Instant::now();
    loop {
        if Instant::now() >= trim_at {
            crate::heap::trim();
            trim_at = Instant::now() + TRIM_INTERVAL;
        }
        if let Err(fault) = step(&app).await {
            app.report(&fault);
            tokio::time::sleep(SETTINGS_POLL).await;
        }
    }
}

/// Copies what bulk work writes while it writes more.
pub async fn follow_bulk_work(app: Arc<App>) {
    loop {
        app.store.log_has_grown().await;
        if let Err(fault) = app.store.checkpoint().await {
            app.report(&fault);
        }
    }
}

async fn step(app: &App) -> Result<()> {
    if app.caches_are_outdated() {
        app.commit(app.store.begin(Durability::Logged).await?).await?;
    }
    handover::sweep(app).await?;
    crate::agents::registry::sweep(app).await?;
    transcripts::request_late_replies(app).await?;
    if tokio::time::timeout(SETTINGS_POLL, app.committed.notified()).await.is_ok() {
        tokio::time::sleep(CHECKPOINT_DELAY).await;
        app.store.checkpoint().await?;
    }
    Ok(())
}

async fn learn_spelling(app: &App) -> Result<()> {
    let mut after = 0;
    loop {
        let texts = memories::text_page(&mut *app.store.read().await?, after)?;
        let Some((last, _)) = texts.last() else { return Ok(()) };
        after = *last;
        texts.iter().for_each(|(_, text)| app.spelling.learn(text));
        app.store.precedence.lull().await;
    }
}

/// A session that dies leaves behind the shim's mark that it was briefed.
fn remove_old_marks(app: &App) {
    for file in fs::read_dir(app.home.plugin_sessions()).into_iter().flatten().flatten() {
        let age =
            file.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
        if file.path().extension().is_some_and(|kind| kind == "briefed") && age > Some(MARK_LIFE) {
            let _ = fs::remove_file(file.path());
        }
    }
}
