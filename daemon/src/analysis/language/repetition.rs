//! Finds the sentences that repeat a rule.

use std::collections::HashSet;

use super::{parts, subject};

/// A sentence repeats a rule if the shorter of the two has this share of its subject in the other.
const REPEATED: f64 = 0.8;

/// Returns whether a sentence says what a rule does, whatever its exact words.
pub fn repeats(sentence: &str, rule: &str) -> bool {
    let [said, ruled] = [sentence, rule].map(|text| HashSet::<String>::from_iter(subject(text)));
    let fewest = said.len().max(2).min(ruled.len());
    fewest > 0 && said.intersection(&ruled).count() as f64 >= REPEATED * fewest as f64
}

/// Returns a text without the sentences that repeat one of the rules.
pub fn without(text: &str, rules: &[String]) -> String {
    let mut kept = text.to_owned();
    for part in parts(text).into_iter().rev() {
        if rules.iter().any(|rule| repeats(part.text, rule)) {
            kept.replace_range(part.span, "");
        }
    }
    kept.trim().to_owned()
}
