//! Asks git where a checkout's cards have come from.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use ctxmgr_core::api::TEAM_FOLDER;
use ctxmgr_core::repository::Repository;

use crate::system::git::{self, Failure, QUICK_TIMEOUT};

/// What is on any of these branches has been accepted by the team.
const DEFAULT_BRANCHES: [&str; 7] = [
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/remotes/origin/trunk",
    "refs/heads/main",
    "refs/heads/master",
    "refs/heads/trunk",
];

/// Returns the cards, by their paths below the folder, whose text is neither the user's nor on the
/// default branch. Anybody can put any author's name on a commit, so the user's own commits are
/// those that the reflog shows being made here.
pub async fn unreviewed(root: &Path) -> Result<HashSet<String>, Failure> {
    if Repository::around(root).is_none() {
        return Ok(HashSet::new());
    }
    let git = async |arguments: &[&str]| git::run(root, arguments, QUICK_TIMEOUT).await;
    let names = ["-z", "--name-only", "--no-renames", "--relative"];
    let log =
        ["log", "--ignore-missing", "--topo-order", "--no-show-signature", "-c", "--format=%H"];
    let range = [&["HEAD", "--not"][..], &DEFAULT_BRANCHES, &["--", TEAM_FOLDER]].concat();
    let commits = git(&[&log[..], &names, &range].concat()).await?;
    if commits.is_empty() {
        return Ok(HashSet::new());
    }
    let reflog = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"];
    let edits = [&["diff", "--no-ext-diff"][..], &names, &["HEAD", "--", TEAM_FOLDER]].concat();
    let (reflog, edited) = tokio::try_join!(git(&reflog), git(&edits))?;
    let steps = reflog.lines().filter_map(|line| line.split_once(' '));
    let own: HashSet<&str> =
        steps.filter(|(_, step)| step.starts_with("commit")).map(|(commit, _)| commit).collect();
    let (mut commit, mut last_commits) = ("", HashMap::new());
    for field in commits.split('\0').map(|field| field.trim_start_matches('\n')) {
        match below_folder(field) {
            Some(path) => drop(last_commits.entry(path).or_insert(commit)),
            None if field.is_empty() => {}
            None => commit = field,
        }
    }
    let edited: HashSet<&str> = edited.split('\0').filter_map(below_folder).collect();
    last_commits.retain(|path, commit| !own.contains(commit) && !edited.contains(path));
    Ok(last_commits.into_keys().map(Into::into).collect())
}

fn below_folder(path: &str) -> Option<&str> {
    path.strip_prefix(TEAM_FOLDER)?.strip_prefix('/')
}

/// Returns whether any branch has ever had a card at this path.
pub async fn was_committed(root: &Path, path: &str) -> Result<bool, Failure> {
    if Repository::around(root).is_none() {
        return Ok(false);
    }
    let path = format!("{TEAM_FOLDER}/{path}");
    let arguments = ["rev-list", "-1", "--full-history", "--branches", "--remotes", "--", &path];
    Ok(!git::run(root, &arguments, QUICK_TIMEOUT).await?.is_empty())
}
