//! Drains the queue and the files that it was rotated into, and keeps them from growing.

use std::fs;
use std::sync::Arc;

use ctxmgr_core::time::MINUTE;
use ctxmgr_core::{Error, Home, ids, platform, queue};

use super::batch::{read_all, unreadable};
use super::tail::Tail;
use crate::entry::app::App;
use crate::error::Result;
use crate::store::{Durability, queue as stored};
use crate::system::position::Position;

const ROTATE_BYTES: u64 = 1 << 20;
/// The old scripts take no lock, so one may still write to a file long after it was renamed.
const QUIET: i64 = MINUTE;
const ROTATED_PREFIX: &str = "hook-queue.rotated-";

/// Reads the queue file and its predecessors.
#[derive(Default)]
pub struct Follower {
    live: Option<Tail>,
    /// Files that are no longer the queue, oldest first, and since when.
    retired: Vec<(Tail, i64)>,
    found_rotated: bool,
}

/// Returns whether a time is [`QUIET`] ago, or as far ahead, since the clock may have been put
/// back.
fn is_long_ago(at: i64, now: i64) -> bool {
    at.abs_diff(now) >= QUIET.unsigned_abs()
}

impl Follower {
    /// Returns once everything that was written before the call is committed.
    pub async fn drain(&mut self, app: &Arc<App>, now: i64) -> Result<()> {
        self.open_files(app, now).await?;
        let mut index = 0;
        while let Some((tail, since)) = self.retired.get_mut(index) {
            let finished = is_long_ago(tail.modified(), now) && is_long_ago(*since, now);
            read_all(app, tail, finished).await?;
            if finished {
                discard(app, self.retired.remove(index).0).await?;
            } else {
                index += 1;
            }
        }
        let Some(live) = &mut self.live else { return Ok(()) };
        if read_all(app, live, false).await? {
            copy_offset(app, live.position.offset);
        }
        // A quiet file is rotated too: the old scripts write secrets into it.
        let length = live.length();
        if length >= ROTATE_BYTES || (length > 0 && is_long_ago(live.modified(), now)) {
            self.rotate(app, now).await?;
        }
        Ok(())
    }

    /// Stores all that is queued, then leaves none of its bytes in the files.
    pub async fn scrub(&mut self, app: &Arc<App>, now: i64) -> Result<()> {
        self.drain(app, now).await?;
        for tail in self.retired.iter_mut().map(|retired| &mut retired.0).chain(&mut self.live) {
            // With the lock, an unfinished line is a torn one and not one being written.
            let lock = queue::lock(&app.services.home);
            read_all(app, tail, lock.is_some()).await?;
            drop(lock);
            let Some(name) = tail.name.clone() else { continue };
            let path = app.services.home.root().join(&name);
            tail.blank(&path).map_err(|error| Error::io("overwrite", &path, &error))?;
            let mut tx = app.services.store.begin(Durability::Logged).await?;
            stored::set_position(&mut tx, &name, &tail.position).await?;
            app.services.store.commit(tx).await?;
        }
        Ok(())
    }

    async fn open_files(&mut self, app: &App, now: i64) -> Result<()> {
        if !self.found_rotated {
            let files = fs::read_dir(app.services.home.root()).map_err(unreadable(app))?.flatten();
            let mut names: Vec<_> =
                files.filter_map(|file| file.file_name().into_string().ok()).collect();
            names.sort();
            self.retired.clear();
            for name in names {
                if let Some(rest) = name.strip_prefix(ROTATED_PREFIX) {
                    let since =
                        rest.split('-').next().and_then(|at| at.parse().ok()).unwrap_or(now);
                    self.retired.push((open(app, &name).await?, now.min(since)));
                }
            }
            self.found_rotated = true;
        }
        let path = app.services.home.queue();
        if let Some(mut moved) = self.live.take_if(|live| !live.is_at(&path)) {
            moved.name = None;
            self.retired.push((moved, now));
        }
        if self.live.is_none() {
            // If an old script created the file, anyone could read it.
            let created = platform::private_file().append(true).create(true).open(&path);
            let _ = platform::close_to_others(&path);
            if created.is_ok() || path.exists() {
                self.live =
                    Some(open(app, &path.file_name().unwrap_or_default().to_string_lossy()).await?);
            }
        }
        Ok(())
    }

    async fn rotate(&mut self, app: &App, now: i64) -> Result<()> {
        let name = format!("{ROTATED_PREFIX}{now}-{}.jsonl", ids::random_hex(2));
        let Some(lock) = queue::lock(&app.services.home) else { return Ok(()) };
        // Windows refuses while a script has the file open; the next pass tries again.
        let renamed = |live: &mut Tail| {
            live.is_at(&app.services.home.queue())
                && fs::rename(app.services.home.queue(), app.services.home.root().join(&name))
                    .is_ok()
        };
        let Some(mut rotated) = self.live.take_if(renamed) else { return Ok(()) };
        drop(lock);
        let (position, live_name) = (rotated.position.clone(), rotated.name.replace(name.clone()));
        self.retired.push((rotated, now));

        // A crash before this commit only means that the file is read again.
        let mut tx = app.services.store.begin(Durability::Logged).await?;
        stored::set_position(&mut tx, &name, &position).await?;
        stored::set_position(&mut tx, &live_name.unwrap_or_default(), &Position::default()).await?;
        app.services.store.commit(tx).await?;
        copy_offset(app, 0);
        self.open_files(app, now).await
    }
}

fn copy_offset(app: &App, offset: u64) {
    if let Err(error) = Home::write_file(&app.services.home.queue_offset(), offset.to_string()) {
        app.services.report(&error.into());
    }
}

async fn discard(app: &App, tail: Tail) -> Result<()> {
    let Some(name) = tail.name.clone() else { return Ok(()) };
    drop(tail);
    // Synced, so that the file's lines are safe before their other copy goes.
    let mut tx = app.services.store.begin(Durability::Synced).await?;
    stored::drop_position(&mut tx, &name).await?;
    app.services.store.commit(tx).await?;
    let path = app.services.home.root().join(name);
    match fs::remove_file(&path) {
        Err(error) if path.exists() => Err(Error::io("remove", &path, &error).into()),
        _ => Ok(()),
    }
}

/// Opens a file of the home at its stored position.
async fn open(app: &App, name: &str) -> Result<Tail> {
    let position = stored::position(&mut *app.services.store.read().await?, name).await?;
    Tail::open(&app.services.home.root().join(name), position).map_err(unreadable(app))
}
