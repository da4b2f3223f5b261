//! Finds the password in connection strings that have no scheme: Go's `user:password@tcp(host)/db`
//! and Oracle's `user/password@host`.

use std::ops::Range;

use crate::value;

/// The user and password are looked for this far before an `@`, which keeps the cost linear.
const MAX_CREDENTIALS: usize = 256;
const GO_NETWORKS: &[&str] = &["tcp(", "tcp4(", "tcp6(", "tcp/", "unix(", "cloudsql(", "cloudsql-"];
const ORACLE_DRIVERS: &[&str] = &["jdbc:oracle:thin:", "jdbc:oracle:oci:"];

/// Adds the range of each such password to `found`.
pub fn find_passwords(text: &str, found: &mut Vec<Range<usize>>) {
    for at in memchr::memchr_iter(b'@', text.as_bytes()) {
        let nearby = &text[text.ceil_char_boundary(at.saturating_sub(MAX_CREDENTIALS))..at];
        let ends_word = |byte| matches!(byte, 0..=b' ' | b'"' | b'\'' | b'`');
        let (before, word) =
            nearby.split_at(nearby.bytes().rposition(ends_word).map_or(0, |n| n + 1));
        let password = go_password(word, &text[at + 1..]).or_else(|| oracle_password(before, word));
        if let Some(password) = password.filter(|password| !value::is_placeholder(password)) {
            found.push(at - password.len()..at);
        }
    }
}

fn go_password<'a>(word: &'a str, address: &str) -> Option<&'a str> {
    let names_network = GO_NETWORKS.iter().any(|network| address.starts_with(network));
    if !names_network && !is_default_network(address) {
        return None;
    }
    let (user, password) = skip_location(word).split_once(':')?;
    if let Some(authority) = password.strip_prefix("//") {
        return Some(authority.split_once(':')?.1);
    }
    let user = user.rsplit(['=', '(']).next()?;
    (names_network || value::is_identifier(&user.replace('-', "_"))).then_some(password)
}

/// Tells `@/db` and `@(host:3306)/db` from an import alias such as `@/lib/db` or `@/db.ts`.
fn is_default_network(address: &str) -> bool {
    let skip = |text: &str, others: &[u8]| {
        let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || others.contains(byte);
        text.bytes().take_while(in_name).count()
    };
    if let Some(host) = address.strip_prefix('(') {
        return host[skip(host, b"_-.:")..].starts_with(")/");
    }
    address.strip_prefix('/').is_some_and(|database| {
        let rest = &database.as_bytes()[skip(database, b"_-")..];
        !matches!(rest, [b'/' | b'*', ..] | [b'.', b'a'..=b'z', ..])
    })
}

/// Skips the `file:12:` that `grep -n` puts before a line.
fn skip_location(word: &str) -> &str {
    let mut fields = word.splitn(3, ':');
    match (fields.next(), fields.next(), fields.next()) {
        (Some(file), Some(line), Some(rest))
            if file.contains('.') && line.parse::<u32>().is_ok() && rest.contains(':') =>
        {
            rest
        }
        _ => word,
    }
}

fn oracle_password<'a>(before: &str, word: &'a str) -> Option<&'a str> {
    let (user, password) = word.split_once('/')?;
    let command = before.trim_end_matches(' ').rsplit([' ', '\n', '\t', '"', '\'']).next()?;
    let is_login = ORACLE_DRIVERS.iter().any(|driver| user.contains(driver))
        || (crate::name::is_one_of(command, &["conn", "connect"]) && value::is_identifier(user));
    is_login.then_some(password)
}
