//! Timing beside an empty process, and reading a process's figures.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::World;

pub const WARM_UP: usize = 10;
pub const RUNS: usize = 300;

pub fn heading(setting: &str) {
    println!("{RUNS} runs each, alternating with /bin/true; {setting}; times in ms");
    println!("{:28} median     p99    true  its p99   ratio  target", "");
}

pub fn time(mut command: Command, input: &[u8]) -> Duration {
    // The daemon finishes up after a hook, which would slow the empty process that follows.
    std::thread::sleep(Duration::from_millis(2));
    let started = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
    assert!(child.wait().unwrap().success());
    started.elapsed()
}

pub fn compare(world: &World, name: &str, target: Option<u32>, run: impl Fn(usize) -> Duration) {
    let pairs: Vec<_> =
        (0..WARM_UP + RUNS).map(|n| (run(n), time(world.command("/bin/true"), b""))).collect();
    let (ours, empty) = pairs[WARM_UP..].iter().copied().unzip();
    let ([median, p99], [empty_median, empty_p99]) = (median_and_p99(ours), median_and_p99(empty));
    let ratio = median / empty_median;
    let verdict = target.map_or(String::new(), |most| {
        format!("  ≤ {most}× {}", if ratio <= most.into() { "met" } else { "MISSED" })
    });
    println!(
        "{name:28}{median:7.2}{p99:8.2}{empty_median:8.2}{empty_p99:9.2}{ratio:7.1}×{verdict}"
    );
}

fn median_and_p99(mut times: Vec<Duration>) -> [f64; 2] {
    times.sort();
    [50, 99].map(|percent| times[(times.len() - 1) * percent / 100].as_secs_f64() * 1e3)
}

pub fn status_number(task: &Path, label: &str) -> f64 {
    let status = fs::read_to_string(task.join("status")).unwrap();
    first_number(status.lines().find_map(|line| line.strip_prefix(label)).unwrap())
}

pub fn first_number(text: &str) -> f64 {
    text.split_whitespace().next().unwrap().parse().unwrap()
}
