use super::Speaker::Host;
use super::{Framing, Part};

pub static FRAMING: Framing = Framing {
    openings: &[("System: ", Host), ("I ran the following shell command:", Host)],
    elements: &[
        ("hook_context", Part::Aside),
        ("session_context", Part::Aside),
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
