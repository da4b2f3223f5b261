use std::collections::HashSet;

use super::Db;
use super::sql::{Json, params};
use crate::error::Result;

pub fn given(db: &mut Db, session: i64) -> Result<HashSet<String>> {
    let sql = "SELECT item FROM deliveries WHERE session = ?";
    Ok(db.all(sql, params![session])?.into_iter().collect())
}

pub fn record(db: &mut Db, session: i64, items: &[String], at: i64) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO deliveries SELECT ?, value, ? FROM json_each(?)";
    db.run(sql, params![session, at, Json(items)])?;
    Ok(())
}

/// Those that lie in the future were made before the clock was put back, and go too.
pub fn clear_until(db: &mut Db, session: i64, at: i64) -> Result<()> {
    let sql = "DELETE FROM deliveries WHERE session = ? AND (at <= ? OR at > ?)";
    db.run(sql, params![session, at, ctxmgr_core::time::now()])?;
    Ok(())
}

/// The keys that any session has been given.
pub fn keys(db: &mut Db) -> Result<Vec<String>> {
    db.all("SELECT DISTINCT item FROM deliveries", [])
}

pub fn remove(db: &mut Db, keys: &[String]) -> Result<()> {
    let sql = "DELETE FROM deliveries WHERE item IN (SELECT value FROM json_each(?))";
    db.run(sql, params![Json(keys)])?;
    Ok(())
}

/// The id of the memory that a delivered key stands for.
pub fn memory_id(key: &str) -> &str {
    key.rsplit_once('@').map_or(key, |(id, _)| id)
}
