//! Which items each session has been given, so that none is injected twice.

use std::collections::HashSet;

use sqlx::types::Json;

use super::Db;
use super::sql::{Queries, params};
use crate::error::Result;

/// Returns the keys of the items that a session has been given.
pub async fn given(db: &mut Db, session: i64) -> Result<HashSet<String>> {
    let sql = "SELECT item FROM deliveries WHERE session = ?";
    Ok(db.column(sql, params![session]).await?.into_iter().collect())
}

/// Records that a session was given these items. An earlier record of an item is kept.
pub async fn record(db: &mut Db, session: i64, items: &[String], at: i64) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO deliveries SELECT ?, value, ? FROM json_each(?)";
    db.run(sql, params![session, at, Json(items)]).await.map(drop)
}

/// Deletes a session's deliveries up to a time. Those dated in the future were made before the
/// clock was put back, and are deleted too.
pub async fn clear_until(db: &mut Db, session: i64, at: i64) -> Result<()> {
    let sql = "DELETE FROM deliveries WHERE session = ? AND (at <= ? OR at > ?)";
    db.run(sql, params![session, at, ctxmgr_core::time::now()]).await.map(drop)
}

/// Returns the keys that any session has been given.
pub async fn keys(db: &mut Db) -> Result<Vec<String>> {
    db.column("SELECT DISTINCT item FROM deliveries", params![]).await
}

/// Deletes the deliveries with these keys from all sessions.
pub async fn remove(db: &mut Db, keys: &[String]) -> Result<()> {
    let sql = "DELETE FROM deliveries WHERE item IN (SELECT value FROM json_each(?))";
    db.run(sql, params![Json(keys)]).await.map(drop)
}

/// Returns the id of the memory that a delivered key stands for.
pub fn memory_id(key: &str) -> &str {
    key.rsplit_once('@').map_or(key, |(id, _)| id)
}
