//! The turns that wait for a model, what it has cost, and what it has proposed.

use sqlx::types::Json;

use super::memories::{MemoryRow, select};
use super::{Db, Reach};
use crate::fault::Result;

pub async fn enqueue(db: &mut Db, memory: i64, at: i64) -> Result<()> {
    let query = sqlx::query("INSERT INTO learning_turns (memory, since) VALUES (?, ?)");
    query.bind(memory).bind(at).execute(db).await?;
    Ok(())
}

pub async fn dequeue(db: &mut Db, memories: &[i64]) -> Result<()> {
    let sql = "DELETE FROM learning_turns WHERE memory IN (SELECT value FROM json_each(?))";
    sqlx::query(sql).bind(Json(memories)).execute(db).await?;
    Ok(())
}

pub async fn postpone(db: &mut Db, memories: &[i64], at: i64, failures: i64) -> Result<()> {
    let query = sqlx::query(
        "UPDATE learning_turns SET since = ?, failures = ?
         WHERE memory IN (SELECT value FROM json_each(?))",
    );
    query.bind(at).bind(failures).bind(Json(memories)).execute(db).await?;
    Ok(())
}

/// The waiting turns of one project that have failed equally often.
#[derive(sqlx::FromRow)]
pub struct Group {
    pub project: String,
    pub failures: i64,
    pub turns: i64,
    pub since: i64,
}

/// The least failed first, then the oldest. A turn without a project waits for its session's binding.
pub async fn groups(db: &mut Db) -> Result<Vec<Group>> {
    let query = sqlx::query_as(
        "SELECT m.project_id AS project, failures, count(*) AS turns, min(since) AS since
         FROM learning_turns CROSS JOIN memories m ON m.seq = memory
         WHERE m.project_id IS NOT NULL GROUP BY 1, 2 ORDER BY 2, 4",
    );
    Ok(query.fetch_all(db).await?)
}

/// Oldest first.
pub async fn turns(db: &mut Db, group: &Group, limit: usize) -> Result<Vec<MemoryRow>> {
    let query = sqlx::query_as(select!(
        "WHERE m.seq IN (SELECT memory FROM learning_turns WHERE failures = ?)
           AND +m.project_id = ? ORDER BY m.seq LIMIT ?"
    ));
    Ok(query.bind(group.failures).bind(&group.project).bind(limit as i64).fetch_all(db).await?)
}

/// Tokens and calls.
pub async fn usage(db: &mut Db, day: i64) -> Result<(u64, u64)> {
    let query = sqlx::query_as("SELECT tokens, calls FROM learning_usage WHERE day = ?");
    Ok(query.bind(day).fetch_optional(db).await?.unwrap_or_default())
}

pub async fn charge(db: &mut Db, day: i64, tokens: i64, calls: i64) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO learning_usage VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET tokens = tokens + ?2, calls = calls + ?3",
    );
    query.bind(day).bind(tokens).bind(calls).execute(db).await?;
    Ok(())
}

/// The proposals, whatever their verdict, that name any of these observations as a source.
pub async fn proposals_from(db: &mut Db, turns: &[&String]) -> Result<Vec<MemoryRow>> {
    let query = sqlx::query_as(select!(
        "WHERE m.seq IN (
            SELECT seq FROM memories INDEXED BY memories_proposals
            WHERE fields ->> '$.details.proposedKind' IS NOT NULL AND EXISTS (
                SELECT 1 FROM json_each(fields, '$.details.sourceTurns')
                WHERE value IN (SELECT value FROM json_each(?))))"
    ));
    Ok(query.bind(Json(turns)).fetch_all(db).await?)
}

/// The title and first words of what a project has learned, been told or been proposed, newest first.
pub async fn known(db: &mut Db, project: &str) -> Result<Vec<(String, String)>> {
    let query = sqlx::query_as(
        "SELECT fields ->> 'title', substr(content, 1, 600) FROM memories WHERE seq IN (
            SELECT seq FROM memories
            WHERE project_id = ?1 AND kind IN ('convention', 'working-note', 'tool-hint')
            UNION SELECT seq FROM memories INDEXED BY memories_proposals
                  WHERE fields ->> '$.details.proposedKind' IS NOT NULL AND project_id = ?1
            UNION SELECT seq FROM memories INDEXED BY memories_proposed_rules
                  WHERE fields ->> '$.details.proposedRule' IS NOT NULL AND project_id = ?1)
         ORDER BY seq DESC LIMIT 2000",
    );
    Ok(query.bind(project).fetch_all(db).await?)
}

/// The oldest replies that wait for review.
pub async fn card_candidates(db: &mut Db, reach: &Reach) -> Result<Vec<MemoryRow>> {
    let (everything, project) = reach.binds();
    let query = sqlx::query_as(select!(
        "WHERE m.seq IN (
            SELECT seq FROM memories INDEXED BY memories_in_review
            WHERE fields ->> 'draft' IS NOT NULL AND project_id IS NOT NULL
              AND (?1 OR project_id = ?2) AND fields ->> '$.details.proposedKind' IS NULL
              AND fields ->> '$.details.proposedRule' IS NULL
            ORDER BY seq LIMIT 200)
         ORDER BY m.seq"
    ));
    Ok(query.bind(everything).bind(project).fetch_all(db).await?)
}
