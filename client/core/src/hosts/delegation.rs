//! Tells a subagent's talk from the session's, in a transcript that has both without a mark.

use serde::{Deserialize, Serialize};

use super::transcript::Speech;
use crate::ids;

/// The `subagent` of an event whose host gives that subagent no id.
pub const UNNAMED: &str = "subagent";

/// What a prompt is known by when it comes back. Hosts may change its white space.
pub fn sign(prompt: &str) -> String {
    ids::digest(prompt.split_whitespace().collect::<String>())
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Delegation {
    /// The signs of the tasks that the agent has written for subagents in this turn.
    tasks: Vec<String>,
    /// How many subagents have been given a task and have not replied.
    running: usize,
}

impl Delegation {
    /// Whether a subagent said this, or was told it. `tasks` are the signs of those that it gave.
    pub fn hear(&mut self, speech: &Speech, tasks: Vec<String>) -> bool {
        let was_running = self.is_running();
        self.tasks.extend(tasks);
        match speech {
            Speech::Prompt(text) if self.tasks.contains(&sign(text)) => self.running += 1,
            Speech::Prompt(_) => *self = Self::default(),
            Speech::Reply(_) if was_running => {
                self.running -= 1;
                return true;
            }
            Speech::Reply(_) | Speech::Working => {}
        }
        self.is_running()
    }

    pub fn is_running(&self) -> bool {
        self.running > 0
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }
}
