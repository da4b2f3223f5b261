//! The projects that share cards through files, and the link from each shared memory to its file.

use ctxmgr_core::api::{TeamCard, TeamMode};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use sqlx::types::Json;

use super::Db;
use super::sql::{Queries, params};
use crate::error::Result;

/// A project's settings for team cards.
#[derive(Clone, Debug, PartialEq, FromRow)]
pub struct TeamRow {
    pub project_id: String,
    #[sqlx(json)]
    pub mode: TeamMode,
    /// The checkout that holds the cards folder.
    pub root: String,
}

/// The link between a memory and its file. It holds digests, and none of the text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, FromRow)]
#[serde(default, rename_all = "camelCase")]
pub struct Link {
    #[serde(skip)]
    pub memory: i64,
    #[serde(skip)]
    pub project_id: String,
    /// The id in the file, which may have none, or one that is taken in another project.
    pub file_id: String,
    /// The file's path, relative to the cards folder.
    pub path: String,
    /// A digest of the wording on which memory and file last agreed.
    pub base: String,
    /// A digest of the file's bytes while they still agree.
    #[serde(skip)]
    pub seen: String,
    /// The memory was shared from this machine.
    pub own: bool,
    /// Sharing was undone, so a file on another branch no longer affects the memory.
    pub unshared: bool,
    /// The file is missing from the checkout.
    pub absent: bool,
    /// The memory was archived because its file is missing, and not by the user.
    pub hidden: bool,
    /// The memory has changed since it was compared with its file.
    #[serde(skip)]
    pub edited: bool,
}

/// Returns the settings of every project that has any for team cards.
pub async fn projects(db: &mut Db) -> Result<Vec<TeamRow>> {
    db.all("SELECT * FROM team_projects", params![]).await
}

/// Returns a project's settings for team cards, if it has any.
pub async fn project(db: &mut Db, id: &str) -> Result<Option<TeamRow>> {
    let sql = "SELECT * FROM team_projects WHERE project_id = ?";
    db.first(sql, params![id]).await
}

/// Inserts or replaces a project's settings for team cards.
pub async fn save_project(db: &mut Db, row: &TeamRow) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO team_projects VALUES (?, ?, ?)";
    db.run(sql, params![row.project_id, Json(row.mode), row.root]).await.map(drop)
}

/// Returns whether any of a project's linked memories has changed since it was last compared.
pub async fn has_edits(db: &mut Db, project: &str) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM team_cards WHERE project_id = ? AND edited = 1)";
    db.value(sql, params![project]).await
}

/// Clears [`Link::edited`] on all of a project's links.
pub async fn clear_edits(db: &mut Db, project: &str) -> Result<()> {
    let sql = "UPDATE team_cards SET edited = 0 WHERE project_id = ? AND edited = 1";
    db.run(sql, params![project]).await.map(drop)
}

/// Returns a project's links, including those that are no longer shared.
pub async fn links(db: &mut Db, project: &str) -> Result<Vec<Link>> {
    let sql = "SELECT * FROM team_cards WHERE project_id = ? ORDER BY memory";
    db.all(sql, params![project]).await
}

/// Returns the next page of links after a memory's `seq`, from one project or from all.
pub async fn link_page(db: &mut Db, project: Option<&str>, after: i64) -> Result<Vec<Link>> {
    let sql = "SELECT * FROM team_cards WHERE (?1 IS NULL OR project_id = ?1) AND memory > ?2
         ORDER BY memory LIMIT 200";
    db.all(sql, params![project, after]).await
}

/// Returns the link of the memory with this `seq`.
pub async fn link(db: &mut Db, memory: i64) -> Result<Option<Link>> {
    let sql = "SELECT * FROM team_cards WHERE memory = ?";
    db.first(sql, params![memory]).await
}

/// Returns the path of a memory's file in the cards folder, or `None` if it is not shared now.
pub async fn file_of(db: &mut Db, memory: i64) -> Result<Option<String>> {
    Ok(link(db, memory).await?.filter(|link| !link.unshared).map(|link| link.path))
}

/// Inserts or replaces a link, and clears [`Link::edited`].
pub async fn save_link(db: &mut Db, link: &Link) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO team_cards VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)";
    let values = params![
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
    ];
    db.run(sql, values).await.map(drop)
}

/// Returns a project's shared cards by path, with those whose file is missing last.
pub async fn cards(db: &mut Db, project: &str) -> Result<Vec<TeamCard>> {
    let sql = "SELECT m.id, m.fields ->> 'title', t.path, NOT t.absent
         FROM team_cards t JOIN memories m ON m.seq = t.memory
         WHERE t.project_id = ? AND NOT t.unshared ORDER BY t.absent, t.path";
    let rows: Vec<(String, String, String, bool)> = db.all(sql, params![project]).await?;
    let card = |(id, title, path, present)| TeamCard { id, title, path, present };
    Ok(rows.into_iter().map(card).collect())
}

/// Returns the checkout and path of every shared memory's file.
pub async fn files(db: &mut Db) -> Result<Vec<(String, String)>> {
    let sql = "SELECT root, path FROM team_cards JOIN team_projects USING (project_id)";
    db.all(sql, params![]).await
}
