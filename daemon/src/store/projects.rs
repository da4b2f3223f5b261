use ctxmgr_core::api::{Profile, Project};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::{Db, Tx, comparable};
use crate::fault::Result;

#[derive(Clone, Debug, sqlx::FromRow)]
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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, sqlx::FromRow)]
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
    Ok(sqlx::query_as("SELECT * FROM projects ORDER BY seq").fetch_all(db).await?)
}

/// Every project's id and roots, oldest first.
pub async fn roots(db: &mut Db) -> Result<Vec<(String, Vec<String>)>> {
    let query = sqlx::query_as("SELECT id, root_paths FROM projects ORDER BY seq");
    let rows: Vec<(String, Json<Vec<String>>)> = query.fetch_all(db).await?;
    Ok(rows.into_iter().map(|(id, roots)| (id, roots.0)).collect())
}

pub async fn by_id(db: &mut Db, id: Option<&str>) -> Result<Option<ProjectRow>> {
    Ok(sqlx::query_as("SELECT * FROM projects WHERE id = ?").bind(id).fetch_optional(db).await?)
}

/// Also by an id that it had in another tool.
pub async fn by_any_id(db: &mut Db, id: &str) -> Result<Option<ProjectRow>> {
    if let Some(project) = by_id(db, Some(id)).await? {
        return Ok(Some(project));
    }
    let sql = "SELECT p.* FROM projects p, json_each(profile, '$.formerIds') WHERE value = ?";
    Ok(sqlx::query_as(sql).bind(id).fetch_optional(db).await?)
}

pub async fn by_name(db: &mut Db, name: &str) -> Result<Option<ProjectRow>> {
    let query = sqlx::query_as("SELECT * FROM projects WHERE name_key = ?");
    Ok(query.bind(comparable(name)).fetch_optional(db).await?)
}

pub async fn save(tx: &mut Tx, project: &ProjectRow) -> Result<()> {
    tx.stale.projects.insert(project.id.clone());
    sqlx::query(
        "INSERT INTO projects (id, name, name_key, auto_named, root_paths, profile)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT (id) DO UPDATE
         SET name = ?2, name_key = ?3, auto_named = ?4, root_paths = ?5, profile = ?6",
    )
    .bind(&project.id)
    .bind(&project.name)
    .bind(comparable(&project.name))
    .bind(project.auto_named)
    .bind(Json(&project.root_paths))
    .bind(Json(&project.profile))
    .execute(&mut **tx)
    .await?;
    Ok(())
}

pub async fn memory_count(db: &mut Db, id: &str) -> Result<i64> {
    let query = sqlx::query_scalar("SELECT count(*) FROM memories WHERE project_id = ?");
    Ok(query.bind(id).fetch_one(db).await?)
}

pub async fn checkouts(db: &mut Db) -> Result<Vec<Checkout>> {
    Ok(sqlx::query_as("SELECT * FROM repositories ORDER BY seq").fetch_all(db).await?)
}

pub async fn save_checkout(tx: &mut Tx, checkout: &Checkout) -> Result<()> {
    tx.stale.projects.insert(checkout.project_id.clone());
    sqlx::query("INSERT OR REPLACE INTO repositories VALUES (?, ?, ?, ?, ?, ?, ?)")
        .bind(checkout.seq)
        .bind(&checkout.project_id)
        .bind(&checkout.common_dir)
        .bind(&checkout.worktree)
        .bind(&checkout.mark)
        .bind(&checkout.remote)
        .bind(&checkout.root_commit)
        .execute(&mut **tx)
        .await?;
    Ok(())
}

pub async fn remove_checkout(tx: &mut Tx, checkout: &Checkout) -> Result<()> {
    tx.stale.projects.insert(checkout.project_id.clone());
    let query = sqlx::query("DELETE FROM repositories WHERE seq = ?");
    query.bind(checkout.seq).execute(&mut **tx).await?;
    Ok(())
}
