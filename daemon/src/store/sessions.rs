//! The sessions that hooks, transcripts and imports have reported.

use std::path::Path;

use ctxmgr_core::api::{Session, SessionStatus};
use ctxmgr_core::event::{Body, Event};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;

use super::sql::{Queries, params};
use super::visits::Placed;
use super::{Db, Visibility};
use crate::error::Result;
use crate::policy::{Descriptor, Provenance};

/// A stored session. It is also the `session` record of an export.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, FromRow)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionRow {
    /// The row's number, which is 0 until the session is saved.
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
    /// Its process ended without an end event.
    pub died: bool,
    /// The id of the earlier session whose work it took over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<String>,
    /// When its work was marked as done. Only [`mark_done`] writes this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done_at: Option<i64>,
    #[serde(skip)]
    pub process: Option<String>,
    /// It has been compacted, and is still to be given its working state.
    #[serde(skip)]
    pub owed_state: bool,
    /// It has alerts that it is still to be told of.
    #[serde(skip)]
    pub owed_alerts: bool,
    #[serde(skip)]
    pub entries_since_snapshot: i64,
    #[serde(skip)]
    pub snapshot_at: i64,
    /// The last time at which a turn was kept out of capture. Only [`note_uncaptured`] writes this.
    pub uncaptured_until: Option<i64>,
    /// Its agent's phase, if it has one. Only [`super::agents::save`] writes this.
    #[serde(skip)]
    pub phase: Option<super::agents::Phase>,
    /// The number of its undelivered messages, which triggers maintain.
    #[serde(skip)]
    pub queued_mail: i64,
    /// The `hook_source` of all of its events, or an empty string if they have several.
    #[serde(skip)]
    pub sole_source: Option<String>,
    /// It has worked in a repository besides the one that it started in.
    #[serde(skip)]
    pub moved: bool,
    /// Only what it did in this project is read of it. See [`Self::confined`].
    #[serde(skip)]
    #[sqlx(skip)]
    pub only_project: Option<String>,
}

impl SessionRow {
    /// Returns the session as others in its project may see it, without its work elsewhere.
    pub fn confined(self) -> Self {
        Self { only_project: self.project_id.clone().filter(|_| self.moved), ..self }
    }

    /// Returns what the privacy gate needs to know of something that happens in this session.
    pub fn provenance(&self) -> Provenance<'_> {
        Provenance {
            session: Some(&self.id),
            folder: Some(Path::new(&self.cwd)),
            project: self.project_id.as_deref(),
            is_dismissed: self.dismissed_at.is_some(),
            uncaptured_until: self.uncaptured_until,
            ..Provenance::default()
        }
    }

    /// Makes an event of this session that no hook has reported.
    pub fn event(&self, id: String, at: i64, body: Body) -> Event {
        Event {
            id,
            at,
            origin: self.origin.clone(),
            hook_source: String::new(),
            session_id: self.id.clone(),
            subagent: None,
            cwd: self.cwd.clone(),
            transcript: None,
            project: None,
            process: None,
            seat: None,
            body,
        }
    }

    /// Describes the session for tombstones. Its label is left out, being only a copy of a prompt.
    pub fn descriptor(&self) -> Descriptor<'_> {
        Descriptor::history(&self.provenance(), self.last_activity_at)
    }

    /// Returns whether another hook file may have reported an event that comes from this one.
    pub fn has_source_besides(&self, source: &str) -> bool {
        !source.is_empty() && self.sole_source.as_ref().is_some_and(|sole| sole != source)
    }

    /// Updates `sole_source` for an event from this hook file.
    pub fn note_source(&mut self, source: &str) {
        if !source.is_empty() {
            self.sole_source =
                Some(if self.has_source_besides(source) { "" } else { source }.into());
        }
    }
}

/// Returns the session with exactly this id.
pub async fn get(db: &mut Db, id: &str) -> Result<Option<SessionRow>> {
    db.first("SELECT * FROM sessions WHERE id = ?", params![id]).await
}

/// Returns at most two sessions whose id has this prefix, which shows whether it is unique.
pub async fn with_prefix(db: &mut Db, prefix: &str) -> Result<Vec<SessionRow>> {
    let sql = "SELECT * FROM sessions WHERE instr(id, ?) = 1 LIMIT 2";
    db.all(sql, params![prefix]).await
}

/// Returns the session in which a hook saw this call to one of our tools.
pub async fn by_own_call(db: &mut Db, call_id: &str) -> Result<Option<SessionRow>> {
    let sql = "SELECT s.* FROM events e JOIN sessions s ON s.seq = e.session
         WHERE e.own_call_id = ? ORDER BY e.seq DESC LIMIT 1";
    db.first(sql, params![call_id]).await
}

/// Returns the sessions in which a hook saw a call to the tool that `mark` names, between two
/// times. Those with the same arguments come first, and then the latest.
pub async fn by_call_mark(db: &mut Db, mark: &str, times: (i64, i64)) -> Result<Vec<SessionRow>> {
    let tool = mark.rsplit_once(':').map_or(mark, |(tool, _)| tool);
    let sql = "SELECT s.* FROM events e JOIN sessions s ON s.seq = e.session
         WHERE e.own_call_id > ?1 || ':' AND e.own_call_id < ?1 || ';' AND e.at BETWEEN ?3 AND ?4
         ORDER BY e.own_call_id <> ?2, e.at DESC LIMIT 20";
    db.all(sql, params![tool, mark, times.0, times.1]).await
}

/// Returns one host's recently active sessions whose latest prompt has no answer yet.
pub async fn in_a_turn(db: &mut Db, origin: &str, since: i64) -> Result<Vec<SessionRow>> {
    let sql =
        "SELECT * FROM sessions s WHERE origin = ? AND last_activity_at >= ? AND ended_at IS NULL
           AND 'prompt' = (SELECT type FROM events INDEXED BY events_talk
                           WHERE session = s.seq AND type IN ('prompt', 'stop')
                             AND event ->> 'subagent' IS NULL ORDER BY at DESC, seq DESC LIMIT 1)";
    db.all(sql, params![origin, since]).await
}

/// Returns the sessions that have no project and are not dismissed.
pub async fn pending(db: &mut Db) -> Result<Vec<SessionRow>> {
    let sql = "SELECT * FROM sessions WHERE project_id IS NULL AND dismissed_at IS NULL";
    db.all(sql, params![]).await
}

/// Returns the ids of the dismissed sessions.
pub async fn dismissed(db: &mut Db) -> Result<Vec<String>> {
    db.column("SELECT id FROM sessions WHERE dismissed_at IS NOT NULL", params![]).await
}

/// Returns a project's sessions since a time, without dismissed ones, the most recently active
/// first.
pub async fn recent(db: &mut Db, project: &str, since: i64, limit: u32) -> Result<Vec<SessionRow>> {
    let sql = "SELECT * FROM placements JOIN sessions s ON s.seq = session
         WHERE placed_in = ? AND active_at >= ? AND dismissed_at IS NULL
         ORDER BY active_at DESC, seq DESC LIMIT ?";
    let rows: Vec<Placed> = db.all(sql, params![project, since, limit]).await?;
    Ok(rows.into_iter().map(Into::into).collect())
}

/// Returns the sessions that have not ended, and may yet die or need a snapshot.
pub async fn to_watch(db: &mut Db) -> Result<Vec<SessionRow>> {
    let sql = "SELECT * FROM sessions WHERE ended_at IS NULL AND NOT died AND dismissed_at IS NULL
           AND (process IS NOT NULL OR snapshot_at < last_activity_at)";
    db.all(sql, params![]).await
}

/// Returns the ids of the sessions whose automatic snapshot is behind their events. Of those that were
/// active since a time, it also returns the ones whose snapshot has no hand-over.
pub async fn without_handover(db: &mut Db, since: i64) -> Result<Vec<String>> {
    let sql = "SELECT id FROM sessions s
         WHERE project_id IS NOT NULL AND dismissed_at IS NULL AND event_count > 0
           AND (snapshot_at < last_activity_at OR (last_activity_at >= ? AND NOT EXISTS (
             SELECT 1 FROM memories WHERE session_id = s.id AND kind = 'snapshot'
               AND fields -> '$.details.handover' IS NOT NULL)))";
    db.column(sql, params![since]).await
}

/// Inserts or updates a session, and sets its `seq`.
pub async fn save(db: &mut Db, session: &mut SessionRow) -> Result<()> {
    let sql = "INSERT INTO sessions (id, project_id, origin, label, cwd, branch, started_at,
                               last_activity_at, ended_at, dismissed_at, compacted_at, event_count,
                               died, process, owed_state, owed_alerts, entries_since_snapshot,
                               snapshot_at, sole_source, moved)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18,
           ?19, ?20)
         ON CONFLICT (id) DO UPDATE
         SET project_id = ?2, label = ?4, cwd = ?5, branch = ?6, started_at = ?7,
             last_activity_at = ?8, ended_at = ?9, dismissed_at = ?10, compacted_at = ?11,
             event_count = ?12, died = ?13, process = ?14, owed_state = ?15, owed_alerts = ?16,
             entries_since_snapshot = ?17, snapshot_at = ?18, sole_source = ?19, moved = ?20
         RETURNING seq";
    let values = params![
        session.id,
        session.project_id,
        session.origin,
        session.label,
        session.cwd,
        session.branch,
        session.started_at,
        session.last_activity_at,
        session.ended_at,
        session.dismissed_at,
        session.compacted_at,
        session.event_count,
        session.died,
        session.process,
        session.owed_state,
        session.owed_alerts,
        session.entries_since_snapshot,
        session.snapshot_at,
        session.sole_source,
        session.moved
    ];
    session.seq = db.value(sql, values).await?;
    Ok(())
}

/// Saves a session that was read as `stored`. Most events change only its counters. Then only those
/// are written, which spares the pages of its indexes.
pub async fn save_changes(db: &mut Db, stored: SessionRow, session: &mut SessionRow) -> Result<()> {
    let SessionRow { last_activity_at, event_count, entries_since_snapshot, .. } = *session;
    if *session != (SessionRow { last_activity_at, event_count, entries_since_snapshot, ..stored })
    {
        return save(db, session).await;
    }
    let sql =
        "UPDATE sessions SET last_activity_at = ?, event_count = ?, entries_since_snapshot = ?
         WHERE seq = ?";
    let values = params![last_activity_at, event_count, entries_since_snapshot, session.seq];
    db.run(sql, values).await.map(drop)
}

/// Records that a turn at this time was kept out of capture, unless a later one is on record.
pub async fn note_uncaptured(db: &mut Db, id: &str, at: i64) -> Result<()> {
    let sql = "UPDATE sessions SET uncaptured_until = max(coalesce(uncaptured_until, ?1), ?1)
         WHERE id = ?2";
    db.run(sql, params![at, id]).await.map(drop)
}

/// Returns the next page of sessions after a `seq`, from one project or from all.
pub async fn page(db: &mut Db, project: Option<&str>, after: i64) -> Result<Vec<SessionRow>> {
    let sql = "SELECT * FROM sessions WHERE (?1 IS NULL OR project_id = ?1) AND seq > ?2
         ORDER BY seq LIMIT 500";
    db.all(sql, params![project, after]).await
}

#[derive(FromRow)]
struct Listed {
    #[sqlx(flatten)]
    row: SessionRow,
    status: String,
    project_name: Option<String>,
    held: i64,
    remote: bool,
}

/// Returns the sessions that pass a filter, the most recently active first.
pub async fn list(db: &mut Db, filter: Filter<'_>) -> Result<Vec<Session>> {
    let (everything, project) = filter.visibility.binds();
    let sql = "SELECT s.*, p.name AS project_name,
                CASE WHEN dismissed_at IS NOT NULL THEN 'dismissed'
                     WHEN s.project_id IS NULL THEN 'pending'
                     WHEN ended_at IS NOT NULL OR died THEN 'ended' ELSE 'bound' END AS status,
                iif(s.project_id IS NULL, event_count, 0) AS held,
                event_count = 0 AND cwd = '' AND EXISTS (
                    SELECT 1 FROM memories WHERE session_id = s.id AND kind = 'snapshot'
                      AND fields -> '$.details.handover' IS NOT NULL) AS remote
         FROM sessions s LEFT JOIN projects p ON p.id = s.project_id
         WHERE (?1 OR s.project_id = ?2 OR (?3 AND s.project_id IS NULL)
                OR (moved AND s.seq IN (SELECT session FROM visits WHERE project_id = ?2)))
           AND (?4 IS NULL OR status = ?4) AND (?5 IS NULL OR s.id = ?5)
           AND (?7 IS NULL OR s.origin = ?7)
         ORDER BY last_activity_at DESC LIMIT ?6 OFFSET ?8";
    let values = params![
        everything,
        project,
        filter.unbound,
        filter.status.map(SessionStatus::as_str),
        filter.id,
        filter.limit,
        filter.origin,
        filter.offset
    ];
    let rows: Vec<Listed> = db.all(sql, values).await?;
    let session = |Listed { row, status, project_name, held, remote }| Session {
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
        remote,
    };
    Ok(rows.into_iter().map(session).collect())
}

/// The conditions for [`list`]. Those that are `None` are not applied.
pub struct Filter<'a> {
    pub visibility: &'a Visibility,
    /// Sessions without a project are listed too, whatever the visibility.
    pub unbound: bool,
    pub status: Option<SessionStatus>,
    pub id: Option<&'a str>,
    pub origin: Option<&'a str>,
    pub offset: u32,
    pub limit: u32,
}

impl<'a> Filter<'a> {
    /// Makes a filter for the first `limit` visible sessions.
    pub fn new(visibility: &'a Visibility, limit: u32) -> Self {
        Self { visibility, unbound: false, status: None, id: None, origin: None, offset: 0, limit }
    }
}

/// Records that a session continues the work of an earlier one.
pub async fn note_takeover(db: &mut Db, id: &str, earlier: &str) -> Result<()> {
    let sql = "UPDATE sessions SET continues = ? WHERE id = ?";
    db.run(sql, params![earlier, id]).await.map(drop)
}

/// Sets or clears the time at which a session's work was marked as done.
pub async fn mark_done(db: &mut Db, id: &str, at: Option<i64>) -> Result<()> {
    db.run("UPDATE sessions SET done_at = ? WHERE id = ?", params![at, id]).await.map(drop)
}
