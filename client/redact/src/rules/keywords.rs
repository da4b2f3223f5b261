//! Finds in one pass which rules could match a text, and on which lines.

use std::ops::Range;

use super::{COUNT, Kind, index, looks_generated, rule, starts_word};

/// No token is shorter than this, so a prefix in a shorter word needs no regex.
const MIN_TOKEN: usize = 13;
/// This much of a word is enough to tell whether it could be a generated token.
const MAX_SAMPLE: usize = 128;

/// Returns each rule's index with each line that holds one of its keywords.
pub fn candidates(text: &[u8]) -> Vec<(usize, Range<usize>)> {
    let mut candidates = Vec::new();
    let mut line = 0..0;
    let mut listed_until = [0; COUNT];
    index::for_each_occurrence(text, |at, index, keyword| {
        if at >= listed_until[index] && could_match(text, at, keyword, rule(index).kind) {
            if at >= line.end {
                line = line_around(text, at);
            }
            listed_until[index] = line.end;
            candidates.push((index, line.clone()));
        }
    });
    candidates
}

/// A token's prefix must have its exact case, and be followed by enough of a token.
fn could_match(text: &[u8], at: usize, keyword: &str, kind: Kind) -> bool {
    let in_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:/+=%".contains(byte);
    let starts_token = text[at..].starts_with(keyword.as_bytes())
        && text[at..].get(..MIN_TOKEN).is_some_and(|token| token.iter().all(in_token));
    match kind {
        Kind::Prefixed => starts_token,
        Kind::WeaklyPrefixed { .. } => {
            starts_token && starts_word(text, at) && {
                let len =
                    text[at..].iter().take(MAX_SAMPLE).take_while(|byte| in_token(byte)).count();
                str::from_utf8(&text[at..at + len]).is_ok_and(looks_generated)
            }
        }
        Kind::InContext { .. } => true,
    }
}

/// A shell command continued with a backslash is one line.
fn line_around(text: &[u8], at: usize) -> Range<usize> {
    let ends_line = |&newline: &usize| !text[..newline].ends_with(b"\\");
    let start = memchr::memrchr_iter(b'\n', &text[..at]).find(ends_line).map_or(0, |n| n + 1);
    let end = memchr::memchr_iter(b'\n', &text[at..]).map(|n| at + n).find(ends_line);
    start..end.unwrap_or(text.len())
}
