//! All that happened in one session, from its events, its timeline and its memories.

use ctxmgr_core::api::{Kind, Memory, StepFilter};
use ctxmgr_core::event::Event;
use ctxmgr_core::kinds::Role;
use sqlx::FromRow;
use sqlx::types::Json;

use super::Db;
use super::memories::{MemoryRow, select};
use super::sessions::SessionRow;
use super::sql::{Queries, params};
use crate::error::Result;

/// An event, a timeline entry or a memory.
#[derive(FromRow)]
pub struct StepRow {
    pub at: i64,
    /// The type of the event or entry, or the kind of the memory.
    pub name: String,
    pub event: Option<Json<Event>>,
    pub memory_id: Option<String>,
    pub text: String,
    pub detail: String,
}

/// Builds a query on `step`, which holds the steps of the session `?1` and `?2` that pass the
/// filter `?3`.
macro_rules! with_steps {
    ($query:literal) => {
        concat!(
            "WITH every (at, source, seq, name, class) AS (
                 SELECT at, 0, seq, type, CASE WHEN type = 'prompt' THEN 'talk'
                     WHEN type IN ('error', 'tool-end') THEN 'failures' END
                 FROM events e WHERE session = ?1
                   AND (type IN ('prompt', 'error', 'pre-compact', 'rewind') OR (type = 'tool-end'
                        AND NOT EXISTS (SELECT 1 FROM timeline t WHERE t.event = e.seq)
                        AND e.event ->> 'failed'))
                 UNION ALL
                 SELECT at, 1, event, type, CASE WHEN type IN ('file_edit', 'file_write') THEN 'edits'
                     WHEN type IN ('bash_failure', 'test_fail', 'build_failure') THEN 'failures' END
                 FROM timeline WHERE session = ?1
                 UNION ALL
                 SELECT created, 2, seq, kind, iif(kind = 'observation', 'talk', NULL)
                 FROM memories WHERE session_id = ?2 AND CASE kind
                     WHEN 'observation' THEN coalesce(fields -> '$.details.proposedRule',
                         fields -> '$.details.proposedKind', fields -> '$.details.disagreeing') IS NULL
                     WHEN 'snapshot' THEN fields ->> '$.details.automatic' IS NOT 1
                     ELSE kind = 'decision' END),
             step AS (SELECT * FROM every WHERE ?3 IS NULL OR class = ?3) ",
            $query
        )
    };
}

/// Returns one page of a session's steps, newest first, and the number of all that pass the filter.
pub async fn page(
    db: &mut Db,
    session: &SessionRow,
    only: Option<StepFilter>,
    (offset, limit): (u32, u32),
) -> Result<(Vec<StepRow>, i64)> {
    let only = only.map(StepFilter::as_str);
    let count = with_steps!("SELECT count(*) FROM step");
    let total = db.value(count, params![session.seq, session.id, only]).await?;
    let sql = with_steps!(
        "SELECT s.at, s.name, e.event, m.id AS memory_id,
                coalesce(t.summary, iif(s.name = 'observation', m.content, m.fields ->> 'title'), '')
                    AS text,
                coalesce(t.detail, '') AS detail
         FROM (SELECT * FROM step ORDER BY at DESC, source = 2 DESC, seq DESC LIMIT ?5 OFFSET ?4) s
         LEFT JOIN events e ON s.source = 0 AND e.seq = s.seq
         LEFT JOIN timeline t ON s.source = 1 AND t.event = s.seq
         LEFT JOIN memories m ON s.source = 2 AND m.seq = s.seq
         ORDER BY s.at DESC, s.source = 2 DESC, s.seq DESC"
    );
    Ok((db.all(sql, params![session.seq, session.id, only, offset, limit]).await?, total))
}

/// Returns the memories of a session that outlast its history, oldest first and without content.
pub async fn saved(db: &mut Db, session_id: &str) -> Result<Vec<Memory>> {
    let kinds = Kind::having(|traits| traits.role == Role::Knowledge);
    let sql = select!(
        content = "''",
        "WHERE m.session_id = ?
           AND (+m.kind IN (SELECT value FROM json_each(?)) OR m.fields ->> 'pinned') ORDER BY m.seq"
    );
    let rows: Vec<MemoryRow> = db.all(sql, params![session_id, Json(kinds)]).await?;
    Ok(rows.into_iter().map(|row| row.memory).collect())
}
