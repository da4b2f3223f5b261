//! Finds values that are given to secret-looking names, in any language or in prose.

mod link;
mod operand;
mod verdict;

use std::ops::Range;

use crate::name::{self, Secrecy};
use operand::Operand;
use verdict::Assignment;

const MAX_NAME: usize = 128;

/// Adds the range of each secret that it finds to `found`.
pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    let bytes = text.as_bytes();
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let mut at = 0;
    while at < bytes.len() {
        let len = bytes[at..].iter().take_while(in_name).count();
        if len == 0 {
            // The letter of an escaped line break is not part of the next name.
            at += if matches!(bytes[at..], [b'\\', b'n' | b'r' | b't', ..]) { 2 } else { 1 };
            continue;
        }
        let name = at + len.saturating_sub(MAX_NAME)..at + len;
        at = name.end;
        if let Some(secret) = secret_after(text, name) {
            at = secret.end;
            found.push(secret);
        }
    }
}

fn secret_after(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    if name.len() < 2 {
        return None;
    }
    let (before, after) = (&text[..name.start], &text[name.end..]);
    let name = &text[name];
    let secrecy = name::secrecy(name).or_else(|| secrecy_from_context(before, name))?;
    if name.ends_with('.') {
        return None;
    }
    let (link, rest) = link::parse(before, name, after)?;
    let operand = Operand::parse(rest, link)?;
    let start = text.len() - operand.onwards.len();
    let is_secret = Assignment { before, name, secrecy, link, operand: &operand }.holds_secret();
    is_secret.then(|| start..start + operand.full_len())
}

/// Names that are secret only as a query parameter, or as the end of a phrase such as "API key".
fn secrecy_from_context(before: &str, name: &str) -> Option<Secrecy> {
    if before.ends_with(['?', '&']) {
        let last_word = name::split_last_word(name).1;
        return name::is_one_of(last_word, &["key", "sig", "signature", "code"])
            .then_some(Secrecy::Possible);
    }
    if !name.eq_ignore_ascii_case("key") {
        return None;
    }
    let kind = name::split_last_word(before.strip_suffix(' ')?).1;
    name::is_one_of(kind, &["api", "access", "secret", "license"]).then_some(Secrecy::Likely)
}
