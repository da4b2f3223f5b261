//! Reads and writes for the import of transcripts.

use ctxmgr_core::event::{Event, FROM_TRANSCRIPT};
use sqlx::FromRow;

use super::Db;
use super::memories::{MemoryRow, select};
use super::sql::{Queries, params};
use crate::error::Result;

/// An event that a hook reported.
#[derive(FromRow)]
pub struct HookedRow {
    pub seq: i64,
    #[sqlx(json)]
    pub event: Event,
    /// An event from a transcript has been merged with it already.
    pub is_paired: bool,
}

/// Returns the first and last prompts, calls and stops that hooks reported, oldest first.
pub async fn hooked_ends(db: &mut Db, session: i64) -> Result<Vec<HookedRow>> {
    let sql = "WITH hooked AS NOT MATERIALIZED (
             SELECT seq, at FROM events INDEXED BY events_hooked
             WHERE session = ?1 AND hook_source <> 'transcript'
               AND type IN ('prompt', 'tool-end', 'stop'))
         SELECT seq, event, EXISTS (SELECT 1 FROM merged_events m
                                    WHERE m.event = e.seq AND m.hook_source = ?2) AS is_paired
         FROM events e WHERE seq IN (
             SELECT seq FROM (SELECT seq FROM hooked ORDER BY at LIMIT 32)
             UNION SELECT seq FROM (SELECT seq FROM hooked ORDER BY at DESC LIMIT 32))
         ORDER BY at, seq";
    db.all(sql, params![session, FROM_TRANSCRIPT]).await
}

/// Records that the transcript's event with this id is the same as a hook's stored event.
pub async fn pair(db: &mut Db, id: &str, hooked: i64) -> Result<()> {
    let sql = "INSERT INTO merged_events VALUES (?, ?, ?)";
    db.run(sql, params![id, hooked, FROM_TRANSCRIPT]).await.map(drop)
}

/// Returns the start and end of each of a session's rewinds before a time.
pub async fn rewinds(db: &mut Db, session: i64, before: i64) -> Result<Vec<(i64, i64)>> {
    let sql = "SELECT event ->> 'since', at FROM events INDEXED BY events_from_host
         WHERE session = ? AND at < ? AND type IN ('summary', 'rewind', 'post-compact')
           AND +type = 'rewind'";
    db.all(sql, params![session, before]).await
}

/// Returns the observations and decisions that a session made between two times.
pub async fn derived_between(
    db: &mut Db,
    session: &str,
    from: i64,
    to: i64,
) -> Result<Vec<MemoryRow>> {
    let sql = select!(
        "WHERE m.session_id = ? AND m.kind IN ('observation', 'decision')
           AND m.created BETWEEN ? AND ?"
    );
    db.all(sql, params![session, from, to]).await
}

/// Returns whether a hook reported a compaction of the session between two times.
pub async fn has_hooked_compaction(db: &mut Db, session: i64, from: i64, to: i64) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM events WHERE session = ? AND at BETWEEN ? AND ?
                        AND type = 'pre-compact' AND hook_source <> 'transcript')";
    db.value(sql, params![session, from, to]).await
}
