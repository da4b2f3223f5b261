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
use crate::fault::Result;

fn open(file: &Path, access: Access) -> Result<Db> {
    Db::open(file, access, Duration::from_secs(10))
}

/// Writes a compact, consistent copy, however busy the source is.
pub fn copy(source: &Path, target: &Path) -> Result<()> {
    open(source, Access::Read)?.run("VACUUM INTO ?", [target.to_string_lossy()]).map(drop)
}

/// Reads every page and changes nothing. Damage is a finding, not a failure.
pub fn inspect(file: &Path) -> Result<Inspection> {
    let mut found =
        Inspection { newest_format: migrate::newest_format(MIGRATIONS), ..Inspection::default() };
    let opened = migrate::refuse_lone_log(file).and_then(|()| open(file, Access::Read));
    if let Err(fault) = opened.and_then(|mut db| examine(&mut db, &mut found)) {
        if !fault.is_damage() {
            return Err(fault);
        }
        found.problems.push(fault.0.message.replacen(crate::fault::DAMAGE, "", 1));
    }
    let in_index = |problem: &String| {
        ["search index", " from index ", " entries in index "]
            .iter()
            .any(|sign| problem.contains(sign))
    };
    found.only_indexes = !found.problems.is_empty() && found.problems.iter().all(in_index);
    Ok(found)
}

fn examine(db: &mut Db, found: &mut Inspection) -> Result<()> {
    found.format = migrate::version(db)?;
    if found.format > found.newest_format {
        return Ok(());
    }
    let verdicts: Vec<String> = db.all("PRAGMA integrity_check(20)", [])?;
    let problems = verdicts.iter().filter(|verdict| *verdict != "ok");
    found.problems.extend(problems.map(|problem| text::one_line(problem, 200)));
    if found.format == 0 || !found.problems.is_empty() {
        return Ok(());
    }
    let tables =
        "SELECT count(*) FROM sqlite_schema WHERE name IN ('memories', 'sessions', 'postings')";
    if db.one::<i64>(tables, [])? < 3 {
        found.problems.push("it lacks ContextManager's tables".to_owned());
        return Ok(());
    }
    found.problems.extend(super::index::problem(db)?);
    let latest =
        "SELECT origin, max(last_activity_at) FROM sessions WHERE event_count > 0 GROUP BY origin";
    let latest: Vec<(String, i64)> = db.all(latest, [])?;
    found.last_events.extend(latest);
    Ok(())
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
