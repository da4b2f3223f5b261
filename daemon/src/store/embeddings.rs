//! The stored embeddings, and the memories that wait for one.

use ctxmgr_core::api::Memory;
use ctxmgr_core::ids;
use sqlx::FromRow;
use sqlx::types::Json;

use super::sql::{Queries, params};
use super::{Db, Tx};
use crate::error::Result;

/// Queues a memory for embedding if its text is new or has changed.
pub(super) async fn request(tx: &mut Tx, seq: i64, memory: &Memory) -> Result<()> {
    let sql = "INSERT INTO embeddings VALUES (?1, ?2, ?3, NULL, 0)
         ON CONFLICT DO UPDATE SET digest = ?2, parts = NULL WHERE digest <> ?2";
    let text = format!("{}\n{}", memory.title, memory.content);
    if tx.run(sql, params![seq, ids::digest(&text), memory.kind.is_curated()]).await? > 0 {
        tx.changes.memories.push((seq, text));
    }
    Ok(())
}

/// A memory that waits to be embedded.
#[derive(FromRow)]
pub struct Due {
    pub memory: i64,
    digest: String,
    pub curated: bool,
    pub title: String,
    pub content: String,
    /// The prompt that opened a conclusion's discussion. A later prompt is often most like that.
    pub opening: Option<String>,
}

/// Returns the next memory to embed. Curated ones come before captured ones, and newest first.
pub async fn next_due(db: &mut Db) -> Result<Option<Due>> {
    let sql = "SELECT memory, digest, curated, fields ->> 'title' AS title, content,
                iif(kind = 'conclusion', fields ->> '$.details.prompt') AS opening
         FROM embeddings INDEXED BY embeddings_due CROSS JOIN memories ON seq = memory
         WHERE parts IS NULL OR outdated ORDER BY curated DESC, memory DESC LIMIT 1";
    db.first(sql, params![]).await
}

/// Returns how many memories wait to be embedded.
pub async fn due_count(db: &mut Db) -> Result<u64> {
    db.value("SELECT count(*) FROM embeddings WHERE parts IS NULL OR outdated", params![]).await
}

/// Stores a memory's embedding. Returns false if the memory has changed or gone in the meantime.
pub async fn save(db: &mut Db, due: &Due, parts: &[u8]) -> Result<bool> {
    let sql = "UPDATE embeddings SET parts = ?, outdated = 0 WHERE memory = ? AND digest = ?";
    Ok(db.run(sql, params![parts, due.memory, due.digest]).await? == 1)
}

/// Returns the next page of embeddings, whose memory's `seq` is above `after`.
pub async fn page(db: &mut Db, after: i64) -> Result<Vec<(i64, Vec<u8>)>> {
    let sql = "SELECT memory, parts FROM embeddings WHERE memory > ? AND parts IS NOT NULL
         ORDER BY memory LIMIT 500";
    db.all(sql, params![after]).await
}

/// Returns the embeddings of these memories, leaving out those that have none yet.
pub async fn of(db: &mut Db, seqs: &[i64]) -> Result<Vec<(i64, Vec<u8>)>> {
    let sql = "SELECT memory, parts FROM embeddings
               WHERE memory IN (SELECT value FROM json_each(?)) AND parts IS NOT NULL";
    db.all(sql, params![Json(seqs)]).await
}
