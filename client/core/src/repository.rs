//! Finds the git repository around a folder, without running git.

mod description;
mod head;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Home;
use crate::platform::{folder_mark, path_key};
pub use description::Description;

/// The folders of one git checkout.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Repository {
    pub worktree: PathBuf,
    pub git_dir: PathBuf,
    /// Shared by all worktrees.
    pub common_dir: PathBuf,
    /// What another program has seen of it. Its folders cannot be read here then.
    pub description: Option<Description>,
}

impl Repository {
    /// Finds the repository that contains a folder. A repository of dotfiles in the home folder
    /// would swallow everything, so it doesn't count.
    pub fn around(folder: &Path) -> Option<Self> {
        remembered(|memo| &mut memo.repositories, folder, || Self::discover(folder))
    }

    fn discover(folder: &Path) -> Option<Self> {
        let folder = real_path(folder);
        let (found, _trust) =
            gix_discover::upwards(folder.ancestors().find(|f| f.is_dir())?).ok()?;
        let (git_dir, worktree) = found.into_repository_and_work_tree_directories();
        let git_dir = real_path(&git_dir);
        let common_dir = match gix_discover::path::from_plain_file(&git_dir.join("commondir")) {
            Some(Ok(relative)) => real_path(&git_dir.join(relative)),
            _ => git_dir.clone(),
        };
        let worktree = worktree.map_or_else(|| git_dir.clone(), |path| real_path(&path));
        (!is_home_or_root(&worktree)).then_some(Self {
            worktree,
            git_dir,
            common_dir,
            description: None,
        })
    }

    /// Returns the folder of the original checkout, also when this is a linked worktree.
    pub fn main_worktree(&self) -> &Path {
        match self.common_dir.parent() {
            _ if self.git_dir == self.common_dir => &self.worktree,
            Some(parent) if self.common_dir.ends_with(".git") => parent,
            _ => &self.common_dir,
        }
    }

    /// Returns the repository of which this one is a submodule. Git keeps a submodule's data within
    /// its parent's.
    pub fn superproject(&self) -> Option<Self> {
        let parent =
            Self::around(self.worktree.parent().filter(|_| self.worktree.join(".git").is_file())?)?;
        self.common_dir.starts_with(parent.git_dir.join("modules")).then_some(parent)
    }

    /// Returns an identity that survives a move, and differs for a new repository at the same path.
    pub fn mark(&self) -> Option<String> {
        match &self.description {
            Some(told) => told.mark.clone(),
            None => folder_mark(&fs::metadata(&self.common_dir).ok()?),
        }
    }

    /// Returns the branch that is checked out, if it can be read.
    pub fn branch(&self) -> Option<String> {
        match &self.description {
            Some(told) => told.branch.clone(),
            None => head::read(self)?.branch,
        }
    }

    /// Returns the commit that is checked out, if it can be read.
    pub fn commit(&self) -> Option<String> {
        match &self.description {
            Some(told) => told.commit.clone(),
            None => head::commit(self),
        }
    }
}

#[derive(Default)]
struct Memo {
    repositories: HashMap<OsString, Option<Repository>>,
    real_paths: HashMap<OsString, PathBuf>,
}

thread_local!(static MEMO: RefCell<Option<Memo>> = const { RefCell::new(None) });

/// During `work`, this thread looks up each path and repository once. For short, bulk work.
pub fn looking_once<T>(work: impl FnOnce() -> T) -> T {
    struct Forget;
    impl Drop for Forget {
        fn drop(&mut self) {
            MEMO.set(None);
        }
    }
    MEMO.set(Some(Memo::default()));
    let _forget = Forget;
    work()
}

fn remembered<T: Clone>(
    table: fn(&mut Memo) -> &mut HashMap<OsString, T>,
    path: &Path,
    look: impl FnOnce() -> T,
) -> T {
    let known = MEMO.with_borrow_mut(|memo| table(memo.as_mut()?).get(path.as_os_str()).cloned());
    known.unwrap_or_else(|| {
        let found = look();
        MEMO.with_borrow_mut(|memo| table(memo.as_mut()?).insert(path.into(), found.clone()));
        found
    })
}

/// Resolves links where the path exists, and `.` and `..` where it does not.
pub fn real_path(path: &Path) -> PathBuf {
    remembered(|memo| &mut memo.real_paths, path, || resolve(path))
}

fn resolve(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| {
        let mut parts = path.components();
        match (parts.next_back(), parts.as_path()) {
            (Some(Component::Normal(name)), parent) => real_path(parent).join(name),
            (Some(Component::ParentDir), parent) => {
                real_path(parent).parent().map_or_else(|| parent.to_owned(), Path::to_owned)
            }
            _ => path.to_owned(),
        }
    })
}

/// Tells whether a folder is the user's home or the top of a file system.
pub fn is_home_or_root(folder: &Path) -> bool {
    folder.parent().is_none()
        || Home::user().is_some_and(|home| path_key(&real_path(&home)) == path_key(folder))
}

/// Tells whether `inner` is `outer` or lies below it. Both come from [`path_key`].
pub fn contains(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
