//! Timing beside an empty process, and reading a process's figures.

use std::collections::HashMap;
use std::fs;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// The daemon finishes up after an answer, which would slow whatever is timed next.
const PAUSE: Duration = Duration::from_millis(2);

/// In milliseconds.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Timing {
    pub median: f64,
    pub p99: f64,
    /// The median of the empty processes that ran in between.
    pub empty: f64,
}

#[derive(Default)]
pub struct Samples {
    ours: Vec<Duration>,
    empty: Vec<Duration>,
}

impl Samples {
    /// Times an empty process to go with it.
    pub fn add(&mut self, time: Duration) {
        self.ours.push(time);
        sleep(PAUSE);
        let mut empty = Command::new("/bin/true");
        empty.env_clear();
        self.empty.push(process(empty, "").0);
        sleep(PAUSE);
    }

    pub fn count(&self) -> usize {
        self.ours.len()
    }

    pub fn timing(mut self) -> Timing {
        let rank = |times: &mut [Duration], percent: usize| {
            times.sort();
            times[(times.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1e3
        };
        Timing {
            median: rank(&mut self.ours, 50),
            p99: rank(&mut self.ours, 99),
            empty: rank(&mut self.empty, 50),
        }
    }
}

/// How often [`sample`] calls its closure: a few calls come first that only warm caches.
pub fn calls(runs: usize) -> usize {
    runs + runs.div_ceil(30)
}

pub fn sample(runs: usize, mut run: impl FnMut(usize) -> Duration) -> Timing {
    let mut samples = Samples::default();
    for n in 0..calls(runs) {
        let time = run(n);
        if n >= calls(runs) - runs {
            samples.add(time);
        }
    }
    samples.timing()
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let started = Instant::now();
    let result = work();
    (started.elapsed(), result)
}

/// A whole process, which must succeed, and its output.
pub fn process(mut command: Command, input: &str) -> (Duration, String) {
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    timed(|| {
        let (mut child, mut output) = (command.spawn().unwrap(), String::new());
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.stdout.take().unwrap().read_to_string(&mut output).unwrap();
        assert!(child.wait().unwrap().success(), "{command:?}: {output}");
        output
    })
}

/// A line of `/proc/PID/status`, which a process that has ended no longer has.
pub fn mebibytes(pid: u32, label: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(':'))?;
    Some(first_number(line) / 1024.0)
}

/// The share of one core that a process takes over the next while, in percent.
pub fn cpu_percent(pid: u32, watched: Duration) -> f64 {
    let before = nanoseconds_on_cpu(pid);
    sleep(watched);
    let after = nanoseconds_on_cpu(pid).into_iter();
    let spent: f64 = after.map(|(thread, time)| time - before.get(&thread).unwrap_or(&0.0)).sum();
    100.0 * spent / watched.as_nanos() as f64
}

/// By thread, since a sum would fall when an idle one ends.
fn nanoseconds_on_cpu(pid: u32) -> HashMap<PathBuf, f64> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let spent = |thread: fs::DirEntry| {
        let schedule = fs::read_to_string(thread.path().join("schedstat")).ok()?;
        Some((thread.path(), first_number(&schedule)))
    };
    let times: HashMap<_, _> = threads.filter_map(spent).collect();
    assert!(times.values().any(|time| *time > 0.0), "this kernel keeps no scheduler statistics");
    times
}

fn first_number(text: &str) -> f64 {
    text.split_whitespace().next().unwrap().parse().unwrap()
}
