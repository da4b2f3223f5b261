//! Says what has gone wrong with the remote or a ref, and what to do about it.

use std::io;

use ctxmgr_core::{Error, ErrorKind};
use regex::Regex;

use super::key::Unreadable;
use crate::system::git_mirror::NAMESPACE;

/// The end of a hint about a sync that has failed.
pub const KEPT: &str = "Nothing is lost, and sync tries again by itself.";

/// Returns text without the user name and password of any HTTP address in it, or any other's password.
pub fn without_credentials(text: &str) -> String {
    let credentials = Regex::new(r"(?i)(https?://)[^\s/]*@|(://[^\s/:]*):[^\s/]*(@)");
    credentials.expect("the pattern is valid").replace_all(text, "$1$2$3").into_owned()
}

/// Describes a failure of git. `action` completes "cannot …", up to the remote's address.
pub fn git(action: &str, url: &str, cause: &io::Error) -> Error {
    const REFUSALS: [&str; 7] = [
        "Authentication failed",
        "Host key verification failed",
        "Permission denied (",
        "could not read Password",
        "could not read Username",
        "returned error: 403",
        "unable to get password",
    ];
    let cause = cause.to_string();
    let (kind, message, hint) = if REFUSALS.iter().any(|refusal| cause.contains(refusal)) {
        let hint = "Sync never prompts. Give git a login that needs none, through an SSH agent or a \
                    credential helper, and run `ctxmgr sync` in that terminal.";
        (
            ErrorKind::Unauthorized,
            format!("the login to {url} was refused: {cause}"),
            hint.to_owned(),
        )
    } else {
        let hint = format!("Check the network, and that the repository exists. {KEPT}");
        (ErrorKind::Remote, format!("cannot {action} {url}: {cause}"), hint)
    };
    Error::new(kind, without_credentials(&message), hint)
}

fn deletion(name: &str) -> String {
    // Anyone who can push has chosen this name, and people paste the command.
    let name = if name.chars().all(|c| c.is_ascii_alphanumeric()) { name } else { "NAME" };
    format!("`git push URL --delete {NAMESPACE}{name}`, in any repository,")
}

/// Describes a ref whose manifest cannot be read.
pub fn unreadable(name: &str, why: Unreadable) -> Error {
    let (state, advice) = match why {
        Unreadable::OtherKey => {
            ("was written with another key", "If it is one of your machines, give that this key.")
        }
        Unreadable::Damaged => (
            "is damaged, or was not written with this key",
            "Its machine replaces it at its next sync.",
        ),
    };
    let message = format!("{NAMESPACE}{name} on the remote {state}, and was left out");
    Error::new(
        ErrorKind::Conflict,
        message,
        format!("{advice} Otherwise {} removes it.", deletion(name)),
    )
}

/// Describes a remote of which this machine's key opens nothing.
pub fn wrong_key(is_new: bool) -> Error {
    let message = match is_new {
        true => "this remote is in use already, and needs its key",
        false => "wrong key: what is on the remote was written with another one",
    };
    let hint = "Run `ctxmgr sync key > FILE` on a machine that syncs, and here \
                `ctxmgr sync init URL --key-file FILE`.";
    Error::new(ErrorKind::Unauthorized, message, hint)
}

/// Describes a ref with parts that cannot be read.
pub fn damaged(machine: &str, parts: usize) -> Error {
    let (files, verb) =
        if parts == 1 { ("a file".to_owned(), "is") } else { (format!("{parts} files"), "are") };
    let message = format!("{files} from {machine} on the remote {verb} damaged; the rest was read");
    Error::new(ErrorKind::Conflict, message, "That machine repairs it at its next sync.")
}

/// Describes a ref with records that only a newer release can read.
pub fn newer(machine: &str) -> Error {
    let message =
        format!("{machine} has sent records that need a newer release; they are left for that");
    Error::new(ErrorKind::NewerDatabase, message, "Install a newer ContextManager here.")
}

/// Describes a ref that holds something forgotten, and could not be deleted.
pub fn still_holding(machine: &str, name: &str) -> Error {
    let message =
        format!("the remote still has an encrypted copy from {machine} of something forgotten");
    let hint = format!(
        "It goes when that machine syncs. If it never will, {} removes it.",
        deletion(name)
    );
    Error::new(ErrorKind::Conflict, message, hint)
}

#[test]
fn no_credentials_are_shown() {
    for (given, shown) in [
        ("at https://ghp_abc@example.com/a@b.git: no", "at https://example.com/a@b.git: no"),
        ("https://ann:p@ss@example.com/a", "https://example.com/a"),
        ("ssh://git:secret@example.com:22/a", "ssh://git@example.com:22/a"),
        ("ssh://git@example.com:22/a", "ssh://git@example.com:22/a"),
        ("git@example.com:a/b", "git@example.com:a/b"),
    ] {
        assert_eq!(without_credentials(given), shown);
    }
}
