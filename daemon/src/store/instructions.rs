//! The instructions files whose block is kept, and what it lists.

use super::Db;
use super::memories::{MemoryRow, select};
use crate::fault::Result;

#[derive(sqlx::FromRow)]
pub struct Kept {
    pub path: String,
    pub project_id: String,
    pub created: bool,
}

pub async fn all(db: &mut Db) -> Result<Vec<Kept>> {
    Ok(sqlx::query_as("SELECT * FROM instructions_files ORDER BY path").fetch_all(db).await?)
}

pub async fn save(db: &mut Db, kept: &Kept) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO instructions_files VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET project_id = ?2, created = created OR ?3",
    );
    query.bind(&kept.path).bind(&kept.project_id).bind(kept.created).execute(db).await?;
    Ok(())
}

pub async fn remove(db: &mut Db, path: &str) -> Result<()> {
    sqlx::query("DELETE FROM instructions_files WHERE path = ?").bind(path).execute(db).await?;
    Ok(())
}

/// The project's own, without content. Oldest first, so that an edit moves no line of the file.
pub async fn pinned(db: &mut Db, project: &str) -> Result<Vec<MemoryRow>> {
    let query = sqlx::query_as(select!(
        content = "''",
        "WHERE m.standing IN (1, 2) AND +m.project_id = ? AND m.fields ->> 'pinned'
         ORDER BY m.created, m.seq"
    ));
    Ok(query.bind(project).fetch_all(db).await?)
}
