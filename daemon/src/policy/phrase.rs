//! Finds a phrase, in any letter case and spacing, while knowing only hashes of it.

use ctxmgr_core::ids;
use serde::{Deserialize, Serialize};

use crate::analysis::comparable;

const BASE: u32 = 257;

/// The length and hashes of a phrase, which are enough to search for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhraseHash {
    length: usize,
    /// Sixteen bits of a rolling hash. They rule out most positions, and are too few to reveal the
    /// text.
    sieve: u16,
    salt: String,
    digest: String,
}

fn roll(hash: u32, byte: &u8) -> u32 {
    hash.wrapping_mul(BASE).wrapping_add(u32::from(*byte))
}

fn sieve(hash: u32) -> u16 {
    (hash ^ (hash >> 16)) as u16
}

fn salted(salt: &str, bytes: &[u8]) -> String {
    ids::digest([salt.as_bytes(), bytes].concat())
}

impl PhraseHash {
    /// Hashes a phrase with a new random salt.
    pub fn new(phrase: &str) -> Self {
        let (phrase, salt) = (comparable(phrase).into_bytes(), ids::random_hex(8));
        let sieve = sieve(phrase.iter().fold(0, roll));
        Self { length: phrase.len(), sieve, digest: salted(&salt, &phrase), salt }
    }

    /// Returns whether the phrase occurs in `text`, ignoring case and spacing.
    pub fn is_in(&self, text: &str) -> bool {
        let text = comparable(text).into_bytes();
        let leaving = BASE.wrapping_pow(self.length as u32);
        let mut hash = 0;
        text.iter().enumerate().any(|(at, byte)| {
            let dropped = at.checked_sub(self.length).map_or(0, |first| u32::from(text[first]));
            hash = roll(hash, byte).wrapping_sub(dropped.wrapping_mul(leaving));
            let start = (at + 1).checked_sub(self.length).filter(|_| sieve(hash) == self.sieve);
            start.is_some_and(|start| salted(&self.salt, &text[start..=at]) == self.digest)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn it_agrees_with_a_plain_search(text in "[abÉé]{0,40}", phrase in "[ABé]{1,4}") {
            let plain = text.to_lowercase().contains(&phrase.to_lowercase());
            prop_assert_eq!(PhraseHash::new(&phrase).is_in(&text), plain);
        }
    }
}
