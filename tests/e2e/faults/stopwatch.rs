//! Timing a hook without the time for which a busy machine kept it waiting for a processor.

use std::fs;
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use crate::support::Ran;

pub struct Timed {
    pub ran: Ran,
    pub wall: Duration,
    /// Working, sleeping or blocked, which is what the program answers for.
    pub own: Duration,
}

/// Input and output must each fit in a pipe, so that the program never waits for this thread.
pub fn run(mut command: Command, input: &[u8]) -> Timed {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(input).unwrap();
    drop(writer);
    command.stdin(reader).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (held_before, started) = (held_back("thread-self"), Instant::now());
    // Not yet reaped, so its figures can still be read.
    let exit = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    waitid(WaitId::Pid(Pid::from_child(&child)), exit).unwrap();
    let wall = started.elapsed();
    let held = held_back(&child.id().to_string()) + (held_back("thread-self") - held_before);
    let (stdout, stderr) = (text(child.stdout.take().unwrap()), text(child.stderr.take().unwrap()));
    let ran = Ran { code: child.wait().unwrap().code(), stdout, stderr };
    Timed { ran, wall, own: wall.saturating_sub(held) }
}

/// How long a task has been ready to run without running.
fn held_back(task: &str) -> Duration {
    let figures = fs::read_to_string(format!("/proc/{task}/schedstat")).unwrap();
    Duration::from_nanos(figures.split_whitespace().nth(1).unwrap().parse().unwrap())
}

fn text(mut pipe: impl Read) -> String {
    let mut text = String::new();
    pipe.read_to_string(&mut text).unwrap();
    text
}
