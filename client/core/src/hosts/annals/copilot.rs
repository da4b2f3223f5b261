//! Copilot CLI keeps a session's name in a file beside the transcript, and a rewind in neither.

use std::path::Path;

use super::{Annals, opening};
use crate::text;

pub static ANNALS: Annals = Annals { title_beside, ..Annals::NONE };

fn title_beside(transcript: &Path, _: &str) -> Option<String> {
    let bytes = opening(&transcript.with_file_name("workspace.yaml"), 64 << 10)?;
    let fields = text::decode(&bytes);
    let field = |key: &str| scalar(fields.lines().find_map(|line| line.strip_prefix(key))?.trim());
    field("name: ").or_else(|| field("summary: "))
}

/// A value on one line. A block of several lines is a prompt, and no name.
fn scalar(value: &str) -> Option<String> {
    match value.chars().next()? {
        '|' | '>' => None,
        '"' => serde_json::from_str(value).ok(),
        '\'' => Some(value[1..].strip_suffix('\'')?.replace("''", "'")),
        _ => Some(value.to_owned()),
    }
    .filter(|title| !title.is_empty())
}
