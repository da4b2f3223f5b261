//! Recognises the words of a `<private>` span when they return without their tags.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use xxhash_rust::xxh32::xxh32;

use crate::script::is_unspaced;
use crate::span::{self, Span};
use crate::{private_span, terminal};

/// This many consecutive words of a span are private together, however common each one is.
const RUN_WORDS: usize = 3;
/// In a span of at most this many words, any longer word may be the secret.
const SHORT_SPAN_WORDS: usize = 24;
const LONG_WORD_BYTES: usize = 5;
/// A word of this length is also found inside another, as in `-pHunter42` or `HeronClient`.
const INNER_BYTES: Range<usize> = 7..65;
/// Words that stand around a secret far more often than they are one.
const LABELS: &str = "about address after again because before being called could every first \
    named never number other password passphrase please private really secret should since still \
    their there these thing think those token under until username using where which while would";

/// The hashes of what a session's private spans said. They have only 32 bits, so a hash fits many
/// texts.
#[derive(Debug, Default)]
pub struct PrivateWords {
    hashes: HashSet<u32>,
    /// The lengths of the words that are also looked for inside others.
    inner_lengths: BTreeSet<usize>,
}

struct Word {
    range: Range<usize>,
    /// It has no capitals and no accents.
    lower: String,
}

/// Splits a text into runs of letters and digits. In a script without spaces, each character is a
/// word.
fn words(text: &str) -> Vec<Word> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut is_open = false;
    for (at, letter) in text.char_indices() {
        let (end, is_spaced) = (at + letter.len_utf8(), !is_unspaced(letter));
        let is_accent = is_open && !letter.is_ascii() && is_combining_mark(letter);
        match ranges.last_mut() {
            Some(word) if is_accent => word.end = end,
            _ if !letter.is_alphanumeric() => {}
            Some(word) if is_open && is_spaced => word.end = end,
            _ => ranges.push(at..end),
        }
        is_open = is_accent || (letter.is_alphanumeric() && is_spaced);
    }
    ranges.retain(|range| span::marker_at(text, range.start).is_none());
    ranges.into_iter().map(|range| Word { lower: fold(&text[range.clone()]), range }).collect()
}

fn fold(word: &str) -> String {
    match word.is_ascii() {
        true => word.to_ascii_lowercase(),
        false => word.to_lowercase().nfkd().filter(|it| !is_combining_mark(*it)).collect(),
    }
}

fn hash(run: &[Word]) -> u32 {
    run.iter().fold(0, |seed, word| xxh32(word.lower.as_bytes(), seed))
}

/// Returns whether a word tells something by itself: a code, a number, a name or, in a short span,
/// any uncommon word.
fn is_telling(span: &str, word: &Word, is_short_span: bool) -> bool {
    let written = &span[word.range.clone()];
    let before = span[..word.range.start].trim_end_matches([' ', '"', '\'', '(', '-', '*']);
    let opens_sentence = before.is_empty() || before.ends_with(['.', '!', '?', '\n']);
    let has_capital = written.chars().skip(usize::from(opens_sentence)).any(char::is_uppercase);
    let least = match written.chars().filter(|letter| letter.is_numeric()).count() {
        0 if has_capital => 3,
        0 if is_short_span => LONG_WORD_BYTES,
        0 => usize::MAX,
        digits if digits == written.len() => 4,
        _ => 3,
    };
    written.len() >= least && !LABELS.split(' ').any(|label| label == word.lower)
}

impl PrivateWords {
    /// Returns whether nothing is known.
    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty()
    }

    /// Takes in the private spans of a prompt. Returns lines for [`Self::read`] with what is new.
    pub fn learn(&mut self, prompt: &str) -> String {
        let spans = private_span::contents(prompt);
        if spans.is_empty() {
            return String::new();
        }
        let public = words(&private_span::remove(prompt));
        let public: HashSet<u32> =
            (1..=RUN_WORDS).flat_map(|n| public.windows(n)).map(hash).collect();
        let mut lines = String::new();
        for span in &spans {
            let all = words(span);
            let is_short = all.len() <= SHORT_SPAN_WORDS;
            let single = all.chunks(1).filter(|word| is_telling(span, &word[0], is_short));
            // Two parts of one name, such as `db-7`. Without spaces, any two characters may be one.
            let joined = all.windows(2).filter(|pair| {
                let between = &span[pair[0].range.end..pair[1].range.start];
                matches!(between, "-" | "_" | "." | "@" | ":" | "/")
                    || (is_short && between.is_empty())
            });
            // Words that an identifier may run together, as `tigerLamp` does.
            let runs = (2..=RUN_WORDS)
                .flat_map(|n| all.windows(n))
                .filter(|run| is_short && !public.contains(&hash(run)));
            let fused =
                runs.map(|run| run.iter().map(|word| word.lower.as_str()).collect::<String>());
            let fused: Vec<Word> = fused
                .filter(|lower| lower.is_ascii() && INNER_BYTES.contains(&lower.len()))
                .map(|lower| Word { lower, range: 0..0 })
                .collect();
            let parts = single.chain(joined).chain(fused.chunks(1));
            for run in parts.chain(all.windows(all.len().clamp(1, RUN_WORDS))) {
                let length = if let [word] = run { word.lower.len() } else { 0 };
                let inner = if INNER_BYTES.contains(&length) { length } else { 0 };
                if !public.contains(&hash(run)) && self.add(hash(run), inner) {
                    lines += &format!("{:08x} {inner}\n", hash(run));
                }
            }
        }
        lines
    }

    fn add(&mut self, hash: u32, inner_length: usize) -> bool {
        self.inner_lengths.extend(Some(inner_length).filter(|length| *length > 0));
        self.hashes.insert(hash)
    }

    /// Takes in the lines that [`Self::learn`] has returned. A torn line is skipped.
    pub fn read(&mut self, lines: &str) {
        for (hash, length) in lines.lines().filter_map(|line| line.split_once(' ')) {
            if let (Ok(hash), Ok(length)) = (u32::from_str_radix(hash, 16), length.parse()) {
                self.add(hash, length);
            }
        }
    }

    /// Replaces the known words in a text with the marker of a private span.
    pub fn hide(&self, text: &mut String) {
        let mut found = self.find(text);
        if let Some(screen) = terminal::Screen::of(text) {
            found.extend(self.find(&screen.text).into_iter().map(|at| screen.original_range(at)));
        }
        if !found.is_empty() {
            *text =
                span::replace(text, found.into_iter().map(Span::private).collect(), 0..text.len());
        }
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let all = words(text);
        let runs = (1..=RUN_WORDS).flat_map(|n| all.windows(n));
        let known = runs.filter(|run| self.hashes.contains(&hash(run)));
        let holds_one = |word: &&[Word]| {
            let inner = |length: &usize| word[0].lower.as_bytes().windows(*length);
            self.inner_lengths
                .iter()
                .flat_map(inner)
                .any(|part| self.hashes.contains(&xxh32(part, 0)))
        };
        let found = known.chain(all.chunks(1).filter(holds_one));
        found.map(|run| run[0].range.start..run[run.len() - 1].range.end).collect()
    }
}
