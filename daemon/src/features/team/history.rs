//! Asks git where a checkout's cards have come from.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use ctxmgr_core::api::TEAM_FOLDER;
use ctxmgr_core::repository::Repository;

use crate::system::git::{self, Failure, QUICK_TIMEOUT};

const REMOTE: &str = "refs/remotes/origin/";
const LOCAL: &str = "refs/heads/";

/// Returns the name of the default branch: the remote's, or else the first usual one that exists.
async fn default_branch(root: &Path) -> Result<String, Failure> {
    let names = ["HEAD", "main", "master", "trunk"];
    let references = [REMOTE, LOCAL].map(|place| names.map(|name| format!("{place}{name}")));
    let references: Vec<&str> = references.iter().flatten().map(String::as_str).collect();
    let arguments = [&["for-each-ref", "--format=%(refname) %(symref)"], &references[..]].concat();
    let listed = git::run(root, &arguments, QUICK_TIMEOUT).await?;
    let target = |reference: &&str| {
        let mut lines = listed.lines().map(str::split_whitespace);
        lines.find(|words| words.clone().next() == Some(reference))?.last()
    };
    let found = references.iter().find_map(target).unwrap_or("main");
    Ok(found.trim_start_matches(REMOTE).trim_start_matches(LOCAL).to_owned())
}

/// Returns the cards, by their paths below the folder, whose last commit is neither the user's nor
/// on the default branch. Anybody can put any author's name on a commit, so the user's own commits
/// are those that the reflog shows being made here.
pub async fn unreviewed(root: &Path) -> Result<HashSet<String>, Failure> {
    if Repository::around(root).is_none() {
        return Ok(HashSet::new());
    }
    let git = async |arguments: &[&str]| git::run(root, arguments, QUICK_TIMEOUT).await;
    let names = ["-z", "--name-only", "--no-renames", "--relative"];
    let log =
        ["log", "--ignore-missing", "--topo-order", "--no-show-signature", "-c", "--format=%H"];
    let default = default_branch(root).await?;
    let [remote, local] = [REMOTE, LOCAL].map(|place| format!("{place}{default}"));
    let range = ["HEAD", "--not", &remote, &local, "--", TEAM_FOLDER];
    let commits = git(&[&log[..], &names, &range].concat()).await?;
    if commits.is_empty() {
        return Ok(HashSet::new());
    }
    let reflog = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"];
    let reflog = git(&reflog).await?;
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
    last_commits.retain(|_, commit| !own.contains(commit));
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
