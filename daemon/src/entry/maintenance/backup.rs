//! Makes checked copies of the database. The caller holds the backup lock.

use std::path::{Path, PathBuf};

use ctxmgr_core::Home;
use tempfile::TempDir;

use super::inspect::inspect;
use crate::error::{DaemonError, Result};
use crate::features::erase::backups;
use crate::store::{damaged, files};

/// Makes a folder for unfinished work, after removing those that a crash has left.
pub fn staging(home: &Home) -> Result<TempDir> {
    backups::remove_unfinished(home)?;
    files::staging(home)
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
    files::put_in_place(&copy, &target)?;
    Ok(target)
}
