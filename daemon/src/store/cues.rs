//! Finds memories by the file or the error that a tool call is about.

use sqlx::types::Json;

use super::Db;
use super::memories::{MemoryRow, select};
use super::sql::{Queries, params};
use crate::error::Result;

/// Returns the memories that name one of the paths, newest first, and then those whose file has one
/// of these line hashes in its sketch.
pub async fn about_files(
    db: &mut Db,
    project: &str,
    paths: &[String],
    lines: &[u32],
) -> Result<Vec<MemoryRow>> {
    let cues: Vec<String> = (paths.iter().map(|path| format!("file:{path}")))
        .chain(lines.iter().map(|line| format!("line:{line}")))
        .collect();
    let sql = select!(
        content = "substr(m.content, 1, 4100)",
        "JOIN (SELECT memory, min(cue) AS cue FROM json_each(?1) CROSS JOIN cues ON cue = value
               GROUP BY memory) found ON found.memory = m.seq
         WHERE +m.project_id = ?2 AND NOT m.archived AND +m.kind NOT IN ('commit', 'conclusion')
         ORDER BY found.cue GLOB 'line:*', m.updated DESC, m.seq DESC LIMIT 40"
    );
    db.all(sql, params![Json(cues), project]).await
}

/// Returns whether the project remembers any commit that changed this file.
pub async fn has_commits(db: &mut Db, project: &str, path: &str) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM cues CROSS JOIN memories m ON m.seq = memory
                              WHERE cue = ? AND m.kind = 'commit' AND m.project_id = ?)";
    db.value(sql, params![format!("file:{path}"), project]).await
}

/// Returns the project's newest fix for the error with this hash.
pub async fn fix_of(db: &mut Db, project: Option<&str>, error: u64) -> Result<Option<MemoryRow>> {
    let sql = select!(
        "WHERE m.seq IN (SELECT memory FROM cues WHERE cue = ?) AND +m.project_id IS ?
         ORDER BY m.updated DESC LIMIT 1"
    );
    db.first(sql, params![format!("error:{error}"), project]).await
}
