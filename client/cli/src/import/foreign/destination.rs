//! Chooses the project for a source that has no project records of its own. A project is returned
//! as the fields that put a record in it.

use std::path::Path;

use ctxmgr_core::Result;
use ctxmgr_core::repository::{Repository, is_home_or_root, real_path};
use serde_json::{Value, json};

use super::send;
use crate::import::sink::Sink;
use crate::import::summary::Place;

/// Returns the project of `--project`, if that was given.
pub fn chosen(sink: &Sink) -> Option<Value> {
    let given = sink.project.as_deref()?;
    let is_path = given.contains(['/', '\\']) || matches!(given, "." | "..");
    let path = || real_path(Path::new(given)).display().to_string();
    Some(json!({"project": if is_path { path() } else { given.to_owned() }}))
}

/// Returns the last component of a path, which may be another system's.
pub fn last_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).find(|name| !name.is_empty()).unwrap_or("imported")
}

/// Tells whether a root is a folder on this machine.
pub fn is_here(root: &str) -> bool {
    let root = Path::new(root);
    root.is_absolute() && root.is_dir() && !is_home_or_root(root)
}

/// Returns the project at a root, which may be another machine's.
pub fn at(root: &str, sink: &mut Sink, place: &Place) -> Result<Value> {
    let root = sink.remapped(root);
    if is_here(&root) {
        return Ok(json!({"project": root}));
    }
    let name = last_name(&root);
    warn_if_no_local_root(name, std::slice::from_ref(&root), sink);
    send(sink, place, [json!({"kind": "project", "name": name, "rootPaths": [root]})])?;
    Ok(json!({"project": name}))
}

/// Warns of a project with no folder on this machine, since no session would get its memories.
pub fn warn_if_no_local_root(name: &str, roots: &[String], sink: &mut Sink) {
    let known = sink.existing_project(Some(name)).map(|known| known.root_paths).unwrap_or_default();
    if !roots.iter().chain(&known).any(|root| is_here(&sink.remapped(root))) {
        sink.note(format!(
            "Project `{name}` has no folder on this machine. Give it one with \
             `ctxmgr project update NAME --root PATH`."
        ));
    }
}

/// Returns the current folder's project, or else the repository around `source`, or else one of its
/// name.
pub fn around(source: &Path, sink: &mut Sink) -> Value {
    let source = real_path(source);
    // The current repository is no project until something is saved in it.
    let repository = || {
        let current = std::env::current_dir().ok().and_then(|folder| Repository::around(&folder));
        Some(current.or_else(|| Repository::around(&source))?.worktree.display().to_string())
    };
    let project = sink.existing_project(None).map(|project| project.name).or_else(repository);
    let project = project.unwrap_or_else(|| {
        let folder = if source.is_dir() { &source } else { source.parent().unwrap_or(&source) };
        last_name(&folder.to_string_lossy()).to_owned()
    });
    sink.note(format!("The project is `{project}`; --project chooses another."));
    json!({"project": project})
}
