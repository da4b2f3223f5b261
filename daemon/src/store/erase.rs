//! The deletions that only forgetting makes.

use super::sql::{Queries, params};
use super::{Db, Tx};
use crate::error::Result;

/// Deletes an event, with its timeline entry and alerts.
pub async fn event(db: &mut Db, seq: i64) -> Result<()> {
    db.run("DELETE FROM events WHERE seq = ?", params![seq]).await.map(drop)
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
