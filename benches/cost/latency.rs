//! Time from starting a process to having its answer.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use super::workload::{TOOLS, Workload};
use crate::support::{McpClient, World};

const WARM_UP: usize = 10;
const RUNS: usize = 300;
const MEMORIES: usize = 2_000;

pub fn report(world: &World, shop: &Path) {
    let workload = Workload::new();
    world.import_records((0..MEMORIES).map(|n| {
        json!({"kind": "card", "project": shop, "title": format!("Note {n}"),
               "content": workload.passage(n, 20), "pinned": n < 5})
    }));
    let hook = |event| world.hook("claude-code", event).into_command();
    let capture = |n| {
        let payload = workload.tool_event(TOOLS[n % TOOLS.len()], n, shop);
        time(hook("PostToolUse"), payload.to_string().as_bytes())
    };
    let prompt = |n| {
        let fields = json!({"prompt": format!("Explain this: {}", workload.passage(n, 4))});
        let payload = world.agent(&format!("prompts-{}", n / 20), shop).payload(fields);
        time(hook("UserPromptSubmit"), payload.to_string().as_bytes())
    };
    let list_tools = |_| {
        let started = Instant::now();
        let mut server = McpClient::connect(world.ctxmgr(&["mcp"]).dir(shop));
        assert!(!server.tools().is_empty());
        started.elapsed()
    };

    println!("{RUNS} runs each, alternating with /bin/true; {MEMORIES} memories; times in ms");
    println!("{:28} median     p99    true  its p99   ratio  target", "");
    compare(world, "capture hook, daemon up", Some(3), capture);
    compare(world, "prompt hook", None, prompt);
    compare(world, "MCP start to tool list", Some(10), list_tools);
    world.stop_daemon();
    compare(world, "capture hook, daemon down", Some(3), capture);
    world.start_daemon();
    world.wait_until_drained();
    // A hook exits 0 whatever happens, so only the count shows that each did its work.
    assert_eq!(world.status()["counts"]["events"], 3 * (WARM_UP + RUNS));
}

fn time(mut command: Command, input: &[u8]) -> Duration {
    // The daemon finishes up after a hook, which would slow the empty process that follows.
    std::thread::sleep(Duration::from_millis(2));
    let started = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
    assert!(child.wait().unwrap().success());
    started.elapsed()
}

fn compare(world: &World, name: &str, target: Option<u32>, run: impl Fn(usize) -> Duration) {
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
