//! Alerts about a session, such as a command that keeps failing.

use ctxmgr_core::api::{Alert, AlertType};
use ctxmgr_core::{hosts, time};
use sqlx::FromRow;

use super::sessions::SessionRow;
use super::sql::{Queries, params};
use super::timeline::Entry;
use super::{Db, Visibility};
use crate::error::Result;

/// Stores an alert about an event. The agent is told of it only if `interrupts` is set.
pub async fn raise(
    db: &mut Db,
    event: i64,
    (kind, key): (AlertType, &str),
    message: &str,
    interrupts: bool,
) -> Result<()> {
    let sql = "INSERT INTO alerts (event, session, at, type, key, message, interrupts)
         SELECT seq, session, at, ?, ?, ?, ? FROM events WHERE seq = ?";
    db.run(sql, params![kind.as_str(), key, message, interrupts, event]).await.map(drop)
}

/// A `repeated_failure` alert, with the failure that raised it.
#[derive(FromRow)]
pub struct Repeated {
    pub alert: i64,
    pub session: i64,
    #[sqlx(flatten)]
    pub failure: Entry,
}

/// Returns the `repeated_failure` alerts between two times, in this session or on its branch.
pub async fn failures_near(
    db: &mut Db,
    session: &SessionRow,
    (since, until): (i64, i64),
) -> Result<Vec<Repeated>> {
    let sql = "SELECT a.seq AS alert, t.* FROM alerts a INDEXED BY alerts_of_failures
         CROSS JOIN sessions s ON s.seq = a.session CROSS JOIN timeline t ON t.event = a.event
         WHERE a.type = 'repeated_failure' AND a.at BETWEEN ? AND ?
           AND (s.seq = ? OR (t.project_id = ? AND s.branch IS ?))";

    db.all(sql, params![since, until, session.seq, session.project_id, session.branch]).await
}

/// Deletes the alert with this `seq`.
pub async fn remove(db: &mut Db, alert: i64) -> Result<()> {
    db.run("DELETE FROM alerts WHERE seq = ?", params![alert]).await.map(drop)
}

/// Deletes a session's `long_session` alerts.
pub async fn clear_long_session(db: &mut Db, session: i64) -> Result<()> {
    let sql = "DELETE FROM alerts WHERE session = ? AND type = 'long_session'";
    db.run(sql, params![session]).await.map(drop)
}

/// Deletes the alerts up to a time that their agent was told of, and returns how many.
pub async fn remove_delivered(
    db: &mut Db,
    visibility: &Visibility,
    session: Option<&str>,
    before: i64,
) -> Result<u64> {
    let (everything, project) = visibility.binds();
    let sql = "DELETE FROM alerts WHERE told AND at <= ?4 AND session IN
         (SELECT seq FROM sessions WHERE (?1 OR project_id = ?2) AND (?3 IS NULL OR id = ?3))";
    db.run(sql, params![everything, project, session, before]).await
}

/// Returns the `seq` and message of the oldest few alerts that the agent is still to be told of.
pub async fn undelivered(db: &mut Db, session: i64) -> Result<Vec<(i64, String)>> {
    let sql = "SELECT seq, message FROM alerts
         WHERE session = ? AND interrupts AND NOT told ORDER BY seq LIMIT 3";
    db.all(sql, params![session]).await
}

/// Records that the agent was told of an alert.
pub async fn mark_delivered(db: &mut Db, session: i64, alert: i64) -> Result<()> {
    let sql = "UPDATE alerts SET told = 1 WHERE session = ? AND seq = ?";
    db.run(sql, params![session, alert]).await.map(drop)
}

/// Returns the latest alerts since a time about the work in a project, newest first.
pub async fn of_project(db: &mut Db, project: &str, since: i64) -> Result<Vec<Alert>> {
    type Row = (i64, String, String, String, i64, String, String, bool);
    let sql = "SELECT a.seq, s.id, s.origin, p.name, a.at, a.type, a.message, a.told FROM alerts a
         CROSS JOIN timeline t ON t.event = a.event
         CROSS JOIN sessions s ON s.seq = a.session CROSS JOIN projects p ON p.id = t.project_id
         WHERE p.id = ? AND a.at >= ? ORDER BY a.at DESC, a.seq DESC LIMIT 20";
    let rows: Vec<Row> = db.all(sql, params![project, since]).await?;
    let alert = |(seq, session_id, origin, project_name, at, kind, message, acknowledged): Row| {
        Some(Alert {
            id: format!("alert-{seq}"),
            session_id,
            detected_at: time::rfc3339(at),
            kind: kind.parse().ok()?,
            message,
            acknowledged,
            agent: hosts::label(&origin).to_owned(),
            project_name,
        })
    };
    Ok(rows.into_iter().filter_map(alert).collect())
}
