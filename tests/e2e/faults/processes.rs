//! What `/proc` tells of the product's processes.

use std::fs;
use std::time::{Duration, Instant};

use crate::support::PATIENCE;

#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub heap_kib: u64,
    pub descriptors: u64,
    pub threads: u64,
}

pub fn footprint(pid: u32) -> Footprint {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let figure = |name| {
        let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        line.split_whitespace().next().unwrap().parse().unwrap()
    };
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as u64;
    Footprint { heap_kib: figure("RssAnon:"), descriptors, threads: figure("Threads:") }
}

pub fn processor_time(pid: u32) -> Duration {
    const TICK: Duration = Duration::from_millis(10);
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let after_name = stat.rsplit_once(')').unwrap().1.split_whitespace();
    TICK * after_name.skip(11).take(2).map(|ticks| ticks.parse::<u32>().unwrap()).sum::<u32>()
}

/// The id, name and state of every process in the test's namespace, but its first and the test.
fn others() -> Vec<(u32, String, char)> {
    assert_eq!(rustix::process::getppid(), Some(rustix::process::Pid::INIT), "not isolated");
    let describe = |entry: fs::DirEntry| {
        let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        Some((pid, name.to_owned(), rest.chars().next()?))
    };
    let all = fs::read_dir("/proc").unwrap().flatten().filter_map(describe);
    all.filter(|(pid, ..)| ![1, std::process::id()].contains(pid)).collect()
}

/// Those that still run, youngest first.
pub fn named(program: &str) -> Vec<u32> {
    let found = others().into_iter().filter(|(_, name, state)| name == program && *state != 'Z');
    found.rev().map(|(pid, ..)| pid).collect()
}

/// Whether there are these programs, so many times each, and nothing else. Zombies count.
pub fn are_only(expected: &[(&str, usize)]) -> bool {
    let found = others();
    let count = |program| found.iter().filter(|(_, name, _)| name == program).count();
    found.len() == expected.iter().map(|(_, times)| times).sum::<usize>()
        && expected.iter().all(|(program, times)| count(program) == *times)
}

#[track_caller]
pub fn expect_only(expected: &[(&str, usize)]) {
    let give_up = Instant::now() + PATIENCE;
    while !are_only(expected) {
        assert!(Instant::now() < give_up, "expected {expected:?}, and found {:?}", others());
        std::thread::sleep(Duration::from_millis(10));
    }
}
