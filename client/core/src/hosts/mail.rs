//! Declares how mail from another agent reaches each host.

use serde_json::{Value, json};

use super::payload::Payload;
use super::transcript::interruption::Interruption;
use crate::seat::Seat;

/// All that is ever typed or queued to wake an agent. Its prompt hook then carries the mail.
pub const NUDGE: &str = "[ContextManager] Agent mail.";

/// The ways in which one host's session can be given mail or woken for it.
pub struct Mailbox {
    /// Finds out where the session runs, from inside one of its hooks.
    pub seat: fn(&Payload) -> Seat,
    /// Makes the stop hook's reply that has the turn go on with this text.
    pub continue_turn: Option<fn(&str) -> Value>,
    /// It is set for a host that is woken by typing into its terminal.
    pub prompt_box: Option<PromptBox>,
    /// It is set for a host that is woken by a command of its own.
    pub wake_command: Option<WakeCommand>,
    /// The tool that runs a subagent, where that one's calls look like the session's own.
    pub unmarked_subagent_tool: Option<&'static str>,
    /// It is set for a host whose transcript shows that a person has stopped a turn.
    pub interruption: Option<Interruption>,
    /// For a host that a background hook wakes: the variable that is `1` while a person attends the
    /// session. An unattended run would wait for that hook to end.
    pub attended_variable: Option<&'static str>,
    /// For a host whose sessions share a process: the variable that tells a command which ran it.
    pub sender_variable: Option<&'static str>,
}

/// A command of a host's program that gives a session the prompt [`NUDGE`].
pub struct WakeCommand {
    /// The program's name. A seat that names any other is not run.
    pub program: &'static str,
    /// Adds the arguments and variables for a session, whose seat has this `host_home`.
    pub prepare: fn(&mut std::process::Command, session: &str, home: &std::path::Path),
}

impl Mailbox {
    /// The mailbox of a host in an editor, which cannot be woken.
    pub(super) const IN_EDITOR: Self = Self {
        seat: |_| Seat::default(),
        continue_turn: None,
        prompt_box: None,
        wake_command: None,
        interruption: None,
        unmarked_subagent_tool: None,
        attended_variable: None,
        sender_variable: None,
    };
    /// The usual mailbox of a host in a terminal.
    pub(super) const IN_TERMINAL: Self = Self {
        seat: |payload| Seat { transcript: payload.transcript(), ..Seat::in_terminal() },
        continue_turn: Some(|text| json!({"decision": "block", "reason": text})),
        prompt_box: Some(PromptBox { marks: &['❯'], placeholder: "", has_rules: true }),
        ..Self::IN_EDITOR
    };
}

/// Returns the session ids that hosts have put in this process's environment.
pub fn senders_in_environment() -> impl Iterator<Item = String> {
    super::HOSTS.iter().filter_map(|host| super::variable(host.habits.mailbox.sender_variable?))
}

/// What the place where a person types looks like on the screen.
pub struct PromptBox {
    /// The characters that may start the line. Shell modes have others.
    pub marks: &'static [char],
    /// The text that is shown while it is empty.
    pub placeholder: &'static str,
    /// Whether a line is drawn above and below it.
    pub has_rules: bool,
}

/// What a terminal shows where the cursor is.
#[derive(Debug, PartialEq)]
pub enum Shown {
    EmptyPrompt,
    /// The prompt holds [`NUDGE`] and nothing else.
    Nudge,
    /// It shows a draft, a dialog or anything unknown.
    Other,
}

impl PromptBox {
    /// Says what the screen shows at `cursor`, which is a column and a row counted from 0.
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
        // Qwen Code draws its cursor before a space of no width.
        let is_blank = |c: char| c.is_whitespace() || c == '\u{200b}';
        match (marked.strip_prefix(self.marks).map(|rest| rest.trim_matches(is_blank)), typed) {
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
