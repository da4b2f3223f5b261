//! The timeline: what each tool call did, derived from its event.

use std::collections::HashMap;

use ctxmgr_core::api::{EntryType, HotFile, TimelineEntry};
use ctxmgr_core::hosts::activity::TodoChange;
use ctxmgr_core::time;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, FromRow, QueryBuilder, Row};

use super::sessions::SessionRow;
use super::sql::{Queries, params};
use super::{Db, HistoryFilter};
use crate::analysis::commands::ran::Ran;
use crate::error::Result;

/// One entry of a session's timeline.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The event's `seq`, once stored.
    pub event: i64,
    pub at: i64,
    pub kind: EntryType,
    /// A text that is equal for the runs of one command.
    pub key: String,
    pub summary: String,
    pub detail: String,
    pub files: Vec<String>,
    pub todos: Vec<TodoChange>,
    pub ran: Ran,
}

impl Entry {
    /// Makes an entry that has only a summary, and no event yet.
    pub fn new(at: i64, kind: EntryType, summary: String) -> Self {
        let (key, detail, files, todos, ran) = Default::default();
        Self { event: 0, at, kind, key, summary, detail, files, todos, ran }
    }

    /// Returns the sort key, which orders by time and within one millisecond by arrival.
    pub fn order(&self) -> (i64, i64) {
        (self.at, self.event)
    }
}

impl FromRow<'_, SqliteRow> for Entry {
    fn from_row(row: &SqliteRow) -> sqlx::Result<Self> {
        Ok(Self {
            event: row.try_get("event")?,
            at: row.try_get("at")?,
            kind: row.try_get::<String, _>("type")?.parse().unwrap_or(EntryType::Manual),
            key: row.try_get("key")?,
            summary: row.try_get("summary")?,
            detail: row.try_get("detail")?,
            files: row.try_get::<Json<_>, _>("files")?.0,
            todos: row.try_get::<Json<_>, _>("todos")?.0,
            ran: row.try_get::<Option<Json<_>>, _>("ran")?.map(|ran| ran.0).unwrap_or_default(),
        })
    }
}

/// Stores entries of one session, each with its project, in place of what their events gave before.
pub async fn insert_all(
    db: &mut Db,
    session: i64,
    entries: &[(Option<&str>, &Entry)],
) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let mut sql = QueryBuilder::new("INSERT OR REPLACE INTO timeline ");
    sql.push_values(entries, |mut row, (project, entry)| {
        let Entry { event, at, kind, key, summary, detail, files, todos, ran } = entry;
        row.push_bind(event).push_bind(session).push_bind(project).push_bind(at);
        row.push_bind(kind.as_str()).push_bind(key).push_bind(summary).push_bind(detail);
        row.push_bind(Json(files)).push_bind(Json(todos));
        row.push_bind((*ran != Ran::default()).then_some(Json(ran)));
    });
    db.insert_rows(sql, entries.len()).await.map(drop)
}

/// Returns a session's entries, oldest first, without those that a later entry of the same command
/// or file makes redundant. The latest commands that checked or changed the code are all kept,
/// since their order matters.
pub async fn of_session(db: &mut Db, session: &SessionRow) -> Result<Vec<Entry>> {
    let sql = "WITH own AS NOT MATERIALIZED (
             SELECT * FROM timeline WHERE session = ?1 AND (?2 IS NULL OR +project_id = ?2))
         SELECT * FROM timeline WHERE event IN (
             SELECT event FROM (
                 SELECT event, at,
                     row_number() OVER (PARTITION BY key, files ORDER BY at DESC, event DESC) AS age
                 FROM own WHERE type <> 'todo_update')
             WHERE age = 1 ORDER BY at DESC LIMIT 500)
           OR event IN (SELECT event FROM own WHERE ran IS NOT NULL ORDER BY at DESC LIMIT 300)
         UNION ALL SELECT * FROM own WHERE type = 'todo_update'
         ORDER BY at, event";
    db.all(sql, params![session.seq, session.only_project]).await
}

/// Returns the latest commands since a time that checked or changed the code, in the project's
/// other sessions on this branch, newest first.
pub async fn runs_nearby(db: &mut Db, session: &SessionRow, since: i64) -> Result<Vec<Entry>> {
    let sql = "SELECT t.* FROM timeline t INDEXED BY timeline_runs
         CROSS JOIN sessions s ON s.seq = t.session
         WHERE t.project_id = ? AND t.at >= ? AND t.ran IS NOT NULL AND s.seq <> ? AND s.branch IS ?
         ORDER BY t.at DESC LIMIT 400";
    db.all(sql, params![session.project_id, since, session.seq, session.branch]).await
}

/// Returns a session's latest commands since a time that have this key, or checked or changed the
/// code.
pub async fn runs(db: &mut Db, session: i64, key: &str, since: i64) -> Result<Vec<Entry>> {
    let sql = "SELECT * FROM timeline INDEXED BY timeline_by_session
         WHERE session = ? AND at >= ? AND (key = ? OR ran IS NOT NULL)
         ORDER BY at DESC LIMIT 400";
    db.all(sql, params![session, since, key]).await
}

/// Returns the session's latest failures of an entry's command, up to that entry, newest first.
pub async fn failures(db: &mut Db, session: i64, last: &Entry, limit: usize) -> Result<Vec<Entry>> {
    let sql = "SELECT * FROM timeline INDEXED BY timeline_failures
         WHERE session = ? AND key = ? AND +event <= ?
                 AND type IN ('bash_failure', 'test_fail', 'build_failure')
         ORDER BY at DESC, event DESC LIMIT ?";
    db.all(sql, params![session, last.key, last.event, limit as i64]).await
}

/// Returns how often a session has changed each of these files.
pub async fn change_counts(
    db: &mut Db,
    session: i64,
    files: &[&String],
) -> Result<HashMap<String, usize>> {
    let sql = "SELECT json_group_object(path, changes) FROM touches
               WHERE session = ? AND path IN (SELECT value FROM json_each(?))";
    let Json(counts) = db.value(sql, params![session, Json(files)]).await?;
    Ok(counts)
}

/// Returns the files that a project has changed most often since a time.
pub async fn hot_files(db: &mut Db, project: &str, since: i64) -> Result<Vec<HotFile>> {
    let sql = "SELECT file.value, count(*) AS edits FROM timeline t, json_each(t.files) file
         WHERE project_id = ? AND at >= ? AND t.type IN ('file_edit', 'file_write')
         GROUP BY file.value ORDER BY edits DESC, max(at) DESC LIMIT 10";
    let rows = db.all(sql, params![project, since]).await?;
    Ok(rows.into_iter().map(|(file, edits)| HotFile { file, edits, project: None }).collect())
}

#[derive(FromRow)]
struct Shown {
    #[sqlx(flatten)]
    entry: Entry,
    id: String,
    session_id: String,
}

/// Returns the entries that match a filter, with their times, newest first. A command's whole
/// output is searched too.
pub async fn find(db: &mut Db, wanted: &HistoryFilter<'_>) -> Result<Vec<(i64, TimelineEntry)>> {
    let (everything, project) = wanted.visibility.binds();
    // Each condition is written so that SQLite can walk an index by time.
    let narrowed = match (wanted.session_id, everything) {
        (Some(_), _) => "t.session = (SELECT seq FROM sessions WHERE id = ?3) AND",
        (None, false) => "t.project_id = ?2 AND",
        (None, true) => "",
    };
    let sql = format!(
        "SELECT t.*, e.id, s.id AS session_id
         FROM timeline t CROSS JOIN sessions s ON s.seq = t.session
         CROSS JOIN events e ON e.seq = t.event
         WHERE {narrowed} (?1 OR t.project_id = ?2 OR (t.project_id IS NULL AND s.id = ?3))
           AND (?4 IS NULL OR EXISTS (SELECT 1 FROM json_each(t.files) WHERE value GLOB ?4))
           AND NOT EXISTS (SELECT 1 FROM json_each(?5) WHERE
               concat_ws(' ', t.summary, t.detail, e.event ->> 'output',
                   (SELECT group_concat(value, ' ') FROM json_each(t.files))) NOT GLOB value)
         ORDER BY t.at DESC, t.event DESC LIMIT ?6",
    );
    let values = params![
        everything,
        project,
        wanted.session_id,
        wanted.file_pattern(),
        Json(wanted.word_patterns()),
        wanted.limit
    ];
    let rows = sqlx::query_as_with(AssertSqlSafe(sql), values).fetch_all(db).await?;
    let shown = |Shown { entry, id, session_id }| {
        let Entry { at, kind, summary, detail, files, .. } = entry;
        let timestamp = time::rfc3339(at);
        (at, TimelineEntry { id, session_id, timestamp, kind, summary, detail, files })
    };
    Ok(rows.into_iter().map(shown).collect())
}
