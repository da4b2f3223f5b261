//! Reduces the many spellings of a git remote's address to one.

use std::net::IpAddr;
use std::path::Path;
use std::process::Stdio;

use ctxmgr_core::Home;

use super::git::QUICK_TIMEOUT;

/// Returns a remote's host and path, with an alias from the user's SSH settings resolved.
pub async fn canonical(url: &str) -> String {
    let settings = Home::user().map(|home| home.join(".ssh/config"));
    with_settings(url, settings.as_deref().filter(|file| file.is_file())).await
}

async fn with_settings(url: &str, ssh_settings: Option<&Path>) -> String {
    let address = normalise(url);
    let (Some((host, path)), Some(alias)) = (address.split_once('/'), ssh_host(url)) else {
        return address;
    };
    let resolved = match ssh_settings {
        Some(settings) => host_name(alias, settings).await,
        None => None,
    };
    // A full name stays, if the settings only say where that server is.
    let is_better = |name: &String| !host.contains('.') || name.parse::<IpAddr>().is_err();
    let resolved = resolved.filter(is_better);
    let host = resolved.as_deref().unwrap_or(host);
    // Forges serve SSH on port 443 under a name of its own.
    let forge = host.strip_prefix("ssh.").or(host.strip_prefix("altssh."));
    format!("{}/{path}", forge.filter(|forge| forge.contains('.')).unwrap_or(host))
}

/// Returns the host as it is written, if SSH is what reaches it.
fn ssh_host(url: &str) -> Option<&str> {
    let authority = match url.split_once("://") {
        Some((scheme, rest)) => rest.split('/').next().filter(|_| scheme.contains("ssh"))?,
        None => url.split_once(':')?.0,
    };
    authority.rsplit('@').next()?.split(':').next().filter(|host| !host.contains('/'))
}

/// Asks SSH which host a name stands for. It reads its settings, and connects to nothing.
async fn host_name(alias: &str, settings: &Path) -> Option<String> {
    let mut ssh = tokio::process::Command::new("ssh");
    ssh.arg("-F").arg(settings).args(["-G", "-o", "CanonicalizeHostname=no", "--", alias]);
    let running = ssh.stdin(Stdio::null()).kill_on_drop(true).output();
    let ran = tokio::time::timeout(QUICK_TIMEOUT, running).await.map_err(Into::into).flatten();
    let ran = ran.inspect_err(|error| tracing::warn!("ssh gave no answer: {error}")).ok()?;
    let printed = String::from_utf8_lossy(&ran.stdout);
    printed.lines().find_map(|line| line.strip_prefix("hostname ")).map(str::to_lowercase)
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

#[cfg(unix)]
#[tokio::test]
async fn an_ssh_alias_is_the_host_that_it_stands_for() {
    let settings = tempfile::NamedTempFile::new().unwrap();
    let text = "Host Work\n HostName example.com\nHost example.com\n HostName ssh.example.com\n\
                Host git.example.org\n HostName 192.0.2.1\n";
    std::fs::write(&settings, text).unwrap();
    for (url, address) in [
        ("Work:acme/shop.git", "example.com/acme/shop"),
        ("ssh://git@Work/acme/shop", "example.com/acme/shop"),
        ("git@example.com:acme/shop", "example.com/acme/shop"),
        ("git@git.example.org:acme/shop", "git.example.org/acme/shop"),
        ("https://Work/acme/shop", "work/acme/shop"),
    ] {
        assert_eq!(with_settings(url, Some(settings.path())).await, address, "{url}");
    }
}
