//! Writes the files that the shim reads by itself: the rules, and the context that it serves while
//! the daemon is down.

use std::path::Path;

use ctxmgr_calls::rules::{Projects, Rules};
use ctxmgr_core::api::Given;
use ctxmgr_core::context_cache::{self, CONTEXT_FILE, CachedProject, INDEX_FILE};
use ctxmgr_core::platform::path_key;
use ctxmgr_core::{Error, Home, ids, off_record, text};

use super::injection::{Injection, Known};
use super::receipt;
use crate::error::Result;
use crate::features::{instructions, rules};
use crate::search::SearchEngine;
use crate::services::Services;
use crate::store::projects::{self, ProjectRow};
use crate::store::{self, Changes, Db, memories, sessions};

/// Rewrites the files of the projects that a commit has changed.
pub async fn refresh(engine: &SearchEngine, db: &mut Db, changes: &Changes) -> Result<()> {
    if changes.all_projects {
        let dismissed = sessions::dismissed(db).await?.into_iter();
        let list: String = dismissed.map(|id| ids::digest(id) + "\n").collect();
        write_if_changed(&off_record::dismissed_path(&engine.services.home), &list)?;
    }
    instructions::refresh(&engine.services, db, changes).await?;
    let previous = context_cache::read_index(&engine.services.home);
    let checkouts = projects::checkouts(db).await?;
    let (mut index, mut silent) = (Vec::new(), Vec::new());
    for ProjectRow { id, name, root_paths: roots, profile, .. } in projects::all(db).await? {
        silent.extend((!profile.context_enabled).then(|| id.clone()));
        let outdated = changes.all_projects || changes.projects.contains(&id);
        let (items, given) = match previous.iter().find(|cached| cached.id == id && !outdated) {
            Some(cached) => (cached.items.clone(), cached.given.clone()),
            None => write_project(engine, db, &id).await?,
        };
        let repositories = (checkouts.iter().filter(|checkout| checkout.project_id == id))
            .filter_map(|checkout| Some((checkout.common_dir.clone()?, checkout.mark.clone())))
            .collect();
        let roots = roots.iter().map(|root| path_key(Path::new(root))).collect();
        index.push(CachedProject { id, name, roots, repositories, items, given });
    }
    write_rules(&engine.services, db, Projects::new(&index, silent)).await?;
    for gone in previous.iter().filter(|old| index.iter().all(|project| project.id != old.id)) {
        let folder = context_cache::folder(&engine.services.home, &gone.id);
        if let (Err(error), true) = (std::fs::remove_dir_all(&folder), folder.exists()) {
            return Err(Error::io("remove", &folder, &error).into());
        }
    }
    write_if_changed(
        &context_cache::index_path(&engine.services.home),
        &serde_json::to_string(&index)?,
    )
}

/// Writes the rules of all projects, or removes their file if there are none.
async fn write_rules(services: &Services, db: &mut Db, projects: Projects) -> Result<()> {
    let rows = store::rules::with_checks(db).await?;
    let applied = rows.iter().filter(|row| row.memory.is_injectable()).filter_map(rules::applied);
    let rules = applied.filter_map(|it| it.inspect_err(|error| services.report(error)).ok());
    let (rules, path) = (Rules { rules: rules.collect(), projects }, Rules::path(&services.home));
    if !rules.rules.is_empty() {
        write_if_changed(&path, &serde_json::to_string(&rules)?)?;
    } else if path.exists() {
        std::fs::remove_file(&path).map_err(|error| Error::io("remove", &path, &error))?;
    }
    Ok(())
}

/// Returns the keys and descriptions of the items in the cached context.
async fn write_project(
    engine: &SearchEngine,
    db: &mut Db,
    id: &str,
) -> Result<(Vec<String>, Vec<Given>)> {
    let project = projects::by_id(db, Some(id)).await?;
    let context =
        Injection::choose(engine, db, project.as_ref(), None, None, &Known::default()).await?;
    let is_enabled = project.is_some_and(|project| project.profile.context_enabled);
    let index: String = (memories::indexed_cards(db, id).await?.iter())
        .filter(|_| is_enabled)
        .map(|row| format!("- {} [{}]\n", text::one_line(&row.memory.title, 80), row.memory.id))
        .collect();
    let folder = context_cache::folder(&engine.services.home, id);
    write_if_changed(&folder.join(CONTEXT_FILE), &context.text())?;
    write_if_changed(&folder.join(INDEX_FILE), &index)?;
    Ok((context.keys(), receipt::given(&context.items)))
}

fn write_if_changed(path: &Path, content: &str) -> Result<()> {
    if !std::fs::read(path).is_ok_and(|old| old == content.as_bytes()) {
        Home::write_file(path, content)?;
    }
    Ok(())
}
