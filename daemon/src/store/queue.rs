//! What makes replay safe: read positions, applied calls, and the lines that were set aside.

use ctxmgr_core::api::SetAsideLine;
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::time;
use sqlx::sqlite::SqliteRow;
use sqlx::{FromRow, Row};

use super::sql::{Queries, params};
use super::{Db, Tx};
use crate::error::Result;
use crate::policy::Admitted;
use crate::system::position::Position;

/// Returns how far a queue file has been read. For an unknown file that is its start.
pub async fn position(db: &mut Db, file: &str) -> Result<Position> {
    let sql = "SELECT * FROM queue_positions WHERE file = ?";
    Ok(db.first(sql, params![file]).await?.unwrap_or_default())
}

/// Records how far a queue file has been read.
pub async fn set_position(db: &mut Db, file: &str, position: &Position) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO queue_positions VALUES (?, ?, ?)";
    db.run(sql, params![file, position.offset as i64, position.fingerprint]).await.map(drop)
}

/// Deletes the read position of a queue file.
pub async fn drop_position(db: &mut Db, file: &str) -> Result<()> {
    db.run("DELETE FROM queue_positions WHERE file = ?", params![file]).await.map(drop)
}

/// Records that a call is applied. Returns false if one with this id has been applied before.
pub async fn claim_call(db: &mut Db, id: &str) -> Result<bool> {
    let sql = "INSERT OR IGNORE INTO applied_calls VALUES (?)";
    Ok(db.run(sql, params![id]).await? == 1)
}

/// Stores a queue line that cannot be applied, unless one with this id is stored already.
pub async fn set_aside(
    db: &mut Db,
    id: &str,
    reason: &Redacted<String>,
    text: &Admitted<String>,
) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO set_aside VALUES (?, ?, ?, ?)";
    db.run(sql, params![id, time::now(), &**reason, &**text]).await.map(drop)
}

/// Returns the latest lines that were set aside, newest first.
pub async fn list_set_aside(db: &mut Db) -> Result<Vec<SetAsideLine>> {
    let sql = "SELECT at, reason, text FROM set_aside ORDER BY rowid DESC LIMIT 200";
    let rows = db.all(sql, params![]).await?;
    Ok(rows.into_iter().map(|(at, reason, text)| SetAsideLine { at, reason, text }).collect())
}

/// Deletes the lines that were set aside, and counts them.
pub async fn clear_set_aside(tx: &mut Tx) -> Result<u64> {
    tx.changes.erased = true;
    tx.run("DELETE FROM set_aside", params![]).await
}

/// Returns whether a call with this id has been applied.
pub async fn has_call(db: &mut Db, id: &str) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM applied_calls WHERE id = ?)";
    db.value(sql, params![id]).await
}

impl FromRow<'_, SqliteRow> for Position {
    fn from_row(row: &SqliteRow) -> sqlx::Result<Self> {
        Ok(Self { offset: row.try_get("offset")?, fingerprint: row.try_get("fingerprint")? })
    }
}
