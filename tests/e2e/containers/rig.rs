//! A container made of namespaces, with a root of its own, and agents that run as processes.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::agent::{context_in, merged};
use crate::support::{CTXMGR, CTXMGRD, HOOK, Run, World};

pub const USER_HOME: &str = "/home/vscode";
pub const HOME: &str = "/contextmanager";
pub const PROGRAMS: &str = "/opt/contextmanager";

/// Takes the root, and a source, target and mode for each mount. It stays as process 1 until its
/// input ends. `PATH` inside has only a few tools, so that no agent of this machine is found.
const INIT: &str = r#"set -e
PATH=$PATH:/usr/sbin:/sbin
mount -t tmpfs root "$1" && cd "$1" && shift
mkdir -p proc tmp old tools home/vscode
for top in bin sbin lib lib64 usr etc dev; do
    if [ -L /$top ]; then cp -P /$top .; elif [ -d /$top ]; then mkdir $top; mount --rbind /$top $top; fi
done
for tool in sh bash git mkdir flock cat; do ln -s "$(PATH=/usr/bin:/bin command -v $tool)" tools; done
mount -t proc proc proc
while [ $# -gt 0 ]; do mkdir -p "./$2"; mount --bind -o "$3" "$1" "./$2"; shift 3; done
pivot_root . old && cd / && umount -l /old
echo ready
read -r _ || true"#;

/// Runs the hook that each line names with that line's payload, and prints its reply.
const HOST: &str = r#"#!/bin/bash
while read -r host event payload; do echo "$("$1" "$host" "$event" <<<"$payload" 2>&1)"; done
"#;

/// A world with its programs and its home where `install.sh` puts them.
pub fn machine() -> World {
    let world = World::new().with_env("CONTEXTMANAGER_HOOK_WAIT_MS", "50000");
    let (programs, home) = (world.folder("user/.local/bin"), world.path("user/.contextmanager"));
    // Another process copies, as a file that this one has open for writing cannot be run.
    let install =
        r#"printf %s "$0" >host && chmod +x host && { ln "$@" . 2>/dev/null || cp "$@" .; }"#;
    let built = [CTXMGR, CTXMGRD, HOOK].map(|program| world.program(program));
    Run::new(world.command("sh")).args(["-c", install, HOST]).args(built).dir(&programs).ok();
    world.with_env("CONTEXTMANAGER_HOME", home).with_programs_in(programs)
}

/// A folder of the machine, where the container has it, and `rw` or `ro`.
pub type Mount = (PathBuf, String, &'static str);

pub struct Container<'a> {
    world: &'a World,
    init: Child,
    pub folder: String,
    pub variables: BTreeMap<String, String>,
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

impl<'a> Container<'a> {
    /// One with the home, the programs, and `workspace` at `folder`. It starts no daemon.
    pub fn of(world: &'a World, workspace: &Path, folder: &str) -> Self {
        world.home().ensure().unwrap();
        let mounts = [
            (world.home().root().to_owned(), HOME.to_owned(), "rw"),
            (world.path("user/.local/bin"), PROGRAMS.to_owned(), "ro"),
            (workspace.to_owned(), folder.to_owned(), "rw"),
        ];
        Self::start(world, &mounts, folder)
            .with_env("CONTEXTMANAGER_HOME", HOME)
            .with_env("CONTEXTMANAGER_AUTOSTART", "0")
            .with_env("PATH", &format!("/tools:{PROGRAMS}"))
    }

    pub fn start(world: &'a World, mounts: &[Mount], folder: &str) -> Self {
        let mut unshare = world.command("unshare");
        unshare.args((!is_root()).then_some("--map-root-user"));
        unshare.args(["--mount", "--propagation", "private", "--pid", "--fork", "--kill-child"]);
        unshare.args(["sh", "-c", INIT, "sh"]).arg(world.folder("container-root"));
        for (source, target, mode) in mounts {
            unshare.arg(source).args([target, *mode]);
        }
        let mut init = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        assert_eq!(next_line(&mut BufReader::new(init.stdout.take().unwrap())), "ready\n");
        Self { world, init, folder: folder.to_owned(), variables: BTreeMap::new() }
            .with_env("HOME", USER_HOME)
            .with_env("PATH", "/tools")
            .with_env("CONTEXTMANAGER_HTTP", "off")
            .with_env("CONTEXTMANAGER_HOOK_WAIT_MS", "50000")
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    /// A program in the container's working folder, as `docker exec` would run it.
    pub fn run(&self, words: &[&str]) -> Run {
        let spaces = format!("/proc/{}/ns", self.init.id());
        let user = [format!("--user={spaces}/user"), "--preserve-credentials".to_owned()];
        Run::new(self.world.command("nsenter"))
            .args(user.into_iter().filter(|_| !is_root()))
            .args([format!("--mount={spaces}/mnt"), format!("--pid={spaces}/pid_for_children")])
            .args(["/usr/bin/env", "-i", "-C", &self.folder])
            .args(self.variables.iter().map(|(name, value)| format!("{name}={value}")))
            .args(words)
    }

    pub fn ctxmgr(&self, args: &[&str]) -> Run {
        self.run(&["ctxmgr"]).args(args)
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.run(&["sh", "-ec", script]).ok()
    }

    pub fn agent(&self, id: &str) -> Agent {
        Agent::start(self.run(&["host", "ctxmgr-hook"]), id, &self.folder)
    }
}

impl Drop for Container<'_> {
    /// With process 1, Linux ends every process of the container.
    fn drop(&mut self) {
        drop(self.init.stdin.take());
        self.init.wait().unwrap();
    }
}

fn next_line(output: &mut impl BufRead) -> String {
    let mut line = String::new();
    output.read_line(&mut line).unwrap();
    line
}

/// A host's process, which ends without a last hook when this is dropped.
pub struct Agent {
    process: Child,
    replies: BufReader<ChildStdout>,
    id: String,
    pub cwd: String,
}

impl Agent {
    fn start(host: Run, id: &str, cwd: &str) -> Self {
        let mut host = host.into_command();
        let mut process = host.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        Self { process, replies, id: id.to_owned(), cwd: cwd.to_owned() }
    }

    pub fn outside(world: &World, id: &str, cwd: &Path) -> Self {
        let host = Run::new(world.command(world.path("user/.local/bin/host")));
        Self::start(host.arg(world.program(HOOK)), id, cwd.to_str().unwrap())
    }

    /// The reply of a hook, which must print nothing else.
    #[track_caller]
    pub fn send_as(&mut self, host: &str, event: &str, fields: Value) -> Value {
        let payload = merged(json!({"session_id": self.id, "cwd": self.cwd}), fields);
        writeln!(self.process.stdin.as_mut().unwrap(), "{host} {event} {payload}").unwrap();
        let reply = next_line(&mut self.replies);
        serde_json::from_str(&reply).unwrap_or_else(|error| panic!("{error} in: {reply}"))
    }

    #[track_caller]
    pub fn send(&mut self, event: &str, fields: Value) -> Value {
        self.send_as("claude-code", event, fields)
    }

    /// What the model is told at the start.
    #[track_caller]
    pub fn begin(&mut self) -> String {
        context_in(&self.send("SessionStart", json!({"source": "startup"})))
    }

    #[track_caller]
    pub fn prompt(&mut self, text: &str) -> String {
        context_in(&self.send("UserPromptSubmit", json!({"prompt": text})))
    }

    #[track_caller]
    pub fn use_tool(&mut self, tool: &str, input: Value) {
        self.send(
            "PostToolUse",
            json!({"tool_name": tool, "tool_input": input, "tool_response": {}}),
        );
    }

    #[track_caller]
    pub fn is_denied(&mut self, tool: &str, input: Value) -> bool {
        let reply = self.send("PreToolUse", json!({"tool_name": tool, "tool_input": input}));
        reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }
}
