use ctxmgr_core::api::{EntryType, HotFile, TimelineEntry};
use ctxmgr_core::hosts::activity::TodoChange;
use ctxmgr_core::time;

use super::sessions::SessionRow;
use super::sql::{FromRow, Json, Row, columns, params};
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

impl FromRow for Entry {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            event: row.get("event")?,
            at: row.get("at")?,
            kind: row.get::<_, String>("type")?.parse().unwrap_or(EntryType::Manual),
            key: row.get("key")?,
            summary: row.get("summary")?,
            detail: row.get("detail")?,
            files: row.get::<_, Json<_>>("files")?.0,
            todos: row.get::<_, Json<_>>("todos")?.0,
        })
    }
}

pub fn insert(
    db: &mut Db,
    event: i64,
    session: i64,
    project: Option<&str>,
    entry: &Entry,
) -> Result<()> {
    db.run(
        "INSERT INTO timeline VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            event,
            session,
            project,
            entry.at,
            entry.kind.as_str(),
            entry.key,
            entry.summary,
            entry.detail,
            Json(&entry.files),
            Json(&entry.todos)
        ],
    )?;
    Ok(())
}

/// Oldest first, without what a later entry of the same command or file makes redundant.
pub fn of_session(db: &mut Db, session: i64) -> Result<Vec<Entry>> {
    let sql = "SELECT * FROM timeline WHERE event IN (
             SELECT event FROM (
                 SELECT event, at, row_number() OVER (PARTITION BY key, files ORDER BY at DESC, event DESC) AS age
                 FROM timeline WHERE session = ?1 AND type <> 'todo_update')
             WHERE age = 1 ORDER BY at DESC LIMIT 500)
         UNION ALL SELECT * FROM timeline WHERE session = ?1 AND type = 'todo_update'
         ORDER BY at, event";
    db.all(sql, params![session])
}

/// Passes since a time whose key is the first words of this one, in this session or on its branch. Newest first.
pub fn passes_like(db: &mut Db, session: &SessionRow, key: &str, since: i64) -> Result<Vec<Entry>> {
    let beginnings: Vec<&str> =
        key.match_indices(' ').map(|(at, _)| &key[..at]).chain([key]).collect();
    let sql = "SELECT t.* FROM json_each(?3) CROSS JOIN timeline t INDEXED BY timeline_passes ON t.key = value
         CROSS JOIN sessions s ON s.seq = t.session
         WHERE t.project_id IS ?1 AND t.at >= ?2 AND t.type IN ('bash_success', 'test_pass', 'build_success')
           AND t.key <> '' AND (s.seq = ?4 OR (?1 IS NOT NULL AND s.branch IS ?5))
         ORDER BY t.at DESC, t.event DESC LIMIT 50";
    db.all(sql, params![session.project_id, since, Json(beginnings), session.seq, session.branch])
}

/// `after` is an [`Entry::order`].
pub fn failures_since(
    db: &mut Db,
    session: i64,
    key: &str,
    after: Option<(i64, i64)>,
) -> Result<usize> {
    let (at, event) = after.unwrap_or((i64::MIN, 0));
    let sql = "SELECT count(*) FROM timeline INDEXED BY timeline_failures
         WHERE session = ? AND key = ? AND (at, event) > (?, ?)
           AND type IN ('bash_failure', 'test_fail', 'build_failure')";
    Ok(db.one::<u32>(sql, params![session, key, at, event])? as usize)
}

pub fn changes_of(db: &mut Db, session: i64, file: &str) -> Result<usize> {
    let sql = "SELECT changes FROM touches WHERE session = ? AND path = ?";
    Ok(db.first::<u32>(sql, params![session, file])?.unwrap_or_default() as usize)
}

pub fn hot_files(db: &mut Db, project: &str, since: i64) -> Result<Vec<HotFile>> {
    let sql = "SELECT file.value, count(*) AS edits FROM timeline t, json_each(t.files) file
         WHERE project_id = ? AND at >= ? AND t.type IN ('file_edit', 'file_write')
         GROUP BY file.value ORDER BY edits DESC, max(at) DESC LIMIT 10";
    let rows = db.all(sql, params![project, since])?;
    Ok(rows.into_iter().map(|(file, edits)| HotFile { file, edits, project: None }).collect())
}

struct Shown {
    entry: Entry,
    id: String,
    session_id: String,
}

columns! { Shown: entry as flatten, id, session_id }

/// Newest first. A command's whole output is searched too.
pub fn find(db: &mut Db, wanted: &Wanted<'_>) -> Result<Vec<(i64, TimelineEntry)>> {
    let (everything, project) = wanted.reach.binds();
    // Each in the form that lets SQLite walk an index by time.
    let narrowed = match (wanted.session_id, everything) {
        (Some(_), _) => "t.session = (SELECT seq FROM sessions WHERE id = ?3) AND",
        (None, false) => "t.project_id = ?2 AND",
        (None, true) => "",
    };
    let sql = &format!(
        "SELECT t.*, e.id, s.id AS session_id
         FROM timeline t CROSS JOIN sessions s ON s.seq = t.session CROSS JOIN events e ON e.seq = t.event
         WHERE {narrowed} (?1 OR t.project_id = ?2 OR (t.project_id IS NULL AND s.id = ?3))
           AND (?4 IS NULL OR EXISTS (SELECT 1 FROM json_each(t.files) WHERE value GLOB ?4))
           AND NOT EXISTS (SELECT 1 FROM json_each(?5) WHERE
               concat_ws(' ', t.summary, t.detail, e.event ->> 'output',
                   (SELECT group_concat(value, ' ') FROM json_each(t.files))) NOT GLOB value)
         ORDER BY t.at DESC, t.event DESC LIMIT ?6",
    );
    let rows = db.all(
        sql,
        params![
            everything,
            project,
            wanted.session_id,
            wanted.file_pattern(),
            Json(wanted.word_patterns()),
            wanted.limit
        ],
    )?;
    let shown = |Shown { entry, id, session_id }| {
        let Entry { at, kind, summary, detail, files, .. } = entry;
        let timestamp = time::rfc3339(at);
        (at, TimelineEntry { id, session_id, timestamp, kind, summary, detail, files })
    };
    Ok(rows.into_iter().map(shown).collect())
}
