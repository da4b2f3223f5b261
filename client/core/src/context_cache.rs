//! Each project's start-up context as files, which the daemon writes and the shim serves
//! while the daemon is down.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::platform::path_key;
use crate::repository::{Repository, contains, real_path};
use crate::{Home, ids};

/// The name of the file with a project's start-up context.
pub const CONTEXT_FILE: &str = "session-context.txt";
/// The name of the file with a project's knowledge index.
pub const INDEX_FILE: &str = "knowledge-index.txt";

/// One element of `projects/index.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CachedProject {
    pub id: String,
    pub name: String,
    pub roots: Vec<String>,
    /// Git common directories, each with its [`crate::platform::folder_mark`].
    pub repositories: Vec<(String, Option<String>)>,
    /// What the cached text holds, for [`crate::api::Delivery`].
    pub items: Vec<String>,
    /// The same, for its [`crate::api::Receipt`].
    pub given: Vec<crate::api::Given>,
}

/// Returns the path of the list of cached projects.
pub fn index_path(home: &Home) -> PathBuf {
    home.project_caches().join("index.json")
}

/// Returns the cached projects, or none if their list cannot be read.
pub fn read_index(home: &Home) -> Vec<CachedProject> {
    let bytes = fs::read(index_path(home)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

/// Returns a project's cache folder. It is named by a digest, since an imported id is arbitrary
/// text.
pub fn folder(home: &Home, project_id: &str) -> PathBuf {
    home.project_caches().join(ids::digest(project_id))
}

/// Returns the root that a person would say `folder` belongs to: the nearest, and of equals the
/// first. Inside a repository only roots within its worktree count.
pub fn nearest_root<'a, T>(
    roots: impl Iterator<Item = (&'a str, T)>,
    folder: &Path,
    repository: Option<&Repository>,
) -> Option<T> {
    let folder = path_key(&real_path(folder));
    let worktree = repository.map(|repository| path_key(&repository.worktree));
    roots
        .filter(|(root, _)| contains(root, &folder))
        .filter(|(root, _)| worktree.as_ref().is_none_or(|top| root.len() > top.len()))
        .min_by_key(|(root, _)| std::cmp::Reverse(root.len()))
        .map(|(_, value)| value)
}

/// Returns the cached project that a working folder belongs to, by its stored path.
pub fn find(home: &Home, cwd: &Path) -> Option<CachedProject> {
    let projects = read_index(home);
    if projects.is_empty() {
        return None;
    }
    Some(locate(&projects, cwd, Repository::around_stored(home, cwd).as_ref())?.0.clone())
}

/// Returns the project of a folder that is in this repository, with the [`path_key`] of its root.
pub fn locate<'a>(
    projects: &'a [CachedProject],
    folder: &Path,
    repository: Option<&Repository>,
) -> Option<(&'a CachedProject, String)> {
    let roots = projects.iter().flat_map(|p| p.roots.iter().map(move |it| (it.as_str(), (p, it))));
    let by_repository = || {
        let repository = repository?;
        let key = path_key(&repository.common_dir);
        let is_it = |(folder, mark): &(String, Option<String>)| {
            *folder == key && *mark == repository.mark()
        };
        let project = projects.iter().find(|project| project.repositories.iter().any(is_it))?;
        Some((project, path_key(&repository.worktree)))
    };
    let by_root = nearest_root(roots, folder, repository);
    by_root.map(|(project, root)| (project, root.clone())).or_else(by_repository)
}
