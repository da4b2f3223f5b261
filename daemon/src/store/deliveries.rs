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
