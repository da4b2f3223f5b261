//! Types into an agent's tmux or psmux pane. Enter would approve a tool or run a command, so every
//! step first makes sure of what the pane is showing, and to whom it belongs.
//!
//! All of this must hold before the paste, and again before Enter, when the prompt must show the
//! wake's text and nothing else:
//!
//! - The agent is idle and awaits no approval.
//! - Its own process is in the foreground of that pane, on the server that its hooks reported.
//! - The pane is not in copy mode, synchronised or closed to input.
//! - The cursor is in that host's prompt box, which is empty.
//!
//! Otherwise the message stays queued, and the pane is looked at every second. An agent that is
//! woken but takes no mail is woken at most three times, a minute apart.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use ctxmgr_core::api::{Terminal, TerminalKind};
use ctxmgr_core::hosts::mail::{NUDGE, PromptBox, Shown};
use ctxmgr_core::{hosts, ids, platform};

use super::wakeup::{self, WakeFailure};
use crate::store::agents::AgentRow;

/// The format in which tmux describes a pane. With synchronised panes, a key would go to all of
/// them.
const FACTS: &str = "#{pane_id} #{pane_pid} #{cursor_x} #{cursor_y} \
                     #{pane_in_mode}#{pane_dead}#{pane_input_off}#{pane_synchronized}";
/// Gemini CLI takes an Enter that comes sooner for part of the paste.
const PASTE_PAUSE: Duration = Duration::from_millis(300);
const DRAWING: Duration = Duration::from_secs(5);

/// The terminal pane in which an agent runs.
pub struct Pane {
    kind: TerminalKind,
    program: Option<PathBuf>,
    socket: String,
    id: String,
    process: String,
    prompt_box: &'static PromptBox,
}

impl Pane {
    /// Returns an agent's pane. Fails if its host cannot be woken this way, or its pane or process
    /// is unknown.
    pub fn of(agent: &AgentRow) -> Result<Self, WakeFailure> {
        let prompt_box = hosts::habits(&agent.session.origin).mailbox.prompt_box.as_ref();
        let prompt_box = prompt_box.ok_or("its host has no way to be woken")?;
        let Some(Terminal { kind, pane_id: Some(id), socket: Some(socket), .. }) =
            agent.seat.terminal.clone()
        else {
            return Err("its hooks have reported no tmux or psmux pane".into());
        };
        let process = agent.session.process.clone().ok_or("its process is not known")?;
        Ok(Self { kind, program: agent.seat.program.clone(), socket, id, process, prompt_box })
    }

    fn run(&self, arguments: &[&str]) -> Result<String, WakeFailure> {
        let mut command = wakeup::command(self.program.as_deref(), self.kind.as_str())?;
        match self.kind {
            TerminalKind::Psmux => command.env("TMUX", &self.socket),
            _ => command.env_remove("TMUX").args(["-u", "-S", &self.socket]),
        };
        wakeup::output(command.args(arguments))
    }

    fn look(&self) -> Result<Shown, WakeFailure> {
        let facts = self.run(&["display-message", "-p", "-t", &self.id, FACTS])?;
        let gone = || "its pane no longer runs it in the foreground".to_owned();
        let [id, pid, column, row, modes] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(gone());
        };
        let (Ok(pid), Ok(column), Ok(row)) = (pid.parse(), column.parse(), row.parse()) else {
            return Err(gone());
        };
        if id != self.id || !platform::holds_terminal(&self.process, pid) {
            return Err(gone());
        }
        if modes.chars().any(|flag| flag != '0') {
            return Err("its pane is in copy mode, synchronised or closed to input".into());
        }
        let screen = self.run(&["capture-pane", "-p", "-t", &self.id])?;
        Ok(self.prompt_box.read(&screen, (column, row)))
    }

    /// Fails unless the agent holds the pane, and its prompt is empty or holds only the nudge.
    pub fn is_ready(&self) -> Result<(), WakeFailure> {
        if self.look()? == Shown::Other { Err(not_empty()) } else { Ok(()) }
    }

    /// Pastes the nudge, and waits until the host has drawn it. A paste picks no dialog's option.
    pub fn paste(&self) -> Result<(), WakeFailure> {
        match self.look()? {
            Shown::Other => return Err(not_empty()),
            Shown::Nudge => return Ok(()),
            Shown::EmptyPrompt => {}
        }
        let buffer = format!("contextmanager-{}", ids::short());
        self.run(&["set-buffer", "-b", &buffer, NUDGE])?;
        self.run(&["paste-buffer", "-p", "-d", "-b", &buffer, "-t", &self.id])?;
        let give_up = Instant::now() + DRAWING;
        loop {
            std::thread::sleep(PASTE_PAUSE);
            if self.look()? == Shown::Nudge {
                std::thread::sleep(PASTE_PAUSE);
                return Ok(());
            }
            if Instant::now() > give_up {
                return Err(changed());
            }
        }
    }

    /// Presses Enter, or fails if the prompt no longer holds just the nudge.
    pub fn submit(&self) -> Result<(), WakeFailure> {
        if self.look()? != Shown::Nudge {
            return Err(changed());
        }
        self.run(&["send-keys", "-t", &self.id, "Enter"]).map(drop)
    }
}

fn not_empty() -> WakeFailure {
    "its pane does not show an empty prompt".into()
}

fn changed() -> WakeFailure {
    "its screen changed before Enter could be pressed".into()
}
