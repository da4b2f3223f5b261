//! A machine of a test's own: a home, a git repository, the agents and the scripted model.

use std::ffi::OsStr;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;

use super::model::Model;
use super::process::Outcome;
use super::{Agent, Run, Step, Turn, namespace};

/// The root of ContextManager's own source.
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

pub struct Sandbox {
    pub home: PathBuf,
    /// A git repository with one commit, where every command starts.
    pub project: PathBuf,
    /// The first folder on PATH. It holds the agents, and none of our programs.
    pub path_dir: PathBuf,
    pub(super) temp_dir: PathBuf,
    pub(super) model: Model,
}

/// Runs `test` in a fresh sandbox. Call it once, as the whole body of a `#[test]`.
pub fn in_sandbox(test: impl FnOnce(&Sandbox)) {
    namespace::isolate(|scratch| test(&Sandbox::create(scratch)));
}

impl Sandbox {
    fn create(scratch: &Path) -> Self {
        let home = scratch.join("dév o'test");
        let sandbox = Self {
            project: home.join("shop"),
            path_dir: scratch.join("bin"),
            temp_dir: scratch.join("tmp"),
            home,
            model: Model::start(),
        };
        for folder in [&sandbox.project, &sandbox.path_dir, &sandbox.temp_dir] {
            fs::create_dir_all(folder).unwrap();
        }
        Agent::ALL.into_iter().for_each(|agent| sandbox.add(agent));
        let path = std::env::var_os("PATH").unwrap_or_default();
        let node = std::env::split_paths(&path).map(|at| at.join("node")).find(|at| at.is_file());
        symlink(node.expect("some agents need Node"), sandbox.path_dir.join("node")).unwrap();
        sandbox.write(".gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n");
        sandbox.git(&["init"]);
        sandbox.git(&["commit", "--allow-empty", "--message", "Start"]);
        sandbox
    }

    /// Puts an agent on PATH, ready for its first run.
    pub fn add(&self, agent: Agent) {
        symlink(agent.pinned_executable(), self.path_dir.join(agent.program())).unwrap();
        if let Some((file, text)) = agent.first_run_file(&self.model.url) {
            self.write(file, &text);
        }
    }

    /// Writes a file, relative to the home.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Puts a shell script on PATH in the place of `program`.
    pub fn replace_program(&self, program: &str, script: &str) {
        let path = self.path_dir.join(program);
        // Writing through the link would overwrite the pinned agent.
        if path.is_symlink() {
            fs::remove_file(&path).unwrap();
        }
        fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// A command that inherits nothing from the environment of the test.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.project)
            .env_clear()
            .env("HOME", &self.home)
            .env("TMPDIR", &self.temp_dir)
            .env("PATH", format!("{}:/usr/bin:/bin", self.path_dir.display()))
            .envs([("SHELL", "/bin/bash"), ("LANG", "C.UTF-8"), ("DO_NOT_TRACK", "1")])
            // Debug programs on a busy machine would miss the users' deadline.
            .env("CONTEXTMANAGER_HOOK_WAIT_MS", "3000")
            .envs(Agent::ALL.iter().flat_map(|agent| agent.environment(&self.model.url)));
        command
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        self.command("git").args(arguments).run().succeeded().stdout
    }

    /// Runs a command of the sandbox's own tmux server.
    pub(super) fn tmux(&self, arguments: &[&str]) -> String {
        let mut tmux = self.command("tmux");
        tmux.args(["-f", "/dev/null", "-S"]).arg(self.temp_dir.join("tmux"));
        tmux.args(arguments).run().succeeded().stdout
    }

    /// The folder of the programs that cargo built for the tests.
    pub fn built_dir() -> &'static Path {
        Path::new(env!("CARGO_BIN_EXE_ctxmgr")).parent().unwrap()
    }

    /// `ctxmgr` as built, whether or not it is installed.
    pub fn ctxmgr(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_ctxmgr"));
        command.args(arguments);
        command
    }

    /// `install.sh`, taking the programs that are already built.
    pub fn installer(&self) -> Command {
        let mut command = self.command(Path::new(REPOSITORY).join("install.sh"));
        command.arg("--prebuilt").arg(Self::built_dir()).args(["--no-model", "--no-service"]);
        command
    }

    /// `ctxmgr setup` for these agents.
    pub fn setup(&self, agents: &[Agent]) -> Command {
        let mut command = self.ctxmgr(&["setup", "--yes", "--no-model", "--no-service"]);
        command.args(agents.iter().flat_map(|agent| ["--host", agent.id()]));
        command
    }

    /// Gives a new session of `agent` one prompt, which the model answers with `steps`.
    pub fn turn(&self, agent: Agent, prompt: &str, steps: impl IntoIterator<Item = Step>) -> Turn {
        self.turn_with(agent, &[], prompt, steps)
    }

    /// Like `turn`, with more options for the agent, such as `--continue`.
    pub fn turn_with(
        &self,
        agent: Agent,
        options: &[&str],
        prompt: &str,
        steps: impl IntoIterator<Item = Step>,
    ) -> Turn {
        self.turn_by_default(agent, &[agent.unattended(), options].concat(), prompt, steps)
    }

    /// Like `turn_with`, but with the agent's default permissions.
    pub fn turn_by_default(
        &self,
        agent: Agent,
        options: &[&str],
        prompt: &str,
        steps: impl IntoIterator<Item = Step>,
    ) -> Turn {
        self.model.follow(steps);
        let mut command = self.command(agent.program());
        command.envs(agent.environment(&self.model.url));
        let outcome = command.args(agent.headless()).arg(prompt).args(options).run();
        let script = self.model.finish();
        assert!(script.steps_left.is_empty(), "the agent stopped before the script: {outcome}");
        outcome.succeeded();
        Turn { requests: script.requests }
    }

    /// Runs `command` while the model answers everything with `text`. Also returns its requests.
    pub fn answering(&self, text: &str, command: &mut Command) -> (Outcome, Vec<Value>) {
        self.model.always_say(text);
        (command.run(), self.model.finish().requests)
    }

    /// Has the model turn every request away from now on.
    pub fn refuse_with(&self, status: u16) {
        self.model.refuse_with(status);
    }

    /// The records of one kind in `ctxmgr export`, once the daemon has caught up with the queue.
    pub fn stored(&self, kind: &str) -> Vec<Value> {
        let deadline = Instant::now() + Duration::from_secs(30);
        while self.status()["backlog"] != 0 {
            assert!(Instant::now() < deadline, "the queue is not draining");
            thread::sleep(Duration::from_millis(50));
        }
        let export = self.ctxmgr(&["export"]).run().succeeded().stdout;
        let records = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        records.filter(|record| record["kind"] == kind).collect()
    }

    /// The first record of a kind that holds `text`, for what is stored in the background.
    pub fn wait_for_stored(&self, kind: &str, text: &str) -> Value {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let records = self.stored(kind);
            if let Some(found) = records.iter().find(|record| record.to_string().contains(text)) {
                return found.clone();
            }
            assert!(Instant::now() < deadline, "no {kind} holds {text:?}: {records:#?}");
            thread::sleep(Duration::from_millis(200));
        }
    }

    pub fn status(&self) -> Value {
        self.ctxmgr(&["status", "--json"]).run().succeeded().json()
    }
}
