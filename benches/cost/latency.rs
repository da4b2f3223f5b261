//! Time from starting a process to having its answer.

use std::path::Path;
use std::time::Instant;

use serde_json::json;

use super::workload::{TOOLS, Workload};
use crate::measure::{self, RUNS, WARM_UP, compare, time};
use crate::support::{McpClient, World};

const MEMORIES: usize = 2_000;
const AGENTS: usize = 50;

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

    measure::heading(&format!("{MEMORIES} memories"));
    compare(world, "capture hook, daemon up", Some(3), capture);
    compare(world, "prompt hook", None, prompt);
    compare(world, "MCP start to tool list", Some(10), list_tools);
    world.stop_daemon();
    compare(world, "capture hook, daemon down", Some(3), capture);
    world.start_daemon();
    world.wait_until_drained();
    // A hook exits 0 whatever happens, so only the count shows that each did its work.
    assert_eq!(world.status()["counts"]["events"], 3 * (WARM_UP + RUNS));

    // Each has changed one of the files that the workload edits.
    for n in 0..AGENTS {
        let agent = world.agent(&format!("agent-{n}"), shop);
        agent.prompt(&format!("Work on module {n}, please."));
        agent.edit(&format!("src/module_{}.rs", n % 40));
    }
    let listed = world.ctxmgr(&["agents", "--json", "--status", "active"]).dir(shop).json();
    assert!(listed["agents"].as_array().unwrap().len() >= AGENTS);
    let before_edit =
        |n| time(hook("PreToolUse"), workload.tool_event("Edit", n, shop).to_string().as_bytes());
    compare(world, "capture hook, 50 agents", Some(3), capture);
    compare(world, "before an edit, 50 agents", None, before_edit);
    (0..AGENTS).for_each(|n| world.agent(&format!("agent-{n}"), shop).end());
}
