//! One pass that finds which rules could match, and on which lines.
//!
//! A table of the keywords' first two bytes takes microseconds to build, which an automaton does
//! not, and the hook shim builds it once a run.

use std::ops::Range;
use std::sync::LazyLock;

use super::{COUNT, Kind, rule, starts_word};

const SLOTS: usize = 4096;
/// No token is shorter than this, so a prefix in a shorter word needs no regex.
const MIN_TOKEN: usize = 16;

struct Index {
    /// Rule and keyword, ordered by slot.
    keywords: Vec<(usize, &'static [u8])>,
    /// Each slot's start and end in `keywords`.
    slots: Vec<(u16, u16)>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let keywords_of = |index| rule(index).keywords.iter().map(move |word| (index, word.as_bytes()));
    let mut keywords: Vec<_> = (0..COUNT).flat_map(keywords_of).collect();
    keywords.sort_unstable_by_key(|(_, keyword)| slot(keyword));
    let mut slots = vec![(0, 0); SLOTS];
    let mut start = 0;
    for group in keywords.chunk_by(|a, b| slot(a.1) == slot(b.1)) {
        let end = start + group.len() as u16;
        slots[slot(group[0].1)] = (start, end);
        start = end;
    }
    Index { keywords, slots }
});

/// Ignores case, and sends a few unrelated pairs to the same slot.
fn slot(bytes: &[u8]) -> usize {
    let fold = |byte: u8| usize::from(byte & 0x1f | (byte & 0x40) >> 1);
    fold(bytes[0]) << 6 | fold(bytes[1])
}

/// Each rule with each line that holds one of its keywords.
pub fn candidates(text: &[u8]) -> Vec<(usize, Range<usize>)> {
    let Index { keywords, slots } = &*INDEX;
    let mut candidates = Vec::new();
    let mut line = 0..0;
    let mut listed_until = [0; COUNT];
    for (at, pair) in text.windows(2).enumerate() {
        let (start, end) = slots[slot(pair)];
        for &(index, keyword) in &keywords[usize::from(start)..usize::from(end)] {
            if at >= listed_until[index] && is_at(text, at, keyword, rule(index).kind) {
                if at >= line.end {
                    line = line_around(text, at);
                }
                listed_until[index] = line.end;
                candidates.push((index, line.clone()));
            }
        }
    }
    candidates
}

fn is_at(text: &[u8], at: usize, keyword: &[u8], kind: Kind) -> bool {
    let rest = &text[at..];
    // Most candidates differ in their last byte, and that test is far cheaper than the others.
    let last = keyword.len() - 1;
    if !rest.get(last).is_some_and(|byte| byte.eq_ignore_ascii_case(&keyword[last])) {
        return false;
    }
    let starts_token = || {
        let in_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:/+=".contains(byte);
        rest.starts_with(keyword) && rest.get(..MIN_TOKEN).is_some_and(|t| t.iter().all(in_token))
    };
    match kind {
        Kind::Prefixed => starts_token(),
        Kind::WeaklyPrefixed => starts_word(text, at) && starts_token(),
        Kind::InContext { .. } => rest[..keyword.len()].eq_ignore_ascii_case(keyword),
    }
}

/// A shell command continued with a backslash is one line.
fn line_around(text: &[u8], at: usize) -> Range<usize> {
    let ends_line = |&newline: &usize| !text[..newline].ends_with(b"\\");
    let start = memchr::memrchr_iter(b'\n', &text[..at]).find(ends_line).map_or(0, |n| n + 1);
    let end = memchr::memchr_iter(b'\n', &text[at..]).map(|n| at + n).find(ends_line);
    start..end.unwrap_or(text.len())
}
