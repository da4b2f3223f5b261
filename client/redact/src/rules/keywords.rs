//! Finds in one pass which rules could match a text, and on which lines.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::{COUNT, Kind, rule, starts_word};

/// No token is shorter than this, so a prefix in a shorter word needs no regex.
const MIN_TOKEN: usize = 16;

/// The rule's index and the keyword, for each of the automaton's patterns.
static KEYWORDS: LazyLock<Vec<(usize, &str)>> = LazyLock::new(|| {
    let keywords_of = |index| rule(index).keywords.iter().map(move |word| (index, *word));
    (0..COUNT).flat_map(keywords_of).collect()
});

/// The hook shim builds this in each run that redacts, and a DFA would take far longer to build.
static AUTOMATON: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .build(KEYWORDS.iter().map(|(_, keyword)| keyword))
        .expect("the keywords are few and short")
});

/// Returns each rule's index with each line that holds one of its keywords.
pub fn candidates(text: &[u8]) -> Vec<(usize, Range<usize>)> {
    let mut candidates = Vec::new();
    let mut line = 0..0;
    let mut listed_until = [0; COUNT];
    for found in AUTOMATON.find_overlapping_iter(text) {
        let (at, (index, keyword)) = (found.start(), KEYWORDS[found.pattern()]);
        if at >= listed_until[index] && could_match(text, at, keyword, rule(index).kind) {
            if at >= line.end {
                line = line_around(text, at);
            }
            listed_until[index] = line.end;
            candidates.push((index, line.clone()));
        }
    }
    candidates
}

/// A token's prefix must have its exact case, and be followed by enough of a token.
fn could_match(text: &[u8], at: usize, keyword: &str, kind: Kind) -> bool {
    let in_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:/+=".contains(byte);
    let starts_token = text[at..].starts_with(keyword.as_bytes())
        && text[at..].get(..MIN_TOKEN).is_some_and(|token| token.iter().all(in_token));
    match kind {
        Kind::Prefixed => starts_token,
        Kind::WeaklyPrefixed => starts_token && starts_word(text, at),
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
