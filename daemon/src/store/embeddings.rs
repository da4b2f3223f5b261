use ctxmgr_core::api::Memory;
use ctxmgr_core::ids;

use super::{Db, Tx};
use crate::fault::Result;

/// Has a memory embedded again if its text has changed.
pub(super) async fn request(tx: &mut Tx, seq: i64, memory: &Memory) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO embeddings VALUES (?1, ?2, ?3, NULL)
         ON CONFLICT DO UPDATE SET digest = ?2, parts = NULL WHERE digest <> ?2",
    );
    let text = format!("{}\n{}", memory.title, memory.content);
    let query = query.bind(seq).bind(ids::digest(&text)).bind(memory.kind.is_curated());
    if query.execute(&mut **tx).await?.rows_affected() > 0 {
        tx.stale.memories.push((seq, text));
    }
    Ok(())
}

#[derive(sqlx::FromRow)]
pub struct Due {
    pub memory: i64,
    digest: String,
    pub curated: bool,
    pub title: String,
    pub content: String,
}

/// Curated before captured, and newest first.
pub async fn next_due(db: &mut Db) -> Result<Option<Due>> {
    let query = sqlx::query_as(
        "SELECT memory, digest, curated, fields ->> 'title' AS title, content
         FROM embeddings INDEXED BY embeddings_due CROSS JOIN memories ON seq = memory
         WHERE parts IS NULL ORDER BY curated DESC, memory DESC LIMIT 1",
    );
    Ok(query.fetch_optional(db).await?)
}

pub async fn due_count(db: &mut Db) -> Result<u64> {
    Ok(sqlx::query_scalar("SELECT count(*) FROM embeddings WHERE parts IS NULL")
        .fetch_one(db)
        .await?)
}

/// False if the memory has changed or gone in the meantime.
pub async fn save(db: &mut Db, due: &Due, parts: &[u8]) -> Result<bool> {
    let query = sqlx::query("UPDATE embeddings SET parts = ? WHERE memory = ? AND digest = ?");
    Ok(query.bind(parts).bind(due.memory).bind(&due.digest).execute(db).await?.rows_affected() == 1)
}

pub async fn page(db: &mut Db, after: i64) -> Result<Vec<(i64, Vec<u8>)>> {
    let sql = "SELECT memory, parts FROM embeddings WHERE memory > ? AND parts IS NOT NULL ORDER BY memory LIMIT 500";
    Ok(sqlx::query_as(sql).bind(after).fetch_all(db).await?)
}
