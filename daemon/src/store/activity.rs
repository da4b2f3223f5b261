//! How much was captured and injected, by time and by host.

use ctxmgr_core::api::{HostActivity, Slot};
use sqlx::types::Json;

use super::sql::{Queries, params};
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
    // A session that lies within one slot has its events counted already.
    let sql = "WITH span AS (SELECT value ->> 0 AS since, value ->> 1 AS until FROM json_each(?3))
         SELECT since,
                (SELECT coalesce(sum(iif(s.started_at >= since
                  AND s.last_activity_at < until, s.event_count,
                     (SELECT count(*) FROM events WHERE session = s.seq AND at >= since
                       AND at < until))), 0)
                 FROM sessions s WHERE s.last_activity_at >= since AND s.started_at < until
                   AND (?1 OR s.project_id = ?2)),
                count(i.seq), coalesce(sum(i.tokens), 0)
         FROM span LEFT JOIN injections i ON i.at >= since AND i.at < until
          AND (?1 OR i.session IN (SELECT seq FROM sessions WHERE project_id = ?2))
         GROUP BY since ORDER BY since";
    let rows = db.all(sql, params![everything, project, Json(spans)]).await?;
    let slot = |(from, events, injections, tokens)| Slot { from, events, injections, tokens };
    Ok(rows.into_iter().map(slot).collect())
}

/// Returns each host's activity since a time, the most recently active host first.
pub async fn hosts(db: &mut Db, visibility: &Visibility, since: i64) -> Result<Vec<HostActivity>> {
    let (everything, project) = visibility.binds();
    let sql = "SELECT origin, max(last_activity_at) AS latest, sum(last_activity_at >= ?3),
                sum(CASE WHEN last_activity_at < ?3 THEN 0 WHEN started_at >= ?3 THEN event_count
                    ELSE (SELECT count(*) FROM events WHERE session = s.seq AND at >= ?3) END),
                sum(last_activity_at >= ?3 AND project_id IS NULL AND dismissed_at IS NULL),
                sum(iif(last_activity_at < ?3, 0,
                    (SELECT count(*) FROM injections WHERE session = s.seq AND at >= ?3
                      AND cached)))
         FROM sessions s WHERE (?1 OR project_id = ?2) AND id NOT GLOB 'manual-*'
         GROUP BY origin ORDER BY latest DESC";
    let rows = db.all(sql, params![everything, project, since]).await?;
    let host = |(origin, last_event_at, sessions, events, pending, served_from_cache)| {
        HostActivity { origin, last_event_at, sessions, events, pending, served_from_cache }
    };
    Ok(rows.into_iter().map(host).collect())
}
