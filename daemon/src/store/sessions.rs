use ctxmgr_core::api::{Session, SessionStatus};
use serde::{Deserialize, Serialize};

use super::{Db, Reach};
use crate::fault::Result;

/// Also the `session` record of an export.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, sqlx::FromRow)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionRow {
    #[serde(skip)]
    pub seq: i64,
    pub id: String,
    #[serde(skip)]
    pub project_id: Option<String>,
    pub origin: String,
    pub label: String,
    pub cwd: String,
    pub branch: Option<String>,
    pub started_at: i64,
    pub last_activity_at: i64,
    pub ended_at: Option<i64>,
    pub dismissed_at: Option<i64>,
    pub compacted_at: Option<i64>,
    #[serde(skip)]
    pub event_count: i64,
    pub died: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<String>,
    #[serde(skip)]
    pub process: Option<String>,
    #[serde(skip)]
    pub owed_state: bool,
    #[serde(skip)]
    pub owed_alerts: bool,
    #[serde(skip)]
    pub entries_since_snapshot: i64,
    #[serde(skip)]
    pub snapshot_at: i64,
    /// Written by [`note_uncaptured`] alone.
    pub uncaptured_until: Option<i64>,
    /// Written by [`super::agents::save`] alone.
    #[serde(skip)]
    pub phase: Option<super::agents::Phase>,
    /// Kept by the database.
    #[serde(skip)]
    pub queued_mail: i64,
}

pub async fn get(db: &mut Db, id: &str) -> Result<Option<SessionRow>> {
    Ok(sqlx::query_as("SELECT * FROM sessions WHERE id = ?").bind(id).fetch_optional(db).await?)
}

/// At most two, which is enough to know whether the prefix is unique.
pub async fn with_prefix(db: &mut Db, prefix: &str) -> Result<Vec<SessionRow>> {
    let query = sqlx::query_as("SELECT * FROM sessions WHERE instr(id, ?) = 1 LIMIT 2");
    Ok(query.bind(prefix).fetch_all(db).await?)
}

/// The session in which a hook saw this call to one of our tools.
pub async fn by_own_call(db: &mut Db, call_id: &str) -> Result<Option<SessionRow>> {
    let query = sqlx::query_as(
        "SELECT s.* FROM events e JOIN sessions s ON s.seq = e.session
         WHERE e.own_call_id = ? ORDER BY e.seq DESC LIMIT 1",
    );
    Ok(query.bind(call_id).fetch_optional(db).await?)
}

/// The sessions in which a hook saw a call to the tool that `mark` names, between two times.
/// Those with the same arguments come first, and then the latest.
pub async fn by_call_mark(db: &mut Db, mark: &str, times: (i64, i64)) -> Result<Vec<SessionRow>> {
    let tool = mark.rsplit_once(':').map_or(mark, |(tool, _)| tool);
    let query = sqlx::query_as(
        "SELECT s.* FROM events e JOIN sessions s ON s.seq = e.session
         WHERE e.own_call_id > ?1 || ':' AND e.own_call_id < ?1 || ';' AND e.at BETWEEN ?3 AND ?4
         ORDER BY e.own_call_id <> ?2, e.at DESC LIMIT 20",
    );
    Ok(query.bind(tool).bind(mark).bind(times.0).bind(times.1).fetch_all(db).await?)
}

/// One host's sessions whose latest prompt has no answer yet.
pub async fn in_a_turn(db: &mut Db, origin: &str, since: i64) -> Result<Vec<SessionRow>> {
    let query = sqlx::query_as(
        "SELECT * FROM sessions s WHERE origin = ? AND last_activity_at >= ? AND ended_at IS NULL
           AND 'prompt' = (SELECT type FROM events INDEXED BY events_talk
                           WHERE session = s.seq AND type IN ('prompt', 'stop')
                             AND event ->> 'subagent' IS NULL ORDER BY at DESC, seq DESC LIMIT 1)",
    );
    Ok(query.bind(origin).bind(since).fetch_all(db).await?)
}

pub async fn pending(db: &mut Db) -> Result<Vec<SessionRow>> {
    let sql = "SELECT * FROM sessions WHERE project_id IS NULL AND dismissed_at IS NULL";
    Ok(sqlx::query_as(sql).fetch_all(db).await?)
}

/// Most recently active first.
pub async fn recent(db: &mut Db, project: &str, since: i64, limit: u32) -> Result<Vec<SessionRow>> {
    let query = sqlx::query_as(
        "SELECT * FROM sessions WHERE project_id = ? AND last_activity_at >= ? AND dismissed_at IS NULL
         ORDER BY last_activity_at DESC, seq DESC LIMIT ?",
    );
    Ok(query.bind(project).bind(since).bind(limit).fetch_all(db).await?)
}

/// Those that have not ended, and may yet die or need a snapshot.
pub async fn to_watch(db: &mut Db) -> Result<Vec<SessionRow>> {
    let query = sqlx::query_as(
        "SELECT * FROM sessions WHERE ended_at IS NULL AND NOT died AND dismissed_at IS NULL
           AND (process IS NOT NULL OR snapshot_at < last_activity_at)",
    );
    Ok(query.fetch_all(db).await?)
}

/// Sets `seq` on a new session.
pub async fn save(db: &mut Db, session: &mut SessionRow) -> Result<()> {
    session.seq = sqlx::query_scalar(
        "INSERT INTO sessions (id, project_id, origin, label, cwd, branch, started_at,
                               last_activity_at, ended_at, dismissed_at, compacted_at, event_count,
                               died, process, owed_state, owed_alerts, entries_since_snapshot,
                               snapshot_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18)
         ON CONFLICT (id) DO UPDATE
         SET project_id = ?2, label = ?4, cwd = ?5, branch = ?6, started_at = ?7,
             last_activity_at = ?8, ended_at = ?9, dismissed_at = ?10, compacted_at = ?11,
             event_count = ?12, died = ?13, process = ?14, owed_state = ?15, owed_alerts = ?16,
             entries_since_snapshot = ?17, snapshot_at = ?18
         RETURNING seq",
    )
    .bind(&session.id)
    .bind(&session.project_id)
    .bind(&session.origin)
    .bind(&session.label)
    .bind(&session.cwd)
    .bind(&session.branch)
    .bind(session.started_at)
    .bind(session.last_activity_at)
    .bind(session.ended_at)
    .bind(session.dismissed_at)
    .bind(session.compacted_at)
    .bind(session.event_count)
    .bind(session.died)
    .bind(&session.process)
    .bind(session.owed_state)
    .bind(session.owed_alerts)
    .bind(session.entries_since_snapshot)
    .bind(session.snapshot_at)
    .fetch_one(db)
    .await?;
    Ok(())
}

/// Most events only move a session's counters, which spares the pages of its indexes.
pub async fn save_changes(db: &mut Db, stored: SessionRow, session: &mut SessionRow) -> Result<()> {
    let SessionRow { last_activity_at, event_count, entries_since_snapshot, .. } = *session;
    if *session != (SessionRow { last_activity_at, event_count, entries_since_snapshot, ..stored })
    {
        return save(db, session).await;
    }
    let query = sqlx::query(
        "UPDATE sessions SET last_activity_at = ?, event_count = ?, entries_since_snapshot = ?
         WHERE seq = ?",
    );
    let query = query.bind(last_activity_at).bind(event_count).bind(entries_since_snapshot);
    query.bind(session.seq).execute(db).await?;
    Ok(())
}

pub async fn note_uncaptured(db: &mut Db, id: &str, at: i64) -> Result<()> {
    let sql = "UPDATE sessions SET uncaptured_until = max(coalesce(uncaptured_until, ?1), ?1) WHERE id = ?2";
    sqlx::query(sql).bind(at).bind(id).execute(db).await?;
    Ok(())
}

pub async fn page(db: &mut Db, project: Option<&str>, after: i64) -> Result<Vec<SessionRow>> {
    let query = sqlx::query_as(
        "SELECT * FROM sessions WHERE (?1 IS NULL OR project_id = ?1) AND seq > ?2
         ORDER BY seq LIMIT 500",
    );
    Ok(query.bind(project).bind(after).fetch_all(db).await?)
}

#[derive(sqlx::FromRow)]
struct Listed {
    #[sqlx(flatten)]
    row: SessionRow,
    status: String,
    project_name: Option<String>,
    held: i64,
}

/// Most recently active first. Sessions without a project are in everyone's reach if `unbound`.
pub async fn list(db: &mut Db, filter: Filter<'_>) -> Result<Vec<Session>> {
    let (everything, project) = filter.reach.binds();
    let rows: Vec<Listed> = sqlx::query_as(
        "SELECT s.*, p.name AS project_name,
                CASE WHEN dismissed_at IS NOT NULL THEN 'dismissed'
                     WHEN s.project_id IS NULL THEN 'pending'
                     WHEN ended_at IS NOT NULL OR died THEN 'ended' ELSE 'bound' END AS status,
                iif(s.project_id IS NULL, event_count, 0) AS held
         FROM sessions s LEFT JOIN projects p ON p.id = s.project_id
         WHERE (?1 OR s.project_id = ?2 OR (?3 AND s.project_id IS NULL))
           AND (?4 IS NULL OR status = ?4) AND (?5 IS NULL OR s.id = ?5)
           AND (?7 IS NULL OR s.origin = ?7)
         ORDER BY last_activity_at DESC LIMIT ?6 OFFSET ?8",
    )
    .bind(everything)
    .bind(project)
    .bind(filter.unbound)
    .bind(filter.status.map(SessionStatus::as_str))
    .bind(filter.id)
    .bind(filter.limit)
    .bind(filter.origin)
    .bind(filter.offset)
    .fetch_all(db)
    .await?;
    let session = |Listed { row, status, project_name, held }| Session {
        session_id: row.id,
        origin: row.origin,
        label: row.label,
        status: status.parse().unwrap_or(SessionStatus::Bound),
        cwd: row.cwd,
        branch: row.branch,
        project_id: row.project_id,
        project_name,
        started_at: row.started_at,
        last_activity_at: row.last_activity_at,
        event_count: row.event_count,
        pending_capture_count: held,
    };
    Ok(rows.into_iter().map(session).collect())
}

pub struct Filter<'a> {
    pub reach: &'a Reach,
    pub unbound: bool,
    pub status: Option<SessionStatus>,
    pub id: Option<&'a str>,
    pub origin: Option<&'a str>,
    pub offset: u32,
    pub limit: u32,
}

impl<'a> Filter<'a> {
    pub fn new(reach: &'a Reach, limit: u32) -> Self {
        Self { reach, unbound: false, status: None, id: None, origin: None, offset: 0, limit }
    }
}

/// The projects with a session that was active since a time, the latest first.
pub async fn active_projects(db: &mut Db, since: i64, limit: u32) -> Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "SELECT project_id FROM sessions WHERE last_activity_at >= ? AND project_id IS NOT NULL
         GROUP BY project_id ORDER BY max(last_activity_at) DESC LIMIT ?",
    );
    Ok(query.bind(since).bind(limit).fetch_all(db).await?)
}

pub async fn note_takeover(db: &mut Db, id: &str, earlier: &str) -> Result<()> {
    let query = sqlx::query("UPDATE sessions SET continues = ? WHERE id = ?");
    query.bind(earlier).bind(id).execute(db).await?;
    Ok(())
}
