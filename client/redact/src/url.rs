//! Finds the password in `scheme://user:password@host`.

use std::ops::Range;

use crate::value;

/// Adds the range of each such password to `found`.
pub fn find_passwords(text: &str, found: &mut Vec<Range<usize>>) {
    let bytes = text.as_bytes();
    for colon in memchr::memchr_iter(b':', bytes) {
        let slashes = match &bytes[colon + 1..] {
            [b'/', b'/', ..] => 2,
            [b'\\', b'/', b'\\', b'/', ..] => 4,
            _ => continue,
        };
        let start = colon + 1 + slashes;
        if let Some(password) = password_in(&text[start..]) {
            found.push(start + password.start..start + password.end);
        }
    }
}

fn password_in(after_scheme: &str) -> Option<Range<usize>> {
    let ends_url = |byte: u8| byte <= b' ' || b"\"'`<>\\".contains(&byte);
    let bytes = after_scheme.as_bytes();
    let user_len = bytes.iter().position(|&byte| ends_url(byte) || b":/?#".contains(&byte));
    let user = &after_scheme[..user_len.unwrap_or(bytes.len())];
    if bytes.get(user.len()) != Some(&b':') {
        // A token often stands alone in the user's place.
        let (token, _host) = user.split_once('@')?;
        return value::looks_random(token).then_some(0..token.len());
    }
    if user.starts_with('[') && !user.contains(']') {
        return None; // An IPv6 address.
    }
    let start = user.len() + 1;
    let rest = &bytes[start..];
    let port_len = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    if matches!(rest.get(port_len), Some(b'/' | b'?' | b',')) {
        return None;
    }
    // People leave `/` and `@` unescaped in passwords: take the last `@` before the host's path.
    let mut len = None;
    for (at, &byte) in rest.iter().enumerate() {
        let ends_host = len.is_some() && b"/?,".contains(&byte);
        if ends_url(byte) || ends_host || rest[at..].starts_with(b"://") {
            break;
        }
        if byte == b'@' {
            len = Some(at);
        }
    }
    let password = start..start + len?;
    (!value::is_placeholder(&after_scheme[password.clone()])).then_some(password)
}
