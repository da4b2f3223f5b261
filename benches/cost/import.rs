//! What importing a long history costs, and what a hook takes meanwhile.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use ctxmgr_core::time::{self, DAY};
use serde_json::{Value, json};

use super::workload::{TOOLS, Workload};
use crate::measure::{self, status_number};
use crate::support::World;

/// Debug binaries would take minutes over the real size.
const MEGABYTES: usize = if cfg!(debug_assertions) { 20 } else { 300 };
const TARGET_MB_A_SECOND: f64 = 50.0;
const TARGET_MIB: f64 = 100.0;
const TURNS_IN_A_SESSION: usize = 25;
const CALLS_IN_A_TURN: usize = 12;

pub fn report() {
    // Speed follows the events in a megabyte, so the figure is given for both ends of the range.
    measure_with("with bookkeeping lines", 8);
    measure_with("conversation lines only", 0);
}

fn measure_with(mix: &str, passages_of_bookkeeping: usize) {
    let world = World::running();
    let (shop, workload) = (world.repository("shop"), Workload::new());
    let (mut files, mut bytes) = (Vec::new(), 0);
    while bytes < MEGABYTES * 1_000_000 {
        let lines = session(&workload, files.len(), &shop, passages_of_bookkeeping);
        bytes += lines.len();
        files.push(world.file(&format!("user/.claude/projects/shop/{}.jsonl", files.len()), lines));
    }
    let started = Instant::now();
    for file in &files {
        io::copy(&mut File::open(file).unwrap(), &mut io::sink()).unwrap();
    }
    let plain = started.elapsed();

    let mut hooks = Vec::new();
    let (first, client_peak, summary) = import(&world, || {
        let payload = workload.tool_event("Bash", hooks.len(), &shop).to_string();
        let hook = world.hook("claude-code", "PostToolUse").into_command();
        hooks.push(measure::time(hook, payload.as_bytes()));
    });
    let (again, _, repeated) = import(&world, || {});
    let events = files.len() * TURNS_IN_A_SESSION * (CALLS_IN_A_TURN + 2);
    assert_eq!([&summary["imported"], &repeated["unchanged"]], [events, events]);
    let daemon = Path::new("/proc").join(world.daemon_pid().unwrap().to_string());
    let daemon_peak = status_number(&daemon, "VmHWM:") / 1024.0;
    hooks.sort();

    let rate = |time: Duration| bytes as f64 / 1e6 / time.as_secs_f64();
    let verdict = |is_met| if is_met { "met" } else { "MISSED" };
    println!("\nimport of {} MB and {events} events, {mix}:", bytes / 1_000_000);
    println!("plain sequential read     {:.0} MB/s", rate(plain));
    println!(
        "first import              {:.1} MB/s, {:.0} events/s (≥ {TARGET_MB_A_SECOND} MB/s {})",
        rate(first),
        events as f64 / first.as_secs_f64(),
        verdict(rate(first) >= TARGET_MB_A_SECOND),
    );
    println!("the same again            {:.1} MB/s", rate(again));
    println!(
        "peak resident             {client_peak:.1} MiB ctxmgr, {daemon_peak:.1} MiB daemon (together < {TARGET_MIB} MiB {})",
        verdict(client_peak + daemon_peak < TARGET_MIB),
    );
    let (median, slowest) = (hooks[hooks.len() / 2], hooks[hooks.len() - 1]);
    println!(
        "a hook meanwhile          median {median:.1?}, slowest of {} {slowest:.1?}",
        hooks.len()
    );
}

/// How long it took, its peak memory in MiB, and its summary.
fn import(world: &World, mut meanwhile: impl FnMut()) -> (Duration, f64, Value) {
    let mut command = world.ctxmgr(&["import", "--history", "--json"]).into_command();
    let started = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut peak = 0.0;
    while child.try_wait().unwrap().is_none() {
        // A process that has just ended has no such line.
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = line.map_or(peak, measure::first_number);
        meanwhile();
        std::thread::sleep(Duration::from_millis(50));
    }
    let took = started.elapsed();
    (
        took,
        peak / 1024.0,
        serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap(),
    )
}

/// In Claude Code's form, which has each result twice.
fn session(workload: &Workload, number: usize, cwd: &Path, bookkeeping: usize) -> String {
    let mut at = time::now() - 400 * DAY + number as i64 * time::HOUR;
    let mut line = |role: &str, content: Value, result: &Value| {
        at += 2_000;
        let line = json!({
            "parentUuid": ctxmgr_core::ids::random_hex(18), "type": role,
            "message": {"role": role, "content": content}, "toolUseResult": result,
            "timestamp": time::rfc3339(at), "cwd": cwd, "sessionId": format!("past-{number}"),
            "gitBranch": "main",
        });
        format!("{line}\n")
    };
    let mut lines = String::new();
    for turn in number * TURNS_IN_A_SESSION..(number + 1) * TURNS_IN_A_SESSION {
        let prompt = format!("Fix case {turn}:\n{}", workload.passage(turn, 6));
        lines += &line("user", prompt.into(), &Value::Null);
        for n in turn * CALLS_IN_A_TURN..(turn + 1) * CALLS_IN_A_TURN {
            let (name, id) = (TOOLS[n % TOOLS.len()], format!("toolu_{n}"));
            let call = workload.tool_event(name, n, cwd);
            let (input, result) = (&call["tool_input"], &call["tool_response"]);
            let used = json!([{"type": "tool_use", "id": id, "name": name, "input": input}]);
            let shown =
                json!([{"type": "tool_result", "tool_use_id": id, "content": result.to_string()}]);
            lines += &line("assistant", used, &Value::Null);
            lines += &line("user", shown, result);
            for part in 0..bookkeeping {
                let blob =
                    json!({"type": "api-request-blob", "text": workload.passage(n + part, 120)});
                lines += &format!("{blob}\n");
            }
        }
        let reply = format!("Case {turn} is fixed.\n{}", workload.passage(turn + 1, 40));
        lines += &line("assistant", json!([{"type": "text", "text": reply}]), &Value::Null);
    }
    lines
}
