//! Finds the prompts and replies in a live session's transcript, for text that its hooks lack.

use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};

use serde::{Deserialize, Serialize};

use super::delegation::Delegation;
use super::line::time_of;
use super::{Item, Message};
use crate::event::Turn;
use crate::hosts::HOSTS;
use crate::text;

/// Longer lines are tool results and pasted images.
const LINE_BYTES: usize = 4 << 20;
/// The last turn is looked for in this much of a transcript.
const LAST_TURN_BYTES: u64 = 1 << 20;

/// A transcript line that holds a message.
pub struct MessageLine {
    pub message: Message,
    pub at: Option<i64>,
    pub by_subagent: bool,
    /// The digests of the prompts that the line gives to subagents.
    tasks: Vec<String>,
}

impl MessageLine {
    /// Returns `None` for a line without a message. A session's origin may name no host, so the
    /// line's own type chooses the parser.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Head<'a> {
            #[serde(rename = "type")]
            kind: Option<&'a str>,
            role: Option<&'a str>,
        }
        let text = text::decode(bytes);
        let Head { kind, role } = serde_json::from_str(&text).ok()?;
        let kind = kind.or(role)?;
        let formats = HOSTS.iter().map(|host| host.transcript);
        let mut formats =
            formats.filter(|format| (format.may_have_message)(kind, text.as_bytes())).peekable();
        formats.peek()?;
        let mut line = text::parse_json(bytes).ok()?;
        formats.find_map(|format| Self::of((format.parse)(&mut line), time_of(&line)))
    }

    fn of(items: Vec<Item>, at: Option<i64>) -> Option<Self> {
        let (mut found, mut by_subagent, mut tasks) = (None, false, Vec::new());
        for item in items {
            match item {
                Item::Message(message) => found = Some(message),
                Item::AgentPrompt(text) | Item::LocalCommand(text) | Item::Interruption(text) => {
                    found = Some(Message::Prompt(text));
                }
                Item::Subagent(id) => by_subagent = id.is_some(),
                Item::SubagentTask(digest) => tasks.push(digest),
                _ => {}
            }
        }
        Some(Self { message: found?, at, by_subagent, tasks })
    }
}

/// A turn as far as it has been read. The daemon stores it as JSON between reads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenTurn {
    #[serde(flatten)]
    pub turn: Turn,
    /// When its prompt was written.
    pub from: Option<i64>,
    /// When its latest reply was written, or else its prompt.
    pub until: Option<i64>,
    #[serde(skip_serializing_if = "Delegation::is_empty")]
    delegation: Delegation,
}

impl OpenTurn {
    /// Reads a transcript's last turn: the session's own, or a subagent's if `of_subagent` is set.
    pub fn last_in(
        file: &File,
        of_subagent: bool,
        starts_turn: impl Fn(&str) -> bool,
    ) -> io::Result<Self> {
        let end = file.metadata()?.len().saturating_sub(LAST_TURN_BYTES);
        let mut current = Self::default();
        // A subagent's own file has its task at the start.
        for start in (of_subagent && end > 0).then_some(0).into_iter().chain([end]) {
            read_messages(file, start, LAST_TURN_BYTES, |line| {
                if line.by_subagent == of_subagent {
                    current.push(line, &starts_turn);
                }
                true
            })?;
        }
        Ok(current)
    }

    /// Adds a message, and returns the answered turn that it ends, if any. `starts_turn` tells a
    /// request from a prompt that only makes the current turn go on, such as a host's notice.
    pub fn push(&mut self, line: MessageLine, starts_turn: impl Fn(&str) -> bool) -> Option<Self> {
        let MessageLine { message, at, tasks, .. } = line;
        self.delegation.tasks.extend(tasks);
        match if self.delegation.track(&message) { Message::Working } else { message } {
            Message::Prompt(prompt) if !starts_turn(&prompt) => return self.take_answered(),
            Message::Prompt(prompt) => {
                let turn = Turn { prompt, ..Turn::default() };
                let next = Self { turn, from: at, until: at, ..Self::default() };
                return std::mem::replace(self, next).take_answered();
            }
            Message::Reply(reply) => (self.turn.response, self.until) = (reply, at),
            Message::Working => self.turn.response.clear(),
        }
        None
    }

    /// Returns the turn if it has a reply. The prompt stays, since the host or a hook may make the
    /// turn go on.
    pub fn take_answered(&mut self) -> Option<Self> {
        let answered = (!self.turn.response.is_empty()).then(|| self.clone());
        self.turn.response.clear();
        answered
    }
}

/// Visits the messages from the offset `start` until `visit` returns false or about `budget` bytes
/// are read. Returns the offset reached, and whether that is the end.
pub fn read_messages(
    mut file: &File,
    start: u64,
    budget: u64,
    mut visit: impl FnMut(MessageLine) -> bool,
) -> io::Result<(u64, bool)> {
    file.seek(SeekFrom::Start(start))?;
    let mut reader = BufReader::with_capacity(64 << 10, file);
    let (mut offset, mut bytes) = (start, Vec::new());
    while let Some(line) = text::read_line(&mut reader, &mut bytes, LINE_BYTES)? {
        let message = MessageLine::parse(&bytes).filter(|_| !line.too_long);
        // The host may be in the middle of writing the last line.
        if !line.complete && message.is_none() {
            break;
        }
        offset += line.length as u64;
        if !message.is_none_or(&mut visit) || offset - start >= budget {
            return Ok((offset, false));
        }
    }
    Ok((offset, true))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_its_prompt_and_last_reply() {
        macro_rules! fixture {
            ($name:literal) => {
                include_str!(concat!("../../../../../tests/fixtures/transcripts/", $name, ".jsonl"))
            };
        }
        for text in
            [fixture!("codex"), fixture!("gemini-cli"), fixture!("vscode"), fixture!("cursor")]
        {
            let lines = text.lines().filter_map(|line| MessageLine::parse(line.as_bytes()));
            let mut messages: Vec<Message> = lines.map(|line| line.message).collect();
            messages.dedup();
            let prompt = Message::Prompt("Fix the cart total.".into());
            let reply = Message::Reply("The cart total now includes tax.".into());
            assert_eq!(messages, [prompt, Message::Working, reply]);
        }
    }

    #[test]
    fn a_stored_open_turn_is_read_and_written_back_unchanged() {
        let stored = serde_json::json!({
            "prompt": "Add tax.", "response": "Done.", "from": 1, "until": 2,
            "delegation": {"tasks": ["0a1b"], "running": 1},
        });
        let open: OpenTurn = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(serde_json::json!(open), stored);
    }
}
