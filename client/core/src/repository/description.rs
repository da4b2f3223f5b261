//! Describes a repository to a program that cannot see it, across the wall of a container.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Repository;
use crate::container::{self, View};
use crate::platform::{folder_mark, path_key};
use crate::{Home, Result, ids};

/// What tells a repository from others, and where its checkout stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub(super) mark: Option<String>,
    pub(super) branch: Option<String>,
    pub(super) commit: Option<String>,
    /// The address of `origin` or else of the first remote, without a password or token.
    pub remote: Option<String>,
}

fn file(home: &Home, worktree: &Path) -> PathBuf {
    home.containers().join(format!("{}.repository", ids::digest(path_key(worktree))))
}

impl Repository {
    /// Returns it under the paths by which it is stored, with what can be read of it here.
    pub fn described(&self, view: Option<&View>) -> Self {
        let stored = |path: &Path| view.map_or_else(|| path.to_owned(), |view| view.stored(path));
        let settings = fs::read_to_string(self.common_dir.join("config")).ok();
        let remote = settings.as_deref().and_then(remote_in);
        let (mark, branch, commit) = (self.mark(), self.branch(), self.commit());
        Self {
            worktree: stored(&self.worktree),
            git_dir: stored(&self.git_dir),
            common_dir: stored(&self.common_dir),
            description: Some(Description { mark, branch, commit, remote }),
        }
    }

    /// Leaves a [described](Self::described) repository in the home.
    pub(crate) fn leave_description(&self, home: &Home) -> Result<()> {
        container::write_note(&file(home, &self.worktree), self)
    }

    /// Finds the repository that contains a stored folder. One that cannot be seen from here is
    /// taken from its description.
    pub fn around_stored(home: &Home, folder: &Path) -> Option<Self> {
        if folder.is_dir() && !container::is_inside(home) {
            return Self::around(folder);
        }
        let read = |top| serde_json::from_slice::<Self>(&fs::read(file(home, top)).ok()?).ok();
        let is_unseen = |told: &Self| {
            fs::metadata(&told.common_dir).map_or(true, |found| folder_mark(&found) != told.mark())
        };
        let told = folder.ancestors().find_map(read).filter(is_unseen);
        // Outside, a visible folder is what it seems, whatever was once told of its path.
        let is_replaced = |told: &Self| told.worktree.is_dir() && !container::is_inside(home);
        told.filter(|told| !is_replaced(told)).or_else(|| Self::around(folder))
    }
}

/// Reads a remote's address from a repository's settings, since a hook has no time to run git.
fn remote_in(settings: &str) -> Option<String> {
    let (mut section, mut remotes) = ("", Vec::new());
    for line in settings.lines().map(str::trim) {
        match line.split_once('=') {
            _ if line.starts_with('[') => section = line,
            Some((key, url)) if key.trim() == "url" && section.starts_with("[remote ") => {
                remotes.push((section.contains("\"origin\""), url.trim().trim_matches('"')));
            }
            _ => {}
        }
    }
    let (_, url) = remotes.iter().find(|(is_origin, _)| *is_origin).or(remotes.first())?;
    let Some((scheme, rest)) = url.split_once("://") else { return Some((*url).to_owned()) };
    let login = rest.split('/').next().and_then(|server| server.rfind('@')).map_or(0, |at| at + 1);
    Some(format!("{scheme}://{}", &rest[login..]))
}

#[test]
fn origin_is_preferred_and_loses_its_login() {
    let fork = "[core]\n\turl = no\n[remote \"fork\"]\n\turl = git@example.com:me/shop.git\n";
    assert_eq!(remote_in(fork).as_deref(), Some("git@example.com:me/shop.git"));
    let both = format!("{fork}[remote \"origin\"]\n\turl = https://me:t@ken@example.com/a@b\n");
    assert_eq!(remote_in(&both).as_deref(), Some("https://example.com/a@b"));
    assert_eq!(remote_in("[core]\n"), None);
}
