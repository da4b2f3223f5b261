//! Projects, and the git checkouts that belong to them.

use ctxmgr_core::api::{Profile, Project};
use ctxmgr_core::time;
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use sqlx::types::Json;

use super::sql::{Queries, params};
use super::{Db, Tx};
use crate::analysis::comparable;
use crate::analysis::lineage::ProfileLineage;
use crate::error::Result;

/// A stored project.
#[derive(Clone, Debug, FromRow)]
pub struct ProjectRow {
    pub id: String,
    pub name: String,
    /// The project was named after its folder, so `create_project` may adopt it.
    pub auto_named: bool,
    #[sqlx(json)]
    pub root_paths: Vec<String>,
    #[sqlx(json)]
    pub profile: Profile,
}

impl ProjectRow {
    /// Returns its id, and those that it has on other machines or had in other tools.
    pub fn ids(&self) -> Vec<String> {
        [&self.id].into_iter().chain(&self.profile.former_ids).cloned().collect()
    }
}

impl From<ProjectRow> for Project {
    fn from(row: ProjectRow) -> Self {
        let profile = Profile { history: Vec::new(), ..row.profile };
        Self { id: row.id, name: row.name, root_paths: row.root_paths, profile }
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
    /// This is empty if git did not answer in time, so that it is not asked again.
    pub root_commit: Option<String>,
}

/// Returns all projects, oldest first.
pub async fn all(db: &mut Db) -> Result<Vec<ProjectRow>> {
    db.all("SELECT * FROM projects ORDER BY seq", params![]).await
}

/// Returns every project's id and root folders, oldest first.
pub async fn roots(db: &mut Db) -> Result<Vec<(String, Vec<String>)>> {
    let sql = "SELECT id, root_paths FROM projects ORDER BY seq";
    let rows: Vec<(String, Json<Vec<String>>)> = db.all(sql, params![]).await?;
    Ok(rows.into_iter().map(|(id, roots)| (id, roots.0)).collect())
}

/// Returns the project with this id, or `None` if there is no id or no such project.
pub async fn by_id(db: &mut Db, id: Option<&str>) -> Result<Option<ProjectRow>> {
    db.first("SELECT * FROM projects WHERE id = ?", params![id]).await
}

/// Returns the project that has this id, or had it in another tool.
pub async fn by_any_id(db: &mut Db, id: &str) -> Result<Option<ProjectRow>> {
    if let Some(project) = by_id(db, Some(id)).await? {
        return Ok(Some(project));
    }
    let sql = "SELECT p.* FROM projects p, json_each(profile, '$.formerIds') WHERE value = ?";
    db.first(sql, params![id]).await
}

/// Returns the project with this name, ignoring case and spacing.
pub async fn by_name(db: &mut Db, name: &str) -> Result<Option<ProjectRow>> {
    let sql = "SELECT * FROM projects WHERE name_key = ?";
    db.first(sql, params![comparable(name)]).await
}

/// Inserts or updates a project. Fails if another project has its name.
pub async fn save(tx: &mut Tx, project: &ProjectRow) -> Result<()> {
    tx.changes.projects.insert(project.id.clone());
    tx.changes.knowledge |= project.profile != Profile::default();
    let old = by_id(tx, Some(&project.id)).await?;
    let mut lineage = match &old {
        Some(old) => self::lineage(tx, old).await?,
        None => ProfileLineage::default(),
    };
    let is_named = |old: &ProjectRow| !old.auto_named && old.name == project.name;
    lineage.namings += u64::from(!project.auto_named && !old.as_ref().is_some_and(is_named));
    lineage.note(&old.map(|old| old.profile).unwrap_or_default(), &project.profile, time::now());
    let sql = "INSERT INTO projects (id, name, name_key, auto_named, root_paths, profile, lineage)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
         ON CONFLICT (id) DO UPDATE
         SET name = ?2, name_key = ?3, auto_named = ?4, root_paths = ?5, profile = ?6, lineage = ?7";
    let values = params![
        project.id,
        project.name,
        comparable(&project.name),
        project.auto_named,
        Json(&project.root_paths),
        Json(&project.profile),
        Json(lineage)
    ];
    tx.run(sql, values).await.map(drop)
}

/// Returns the lineage of a project, which is given as it is stored.
pub async fn lineage(db: &mut Db, project: &ProjectRow) -> Result<ProfileLineage> {
    let sql = "SELECT coalesce(lineage, '{}') FROM projects WHERE id = ?";
    let Json(lineage): Json<ProfileLineage> = db.value(sql, params![project.id]).await?;
    Ok(lineage.including(&project.profile, 0))
}

/// Replaces the lineage that [`save`] has recorded.
pub async fn save_lineage(db: &mut Db, id: &str, lineage: &ProfileLineage) -> Result<()> {
    let sql = "UPDATE projects SET lineage = ? WHERE id = ?";
    db.run(sql, params![Json(lineage), id]).await.map(drop)
}

/// Returns how many memories a project has, including archived ones.
pub async fn memory_count(db: &mut Db, id: &str) -> Result<i64> {
    let sql = "SELECT count(*) FROM memories WHERE project_id = ?";
    db.value(sql, params![id]).await
}

/// Returns when a project was last worked in or saved to, unless a person has named it.
pub async fn last_use_if_auto_named(db: &mut Db, id: &str) -> Result<Option<i64>> {
    let sql = "SELECT max(at) FROM (
             SELECT max(last_activity_at) AS at FROM sessions WHERE project_id = ?1
             UNION ALL SELECT max(updated) FROM memories WHERE project_id = ?1)
         WHERE (SELECT auto_named FROM projects WHERE id = ?1)";
    db.value(sql, params![id]).await
}

/// Returns the checkouts of all projects, oldest first.
pub async fn checkouts(db: &mut Db) -> Result<Vec<Checkout>> {
    db.all("SELECT * FROM repositories ORDER BY seq", params![]).await
}

/// Returns the checkout whose git folder has this [mark](ctxmgr_core::repository::Repository::mark).
pub async fn checkout_by_mark(db: &mut Db, mark: Option<String>) -> Result<Option<Checkout>> {
    db.first("SELECT * FROM repositories WHERE mark = ? ORDER BY seq", params![mark]).await
}

/// Replaces a checkout, or inserts it if it has no `seq`.
pub async fn save_checkout(tx: &mut Tx, checkout: &Checkout) -> Result<()> {
    tx.changes.projects.insert(checkout.project_id.clone());
    let sql = "INSERT OR REPLACE INTO repositories VALUES (?, ?, ?, ?, ?, ?, ?)";
    let values = params![
        checkout.seq,
        checkout.project_id,
        checkout.common_dir,
        checkout.worktree,
        checkout.mark,
        checkout.remote,
        checkout.root_commit
    ];
    tx.run(sql, values).await.map(drop)
}

/// Deletes a checkout's record. The folder itself is left alone.
pub async fn remove_checkout(tx: &mut Tx, checkout: &Checkout) -> Result<()> {
    tx.changes.projects.insert(checkout.project_id.clone());
    let sql = "DELETE FROM repositories WHERE seq = ?";
    tx.run(sql, params![checkout.seq]).await.map(drop)
}

/// Returns a project's `seq`, which stands for it in the search index.
pub async fn number(db: &mut Db, id: Option<&str>) -> Result<Option<u32>> {
    Ok(db.column("SELECT seq FROM projects WHERE id = ?", params![id]).await?.pop())
}
