//! The words that memories use, for correcting a mistyped one. They are never written to disk.

use std::sync::{PoisonError, RwLock};

use foldhash::HashMap;

use crate::analysis::terms;

/// Shorter words are one typo away from too many others.
const SHORTEST: usize = 5;
const LONGEST: usize = 24;
const TWO_TYPOS_FROM: usize = 10;
const MAX_OF_A_LENGTH: usize = 20_000;

/// The known words, grouped by length. Each has the set of its letters, as one bit a letter.
#[derive(Default)]
pub struct Spelling(RwLock<[HashMap<Box<str>, u32>; LONGEST + 1]>);

fn letters(word: &str) -> Option<u32> {
    word.bytes()
        .try_fold(0, |set, letter| letter.is_ascii_lowercase().then(|| set | 1 << (letter - b'a')))
}

impl Spelling {
    /// Adds the ASCII words of a text to the known ones.
    pub fn learn(&self, text: &str) {
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let words = text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.len() >= SHORTEST)
            .flat_map(terms::split_identifier);
        let mut lower = String::new();
        for word in words.filter(|word| (SHORTEST..=LONGEST).contains(&word.len())) {
            word.clone_into(&mut lower);
            lower.make_ascii_lowercase();
            let same_length = &mut known[word.len()];
            if same_length.len() < MAX_OF_A_LENGTH && !same_length.contains_key(&*lower) {
                same_length.extend(letters(&lower).map(|letters| (lower.as_str().into(), letters)));
            }
        }
    }

    /// Returns the known words that this one may be a typo for, nearest first.
    pub fn near(&self, word: &str) -> Vec<String> {
        let word = word.to_ascii_lowercase();
        let Some(own) = letters(&word).filter(|_| (SHORTEST..=LONGEST).contains(&word.len()))
        else {
            return Vec::new();
        };
        let typos = if word.len() >= TWO_TYPOS_FROM { 2 } else { 1 };
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let similar = (word.len() - typos..=word.len() + typos)
            .filter_map(|length| known.get(length))
            .flatten();
        let mut near: Vec<(usize, String)> = similar
            .filter(|(_, letters)| (own ^ **letters).count_ones() as usize <= 2 * typos)
            // People seldom get the first letter wrong, while many real words differ only there.
            .filter(|(other, _)| word.len() >= 8 || other[..1] == word[..1])
            .map(|(other, _)| (strsim::osa_distance(&word, other), other.to_string()))
            .filter(|(distance, _)| (1..=typos).contains(distance))
            .collect();
        near.sort();
        near.into_iter().take(3).map(|(_, word)| word).collect()
    }
}

#[test]
fn a_typo_is_corrected_and_a_different_word_is_not() {
    let spelling = Spelling::default();
    spelling.learn("paymentRetries need the configuration, in batches");
    for (typed, meant) in [
        ("Paymnet", vec!["payment"]),
        ("retres", vec!["retries"]),
        ("confgiuraton", vec!["configuration"]),
        ("matches", vec![]),
        ("nead", vec![]),
    ] {
        assert_eq!(spelling.near(typed), meant);
    }
}
