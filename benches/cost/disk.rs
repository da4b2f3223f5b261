//! How much the database grows for each tool event.

use super::workload::{TOOLS, Workload};
use crate::support::World;

const EVENTS: usize = 300;
const TARGET_BYTES: usize = 1_500;

pub fn report() {
    println!("\n{EVENTS} finished calls of each tool; mean bytes");
    println!("{:10} payload  on disk  target", "");
    let sizes = TOOLS.map(measure);
    let mean = |part: usize| sizes.iter().map(|size| size[part]).sum::<usize>() / sizes.len();
    for (name, [payload, stored]) in TOOLS.into_iter().zip(sizes) {
        println!("{name:10}{payload:8}{stored:9}");
    }
    let verdict = if mean(1) < TARGET_BYTES { "met" } else { "MISSED" };
    println!("{:10}{:8}{:9}  < {TARGET_BYTES} {verdict}", "all", mean(0), mean(1));
}

/// The mean size of a payload, and of what it adds to the database.
fn measure(tool: &str) -> [usize; 2] {
    let (world, workload) = (World::running(), Workload::new());
    let shop = world.repository("shop");
    // Stopping moves the write-ahead log into the database.
    let size_when_stopped = || {
        world.stop_daemon();
        world.home().database().metadata().unwrap().len() as usize
    };
    let before = size_when_stopped();
    world.start_daemon();
    let mut sent = 0;
    for n in 0..EVENTS {
        let payload = workload.tool_event(tool, n, &shop).to_string();
        sent += payload.len();
        world.patient_hook("claude-code", "PostToolUse").stdin(payload).ok();
    }
    assert_eq!(world.status()["counts"]["events"], EVENTS);
    [sent, size_when_stopped() - before].map(|bytes| bytes / EVENTS)
}
