//! The instructions files whose block is kept, and what it lists.

use sqlx::FromRow;

use super::Db;
use super::memories::{MemoryRow, select};
use super::sql::{Queries, params};
use crate::error::Result;

#[derive(FromRow)]
pub struct Kept {
    pub path: String,
    pub project_id: String,
    pub created: bool,
}

pub async fn all(db: &mut Db) -> Result<Vec<Kept>> {
    db.all("SELECT * FROM instructions_files ORDER BY path", params![]).await
}

pub async fn save(db: &mut Db, kept: &Kept) -> Result<()> {
    let sql = "INSERT INTO instructions_files VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET project_id = ?2, created = created OR ?3";
    db.run(sql, params![kept.path, kept.project_id, kept.created]).await?;
    Ok(())
}

pub async fn remove(db: &mut Db, path: &str) -> Result<()> {
    db.run("DELETE FROM instructions_files WHERE path = ?", params![path]).await?;
    Ok(())
}

/// The project's own, without content. Oldest first, so that an edit moves no line of the file.
pub async fn pinned(db: &mut Db, project: &str) -> Result<Vec<MemoryRow>> {
    let sql = select!(
        content = "''",
        "WHERE m.standing IN (1, 2) AND +m.project_id = ? AND m.fields ->> 'pinned'
         ORDER BY m.created, m.seq"
    );
    db.all(sql, params![project]).await
}
