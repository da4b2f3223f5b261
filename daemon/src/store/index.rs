//! The full-text index. It holds nothing that cannot be rebuilt from the memories.

use std::collections::HashMap;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::hosts::payload::readable;
use ctxmgr_core::time;
use sqlx::query::QueryAs;
use sqlx::sqlite::SqliteArguments;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, Executor, Sqlite};

use super::memories::{self, MemoryRow, select};
use super::{Db, Reach, Tx, containing, embeddings, within_reach};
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

/// Erases the terms of what was deleted. FTS5's `secure-delete` would spare this, but it makes every
/// turn dearer as the store grows, and still leaves the starts of some terms behind.
pub async fn rewrite(db: &mut Db) -> Result<()> {
    sqlx::query("INSERT INTO memory_index (memory_index) VALUES ('rebuild')").execute(db).await?;
    Ok(())
}

/// Makes everything that is derived from the memories anew, and counts them.
pub async fn rebuild(tx: &mut Tx) -> Result<u64> {
    let definition =
        sqlx::query_scalar("SELECT sql FROM sqlite_schema WHERE name = 'memory_index'");
    let definition: String = definition.fetch_one(&mut **tx).await?;
    // Dropped, since a damaged index cannot be emptied.
    let script = format!(
        "DROP TABLE memory_index; {definition};
         REINDEX;
         DELETE FROM cues; INSERT OR IGNORE INTO cues SELECT cue, memory FROM derived_cues;
         DELETE FROM labels; INSERT OR IGNORE INTO labels SELECT * FROM derived_labels;
         DELETE FROM embeddings;"
    );
    (&mut **tx).execute(AssertSqlSafe(script)).await?;
    let (mut after, mut count) = (0, 0);
    while let rows @ [.., last] = &memories::page(tx, None, after).await?[..] {
        (after, count) = (last.seq, count + rows.len() as u64);
        refresh_each(tx, rows).await?;
        for row in rows {
            embeddings::request(tx, row.seq, &row.memory).await?;
        }
    }
    Ok(count)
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

/// Which memories a search may return.
pub struct Filter<'a> {
    pub reach: &'a Reach,
    /// Empty for every kind.
    pub kinds: Vec<Kind>,
    pub file: Option<&'a str>,
    pub origin: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub since: Option<i64>,
    pub until: Option<i64>,
    /// Only these, archived or not.
    pub among: Option<&'a [i64]>,
}

type Bound<'q, O> = QueryAs<'q, Sqlite, O, SqliteArguments>;

impl<'a> Filter<'a> {
    pub fn new(reach: &'a Reach) -> Self {
        Self {
            reach,
            kinds: Vec::new(),
            file: None,
            origin: None,
            branch: None,
            since: None,
            until: None,
            among: None,
        }
    }

    /// Binds `?1` to `?9` of [`passes_filter`].
    fn bind<O>(&self, query: Bound<'a, O>) -> Bound<'a, O> {
        let (everything, project) = self.reach.binds();
        let left_out =
            Kind::ALL.iter().filter(|kind| !self.kinds.is_empty() && !self.kinds.contains(kind));
        let left_out: String = left_out.map(|kind| format!("{kind} ")).collect();
        let query = query
            .bind(everything)
            .bind(project.map(str::to_owned))
            .bind(left_out)
            .bind(self.file.map(containing));
        let query = query.bind(self.origin.map(containing)).bind(self.branch);
        query.bind(self.since).bind(self.until).bind(self.among.map(Json))
    }
}

macro_rules! passes_filter {
    () => {
        concat!(
            within_reach!(),
            " AND iif(?9 IS NULL, NOT m.archived, m.seq IN (SELECT value FROM json_each(?9)))
              AND NOT instr(?3, m.kind)
              AND (?4 IS NULL OR m.content GLOB ?4
                   OR EXISTS (SELECT 1 FROM json_each(m.fields, '$.files') WHERE value GLOB ?4))
              AND (?5 IS NULL OR m.fields ->> 'origin' GLOB substr(?5, 2))
              AND (?6 IS NULL OR m.fields ->> 'branch' = ?6)
              AND (?7 IS NULL OR m.updated >= ?7) AND (?8 IS NULL OR m.updated <= ?8)"
        )
    };
}

/// The memories with any of the terms and their BM25 scores, best first. The weights are high
/// so that a word's first occurrence counts for most, which FTS5 has no other setting for.
pub async fn matches(
    db: &mut Db,
    filter: &Filter<'_>,
    terms: &[&str],
    limit: u32,
) -> Result<Vec<(i64, f64)>> {
    if terms.is_empty() {
        return Ok(Vec::new());
    }
    let quoted: Vec<String> =
        terms.iter().map(|t| format!("\"{}\"", t.replace('"', "\"\""))).collect();
    let query = sqlx::query_as(concat!(
        "SELECT m.seq, -bm25(memory_index, 4, 2, 1) AS score
         FROM memory_index CROSS JOIN memories m ON m.seq = memory_index.rowid
         WHERE memory_index MATCH ?10 AND ",
        passes_filter!(),
        " ORDER BY score DESC, m.seq DESC LIMIT ?11"
    ));
    Ok(filter.bind(query).bind(quoted.join(" OR ")).bind(limit).fetch_all(db).await?)
}

/// All memories that pass the filter: the curated ones, then the captured ones.
pub async fn eligible(db: &mut Db, filter: &Filter<'_>) -> Result<[Vec<i64>; 2]> {
    // One row, since each crosses between threads.
    let query = sqlx::query_as(concat!(
        "SELECT json_group_array(m.seq) FILTER (WHERE m.kind NOT IN ('observation', 'snapshot')),
                json_group_array(m.seq) FILTER (WHERE m.kind IN ('observation', 'snapshot'))
         FROM memories m INDEXED BY memories_in_reach WHERE ",
        passes_filter!()
    ));
    let (Json(curated), Json(captured)) = filter.bind(query).fetch_one(db).await?;
    Ok([curated, captured])
}
