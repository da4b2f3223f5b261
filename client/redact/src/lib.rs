//! Removes private spans and secrets from text.
//!
//! Code that stores or logs text asks for a [`Redacted`] value, which only a [`Redactor`] makes.

mod assignment;
mod blob;
mod clip;
mod dsn;
mod json;
mod name;
mod private_key;
mod private_span;
mod private_words;
mod redacted;
mod redactor;
mod rules;
mod script;
mod span;
mod terminal;
mod url;
mod user_pattern;
mod value;

pub use clip::{CUT_MARK, shorten};
pub use json::shorten_json;
pub use private_span::contents as private_spans;
pub use private_words::PrivateWords;
pub use redacted::{Redact, Redacted};
pub use redactor::Redactor;
pub use span::{BLOB_MARK, PRIVATE_MARK, SECRET_MARK};
pub use user_pattern::PatternError;
