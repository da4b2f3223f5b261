//! One run of a program, and what came of it.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::Value;

use super::PATIENCE;

#[must_use = "nothing runs until `run`, `ok`, `json` or `exits` is called"]
pub struct Run {
    command: Command,
    stdin: Vec<u8>,
}

#[derive(Debug)]
pub struct Ran {
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn new(command: Command) -> Self {
        Self { command, stdin: Vec::new() }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: bytes.into(), ..self }
    }

    pub fn into_command(self) -> Command {
        self.command
    }

    /// Fails the test if the program, or anything it leaves behind, keeps its output open.
    #[track_caller]
    pub fn run(self) -> Ran {
        let Self { mut command, stdin } = self;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        thread::spawn(move || input.write_all(&stdin));
        let outputs =
            [collect(child.stdout.take().unwrap()), collect(child.stderr.take().unwrap())];
        let [Ok(stdout), Ok(stderr)] = outputs.map(|output| output.recv_timeout(PATIENCE)) else {
            let _ = child.kill();
            let _ = child.wait();
            panic!("{command:?} did not finish");
        };
        Ran { code: child.wait().unwrap().code(), stdout, stderr }
    }

    /// The output of a run that must succeed.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).stdout
    }

    /// The JSON output of a run that must succeed.
    #[track_caller]
    pub fn json(self) -> Value {
        self.exits(0).json()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        let args: Vec<_> = self.command.get_args().map(OsStr::to_owned).collect();
        let ran = self.run();
        assert_eq!(ran.code, Some(code), "{args:?}\n{}\n{}", ran.stdout, ran.stderr);
        ran
    }
}

impl Ran {
    /// A hook's answer. For Copilot CLI, a line with the notice may come before it.
    #[track_caller]
    pub fn answer(&self) -> Value {
        let mut lines = super::json_lines(&self.stdout);
        let answer = lines.pop().unwrap_or_else(|| panic!("no answer in {self:?}"));
        assert!(lines.iter().all(|line| line["type"] == "progress"), "{self:?}");
        answer
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }
}

fn collect(mut pipe: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        pipe.read_to_end(&mut bytes).unwrap();
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    receiver
}
