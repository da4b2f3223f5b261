//! What a session's tasks are worked out from.

use ctxmgr_core::event::Event;
use sqlx::FromRow;
use sqlx::types::Json;

use super::sessions::SessionRow;
use super::sql::{Queries, params};
use super::timeline::Entry;
use super::visits::Placed;
use super::{Db, Visibility};
use crate::error::Result;

/// An agent's reply, or an accepted plan.
#[derive(FromRow)]
pub struct Said {
    pub id: String,
    pub at: i64,
    pub category: String,
    pub title: String,
    pub content: String,
}

fn oldest_first(rows: Vec<Json<Event>>) -> Vec<Event> {
    rows.into_iter().rev().map(|Json(event)| event).collect()
}

/// Returns the last prompts and stops of the session's own agent, oldest first.
pub async fn talk(db: &mut Db, session: &SessionRow, limit: u32) -> Result<Vec<Event>> {
    let sql = "SELECT event FROM events INDEXED BY events_talk
         WHERE session = ?1 AND type IN ('prompt', 'stop') AND event ->> 'subagent' IS NULL
           AND (?2 IS NULL OR project_id = ?2)
         ORDER BY at DESC, seq DESC LIMIT ?3";
    Ok(oldest_first(db.column(sql, params![session.seq, session.only_project, limit]).await?))
}

/// Returns the titles, recaps, rewinds and compaction summaries of a session, oldest first. A
/// summary may be about any of its projects, so a confined session has none.
pub async fn from_host(db: &mut Db, session: &SessionRow) -> Result<Vec<Event>> {
    let sql = "SELECT event FROM events INDEXED BY events_from_host
         WHERE session = ? AND type IN ('summary', 'rewind', 'post-compact')
           AND event ->> 'subagent' IS NULL AND (?2 IS NULL OR type = 'rewind')
         ORDER BY at DESC, seq DESC";
    Ok(oldest_first(db.column(sql, params![session.seq, session.only_project]).await?))
}

/// Returns a session's replies and plans since a time, oldest first, without those that a person
/// has muted or marked wrong.
pub async fn said(db: &mut Db, session: &SessionRow, since: i64) -> Result<Vec<Said>> {
    let sql = "SELECT id, created AS at, fields ->> 'category' AS category,
                fields ->> 'title' AS title, content
         FROM memories WHERE session_id = ? AND kind = 'observation' AND created >= ?
           AND fields ->> 'withheld' IS NULL AND fields ->> '$.details.startedAt' IS NOT NULL
           AND fields ->> '$.details.subagent' IS NULL AND (?3 IS NULL OR +project_id = ?3)
         ORDER BY created, seq";
    db.all(sql, params![session.id, since, session.only_project]).await
}

/// Returns a session's file changes and the user's answers since a time, oldest first.
pub async fn entries(db: &mut Db, session: &SessionRow, since: i64) -> Result<Vec<Entry>> {
    let sql =
        "SELECT * FROM timeline WHERE session = ? AND at >= ? AND (?3 IS NULL OR +project_id = ?3)
           AND type IN ('file_edit', 'file_write', 'decision') ORDER BY at, event";
    db.all(sql, params![session.seq, since, session.only_project]).await
}

/// Returns the commands that may have made a commit or a pull request, oldest first. A summary that
/// was cut may have lost the keyword, so its event is searched too.
pub async fn git_calls(db: &mut Db, session: &SessionRow, since: i64) -> Result<Vec<Event>> {
    let sql = "SELECT e.event FROM timeline t CROSS JOIN events e ON e.seq = t.event
         WHERE t.session = ? AND t.at >= ? AND e.type = 'tool-end'
           AND (?3 IS NULL OR +t.project_id = ?3)
           AND (t.summary LIKE '%git%commit%' OR t.summary LIKE '%r create%' OR t.summary LIKE '%…')
           AND (e.event LIKE '%git%commit%' OR e.event LIKE '%r create%')
         ORDER BY t.at DESC, t.event DESC";
    Ok(oldest_first(db.column(sql, params![session.seq, since, session.only_project]).await?))
}

/// A session with the name of its project.
#[derive(FromRow)]
pub struct Named {
    #[sqlx(flatten, try_from = "Placed")]
    pub session: SessionRow,
    pub project_name: Option<String>,
}

/// Returns one page of the sessions that overlap a span of time, the most recently active first.
pub async fn sessions(
    db: &mut Db,
    visibility: &Visibility,
    (since, until): (i64, i64),
    offset: usize,
) -> Result<Vec<Named>> {
    let (everything, project) = visibility.binds();
    let sql = "SELECT s.*, l.*, p.name AS project_name
         FROM placements l JOIN sessions s ON s.seq = l.session LEFT JOIN projects p ON p.id = placed_in
         WHERE (?1 OR placed_in = ?2) AND active_at >= ?3 AND started_at <= ?4
           AND dismissed_at IS NULL
         ORDER BY active_at DESC, s.seq DESC LIMIT 50 OFFSET ?5";
    db.all(sql, params![everything, project, since, until, offset as i64]).await
}

/// Returns what a person has said in a session and has since corrected, each with the times between
/// which it was said. That is a rule which was rejected or reworded, or a conclusion's first text.
pub async fn corrected(db: &mut Db, session_id: &str) -> Result<Vec<(i64, i64, String)>> {
    let sql = "SELECT created, created, content FROM memories m INDEXED BY memories_withheld
         WHERE session_id = ?1 AND fields ->> 'withheld' IS NOT NULL
           AND fields ->> '$.details.proposedRule' IS NOT NULL AND fields ->> 'muted' AND NOT EXISTS (
             SELECT 1 FROM memories own WHERE own.session_id = ?1 AND +own.kind = 'convention'
               AND own.content = m.content AND own.fields ->> 'withheld' IS NULL)
         UNION ALL
         SELECT created, updated, coalesce(r.snapshot ->> 'content', content)
         FROM memories m LEFT JOIN revisions r ON r.memory = m.seq AND r.revision = 1
         WHERE session_id = ?1 AND kind = 'conclusion'
           AND (fields ->> 'withheld' OR r.snapshot ->> 'content' <> content)";
    db.all(sql, params![session_id]).await
}
