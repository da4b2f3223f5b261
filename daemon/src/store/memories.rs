//! Memories of every kind, and their revisions.

use std::collections::HashMap;

use ctxmgr_core::api::{Found, Kind, ListMemories, Memory};
use ctxmgr_core::details;
use ctxmgr_core::kinds::Role;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;
use sqlx::{FromRow, Row};

use super::sessions::SessionRow;
use super::sql::{Queries, params};
use super::{Db, HistoryFilter, Tx, Visibility, embeddings, is_visible, journal, replicas};
use crate::analysis::comparable;
use crate::error::Result;
use crate::policy::{Admitted, rules};

/// A stored memory with its project.
#[derive(Clone, Debug)]
pub struct MemoryRow {
    /// The row's number, by which the index and other tables refer to it.
    pub seq: i64,
    pub project_id: Option<String>,
    pub project_name: Option<String>,
    pub memory: Memory,
}

impl FromRow<'_, SqliteRow> for MemoryRow {
    fn from_row(row: &SqliteRow) -> sqlx::Result<Self> {
        let Json(fields): Json<Memory> = row.try_get("fields")?;
        Ok(Self {
            seq: row.try_get("seq")?,
            project_id: row.try_get("project_id")?,
            project_name: row.try_get("project_name")?,
            memory: Memory { content: row.try_get("content")?, ..fields },
        })
    }
}

impl From<MemoryRow> for Found {
    fn from(row: MemoryRow) -> Self {
        // Hashes, and what only other machines read, would cost a reader tokens for nothing.
        let mut card = Memory { ties: Vec::new(), ..row.memory };
        card.unset(details::HANDOVER);
        Self {
            project_id: row.project_id,
            project_name: row.project_name,
            card,
            team_problem: None,
            team_file: None,
            given: None,
            validity: None,
        }
    }
}

/// Builds a query for [`MemoryRow`]s. `content` is the SQL for as much of the content as is needed.
macro_rules! select {
    (content = $content:literal, $($clause:expr),+) => {
        concat!(
            "SELECT m.seq, m.project_id, p.name AS project_name, m.fields, ", $content,
            " AS content FROM memories m LEFT JOIN projects p ON p.id = m.project_id ",
            $($clause),+
        )
    };
    ($($clause:expr),+) => { select!(content = "m.content", $($clause),+) };
}
pub(super) use select;

/// Returns the memory with this id, if it is visible.
pub async fn by_id(db: &mut Db, visibility: &Visibility, id: &str) -> Result<Option<MemoryRow>> {
    let (everything, project) = visibility.binds();
    let sql = select!("WHERE m.id = ?3 AND ", is_visible!());
    db.first(sql, params![everything, project, id]).await
}

/// Returns whether any project has a memory with this id.
pub async fn exists(db: &mut Db, id: &str) -> Result<bool> {
    db.value("SELECT EXISTS (SELECT 1 FROM memories WHERE id = ?)", params![id]).await
}

/// Returns the memory with this `seq`, in any project.
pub async fn by_seq(db: &mut Db, seq: i64) -> Result<Option<MemoryRow>> {
    db.first(select!("WHERE m.seq = ?"), params![seq]).await
}

/// Returns those of these memories that exist, keyed by `seq`.
pub async fn by_seqs(db: &mut Db, seqs: &[i64]) -> Result<HashMap<i64, MemoryRow>> {
    let sql = select!("WHERE m.seq IN (SELECT value FROM json_each(?))");
    let rows: Vec<MemoryRow> = db.all(sql, params![Json(seqs)]).await?;
    Ok(rows.into_iter().map(|row| (row.seq, row)).collect())
}

/// Works like [`by_seqs`], but reads only the start of each memory's content.
pub async fn starts_by_seqs(db: &mut Db, seqs: &[i64]) -> Result<HashMap<i64, MemoryRow>> {
    let sql = select!(
        content = "substr(m.content, 1, 400)",
        "WHERE m.seq IN (SELECT value FROM json_each(?))"
    );
    let rows: Vec<MemoryRow> = db.all(sql, params![Json(seqs)]).await?;
    Ok(rows.into_iter().map(|row| (row.seq, row)).collect())
}

/// Returns the memory that a title most likely means. It prefers the project's own, then one that
/// is not archived, then a card, and then the newest.
pub async fn by_title(
    db: &mut Db,
    visibility: &Visibility,
    title: &str,
) -> Result<Option<MemoryRow>> {
    let (everything, project) = visibility.binds();
    let sql = select!(
        "WHERE m.title_key = ?3 AND m.fields ->> '$.details.proposedKind' IS NULL AND ",
        is_visible!(),
        " ORDER BY m.project_id IS NOT ?2, m.archived, m.kind <> 'card', m.updated DESC LIMIT 1"
    );
    db.first(sql, params![everything, project, comparable(title)]).await
}

/// Returns the stored memory that a save of `memory` in this project would update.
pub async fn namesake(
    db: &mut Db,
    project: Option<&str>,
    memory: &Memory,
) -> Result<Option<MemoryRow>> {
    let sql = select!(
        "WHERE m.title_key = ? AND m.project_id IS ? AND +m.kind = ?
         ORDER BY m.archived, m.fields ->> 'category' <> ?, m.updated DESC, m.seq LIMIT 1"
    );
    db.first(sql, params![title_key(memory), project, memory.kind.as_str(), memory.category]).await
}

/// Returns another unarchived memory of a row's project that has its kind, category and title.
pub async fn twin(db: &mut Db, row: &MemoryRow) -> Result<Option<MemoryRow>> {
    let sql = select!(
        "WHERE m.title_key = ? AND m.project_id IS ? AND +m.kind = ? AND NOT m.archived
           AND m.fields ->> 'category' = ? AND m.seq <> ? ORDER BY m.id LIMIT 1"
    );
    let MemoryRow { seq, project_id, memory, .. } = row;
    let values = params![title_key(memory), project_id, memory.kind.as_str(), memory.category, seq];
    db.first(sql, values).await
}

/// Returns the key by which titles are compared. A tool hint's title may be cut, so its whole
/// pattern identifies it.
fn title_key(memory: &Memory) -> String {
    match (memory.get(details::TOOL_NAME), memory.get(details::PATTERN)) {
        (Some(tool), Some(pattern)) => comparable(&format!("{tool}: {pattern}")),
        _ => comparable(&memory.title),
    }
}

fn fields(memory: &Memory) -> Result<String> {
    let mut fields = serde_json::to_value(memory)?;
    fields["content"] = "".into();
    // For the queries that count or limit what is injected.
    if !memory.is_injectable() {
        fields["withheld"] = true.into();
    }
    Ok(fields.to_string())
}

fn note_change(tx: &mut Tx, project: Option<&str>, memory: &Memory) {
    tx.changes.knowledge |= super::knowledge::is_saved(memory);
    if memory.kind.traits().is_guidance
        || memory.pinned
        || memory.selected
        || memory.blocking.is_some()
    {
        tx.changes.all_projects |= memory.is_global;
        tx.changes.projects.extend(project.map(str::to_owned));
    }
}

/// Stores a new memory, and returns its `seq`.
pub async fn insert(tx: &mut Tx, project: Option<&str>, memory: &Admitted<Memory>) -> Result<i64> {
    let sql = "INSERT INTO memories (id, project_id, kind, title_key, fields, content)
         VALUES (?, ?, ?, ?, ?, ?) RETURNING seq";
    let values = params![
        memory.id,
        project,
        memory.kind.as_str(),
        title_key(memory),
        fields(memory)?,
        memory.content
    ];
    let seq = tx.value(sql, values).await?;
    note_change(tx, project, memory);
    journal::note_change(tx, &memory.id, project, None);
    replicas::note_insertion(tx, seq, memory).await?;
    embeddings::request(tx, seq, memory).await?;
    Ok(seq)
}

/// Overwrites `old`. Keeping it as a revision is the caller's decision.
pub async fn replace(tx: &mut Tx, old: &MemoryRow, memory: &Admitted<Memory>) -> Result<()> {
    overwrite(tx, old, memory).await
}

/// Changes a memory's flags, marks or review state. Its title and content stay as they are.
pub async fn amend(tx: &mut Tx, old: &MemoryRow, change: impl FnOnce(&mut Memory)) -> Result<()> {
    let mut memory = old.memory.clone();
    change(&mut memory);
    let (title, content) = (old.memory.title.clone(), old.memory.content.clone());
    overwrite(tx, old, &Memory { title, content, ..memory }).await
}

async fn overwrite(tx: &mut Tx, old: &MemoryRow, memory: &Memory) -> Result<()> {
    if tx.is_for_agent {
        rules::allow_agent(&old.memory, Some(memory))?;
    }
    journal::note_change(tx, &old.memory.id, old.project_id.as_deref(), Some(&old.memory));
    replicas::note_change(tx, old, memory).await?;
    let sql = "UPDATE memories SET kind = ?, title_key = ?, fields = ?, content = ? WHERE seq = ?";
    let values =
        params![memory.kind.as_str(), title_key(memory), fields(memory)?, memory.content, old.seq];
    tx.run(sql, values).await?;
    let project = old.project_id.as_deref();
    note_change(tx, project, &old.memory);
    note_change(tx, project, memory);
    embeddings::request(tx, old.seq, memory).await
}

/// Deletes a memory, and notes the change for the caches and the index.
pub async fn remove(tx: &mut Tx, row: &MemoryRow) -> Result<()> {
    if tx.is_for_agent {
        rules::allow_agent(&row.memory, None)?;
    }
    journal::note_removal(tx, row).await?;
    replicas::note_removal(tx, row).await?;
    tx.run("DELETE FROM memories WHERE seq = ?", params![row.seq]).await?;
    note_change(tx, row.project_id.as_deref(), &row.memory);
    tx.changes.memories.push((row.seq, String::new()));
    Ok(())
}

/// Copies a memory's present state into its history.
pub async fn keep_revision(db: &mut Db, row: &MemoryRow) -> Result<()> {
    insert_revision(db, row.seq, &row.memory).await.map(drop)
}

/// Adds to a memory's history. Returns false if it has a revision with that number already.
pub async fn add_revision(db: &mut Db, seq: i64, revision: &Admitted<Memory>) -> Result<bool> {
    insert_revision(db, seq, revision).await
}

/// Deletes a memory's history.
pub async fn clear_revisions(db: &mut Db, seq: i64) -> Result<()> {
    db.run("DELETE FROM revisions WHERE memory = ?", params![seq]).await.map(drop)
}

async fn insert_revision(db: &mut Db, seq: i64, revision: &Memory) -> Result<bool> {
    let sql = "INSERT OR IGNORE INTO revisions VALUES (?, ?, ?)";
    let kept = db.run(sql, params![seq, revision.revision, Json(revision)]).await?;
    Ok(kept == 1)
}

/// Returns a memory's earlier revisions, newest first.
pub async fn revisions(db: &mut Db, seq: i64) -> Result<Vec<Memory>> {
    let sql = "SELECT snapshot FROM revisions WHERE memory = ? ORDER BY revision DESC";
    let rows: Vec<Json<Memory>> = db.column(sql, params![seq]).await?;
    Ok(rows.into_iter().map(|Json(memory)| memory).collect())
}

/// Returns the newest matches with the start of their content, and the number of all matches.
pub async fn list(
    db: &mut Db,
    visibility: &Visibility,
    filter: &ListMemories,
) -> Result<(Vec<MemoryRow>, i64)> {
    let (everything, project) = visibility.binds();
    let knowledge = || Kind::having(|kind| kind.role == Role::Knowledge);
    let sql = select!(
        content = "count(*) OVER () AS total, substr(m.content, 1, 200)",
        "WHERE ",
        is_visible!(),
        " AND m.archived = ?3
          AND m.kind IN (SELECT value FROM json_each(?4))
          AND (?5 IS NULL OR instr(lower(m.fields ->> 'folder') || '/', lower(?5) || '/') = 1)
          AND (?6 IS NULL OR lower(?6) IN (SELECT lower(value) FROM json_each(m.fields, '$.tags')))
          ORDER BY m.updated DESC, m.seq DESC LIMIT ?7"
    );
    let values = params![
        everything,
        project,
        filter.archived,
        Json(filter.kind.map_or_else(knowledge, |kind| vec![kind])),
        filter.folder,
        filter.tag,
        filter.limit.unwrap_or(50)
    ];
    Ok(with_total(db.all(sql, values).await?))
}

/// A row of a query that also counts all that its limit left out.
#[derive(FromRow)]
struct Counted {
    #[sqlx(flatten)]
    row: MemoryRow,
    total: i64,
}

fn memories_of(rows: Vec<MemoryRow>) -> Vec<Memory> {
    rows.into_iter().map(|row| row.memory).collect()
}

fn with_total(rows: Vec<Counted>) -> (Vec<MemoryRow>, i64) {
    let total = rows.first().map_or(0, |first| first.total);
    (rows.into_iter().map(|counted| counted.row).collect(), total)
}

/// Returns the memories that every session is given, most important first, and their total number.
/// Content is cut past the largest budget, and no budget holds more items than are returned.
pub async fn standing(db: &mut Db, project: Option<&str>) -> Result<(Vec<MemoryRow>, i64)> {
    let sql = select!(
        content = "chosen.total, substr(m.content, 1, 4100)",
        "JOIN (SELECT m.seq, count(*) OVER () AS total,
                      row_number() OVER (ORDER BY standing,
                          iif(standing = 4, fields ->> 'useCount', 0) DESC, updated DESC,
                            seq DESC) AS place
               FROM memories m INDEXED BY memories_standing WHERE standing IS NOT NULL
                 AND fields ->> 'withheld' IS NULL AND ",
        is_visible!(),
        " ORDER BY place LIMIT 100) chosen ON chosen.seq = m.seq ORDER BY place"
    );
    Ok(with_total(db.all(sql, params![false, project]).await?))
}

/// Returns the project's newest cards that are listed in its knowledge index, without content.
pub async fn indexed_cards(db: &mut Db, project: &str) -> Result<Vec<MemoryRow>> {
    let sql = select!(
        content = "''",
        "WHERE m.project_id = ? AND m.kind = 'card' AND NOT m.archived
         AND m.fields ->> 'withheld' IS NULL
           AND m.fields ->> 'includeInContext' ORDER BY m.updated DESC LIMIT 50"
    );
    db.all(sql, params![project]).await
}

/// Returns the project's unarchived cards, oldest first, without content.
pub async fn cards_of(db: &mut Db, project: &str) -> Result<Vec<Memory>> {
    let sql = select!(
        content = "''",
        "WHERE m.project_id = ? AND m.kind = 'card' AND NOT m.archived ORDER BY m.seq"
    );
    Ok(memories_of(db.all(sql, params![project]).await?))
}

/// Returns the hosts' notes of a project, and those that belong to none.
pub async fn host_notes(db: &mut Db, project: Option<&str>) -> Result<Vec<MemoryRow>> {
    let sql = select!("WHERE m.kind = 'host-note' AND (m.project_id = ? OR m.project_id IS NULL)");
    db.all(sql, params![project]).await
}

/// Returns the questions about a project's memories that disagree, whether or not they are decided.
pub async fn disagreements(db: &mut Db, project: Option<&str>) -> Result<Vec<MemoryRow>> {
    let sql = select!(
        "WHERE m.seq IN (SELECT seq FROM memories INDEXED BY memories_disagreeing
                         WHERE fields ->> '$.details.disagreeing' IS NOT NULL AND project_id = ?)"
    );
    db.all(sql, params![project]).await
}

/// Returns the ids of the projects that have such questions.
pub async fn projects_with_questions(db: &mut Db) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT project_id FROM memories INDEXED BY memories_disagreeing
         WHERE fields ->> '$.details.disagreeing' IS NOT NULL AND project_id IS NOT NULL";
    db.column(sql, params![]).await
}

/// Returns how many questions about concurrent edits wait in review.
pub async fn count_conflicts(db: &mut Db) -> Result<i64> {
    let sql = "SELECT count(*) FROM memories INDEXED BY memories_disagreeing
         WHERE fields ->> '$.details.disagreeing' IS NOT NULL
           AND fields ->> '$.details.conflict' IS NOT NULL AND fields ->> 'draft' IS NOT NULL";
    db.value(sql, params![]).await
}

/// Returns a session's memories of one kind, newest first.
pub async fn of_session(
    db: &mut Db,
    session_id: &str,
    kind: Kind,
    limit: usize,
) -> Result<Vec<Memory>> {
    let sql = select!(
        "WHERE m.session_id = ? AND m.kind = ? ORDER BY m.created DESC, m.seq DESC LIMIT ?"
    );
    Ok(memories_of(db.all(sql, params![session_id, kind.as_str(), limit as i64]).await?))
}

/// Works like [`of_session`], but returns only what may be injected.
pub async fn injectable_of_session(
    db: &mut Db,
    session: &SessionRow,
    kind: Kind,
    limit: usize,
) -> Result<Vec<Memory>> {
    let sql = select!(
        "WHERE m.session_id = ?1 AND m.kind = ?2 AND m.fields ->> 'withheld' IS NULL
           AND (?4 IS NULL OR +m.project_id = ?4)
         ORDER BY m.created DESC, m.seq DESC LIMIT ?3"
    );
    let values = params![session.id, kind.as_str(), limit as i64, session.only_project];
    Ok(memories_of(db.all(sql, values).await?))
}

/// Returns what a session has saved or changed since a time, without content.
pub async fn changed_in_session(db: &mut Db, session_id: &str, since: i64) -> Result<Vec<Memory>> {
    let sql = select!(content = "''", "WHERE m.session_id = ? AND +m.updated >= ? ORDER BY m.seq");
    Ok(memories_of(db.all(sql, params![session_id, since]).await?))
}

/// Returns how many of the project's memories of the same kind are newer, counting up to `most`.
pub async fn count_later(db: &mut Db, row: &MemoryRow, most: usize) -> Result<usize> {
    let sql = "SELECT count(*) FROM
        (SELECT 1 FROM memories WHERE project_id = ? AND kind = ? AND updated > ? LIMIT ?)";
    let (kind, updated) = (row.memory.kind.as_str(), row.memory.updated);
    let count: i64 = db.value(sql, params![row.project_id, kind, updated, most as i64]).await?;
    Ok(count as usize)
}

/// Returns the unarchived memories of one kind that match a filter, newest first.
pub async fn find(db: &mut Db, kind: Kind, wanted: &HistoryFilter<'_>) -> Result<Vec<Memory>> {
    let (everything, project) = wanted.visibility.binds();
    let sql = select!(
        "WHERE ",
        is_visible!(),
        " AND m.kind = ?3 AND NOT m.archived
          AND (?4 IS NULL OR m.seq IN (SELECT seq FROM memories WHERE session_id = ?4))
          AND (?5 IS NULL OR EXISTS (SELECT 1 FROM json_each(m.fields, '$.files')
            WHERE value GLOB ?5))
          AND NOT EXISTS (SELECT 1 FROM json_each(?6) WHERE concat_ws(' ',
              m.fields ->> 'title', m.content, m.fields ->> '$.details.what',
              (SELECT group_concat(value, ' ') FROM json_each(m.fields, '$.tags')),
              (SELECT group_concat(value, ' ') FROM json_each(m.fields, '$.files')),
              (SELECT group_concat(value, ' ')
                FROM json_each(m.fields, '$.details.alternativesRejected'))
          ) NOT GLOB value)
          ORDER BY m.updated DESC, m.seq DESC LIMIT ?7"
    );
    let values = params![
        everything,
        project,
        kind.as_str(),
        wanted.session_id,
        wanted.file_pattern(),
        Json(wanted.word_patterns()),
        wanted.limit
    ];
    Ok(memories_of(db.all(sql, values).await?))
}

/// Returns the newest memories that wait for review, and the number of all that do.
pub async fn in_review(
    db: &mut Db,
    visibility: &Visibility,
    limit: u32,
) -> Result<(Vec<MemoryRow>, i64)> {
    let (everything, project) = visibility.binds();
    let sql = "SELECT seq FROM memories INDEXED BY memories_in_review
               WHERE fields ->> 'draft' IS NOT NULL AND (?1 OR project_id = ?2)";
    let mut seqs: Vec<i64> = db.column(sql, params![everything, project]).await?;
    seqs.sort_unstable_by(|a, b| b.cmp(a));
    let newest = &seqs[..seqs.len().min(limit as usize)];
    let mut rows = by_seqs(db, newest).await?;
    Ok((newest.iter().filter_map(|seq| rows.remove(seq)).collect(), seqs.len() as i64))
}

/// Returns the next page of memories after a `seq`, from one project or from all.
pub async fn page(db: &mut Db, project: Option<&str>, after: i64) -> Result<Vec<MemoryRow>> {
    let sql =
        select!("WHERE (?1 IS NULL OR m.project_id = ?1) AND m.seq > ?2 ORDER BY m.seq LIMIT 50");
    db.all(sql, params![project, after]).await
}

/// Returns the next page of revisions with their row ids, from one project or from all.
pub async fn revision_page(
    db: &mut Db,
    project: Option<&str>,
    after: i64,
) -> Result<Vec<(i64, Memory)>> {
    let sql = "SELECT r.rowid, snapshot FROM revisions r JOIN memories m ON m.seq = r.memory
         WHERE (?1 IS NULL OR m.project_id = ?1) AND r.rowid > ?2 ORDER BY r.rowid LIMIT 50";
    let rows: Vec<(i64, Json<Memory>)> = db.all(sql, params![project, after]).await?;
    Ok(rows.into_iter().map(|(seq, Json(memory))| (seq, memory)).collect())
}

/// Returns the next page of memories, each as its `seq` and one text of its title and content.
pub async fn text_page(db: &mut Db, after: i64) -> Result<Vec<(i64, String)>> {
    let sql = "SELECT seq, concat_ws(' ', fields ->> 'title', content) FROM memories
               WHERE seq > ? ORDER BY seq LIMIT 50";
    db.all(sql, params![after]).await
}
