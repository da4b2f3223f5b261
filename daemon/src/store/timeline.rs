use ctxmgr_core::api::{EntryType, HotFile, TimelineEntry};
use ctxmgr_core::hosts::activity::TodoChange;
use ctxmgr_core::time;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;
use sqlx::{FromRow, Row};

use super::sessions::SessionRow;
use super::{Db, Wanted};
use crate::fault::Result;

#[derive(Clone, Debug)]
pub struct Entry {
    /// The event's `seq`, once stored.
    pub event: i64,
    pub at: i64,
    pub kind: EntryType,
    pub key: String,
    pub summary: String,
    pub detail: String,
    pub files: Vec<String>,
    pub todos: Vec<TodoChange>,
}

impl Entry {
    pub fn new(at: i64, kind: EntryType, summary: String) -> Self {
        let (key, detail, files, todos) = Default::default();
        Self { event: 0, at, kind, key, summary, detail, files, todos }
    }

    /// By time, and within one millisecond by arrival.
    pub fn order(&self) -> (i64, i64) {
        (self.at, self.event)
    }
}

impl FromRow<'_, SqliteRow> for Entry {
    fn from_row(row: &SqliteRow) -> sqlx::Result<Self> {
        Ok(Self {
            event: row.try_get("event")?,
            at: row.try_get("at")?,
            kind: row.try_get::<&str, _>("type")?.parse().unwrap_or(EntryType::Manual),
            key: row.try_get("key")?,
            summary: row.try_get("summary")?,
            detail: row.try_get("detail")?,
            files: row.try_get::<Json<_>, _>("files")?.0,
            todos: row.try_get::<Json<_>, _>("todos")?.0,
        })
    }
}

pub async fn insert(
    db: &mut Db,
    event: i64,
    session: i64,
    project: Option<&str>,
    entry: &Entry,
) -> Result<()> {
    sqlx::query("INSERT INTO timeline VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
        .bind(event)
        .bind(session)
        .bind(project)
        .bind(entry.at)
        .bind(entry.kind.as_str())
        .bind(&entry.key)
        .bind(&entry.summary)
        .bind(&entry.detail)
        .bind(Json(&entry.files))
        .bind(Json(&entry.todos))
        .execute(db)
        .await?;
    Ok(())
}

/// Oldest first, without what a later entry of the same command or file makes redundant.
pub async fn of_session(db: &mut Db, session: i64) -> Result<Vec<Entry>> {
    let query = sqlx::query_as(
        "SELECT * FROM timeline WHERE event IN (
             SELECT event FROM (
                 SELECT event, at, row_number() OVER (PARTITION BY key, files ORDER BY at DESC, event DESC) AS age
                 FROM timeline WHERE session = ?1 AND type <> 'todo_update')
             WHERE age = 1 ORDER BY at DESC LIMIT 500)
         UNION ALL SELECT * FROM timeline WHERE session = ?1 AND type = 'todo_update'
         ORDER BY at, event",
    );
    Ok(query.bind(session).fetch_all(db).await?)
}

/// Passes since a time whose key begins this one, in this session or on its branch. Newest first.
pub async fn passes_like(
    db: &mut Db,
    session: &SessionRow,
    key: &str,
    since: i64,
) -> Result<Vec<Entry>> {
    let query = sqlx::query_as(
        "SELECT t.* FROM timeline t JOIN sessions s ON s.seq = t.session
         WHERE t.project_id IS ?1 AND t.at >= ?2 AND t.type IN ('bash_success', 'test_pass', 'build_success')
           AND t.key <> '' AND instr(?3, t.key) = 1
           AND (s.seq = ?4 OR (?1 IS NOT NULL AND s.branch IS ?5))
         ORDER BY t.at DESC, t.event DESC LIMIT 50",
    );
    let query = query.bind(&session.project_id).bind(since).bind(key).bind(session.seq);
    Ok(query.bind(&session.branch).fetch_all(db).await?)
}

/// `after` is an [`Entry::order`].
pub async fn failures_since(
    db: &mut Db,
    session: i64,
    key: &str,
    after: Option<(i64, i64)>,
) -> Result<usize> {
    let (at, event) = after.unwrap_or((i64::MIN, 0));
    let query = sqlx::query_scalar::<_, u32>(
        "SELECT count(*) FROM timeline WHERE session = ? AND key = ? AND (at, event) > (?, ?)
           AND type IN ('bash_failure', 'test_fail', 'build_failure')",
    );
    Ok(query.bind(session).bind(key).bind(at).bind(event).fetch_one(db).await? as usize)
}

pub async fn changes_of(db: &mut Db, session: i64, file: &str) -> Result<usize> {
    let query = sqlx::query_scalar::<_, u32>(
        "SELECT count(*) FROM timeline t, json_each(t.files) file
         WHERE session = ? AND t.type IN ('file_edit', 'file_write') AND file.value = ?",
    );
    Ok(query.bind(session).bind(file).fetch_one(db).await? as usize)
}

pub async fn hot_files(db: &mut Db, project: &str, since: i64) -> Result<Vec<HotFile>> {
    let query = sqlx::query_as(
        "SELECT file.value, count(*) AS edits FROM timeline t, json_each(t.files) file
         WHERE project_id = ? AND at >= ? AND t.type IN ('file_edit', 'file_write')
         GROUP BY file.value ORDER BY edits DESC, max(at) DESC LIMIT 10",
    );
    let rows = query.bind(project).bind(since).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(file, edits)| HotFile { file, edits, project: None }).collect())
}

/// Newest first. A command's whole output is searched too.
pub async fn find(db: &mut Db, wanted: &Wanted<'_>) -> Result<Vec<(i64, TimelineEntry)>> {
    let (everything, project) = wanted.reach.binds();
    // Each in the form that lets SQLite walk an index by time.
    let narrowed = match (wanted.session_id, everything) {
        (Some(_), _) => "t.session = (SELECT seq FROM sessions WHERE id = ?3) AND",
        (None, false) => "t.project_id = ?2 AND",
        (None, true) => "",
    };
    let rows = sqlx::query(sqlx::AssertSqlSafe(format!(
        "SELECT t.*, e.id, s.id AS session_id
         FROM timeline t CROSS JOIN sessions s ON s.seq = t.session CROSS JOIN events e ON e.seq = t.event
         WHERE {narrowed} (?1 OR t.project_id = ?2 OR (t.project_id IS NULL AND s.id = ?3))
           AND (?4 IS NULL OR EXISTS (SELECT 1 FROM json_each(t.files) WHERE value GLOB ?4))
           AND NOT EXISTS (SELECT 1 FROM json_each(?5) WHERE
               concat_ws(' ', t.summary, t.detail, e.event ->> 'output',
                   (SELECT group_concat(value, ' ') FROM json_each(t.files))) NOT GLOB value)
         ORDER BY t.at DESC, t.event DESC LIMIT ?6",
    )))
    .bind(everything)
    .bind(project)
    .bind(wanted.session_id)
    .bind(wanted.file_pattern())
    .bind(Json(wanted.word_patterns()))
    .bind(wanted.limit)
    .fetch_all(db)
    .await?;
    let shown = |row: &SqliteRow| {
        let Entry { at, kind, summary, detail, files, .. } = Entry::from_row(row)?;
        let (id, session_id) = (row.try_get("id")?, row.try_get("session_id")?);
        Ok((
            at,
            TimelineEntry {
                id,
                session_id,
                timestamp: time::rfc3339(at),
                kind,
                summary,
                detail,
                files,
            },
        ))
    };
    rows.iter().map(shown).collect()
}
