//! The full-text index. It holds nothing that cannot be rebuilt from the memories.

use std::collections::HashMap;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::hosts::payload::readable;
use ctxmgr_core::time;
use sqlx::types::Json;
use sqlx::{FromRow, Row};

use super::memories::{MemoryRow, select};
use super::{Db, Reach, within_reach};
use crate::fault::Result;
use crate::recall::terms;

/// Indexes a memory that was stored or changed, and the turns next to it.
pub(super) async fn refresh(
    db: &mut Db,
    seq: i64,
    project: Option<&str>,
    memory: &Memory,
) -> Result<()> {
    let neighbours = neighbours(db, seq, project, memory).await?;
    write(db, seq, memory, &neighbours).await?;
    refresh_each(db, &neighbours).await
}

pub(super) async fn remove(db: &mut Db, row: &MemoryRow) -> Result<()> {
    sqlx::query("DELETE FROM memory_index WHERE rowid = ?").bind(row.seq).execute(&mut *db).await?;
    let neighbours = neighbours(db, row.seq, row.project_id.as_deref(), &row.memory).await?;
    refresh_each(db, &neighbours).await
}

/// Secure deletion leaves the start of a term behind if it marks where a page of the index begins.
pub async fn rewrite(db: &mut Db) -> Result<()> {
    sqlx::query("INSERT INTO memory_index (memory_index) VALUES ('rebuild')").execute(db).await?;
    Ok(())
}

async fn refresh_each(db: &mut Db, rows: &[MemoryRow]) -> Result<()> {
    for row in rows {
        let neighbours = neighbours(db, row.seq, row.project_id.as_deref(), &row.memory).await?;
        write(db, row.seq, &row.memory, &neighbours).await?;
    }
    Ok(())
}

/// A turn often makes sense only with the one before or after it.
async fn neighbours(
    db: &mut Db,
    seq: i64,
    project: Option<&str>,
    memory: &Memory,
) -> Result<Vec<MemoryRow>> {
    let (Kind::Observation, Some(session)) = (memory.kind, &memory.session_id) else {
        return Ok(Vec::new());
    };
    let query = sqlx::query_as(select!(
        "WHERE +m.project_id IS ?3 AND m.seq IN (
            (SELECT max(seq) FROM memories WHERE session_id = ?1 AND kind = 'observation' AND seq < ?2),
            (SELECT min(seq) FROM memories WHERE session_id = ?1 AND kind = 'observation' AND seq > ?2))"
    ));
    Ok(query.bind(session).bind(seq).bind(project).fetch_all(db).await?)
}

async fn write(db: &mut Db, seq: i64, memory: &Memory, neighbours: &[MemoryRow]) -> Result<()> {
    const NEIGHBOUR_BYTES: usize = 600;
    let date = match memory.kind {
        Kind::Observation => time::format(memory.created, "%-d %B %Y"),
        _ => String::new(),
    };
    let details = ["relatedSymbols", "alternativesRejected", "what", "prompt"];
    let details: Vec<String> =
        details.iter().filter_map(|key| memory.details.get(*key)).map(readable).collect();
    // A short prompt is its observation's title already.
    let details = details.iter().filter(|text| **text != memory.title);
    let body = [&memory.content, &memory.folder, &date]
        .into_iter()
        .chain(memory.tags.iter().chain(&memory.files))
        .chain(details)
        .map(String::as_str);
    let around = neighbours.iter().map(|row| &row.memory.content);
    let around = around.map(|text| &text[..text.floor_char_boundary(NEIGHBOUR_BYTES)]);
    sqlx::query(
        "INSERT OR REPLACE INTO memory_index (rowid, title, body, neighbours) VALUES (?, ?, ?, ?)",
    )
    .bind(seq)
    .bind(terms::for_index([memory.title.as_str()]))
    .bind(terms::for_index(body))
    .bind(terms::for_index(around))
    .execute(db)
    .await?;
    Ok(())
}

/// In how many memories each term occurs, leaving out those in none; and about how many
/// memories there are.
pub async fn frequencies(db: &mut Db, terms: &[&str]) -> Result<(HashMap<String, i64>, i64)> {
    let rows: Vec<(String, i64, i64)> = sqlx::query_as(
        "SELECT term, doc, (SELECT max(seq) FROM memories)
         FROM json_each(?) CROSS JOIN memory_terms ON term = value",
    )
    .bind(Json(terms))
    .fetch_all(db)
    .await?;
    let total = rows.first().map_or(0, |row| row.2);
    Ok((rows.into_iter().map(|(term, count, _)| (term, count)).collect(), total))
}

/// The memories with any of the terms and their BM25 scores, best first.
pub async fn matches(
    db: &mut Db,
    reach: &Reach,
    kinds: &[Kind],
    terms: &[&str],
    limit: u32,
) -> Result<Vec<(MemoryRow, f64)>> {
    if terms.is_empty() {
        return Ok(Vec::new());
    }
    let quoted: Vec<String> =
        terms.iter().map(|t| format!("\"{}\"", t.replace('"', "\"\""))).collect();
    let (everything, project) = reach.binds();
    let rows = sqlx::query(select!(
        content = "best.score, m.content",
        "JOIN (SELECT m.seq, -bm25(memory_index, 2, 1, 0.5) AS score
               FROM memory_index CROSS JOIN memories m ON m.seq = memory_index.rowid
               WHERE memory_index MATCH ?3 AND NOT m.archived
                 AND (?5 = '[]' OR m.kind IN (SELECT value FROM json_each(?5))) AND ",
        within_reach!(),
        " ORDER BY score DESC, m.updated DESC LIMIT ?4) best ON best.seq = m.seq
         ORDER BY best.score DESC, m.updated DESC"
    ))
    .bind(everything)
    .bind(project)
    .bind(quoted.join(" OR "))
    .bind(limit)
    .bind(Json(kinds))
    .fetch_all(db)
    .await?;
    rows.iter().map(|row| Ok((MemoryRow::from_row(row)?, row.try_get("score")?))).collect()
}
