//! Works out whether the branch that a memory was learned on has reached the caller's.

use std::collections::HashSet;

use tokio::time::Instant;

use super::checkout::{Checkout, is_commit_id};
use super::files;
use super::memo::Memo;
use crate::system::git::Failure;

const MAX_PATHS: usize = 100;

/// Whether a branch's work is in the caller's checkout.
#[derive(Clone, Copy, PartialEq)]
pub enum Merge {
    Merged,
    Unmerged,
    /// History does not settle it, so the memory's ties do.
    Open,
}

static MERGES: Memo<Merge> = Memo::new();

/// Compares a memory's branch and commit with the checkout. The result is `Open` if git fails or
/// misses the deadline.
pub async fn of(checkout: &Checkout, branch: &str, commit: &str, deadline: Instant) -> Merge {
    let Some(repository) = &checkout.repository else { return Merge::Merged };
    if checkout.branch.as_deref() == Some(branch) || !is_commit_id(commit) || branch.contains("..")
    {
        return Merge::Merged;
    }
    let references = [&format!("refs/heads/{branch}"), "packed-refs", "reftable/tables.list"]
        .map(|name| files::stamp(&repository.common_dir.join(name)));
    let question = (&checkout.root, &checkout.commit, branch, commit, references);
    let find = || {
        let (checkout, branch, commit) = (checkout.clone(), branch.to_owned(), commit.to_owned());
        async move { find(&checkout, &branch, &commit).await }
    };
    MERGES.get(question, deadline, find).await.unwrap_or(Merge::Open)
}

async fn find(checkout: &Checkout, branch: &str, commit: &str) -> Result<Merge, Failure> {
    let base = checkout.git(&["merge-base", commit, "HEAD"]).await?;
    // Histories that share no commit say nothing about each other.
    if base.is_empty() {
        return Ok(Merge::Open);
    }
    let has_commit = base.starts_with(commit);
    // What is learned on the trunk is everyone's, unless it is about code that they lack.
    if matches!(branch, "main" | "master" | "trunk") {
        return Ok(if has_commit { Merge::Merged } else { Merge::Open });
    }
    let tip =
        checkout.git(&["rev-parse", "--verify", "-q", &format!("refs/heads/{branch}")]).await?;
    if tip.is_empty() {
        // The commits after this one went with the branch, and may have rewritten some of it.
        let is_merged = has_commit || share_applied(checkout, &base, commit).await? >= 0.5;
        return Ok(if is_merged { Merge::Merged } else { Merge::Unmerged });
    }
    let shared = checkout.git(&["merge-base", &tip, "HEAD"]).await?;
    // At the commit that a branch starts from, its work is still to be committed.
    let is_start = start_of(checkout, branch).is_none_or(|start| start == commit);
    let is_merged = match has_commit {
        true if is_start && tip == commit => return Ok(Merge::Open),
        true if !is_start || shared != commit => true,
        false if share_applied(checkout, &base, commit).await? >= 0.9 => true,
        _ => shared == tip || share_applied(checkout, &shared, &tip).await? >= 0.9,
    };
    Ok(if is_merged { Merge::Merged } else { Merge::Unmerged })
}

fn start_of(checkout: &Checkout, branch: &str) -> Option<String> {
    let log = checkout.repository.as_ref()?.common_dir.join("logs/refs/heads").join(branch);
    files::read(&log)?.split(' ').nth(1).map(Into::into)
}

/// Returns the share of the changes from `base` to `tip` that the caller's own commits since `base`
/// have made. This is how a squash, a rebase or a cherry-pick shows.
async fn share_applied(checkout: &Checkout, base: &str, tip: &str) -> Result<f64, Failure> {
    const PATCH: [&str; 6] =
        ["-p", "-U0", "--no-color", "--no-renames", "--no-ext-diff", "--no-textconv"];
    let paths = checkout.paths(&["diff-tree", "-r", "-z", "--name-only", base, tip]).await?;
    if paths.is_empty() {
        return Ok(0.0);
    }
    let paths: Vec<&str> = paths.iter().take(MAX_PATHS).map(String::as_str).collect();
    let since = format!("{base}..HEAD");
    let theirs = [&["diff-tree", "-r"], &PATCH[..], &[base, tip, "--"], &paths].concat();
    let ours = [&["log", "--reverse", "--format="], &PATCH[..], &[&since, "--"], &paths].concat();
    let (theirs, ours) = tokio::join!(checkout.git(&theirs), checkout.git(&ours));
    let (theirs, ours) = (theirs?, ours?);
    let (theirs, ours) = (changes(&theirs), changes(&ours));
    Ok(theirs.intersection(&ours).count() as f64 / theirs.len().max(1) as f64)
}

fn changes(patch: &str) -> HashSet<&str> {
    let is_header = |line: &str| line.starts_with("+++ ") || line.starts_with("--- ");
    let is_change = |line: &&str| {
        line.starts_with("Binary files ")
            || (line.starts_with(['+', '-']) && !is_header(line) && line.trim_end().len() > 1)
    };
    patch.lines().filter(is_change).collect()
}
