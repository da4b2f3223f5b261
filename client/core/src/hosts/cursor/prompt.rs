//! Describes what Cursor puts in a prompt besides a person's words.

use crate::hosts::prompt::{Framing, between};

/// The openings, tags and templates that this host uses.
pub static FRAMING: Framing = Framing { request, ..Framing::PLAIN };

/// The button that builds a plan sends its title, and then orders that are the host's own.
fn request(text: &str) -> Option<String> {
    const BUILD: &str = "Implement the plan as specified, it is attached for your reference.";
    let query = between(text, "<user_query>", "</user_query>");
    match query.unwrap_or(text).split_once(BUILD) {
        Some((title, _)) => Some(format!("{title}Implement the plan.")),
        None => query.map(Into::into),
    }
}
