//! Takes in a pull without waiting for a reader, so that caches and embeddings are ready for one.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ctxmgr_core::api::TeamMode;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc::{self, UnboundedSender};

use super::{CardFolder, Team};
use crate::error::Result;
use crate::store::team::{self as links, TeamRow};

/// Git writes a pull's files one by one.
const SETTLE: Duration = Duration::from_millis(200);
const QUEUE_TIMEOUT: Duration = Duration::from_secs(30);

/// Nothing is watched, and no thread runs, until a project is followed.
#[derive(Default)]
struct Watched {
    roots: BTreeSet<String>,
    _watcher: Option<RecommendedWatcher>,
}

/// Watches the followed checkouts and writes edits to their files, until it is aborted.
pub async fn run(team: Arc<Team>) {
    // A queued edit must meet its file as an edit, and not as a late save.
    team.services.queue.catch_up(QUEUE_TIMEOUT).await;
    let (sender, mut events) = mpsc::unbounded_channel();
    let (mut watched, mut touched) = (Watched::default(), HashSet::new());
    loop {
        if let Err(error) = step(&team, &mut watched, &touched, &sender).await {
            team.services.report(&error);
        }
        touched.clear();
        tokio::select! {
            path = events.recv() => touched.extend(path),
            () = team.wake.notified() => {}
        }
        tokio::time::sleep(SETTLE).await;
        while let Ok(path) = events.try_recv() {
            touched.insert(path);
        }
    }
}

/// Compares the checkouts that are new or touched. An empty path in `touched` stands for any.
async fn step(
    team: &Team,
    watched: &mut Watched,
    touched: &HashSet<PathBuf>,
    sender: &UnboundedSender<PathBuf>,
) -> Result<()> {
    let mut rows = links::projects(&mut *team.services.store.read().await?).await?;
    rows.retain(|row| row.mode == TeamMode::Following);
    let roots: BTreeSet<String> = rows.iter().map(|row| row.root.clone()).collect();
    let is_due = |row: &TeamRow| {
        !watched.roots.contains(&row.root)
            || touched.iter().any(|path| path.starts_with(&row.root) || path == Path::new(""))
    };
    rows.retain(is_due);
    // The watch is made anew, since a checkout removes and makes folders. That comes first, so that
    // no change is missed.
    if !rows.is_empty() || roots != watched.roots {
        let watcher = (!roots.is_empty()).then(|| watch(&roots, sender.clone())).transpose();
        let warn = |error: &_| tracing::warn!("team cards are read only when asked for: {error}");
        *watched = Watched { roots, _watcher: watcher.inspect_err(warn).ok().flatten() };
    }
    for row in rows {
        super::refresh(team, &row.project_id, None).await?;
    }
    super::flush(team).await
}

fn watch(
    roots: &BTreeSet<String>,
    sender: UnboundedSender<PathBuf>,
) -> notify::Result<RecommendedWatcher> {
    let on_change = move |event: notify::Result<notify::Event>| {
        let paths = event.ok().filter(|event| !event.need_rescan()).map(|event| event.paths);
        for path in paths.unwrap_or_else(|| vec![PathBuf::new()]) {
            if path == Path::new("") || path.iter().any(|name| name == ".contextmanager") {
                let _ = sender.send(path);
            }
        }
    };
    let kinds = EventKindMask::CREATE
        | EventKindMask::REMOVE
        | EventKindMask::MODIFY_NAME
        | EventKindMask::MODIFY_DATA;
    let config = notify::Config::default().with_event_kinds(kinds);
    let mut watcher = RecommendedWatcher::new(on_change, config)?;
    for root in roots {
        let folder = CardFolder::of(root);
        let top = folder.top();
        let mut folders: Vec<PathBuf> = top.ancestors().take(3).map(Path::to_owned).collect();
        match folder.list() {
            Ok(listing) => folders.extend(listing.folders.iter().map(|path| top.join(path))),
            Err(_) => folders = vec![root.into()],
        }
        for folder in folders.iter().rev() {
            // One that is missing is noticed from its parent.
            let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
        }
    }
    Ok(watcher)
}
