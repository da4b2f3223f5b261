//! Asks git for commits, and for the commits of lines.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use crate::system::git::{self, Failure};

const TIMEOUT: Duration = Duration::from_secs(30);
/// With these options, a user's settings cannot change what `git log` prints.
const LOG: [&str; 7] = [
    "-c",
    "core.quotePath=false",
    "log",
    "--no-show-signature",
    "--no-notes",
    "--no-color",
    "--encoding=UTF-8",
];
const FORMAT: &str = "--format=%x1e%H%x1f%at%x1f%an%x1f%s%x1f%b%x1f";

/// One commit.
pub struct Commit {
    pub id: String,
    /// When it was written, which a rebase does not change.
    pub at: i64,
    pub author: String,
    pub subject: String,
    pub body: String,
    /// This is empty unless the files were asked for.
    pub files: Vec<String>,
}

fn parse(record: &str) -> Option<Commit> {
    let [id, at, author, subject, body, files] = record.split('\x1f').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    Some(Commit {
        id: id.to_owned(),
        at: at.parse::<i64>().ok()?.saturating_mul(1000),
        author: author.to_owned(),
        subject: subject.to_owned(),
        body: body.trim().to_owned(),
        files: files.lines().filter(|line| !line.is_empty()).map(Into::into).collect(),
    })
}

/// Runs `git log` with these further arguments.
pub async fn commits(checkout: &Path, arguments: &[&str]) -> Result<Vec<Commit>, Failure> {
    let printed = git::run(checkout, &[&LOG[..], &[FORMAT], arguments].concat(), TIMEOUT).await?;
    Ok(printed.split('\x1e').filter_map(parse).collect())
}

/// Returns the ids of up to `most` commits that `head` has and none of `known` has, newest first.
pub async fn new_ids(
    checkout: &Path,
    head: &str,
    known: &[String],
    most: usize,
) -> Result<Vec<String>, Failure> {
    let most = format!("--max-count={most}");
    let start = ["rev-list", "--ignore-missing", "--no-merges", &most, head, "--not"];
    let arguments: Vec<&str> =
        start.into_iter().chain(known.iter().map(String::as_str)).chain(["--"]).collect();
    Ok(git::run(checkout, &arguments, TIMEOUT).await?.lines().map(Into::into).collect())
}

/// Reads these commits, and if asked the files that each has changed.
pub async fn by_ids(
    checkout: &Path,
    ids: &[String],
    with_files: bool,
) -> Result<Vec<Commit>, Failure> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let options = [
        "--no-walk=unsorted",
        "--no-renames",
        if with_files { "--name-only" } else { "--no-patch" },
    ];
    let arguments: Vec<&str> =
        options.into_iter().chain(ids.iter().map(String::as_str)).chain(["--"]).collect();
    commits(checkout, &arguments).await
}

/// Returns the id of the commit that last changed each of these lines of a file as it is on disk.
/// Lines that are not committed have none.
pub async fn of_lines(
    checkout: &Path,
    file: &str,
    lines: &[RangeInclusive<usize>],
    timeout: Duration,
) -> Result<Vec<String>, Failure> {
    let ranges: Vec<String> =
        lines.iter().map(|it| format!("-L{},{}", it.start(), it.end())).collect();
    let start = ["blame", "--incremental", "--no-textconv", "-w"].into_iter();
    let arguments: Vec<&str> =
        start.chain(ranges.iter().map(String::as_str)).chain(["--", file]).collect();
    let printed = git::run(checkout, &arguments, timeout).await?;
    let ids = printed.lines().filter_map(|line| line.split(' ').next());
    let is_commit = |id: &&str| {
        id.len() >= 40
            && id.bytes().all(|it| it.is_ascii_hexdigit())
            && id.bytes().any(|it| it != b'0')
    };
    Ok(ids.filter(is_commit).map(Into::into).collect())
}

/// Returns whether the checkout's history has this commit.
pub async fn is_in_history(checkout: &Path, id: &str, timeout: Duration) -> Result<bool, Failure> {
    // An imported memory may have any text for an id.
    if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(false);
    }
    Ok(git::run(checkout, &["merge-base", id, "HEAD"], timeout).await? == id)
}
