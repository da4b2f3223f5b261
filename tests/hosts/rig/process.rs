//! Runs a command to its end, with a time limit.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

pub struct Outcome {
    command: String,
    /// `None` after a signal or the time limit.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.code == Some(0), "{self}");
        self
    }

    #[track_caller]
    pub fn failed_saying(&self, phrases: &[&str]) {
        assert!(self.code.is_some_and(|code| code != 0), "expected a failure: {self}");
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "expected {phrase:?}: {self}");
        }
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self}"))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        write!(f, "{command} ended with {code:?}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}

pub trait Run {
    fn run_within(&mut self, limit: Duration) -> Outcome;

    fn run(&mut self) -> Outcome {
        self.run_within(Duration::from_secs(180))
    }
}

impl Run for Command {
    fn run_within(&mut self, limit: Duration) -> Outcome {
        let command = format!("{:?} {:?}", self.get_program(), self.get_args().collect::<Vec<_>>());
        // Files, because a pipe stays open as long as any grandchild holds it.
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let mut child = self
            .stdin(Stdio::null())
            .stdout(stdout.try_clone().unwrap())
            .stderr(stderr.try_clone().unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {command}: {error}"));
        let deadline = Instant::now() + limit;
        while child.try_wait().unwrap().is_none() {
            if Instant::now() > deadline {
                child.kill().unwrap();
            }
            thread::sleep(Duration::from_millis(10));
        }
        let code = child.wait().unwrap().code();
        Outcome { command, code, stdout: text_of(stdout), stderr: text_of(stderr) }
    }
}

fn text_of(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().unwrap();
    file.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}
