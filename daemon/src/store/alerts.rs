use ctxmgr_core::api::{Alert, AlertType};
use ctxmgr_core::time;

use super::sessions::SessionRow;
use super::{Db, Reach};
use crate::fault::Result;

pub async fn raise(
    db: &mut Db,
    event: i64,
    kind: AlertType,
    key: &str,
    message: &str,
) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO alerts (event, session, at, type, key, message)
         SELECT seq, session, at, ?, ?, ? FROM events WHERE seq = ?",
    );
    query.bind(kind.as_str()).bind(key).bind(message).bind(event).execute(db).await?;
    Ok(())
}

/// The failure alerts up to a time in this session or on its branch, with their keys.
pub async fn failures_near(
    db: &mut Db,
    session: &SessionRow,
    until: i64,
) -> Result<Vec<(i64, String)>> {
    let query = sqlx::query_as(
        "SELECT a.seq, a.key FROM alerts a CROSS JOIN sessions s ON s.seq = a.session
         WHERE a.type = 'repeated_failure' AND a.at <= ? AND (s.seq = ? OR (s.project_id = ? AND s.branch IS ?))",
    );
    let query = query.bind(until).bind(session.seq).bind(&session.project_id).bind(&session.branch);
    Ok(query.fetch_all(db).await?)
}

pub async fn remove(db: &mut Db, alert: i64) -> Result<()> {
    sqlx::query("DELETE FROM alerts WHERE seq = ?").bind(alert).execute(db).await?;
    Ok(())
}

pub async fn clear_long_session(db: &mut Db, session: i64) -> Result<()> {
    let query = sqlx::query("DELETE FROM alerts WHERE session = ? AND type = 'long_session'");
    query.bind(session).execute(db).await?;
    Ok(())
}

pub async fn remove_told(
    db: &mut Db,
    reach: &Reach,
    session: Option<&str>,
    before: i64,
) -> Result<u64> {
    let (everything, project) = reach.binds();
    let query = sqlx::query(
        "DELETE FROM alerts WHERE told AND at <= ?4 AND session IN
         (SELECT seq FROM sessions WHERE (?1 OR project_id = ?2) AND (?3 IS NULL OR id = ?3))",
    );
    Ok(query
        .bind(everything)
        .bind(project)
        .bind(session)
        .bind(before)
        .execute(db)
        .await?
        .rows_affected())
}

pub async fn untold(db: &mut Db, session: i64) -> Result<Vec<(i64, String)>> {
    let query = sqlx::query_as(
        "SELECT seq, message FROM alerts WHERE session = ? AND NOT told ORDER BY seq LIMIT 3",
    );
    Ok(query.bind(session).fetch_all(db).await?)
}

pub async fn mark_told(db: &mut Db, session: i64, alert: i64) -> Result<()> {
    let query = sqlx::query("UPDATE alerts SET told = 1 WHERE session = ? AND seq = ?");
    query.bind(session).bind(alert).execute(db).await?;
    Ok(())
}

/// Newest first.
pub async fn of_project(db: &mut Db, project: &str, since: i64) -> Result<Vec<Alert>> {
    let query = sqlx::query_as(
        "SELECT a.seq, s.id, a.at, a.type, a.message, a.told FROM alerts a JOIN sessions s ON s.seq = a.session
         WHERE s.project_id = ? AND a.at >= ? ORDER BY a.seq DESC LIMIT 20",
    );
    let rows: Vec<(i64, String, i64, String, String, bool)> =
        query.bind(project).bind(since).fetch_all(db).await?;
    let alerts =
        rows.into_iter().filter_map(|(seq, session_id, at, kind, message, acknowledged)| {
            let (id, detected_at) = (format!("alert-{seq}"), time::rfc3339(at));
            Some(Alert {
                id,
                session_id,
                detected_at,
                kind: kind.parse().ok()?,
                message,
                acknowledged,
            })
        });
    Ok(alerts.collect())
}
