use ctxmgr_core::api::{Profile, Project};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use sqlx::types::Json;

use super::sql::{Queries, params};
use super::{Db, Tx};
use crate::analysis::comparable;
use crate::error::Result;

#[derive(Clone, Debug, FromRow)]
pub struct ProjectRow {
    pub id: String,
    pub name: String,
    /// Named after its folder, so that `create_project` may adopt it.
    pub auto_named: bool,
    #[sqlx(json)]
    pub root_paths: Vec<String>,
    #[sqlx(json)]
    pub profile: Profile,
}

impl From<ProjectRow> for Project {
    fn from(row: ProjectRow) -> Self {
        Self { id: row.id, name: row.name, root_paths: row.root_paths, profile: row.profile }
    }
}

/// A clone that belongs to a project.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, FromRow)]
#[serde(default, rename_all = "camelCase")]
pub struct Checkout {
    #[serde(skip)]
    pub seq: Option<i64>,
    #[serde(skip)]
    pub project_id: String,
    pub common_dir: Option<String>,
    pub worktree: String,
    pub mark: Option<String>,
    pub remote: Option<String>,
    /// Empty when git could not tell in time, so that it is not asked again.
    pub root_commit: Option<String>,
}

/// Oldest first.
pub async fn all(db: &mut Db) -> Result<Vec<ProjectRow>> {
    db.all("SELECT * FROM projects ORDER BY seq", params![]).await
}

/// Every project's id and roots, oldest first.
pub async fn roots(db: &mut Db) -> Result<Vec<(String, Vec<String>)>> {
    let sql = "SELECT id, root_paths FROM projects ORDER BY seq";
    let rows: Vec<(String, Json<Vec<String>>)> = db.all(sql, params![]).await?;
    Ok(rows.into_iter().map(|(id, roots)| (id, roots.0)).collect())
}

pub async fn by_id(db: &mut Db, id: Option<&str>) -> Result<Option<ProjectRow>> {
    db.first("SELECT * FROM projects WHERE id = ?", params![id]).await
}

/// Also by an id that it had in another tool.
pub async fn by_any_id(db: &mut Db, id: &str) -> Result<Option<ProjectRow>> {
    if let Some(project) = by_id(db, Some(id)).await? {
        return Ok(Some(project));
    }
    let sql = "SELECT p.* FROM projects p, json_each(profile, '$.formerIds') WHERE value = ?";
    db.first(sql, params![id]).await
}

pub async fn by_name(db: &mut Db, name: &str) -> Result<Option<ProjectRow>> {
    let sql = "SELECT * FROM projects WHERE name_key = ?";
    db.first(sql, params![comparable(name)]).await
}

pub async fn save(tx: &mut Tx, project: &ProjectRow) -> Result<()> {
    tx.changes.projects.insert(project.id.clone());
    let sql = "INSERT INTO projects (id, name, name_key, auto_named, root_paths, profile)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT (id) DO UPDATE
         SET name = ?2, name_key = ?3, auto_named = ?4, root_paths = ?5, profile = ?6";
    tx.run(
        sql,
        params![
            project.id,
            project.name,
            comparable(&project.name),
            project.auto_named,
            Json(&project.root_paths),
            Json(&project.profile)
        ],
    )
    .await?;
    Ok(())
}

pub async fn memory_count(db: &mut Db, id: &str) -> Result<i64> {
    let sql = "SELECT count(*) FROM memories WHERE project_id = ?";
    db.value(sql, params![id]).await
}

pub async fn checkouts(db: &mut Db) -> Result<Vec<Checkout>> {
    db.all("SELECT * FROM repositories ORDER BY seq", params![]).await
}

pub async fn save_checkout(tx: &mut Tx, checkout: &Checkout) -> Result<()> {
    tx.changes.projects.insert(checkout.project_id.clone());
    tx.run(
        "INSERT OR REPLACE INTO repositories VALUES (?, ?, ?, ?, ?, ?, ?)",
        params![
            checkout.seq,
            checkout.project_id,
            checkout.common_dir,
            checkout.worktree,
            checkout.mark,
            checkout.remote,
            checkout.root_commit
        ],
    )
    .await?;
    Ok(())
}

pub async fn remove_checkout(tx: &mut Tx, checkout: &Checkout) -> Result<()> {
    tx.changes.projects.insert(checkout.project_id.clone());
    let sql = "DELETE FROM repositories WHERE seq = ?";
    tx.run(sql, params![checkout.seq]).await?;
    Ok(())
}

/// What stands for it in the search index.
pub async fn number(db: &mut Db, id: Option<&str>) -> Result<Option<u32>> {
    Ok(db.column("SELECT seq FROM projects WHERE id = ?", params![id]).await?.pop())
}
