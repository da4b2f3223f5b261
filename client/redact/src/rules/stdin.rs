//! Lists commands that read a password from a pipe or a here-string.

use super::Rule;
use super::contexts::context;
use crate::value;

/// Matches the start of such a command, up to the option that makes it read.
macro_rules! reader {
    () => {
        concat!(
            r"(?:(?:/[a-z/]*/)?(?:",
            r#"sudo(?: +-[ugpCD] *(?:'[^']*'|\\?"[^"]*"|[^\s|;&]+)| +-[\w=-]+)*? +(?:-[a-zA-Z]*S[a-zA-Z]*|--stdin)"#,
            r"|su +(?:-[a-z]*|root)|(?:smb|k|vnc)?passwd|htpasswd +-[a-zA-Z]*i[a-zA-Z]*|kinit|cryptsetup",
            r"|(?:gh|docker|podman|wrangler) secret (?:set|create|put)|vault login",
            r")|[a-z][^|;&<]*? (?:",
            r"--(?:password|passwd|passphrase|token)-(?:on-|from-)?stdin|--with-token",
            r"|--passphrase-fd[ =]0|-pass(?:in|out)? stdin|--password-file[ =](?:-|/dev/stdin)",
            r"))",
        )
    };
}

/// Matches `echo` or `printf` up to the text that it prints.
macro_rules! printer {
    () => {
        r#"\b(?:echo|printf)(?: +-[neE]+)*(?: +\\?["']?(?:%s|\\+n)+\\?["']?)? +"#
    };
}

/// Matches a pipe, and the commands that pass their input on to the next one.
macro_rules! pipe {
    () => {
        r#" *\|[\s\\]*(?:(?:sudo|env|\w+=[^\s|;&]*) +|(?:ssh|docker exec|kubectl exec) [^|;&]*?[ "'])*?"#
    };
}

/// Matches one whole shell word. What follows `$start` in it is the secret.
macro_rules! word {
    ($start:literal) => {
        concat!(
            r#"(?:\\?""#,
            $start,
            r#"((?:[^"\\]|\\+[^"\\])+)\\?"|\$?'"#,
            $start,
            r"([^']+)'|",
            $start,
            r#"([^\s"'`|;&\\][^\s"'`|;&]*))"#,
        )
    };
}

#[rustfmt::skip]
const READERS: &[&str] = &[
    "sudo -", "| su ", "|su ", "su -", "passwd", "kinit", "cryptsetup", " secret set",
    " secret create", " secret put", "vault login", "-stdin", "--with-token", "--passphrase-fd",
    " stdin", "--password-file",
];

/// `printf "$NEW\n$NEW\n"` answers two prompts from a variable.
fn has_literal_line(input: &str) -> bool {
    !input.split("\\n").all(|line| value::is_placeholder(line.trim_end_matches('\\')))
}

/// The rules for those passwords.
pub const RULES: &[Rule] = &[
    context(
        READERS,
        concat!(printer!(), word!(""), pipe!(), reader!(), r#"(?:[\s"'`;)\\]|$)"#),
        has_literal_line,
        "echo '«swordfish»' | sudo -S apt update",
    )
    .needing("|"),
    context(
        READERS,
        concat!(r#"(?:^|[\s"'`(;&])"#, reader!(), r"(?: [^|;&<]*)?<<< *", word!("")),
        has_literal_line,
        "sudo -S apt update <<< '«swordfish»'",
    )
    .needing("<<<"),
    context(
        &["chpasswd"],
        concat!(printer!(), word!(r"[\w$.{}-]+:"), pipe!(), r"(?:/[a-z/]*/)?chpasswd\b"),
        has_literal_line,
        "echo 'ann:«swordfish»' | sudo chpasswd",
    )
    .needing("|"),
    context(
        &["chpasswd"],
        concat!(r"chpasswd[^|;&<]*<<< *", word!(r"[\w$.{}-]+:")),
        has_literal_line,
        "chpasswd <<< 'ann:«swordfish»'",
    )
    .needing("<<<"),
];
