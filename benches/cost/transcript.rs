//! What a long session's transcript costs: once in full, and then for each new turn.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::time::{Duration, Instant};

use ctxmgr_core::time;
use serde_json::{Value, json};

use super::workload::Workload;
use crate::measure::status_number;
use crate::support::World;
use crate::support::transcript::append;

/// Debug binaries would take minutes over the real size.
const MEGABYTES: usize = if cfg!(debug_assertions) { 20 } else { 200 };
const TARGET_MIB: f64 = 50.0;
const CALLS_IN_A_TURN: usize = 12;
const LATER_STOPS: usize = 9;

pub fn report() {
    let world = World::running();
    let shop = world.repository("shop");
    let (copilot, workload) = (world.copilot("long", &shop), Workload::new());
    let (mut turns, mut bytes) = (0, 0);
    let mut add_turn = || {
        let lines = turn(&workload, turns);
        append(&copilot.transcript, &lines);
        (turns, bytes) = (turns + 1, bytes + lines.len());
        bytes
    };
    while add_turn() < MEGABYTES * 1_000_000 {}

    let plain = timed(|| {
        let mut file = BufReader::with_capacity(64 << 10, File::open(&copilot.transcript).unwrap());
        io::copy(&mut file, &mut io::sink()).unwrap();
    });
    let first = timed(|| copilot.stop());
    let mut later = [(); LATER_STOPS].map(|()| {
        add_turn();
        timed(|| copilot.stop())
    });
    later.sort();
    let process = Path::new("/proc").join(world.daemon_pid().unwrap().to_string());
    let peak = status_number(&process, "VmHWM:") / 1024.0;
    assert_eq!(world.observations().len(), turns, "every turn is observed once");

    println!(
        "\ntranscript of {} MB and {turns} turns, from the stop hook until stored:",
        bytes / 1_000_000
    );
    println!("plain sequential read     {plain:.1?}");
    println!("first stop                {first:.1?}");
    println!("later stop, one new turn  {:.1?} (median of {LATER_STOPS})", later[LATER_STOPS / 2]);
    let verdict = if peak < TARGET_MIB { "met" } else { "MISSED" };
    println!("daemon's peak resident    {peak:.1} MiB (< {TARGET_MIB} MiB {verdict})");
}

fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// In Copilot CLI's form, whose stops need the transcript. Most bytes are tool results and the
/// hook inputs that repeat them, and now and then there is an image.
fn turn(workload: &Workload, n: usize) -> String {
    let line = |kind: &str, data: Value| {
        let (id, timestamp) = (ctxmgr_core::ids::random_hex(16), time::rfc3339(time::now()));
        format!("{}\n", json!({"type": kind, "data": data, "id": id, "timestamp": timestamp}))
    };
    let prompt = format!("Fix case {n}:\n{}", workload.passage(n, 6));
    let mut lines = line("user.message", json!({"content": prompt}));
    for call in n * CALLS_IN_A_TURN..(n + 1) * CALLS_IN_A_TURN {
        let request =
            json!({"name": "view", "arguments": {"path": format!("src/module_{call}.rs")}});
        let result = json!({"content": workload.passage(call, 300)});
        lines += &line("assistant.message", json!({"content": "", "toolRequests": [request]}));
        lines += &line("tool.execution_start", request);
        lines += &line("hook.start", json!({"hookType": "postToolUse", "input": result}));
        lines += &line("tool.execution_complete", json!({"result": result}));
    }
    if n.is_multiple_of(100) {
        lines += &line("tool.execution_complete", json!({"image": "iVBO".repeat(1_500_000)}));
    }
    let reply = format!("Case {n} is fixed.\n{}", workload.passage(n + 1, 40));
    lines + &line("assistant.message", json!({"content": reply, "toolRequests": []}))
}
