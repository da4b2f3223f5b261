//! Brings a database to this program's format. `user_version` is the format.

use std::path::Path;

use ctxmgr_core::{Error, ErrorKind, Home};
use sqlx::{AssertSqlSafe, Executor};

use super::sql::{self, Access, Queries, params};
use super::{Db, LOCK_TIMEOUT};
use crate::error::{DaemonError, Result};

/// The oldest format that a release has written.
pub const FIRST_FORMAT: usize = 13;

/// The schema of [`FIRST_FORMAT`], then one script for each later format. A released one is never
/// edited.
pub const MIGRATIONS: &[&str] = &[
    include_str!("migrations/0013_schema.sql"),
    include_str!("migrations/0014_tasks.sql"),
    include_str!("migrations/0015_sources.sql"),
    include_str!("migrations/0016_rules.sql"),
    include_str!("migrations/0017_sync.sql"),
    include_str!("migrations/0018_given.sql"),
];

/// Returns the format that a database has after these scripts.
pub fn newest_format(steps: &[&str]) -> usize {
    FIRST_FORMAT + steps.len() - 1
}

/// Opens or creates a home's database. An older format is backed up and then migrated. Fails
/// without changing the data if the format is unusable or a script fails.
pub async fn open(home: &Home, steps: &[&str]) -> Result<Db> {
    let version = usable_version(&home.database(), steps).await?;
    let mut db = sql::connect(&home.database(), Access::Create, LOCK_TIMEOUT).await?;
    let upgrade = async {
        db.script("PRAGMA journal_mode = WAL").await?;
        if (1..newest_format(steps)).contains(&version) {
            // One backup for each format, so that a migration that keeps failing cannot fill the disk.
            let backup = home.backups().join(format!("format-{version}.db"));
            super::files::back_up(&mut db, &backup).await?;
        }
        apply(&mut db, version, steps).await
    };
    match upgrade.await {
        Ok(()) => Ok(db),
        Err(error) => sql::close_after(Err(error), db).await,
    }
}

/// Runs the scripts after `version` in one transaction. After a failure the caller must close the
/// connection, which rolls back.
pub async fn apply(db: &mut Db, version: usize, steps: &[&str]) -> Result<()> {
    let newest = newest_format(steps);
    if version == newest {
        return Ok(());
    }
    let script = steps[(version + 1).saturating_sub(FIRST_FORMAT)..].concat();
    let sql = format!("BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {newest}; COMMIT");
    Ok(db.execute(sqlx::raw_sql(AssertSqlSafe(sql))).await.map(drop)?)
}

/// Returns a database's format. It also reads the schema, to find damage that would stop every
/// statement.
pub async fn version(db: &mut Db) -> Result<usize> {
    let sql = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version";
    Ok(db.value::<i64>(sql, params![]).await? as u32 as usize)
}

/// Returns a file's format, or 0 for a new file, and fails if it is too old or too new. The file is
/// opened read-only, since opening it for writing already changes it.
pub async fn usable_version(file: &Path, steps: &[&str]) -> Result<usize> {
    if !file.metadata().is_ok_and(|file| file.len() > 0) {
        return refuse_lone_log(file).map(|()| 0);
    }
    // A crash during the very first start leaves a journal that only a writer can roll back.
    let access =
        if file.with_extension("db-journal").exists() { Access::Write } else { Access::Read };
    let mut db = sql::connect(file, access, LOCK_TIMEOUT).await?;
    let version = sql::close_after(version(&mut db).await, db).await?;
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

/// Fails if the database is empty but its log is not. SQLite would delete that log, though it may
/// be all that is left.
pub fn refuse_lone_log(file: &Path) -> Result<()> {
    let length = |path: &Path| path.metadata().ok().map(|file| file.len());
    match (length(file), length(&file.with_extension("db-wal"))) {
        (Some(0), Some(1..)) => Err(DaemonError::damage("it is empty, though its log is not")),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept');";
    const SECOND: &str = "UPDATE notes SET text = 'changed';";

    async fn note(file: &Path) -> String {
        let mut db = sql::connect(file, Access::Read, LOCK_TIMEOUT).await.unwrap();
        db.value("SELECT text FROM notes", Default::default()).await.unwrap()
    }

    #[tokio::test]
    async fn migration_is_backed_up_and_all_or_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        open(&home, &[FIRST]).await.unwrap();

        assert!(open(&home, &[FIRST, SECOND, "NOT SQL;"]).await.is_err());
        assert_eq!(note(&home.database()).await, "kept");

        open(&home, &[FIRST, SECOND]).await.unwrap();
        assert_eq!(note(&home.database()).await, "changed");
        assert_eq!(note(&home.backups().join("format-13.db")).await, "kept");
    }

    #[tokio::test]
    async fn a_format_that_was_never_released_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        open(&home, &[FIRST]).await.unwrap().script("PRAGMA user_version = 12").await.unwrap();
        let refusal = open(&home, &[FIRST, SECOND]).await.err().unwrap();
        assert!(refusal.0.message.contains("format 12"), "{refusal:?}");
        assert_eq!(note(&home.database()).await, "kept");
    }
}
