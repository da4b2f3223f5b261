//! Makes checked copies of the database. The caller holds the backup lock.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ctxmgr_core::{Error, Home, platform};
use tempfile::TempDir;

use super::inspect::inspect;
use crate::error::{DaemonError, Result};
use crate::features::erase::backups;
use crate::store::{damaged, files};

/// Makes a folder for unfinished work, which forgetting removes if a crash leaves it behind.
pub fn staging(home: &Home) -> Result<TempDir> {
    backups::remove_unfinished(home)?;
    let folder = home.backups();
    let made = platform::create_private_dirs(&folder)
        .and_then(|()| tempfile::Builder::new().suffix(".partial").tempdir_in(&folder));
    Ok(made.map_err(|error| Error::io("write in", &folder, &error))?)
}

/// Makes a dated backup whose name starts with `prefix`, and returns its path. Fails if the copy is
/// damaged.
pub async fn make(home: &Home, prefix: &str) -> Result<PathBuf> {
    make_in(staging(home)?.path(), home, prefix).await
}

/// Like [`make`], in a staging folder that the caller has made.
pub async fn make_in(staging: &Path, home: &Home, prefix: &str) -> Result<PathBuf> {
    let copy = staging.join("copy.db");
    files::copy(&home.database(), &copy).await?;
    if let Some(problem) = inspect(&copy).await?.problems.first() {
        return Err(DaemonError::damage(problem));
    }
    let target = damaged::dated(&home.backups(), prefix, ".db");
    put_in_place(&copy, &target)?;
    Ok(target)
}

/// Renames a file after syncing it, so that a power cut cannot leave the name on an empty file.
pub fn put_in_place(file: &Path, target: &Path) -> Result<()> {
    let put = || {
        File::options().write(true).open(file)?.sync_all()?;
        fs::rename(file, target)
    };
    put().map_err(|error| Error::io("write", target, &error))?;
    // Windows can neither open a folder nor needs to.
    let _ = target.parent().map(|folder| File::open(folder).and_then(|folder| folder.sync_all()));
    Ok(())
}
