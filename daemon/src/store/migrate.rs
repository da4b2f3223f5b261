//! Brings a database to this program's format. `user_version` counts the applied migrations.

use std::path::Path;

use ctxmgr_core::{Error, ErrorKind, Home, platform, time};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor};

use super::Db;
use crate::fault::{Fault, Result};

/// Append only: a released migration is never edited.
pub const MIGRATIONS: &[&str] = &[
    include_str!("migrations/0001_initial.sql"),
    include_str!("migrations/0002_continuity.sql"),
    include_str!("migrations/0003_ties.sql"),
    include_str!("migrations/0004_injections.sql"),
    include_str!("migrations/0005_embeddings.sql"),
    include_str!("migrations/0006_agents.sql"),
    include_str!("migrations/0007_past.sql"),
    include_str!("migrations/0008_team.sql"),
    include_str!("migrations/0009_browsing.sql"),
    include_str!("migrations/0010_learning.sql"),
];

pub async fn open(home: &Home, options: &SqliteConnectOptions, steps: &[&str]) -> Result<Db> {
    let version = usable_version(&home.database(), options, steps).await?;
    let options = options.clone().create_if_missing(true).journal_mode(SqliteJournalMode::Wal);
    let mut db = options.connect().await?;
    let migrated = async {
        if (1..steps.len()).contains(&version) {
            back_up(&mut db, home, version).await?;
        }
        apply(&mut db, version, steps).await
    };
    if let Err(fault) = migrated.await {
        // Closed before the caller may move the file.
        let _ = db.close().await;
        return Err(fault);
    }
    Ok(db)
}

pub async fn apply(db: &mut Db, version: usize, steps: &[&str]) -> Result<()> {
    if version == steps.len() {
        return Ok(());
    }
    let script = format!("{}\nPRAGMA user_version = {};", steps[version..].concat(), steps.len());
    let mut tx = db.begin_with("BEGIN IMMEDIATE").await?;
    tx.execute(AssertSqlSafe(script)).await?;
    Ok(tx.commit().await?)
}

/// Reads the schema too, where damage would stop every statement.
pub async fn version(db: &mut Db) -> Result<usize> {
    let sql = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version";
    Ok(sqlx::query_scalar::<_, i32>(sql).fetch_one(db).await? as u32 as usize)
}

/// Reads without write access, since opening for writing already changes a file.
pub async fn usable_version(
    file: &Path,
    options: &SqliteConnectOptions,
    steps: &[&str],
) -> Result<usize> {
    if !file.metadata().is_ok_and(|file| file.len() > 0) {
        return refuse_lone_log(file).map(|()| 0);
    }
    // A crash during the very first start leaves a journal that only a writer can roll back.
    let read_only = !file.with_extension("db-journal").exists();
    let mut db = options.clone().read_only(read_only).connect().await?;
    let version = version(&mut db).await;
    db.close().await?;
    let version = version?;
    if version > steps.len() {
        let message = format!(
            "{} has format {version}, and this version reads up to {}; it was left untouched",
            file.display(),
            steps.len()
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

async fn back_up(db: &mut Db, home: &Home, version: usize) -> Result<()> {
    let folder = home.backups();
    platform::create_private_dirs(&folder).map_err(|error| Error::io("create", &folder, &error))?;
    // One backup for each format, so that a migration that keeps failing cannot fill the disk.
    let backup = folder.join(format!("format-{version}.db"));
    let partial = folder.join(format!("{}.partial", time::now()));
    let written = sqlx::query("VACUUM INTO ?").bind(partial.to_string_lossy()).execute(db).await;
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

    async fn note(options: &SqliteConnectOptions) -> String {
        let mut db = options.connect().await.unwrap();
        sqlx::query_scalar("SELECT text FROM notes").fetch_one(&mut db).await.unwrap()
    }

    #[tokio::test]
    async fn migration_is_backed_up_and_all_or_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let options = SqliteConnectOptions::new().filename(home.database());
        open(&home, &options, &[FIRST]).await.unwrap().close().await.unwrap();

        assert!(open(&home, &options, &[FIRST, SECOND, "NOT SQL;"]).await.is_err());
        assert_eq!(note(&options).await, "kept");

        open(&home, &options, &[FIRST, SECOND]).await.unwrap().close().await.unwrap();
        assert_eq!(note(&options).await, "changed");
        let backup = SqliteConnectOptions::new().filename(home.backups().join("format-1.db"));
        assert_eq!(note(&backup).await, "kept");
    }
}
