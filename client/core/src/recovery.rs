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

/// Tells whether the database is missing or was truncated to nothing. SQLite would take either for
/// a new database, but a backup or a cache shows that there was one.
pub fn was_emptied(home: &Home) -> bool {
    let is_empty = match home.database().metadata() {
        Ok(file) => file.len() == 0,
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    };
    is_empty && (context_cache::index_path(home).exists() || restore_command(home).is_some())
}

/// How a home has lost its database.
#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    Damaged,
    Missing,
    Replaced,
}

impl Loss {
    /// Returns how the name of the folder with its notice starts.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Damaged => "database",
            Self::Missing => "missing",
            Self::Replaced => REPLACED,
        }
    }
}

fn describe_loss(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    if name.starts_with(Loss::Missing.prefix()) {
        "the database was missing, so a new one was begun".to_owned()
    } else if name.starts_with(Loss::Replaced.prefix()) {
        "the database was replaced while it was open, and the earlier one is now a backup"
            .to_owned()
    } else {
        let place = folder.display();
        format!("the database was damaged, so it was set aside in {place} and a new one was begun")
    }
}

/// Writes the notice that has the user warned of a loss, into a folder named after that [`Loss`].
pub fn leave_notice(home: &Home, folder: &Path) -> crate::Result<()> {
    let notice = format!("ContextManager: {}. {}\n", describe_loss(folder), advice(home, folder));
    Home::write_file(&folder.join(NOTICE), notice)
}

/// Says what to do about a damaged database that is now in `set_aside`.
pub fn advice(home: &Home, set_aside: &Path) -> String {
    let restore = match restore_command(home) {
        Some(command) => format!("Run {command} for the newest backup"),
        None => "Run `ctxmgr restore FILE` if you have a backup".to_owned(),
    };
    format!("{restore}, or delete {} to go on without.", set_aside.join(NOTICE).display())
}

/// Returns a warning for as long as the store is one that took a lost one's place.
pub fn loss(home: &Home) -> Option<Error> {
    let folder = entries(&home.damaged()).into_iter().rfind(|it| it.join(NOTICE).exists())?;
    Some(Error::new(ErrorKind::Storage, describe_loss(&folder), advice(home, &folder)))
}

/// Returns the folders that hold a database that was set aside.
pub fn set_aside(home: &Home) -> Vec<PathBuf> {
    let has_data = |folder: &PathBuf| entries(folder).iter().any(|file| !file.ends_with(NOTICE));
    entries(&home.damaged()).into_iter().filter(has_data).collect()
}
