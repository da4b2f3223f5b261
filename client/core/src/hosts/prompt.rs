//! Who spoke in a prompt. Hosts send their own notices and other agents' messages as prompts too.

use super::mail::NUDGE;
use crate::text::{SKILL_MARK, remove_blocks};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Speaker {
    Person,
    /// Another agent, or this one through a scheduler.
    Agent,
    /// The host itself, or a hook.
    Host,
}

/// A prompt without what its host put around it.
#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub speaker: Speaker,
    /// What the person submitted, with what they pasted. Empty when another spoke.
    pub words: String,
    /// The same without the parts that the host marks as pasted.
    pub typed: String,
}

const HOST_TAGS: [&str; 5] =
    ["system-reminder", "task-notification", "ide_selection", "ide_opened_file", "hook_context"];

/// Reads a prompt that came from the host with this `origin`.
pub fn read(_origin: &str, text: &str) -> Prompt {
    let mut words = text.replace(NUDGE, "");
    for tag in HOST_TAGS {
        remove_blocks(&mut words, &format!("<{tag}>"), &format!("</{tag}>"));
    }
    if words.contains(SKILL_MARK) {
        words.clear();
    }
    let words = words.trim().to_owned();
    let speaker = if words.is_empty() { Speaker::Host } else { Speaker::Person };
    Prompt { speaker, typed: words.clone(), words }
}
