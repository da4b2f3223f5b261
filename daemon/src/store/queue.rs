//! What makes replay safe: read positions, applied calls, and the lines that were set aside.

use ctxmgr_core::api::SetAsideLine;
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::time;

use super::Db;
use crate::fault::Result;
use crate::position::Position;

pub async fn position(db: &mut Db, file: &str) -> Result<Position> {
    let query = sqlx::query_as("SELECT * FROM queue_positions WHERE file = ?");
    Ok(query.bind(file).fetch_optional(db).await?.unwrap_or_default())
}

pub async fn set_position(db: &mut Db, file: &str, position: &Position) -> Result<()> {
    let query = sqlx::query("INSERT OR REPLACE INTO queue_positions VALUES (?, ?, ?)");
    query.bind(file).bind(position.offset as i64).bind(&position.fingerprint).execute(db).await?;
    Ok(())
}

pub async fn drop_position(db: &mut Db, file: &str) -> Result<()> {
    sqlx::query("DELETE FROM queue_positions WHERE file = ?").bind(file).execute(db).await?;
    Ok(())
}

/// False if a call with this id has been applied before.
pub async fn claim_call(db: &mut Db, id: &str) -> Result<bool> {
    let query = sqlx::query("INSERT OR IGNORE INTO applied_calls VALUES (?)");
    Ok(query.bind(id).execute(db).await?.rows_affected() == 1)
}

pub async fn set_aside(
    db: &mut Db,
    id: &str,
    reason: &Redacted<String>,
    text: &Redacted<String>,
) -> Result<()> {
    let query = sqlx::query("INSERT OR IGNORE INTO set_aside VALUES (?, ?, ?, ?)");
    query.bind(id).bind(time::now()).bind(&**reason).bind(&**text).execute(db).await?;
    Ok(())
}

pub async fn list_set_aside(db: &mut Db) -> Result<Vec<SetAsideLine>> {
    let sql = "SELECT at, reason, text FROM set_aside ORDER BY rowid DESC LIMIT 200";
    let rows = sqlx::query_as(sql).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(at, reason, text)| SetAsideLine { at, reason, text }).collect())
}

pub async fn clear_set_aside(db: &mut Db) -> Result<u64> {
    Ok(sqlx::query("DELETE FROM set_aside").execute(db).await?.rows_affected())
}

pub async fn has_call(db: &mut Db, id: &str) -> Result<bool> {
    let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM applied_calls WHERE id = ?)");
    Ok(query.bind(id).fetch_one(db).await?)
}
