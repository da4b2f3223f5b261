//! The deletions that only forgetting makes.

use super::{Db, Tx};
use crate::fault::Result;

/// With its timeline entry and alerts.
pub async fn event(db: &mut Db, seq: i64) -> Result<()> {
    sqlx::query("DELETE FROM events WHERE seq = ?").bind(seq).execute(db).await?;
    Ok(())
}

pub async fn revision(db: &mut Db, memory: i64, number: i64) -> Result<()> {
    let query = sqlx::query("DELETE FROM revisions WHERE memory = ? AND revision = ?");
    query.bind(memory).bind(number).execute(db).await?;
    Ok(())
}

pub async fn session(db: &mut Db, seq: i64) -> Result<()> {
    sqlx::query("DELETE FROM sessions WHERE seq = ?").bind(seq).execute(db).await?;
    Ok(())
}

pub async fn events_left(db: &mut Db, session: i64) -> Result<i64> {
    let query = sqlx::query_scalar("SELECT count(*) FROM events WHERE session = ?");
    Ok(query.bind(session).fetch_one(db).await?)
}

/// Does nothing while the project has memories or events.
pub async fn project(tx: &mut Tx, id: &str) -> Result<bool> {
    let in_use = sqlx::query_scalar(
        "SELECT EXISTS (SELECT 1 FROM memories WHERE project_id = ?1)
             OR EXISTS (SELECT 1 FROM events WHERE project_id = ?1)",
    );
    if in_use.bind(id).fetch_one(&mut **tx).await? {
        return Ok(false);
    }
    tx.stale.everything = true;
    for sql in [
        "UPDATE sessions SET project_id = NULL WHERE project_id = ?",
        "DELETE FROM repositories WHERE project_id = ?",
        "DELETE FROM projects WHERE id = ?",
    ] {
        sqlx::query(sql).bind(id).execute(&mut **tx).await?;
    }
    Ok(true)
}

/// Row, time, reason and text of the next lines that were set aside.
pub async fn set_aside_page(db: &mut Db, after: i64) -> Result<Vec<(i64, i64, String, String)>> {
    let sql =
        "SELECT rowid, at, reason, text FROM set_aside WHERE rowid > ? ORDER BY rowid LIMIT 20";
    Ok(sqlx::query_as(sql).bind(after).fetch_all(db).await?)
}

pub async fn set_aside_line(db: &mut Db, rowid: i64) -> Result<()> {
    sqlx::query("DELETE FROM set_aside WHERE rowid = ?").bind(rowid).execute(db).await?;
    Ok(())
}

/// False if this database has had that tombstone applied before.
pub async fn claim_tombstone(db: &mut Db, id: &str) -> Result<bool> {
    let query = sqlx::query("INSERT OR IGNORE INTO applied_tombstones VALUES (?)");
    Ok(query.bind(id).execute(db).await?.rows_affected() == 1)
}
