//! Finds values that are given to secret-looking names, in any language or in prose.

mod link;
mod operand;
mod phrase;
mod verdict;

use std::ops::Range;

use crate::name::{self, Secrecy, translated};
use operand::Operand;
use verdict::Assignment;

const MAX_NAME: usize = 128;

/// Adds the range of each secret that it finds to `found`.
pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    let bytes = text.as_bytes();
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let mut at = 0;
    while at < bytes.len() {
        // A name can end after a run of ASCII, or after any other character.
        let len = bytes[at..].iter().take_while(in_name).count();
        if len == 0 && bytes[at].is_ascii() {
            // The letter of an escaped line break is not part of the next name.
            at += if matches!(bytes[at..], [b'\\', b'n' | b'r' | b't', ..]) { 2 } else { 1 };
            continue;
        }
        let run = at + len.saturating_sub(MAX_NAME)..text.ceil_char_boundary(at + len.max(1));
        at = run.end;
        let name = english_name(text, run.clone()).or_else(|| translated_name(text, run));
        if let Some(secret) = name.and_then(|(name, secrecy)| secret_after(text, name, secrecy)) {
            at = secret.end;
            found.push(secret);
        }
    }
}

fn english_name(text: &str, run: Range<usize>) -> Option<(Range<usize>, Secrecy)> {
    let (before, name) = (&text[..run.start], &text[run.clone()]);
    if name.len() < 2 || !name.is_ascii() {
        return None;
    }
    Some((run, name::english_secrecy(name).or_else(|| secrecy_from_context(before, name))?))
}

/// A translated name can start before the run, as "contraseña" and "mot de passe" do.
fn translated_name(text: &str, run: Range<usize>) -> Option<(Range<usize>, Secrecy)> {
    let stem = name::without_suffix(&text[run.clone()]);
    let (word, secrecy) = translated::ending(&text[..run.start + stem.len()])?;
    let nearby = &text[text.ceil_char_boundary(word.saturating_sub(MAX_NAME))..word];
    let before = nearby.trim_end_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
    let escape_letter =
        usize::from(before.ends_with('\\') && nearby[before.len()..].starts_with(['n', 'r', 't']));
    Some((word - nearby.len() + before.len() + escape_letter..run.end, secrecy))
}

fn secret_after(text: &str, name: Range<usize>, secrecy: Secrecy) -> Option<Range<usize>> {
    let (before, after) = (&text[..name.start], &text[name.end..]);
    let name = &text[name];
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
