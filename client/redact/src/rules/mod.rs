//! Secrets with a recognisable format. A rule's regex is compiled when its keyword is first seen.

mod contexts;
mod index;
mod keywords;
mod options;
mod providers;
mod stdin;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::value;

const TABLES: [&[Rule]; 4] = [providers::RULES, contexts::RULES, options::RULES, stdin::RULES];
const COUNT: usize = TABLES[0].len() + TABLES[1].len() + TABLES[2].len() + TABLES[3].len();

static REGEXES: [OnceLock<Regex>; COUNT] = [const { OnceLock::new() }; COUNT];

#[derive(Clone, Copy)]
enum Kind {
    /// A keyword followed by the pattern, wherever it stands.
    Prefixed,
    /// The same for prefixes that occur in ordinary names: the match must start a word, and
    /// `accepts` must agree.
    WeaklyPrefixed { accepts: fn(&str) -> bool },
    /// The pattern's first group that matches, if `accepts` agrees. Keywords ignore case.
    InContext { accepts: fn(&str) -> bool },
}

struct Rule {
    kind: Kind,
    keywords: &'static [&'static str],
    /// The keyword's line must also hold this, so that a common keyword alone compiles nothing.
    needs: &'static str,
    pattern: &'static str,
    /// What follows a prefix, or a whole text with its secret in `«»`. `{a9}` stands for nine
    /// letters and digits, `{h9}` for hex and `{u9}` for capitals and digits, so that the source
    /// holds nothing that a secret scanner would report.
    #[cfg_attr(not(test), expect(dead_code))]
    sample: &'static str,
}

const fn rule(mut index: usize) -> &'static Rule {
    let mut table = 0;
    while index >= TABLES[table].len() {
        index -= TABLES[table].len();
        table += 1;
    }
    &TABLES[table][index]
}

/// Adds the range of each secret that it finds to `found`.
pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    for (index, stretch) in keywords::candidates(text.as_bytes()) {
        let rule = rule(index);
        if text[stretch.clone()].contains(rule.needs) {
            rule.find(REGEXES[index].get_or_init(|| rule.compile()), text, stretch, found);
        }
    }
}

impl Rule {
    const fn needing(self, needs: &'static str) -> Self {
        Self { needs, ..self }
    }

    fn compile(&self) -> Regex {
        let pattern = match self.kind {
            Kind::InContext { .. } => self.pattern.to_owned(),
            Kind::Prefixed | Kind::WeaklyPrefixed { .. } => {
                let prefixes: Vec<_> = self.keywords.iter().map(|k| regex::escape(k)).collect();
                format!("(?:{})(?:{})", prefixes.join("|"), self.pattern)
            }
        };
        RegexBuilder::new(&pattern).unicode(false).build().expect("every built-in rule is tested")
    }

    fn find(
        &self,
        regex: &Regex,
        text: &str,
        stretch: Range<usize>,
        found: &mut Vec<Range<usize>>,
    ) {
        let haystack = &text.as_bytes()[stretch.clone()];
        let in_text = |hit: regex::bytes::Match<'_>| {
            text.floor_char_boundary(stretch.start + hit.start())
                ..text.ceil_char_boundary(stretch.start + hit.end())
        };
        match self.kind {
            Kind::Prefixed => found.extend(regex.find_iter(haystack).map(in_text)),
            Kind::WeaklyPrefixed { accepts } => {
                found.extend(regex.find_iter(haystack).map(in_text).filter(|range| {
                    starts_word(text.as_bytes(), range.start) && accepts(&text[range.clone()])
                }));
            }
            Kind::InContext { accepts } => found.extend(
                regex
                    .captures_iter(haystack)
                    .filter_map(|groups| groups.iter().skip(1).flatten().next().map(in_text))
                    .filter(|range| {
                        let secret = &text[range.clone()];
                        !value::is_placeholder(secret) && accepts(secret)
                    }),
            ),
        }
    }
}

/// Names have no long stretch without a separator, or else no digit and few capitals in it.
fn looks_generated(token: &str) -> bool {
    value::looks_random(token)
        || token.split(['-', '_', '.']).any(|part| {
            let capitals = part.bytes().filter(u8::is_ascii_uppercase).count();
            part.len() >= 32 || (part.len() >= 20 && (value::has_digit(part) || capitals >= 8))
        })
}

/// An escaped line break, a percent escape or a terminal colour also ends the word before.
fn starts_word(bytes: &[u8], at: usize) -> bool {
    match bytes[..at] {
        [] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] => true,
        [.., b'[' | b'0'..=b'9', b'm'] => true,
        [.., previous] => !previous.is_ascii_alphanumeric(),
    }
}
