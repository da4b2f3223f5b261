//! The registry: the sessions that are or were running agents, and the files they changed.

use ctxmgr_core::api::Terminal;
use ctxmgr_core::seat::Seat;
use serde_json::{Map, Value};
use sqlx::FromRow;
use sqlx::types::Json;

use super::sessions::SessionRow;
use super::sql::{Queries, params};
use super::{Db, Visibility};
use crate::error::Result;

/// What an agent is doing, as far as its hooks have reported.
#[derive(Clone, Copy, Debug, PartialEq, sqlx::Type)]
#[sqlx(rename_all = "lowercase")]
pub enum Phase {
    Active,
    Idle,
    /// A dialog asks a person to approve a tool.
    Approval,
    Stopped,
}

/// A session, with what the registry knows of its agent.
#[derive(Clone, Debug, Default, FromRow)]
pub struct AgentRow {
    #[sqlx(flatten)]
    pub session: SessionRow,
    pub project_name: Option<String>,
    pub registered_at: i64,
    /// When its phase last changed.
    pub phase_at: i64,
    pub worktree: String,
    /// The start of its user's latest request.
    pub task: String,
    pub task_at: i64,
    /// Where its process runs, as its hooks report it.
    #[sqlx(json)]
    pub seat: Seat,
    /// What the agent has declared about itself, such as its name and claims.
    #[sqlx(json)]
    pub meta: Map<String, Value>,
    pub meta_at: i64,
    #[sqlx(json)]
    pub declared_terminal: Option<Terminal>,
    /// The longest chain of messages that has reached it since a person last spoke.
    pub hops: i64,
    /// How many times in a row its turn was extended.
    pub continuations: i64,
    /// How often it was woken without reading its mail.
    pub nudges: i64,
    pub nudged_at: i64,
}

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT s.*, a.*, p.name AS project_name
             FROM sessions s JOIN agents a ON a.session = s.seq
             LEFT JOIN projects p ON p.id = s.project_id ",
            $rest
        )
    };
}

/// Returns the agent of the session with this id.
pub async fn get(db: &mut Db, id: &str) -> Result<Option<AgentRow>> {
    db.first(select!("WHERE s.id = ?"), params![id]).await
}

/// Returns the agents whose name contains `given` or whose id starts with it, the most recently
/// active first.
pub async fn called(db: &mut Db, given: &str) -> Result<Vec<AgentRow>> {
    let sql = select!(
        "WHERE instr(s.id, ?1) = 1 OR a.meta ->> 'name' GLOB ?2 ORDER BY last_activity_at DESC"
    );
    db.all(sql, params![given, super::containing(given)]).await
}

/// Returns the agents that are not known to have stopped, the most recently active first.
pub async fn running(db: &mut Db, visibility: &Visibility) -> Result<Vec<AgentRow>> {
    let (everything, project) = visibility.binds();
    let sql = select!(
        "WHERE s.seq IN (SELECT seq FROM sessions WHERE phase <> 'stopped'
         AND (?1 OR project_id = ?2))
         ORDER BY last_activity_at DESC"
    );
    db.all(sql, params![everything, project]).await
}

/// Returns the agents that have stopped since a time, the most recently active first.
pub async fn stopped(
    db: &mut Db,
    visibility: &Visibility,
    since: i64,
    limit: u32,
) -> Result<Vec<AgentRow>> {
    let (everything, project) = visibility.binds();
    let sql = select!(
        "WHERE phase = 'stopped' AND (?1 OR s.project_id = ?2)
         AND max(last_activity_at, phase_at) >= ?3
         ORDER BY last_activity_at DESC LIMIT ?4"
    );
    db.all(sql, params![everything, project, since, limit]).await
}

/// Returns the project's other running agents that claim anything, or have changed a file whose
/// path ends in one of `paths`.
pub async fn near(db: &mut Db, own: &SessionRow, paths: &[String]) -> Result<Vec<AgentRow>> {
    let sql = select!(
        "WHERE phase <> 'stopped' AND s.project_id = ?1 AND s.seq <> ?2
           AND (a.meta ->> 'claims' IS NOT NULL
                OR EXISTS (SELECT 1 FROM json_each(?3) CROSS JOIN touches t
                           WHERE t.session = s.seq AND substr(t.path, -length(value)) = value))
         ORDER BY last_activity_at DESC"
    );
    db.all(sql, params![own.project_id, own.seq, Json(paths)]).await
}

/// Returns the idle agents that have undelivered messages.
pub async fn idle_with_mail(db: &mut Db) -> Result<Vec<AgentRow>> {
    let sql = select!("WHERE phase <> 'stopped' AND phase = 'idle' AND queued_mail > 0");
    db.all(sql, params![]).await
}

/// Returns the next page of agents, whose session's `seq` is above `after`.
pub async fn page(db: &mut Db, after: i64) -> Result<Vec<AgentRow>> {
    db.all(select!("WHERE s.seq > ? ORDER BY s.seq LIMIT 200"), params![after]).await
}

/// Inserts or replaces an agent. Of the session's own row, only the phase is written.
pub async fn save(db: &mut Db, agent: &AgentRow) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO agents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let values = params![
        agent.session.seq,
        agent.registered_at,
        agent.phase_at,
        agent.worktree,
        agent.task,
        agent.task_at,
        Json(&agent.seat),
        Json(&agent.meta),
        agent.meta_at,
        Json(&agent.declared_terminal),
        agent.hops,
        agent.continuations,
        agent.nudges,
        agent.nudged_at
    ];
    db.run(sql, values).await?;
    let sql = "UPDATE sessions SET phase = ? WHERE seq = ?";
    db.run(sql, params![agent.session.phase, agent.session.seq]).await.map(drop)
}

/// Notes the checkout in which a session's agent works now.
pub async fn set_worktree(db: &mut Db, session: i64, worktree: &str) -> Result<()> {
    let sql = "UPDATE agents SET worktree = ? WHERE session = ?";
    db.run(sql, params![worktree, session]).await.map(drop)
}

/// Returns the files that a session changed in its present project and when, the latest first.
pub async fn touches(db: &mut Db, session: i64, limit: u32) -> Result<Vec<(String, i64)>> {
    let sql = "SELECT path, t.at FROM touches t JOIN sessions s ON s.seq = t.session
         WHERE t.session = ?
           AND (NOT moved OR s.project_id = (SELECT project_id FROM timeline WHERE event = t.event))
         ORDER BY t.at DESC LIMIT ?";
    db.all(sql, params![session, limit]).await
}

/// Returns whether a call of this tool has started in the current turn and not ended.
pub async fn is_in_tool(db: &mut Db, session: i64, tool: &str) -> Result<bool> {
    let sql = "SELECT total(iif(type = 'tool-start', 1, -1)) > 0 FROM events
         WHERE session = ?1 AND type IN ('tool-start', 'tool-end') AND event ->> 'tool' = ?2
           AND at >= (SELECT coalesce(max(at), 0) FROM events
                      WHERE session = ?1 AND type IN ('prompt', 'stop'))";
    db.value(sql, params![session, tool]).await
}
