//! Decides whether a command or a file is within a rule's project.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ctxmgr_core::container::View;
use ctxmgr_core::context_cache::{self, CachedProject};
use ctxmgr_core::platform::path_key;
use ctxmgr_core::repository::{Repository, contains, looking_once};
use serde::{Deserialize, Serialize};

use super::{Rule, path};

/// The folders of all projects.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Projects {
    all: Vec<CachedProject>,
    /// The ids of those in which nothing is injected, so that no rule reminds.
    silent: Vec<String>,
    /// In a container, this gives the paths by which the projects are known.
    #[serde(skip)]
    pub(super) view: Option<View>,
    #[serde(skip)]
    seen: Mutex<HashMap<PathBuf, Arc<[Place]>>>,
}

/// A project, or a repository that is none yet, with the [`path_key`] of its root.
struct Place {
    project: Option<String>,
    root: String,
}

impl Projects {
    /// Takes the projects' folders, and the ids of those in which nothing is injected.
    pub fn new(projects: &[CachedProject], silent: Vec<String>) -> Self {
        let folders = |it: &CachedProject| CachedProject {
            id: it.id.clone(),
            roots: it.roots.clone(),
            repositories: it.repositories.clone(),
            ..CachedProject::default()
        };
        Self { all: projects.iter().map(folders).collect(), silent, ..Self::default() }
    }

    fn stored(&self, path: &Path) -> PathBuf {
        self.view.as_ref().map_or_else(|| path.to_owned(), |view| view.stored(path))
    }

    /// Returns every place that a folder is in, which in a submodule includes its parent.
    fn around(&self, folder: &Path) -> Arc<[Place]> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(places) = seen.get(folder) {
            return places.clone();
        }
        let repository = Repository::around(folder);
        let parent = repository.as_ref().and_then(Repository::superproject);
        let mut places = self.within(folder, repository.as_ref());
        places.extend(parent.iter().flat_map(|parent| self.within(folder, Some(parent))));
        let places: Arc<[Place]> = places.into();
        seen.insert(folder.to_owned(), places.clone());
        places
    }

    /// Returns the projects around a folder, up to the top of its repository.
    fn within(&self, folder: &Path, repository: Option<&Repository>) -> Vec<Place> {
        let described = self.view.as_ref().and_then(|view| Some(repository?.described(Some(view))));
        let (folder, repository) = (&self.stored(folder), described.as_ref().or(repository));
        let own =
            |project| context_cache::locate(std::slice::from_ref(project), folder, repository);
        let place = |(project, root): (&CachedProject, String)| Place {
            project: Some(project.id.clone()),
            root,
        };
        let mut places: Vec<Place> =
            looking_once(|| self.all.iter().filter_map(own).map(place).collect());
        if let (Some(repository), []) = (repository, &places[..]) {
            places.push(Place { project: None, root: path_key(&repository.worktree) });
        }
        places
    }

    fn holds_in(&self, rule: &Rule, place: &Place) -> bool {
        (rule.project.is_none() || rule.project == place.project)
            && (rule.blocks || place.project.as_ref().is_none_or(|id| !self.silent.contains(id)))
    }

    /// Returns whether a rule holds for a command in a folder. Outside every project and repository
    /// that depends on the session's own folder, `cwd`.
    pub(super) fn has_command(&self, rule: &Rule, folder: &Path, cwd: &Path) -> bool {
        let places = [folder, cwd].into_iter().map(|it| self.around(it)).find(|it| !it.is_empty());
        places.map_or(rule.project.is_none(), |all| all.iter().any(|it| self.holds_in(rule, it)))
    }

    /// Returns whether a rule holds for a file, whose links must have been resolved.
    pub(super) fn has_file(&self, rule: &Rule, file: &Path, cwd: &Path) -> bool {
        let (key, patterns) = (path_key(&self.stored(file)), &rule.check.path);
        let is_covered = |root: &str| {
            let relative = key.get(root.len() + 1..).filter(|_| contains(root, &key));
            let covers = |it: &String| relative.is_some_and(|file| path::covers(it, file));
            patterns.is_empty() || patterns.iter().any(covers)
        };
        let is_inside = match &self.around(file.parent().unwrap_or(file))[..] {
            [] => {
                rule.project.is_none()
                    && (is_covered(&path_key(&self.stored(cwd))) || is_covered(""))
            }
            places => places.iter().any(|it| self.holds_in(rule, it) && is_covered(&it.root)),
        };
        let mut absolute = patterns.iter().filter(|it| path::is_absolute(it));
        is_inside
            || (absolute
                .any(|it| [&key, &path_key(file)].iter().any(|key| path::covers_absolute(it, key)))
                && self.has_command(rule, cwd, cwd))
    }
}
