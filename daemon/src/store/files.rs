//! Work on a whole database file, through a connection of its own.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ctxmgr_core::api::Inspection;
use ctxmgr_core::text;
use tokio::sync::Mutex;

use super::migrate::{self, MIGRATIONS};
use super::sql::Access;
use super::transaction::Writer;
use super::{Db, Durability, Tx};
use crate::error::Result;

fn open(file: &Path, access: Access) -> Result<Db> {
    Db::open(file, access, Duration::from_secs(10))
}

/// Writes a compact, consistent copy, however busy the source is.
pub fn copy(source: &Path, target: &Path) -> Result<()> {
    open(source, Access::Read)?.run("VACUUM INTO ?", [target.to_string_lossy()]).map(drop)
}

/// The format that this program writes.
pub fn newest_format() -> usize {
    migrate::newest_format(MIGRATIONS)
}

/// Runs SQLite's own checks on a file. Returns the connection if our tables can be read through it.
pub fn examine(file: &Path, found: &mut Inspection) -> Result<Option<Db>> {
    migrate::refuse_lone_log(file)?;
    let mut db = open(file, Access::Read)?;
    found.format = migrate::version(&mut db)?;
    if found.format > found.newest_format {
        return Ok(None);
    }
    let verdicts: Vec<String> = db.all("PRAGMA integrity_check(20)", [])?;
    let problems = verdicts.iter().filter(|verdict| *verdict != "ok");
    found.problems.extend(problems.map(|problem| text::one_line(problem, 200)));
    if found.format == 0 || !found.problems.is_empty() {
        return Ok(None);
    }
    let tables =
        "SELECT count(*) FROM sqlite_schema WHERE name IN ('memories', 'sessions', 'postings')";
    if db.one::<i64>(tables, [])? < 3 {
        found.problems.push("it lacks ContextManager's tables".to_owned());
        return Ok(None);
    }
    let latest =
        "SELECT origin, max(last_activity_at) FROM sessions WHERE event_count > 0 GROUP BY origin";
    let latest: Vec<(String, i64)> = db.all(latest, [])?;
    found.last_events.extend(latest);
    Ok(Some(db))
}

/// Brings a copy to this program's format, and leaves it as a single file.
fn open_copy(file: &Path) -> Result<Db> {
    let version = migrate::usable_version(file, MIGRATIONS)?;
    let mut db = open(file, Access::Write)?;
    db.script("PRAGMA journal_mode = DELETE")?;
    migrate::apply(&mut db, version, MIGRATIONS)?;
    Ok(db)
}

pub fn upgrade_copy(file: &Path) -> Result<()> {
    open_copy(file).map(drop)
}

pub async fn edit_copy(file: &Path) -> Result<Tx> {
    let writer = Arc::new(Mutex::new(Writer::new(open_copy(file)?)));
    Tx::begin(writer.lock_owned().await, Durability::Synced)
}
