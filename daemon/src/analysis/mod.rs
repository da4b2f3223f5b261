//! Functions on text, which change nothing and never use the database. A few in `commands` look at
//! the checkout's folders, and `language::past_question` reads the clock.

pub mod boilerplate;
pub mod candidate;
pub mod classify;
pub mod code;
pub mod commit_message;
pub mod events;
pub mod inflection;
pub mod language;
pub mod lineage;
pub mod plan;
pub mod rules;
pub mod site;
pub mod terms;

pub use ctxmgr_calls::{commands, errors, shell};

/// Returns the form in which names and titles are compared, which ignores case, spacing and Unicode
/// composition.
pub fn comparable(text: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase().nfc().collect()
}

/// Returns a text with its first letter in upper case.
fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
