//! An interactive Copilot CLI in a private tmux server.
//!
//! With `-p` it expands no skill, and every prompt comes with a session start of its own.

use std::thread;
use std::time::{Duration, Instant};

use super::{Agent, Sandbox, Step, Turn};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct CopilotTerminal<'a> {
    sandbox: &'a Sandbox,
    turns: usize,
}

impl<'a> CopilotTerminal<'a> {
    /// It ends with the sandbox.
    pub fn open(sandbox: &'a Sandbox) -> Self {
        let agent = Agent::CopilotCli;
        let terminal = Self { sandbox, turns: 0 };
        let window = ["new-session", "-d", "-x", "200", "-y", "200", agent.program()];
        // The pane stays, so that a failure can show why the agent left.
        let keep_pane = [";", "set-option", "remain-on-exit", "on"];
        sandbox.tmux(&[&window, agent.unattended(), &keep_pane].concat());
        terminal.wait_for("Do you trust");
        sandbox.tmux(&["send-keys", "Enter"]);
        terminal.wait_for("/ commands");
        terminal
    }

    /// Types a prompt, which the model answers with the tool calls in `steps` and a last word.
    pub fn turn(&mut self, prompt: &str, steps: impl IntoIterator<Item = Step>) -> Turn {
        // Drops the request that a compaction made.
        self.sandbox.model.finish();
        self.turns += 1;
        let last_word = format!("End of turn {}.", self.turns);
        self.sandbox.model.follow(steps.into_iter().chain([Step::say(&last_word)]));
        self.enter(prompt, &last_word);
        Turn { requests: self.sandbox.model.finish().requests }
    }

    /// Types a line and waits until the screen shows `outcome`.
    pub fn enter(&self, line: &str, outcome: &str) {
        self.sandbox.tmux(&["set-buffer", line, ";", "paste-buffer", "-p", "-d"]);
        self.wait_for(line);
        self.sandbox.tmux(&["send-keys", "Enter"]);
        self.wait_for(outcome);
    }

    fn wait_for(&self, text: &str) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let screen = self.sandbox.tmux(&["capture-pane", "-p", "-S", "-"]);
            if screen.contains(text) {
                return;
            }
            assert!(Instant::now() < deadline, "{text:?} never appeared:\n{}", screen.trim_end());
            thread::sleep(Duration::from_millis(100));
        }
    }
}
