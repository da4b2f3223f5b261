//! The projects that a session has worked in besides its present one.

use sqlx::FromRow;

use super::Db;
use super::sessions::SessionRow;
use super::sql::{Queries, params};
use crate::error::Result;

/// Where a session was when it last left a project.
#[derive(FromRow)]
pub struct Visit {
    pub project_id: String,
    pub cwd: String,
    pub branch: Option<String>,
    pub until: i64,
}

/// A row of the view `placements`, joined with its session's.
#[derive(FromRow)]
pub struct Placed {
    #[sqlx(flatten)]
    session: SessionRow,
    placed_in: Option<String>,
    placed_cwd: String,
    placed_branch: Option<String>,
    active_at: i64,
}

impl From<Placed> for SessionRow {
    /// Returns the session as one project has seen it.
    fn from(Placed { session, placed_in, placed_cwd, placed_branch, active_at }: Placed) -> Self {
        let (project_id, cwd, branch) = (placed_in, placed_cwd, placed_branch);
        Self { project_id, cwd, branch, last_activity_at: active_at, ..session }.confined()
    }
}

/// Returns a session as each project that it has worked in has seen it.
pub async fn placements(db: &mut Db, session: i64) -> Result<Vec<SessionRow>> {
    let sql = "SELECT * FROM placements JOIN sessions ON seq = session WHERE session = ?";
    let rows: Vec<Placed> = db.all(sql, params![session]).await?;
    Ok(rows.into_iter().map(Into::into).collect())
}

/// Returns a session's visits, the latest first.
pub async fn of(db: &mut Db, session: i64) -> Result<Vec<Visit>> {
    db.all("SELECT * FROM visits WHERE session = ? ORDER BY until DESC", params![session]).await
}

/// Records a visit, in place of an earlier one to the same project.
pub async fn save(db: &mut Db, session: i64, visit: &Visit) -> Result<()> {
    let Visit { project_id, cwd, branch, until } = visit;
    let sql = "INSERT OR REPLACE INTO visits VALUES (?, ?, ?, ?, ?)";
    db.run(sql, params![session, project_id, cwd, branch, until]).await.map(drop)
}

/// Records that a session is leaving its project, which keeps the work that was done there. The
/// caller saves the session.
pub async fn leave(db: &mut Db, session: &mut SessionRow) -> Result<()> {
    session.moved = true;
    let Some(project_id) = session.project_id.clone() else { return Ok(()) };
    let (cwd, branch) = (session.cwd.clone(), session.branch.clone());
    save(db, session.seq, &Visit { project_id, cwd, branch, until: session.last_activity_at }).await
}

/// Moves the prompt of the session's present turn to a project, unless that turn has done anything
/// elsewhere.
pub async fn bring_open_prompt(db: &mut Db, session: i64, project: &str) -> Result<()> {
    let sql = "UPDATE events SET project_id = ?2 WHERE type = 'prompt' AND seq = (
             SELECT seq FROM events INDEXED BY events_talk
             WHERE session = ?1 AND type IN ('prompt', 'stop') ORDER BY at DESC, seq DESC LIMIT 1)
           AND NOT EXISTS (SELECT 1 FROM timeline t
                           WHERE t.session = ?1 AND t.at >= events.at AND t.event > events.seq
                             AND (t.files <> '[]' OR t.ran IS NOT NULL))";
    db.run(sql, params![session, project]).await.map(drop)
}
