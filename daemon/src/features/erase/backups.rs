//! Applies tombstones to the backups in the home. Each loses what is forgotten and nothing else.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ctxmgr_core::{Error, Home, queue, recovery};

use super::purge::apply_tombstones;
use crate::error::Result;
use crate::services::Services;
use crate::store::erase::Reach;
use crate::store::files;

/// Takes the backup lock, which keeps a backup from being made of what is about to be forgotten.
/// It is held until the file is dropped. Returns `None` if another holds it.
pub fn try_lock(home: &Home) -> Result<Option<File>> {
    let path = home.backup_lock();
    let unusable = |error| Error::io("lock", &path, &error);
    let file = queue::open_lock_file(&path).map_err(unusable)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(unusable(error).into()),
    }
}

/// Waits for the [backup lock](try_lock).
pub async fn lock(home: &Home) -> Result<File> {
    loop {
        if let Some(file) = try_lock(home)? {
            return Ok(file);
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Deletes unfinished backups. The caller holds the lock, so these were left by a crash.
pub fn remove_unfinished(home: &Home) -> Result<()> {
    for path in recovery::entries(&home.backups()) {
        if path.extension().is_some_and(|kind| kind == "partial") {
            let removed =
                if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
            removed.map_err(|error| Error::io("remove", &path, &error))?;
        }
    }
    Ok(())
}

/// Applies the tombstones to every backup, and returns those that could not be edited.
/// `latest` is the reach of the newest tombstone, if that is known. The caller holds the lock.
pub async fn scrub(services: &Services, latest: Option<&Reach>) -> Result<Vec<PathBuf>> {
    remove_unfinished(&services.home)?;
    let mut unreached = Vec::new();
    for backup in recovery::backup_files(&services.home) {
        // Its time says when it was made, and so which one is the newest.
        let made = backup.metadata().and_then(|file| file.modified());
        let outcome = scrub_one(services, &backup, latest).await;
        let _ = made.and_then(|at| File::options().write(true).open(&backup)?.set_modified(at));
        if let Err(error) = outcome {
            tracing::warn!("cannot forget in {}: {}", backup.display(), error.0.message);
            unreached.push(backup);
        }
    }
    Ok(unreached)
}

async fn scrub_one(services: &Services, backup: &Path, latest: Option<&Reach>) -> Result<()> {
    let copy = files::OpenCopy::open(backup).await?;
    let edit = async {
        let mut tx = copy.begin().await?;
        apply_tombstones(services, &mut tx, latest, true).await?;
        tx.commit().await?;
        drop(tx);
        copy.vacuum_if_sparse().await
    };
    let outcome = edit.await;
    copy.close_after(outcome).await
}
