use ctxmgr_core::api::{TeamCard, TeamMode};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use sqlx::types::Json;

use super::Db;
use super::sql::{Queries, params};
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, FromRow)]
pub struct TeamRow {
    pub project_id: String,
    #[sqlx(json)]
    pub mode: TeamMode,
    pub root: String,
}

/// A memory's tie to a file. It holds digests, and none of the text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, FromRow)]
#[serde(default, rename_all = "camelCase")]
pub struct Link {
    #[serde(skip)]
    pub memory: i64,
    #[serde(skip)]
    pub project_id: String,
    /// The id in the file, which may have none, or one that is taken in another project.
    pub file_id: String,
    /// From the top of the cards folder.
    pub path: String,
    /// The wording on which memory and file last agreed.
    pub base: String,
    /// The file's bytes while they still agree.
    #[serde(skip)]
    pub seen: String,
    /// Shared from here.
    pub own: bool,
    /// Taken back, so a file on another branch has no say in it.
    pub unshared: bool,
    pub absent: bool,
    /// Archived for being absent, and not by the user.
    pub hidden: bool,
    /// The memory has changed since it was compared with its file.
    #[serde(skip)]
    pub edited: bool,
}

pub async fn projects(db: &mut Db) -> Result<Vec<TeamRow>> {
    db.all("SELECT * FROM team_projects", params![]).await
}

pub async fn project(db: &mut Db, id: &str) -> Result<Option<TeamRow>> {
    let sql = "SELECT * FROM team_projects WHERE project_id = ?";
    db.first(sql, params![id]).await
}

pub async fn save_project(db: &mut Db, row: &TeamRow) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO team_projects VALUES (?, ?, ?)";
    db.run(sql, params![row.project_id, Json(row.mode), row.root]).await?;
    Ok(())
}

pub async fn has_edits(db: &mut Db, project: &str) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM team_cards WHERE project_id = ? AND edited = 1)";
    db.value(sql, params![project]).await
}

pub async fn clear_edits(db: &mut Db, project: &str) -> Result<()> {
    let sql = "UPDATE team_cards SET edited = 0 WHERE project_id = ? AND edited = 1";
    db.run(sql, params![project]).await?;
    Ok(())
}

pub async fn links(db: &mut Db, project: &str) -> Result<Vec<Link>> {
    let sql = "SELECT * FROM team_cards WHERE project_id = ? ORDER BY memory";
    db.all(sql, params![project]).await
}

pub async fn link_page(db: &mut Db, project: Option<&str>, after: i64) -> Result<Vec<Link>> {
    let sql = "SELECT * FROM team_cards WHERE (?1 IS NULL OR project_id = ?1) AND memory > ?2
         ORDER BY memory LIMIT 200";
    db.all(sql, params![project, after]).await
}

pub async fn link(db: &mut Db, memory: i64) -> Result<Option<Link>> {
    let sql = "SELECT * FROM team_cards WHERE memory = ?";
    db.first(sql, params![memory]).await
}

/// Where a memory that is shared now lies in the cards folder.
pub async fn file_of(db: &mut Db, memory: i64) -> Result<Option<String>> {
    Ok(link(db, memory).await?.filter(|link| !link.unshared).map(|link| link.path))
}

pub async fn save_link(db: &mut Db, link: &Link) -> Result<()> {
    db.run(
        "INSERT OR REPLACE INTO team_cards VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
        params![
            link.memory,
            link.project_id,
            link.file_id,
            link.path,
            link.base,
            link.seen,
            link.own,
            link.unshared,
            link.absent,
            link.hidden
        ],
    )
    .await?;
    Ok(())
}

pub async fn cards(db: &mut Db, project: &str) -> Result<Vec<TeamCard>> {
    let sql = "SELECT m.id, m.fields ->> 'title', t.path, NOT t.absent
         FROM team_cards t JOIN memories m ON m.seq = t.memory
         WHERE t.project_id = ? AND NOT t.unshared ORDER BY t.absent, t.path";
    let rows: Vec<(String, String, String, bool)> = db.all(sql, params![project]).await?;
    let card = |(id, title, path, present)| TeamCard { id, title, path, present };
    Ok(rows.into_iter().map(card).collect())
}

/// The checkout and path of every shared memory's file.
pub async fn files(db: &mut Db) -> Result<Vec<(String, String)>> {
    let sql = "SELECT root, path FROM team_cards JOIN team_projects USING (project_id)";
    db.all(sql, params![]).await
}
