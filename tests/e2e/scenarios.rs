//! Ways in which a memory tool lets its user down, each played at full size.

use std::fs;
use std::net::TcpListener;

use serde_json::json;

use crate::support::port::Port;
use crate::support::stored::{assert_mentions, assert_omits, column, old_line, sorted};
use crate::support::{Run, Signal, World};

#[test]
fn another_projects_history_comes_through_no_tool_resource_command_route_or_hook() {
    let world = World::unhurried();
    let [clinic, bakery] = [("clinic", "heron"), ("bakery", "nightly")].map(|(name, word)| {
        let (folder, text) = (world.repository(name), format!("Exports in export.rs: {word}"));
        world.save_card(&folder, "Exports", &text, json!({"pinned": true}));
        let agent = world.agent(&format!("at-{name}"), &folder);
        agent.prompt(&format!("From now on, always send exports to {word}."));
        agent.fail_command(&format!("make exports {word}"), "error: exports failed");
        agent.edit("export.rs");
        agent.reply(&format!("{text}. ").repeat(20));
        agent.operate("save-snapshot", json!({"workingOn": text}));
        world.mcp(&folder).call("copilot.decision", json!({"what": text, "why": text}));
        folder
    });
    let port = Port::of(&world);
    let token = fs::read_to_string(world.home().token()).unwrap();
    let doors = |folder: &std::path::Path| {
        let mut mcp = world.mcp(folder);
        let mut said = vec![];
        for (tool, args) in [
            ("ctx", json!({"query": "exports"})),
            ("ctx", json!({"mode": "list"})),
            ("ctx", json!({"mode": "list", "type": "queue"})),
            ("copilot.query", json!({"keyword": "exports"})),
            ("copilot.resume", json!({})),
        ] {
            said.push((format!("{tool} {args}"), mcp.call(tool, args).to_string()));
        }
        for name in ["pulse", "timeline", "decisions", "snapshot/latest"] {
            let read = mcp.request("resources/read", json!({"uri": format!("copilot://{name}")}));
            said.push((name.to_owned(), read.to_string()));
        }
        for command in ["timeline", "decisions", "pulse", "resume", "review"] {
            said.push((command.to_owned(), world.ctxmgr(&[command, "--json"]).dir(folder).ok()));
        }
        for (route, args) in [("search", json!({"query": "exports"})), ("query-history", json!({}))]
        {
            let body = json!({"args": args, "caller": {"cwd": folder}}).to_string();
            let headers = [&*format!("Authorization: Bearer {token}")];
            said.push((
                route.to_owned(),
                port.send(&format!("POST /v1/{route}"), &headers, &body).body,
            ));
        }
        let agent = world.agent(&ctxmgr_core::ids::short(), folder);
        let told = [
            agent.start(),
            agent.prompt("Where do exports go?"),
            agent.before_reading("export.rs"),
            agent.fail_command("make exports", "error: exports failed"),
        ];
        said.push(("hooks".to_owned(), told.concat()));
        said
    };
    for (folder, own, foreign) in [(bakery, "nightly", "heron"), (clinic, "heron", "nightly")] {
        for (door, said) in doors(&folder) {
            assert!(said.contains(own) && !said.contains(foreign), "{door}: {said}");
        }
    }
}

/// More than a socket's backlog holds on some systems.
#[test]
fn three_hundred_events_pass_an_absent_and_then_a_frozen_daemon() {
    let world = World::new().with_env("CONTEXTMANAGER_HOOK_WAIT_MS", "5");
    let agent = world.agent("s", &world.repository("shop")).hurried();
    let play = |turns: std::ops::Range<usize>| {
        for turn in turns {
            assert_eq!(
                agent.send("UserPromptSubmit", json!({"prompt": format!("{turn:03}")})),
                json!({})
            );
            agent.reply("Done");
        }
    };
    play(0..75);
    world.start_daemon();
    world.signal_daemon(Signal::STOP);
    play(75..150);
    world.signal_daemon(Signal::CONT);
    world.wait_until_drained();
    let (prompts, stops): (Vec<_>, Vec<_>) =
        world.events().into_iter().partition(|event| event["type"] == "prompt");
    assert_eq!(
        sorted(column(&prompts, "text")),
        Vec::from_iter((0..150).map(|n| format!("{n:03}")))
    );
    assert_eq!(stops.len(), 150);
}

#[test]
fn a_compaction_that_is_announced_twice_is_not_blocked_and_needs_no_snapshot() {
    let world = World::unhurried();
    let agent = world.agent("s", &world.repository("shop"));
    agent.prompt("Add tax to the cart's total");
    agent.edit("src/cart.rs");
    assert_eq!(agent.send("PreCompact", json!({"trigger": "auto"})), json!({}));
    assert_mentions(&agent.compact(), &["Add tax to the cart's total", "src/cart.rs"]);
}

#[test]
fn a_thousand_events_call_no_model_though_keys_and_agents_are_at_hand() {
    let endpoint = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", endpoint.local_addr().unwrap());
    let world = World::new();
    let bin = world.folder("bin");
    let stubs = r#"for name in claude codex copilot gemini; do
        printf '#!/bin/sh\necho "$0" >> "$HOME/calls"\n' > $name; chmod +x $name; done"#;
    Run::new(world.command("sh")).args(["-c", stubs]).dir(&bin).ok();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    let mut world = world.with_env("PATH", path);
    for vendor in ["ANTHROPIC", "OPENAI"] {
        world = world.with_env(&format!("{vendor}_API_KEY"), "made-up");
        world = world.with_env(&format!("{vendor}_BASE_URL"), &url);
    }
    world.start_daemon();
    let shop = world.repository("shop");
    let turn = |n| json!({"prompt": format!("Question {n}"), "response": format!("Answer {n}")});
    world.append_to_queue((0..998).map(|n| old_line("Stop", &shop, turn(n))).collect::<String>());
    world.wait_until_drained();
    let agent = world.agent("s", &shop);
    agent.reply(&"The tax was missing. ".repeat(20));
    agent.end();
    assert_eq!(world.events().len(), 1_000);
    world.stop_daemon();

    assert!(!world.path("user/calls").exists());
    endpoint.set_nonblocking(true).unwrap();
    assert!(endpoint.accept().is_err());
}

#[test]
fn a_session_across_forty_folders_leaves_nothing_in_the_repository() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    let files: Vec<_> = (0..40).map(|n| format!("part{n}/lib.rs")).collect();
    for file in &files {
        world.file(&format!("shop/{file}"), "fn main() {}\n");
    }
    world.git(&shop, &["add", "-A"]);
    world.git(&shop, &["commit", "-qm", "Parts"]);
    let all_files = || {
        let found = Run::new(world.command("find")).arg(&shop).ok();
        sorted(found.lines().map(Into::into))
    };
    let (before, agent) = (all_files(), world.agent("s", &shop));
    agent.start();
    for file in &files {
        agent.before_reading(file);
        agent.edit(file);
        world.save_card(&shop, file, &format!("`main` in {file} is empty."), json!({}));
    }
    agent.compact();
    agent.end();
    world.stop_daemon();
    assert_eq!(all_files(), before);
}

#[test]
fn mail_finds_its_named_reader_after_a_restart_and_new_indexes() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    let reviewer = world.agent("r1", &shop);
    reviewer.prompt("Review the cart");
    reviewer.operate("set-agent-meta", json!({"meta": {"name": "reviewer"}}));
    world.ctxmgr(&["send", "reviewer", "Look at the rounding"]).dir(&shop).ok();
    world.kill_daemon();
    world.start_daemon();
    world.ctxmgr(&["reindex"]).ok();

    let inbox = |name| world.ctxmgr(&["agents", "messages", name]).dir(&shop);
    assert_mentions(&inbox("reviewer").ok(), &["Look at the rounding"]);
    assert_mentions(&inbox("rewiever").exits(1).stderr, &["no agent"]);
    assert_mentions(&reviewer.edit("cart.rs"), &["Look at the rounding"]);
    assert_omits(&reviewer.edit("cart.rs"), &["Look at the rounding"]);
}
