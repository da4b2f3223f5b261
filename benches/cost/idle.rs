//! What a daemon that has worked, and now has nothing to do, takes from the machine.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use crate::measure::{first_number, status_number};
use crate::support::World;

/// Lets the checkpoint that follows the last write pass.
const SETTLING: Duration = Duration::from_secs(3);
const WATCHED: Duration = Duration::from_secs(10);
const TARGET_MIB: f64 = 25.0;

pub fn report(world: &World) {
    let process = Path::new("/proc").join(world.daemon_pid().unwrap().to_string());
    sleep(SETTLING);
    let before = activity(&process);
    sleep(WATCHED);
    let after = activity(&process);
    let resident = status_number(&process, "VmRSS:") / 1024.0;
    let verdict = if resident < TARGET_MIB { "met" } else { "MISSED" };
    println!("\nidle daemon: {resident:.1} MiB resident (< {TARGET_MIB} MiB {verdict})");
    println!(
        "over {WATCHED:?}: {:.1} ms of CPU, {} thread wake-ups",
        (after.0 - before.0) / 1e6,
        after.1 - before.1
    );
}

/// Nanoseconds on a CPU, and wake-ups, of all threads so far.
fn activity(process: &Path) -> (f64, f64) {
    let threads = fs::read_dir(process.join("task")).unwrap().map(|task| task.unwrap().path());
    threads.fold((0.0, 0.0), |(cpu, wake_ups), thread| {
        let schedule = fs::read_to_string(thread.join("schedstat")).unwrap();
        let switches = status_number(&thread, "voluntary_ctxt_switches:");
        (cpu + first_number(&schedule), wake_ups + switches)
    })
}
