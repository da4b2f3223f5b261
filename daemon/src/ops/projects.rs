//! Lists, creates and changes projects.

use std::path::{Path, PathBuf};

use ctxmgr_core::api::*;
use ctxmgr_core::repository::is_home_or_root;
use ctxmgr_core::{Error, ErrorKind, text};

use super::Scope;
use crate::analysis::lineage::KEPT_TEXTS;
use crate::error::Result;
use crate::features::disagreements;
use crate::features::identity::{self, Place};
use crate::policy::rules;
use crate::store::memories::MemoryRow;
use crate::store::projects::{self, ProjectRow};
use crate::store::{self, Db, Tx};

/// Lists all projects with their numbers of memories.
pub async fn list(scope: &Scope<'_>, db: &mut Db, _: ListProjects) -> Result<ProjectList> {
    let mut listed = Vec::new();
    for ProjectRow { id, name, root_paths, .. } in projects::all(db).await? {
        let memories = projects::memory_count(db, &id).await?;
        listed.push(ProjectSummary { id, name, root_paths, memories });
    }
    Ok(ProjectList { storage_dir: scope.storage_dir(), count: listed.len(), projects: listed })
}

/// Returns the named project or the caller's, and fails if there is none.
pub async fn get(scope: &Scope<'_>, db: &mut Db, op: GetProject) -> Result<OneProject> {
    Ok(OneProject { project: scope.existing_project(db, op.project.as_deref()).await?.into() })
}

/// Creates a project, or adopts one that was made automatically at one of the roots. A root that
/// belongs to a project which somebody named stays with that one. Fails if the name is taken or a
/// root is unusable.
pub async fn create(scope: &Scope<'_>, tx: &mut Tx, op: CreateProject) -> Result<OneProject> {
    let roots = match (op.root_paths.filter(|roots| !roots.is_empty()), &scope.folder) {
        (Some(given), _) => resolve_roots(scope, &given)?,
        (None, Some(folder)) => {
            identity::locate(tx, folder).await?.root().map(Path::to_owned).into_iter().collect()
        }
        (None, None) => Vec::new(),
    };
    let mut project = None;
    let mut free_roots = Vec::new();
    for root in roots {
        let place = identity::locate(tx, &root).await?;
        let owner = projects::by_id(tx, place.project_id.as_deref()).await?;
        let is_its_root = |owner: &ProjectRow| {
            is_worktree(&place) || owner.root_paths.iter().any(|own| Path::new(own) == root)
        };
        match owner.filter(is_its_root) {
            Some(owner) if owner.auto_named => project = project.or(Some(owner)),
            Some(_) => continue,
            None => {}
        }
        free_roots.push(root);
    }
    let mut project = project.unwrap_or_else(|| identity::new_project(String::new()));
    name(scope, tx, &mut project, &op.name).await?;
    let before = project.profile.clone();
    project.profile.description = op.description.unwrap_or(project.profile.description);
    keep_replaced(scope, &before, &mut project.profile);
    add_roots(tx, project, free_roots).await
}

/// Renames a project. Fails if the name is taken, or would end the project's exclusion from
/// capture.
pub async fn rename(scope: &Scope<'_>, tx: &mut Tx, op: RenameProject) -> Result<OneProject> {
    let mut project = scope.existing_project(tx, Some(&op.project)).await?;
    name(scope, tx, &mut project, &op.new_name).await?;
    projects::save(tx, &project).await?;
    Ok(OneProject { project: project.into() })
}

/// Changes the given fields of a project's profile, and replaces its roots if any are given.
pub async fn update(scope: &Scope<'_>, tx: &mut Tx, op: UpdateProject) -> Result<OneProject> {
    let mut project = scope.project_to_write(tx, op.project.as_deref()).await?;
    let (before, old) = (project.profile.clone(), project.profile);
    project.profile = Profile {
        description: op.description.unwrap_or(old.description),
        goals: op.goals.unwrap_or(old.goals),
        conventions: op.conventions.unwrap_or(old.conventions),
        key_files: op.key_files.unwrap_or(old.key_files),
        custom_instruction: op.custom_instruction.unwrap_or(old.custom_instruction),
        context_enabled: op.context_enabled.unwrap_or(old.context_enabled),
        include_full_content: op.include_full_content.unwrap_or(old.include_full_content),
        include_project_context: op.include_project_context.unwrap_or(old.include_project_context),
        one_shot_mode: op.one_shot_mode.unwrap_or(old.one_shot_mode),
        ..old
    };
    keep_replaced(scope, &before, &mut project.profile);
    let roots = resolve_roots(scope, op.root_paths.as_deref().unwrap_or_default())?;
    if op.root_paths.is_some() {
        if project.root_paths.iter().any(|it| !roots.contains(&PathBuf::from(it))) {
            allow_taking_folder(tx, &project.id).await?;
        }
        project.root_paths.clear();
        for checkout in projects::checkouts(tx).await? {
            if checkout.project_id == project.id
                && !roots.contains(&PathBuf::from(&checkout.worktree))
            {
                projects::remove_checkout(tx, &checkout).await?;
            }
        }
    }
    let updated = add_roots(tx, project, roots).await?;
    disagreements::drop_outdated(tx, Some(&updated.project.id)).await.map(|()| updated)
}

/// Returns the texts that a project's fields have had, newest first.
pub async fn history(scope: &Scope<'_>, db: &mut Db, op: ProjectHistory) -> Result<FormerTexts> {
    let project = scope.existing_project(db, op.project.as_deref()).await?;
    Ok(FormerTexts { history: project.profile.history.into_iter().rev().collect() })
}

/// Puts a former text back into its field. Fails if there is none with that number.
pub async fn restore_text(
    scope: &Scope<'_>,
    tx: &mut Tx,
    op: RestoreProjectText,
) -> Result<OneProject> {
    let mut project = scope.existing_project(tx, op.project.as_deref()).await?;
    let before = project.profile.clone();
    let former =
        before.history.iter().find(|former| former.number == op.number).ok_or_else(|| {
            let message = format!("{} has no former text number {}", project.name, op.number);
            Error::not_found(message, "`ctxmgr project history` lists them.")
        })?;
    former.field.set(&mut project.profile, former.text.clone());
    keep_replaced(scope, &before, &mut project.profile);
    projects::save(tx, &project).await?;
    disagreements::drop_outdated(tx, Some(&project.id)).await?;
    Ok(OneProject { project: project.into() })
}

/// Adds the texts that a change has replaced to the profile's history. Every hook reads the profile,
/// so only the latest of each field stay.
fn keep_replaced(scope: &Scope<'_>, before: &Profile, profile: &mut Profile) {
    for field in ProfileField::ALL {
        let text = field.text(before);
        if text.is_empty() || text == field.text(profile) {
            continue;
        }
        let history = &mut profile.history;
        let number = history.last().map_or(1, |last| last.number.saturating_add(1));
        let (replaced_at, replaced_by) = (scope.at, scope.origin.clone());
        history.push(FormerText { number, field, text, replaced_at, replaced_by });
        if history.iter().filter(|former| former.field == field).count() > KEPT_TEXTS {
            let oldest = history.iter().position(|former| former.field == field);
            history.remove(oldest.unwrap_or_default());
        }
    }
}

async fn name(scope: &Scope<'_>, db: &mut Db, project: &mut ProjectRow, name: &str) -> Result<()> {
    let is_excluded = |name: &str| scope.services.gate().excludes_project(&project.id, name.trim());
    if is_excluded(&project.name) && !is_excluded(name) {
        let message = format!("`{}` is excluded from capture by that name", project.name);
        let hint = "Add the new name to `capture.excludeProjects` first.";
        return Err(Error::new(ErrorKind::Conflict, message, hint).into());
    }
    let is_local = |name: &str| scope.services.gate().keeps_local(name, &project.ids(), &[]);
    if is_local(&project.name) && !is_local(name) {
        let message = format!("`{}` is kept out of sync by that name", project.name);
        let hint = "Add the new name to `sync.localProjects` first.";
        return Err(Error::new(ErrorKind::Conflict, message, hint).into());
    }
    if let Some(other) = projects::by_name(db, name).await?.filter(|other| other.id != project.id) {
        let message = format!("there is a project named `{}` already", other.name);
        return Err(
            Error::new(ErrorKind::Conflict, message, "Use it, or choose another name.").into()
        );
    }
    project.name = text::one_line(name, usize::MAX);
    project.auto_named = false;
    Ok(())
}

fn resolve_roots(scope: &Scope<'_>, given: &[String]) -> Result<Vec<PathBuf>> {
    let resolve = |given: &String| {
        require("rootPaths", given)?;
        let root = scope.path(given)?;
        if is_home_or_root(&root) {
            let message = format!("{} would put every folder in one project", root.display());
            return Err(Error::invalid(message, "Give a folder below it.").into());
        }
        Ok(root)
    };
    given.iter().map(resolve).collect()
}

fn is_worktree(place: &Place) -> bool {
    place.repository.as_ref().is_some_and(|repository| repository.worktree == place.folder)
}

/// Fails if an agent would take a folder from a project whose rules hold there.
async fn allow_taking_folder(tx: &mut Tx, project: &str) -> Result<()> {
    let is_at_stake = |row: &&MemoryRow| {
        row.project_id.as_deref() == Some(project) && rules::is_guarded(&row.memory)
    };
    let checked = if tx.is_for_agent { store::rules::with_checks(tx).await? } else { Vec::new() };
    let Some(rule) = checked.iter().find(is_at_stake) else { return Ok(()) };
    let message = format!("only the user can take a folder out of rule {}", rule.memory.id);
    Err(rules::persons_alone(message).into())
}

/// Saves the project with these roots added, and makes the repositories there its own.
async fn add_roots(
    tx: &mut Tx,
    mut project: ProjectRow,
    roots: Vec<PathBuf>,
) -> Result<OneProject> {
    for root in &roots {
        let owner = identity::locate(tx, root).await?.project_id;
        if let Some(owner) = owner.filter(|owner| *owner != project.id) {
            allow_taking_folder(tx, &owner).await?;
        }
        let root = root.to_string_lossy().into_owned();
        if !project.root_paths.contains(&root) {
            project.root_paths.push(root);
        }
    }
    projects::save(tx, &project).await?;
    for root in &roots {
        let place = identity::locate(tx, root).await?;
        if is_worktree(&place) {
            place.assign(tx, &project.id).await?;
        }
    }
    identity::bind_waiting_sessions(tx, &project).await?;
    let project = projects::by_id(tx, Some(&project.id)).await?.unwrap_or(project);
    Ok(OneProject { project: project.into() })
}
