//! Tells a subagent's messages from the session's, in a transcript that has both without a mark.

use serde::{Deserialize, Serialize};

use super::Message;
use crate::event::ToolCall;
use crate::hosts::prompt::{Addressee, Framing};
use crate::ids;

/// The `subagent` of an event whose host gives that subagent no id.
pub const UNNAMED: &str = "subagent";

/// Returns the digest by which a prompt is recognised when it comes back. It ignores white space,
/// which hosts may change.
pub fn digest(prompt: &str) -> String {
    ids::digest(prompt.split_whitespace().collect::<String>())
}

/// Returns the digest of the prompt that a call gives to a subagent, if it gives one.
pub(crate) fn task_in(framing: &Framing, call: &ToolCall) -> Option<String> {
    let (addressee, prompt) = (framing.written)(call)?;
    (addressee == Addressee::Subagent).then(|| digest(&prompt))
}

/// The subagents of the current turn.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Delegation {
    /// The digests of the prompts that the agent has written for subagents in this turn.
    pub(super) tasks: Vec<String>,
    /// How many subagents have been given a task and have not replied.
    running: usize,
}

impl Delegation {
    /// Notes a message, and returns whether it is to or from a subagent.
    pub fn track(&mut self, message: &Message) -> bool {
        let was_running = self.is_running();
        match message {
            Message::Prompt(text) if self.tasks.contains(&digest(text)) => self.running += 1,
            Message::Prompt(_) => *self = Self::default(),
            Message::Reply(_) if was_running => {
                self.running -= 1;
                return true;
            }
            Message::Reply(_) | Message::Working => {}
        }
        self.is_running()
    }

    /// Whether a subagent has been given a task and has not replied.
    pub fn is_running(&self) -> bool {
        self.running > 0
    }

    /// Whether no subagent has been given a task in this turn.
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }
}
