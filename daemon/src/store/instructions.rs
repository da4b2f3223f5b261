//! The instructions files in which we maintain a block, and the memories that the block lists.

use sqlx::FromRow;

use super::Db;
use super::memories::{MemoryRow, select};
use super::sql::{Queries, params};
use crate::error::Result;

/// An instructions file in which we maintain a block.
#[derive(FromRow)]
pub struct Kept {
    pub path: String,
    pub project_id: String,
    /// We created the file, and did not only add to it.
    pub created: bool,
}

/// Returns the maintained files of all projects, ordered by path.
pub async fn all(db: &mut Db) -> Result<Vec<Kept>> {
    db.all("SELECT * FROM instructions_files ORDER BY path", params![]).await
}

/// Inserts or updates a file's record. Once set, `created` stays set.
pub async fn save(db: &mut Db, kept: &Kept) -> Result<()> {
    let sql = "INSERT INTO instructions_files VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET project_id = ?2, created = created OR ?3";
    db.run(sql, params![kept.path, kept.project_id, kept.created]).await.map(drop)
}

/// Deletes a file's record. The file itself is left alone.
pub async fn remove(db: &mut Db, path: &str) -> Result<()> {
    db.run("DELETE FROM instructions_files WHERE path = ?", params![path]).await.map(drop)
}

/// Returns the project's own pinned memories, without content. They come oldest first, so that an
/// edit moves no line of the file.
pub async fn pinned(db: &mut Db, project: &str) -> Result<Vec<MemoryRow>> {
    let sql = select!(
        content = "''",
        "WHERE m.standing IN (1, 2) AND +m.project_id = ? AND m.fields ->> 'pinned'
         ORDER BY m.created, m.seq"
    );
    db.all(sql, params![project]).await
}
