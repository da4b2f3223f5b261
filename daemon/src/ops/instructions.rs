//! Starts and ends the upkeep of an instructions file.

use std::path::{Path, PathBuf};

use ctxmgr_core::Error;
use ctxmgr_core::api::*;
use ctxmgr_core::repository::{Repository, real_path};

use super::Scope;
use super::scope::no_folder;
use crate::error::Result;
use crate::features::identity;
use crate::features::instructions::{self, Document};
use crate::store::instructions::{self as files, Kept};
use crate::store::projects::ProjectRow;
use crate::store::{Db, Tx, Visibility};

/// Returns the root or worktree that the caller is in, or else the project's first root.
async fn root(scope: &Scope<'_>, db: &mut Db, project: &ProjectRow) -> Result<PathBuf> {
    let roots = || project.root_paths.iter().map(PathBuf::from);
    if let Some(folder) = scope.folder.as_deref().map(real_path)
        && identity::locate(db, &folder).await?.project_id.as_ref() == Some(&project.id)
    {
        let worktree = Repository::around(&folder).map(|repository| repository.worktree);
        let around = roots().filter(|root| folder.starts_with(root)).chain(worktree);
        if let Some(nearest) = around.max_by_key(|root| root.components().count()) {
            return Ok(nearest);
        }
    }

    roots().find(|root| root.is_dir()).ok_or_else(|| no_folder(project).into())
}

/// Stops keeping the project's files of this name that are gone, as after a move. Returns whether
/// there were any.
async fn drop_vanished(db: &mut Db, project: &str, file: InstructionsFile) -> Result<bool> {
    let mut dropped = false;
    for kept in files::all(db).await? {
        let path = Path::new(&kept.path);
        if kept.project_id == project && path.ends_with(file.as_str()) && !path.exists() {
            files::remove(db, &kept.path).await?;
            dropped = true;
        }
    }
    Ok(dropped)
}

/// Writes the managed block to a file, and keeps it current from now on. Fails if the project has
/// no folder or the file cannot be edited safely.
pub async fn add(
    scope: &Scope<'_>,
    tx: &mut Tx,
    op: AddInstructions,
) -> Result<InstructionsChange> {
    let project = scope.project_to_write(tx, op.project.as_deref()).await?;
    let file = root(scope, tx, &project).await?.join(op.file.as_str());
    let path = file.to_str().map(str::to_owned).ok_or_else(|| {
        Error::invalid(format!("{} is not valid Unicode", file.display()), "Rename the folder.")
    })?;
    drop_vanished(tx, &project.id, op.file).await?;
    let document = Document::read(&file)?;
    let body = instructions::body(tx, &project).await?;
    let kept = Kept { path, project_id: project.id, created: !document.exists() };
    files::save(tx, &kept).await?;
    Ok(InstructionsChange { changed: document.put_block(&body)?, path: kept.path, problem: None })
}

/// Takes the block out of a file and ends its upkeep. Fails if it has none and is not kept.
pub async fn remove(
    scope: &Scope<'_>,
    tx: &mut Tx,
    op: RemoveInstructions,
) -> Result<InstructionsChange> {
    let project = scope.existing_project(tx, op.project.as_deref()).await?;
    let file = root(scope, tx, &project).await?.join(op.file.as_str());
    let mut was_kept = drop_vanished(tx, &project.id, op.file).await?;
    let mut created = false;
    // One of the four names is often a link to another.
    for kept in files::all(tx).await? {
        if real_path(Path::new(&kept.path)) == real_path(&file) {
            files::remove(tx, &kept.path).await?;
            was_kept = true;
            created |= kept.created && Path::new(&kept.path) == file;
        }
    }
    let path = file.display().to_string();
    match Document::read(&file).and_then(|document| document.take_block(created)) {
        Ok(changed) if changed || was_kept => {
            Ok(InstructionsChange { path, changed, problem: None })
        }
        Ok(_) => {
            let hint = "`ctxmgr instructions list` shows the files that have.";
            Err(Error::not_found(format!("{path} has no block of ours"), hint).into())
        }
        // A damaged file must not keep a person from ending its upkeep.
        Err(problem) if was_kept => {
            Ok(InstructionsChange { path, changed: false, problem: Some(problem) })
        }
        Err(problem) => Err(problem.into()),
    }
}

/// Lists the files that are kept, each with its problem if it has one.
pub async fn list(
    scope: &Scope<'_>,
    db: &mut Db,
    op: ListInstructions,
) -> Result<InstructionsList> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    let mut listed = Vec::new();
    for kept in files::all(db).await? {
        if visibility == Visibility::Everything
            || visibility == Visibility::Project(Some(kept.project_id.clone()))
        {
            let problem = instructions::problem(db, &kept).await?;
            listed.push(ManagedFile { path: kept.path, problem });
        }
    }
    Ok(InstructionsList { files: listed })
}
