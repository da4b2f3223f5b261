//! Describes what Gemini CLI puts in a prompt besides a person's words.

use crate::hosts::prompt::Speaker::Host;
use crate::hosts::prompt::{Framing, Part};

/// The openings, tags and templates that this host uses.
pub static FRAMING: Framing = Framing {
    openings: &[("System: ", Host), ("I ran the following shell command:", Host)],
    elements: &[
        ("hook_context", Part::Context),
        ("session_context", Part::Context),
        ("state_snapshot", Part::From(Host)),
    ],
    request: without_files,
    commands: &["compress"],
    ..Framing::PLAIN
};

/// The files that a prompt names with `@` follow it whole.
fn without_files(text: &str) -> Option<String> {
    Some(text.split_once("--- Content from referenced files ---")?.0.to_owned())
}
