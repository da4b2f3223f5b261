//! Brings a database to this program's format. `user_version` is the format.

use std::path::Path;

use ctxmgr_core::{Error, ErrorKind, Home, platform};

use super::sql::{Access, params};
use super::{Db, LOCK_PATIENCE};
use crate::error::{Fault, Result};

/// The oldest format that a release has written.
pub const FIRST_FORMAT: usize = 13;

/// The schema of [`FIRST_FORMAT`], then one script for each later format. A released one is never
/// edited.
pub const MIGRATIONS: &[&str] =
    &[include_str!("migrations/0013_schema.sql"), include_str!("migrations/0014_tasks.sql")];

/// The format that a database has after these scripts.
pub fn newest_format(steps: &[&str]) -> usize {
    FIRST_FORMAT + steps.len() - 1
}

pub fn open(home: &Home, steps: &[&str]) -> Result<Db> {
    let version = usable_version(&home.database(), steps)?;
    let mut db = Db::open(&home.database(), Access::Create, LOCK_PATIENCE)?;
    db.script("PRAGMA journal_mode = WAL")?;
    if (1..newest_format(steps)).contains(&version) {
        back_up(&mut db, home, version)?;
    }
    apply(&mut db, version, steps)?;
    Ok(db)
}

/// After a failure the caller closes the connection, which rolls back.
pub fn apply(db: &mut Db, version: usize, steps: &[&str]) -> Result<()> {
    let newest = newest_format(steps);
    if version == newest {
        return Ok(());
    }
    let script = steps[(version + 1).saturating_sub(FIRST_FORMAT)..].concat();
    db.script(&format!("BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {newest}; COMMIT"))
}

/// Reads the schema too, where damage would stop every statement.
pub fn version(db: &mut Db) -> Result<usize> {
    let sql = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version";
    Ok(db.one::<i64>(sql, [])? as u32 as usize)
}

/// Reads without write access, since opening for writing already changes a file.
pub fn usable_version(file: &Path, steps: &[&str]) -> Result<usize> {
    if !file.metadata().is_ok_and(|file| file.len() > 0) {
        return refuse_lone_log(file).map(|()| 0);
    }
    // A crash during the very first start leaves a journal that only a writer can roll back.
    let access =
        if file.with_extension("db-journal").exists() { Access::Write } else { Access::Read };
    let version = version(&mut Db::open(file, access, LOCK_PATIENCE)?)?;
    if (1..FIRST_FORMAT).contains(&version) {
        let message = format!(
            "{} has format {version}, which no release wrote; it was left untouched",
            file.display()
        );
        return Err(Error::invalid(message, "Move it away, or restore a backup.").into());
    }
    if version > newest_format(steps) {
        let message = format!(
            "{} has format {version}, and this version reads up to {}; it was left untouched",
            file.display(),
            newest_format(steps)
        );
        let hint = "Install a newer ContextManager.";
        return Err(Error::new(ErrorKind::NewerDatabase, message, hint).into());
    }
    Ok(version)
}

/// SQLite deletes the log of an empty database, though it may be all that is left.
pub fn refuse_lone_log(file: &Path) -> Result<()> {
    let length = |path: &Path| path.metadata().ok().map(|file| file.len());
    match (length(file), length(&file.with_extension("db-wal"))) {
        (Some(0), Some(1..)) => Err(Fault::damage("it is empty, though its log is not")),
        _ => Ok(()),
    }
}

fn back_up(db: &mut Db, home: &Home, version: usize) -> Result<()> {
    let folder = home.backups();
    platform::create_private_dirs(&folder).map_err(|error| Error::io("create", &folder, &error))?;
    // One backup for each format, so that a migration that keeps failing cannot fill the disk.
    let backup = folder.join(format!("format-{version}.db"));
    let partial = backup.with_extension("partial");
    // What a kill left of an earlier attempt.
    for part in super::damaged::parts(&partial) {
        let _ = std::fs::remove_file(part);
    }
    let written = db.run("VACUUM INTO ?", params![partial.to_string_lossy()]);
    if written.is_err() {
        let _ = std::fs::remove_file(&partial);
    }
    written?;
    Ok(std::fs::rename(partial, &backup).map_err(|error| Error::io("write", &backup, &error))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept');";
    const SECOND: &str = "UPDATE notes SET text = 'changed';";

    fn note(file: &Path) -> String {
        let mut db = Db::open(file, Access::Read, LOCK_PATIENCE).unwrap();
        db.one("SELECT text FROM notes", []).unwrap()
    }

    #[test]
    fn migration_is_backed_up_and_all_or_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        open(&home, &[FIRST]).unwrap();

        assert!(open(&home, &[FIRST, SECOND, "NOT SQL;"]).is_err());
        assert_eq!(note(&home.database()), "kept");

        open(&home, &[FIRST, SECOND]).unwrap();
        assert_eq!(note(&home.database()), "changed");
        assert_eq!(note(&home.backups().join("format-13.db")), "kept");
    }

    #[test]
    fn a_format_that_was_never_released_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        open(&home, &[FIRST]).unwrap().script("PRAGMA user_version = 12").unwrap();
        let refusal = open(&home, &[FIRST, SECOND]).err().unwrap();
        assert!(refusal.0.message.contains("format 12"), "{refusal:?}");
        assert_eq!(note(&home.database()), "kept");
    }
}
