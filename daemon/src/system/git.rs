//! Runs git, for what only git itself can say about a repository.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ctxmgr_core::repository::Repository;
use ctxmgr_core::text;
use tokio::io::AsyncReadExt;
use tokio::sync::OnceCell;

use super::{lock, remote};

/// The time limit for a git command that a hook may be waiting on.
pub const QUICK_TIMEOUT: Duration = Duration::from_secs(1);
/// Output beyond this length is dropped.
const OUTPUT_BYTES: u64 = 4 << 20;
/// These would point git at another repository than the one that is meant.
pub(super) const REPOSITORY_VARIABLES: [&str; 4] =
    ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// Git is missing, was too slow or has refused a command. The cause is in the log.
#[derive(Clone, Copy, Debug)]
pub struct Failure;

/// Runs git in a folder, without locks, fetches or the repository variables of our own environment.
/// Returns what it prints, which is nothing if a search or lookup has found nothing.
pub async fn run(folder: &Path, arguments: &[&str], timeout: Duration) -> Result<String, Failure> {
    let mut git = tokio::process::Command::new("git");
    git.args(["--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"]);
    git.args(arguments).current_dir(folder).env("GIT_NO_LAZY_FETCH", "1");
    for inherited in REPOSITORY_VARIABLES {
        git.env_remove(inherited);
    }
    git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let running = async {
        let mut child = git.spawn()?;
        let mut stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?.take(OUTPUT_BYTES);
        let mut bytes = Vec::new();
        // The pipe is closed at the limit, which ends git.
        let read = async { stdout.read_to_end(&mut bytes).await.map(|_| drop(stdout)) };
        let ((), ended) = tokio::try_join!(read, child.wait_with_output())?;
        // Git exits with 1 and says nothing if it has found nothing.
        let found_nothing = ended.status.code() == Some(1) && ended.stderr.is_empty();
        if ended.status.success() || found_nothing || bytes.len() as u64 == OUTPUT_BYTES {
            return Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned());
        }
        let said = text::one_line(&String::from_utf8_lossy(&ended.stderr), 200);
        Err(io::Error::other(format!("{said} ({})", ended.status)))
    };
    let outcome = tokio::time::timeout(timeout, running).await.map_err(io::Error::from).flatten();
    outcome.map_err(|error| {
        let command = arguments.iter().find(|word| !word.starts_with('-')).unwrap_or(&"");
        tracing::warn!("git {command} gave no answer: {error}");
        Failure
    })
}

/// Runs a quick git command that needs no worktree.
async fn ask(repository: &Repository, arguments: &[&str]) -> Result<String, Failure> {
    run(&repository.git_dir, &[&["--git-dir=."], arguments].concat(), QUICK_TIMEOUT).await
}

/// What tells one repository from another, wherever it is cloned.
#[derive(Clone, Default)]
pub struct Identity {
    pub remote: Option<String>,
    pub root_commit: Option<String>,
}

type Answer = Arc<OnceCell<Identity>>;

/// A repository's folder and mark.
type Key = (PathBuf, Option<String>);

/// The answers that [`prefetch`] has asked for.
static PREFETCHED: Mutex<Vec<(Key, Answer)>> = Mutex::new(Vec::new());

async fn ask_identity(repository: &Repository) -> Identity {
    let (remote, root_commit) = tokio::join!(remote(repository), root_commit(repository));
    Identity { remote, root_commit }
}

fn prefetched(repository: &Repository) -> Option<Answer> {
    let key = (repository.common_dir.clone(), repository.mark());
    lock(&PREFETCHED).iter().find(|(asked, _)| *asked == key).map(|(_, answer)| answer.clone())
}

/// Returns a repository's identity. Git is run unless that has just been [prefetched](prefetch).
pub async fn identity(repository: &Repository) -> Identity {
    let answer = prefetched(repository).unwrap_or_default();
    answer.get_or_init(|| ask_identity(repository)).await.clone()
}

/// Asks for a repository's identity and keeps it for a moment, so that a write transaction need not
/// wait for git. The asking goes on if the caller stops waiting.
pub async fn prefetch(repository: &Repository) {
    if prefetched(repository).is_none() {
        let (answer, repository) = (Answer::default(), repository.clone());
        lock(&PREFETCHED)
            .push(((repository.common_dir.clone(), repository.mark()), answer.clone()));
        tokio::spawn(async move {
            answer.get_or_init(|| ask_identity(&repository)).await;
            tokio::time::sleep(QUICK_TIMEOUT).await;
            lock(&PREFETCHED).retain(|(_, other)| !Arc::ptr_eq(other, &answer));
        });
    }
    identity(repository).await;
}

/// Returns the address of `origin`, or else of the first remote, as git and SSH would expand it.
/// Returns `None` if there is no remote or git gave no answer.
pub async fn remote(repository: &Repository) -> Option<String> {
    // This listing applies `insteadOf`.
    let listed = ask(repository, &["remote", "--verbose"]).await.ok()?;
    let remotes = || {
        let lines = listed.lines().filter_map(|line| line.split_once('\t'));
        lines.filter_map(|(name, rest)| Some((name, rest.rsplit_once(" (fetch)")?.0)))
    };
    let (_, url) = remotes().find(|(name, _)| *name == "origin").or(remotes().next())?;
    Some(remote::canonical(url).await)
}

/// Returns the id of the first commit. The result is `None` before the first commit, and an empty
/// string if git gave no answer.
pub async fn root_commit(repository: &Repository) -> Option<String> {
    let arguments =
        ["rev-list", "--ignore-missing", "--max-parents=0", "--first-parent", "HEAD", "--"];
    match ask(repository, &arguments).await {
        Ok(commit) => Some(commit).filter(|commit| !commit.is_empty()),
        Err(Failure) => Some(String::new()),
    }
}

#[tokio::test]
async fn a_refused_command_is_no_empty_answer() {
    let folder = tempfile::tempdir().unwrap();
    let git = async |arguments| run(folder.path(), arguments, Duration::from_secs(60)).await.ok();
    assert_eq!(git(&["init", "--quiet"]).await.as_deref(), Some(""));
    assert_eq!(git(&["rev-parse", "--verify", "-q", "refs/heads/a"]).await.as_deref(), Some(""));
    assert_eq!(git(&["diff-tree", "--no-such-option"]).await, None);
    assert_eq!(git(&["merge-base", "1234567", "HEAD"]).await, None);
}
