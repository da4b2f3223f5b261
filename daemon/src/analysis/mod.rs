//! Pure functions on text. Nothing here reads a file, the clock or the database.

pub mod boilerplate;
pub mod candidate;
pub mod classify;
pub mod code;
pub mod commands;
pub mod errors;
pub mod events;
pub mod language;
pub mod plan;
pub mod rules;
pub mod shell;
pub mod terms;

/// The form in which names and titles are compared: case, spacing and composition ignored.
pub fn comparable(text: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase().nfc().collect()
}
