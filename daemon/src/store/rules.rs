//! The rules that a project has been told already.

use super::Db;
use super::sql::{Queries, params};
use crate::error::Result;

/// Returns the titles and texts of a project's conventions, its pinned or selected memories, and
/// its convention candidates whatever their verdict. Without a project, the candidates are the
/// session's own.
pub async fn known(db: &mut Db, project: Option<&str>, session_id: &str) -> Result<Vec<String>> {
    let sql =
        "SELECT concat_ws(char(10), fields ->> 'title', substr(content, 1, 4000)) FROM memories
         WHERE seq IN (
            SELECT seq FROM memories WHERE project_id = ?1 AND kind = 'convention'
            UNION SELECT seq FROM memories INDEXED BY memories_standing
                  WHERE standing IS NOT NULL AND (project_id = ?1 OR global)
            UNION SELECT seq FROM memories INDEXED BY memories_proposed_rules
                  WHERE fields ->> '$.details.proposedRule' IS NOT NULL AND project_id IS ?1
                    AND (?1 IS NOT NULL OR session_id = ?2))";
    db.column(sql, params![project, session_id]).await
}
