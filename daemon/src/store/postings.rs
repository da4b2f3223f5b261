//! The tables of the word index. `search::index` gives their bytes a meaning.
//!
//! `postings` maps a key to a list. `unindexed` has the memories whose postings are out of date,
//! each with a stamp that changes whenever the memory does.

use std::ops::Range;

use ctxmgr_core::api::Memory;
use sqlx::types::Json;
use sqlx::{FromRow, QueryBuilder, SqlStr};

use super::sql::{Queries, params};
use super::{Db, Tx, embeddings, memories};
use crate::error::Result;

/// A key and its list.
pub type List = (i64, Vec<u8>);

/// Returns the lists that exist under these keys.
pub async fn lists(db: &mut Db, keys: &[i64]) -> Result<Vec<List>> {
    let sql = "SELECT p.key, list FROM json_each(?) CROSS JOIN postings p ON p.key = value";
    db.all(sql, params![Json(keys)]).await
}

/// Gives the lists in a range of keys to `take`, in order, until it answers false.
pub async fn scan(db: &mut Db, keys: Range<i64>, take: impl FnMut(List) -> bool) -> Result<()> {
    let sql = "SELECT key, list FROM postings WHERE key >= ? AND key < ? ORDER BY key";
    db.each(SqlStr::from_static(sql), params![keys.start, keys.end], take).await
}

/// Stores lists, and deletes those that are empty.
pub async fn save(db: &mut Db, lists: Vec<List>) -> Result<()> {
    let (empty, kept): (Vec<_>, Vec<_>) = lists.into_iter().partition(|(_, list)| list.is_empty());
    let empty: Vec<i64> = empty.into_iter().map(|(key, _)| key).collect();
    let sql = "DELETE FROM postings WHERE key IN (SELECT value FROM json_each(?))";
    db.run(sql, params![Json(empty)]).await?;
    if let rows @ 1.. = kept.len() {
        let mut sql = QueryBuilder::new("INSERT OR REPLACE INTO postings ");
        sql.push_values(kept, |mut row, (key, list)| {
            row.push_bind(key).push_bind(list);
        });
        db.insert_rows(sql, rows).await?;
    }
    Ok(())
}

/// Returns the highest `seq` of any memory, or 0.
pub async fn last_seq(db: &mut Db) -> Result<i64> {
    db.value("SELECT coalesce(max(seq), 0) FROM memories", params![]).await
}

/// Returns the `seq`s of the memories whose postings should be current.
pub async fn indexed(db: &mut Db) -> Result<Vec<i64>> {
    let sql = "SELECT json_group_array(seq) FROM memories
               WHERE seq NOT IN (SELECT memory FROM unindexed)";
    let Json(seqs) = db.value(sql, params![]).await?;
    Ok(seqs)
}

/// Returns how many memories wait to be indexed.
pub async fn unindexed_count(db: &mut Db) -> Result<usize> {
    let count: i64 = db.value("SELECT count(*) FROM unindexed", params![]).await?;
    Ok(count as usize)
}

/// Returns the highest `limit` unindexed `seq`s in a range, in ascending order, with their stamps.
pub async fn unindexed(db: &mut Db, seqs: Range<i64>, limit: usize) -> Result<Vec<(i64, i64)>> {
    let sql = "SELECT json_group_array(json_array(memory, stamp) ORDER BY memory) FROM (
                   SELECT * FROM unindexed WHERE memory >= ? AND memory < ?
                   ORDER BY memory DESC LIMIT ?)";
    let Json(stamps) = db.value(sql, params![seqs.start, seqs.end, limit as i64]).await?;
    Ok(stamps)
}

/// Returns the lowest `seq` from `from` on that waits to be indexed.
pub async fn first_unindexed(db: &mut Db, from: i64) -> Result<Option<i64>> {
    db.value("SELECT min(memory) FROM unindexed WHERE memory >= ?", params![from]).await
}

/// Notes that the postings of these memories are current.
pub async fn mark_indexed(db: &mut Db, seqs: &[i64]) -> Result<()> {
    let sql = "DELETE FROM unindexed WHERE memory IN (SELECT value FROM json_each(?))";
    db.run(sql, params![Json(seqs)]).await.map(drop)
}

/// Gives every unindexed memory a new stamp, so that what was read of it before no longer counts.
pub async fn restamp(db: &mut Db) -> Result<()> {
    db.run("UPDATE unindexed SET stamp = random()", params![]).await.map(drop)
}

/// The text from which a memory's terms are made.
#[derive(FromRow)]
pub struct Source {
    pub seq: i64,
    /// The `seq` of its project, or 0.
    pub project: u32,
    /// The memory without its content, or `None` if it was deleted.
    #[sqlx(json)]
    pub memory: Option<Memory>,
    pub content: String,
    /// The starts of the turns before and after an observation, which often makes sense only with
    /// them.
    #[sqlx(json)]
    pub neighbours: Vec<String>,
}

/// Gives the sources of these memories to `take`, in this order, until it answers false.
pub async fn sources(
    db: &mut Db,
    seqs: &[i64],
    neighbour_chars: usize,
    take: impl FnMut(Source) -> bool,
) -> Result<()> {
    let sql = "
        SELECT value AS seq, coalesce(p.seq, 0) AS project, coalesce(m.fields, 'null') AS memory,
               coalesce(m.content, '') AS content,
               (SELECT json_group_array(substr(n.content, 1, ?2)) FROM memories n
                WHERE m.kind = 'observation' AND +n.project_id IS m.project_id AND n.seq IN (
                    (SELECT max(seq) FROM memories
                     WHERE session_id = m.session_id AND kind = 'observation' AND seq < m.seq),
                    (SELECT min(seq) FROM memories
                     WHERE session_id = m.session_id AND kind = 'observation' AND seq > m.seq))
               ) AS neighbours
        FROM json_each(?1) LEFT JOIN memories m ON m.seq = value
        LEFT JOIN projects p ON p.id = m.project_id";
    db.each(SqlStr::from_static(sql), params![Json(seqs), neighbour_chars as i64], take).await
}

/// Rebuilds SQLite's indexes and the tables of lookups, empties the word index, and has every memory
/// embedded again. Returns the number of memories.
pub async fn discard_derived(tx: &mut Tx) -> Result<u64> {
    tx.changes.all_projects = true;
    tx.script(
        "REINDEX;
         DELETE FROM postings;
         DELETE FROM unindexed; INSERT INTO unindexed SELECT seq, random() FROM memories;
         DELETE FROM cues; INSERT OR IGNORE INTO cues SELECT cue, memory FROM derived_cues;
         DELETE FROM labels; INSERT OR IGNORE INTO labels SELECT * FROM derived_labels;
         UPDATE embeddings SET outdated = 1;",
    )
    .await?;
    let (mut after, mut count) = (0, 0);
    while let rows @ [.., last] = &memories::page(tx, None, after).await?[..] {
        (after, count) = (last.seq, count + rows.len() as u64);
        for row in rows {
            embeddings::request(tx, row.seq, &row.memory).await?;
        }
    }
    Ok(count)
}
