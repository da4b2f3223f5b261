//! Finds the sessions and candidates that may need a person's attention.

use super::memories::{MemoryRow, select};
use super::sessions::SessionRow;
use super::sql::{Queries, params};
use super::visits::Placed;
use super::{Db, Visibility};
use crate::error::Result;

/// Returns the ids and names of the visible projects that were worked in since a time.
pub async fn active_projects(
    db: &mut Db,
    visibility: &Visibility,
    since: i64,
) -> Result<Vec<(String, String)>> {
    let (everything, project) = visibility.binds();
    let sql = "SELECT id, name FROM projects WHERE (?1 OR id = ?2)
           AND id IN (SELECT placed_in FROM placements WHERE active_at >= ?3)";
    db.all(sql, params![everything, project, since]).await
}

/// Returns a project's sessions since a time in which a check has not passed, or whose snapshots
/// name a blocker. The most recently active comes first. `None` asks for those without a project.
pub async fn troubled_sessions(
    db: &mut Db,
    project: Option<&str>,
    since: i64,
) -> Result<Vec<SessionRow>> {
    let sql = "SELECT * FROM placements JOIN sessions s ON s.seq = session
         WHERE placed_in IS ? AND active_at >= ? AND dismissed_at IS NULL
           AND (EXISTS (SELECT 1 FROM memories WHERE session_id = s.id AND kind = 'snapshot'
                  AND coalesce(fields -> '$.details.work.blockers[0]',
                               fields -> '$.details.handover.own.blockers[0]') IS NOT NULL)
             OR EXISTS (SELECT 1 FROM timeline t, json_each(t.ran, '$.checks') run
                        WHERE t.session = s.seq AND t.ran IS NOT NULL
                          AND run.value ->> 'outcome' <> 'passed'))
         ORDER BY active_at DESC, seq DESC";
    let rows: Vec<Placed> = db.all(sql, params![project, since]).await?;
    Ok(rows.into_iter().map(Into::into).collect())
}

/// Returns the candidates in review that are more than a reply to keep, newest first and without
/// their content.
pub async fn questions(db: &mut Db, visibility: &Visibility) -> Result<Vec<MemoryRow>> {
    let (everything, project) = visibility.binds();
    let sql = select!(
        content = "''",
        "WHERE m.seq IN (SELECT seq FROM memories INDEXED BY memories_in_review
                         WHERE fields ->> 'draft' IS NOT NULL AND (?1 OR project_id = ?2))
           AND (m.kind <> 'observation' OR m.fields ->> '$.details.proposedKind' = 'convention'
                OR coalesce(m.fields -> '$.details.disagreeing',
                            m.fields -> '$.details.proposedRule') IS NOT NULL)
         ORDER BY m.updated DESC, m.seq DESC"
    );
    db.all(sql, params![everything, project]).await
}
