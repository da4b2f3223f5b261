//! Puts a backup in the database's place, and keeps what was there.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use ctxmgr_core::api::Restored;
use ctxmgr_core::recovery::{self, NOTICE, REPLACED};
use ctxmgr_core::{Error, ErrorKind, Home};

use super::backup;
use super::inspect::inspect;
use crate::entry::app::App;
use crate::entry::lifecycle;
use crate::error::Result;
use crate::features::erase;
use crate::store::{self, Durability, damaged, files};

/// Stops the daemon and restores a backup, or begins an empty store if none is given. A backup of
/// knowledge alone is added to what is there. Fails without changing anything if the backup is
/// missing, damaged or too new.
pub async fn run(home: &Home, source: Option<&Path>) -> Result<Restored> {
    home.ensure()?;
    let backup_lock = erase::backups::lock(home).await?;
    let staging = backup::staging(home)?;
    let staged = staging.path().join("restored.db");
    if let Some(source) = source {
        stage(source, &staged).await?;
    }
    // Only now is the daemon disturbed. It makes no backup as it stops, since the lock is held.
    let _daemon_lock = lifecycle::take_over(home)?;
    let is_knowledge = source.is_some() && files::has_only_knowledge(&staged).await?;
    let kept = keep_current(staging.path(), home).await?;
    if is_knowledge {
        files::recover_knowledge(home, &staged).await?;
    } else {
        for part in damaged::parts(&home.database()).iter().filter(|part| part.exists()) {
            fs::remove_file(part).map_err(|error| Error::io("replace", part, &error))?;
        }
        match source {
            Some(_) => files::put_in_place(&staged, &home.database())?,
            None => files::create(home).await?,
        }
    }
    for folder in recovery::entries(&home.damaged()) {
        let _ = fs::remove_file(folder.join(NOTICE));
    }
    let _ = fs::remove_file(home.start_failure());
    drop((staging, backup_lock));

    let app = App::open(home.clone()).await?;
    erase::reapply(&app.services).await?;
    // Rewrites the cached contexts, which hooks serve until a daemon runs.
    app.services.store.commit(app.services.store.begin(Durability::Synced).await?).await?;
    let counts = store::totals(&mut *app.services.store.read().await?).await?.counts;
    app.services.store.close().await?;
    Ok(Restored { kept: kept.map(|path| path.display().to_string()), counts })
}

/// Checks and migrates a copy, so that the backup itself is only read.
async fn stage(source: &Path, staged: &Path) -> Result<()> {
    let unchanged = |kind, what: String, hint| {
        let message = format!("{} {what}; nothing was changed", source.display());
        Err(Error::new(kind, message, hint).into())
    };
    let others = "`ctxmgr backup --list` shows the backups. An export is read by `ctxmgr import`.";
    if !source.is_file() {
        return unchanged(ErrorKind::NotFound, "is not a file".to_owned(), others);
    }
    // A database that was copied by hand may have its latest commits in its log.
    for (from, to) in damaged::parts(source).iter().zip(damaged::parts(staged)).skip(1) {
        if from.exists() {
            let copied =
                File::open(from).and_then(|mut it| io::copy(&mut it, &mut File::create(to)?));
            copied.map_err(|error| Error::io("copy", from, &error))?;
        }
    }
    let found = inspect(staged).await?;
    if found.format > found.newest_format {
        let what = format!(
            "has format {}, and this version reads up to {}",
            found.format, found.newest_format
        );
        return unchanged(ErrorKind::NewerDatabase, what, "Install a newer ContextManager.");
    }
    if let Some(problem) = found.problems.first() {
        let what = format!("is damaged or is no backup ({problem})");
        return unchanged(ErrorKind::InvalidInput, what, others);
    }
    if found.format == 0 {
        let what = "is not a ContextManager backup".to_owned();
        return unchanged(ErrorKind::InvalidInput, what, others);
    }
    files::upgrade_copy(staged).await
}

/// Backs up the current database, or sets it aside if it is damaged. Returns where it is kept.
async fn keep_current(staging: &Path, home: &Home) -> Result<Option<PathBuf>> {
    if !home.database().exists() {
        return Ok(None);
    }
    // A copy could pass over damage, and with it the bytes that a rescue would need.
    if !inspect(&home.database()).await?.problems.is_empty() {
        return Ok(Some(damaged::set_aside(home)?));
    }
    backup::make_in(staging, home, REPLACED).await.map(Some)
}
