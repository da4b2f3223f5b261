//! Runs git, for what only git itself can say about a repository.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use ctxmgr_core::repository::Repository;
use tokio::io::AsyncReadExt;

/// The time limit for a git command that a hook may be waiting on.
const QUICK_TIMEOUT: Duration = Duration::from_secs(1);
/// Output beyond this length is dropped.
const OUTPUT_BYTES: u64 = 4 << 20;

/// What a git command printed, and whether it succeeded.
pub struct Output {
    pub succeeded: bool,
    pub stdout: String,
}

/// Runs git in a folder, without locks, fetches or the repository variables of our own environment.
/// Logs a warning and returns `None` if git is missing or too slow.
pub async fn run(folder: &Path, arguments: &[&str], timeout: Duration) -> Option<Output> {
    let mut git = tokio::process::Command::new("git");
    git.args(["--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"]);
    git.args(arguments).current_dir(folder).env("GIT_NO_LAZY_FETCH", "1");
    for inherited in ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        git.env_remove(inherited);
    }
    git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let running = async {
        let (mut child, mut bytes) = (git.spawn()?, Vec::new());
        let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        stdout.take(OUTPUT_BYTES).read_to_end(&mut bytes).await?;
        let succeeded = bytes.len() as u64 == OUTPUT_BYTES || child.wait().await?.success();
        Ok(Output { succeeded, stdout: String::from_utf8_lossy(&bytes).trim_end().to_owned() })
    };
    let outcome = tokio::time::timeout(timeout, running).await.map_err(io::Error::from).flatten();
    outcome.inspect_err(|error| tracing::warn!("git gave no answer: {error}")).ok()
}

/// Returns what a quick git command prints, which is empty if the repository has no such thing, or
/// `None` if git gave no answer.
async fn ask(repository: &Repository, arguments: &[&str]) -> Option<String> {
    let arguments = [&["--git-dir=."], arguments].concat();
    Some(run(&repository.git_dir, &arguments, QUICK_TIMEOUT).await?.stdout)
}

/// Returns the normalised address of `origin`, or else of the first remote. Returns `None` if there
/// is no remote or git gave no answer.
pub async fn remote(repository: &Repository) -> Option<String> {
    let listed =
        ask(repository, &["config", "--local", "--get-regexp", r"^remote\..*\.url$"]).await?;
    let remotes = || listed.lines().filter_map(|line| line.split_once(' '));
    let (_, url) = remotes().find(|(key, _)| *key == "remote.origin.url").or(remotes().next())?;
    Some(normalise(url))
}

/// Returns the id of the first commit. The result is `None` before the first commit, and an empty
/// string if git gave no answer.
pub async fn root_commit(repository: &Repository) -> Option<String> {
    match ask(repository, &["rev-list", "--max-parents=0", "--first-parent", "HEAD", "--"]).await {
        Some(commit) => Some(commit).filter(|commit| !commit.is_empty()),
        None => Some(String::new()),
    }
}

/// Reduces a remote's address to its host and path, without protocol, port or credentials.
fn normalise(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url).trim_end_matches('/').to_lowercase();
    let url = url.strip_suffix(".git").unwrap_or(&url);
    let parts = match url.split_once("://") {
        Some((_, rest)) => rest.rsplit('@').next().unwrap_or(rest).split_once('/'),
        None => url.split_once(':'),
    };
    let Some((authority, path)) = parts else { return url.to_owned() };
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next());
    format!("{}/{}", host.unwrap_or_default(), path.trim_start_matches('/'))
}

#[test]
fn spellings_of_a_remote_are_one() {
    for url in [
        "git@example.com:Acme/Shop.git",
        "ssh://git@example.com:22/acme/shop",
        "https://dev:p/w@example.com/acme/shop.git/",
    ] {
        assert_eq!(normalise(url), "example.com/acme/shop");
    }
    assert_eq!(normalise("file:///srv/shop.git"), normalise("/srv/shop"));
}
