//! Work on a whole database file, through a connection of its own.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ctxmgr_core::api::Inspection;
use ctxmgr_core::{Error, Home, platform, text};
use tempfile::TempDir;
use tokio::sync::Mutex;

use super::migrate::{self, MIGRATIONS};
pub use super::sql::close_after;
use super::sql::{self, Access, Queries, params};
use super::transaction::{Writer, acquire};
use super::{Db, Durability, Tx, knowledge, space};
use crate::error::Result;

async fn open(file: &Path, access: Access) -> Result<Db> {
    sql::connect(file, access, Duration::from_secs(10)).await
}

/// Writes a compact, consistent copy, however busy the source is.
pub async fn copy(source: &Path, target: &Path) -> Result<()> {
    let mut db = open(source, Access::Read).await?;
    let copied = db.run("VACUUM INTO ?", params![target.to_string_lossy()]).await;
    close_after(copied.map(drop), db).await
}

/// Writes a new database with the saved knowledge of another, however busy that is.
pub async fn copy_knowledge(source: &Path, target: &Path) -> Result<()> {
    let mut db = open(target, Access::Create).await?;
    let copied = async {
        migrate::apply(&mut db, 0, MIGRATIONS).await?;
        knowledge::copy(&mut db, source).await
    };
    close_after(copied.await, db).await
}

/// Adds a backup's saved knowledge to the home's database, which is made if there is none. The
/// caller must hold the daemon lock.
pub async fn recover_knowledge(home: &Home, backup: &Path) -> Result<()> {
    let (staging, mut source) = (staging(home)?, backup.to_owned());
    if migrate::usable_version(backup, MIGRATIONS).await? < newest_format() {
        source = staging.path().join("migrated.db");
        copy(backup, &source).await?;
        upgrade_copy(&source).await?;
    }
    let mut db = migrate::open(home, MIGRATIONS).await?;
    close_after(knowledge::recover(&mut db, &source).await, db).await
}

/// Returns whether a file is a backup of saved knowledge alone.
pub async fn has_only_knowledge(file: &Path) -> Result<bool> {
    let mut db = open(file, Access::Read).await?;
    close_after(knowledge::is_all(&mut db).await, db).await
}

/// Makes a folder for unfinished backups, which forgetting removes if a crash leaves it behind.
pub fn staging(home: &Home) -> Result<TempDir> {
    let folder = home.backups();
    let made = platform::create_private_dirs(&folder)
        .and_then(|()| tempfile::Builder::new().suffix(".partial").tempdir_in(&folder));
    Ok(made.map_err(|error| Error::io("write in", &folder, &error))?)
}

/// Writes a copy of an open database to `target`, which appears whole or not at all.
pub(super) async fn back_up(db: &mut Db, target: &Path) -> Result<()> {
    // Under a fixed name, each attempt removes what an interrupted one has left.
    let staging = target.with_extension("partial");
    let failed = |error| Error::io("write in", &staging, &error);
    if staging.exists() {
        fs::remove_dir_all(&staging).map_err(failed)?;
    }
    platform::create_private_dirs(&staging).map_err(failed)?;
    let copy = staging.join("copy.db");
    let written = db.run("VACUUM INTO ?", params![copy.to_string_lossy()]).await;
    let placed = written.and_then(|_| put_in_place(&copy, target));
    placed.and(fs::remove_dir_all(&staging).map_err(|error| failed(error).into()))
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

/// Makes an empty database in a home that has none.
pub async fn create(home: &Home) -> Result<()> {
    close_after(Ok(()), migrate::open(home, MIGRATIONS).await?).await
}

/// Returns the format that this program writes.
pub fn newest_format() -> usize {
    migrate::newest_format(MIGRATIONS)
}

/// Opens a file read-only, and fails if it is empty though its log is not. Close it with
/// [`close_after`].
pub async fn open_to_read(file: &Path) -> Result<Db> {
    migrate::refuse_lone_log(file)?;
    open(file, Access::Read).await
}

/// Runs SQLite's own checks, and adds the results to `found`. Returns whether our tables can be
/// read.
pub async fn examine(db: &mut Db, found: &mut Inspection) -> Result<bool> {
    found.format = migrate::version(db).await?;
    if found.format > found.newest_format {
        return Ok(false);
    }
    let verdicts: Vec<String> = db.column("PRAGMA integrity_check(20)", params![]).await?;
    let problems = verdicts.iter().filter(|verdict| *verdict != "ok");
    found.problems.extend(problems.map(|problem| text::one_line(problem, 200)));
    if found.format == 0 || !found.problems.is_empty() {
        return Ok(false);
    }
    let tables =
        "SELECT count(*) FROM sqlite_schema WHERE name IN ('memories', 'sessions', 'postings')";
    if db.value::<i64>(tables, params![]).await? < 3 {
        found.problems.push("it lacks ContextManager's tables".to_owned());
        return Ok(false);
    }
    if (1..migrate::FIRST_FORMAT).contains(&found.format) {
        found.problems.push(format!("it has format {}, which no release wrote", found.format));
        return Ok(false);
    }
    let latest =
        "SELECT origin, max(last_activity_at) FROM sessions WHERE event_count > 0 GROUP BY origin";
    let latest: Vec<(String, i64)> = db.all(latest, params![]).await?;
    found.last_events.extend(latest);
    Ok(true)
}

/// Brings a copy to this program's format, and leaves it as a single file.
async fn open_copy(file: &Path) -> Result<Db> {
    let version = migrate::usable_version(file, MIGRATIONS).await?;
    let mut db = open(file, Access::Write).await?;
    let migrated = async {
        db.script("PRAGMA journal_mode = DELETE").await?;
        migrate::apply(&mut db, version, MIGRATIONS).await
    };
    match migrated.await {
        Ok(_) => Ok(db),
        Err(error) => close_after(Err(error), db).await,
    }
}

/// Migrates a copy of the database in place. Fails if its format is not one that we can read.
pub async fn upgrade_copy(file: &Path) -> Result<()> {
    close_after(Ok(()), open_copy(file).await?).await
}

/// A migrated copy of the database that is open for editing.
pub struct OpenCopy(Writer);

impl OpenCopy {
    /// Opens and migrates a copy. Fails if its format is not one that we can read.
    pub async fn open(file: &Path) -> Result<Self> {
        Ok(Self(Arc::new(Mutex::new(Some(open_copy(file).await?)))))
    }

    /// Begins a transaction.
    pub async fn begin(&self) -> Result<Tx> {
        Tx::begin(acquire(&self.0).await?, Durability::Synced).await
    }

    /// Gives free space back, if there is much of it.
    pub async fn vacuum_if_sparse(&self) -> Result<()> {
        space::vacuum_if_sparse(&mut *acquire(&self.0).await?).await
    }

    /// Waits for the transaction to end, closes the file and returns `outcome`.
    pub async fn close_after<T>(self, outcome: Result<T>) -> Result<T> {
        let db = self.0.lock().await.take().ok_or(sqlx::Error::PoolClosed)?;
        close_after(outcome, db).await
    }
}
