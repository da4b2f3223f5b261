//! How far each project's commits have been read, and which have been reverted.

use sqlx::FromRow;
use sqlx::types::Json;

use super::Db;
use super::sql::{Queries, params};
use crate::error::Result;

/// The progress of reading one project's commits.
#[derive(Default, FromRow)]
pub struct Reading {
    /// The commits whose ancestors have all been read or passed over, the latest last.
    #[sqlx(json)]
    pub tips: Vec<String>,
    pub read: i64,
    /// Older commits were left unread.
    pub is_bounded: bool,
}

/// Returns a project's progress.
pub async fn reading(db: &mut Db, project: &str) -> Result<Reading> {
    let sql = "SELECT * FROM commit_readings WHERE project_id = ?";
    Ok(db.first(sql, params![project]).await?.unwrap_or_default())
}

/// Stores a project's progress.
pub async fn save_reading(db: &mut Db, project: &str, reading: &Reading) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO commit_readings VALUES (?, ?, ?, ?)";
    db.run(sql, params![project, Json(&reading.tips), reading.read, reading.is_bounded])
        .await
        .map(drop)
}

/// Returns each project's id and name, the commits read and kept, and whether any were left unread.
pub async fn progress(db: &mut Db) -> Result<Vec<(String, String, i64, i64, bool)>> {
    let sql = "SELECT p.id, p.name, read,
                (SELECT count(*) FROM memories WHERE project_id = p.id AND kind = 'commit'), is_bounded
         FROM commit_readings JOIN projects p ON p.id = project_id ORDER BY p.seq";
    db.all(sql, params![]).await
}

/// Records that one commit reverts another, which is named by its id or the digest of its subject.
pub async fn note_revert(
    db: &mut Db,
    project: &str,
    reverted: &str,
    reverting: &str,
) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO reverts VALUES (?, ?, ?)";
    db.run(sql, params![project, reverted, reverting]).await.map(drop)
}

/// Returns the ids of the commits that revert the one with any of these names.
pub async fn reverting(db: &mut Db, project: &str, names: &[String]) -> Result<Vec<String>> {
    let sql = "SELECT reverting FROM reverts WHERE project_id = ? AND reverted IN (SELECT value FROM json_each(?))";
    db.column(sql, params![project, Json(names)]).await
}
