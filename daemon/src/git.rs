//! What only git itself can say about a repository.

use std::process::Stdio;
use std::time::Duration;

use ctxmgr_core::repository::Repository;

const PATIENCE: Duration = Duration::from_secs(1);

/// `None` if git is missing or too slow; empty if it has no answer.
async fn ask(repository: &Repository, arguments: &[&str]) -> Option<String> {
    let mut git = tokio::process::Command::new("git");
    git.arg("--git-dir").arg(&repository.git_dir).args(arguments).env_remove("GIT_COMMON_DIR");
    let output = git.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(PATIENCE, output).await.ok()?.ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The normalised address of `origin`, or else of the first remote.
pub async fn remote(repository: &Repository) -> Option<String> {
    let listed =
        ask(repository, &["config", "--local", "--get-regexp", r"^remote\..*\.url$"]).await?;
    let remotes = || listed.lines().filter_map(|line| line.split_once(' '));
    let (_, url) = remotes().find(|(key, _)| *key == "remote.origin.url").or(remotes().next())?;
    Some(normalise(url))
}

/// `None` before the first commit; empty when git could not tell.
pub async fn root_commit(repository: &Repository) -> Option<String> {
    match ask(repository, &["rev-list", "--max-parents=0", "--first-parent", "HEAD", "--"]).await {
        Some(commit) => Some(commit).filter(|commit| !commit.is_empty()),
        None => Some(String::new()),
    }
}

/// Host and path alone: no protocol, port or credentials.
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
