//! Finds what a home holds for recovery: backups, and damaged databases that were set aside.

use std::fs;
use std::path::{Path, PathBuf};

use crate::api::Backup;
use crate::{Error, ErrorKind, Home, context_cache, time};

/// A file of this name lies beside a damaged database until a backup has been restored.
pub const NOTICE: &str = "RESTORE.txt";
/// The name of a database that a restore replaced starts with this.
pub const REPLACED: &str = "replaced";

/// Returns the paths in a folder, sorted by name, or none if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Returns the backups, oldest first.
pub fn backup_files(home: &Home) -> Vec<PathBuf> {
    let mut files = entries(&home.backups());
    files.retain(|path| path.extension().is_some_and(|kind| kind == "db"));
    files.sort_by_cached_key(|path| describe(path).at);
    files
}

/// Returns a backup's path, size and time.
pub fn describe(backup: &Path) -> Backup {
    let file = backup.metadata().ok();
    Backup {
        path: backup.display().to_string(),
        bytes: file.as_ref().map_or(0, fs::Metadata::len),
        at: file.and_then(|file| file.modified().ok()).map_or(0, time::millis),
    }
}

/// Returns the command that restores the newest backup, leaving out what restores have replaced.
pub fn restore_command(home: &Home) -> Option<String> {
    let files = backup_files(home);
    let mut names = files.iter().rev().filter_map(|path| path.file_name()?.to_str());
    names.find(|name| !name.starts_with(REPLACED)).map(|name| format!("`ctxmgr restore {name}`"))
}

/// Tells whether the database was truncated to nothing. SQLite takes an empty file for a new
/// database, but a backup or a cache shows that there was one.
pub fn was_emptied(home: &Home) -> bool {
    home.database().metadata().is_ok_and(|file| file.len() == 0)
        && (context_cache::index_path(home).exists() || restore_command(home).is_some())
}

/// Says what to do about a damaged database that is now in `set_aside`.
pub fn advice(home: &Home, set_aside: &Path) -> String {
    let restore = match restore_command(home) {
        Some(command) => format!("Run {command} for the newest backup"),
        None => "Run `ctxmgr restore FILE` if you have a backup".to_owned(),
    };
    format!("{restore}, or delete {} to go on without.", set_aside.join(NOTICE).display())
}

/// Returns a warning for as long as the store is a new one that took a damaged one's place.
pub fn loss(home: &Home) -> Option<Error> {
    let folder = entries(&home.damaged()).into_iter().rfind(|it| it.join(NOTICE).exists())?;
    let message = format!(
        "the database was damaged, so it was set aside in {} and a new one was begun",
        folder.display()
    );
    Some(Error::new(ErrorKind::Storage, message, advice(home, &folder)))
}
