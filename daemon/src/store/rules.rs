//! The rules that a project has been told, and what their checks have caught.

use ctxmgr_core::event::Event;
use sqlx::FromRow;
use sqlx::types::Json;

use super::memories::{MemoryRow, select};
use super::sql::{Queries, params};
use super::{Db, Visibility, is_visible};
use crate::error::Result;

/// Returns the titles and texts of a project's conventions, its pinned or selected memories, and
/// its convention candidates whatever their verdict. Without a project, the candidates are the
/// session's own.
pub async fn known(db: &mut Db, project: Option<&str>, session_id: &str) -> Result<Vec<String>> {
    let sql =
        "SELECT concat_ws(char(10), fields ->> 'title', substr(content, 1, 4000)) FROM memories
         WHERE seq IN (
            SELECT seq FROM memories WHERE project_id = ?1 AND kind = 'convention'
            UNION SELECT seq FROM memories INDEXED BY memories_standing
                  WHERE standing IS NOT NULL AND (project_id = ?1 OR global)
            UNION SELECT seq FROM memories INDEXED BY memories_proposed_rules
                  WHERE fields ->> '$.details.proposedRule' IS NOT NULL AND project_id IS ?1
                    AND (?1 IS NOT NULL OR session_id = ?2))";
    db.column(sql, params![project, session_id]).await
}

/// Returns the memories of all projects that have a check, oldest first.
pub async fn with_checks(db: &mut Db) -> Result<Vec<MemoryRow>> {
    let sql = select!(
        "WHERE m.seq IN (SELECT seq FROM memories INDEXED BY memories_with_checks
             WHERE coalesce(fields -> 'blocking', fields -> '$.details.check') IS NOT NULL)
         ORDER BY m.seq"
    );
    db.all(sql, params![]).await
}

/// Returns the conventions that are not archived, and whatever else blocks, oldest first.
pub async fn listed(db: &mut Db, visibility: &Visibility) -> Result<Vec<MemoryRow>> {
    let (everything, project) = visibility.binds();
    let sql = select!(
        "WHERE m.seq IN (
             SELECT seq FROM memories INDEXED BY memories_by_kind WHERE kind = 'convention'
             UNION SELECT seq FROM memories INDEXED BY memories_with_checks
             WHERE coalesce(fields -> 'blocking', fields -> '$.details.check') IS NOT NULL)
           AND NOT m.archived AND ",
        is_visible!(),
        " ORDER BY m.seq"
    );
    db.all(sql, params![everything, project]).await
}

/// One time that a rule was broken.
#[derive(FromRow)]
pub struct HitRow {
    /// How many hits the rule has in all.
    pub total: i64,
    pub at: i64,
    pub hit: String,
    pub session_id: String,
    pub origin: String,
    pub event: Option<Json<Event>>,
}

/// Returns a rule's latest hits, newest first.
pub async fn hits(db: &mut Db, memory: i64, limit: u32) -> Result<Vec<HitRow>> {
    let sql = "SELECT total, h.at, hit, s.id AS session_id, s.origin, e.event FROM (
             SELECT count(*) OVER () AS total, i.seq, i.at, i.session, i.event, hit
             FROM injected_items JOIN injections i ON i.seq = injection
             WHERE memory = ? AND hit IS NOT NULL ORDER BY i.at DESC, i.seq DESC LIMIT ?) h
         JOIN sessions s ON s.seq = h.session LEFT JOIN events e ON e.seq = h.event
         ORDER BY h.at DESC, h.seq DESC";
    db.all(sql, params![memory, limit]).await
}

/// Returns the `seq` before the latest `count` events of a project, or of all.
pub async fn before_latest_events(db: &mut Db, project: Option<&str>, count: u32) -> Result<i64> {
    let sql = "SELECT seq FROM events WHERE ?1 IS NULL OR project_id = ?1
         ORDER BY seq DESC LIMIT 1 OFFSET ?2";
    Ok(db.column(sql, params![project, count]).await?.pop().unwrap_or_default())
}

/// Returns the ids of the events whose call was denied.
pub async fn denied_events(db: &mut Db) -> Result<Vec<String>> {
    let sql = "SELECT event_id FROM injected_items INDEXED BY injected_hits
         JOIN injections i ON i.seq = injection WHERE hit IS NOT NULL AND hit = 'denied'";
    db.column(sql, params![]).await
}
