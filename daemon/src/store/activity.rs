//! How much was captured and injected, by time and by host.

use ctxmgr_core::api::{CaptureState, HostActivity, Slot};
use sqlx::types::Json;

use super::sql::{Queries, params};
use super::story::Named;
use super::{Db, Visibility};
use crate::error::Result;

/// Returns the time at which the earliest visible session started.
pub async fn first_start(db: &mut Db, visibility: &Visibility) -> Result<Option<i64>> {
    let (everything, project) = visibility.binds();
    let sql = "SELECT min(started_at) FROM sessions WHERE ?1 OR project_id = ?2";
    db.value(sql, params![everything, project]).await
}

/// Counts the events, injections and injected tokens in each span of time.
pub async fn slots(
    db: &mut Db,
    visibility: &Visibility,
    spans: &[(i64, i64)],
) -> Result<Vec<Slot>> {
    let (everything, project) = visibility.binds();
    // A session that lies within one slot and one project has its events counted already.
    let sql = "WITH span AS (SELECT value ->> 0 AS since, value ->> 1 AS until FROM json_each(?3))
         SELECT since,
                (SELECT coalesce(sum(iif(s.started_at >= since AND s.last_activity_at < until
                                         AND NOT s.moved, s.event_count,
                     (SELECT count(*) FROM events e WHERE session = s.seq AND at >= since
                       AND at < until AND (?1 OR NOT s.moved OR e.project_id = ?2)))), 0)
                 FROM sessions s WHERE s.last_activity_at >= since AND s.started_at < until
                   AND (?1 OR s.project_id = ?2 OR s.moved)),
                count(i.seq), coalesce(sum(i.tokens), 0)
         FROM span LEFT JOIN injections i ON i.at >= since AND i.at < until
          AND (?1 OR ?2 = (
               SELECT coalesce(iif(moved, (SELECT e.project_id FROM events e WHERE e.seq = i.event),
                                   NULL), s.project_id)
               FROM sessions s WHERE s.seq = i.session))
         GROUP BY since ORDER BY since";
    let rows = db.all(sql, params![everything, project, Json(spans)]).await?;
    let slot = |(from, events, injections, tokens)| Slot { from, events, injections, tokens };
    Ok(rows.into_iter().map(slot).collect())
}

/// Returns each host's activity on this machine since a time, the most recently active host first.
/// Each counts as silent until the caller has judged it.
pub async fn hosts(db: &mut Db, visibility: &Visibility, since: i64) -> Result<Vec<HostActivity>> {
    let (everything, project) = visibility.binds();
    let sql =
        "SELECT origin, max(active_at) AS latest, count(DISTINCT iif(active_at >= ?3, seq, NULL)),
                sum(CASE WHEN active_at < ?3 THEN 0
                    WHEN started_at >= ?3 AND NOT moved THEN event_count
                    ELSE (SELECT count(*) FROM events e WHERE e.session = s.seq AND at >= ?3
                          AND (NOT moved OR e.project_id IS placed_in)) END),
                sum(active_at >= ?3 AND placed_in IS NULL AND dismissed_at IS NULL),
                sum(iif(active_at < ?3 OR placed_in IS NOT project_id, 0,
                    (SELECT count(*) FROM injections i WHERE i.session = s.seq AND at >= ?3
                      AND cached)))
         FROM placements l JOIN sessions s ON s.seq = l.session
         WHERE (?1 OR placed_in = ?2) AND id NOT GLOB 'manual-*' AND (event_count > 0 OR cwd <> '')
         GROUP BY origin ORDER BY latest DESC";
    let rows = db.all(sql, params![everything, project, since]).await?;
    let host = |(origin, last_event_at, sessions, events, pending, served_from_cache)| {
        let state = CaptureState::Silent;
        HostActivity { origin, last_event_at, state, sessions, events, pending, served_from_cache }
    };
    Ok(rows.into_iter().map(host).collect())
}

/// Returns a host's sessions on this machine that were active since a time, the latest first.
pub async fn sessions_of_host(
    db: &mut Db,
    visibility: &Visibility,
    origin: &str,
    since: i64,
) -> Result<Vec<Named>> {
    let (everything, project) = visibility.binds();
    let sql = "SELECT s.*, l.*, p.name AS project_name
         FROM placements l JOIN sessions s ON s.seq = l.session
         LEFT JOIN projects p ON p.id = placed_in
         WHERE (?1 OR placed_in = ?2) AND origin = ?3 AND active_at >= ?4
           AND s.id NOT GLOB 'manual-*' AND (event_count > 0 OR cwd <> '')
         ORDER BY active_at DESC";
    db.all(sql, params![everything, project, origin, since]).await
}
