//! The working tree that memories are tied to or judged against.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use ctxmgr_core::repository::{Repository, real_path};

use crate::store::projects::ProjectRow;
use crate::system::git::{self, Failure};
use crate::system::surroundings;

const GIT_TIMEOUT: Duration = Duration::from_secs(5);

/// A worktree or a plain folder, with the branch and commit that it had when this was made.
#[derive(Clone)]
pub struct Checkout {
    pub root: PathBuf,
    pub(super) repository: Option<Repository>,
    pub(super) branch: Option<String>,
    pub(super) commit: Option<String>,
}

impl Checkout {
    /// Returns the caller's worktree if it is one of the project's, or else the project's first
    /// folder that exists. A caller's checkout that cannot be seen from here is not judged.
    pub fn of(project: &ProjectRow, folder: Option<&Path>) -> Option<Self> {
        let roots = || project.root_paths.iter().map(Path::new);
        let unseen = folder.and_then(surroundings::unseen_repository);
        if unseen.is_some_and(|it| roots().any(|root| root.starts_with(it.main_worktree()))) {
            return None;
        }
        let own = folder
            .and_then(Repository::around)
            .filter(|repository| roots().any(|root| root.starts_with(repository.main_worktree())));
        if let Some(repository) = own {
            return Some(Self::of_repository(repository));
        }
        let around = roots().find(|root| folder.is_some_and(|folder| folder.starts_with(root)));
        let around = around.filter(|root| root.is_dir());
        around.or_else(|| roots().find(|root| root.is_dir())).map(Self::around)
    }

    /// Returns the worktree that a folder is in, or else the folder itself.
    pub fn around(folder: &Path) -> Self {
        let plain =
            || Self { root: real_path(folder), repository: None, branch: None, commit: None };
        surroundings::repository(folder).map_or_else(plain, Self::of_repository)
    }

    fn of_repository(repository: Repository) -> Self {
        Self {
            root: repository.worktree.clone(),
            branch: repository.branch(),
            commit: repository.commit(),
            repository: Some(repository),
        }
    }

    /// Returns a path as ties hold it, or `None` if it leads out of the checkout.
    pub fn relative(&self, path: &Path) -> Option<String> {
        let path = real_path(path);
        let names = path.strip_prefix(&self.root).ok()?.iter().map(|name| name.to_str());
        Some(names.collect::<Option<Vec<_>>>()?.join("/"))
    }

    /// Returns a tie's file if it exists. An imported tie may name anything, so it is kept within
    /// the checkout.
    pub(super) fn file(&self, path: &str) -> Option<PathBuf> {
        let is_inside = Path::new(path).components().all(|c| matches!(c, Component::Normal(_)));
        Some(self.root.join(path)).filter(|file| is_inside && file.is_file())
    }

    /// Returns what git prints, up to a limit.
    pub(super) async fn git(&self, arguments: &[&str]) -> Result<String, Failure> {
        if self.repository.as_ref().is_some_and(|repository| repository.description.is_some()) {
            return Err(Failure);
        }
        git::run(&self.root, arguments, GIT_TIMEOUT).await
    }

    /// Returns the paths that a git command given `-z` lists.
    pub(super) async fn paths(&self, arguments: &[&str]) -> Result<Vec<String>, Failure> {
        let listed = self.git(arguments).await?;
        Ok(listed.split('\0').filter(|path| !path.is_empty()).map(Into::into).collect())
    }

    /// Returns every file that is not ignored.
    pub(super) async fn all_files(&self) -> Result<Vec<String>, Failure> {
        let arguments: &[&str] = match self.repository {
            Some(_) => &["ls-files", "-z", "--cached", "--others", "--exclude-standard"],
            None => &["grep", "-lzI", "--no-index", "--exclude-standard", "-e", ""],
        };
        self.paths(arguments).await
    }

    /// Returns the text files that hold this whole word and are not ignored.
    pub(super) async fn files_with_word(&self, word: &str) -> Result<Vec<String>, Failure> {
        let scope = if self.repository.is_some() { "--untracked" } else { "--no-index" };
        let arguments = ["grep", "-lzIwF", scope, "--exclude-standard", "-e", word];
        self.paths(&arguments).await
    }
}

/// Returns whether a text is a commit's id. Stored text goes to git as a revision only if it can be
/// nothing else.
pub fn is_commit_id(text: &str) -> bool {
    text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
