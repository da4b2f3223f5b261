//! Moves a damaged database out of the way, byte for byte, and begins a new one.

use std::fs;
use std::path::{Path, PathBuf};

use ctxmgr_core::recovery::{self, Loss, NOTICE};
use ctxmgr_core::{Error, Home, Result, time};

/// Returns the paths of a database's files. The main file comes last, so that a crash while they
/// are moved never leaves its log for another database to read.
pub fn parts(database: &Path) -> [PathBuf; 4] {
    ["-shm", "-wal", "-journal", ""].map(|suffix| {
        let mut name = database.as_os_str().to_owned();
        name.push(suffix);
        name.into()
    })
}

/// Returns an unused path in `folder` with the current time in its name.
pub fn dated(folder: &Path, prefix: &str, suffix: &str) -> PathBuf {
    let stem = format!("{prefix}-{}", time::format_utc(time::now(), "%Y%m%d-%H%M%S"));
    let mut path = folder.join(format!("{stem}{suffix}"));
    for number in 2.. {
        if !path.exists() {
            break;
        }
        path = folder.join(format!("{stem}-{number}{suffix}"));
    }
    path
}

/// Moves what is left of the database into a new folder, and returns that folder. Fails if a file
/// cannot be moved. The caller must hold the daemon lock.
pub fn set_aside(home: &Home) -> Result<PathBuf> {
    let loss = if home.database().exists() { Loss::Damaged } else { Loss::Missing };
    let folder = dated(&home.damaged(), loss.prefix(), "");
    let moved = recovery::leave_notice(home, &folder).and_then(|()| {
        parts(&home.database()).iter().filter(|part| part.exists()).try_for_each(|part| {
            fs::rename(part, folder.join(part.file_name().unwrap_or_default()))
                .map_err(|error| Error::io("set aside", part, &error))
        })
    });
    if moved.is_err() {
        let _ = fs::remove_file(folder.join(NOTICE));
        let _ = fs::remove_dir(&folder);
    }
    moved.map(|()| folder)
}

/// Sets the database aside, and begins a new one with the knowledge of the newest backup that can be
/// read. The caller must hold the daemon lock.
pub(super) async fn replace(home: &Home, cause: &str) -> crate::error::Result<()> {
    let folder = set_aside(home)?;
    tracing::error!("{cause}; see {}", folder.display());
    for backup in recovery::restorable(home).iter().rev() {
        match super::files::recover_knowledge(home, backup).await {
            Ok(()) => return Ok(recovery::note_recovery(&folder, backup)?),
            Err(error) => {
                tracing::warn!("cannot recover from {}: {}", backup.display(), error.0.message)
            }
        }
    }
    Ok(())
}
