//! Imports a project: finds which one here it is, if any, and what it adds to that one.

use std::collections::HashSet;
use std::path::Path;

use ctxmgr_core::api::{Outcome, Project, check_project_name, from_json};
use ctxmgr_core::ids;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::analysis::lineage::ProfileLineage;
use crate::error::Result;
use crate::features::{identity, merging};
use crate::ops::Scope;
use crate::store::projects::{self, Checkout, ProjectRow};
use crate::store::{Db, Tx};

/// Gives a project's record the id of the project that has its folder or repository, or a free
/// name if its own is another's. The one here keeps its id, and answers to the other too.
/// `siblings` are the ids of the source's projects, which stay apart as they were.
pub async fn identify(
    tx: &mut Tx,
    record: &mut Map<String, Value>,
    siblings: &HashSet<String>,
) -> Result<()> {
    let string = |key: &str| record.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
    let (id, name) = (string("id"), string("name"));
    let roots: Vec<String> = from_json(record.get("rootPaths").unwrap_or(&json!([])))?;
    let clones: Vec<Checkout> = from_json(record.get("repositories").unwrap_or(&json!([])))?;
    let remotes: Vec<String> = clones.into_iter().filter_map(|clone| clone.remote).collect();
    let mut clones_here = projects::checkouts(tx).await?;
    clones_here.retain(|clone| clone.remote.is_some());
    let mut known = projects::by_any_id(tx, &id).await?;
    let is_free = |here: &ProjectRow| !siblings.contains(&here.id);
    for root in roots.iter().map(Path::new).filter(|root| root.is_absolute()) {
        known = known.or(at_root(tx, root).await?.filter(is_free));
    }
    for clone in &clones_here {
        if clone.remote.as_ref().is_some_and(|remote| remotes.contains(remote)) {
            known = known.or(projects::by_id(tx, Some(&clone.project_id)).await?.filter(is_free));
        }
    }
    let namesake = projects::by_name(tx, &name).await?;
    let exists = |roots: &[String]| roots.iter().any(|root| Path::new(root).is_dir());
    let is_another = |other: &ProjectRow| {
        let has_remote = clones_here.iter().any(|clone| clone.project_id == other.id);
        (exists(&other.root_paths) && exists(&roots)) || (has_remote && !remotes.is_empty())
    };
    let mut known = match (known, &namesake) {
        (Some(known), _) => known,
        (None, Some(other)) if is_another(other) => {
            record.insert("name".into(), identity::free_name(tx, &name).await?.into());
            return Ok(());
        }
        (None, Some(same)) => same.clone(),
        (None, None) => return Ok(()),
    };
    let is_stand_in = record.get("autoNamed") == Some(&Value::Bool(true));
    let is_named = !is_stand_in && !id.is_empty() && !name.trim().is_empty();
    if known.auto_named && namesake.is_none() && is_named {
        (known.name, known.auto_named) = (name, false);
    }
    if !id.is_empty() && id != known.id && !known.profile.former_ids.contains(&id) {
        known.profile.former_ids.push(id);
    }
    projects::save(tx, &known).await?;
    record.insert("id".into(), known.id.into());
    Ok(())
}

async fn at_root(db: &mut Db, root: &Path) -> Result<Option<ProjectRow>> {
    let place = identity::locate(db, root).await?;
    // A subfolder's project is not that of the repository around it.
    let is_top = place.root() == Some(&place.folder) && place.repository.is_some();
    let here = projects::by_id(db, place.project_id.as_deref()).await?;
    Ok(here
        .filter(|here| is_top || here.root_paths.iter().any(|own| Path::new(own) == place.folder)))
}

/// An exported project with its known clones.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ProjectRecord {
    #[serde(flatten)]
    project: Project,
    #[serde(default)]
    auto_named: bool,
    #[serde(default)]
    repositories: Vec<Checkout>,
    #[serde(default)]
    lineage: ProfileLineage,
}

/// Creates a project, or adds to the one with its id or name. Fails if the name is invalid.
pub(super) async fn store(
    scope: &Scope<'_>,
    tx: &mut Tx,
    record: ProjectRecord,
) -> Result<Outcome> {
    let ProjectRecord {
        project: Project { id, name, root_paths, mut profile },
        auto_named,
        repositories,
        lineage,
    } = record;
    check_project_name("name", &name)?;
    let existing = match projects::by_id(tx, Some(&id)).await? {
        None => projects::by_name(tx, &name).await?,
        found => found,
    };

    // A text of unknown date does not displace one that was set here.
    let (gate, lineage) = (scope.services.gate(), lineage.including(&profile, -1));
    gate.clear_profile(existing.as_ref().map_or(&id, |old| &old.id), &mut profile);
    let mut row = existing.clone().unwrap_or_else(|| {
        let id = if id.is_empty() { ids::short() } else { id };
        ProjectRow { id, auto_named, ..identity::new_project(name) }
    });
    let new_roots: Vec<_> =
        root_paths.into_iter().filter(|it| !row.root_paths.contains(it)).collect();
    row.root_paths.extend(new_roots);
    projects::save(tx, &row).await?;
    if existing.is_none() {
        let mut own = projects::lineage(tx, &row).await?;
        own.namings = own.namings.max(lineage.namings);
        projects::save_lineage(tx, &row.id, &own).await?;
    }
    let merged = merging::store_profile(&gate, tx, &row, (&lineage, &profile)).await?;
    let outcome = match existing {
        None => Outcome::Created,
        Some(old) if old.root_paths != row.root_paths => Outcome::Updated,
        Some(_) => merged,
    };
    let known = projects::checkouts(tx).await?;
    for checkout in repositories {
        if !known
            .iter()
            .any(|old| old.common_dir == checkout.common_dir && old.worktree == checkout.worktree)
        {
            projects::save_checkout(tx, &Checkout { project_id: row.id.clone(), ..checkout })
                .await?;
        }
    }
    Ok(outcome)
}
