//! How mail from another agent reaches each host.

use serde_json::{Value, json};

use super::interruption::Interruption;
use super::payload::Payload;
use crate::seat::Seat;

/// All that is ever typed or queued to wake an agent. Its prompt hook then carries the mail.
pub const NUDGE: &str = "[ContextManager] Agent mail.";

pub struct Mailbox {
    pub seat: fn(&Payload) -> Seat,
    /// The stop hook's reply that makes the turn go on with this text.
    pub continue_turn: Option<fn(&str) -> Value>,
    pub prompt_box: Option<PromptBox>,
    /// The tool that runs a subagent, where that one's calls look like the session's own.
    pub unmarked_subagent_tool: Option<&'static str>,
    pub interruption: Option<Interruption>,
}

impl Mailbox {
    pub(super) const IN_EDITOR: Self = Self {
        seat: |_| Seat::default(),
        continue_turn: None,
        prompt_box: None,
        interruption: None,
        unmarked_subagent_tool: None,
    };
    pub(super) const IN_TERMINAL: Self = Self {
        seat: |payload| Seat { transcript: payload.transcript(), ..Seat::in_terminal() },
        interruption: None,
        continue_turn: Some(|text| json!({"decision": "block", "reason": text})),
        prompt_box: Some(PromptBox { marks: &['❯'], placeholder: "", has_rules: true }),
        unmarked_subagent_tool: None,
    };
}

/// What the place where a person types looks like on the screen.
pub struct PromptBox {
    /// Shell modes have other marks.
    pub marks: &'static [char],
    /// Shown while it is empty.
    pub placeholder: &'static str,
    /// A line is drawn above and below it.
    pub has_rules: bool,
}

#[derive(Debug, PartialEq)]
pub enum Shown {
    EmptyPrompt,
    /// The prompt holds [`NUDGE`] and nothing else.
    Nudge,
    /// A draft, a dialog, or anything unknown.
    Other,
}

impl PromptBox {
    /// `cursor` is a column and a row, from 0.
    pub fn read(&self, screen: &str, cursor: (usize, usize)) -> Shown {
        let line = |row: Option<usize>| screen.lines().nth(row?);
        let is_edge = |line: &str| {
            line.starts_with(['─', '▄', '▀']) || (!self.has_rules && line.trim().is_empty())
        };
        let (column, row) = cursor;
        let is_boxed = [row.checked_sub(1), row.checked_add(1)]
            .map(line)
            .iter()
            .all(|l| l.is_some_and(is_edge));
        let whole = line(Some(row)).unwrap_or_default();
        let marked = whole.trim_start_matches(' ');
        // The mark is followed by a space.
        let typed = column.checked_sub(whole.len() - marked.len() + 2);
        match (marked.strip_prefix(self.marks).map(str::trim), typed) {
            _ if !is_boxed => Shown::Other,
            (Some(text), Some(0)) if text == self.placeholder => Shown::EmptyPrompt,
            (Some(NUDGE), Some(typed)) if typed == NUDGE.len() => Shown::Nudge,
            _ => Shown::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(host: &str, screen: &str, cursor: (usize, usize)) -> Shown {
        let mailbox = &crate::hosts::named(host).unwrap().habits.mailbox;
        mailbox.prompt_box.as_ref().unwrap().read(screen, cursor)
    }

    #[test]
    fn an_empty_prompt_and_our_own_text_are_recognised() {
        assert_eq!(read("claude-code", "───\n❯\u{a0}\n───", (2, 1)), Shown::EmptyPrompt);
        assert_eq!(read("copilot-cli", "───\n❯\n───", (2, 1)), Shown::EmptyPrompt);
        let gemini = "\n >   Type your message or @path/to/file\n\n";
        assert_eq!(read("gemini-cli", gemini, (3, 1)), Shown::EmptyPrompt);
        let nudged = format!("───\n❯ {NUDGE}\n───");
        assert_eq!(read("copilot-cli", &nudged, (2 + NUDGE.len(), 1)), Shown::Nudge);
    }

    #[test]
    fn drafts_dialogs_and_shells_are_not() {
        for (screen, cursor) in [
            ("───\n❯ drop the\n───", (10, 1)),
            ("───\n❯ drop the\n───", (2, 1)),
            ("───\n❯\n  second line\n───", (2, 1)),
            ("───\n❯\n───", (4, 1)),
            ("───\n!\n───", (2, 1)),
            (" Do you want to proceed?\n ❯ 1. Yes\n   2. No", (1, 1)),
            ("~/shop\n❯\n\n", (2, 1)),
            ("───\n❯\n───\n$", (2, 3)),
            ("", (0, 0)),
        ] {
            for host in ["claude-code", "copilot-cli", "gemini-cli"] {
                assert_eq!(read(host, screen, cursor), Shown::Other, "{host}: {screen}");
            }
        }
    }
}
