use std::collections::HashSet;

use sqlx::types::Json;

use super::Db;
use crate::fault::Result;

pub async fn given(db: &mut Db, session: i64) -> Result<HashSet<String>> {
    let query = sqlx::query_scalar("SELECT item FROM deliveries WHERE session = ?");
    Ok(query.bind(session).fetch_all(db).await?.into_iter().collect())
}

pub async fn record(db: &mut Db, session: i64, items: &[String], at: i64) -> Result<()> {
    let query =
        sqlx::query("INSERT OR IGNORE INTO deliveries SELECT ?, value, ? FROM json_each(?)");
    query.bind(session).bind(at).bind(Json(items)).execute(db).await?;
    Ok(())
}

pub async fn clear_until(db: &mut Db, session: i64, at: i64) -> Result<()> {
    let query = sqlx::query("DELETE FROM deliveries WHERE session = ? AND at <= ?");
    query.bind(session).bind(at).execute(db).await?;
    Ok(())
}

/// The keys that any session has been given.
pub async fn keys(db: &mut Db) -> Result<Vec<String>> {
    Ok(sqlx::query_scalar("SELECT DISTINCT item FROM deliveries").fetch_all(db).await?)
}

pub async fn remove(db: &mut Db, keys: &[String]) -> Result<()> {
    let query =
        sqlx::query("DELETE FROM deliveries WHERE item IN (SELECT value FROM json_each(?))");
    query.bind(Json(keys)).execute(db).await?;
    Ok(())
}
