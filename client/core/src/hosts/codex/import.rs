//! Finds Codex's past sessions, and handles what one line alone does not show.

use serde_json::Value;

use super::files::initial_rewind;
use super::fork::Fork;
use super::transcript::{FORMAT, TYPES};
use crate::hosts::prompt::with_plan;
use crate::hosts::transcript::import::{History, Importer, Reader};
use crate::hosts::transcript::line::{has_type, time_of};
use crate::hosts::transcript::{Item, Message};

/// Where its past sessions are, and how they are read.
pub const HISTORY: History = History {
    patterns: &[
        "sessions/*/*/*/rollout-*.jsonl",
        "sessions/*/*/*/rollout-*.jsonl.zst",
        "archived_sessions/rollout-*.jsonl",
        "archived_sessions/rollout-*.jsonl.zst",
    ],
    recognises: |line| {
        let kinds = ["session_meta", "event_msg", "response_item"];
        line["payload"].is_object() && kinds.iter().any(|kind| line["type"] == *kind)
    },
    may_have_items: |line| {
        has_type(line, if line.starts_with(b"{\"type\"") { &TYPES } else { &TYPES[..10] })
            || has_type(line, &UNTIMED_TYPES)
    },
    reader: || Box::<FileState>::default(),
    ..History::PLAIN
};

/// The types that an import reads though they have no [`Item::Time`].
const UNTIMED_TYPES: [&str; 4] =
    ["task_started", "compacted", "thread_rolled_back", "thread_name_updated"];

#[derive(Default)]
struct FileState {
    /// It is known from the first header on. A fork repeats its parent's header after its own.
    fork: Option<Fork>,
    /// The plan that this turn has proposed, which is added to the replies that follow.
    plan: Option<String>,
    /// The last message, if it was a prompt. Some versions write a prompt in two forms.
    last_prompt: Option<String>,
}

impl Reader for FileState {
    fn line(&mut self, mut line: Value, importer: &mut Importer) {
        let is_header = line["type"] == "session_meta";
        let is_first_header = is_header && self.fork.is_none();
        match &mut self.fork {
            Some(fork) => importer.is_copy = fork.is_copy(&line),
            None => self.fork = is_header.then(|| Fork::new(&line)),
        }
        for mut item in (FORMAT.parse)(&mut line) {
            match &mut item {
                Item::Time(_) => {}
                _ if is_header && !is_first_header => continue,
                Item::Folder(_) if importer.is_copy => continue,
                Item::Plan(plan) => self.plan = Some(plan.clone()),
                Item::TurnEnd => self.plan = None,
                Item::Message(Message::Prompt(text)) => {
                    self.plan = None;
                    if self.last_prompt.replace(text.clone()).as_ref() == Some(text) {
                        continue;
                    }
                }
                Item::Message(Message::Reply(reply)) => {
                    self.last_prompt = None;
                    if let Some(plan) = &self.plan {
                        *reply = with_plan(reply, plan);
                    }
                }
                Item::Message(Message::Working) => (self.plan, self.last_prompt) = (None, None),
                _ => {}
            }
            importer.apply(item, time_of(&line));
        }
        if is_first_header
            && importer.here.subagent.is_none()
            && let Some(rewind) = initial_rewind(&importer.here.file)
        {
            importer.push_metadata(rewind);
        }
    }
}
