//! Any of the agents, interactive in a private tmux server, with a model and approvals of its own.

use std::fs;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::model::Model;
use super::{Agent, Run, Sandbox, Step};

const PATIENCE: Duration = Duration::from_secs(120);
const RETYPE_AFTER: Duration = Duration::from_secs(15);
const KEY_PAUSE: Duration = Duration::from_millis(700);

/// What a first start may ask, and the keys that answer it.
const QUESTIONS: [(&str, &[&str]); 6] = [
    ("Yes, I trust this folder", &["Down", "Enter"]),
    ("use this API key", &["Up", "Enter"]),
    ("Do you trust", &["Enter"]),
    ("Trust and continue", &["Enter"]),
    ("Use existing model", &["Down", "Enter"]),
    ("Trust all and continue", &["Down", "Enter"]),
];

pub struct Pane<'a> {
    sandbox: &'a Sandbox,
    pub agent: Agent,
    pub model: Model,
}

impl<'a> Pane<'a> {
    /// It ends with the sandbox.
    pub fn open(sandbox: &'a Sandbox, agent: Agent) -> Self {
        let has_address_in_file =
            matches!(agent, Agent::Codex | Agent::OpenCode | Agent::OpenCode2 | Agent::Pi);
        let model = if has_address_in_file { sandbox.model.clone() } else { Model::start() };
        let pane = Self { sandbox, agent, model };
        let variables = agent.environment(&pane.model.url);
        let variables: Vec<String> =
            variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let mut start = vec!["new-session", "-d", "-s", agent.id(), "-x", "160", "-y", "60", "env"];
        start.extend(variables.iter().map(String::as_str));
        start.push(agent.program());
        start.extend(matches!(agent, Agent::ClaudeCode).then_some("--permission-mode=manual"));
        start.extend(matches!(agent, Agent::OpenCode2).then_some("--standalone"));
        start.extend(
            matches!(agent, Agent::Pi)
                .then_some(["--model", "mock/mock-model"])
                .into_iter()
                .flatten(),
        );
        sandbox.tmux(&[&start[..], &[";", "set-option", "-g", "remain-on-exit", "on"]].concat());

        let ready = [
            "manual mode on",
            "/ commands",
            "Ask Codex",
            "Type your message",
            "Ask anything",
            "mock-model",
        ];
        // Codex draws its prompt first, and asks afterwards.
        let (mut calm, mut will_ask) = (0, matches!(agent, Agent::Codex));
        pane.wait_until("its prompt", || {
            thread::sleep(KEY_PAUSE);
            let screen = pane.screen();
            let question = QUESTIONS.iter().find(|(question, _)| screen.contains(question));
            question.into_iter().flat_map(|(_, keys)| *keys).for_each(|key| pane.press(key));
            will_ask &= !screen.contains("Trust all and continue");
            let is_ready =
                !will_ask && question.is_none() && ready.iter().any(|sign| screen.contains(sign));
            calm = if is_ready { calm + 1 } else { 0 };
            calm == 3
        });
        pane
    }

    /// Types a prompt, which the model answers with `steps`.
    pub fn prompt(&self, text: &str, steps: impl IntoIterator<Item = Step>) {
        self.model.follow(steps);
        self.submit(text);
        self.wait_until("the prompt to reach the model", || self.heard(text) > 0);
    }

    /// Types a line, and presses Enter.
    pub fn submit(&self, text: &str) {
        let paste = || {
            let target = self.target();
            self.sandbox.tmux(&[
                "set-buffer",
                text,
                ";",
                "paste-buffer",
                "-p",
                "-d",
                "-t",
                &target,
            ]);
            Instant::now()
        };
        let mut pasted = paste();
        self.wait_until("the typed prompt", || {
            let is_shown = self.screen().contains(text);
            // On a busy machine Qwen Code can lose what is typed just after its start.
            if !is_shown && pasted.elapsed() > RETYPE_AFTER {
                self.press("C-u");
                pasted = paste();
            }
            is_shown
        });
        self.press("Enter");
    }

    pub fn press(&self, key: &str) {
        thread::sleep(KEY_PAUSE);
        self.sandbox.tmux(&["send-keys", "-t", &self.target(), key]);
    }

    /// How often the model's latest request has this text.
    pub fn heard(&self, text: &str) -> usize {
        let quoted = Value::from(text).to_string();
        self.model.latest_request().to_string().matches(&quoted[1..quoted.len() - 1]).count()
    }

    /// Its entry in `ctxmgr agents`.
    pub fn entry(&self) -> Value {
        let list = self.sandbox.ctxmgr(&["agents", "--json"]).run().succeeded().json();
        let is_own = |entry: &&Value| entry["origin"] == format!("{}-plugin", self.agent.id());
        list["agents"].as_array().unwrap().iter().find(is_own).cloned().unwrap_or_default()
    }

    pub fn id(&self) -> String {
        self.entry()["sessionId"].as_str().expect("it is registered").to_owned()
    }

    /// Waits for the end of the script and of the turn, approving what the agent asks for.
    pub fn finish(&self) {
        self.wait_until("the end of its turn", || {
            let (is_through, entry) = (self.model.is_through(), self.entry());
            if entry["awaitingApproval"] == true {
                self.press("Enter");
            }
            is_through && entry["status"] == "idle"
        });
    }

    pub fn kill(&self) {
        let pid =
            self.sandbox.tmux(&["display-message", "-p", "-t", &self.target(), "#{pane_pid}"]);
        let pid = rustix::process::Pid::from_raw(pid.trim().parse().unwrap()).unwrap();
        rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
    }

    /// The background hooks that are running in the sandbox.
    pub fn waiters() -> usize {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let commands =
            processes.filter_map(|process| fs::read(process.path().join("cmdline")).ok());
        commands.filter(|command| command.ends_with(b"\0Wait\0")).count()
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut condition: impl FnMut() -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !condition() {
            if Instant::now() > deadline {
                let mail = self.sandbox.ctxmgr(&["agents", "messages"]).run().stdout;
                let (agent, screen) = (self.agent, self.screen());
                panic!(
                    "{agent:?}: gave up on {what}\n{}\n{}\n{mail}",
                    screen.trim_end(),
                    self.entry()
                );
            }
            thread::sleep(Duration::from_millis(200));
        }
    }

    pub fn screen(&self) -> String {
        self.sandbox.tmux(&["capture-pane", "-p", "-t", &self.target()])
    }

    fn target(&self) -> String {
        format!("={}:", self.agent.id())
    }
}
