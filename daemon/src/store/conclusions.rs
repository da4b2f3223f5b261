//! The sessions that have yet to be read for conclusions, and the requests that were found in them.

use sqlx::FromRow;
use sqlx::types::Json;

use super::memories::{MemoryRow, select};
use super::sessions::SessionRow;
use super::sql::{Queries, params};
use super::{Db, Tx};
use crate::error::Result;

/// A session with turns that have not been read.
#[derive(FromRow)]
pub struct Due {
    #[sqlx(flatten)]
    pub session: SessionRow,
    /// The turns that ended before this time have been read.
    pub since: i64,
    /// A person has corrected something that the session's snapshot may quote.
    pub is_corrected: bool,
    requests: i64,
}

/// Asks for a session's turns from a time on to be read.
pub async fn request(tx: &mut Tx, session: i64, since: i64) -> Result<()> {
    tx.changes.conclusions = true;
    let sql = "INSERT INTO unconcluded (session, since) VALUES (?, ?)
         ON CONFLICT DO UPDATE SET since = min(since, excluded.since), requests = requests + 1";
    tx.run(sql, params![session, since]).await.map(drop)
}

/// Works like [`request`], after a person has corrected something that the session said.
pub async fn request_after_correction(tx: &mut Tx, session: i64, since: i64) -> Result<()> {
    request(tx, session, since).await?;
    let sql = "UPDATE unconcluded SET is_corrected = 1 WHERE session = ?";
    tx.run(sql, params![session]).await.map(drop)
}

/// Returns the session to read next, which is the one with the latest unread turns.
pub async fn next_due(db: &mut Db) -> Result<Option<Due>> {
    let sql = "SELECT * FROM (SELECT * FROM unconcluded ORDER BY since DESC, session DESC LIMIT 1)
         JOIN sessions ON seq = session";
    db.first(sql, params![]).await
}

/// Returns how many sessions wait to be read.
pub async fn due_count(db: &mut Db) -> Result<u64> {
    db.value("SELECT count(*) FROM unconcluded", params![]).await
}

/// Notes that a session has been read. Returns false if it is gone or has changed meanwhile.
pub async fn finish(db: &mut Db, due: &Due) -> Result<bool> {
    let sql = "DELETE FROM unconcluded WHERE session = ? AND requests = ?";
    Ok(db.run(sql, params![due.session.seq, due.requests]).await? == 1)
}

/// Returns a session's conclusions whose discussions went on to a time or later, oldest first.
pub async fn of_session(db: &mut Db, session_id: &str, since: i64) -> Result<Vec<MemoryRow>> {
    let sql = select!(
        "WHERE m.session_id = ? AND m.kind = 'conclusion' AND +m.updated >= ? ORDER BY m.created"
    );
    db.all(sql, params![session_id, since]).await
}

/// Returns the words of the rules that were stated in a session, and have since had a verdict.
pub async fn judged_rules(db: &mut Db, session_id: &str) -> Result<Vec<String>> {
    let sql = "SELECT content FROM memories INDEXED BY memories_withheld
         WHERE session_id = ? AND fields ->> 'withheld' IS NOT NULL
           AND fields ->> '$.details.proposedRule' IS NOT NULL AND fields ->> 'muted'";
    db.column(sql, params![session_id]).await
}

/// Returns the replies to the prompt that a session had at a time.
pub async fn replies_to(db: &mut Db, session_id: &str, at: i64) -> Result<Vec<MemoryRow>> {
    let sql = select!(
        "WHERE m.session_id = ? AND m.kind = 'observation'
           AND ? BETWEEN m.fields ->> '$.details.startedAt' AND m.created"
    );
    db.all(sql, params![session_id, at]).await
}

/// Returns the hashed subjects of what a project's other sessions have asked for, latest first.
pub async fn requests_elsewhere(db: &mut Db, session: &SessionRow) -> Result<Vec<(i64, Vec<u32>)>> {
    let sql = "SELECT json_group_array(json_array(session, json(terms))) FROM (
         SELECT session, terms FROM requests WHERE project_id = ? AND session <> ? ORDER BY at DESC LIMIT 1000)";
    let Json(rows) = db.value(sql, params![session.project_id, session.seq]).await?;
    Ok(rows)
}

/// Records the times and hashed subjects of what a session has asked for.
pub async fn note_requests(
    db: &mut Db,
    session: &SessionRow,
    requests: &[(i64, &[u32])],
) -> Result<()> {
    let sql =
        "INSERT OR IGNORE INTO requests SELECT ?, value -> 1, ?, value ->> 0 FROM json_each(?)";
    db.run(sql, params![session.seq, session.project_id, Json(requests)]).await.map(drop)
}

/// Deletes the record of what a session has asked for.
pub async fn drop_requests(db: &mut Db, session: i64) -> Result<()> {
    db.run("DELETE FROM requests WHERE session = ?", params![session]).await.map(drop)
}
