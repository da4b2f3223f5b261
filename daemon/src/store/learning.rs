//! The turns that wait for a model, what it has cost, and what it has proposed.

use ctxmgr_core::api::Kind;
use sqlx::FromRow;
use sqlx::types::Json;

use super::memories::{MemoryRow, select};
use super::sql::{Queries, params};
use super::{Db, Tx, Visibility};
use crate::error::Result;

/// Queues an observation for the model.
pub async fn enqueue(tx: &mut Tx, memory: i64, at: i64) -> Result<()> {
    tx.changes.learning = true;
    let sql = "INSERT INTO learning_turns (memory, since) VALUES (?, ?)";
    tx.run(sql, params![memory, at]).await.map(drop)
}

/// Takes observations out of the queue.
pub async fn dequeue(db: &mut Db, memories: &[i64]) -> Result<()> {
    let sql = "DELETE FROM learning_turns WHERE memory IN (SELECT value FROM json_each(?))";
    db.run(sql, params![Json(memories)]).await.map(drop)
}

/// Restarts the wait of queued observations at `at`, and sets their count of failures.
pub async fn postpone(db: &mut Db, memories: &[i64], at: i64, failures: i64) -> Result<()> {
    let sql = "UPDATE learning_turns SET since = ?, failures = ?
         WHERE memory IN (SELECT value FROM json_each(?))";
    db.run(sql, params![at, failures, Json(memories)]).await.map(drop)
}

/// The waiting turns of one project that have failed equally often.
#[derive(FromRow)]
pub struct Group {
    pub project: String,
    pub failures: i64,
    pub turns: i64,
    pub since: i64,
}

/// Returns the groups with the fewest failures first, and then the oldest. A turn without a project
/// is left out until its session is bound.
pub async fn groups(db: &mut Db) -> Result<Vec<Group>> {
    let sql = "SELECT m.project_id AS project, failures, count(*) AS turns, min(since) AS since
         FROM learning_turns CROSS JOIN memories m ON m.seq = memory
         WHERE m.project_id IS NOT NULL GROUP BY 1, 2 ORDER BY 2, 4";
    db.all(sql, params![]).await
}

/// Returns the observations of a group, oldest first.
pub async fn turns(db: &mut Db, group: &Group, limit: usize) -> Result<Vec<MemoryRow>> {
    let sql = select!(
        "WHERE m.seq IN (SELECT memory FROM learning_turns WHERE failures = ?)
           AND +m.project_id = ? ORDER BY m.seq LIMIT ?"
    );
    db.all(sql, params![group.failures, group.project, limit as i64]).await
}

/// Returns the tokens and calls that were used on a day.
pub async fn usage(db: &mut Db, day: i64) -> Result<(u64, u64)> {
    let sql = "SELECT tokens, calls FROM learning_usage WHERE day = ?";
    Ok(db.first(sql, params![day]).await?.unwrap_or_default())
}

/// Adds to a day's tokens and calls.
pub async fn charge(db: &mut Db, day: i64, tokens: i64, calls: i64) -> Result<()> {
    let sql = "INSERT INTO learning_usage VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET tokens = tokens + ?2, calls = calls + ?3";
    db.run(sql, params![day, tokens, calls]).await.map(drop)
}

/// Returns the proposals, whatever their verdict, that name any of these observations as a source.
pub async fn proposals_from(db: &mut Db, turns: &[&String]) -> Result<Vec<MemoryRow>> {
    let sql = select!(
        "WHERE m.seq IN (
            SELECT seq FROM memories INDEXED BY memories_proposals
            WHERE fields ->> '$.details.proposedKind' IS NOT NULL AND EXISTS (
                SELECT 1 FROM json_each(fields, '$.details.sourceTurns')
                WHERE value IN (SELECT value FROM json_each(?))))"
    );
    db.all(sql, params![Json(turns)]).await
}

/// Returns the title and first words of each memory that a project has learned, been told or been
/// proposed, newest first.
pub async fn known(db: &mut Db, project: &str) -> Result<Vec<(String, String)>> {
    let sql = "SELECT fields ->> 'title', substr(content, 1, 600) FROM memories WHERE seq IN (
            SELECT seq FROM memories
            WHERE project_id = ?1 AND kind IN (SELECT value FROM json_each(?2))
            UNION SELECT seq FROM memories INDEXED BY memories_proposals
                  WHERE fields ->> '$.details.proposedKind' IS NOT NULL AND project_id = ?1
            UNION SELECT seq FROM memories INDEXED BY memories_proposed_rules
                  WHERE fields ->> '$.details.proposedRule' IS NOT NULL AND project_id = ?1)
         ORDER BY seq DESC LIMIT 2000";
    db.all(sql, params![project, Json(Kind::having(|kind| kind.is_learned))]).await
}

/// Returns the oldest replies that wait for review.
pub async fn card_candidates(db: &mut Db, visibility: &Visibility) -> Result<Vec<MemoryRow>> {
    let (everything, project) = visibility.binds();
    let sql = select!(
        "WHERE m.seq IN (
            SELECT seq FROM memories INDEXED BY memories_in_review
            WHERE fields ->> 'draft' IS NOT NULL AND project_id IS NOT NULL
              AND (?1 OR project_id = ?2) AND fields ->> '$.details.proposedKind' IS NULL
              AND fields ->> '$.details.proposedRule' IS NULL
              AND fields ->> '$.details.disagreeing' IS NULL AND kind = 'observation'
            ORDER BY seq LIMIT 200)
         ORDER BY m.seq"
    );
    db.all(sql, params![everything, project]).await
}
