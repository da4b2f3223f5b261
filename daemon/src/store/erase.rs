//! The deletions that only forgetting makes.

use sqlx::SqlStr;
use sqlx::types::Json;

use super::sql::{Queries, params};
use super::{Db, Tx};
use crate::error::Result;

/// The records that a purge has to read. A tombstone holds only hashes, so without this it reads all.
#[derive(Clone, Default)]
pub struct Reach {
    /// The id of one memory or event.
    pub id: Option<String>,
    pub session: Option<String>,
    pub project: Option<String>,
    pub until: Option<i64>,
}

async fn seqs(db: &mut Db, sql: &'static str, reach: &Reach) -> Result<Vec<i64>> {
    let values = params![reach.id, reach.session, reach.project, reach.until];
    let Json(mut seqs): Json<Vec<i64>> = db.value(sql, values).await?;
    seqs.sort_unstable();
    Ok(seqs)
}

/// Returns the `seq`s of the memories within reach. With an id, those are also the memory's copies
/// under other ids.
pub async fn memories_within(db: &mut Db, reach: &Reach) -> Result<Vec<i64>> {
    let sql = match reach {
        Reach { id: Some(_), .. } => {
            "SELECT json_group_array(m.seq) FROM memories own CROSS JOIN memories m INDEXED BY memories_by_title
             WHERE own.id = ?1 AND m.title_key = own.title_key AND m.project_id IS own.project_id"
        }
        Reach { session: Some(_), .. } => "SELECT json_group_array(seq) FROM memories WHERE session_id = ?2",
        _ => {
            "SELECT json_group_array(seq) FROM memories INDEXED BY memories_by_kind
             WHERE (?3 IS NULL OR project_id = ?3) AND (?4 IS NULL OR updated <= ?4)"
        }
    };
    seqs(db, sql, reach).await
}

/// Returns the `seq`s of the events within reach. With both an id and a session, those are the event
/// and all of the session's.
pub async fn events_within(db: &mut Db, reach: &Reach) -> Result<Vec<i64>> {
    let sql = match reach {
        Reach { id: None, session: None, .. } => {
            "SELECT json_group_array(seq) FROM events
             WHERE (?3 IS NULL OR project_id = ?3) AND (?4 IS NULL OR at <= ?4)"
        }
        _ => {
            "SELECT json_group_array(seq) FROM events
             WHERE id = ?1 OR session = (SELECT seq FROM sessions WHERE id = ?2)"
        }
    };
    seqs(db, sql, reach).await
}

/// Returns the ids of the sessions within reach.
pub async fn sessions_within(db: &mut Db, reach: &Reach) -> Result<Vec<String>> {
    let sql = match reach {
        Reach { id: None, session: None, .. } => {
            "SELECT id FROM sessions WHERE ?2 IS NULL OR project_id = ?2"
        }
        _ => "SELECT id FROM sessions WHERE id = ?1",
    };
    db.column(sql, params![reach.session, reach.project]).await
}

/// Deletes events, with their timeline entries and alerts.
pub async fn events(db: &mut Db, seqs: &[i64]) -> Result<()> {
    let sql = "DELETE FROM events WHERE seq IN (SELECT value FROM json_each(?))";
    db.run(sql, params![Json(seqs)]).await.map(drop)
}

/// Deletes one revision of a memory.
pub async fn revision(db: &mut Db, memory: i64, number: i64) -> Result<()> {
    let sql = "DELETE FROM revisions WHERE memory = ? AND revision = ?";
    db.run(sql, params![memory, number]).await.map(drop)
}

/// Deletes a session's row.
pub async fn session(db: &mut Db, seq: i64) -> Result<()> {
    db.run("DELETE FROM sessions WHERE seq = ?", params![seq]).await.map(drop)
}

/// Returns how many events a session still has.
pub async fn events_left(db: &mut Db, session: i64) -> Result<i64> {
    let sql = "SELECT count(*) FROM events WHERE session = ?";
    db.value(sql, params![session]).await
}

/// Deletes a project and unbinds its sessions. Does nothing and returns false while the project has
/// memories or events.
pub async fn project(tx: &mut Tx, id: &str) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM memories WHERE project_id = ?1)
             OR EXISTS (SELECT 1 FROM events WHERE project_id = ?1)";
    if tx.value(sql, params![id]).await? {
        return Ok(false);
    }
    tx.changes.all_projects = true;
    for sql in [
        "UPDATE sessions SET project_id = NULL WHERE project_id = ?",
        "DELETE FROM repositories WHERE project_id = ?",
        "DELETE FROM projects WHERE id = ?",
    ] {
        tx.run(sql, params![id]).await?;
    }
    Ok(true)
}

/// Returns the row id, time, reason and text of the next lines that were set aside.
pub async fn set_aside_page(db: &mut Db, after: i64) -> Result<Vec<(i64, i64, String, String)>> {
    let sql =
        "SELECT rowid, at, reason, text FROM set_aside WHERE rowid > ? ORDER BY rowid LIMIT 20";
    db.all(sql, params![after]).await
}

/// Deletes a line that was set aside.
pub async fn set_aside_line(db: &mut Db, rowid: i64) -> Result<()> {
    db.run("DELETE FROM set_aside WHERE rowid = ?", params![rowid]).await.map(drop)
}

/// Records that a tombstone is applied to this database. Returns false if it was applied before.
pub async fn claim_tombstone(db: &mut Db, id: &str) -> Result<bool> {
    let sql = "INSERT OR IGNORE INTO applied_tombstones VALUES (?)";
    Ok(db.run(sql, params![id]).await? == 1)
}

/// Returns the ids of the tombstones that are applied to this database.
pub async fn applied_tombstones(db: &mut Db) -> Result<Vec<String>> {
    db.column("SELECT id FROM applied_tombstones", params![]).await
}

/// Returns the first id of a memory or an event that passes a test.
pub async fn find_record(db: &mut Db, is_it: impl Fn(&str) -> bool) -> Result<Option<String>> {
    find_id(db, "SELECT id FROM memories UNION ALL SELECT id FROM events", is_it).await
}

/// Returns the first id of a session that passes a test.
pub async fn find_session(db: &mut Db, is_it: impl Fn(&str) -> bool) -> Result<Option<String>> {
    find_id(db, "SELECT id FROM sessions", is_it).await
}

async fn find_id(
    db: &mut Db,
    sql: &'static str,
    is_it: impl Fn(&str) -> bool,
) -> Result<Option<String>> {
    let mut found = None;
    let take = |(id,): (String,)| {
        found = is_it(&id).then_some(id);
        found.is_none()
    };
    db.each(SqlStr::from_static(sql), params![], take).await.map(|()| found)
}
