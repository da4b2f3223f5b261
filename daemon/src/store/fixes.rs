//! The events that fixes are made from.

use ctxmgr_core::event::Event;
use sqlx::types::Json;

use super::Db;
use super::memories::{MemoryRow, select};
use super::sql::{Queries, params};
use super::timeline::Entry;
use crate::error::Result;

/// Returns a session's latest failures between two times whose error names a cause, newest first.
pub async fn with_cause(
    db: &mut Db,
    session: i64,
    (since, until): (i64, i64),
    limit: usize,
) -> Result<Vec<Entry>> {
    let sql = "SELECT * FROM timeline INDEXED BY timeline_causes
         WHERE session = ? AND at BETWEEN ? AND ? AND ran ->> 'hasCause'
         ORDER BY at DESC, event DESC LIMIT ?";
    db.all(sql, params![session, since, until, limit as i64]).await
}

/// Returns a session's first entries after a failure and before a pass, oldest first. Both bounds
/// are given by their [`Entry::order`].
pub async fn between(
    db: &mut Db,
    session: i64,
    (failure, pass): ((i64, i64), (i64, i64)),
    limit: usize,
) -> Result<Vec<Entry>> {
    let sql = "SELECT * FROM timeline INDEXED BY timeline_by_session
         WHERE session = ?1 AND at BETWEEN ?2 AND ?4
           AND (at, event) > (?2, ?3) AND (at, event) < (?4, ?5)
         ORDER BY at, event LIMIT ?6";
    db.all(sql, params![session, failure.0, failure.1, pass.0, pass.1, limit as i64]).await
}

/// Returns the event with this `seq`, and fails if there is none.
pub async fn event(db: &mut Db, seq: i64) -> Result<Event> {
    let sql = "SELECT event FROM events WHERE seq = ?";
    let Json(event) = db.value(sql, params![seq]).await?;
    Ok(event)
}

/// Returns a session's fixes that have lost one of the events they were made from.
pub async fn orphaned(db: &mut Db, session_id: &str) -> Result<Vec<MemoryRow>> {
    let sql = select!(
        "WHERE m.session_id = ? AND m.kind = 'fix' AND EXISTS (
             SELECT 1 FROM json_each(m.fields, '$.details.sourceEvents') source
             WHERE NOT EXISTS (SELECT 1 FROM events e WHERE e.id = source.value))"
    );
    db.all(sql, params![session_id]).await
}
