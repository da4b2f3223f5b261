//! Work on a whole database file, through a connection of its own.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ctxmgr_core::api::Inspection;
use ctxmgr_core::text;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{ConnectOptions, Connection};
use tokio::sync::Mutex;

use super::migrate::{self, MIGRATIONS};
use super::{Db, Durability, Tx};
use crate::fault::Result;

fn options(file: &Path) -> SqliteConnectOptions {
    let options = SqliteConnectOptions::new().filename(file).disable_statement_logging();
    options.busy_timeout(Duration::from_secs(10)).pragma("temp_store", "MEMORY")
}

/// Writes a compact, consistent copy, however busy the source is.
pub async fn copy(source: &Path, target: &Path) -> Result<()> {
    let mut db = options(source).read_only(true).connect().await?;
    let copied = sqlx::query("VACUUM INTO ?").bind(target.to_string_lossy()).execute(&mut db).await;
    db.close().await?;
    Ok(copied.map(drop)?)
}

/// Reads every page and changes nothing. Damage is a finding, not a failure.
pub async fn inspect(file: &Path) -> Result<Inspection> {
    let mut found = Inspection { newest_format: MIGRATIONS.len(), ..Inspection::default() };
    let examined = async {
        migrate::refuse_lone_log(file)?;
        let mut db = options(file).read_only(true).connect().await?;
        let examined = examine(&mut db, &mut found).await;
        db.close().await?;
        examined
    };
    if let Err(fault) = examined.await {
        if !fault.is_damage() {
            return Err(fault);
        }
        found.problems.push(fault.0.message.replacen(crate::fault::DAMAGE, "", 1));
    }
    let in_index = |problem: &String| {
        ["memory_index", "search index", " from index ", " entries in index "]
            .iter()
            .any(|sign| problem.contains(sign))
    };
    found.only_indexes = !found.problems.is_empty() && found.problems.iter().all(in_index);
    Ok(found)
}

async fn examine(db: &mut Db, found: &mut Inspection) -> Result<()> {
    found.format = migrate::version(db).await?;
    if found.format > found.newest_format {
        return Ok(());
    }
    let verdicts: Vec<String> =
        sqlx::query_scalar("PRAGMA integrity_check(20)").fetch_all(&mut *db).await?;
    let problems = verdicts.iter().filter(|verdict| *verdict != "ok");
    found.problems.extend(problems.map(|problem| text::one_line(problem, 200)));
    if found.format == 0 || !found.problems.is_empty() {
        return Ok(());
    }
    let tables =
        "SELECT count(*) FROM sqlite_schema WHERE name IN ('memories', 'sessions', 'events')";
    if sqlx::query_scalar::<_, i64>(tables).fetch_one(&mut *db).await? < 3 {
        found.problems.push("it lacks ContextManager's tables".to_owned());
        return Ok(());
    }
    let unindexed =
        "SELECT count(*) FROM memories WHERE seq NOT IN (SELECT id FROM memory_index_docsize)";
    if let missing @ 1.. = sqlx::query_scalar::<_, i64>(unindexed).fetch_one(&mut *db).await? {
        found.problems.push(format!("the search index lacks {missing} of the memories"));
    }
    let latest =
        "SELECT origin, max(last_activity_at) FROM sessions WHERE event_count > 0 GROUP BY origin";
    let latest: Vec<(String, i64)> = sqlx::query_as(latest).fetch_all(db).await?;
    found.last_events.extend(latest);
    Ok(())
}

/// Brings a copy to this program's format, and leaves it as a single file.
async fn open_copy(file: &Path) -> Result<Db> {
    let version = migrate::usable_version(file, &options(file), MIGRATIONS).await?;
    let options =
        options(file).pragma("secure_delete", "ON").journal_mode(SqliteJournalMode::Delete);
    let mut db = options.connect().await?;
    migrate::apply(&mut db, version, MIGRATIONS).await?;
    Ok(db)
}

pub async fn upgrade_copy(file: &Path) -> Result<()> {
    Ok(open_copy(file).await?.close().await?)
}

pub async fn edit_copy(file: &Path) -> Result<Tx> {
    let db = Arc::new(Mutex::new(open_copy(file).await?));
    Tx::begin(db.lock_owned().await, Some(Durability::Synced)).await
}
