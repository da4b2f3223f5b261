//! Finds what a home holds for recovery: backups, and damaged databases that were set aside.

use std::fs;
use std::path::{Path, PathBuf};

use crate::api::Backup;
use crate::{Error, ErrorKind, Home, context_cache, time};

/// A file of this name lies beside a damaged database until a backup has been restored.
pub const NOTICE: &str = "RESTORE.txt";
/// The name of a database that a restore replaced starts with this.
pub const REPLACED: &str = "replaced";
/// The name of an automatic backup, which holds saved knowledge alone, starts with this.
pub const KNOWLEDGE: &str = "knowledge";
/// A file of this name, beside the notice, names the backup whose knowledge was recovered.
const RECOVERED: &str = "RECOVERED.txt";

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

fn name_of(backup: &Path) -> String {
    backup.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Returns whether a backup is one of those that the daemon makes unasked.
pub fn is_automatic(backup: &Path) -> bool {
    name_of(backup).starts_with(KNOWLEDGE)
}

/// Returns the backups without what restores have replaced, oldest first.
pub fn restorable(home: &Home) -> Vec<PathBuf> {
    let mut files = backup_files(home);
    files.retain(|path| !name_of(path).starts_with(REPLACED));
    files
}

/// Returns the commands that restore the newest whole backup, and any newer knowledge.
pub fn restore_command(home: &Home) -> Option<String> {
    let files = restorable(home);
    let whole = files.iter().rfind(|path| !is_automatic(path));
    let newer = files.last().filter(|path| is_automatic(path));
    let command = |path: &PathBuf| format!("`ctxmgr restore {}`", name_of(path));
    whole
        .into_iter()
        .chain(newer)
        .map(command)
        .reduce(|first, then| format!("{first} and then {then}"))
}

/// Records, in the folder of a loss, that a backup's knowledge was put into the new database.
pub fn note_recovery(folder: &Path, backup: &Path) -> crate::Result<()> {
    Home::write_file(&folder.join(RECOVERED), name_of(backup))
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
    let recovered = fs::read_to_string(folder.join(RECOVERED));
    let recovered =
        recovered.map(|name| format!(", with the saved knowledge of {name} but no past sessions"));
    let message = describe_loss(&folder) + &recovered.unwrap_or_default();
    Some(Error::new(ErrorKind::Storage, message, advice(home, &folder)))
}

/// Returns the folders that hold a database that was set aside.
pub fn set_aside(home: &Home) -> Vec<PathBuf> {
    let is_data = |file: &PathBuf| !file.ends_with(NOTICE) && !file.ends_with(RECOVERED);
    let has_data = |folder: &PathBuf| entries(folder).iter().any(is_data);
    entries(&home.damaged()).into_iter().filter(has_data).collect()
}
