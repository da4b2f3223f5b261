//! `ctxmgr resume`, `snapshot`, `decisions`, `timeline` and `pulse`.

use serde_json::json;

use crate::support::World;

#[track_caller]
fn assert_says(output: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(output.contains(phrase), "{phrase:?} is missing from:\n{output}");
    }
}

#[test]
fn an_empty_project_is_no_failure() {
    let world = World::running();
    let shop = world.repository("shop");
    for command in ["resume", "snapshot", "decisions", "timeline"] {
        assert!(world.ctxmgr(&[command]).dir(&shop).ok().starts_with("No "), "{command}");
    }
    assert_says(&world.ctxmgr(&["pulse"]).dir(&shop).ok(), &["0 sessions"]);
}

#[test]
fn a_saved_snapshot_is_shown_and_resumed() {
    let world = World::running();
    let shop = world.repository("shop");
    let run = |args: &[&str]| world.ctxmgr(args).dir(&shop);
    run(&["snapshot", "VAT", "--done", "Rates, mostly", "--next", "Round", "--next", "Ship"])
        .args(["--blocker", "No Malta", "--file", "tax.rs", "--notes", "Ask Kim"])
        .ok();
    let snapshot = run(&["snapshot", "--json"]).json()["snapshot"].take();
    let lists = json!([snapshot["done"], snapshot["nextSteps"]]);
    assert_eq!(lists, json!([["Rates, mostly"], ["Round", "Ship"]]));
    for command in ["snapshot", "resume"] {
        assert_says(&run(&[command]).ok(), &["VAT", "Ship", "No Malta", "tax.rs", "Ask Kim"]);
    }
}

#[test]
fn a_replaced_decision_stays_visible_as_replaced() {
    let world = World::running();
    let shop = world.repository("shop");
    let run = |args: &[&str]| world.ctxmgr(args).dir(&shop);
    let add = |what: &str| run(&["decisions", "add", what, "--why", "Fits", "--json"]);
    let old =
        add("Store in Redis").args(["--file", "src/cache.rs"]).json()["decision"]["id"].take();
    let new = add("Store in SQLite").args(["--replaces", old.as_str().unwrap()]).json();
    let mark = format!("[replaced by {}] Store in Redis", new["decision"]["id"].as_str().unwrap());
    add("Store nothing").args(["--replaces", "nothing"]).exits(1);

    assert_says(&run(&["decisions"]).ok(), &[&mark, "Store in SQLite", "Fits"]);
    for filter in [&["redis"][..], &["list", "REDIS"], &["--file", "cache"]] {
        let found = run(&["decisions", "--json"]).args(filter).json();
        assert_eq!(found["decisions"].as_array().unwrap().len(), 1, "{filter:?}");
    }
    run(&["decisions", "--file", "cache", "list"]).exits(1);

    run(&["card", "add", "Redis ports", "6379"]).ok();
    let hits = run(&["search", "--kind", "decision", "redis"]).ok();
    assert!(hits.contains(&mark) && !hits.contains("6379"), "{hits}");
}

#[test]
fn captured_work_shows_in_timeline_pulse_and_resume() {
    let world = World::running();
    let shop = world.repository("shop");
    let run = |args: &[&str]| world.ctxmgr(args).dir(&shop);
    let failure = json!({"tool_name": "Bash", "tool_input": {"command": "cargo test"}, "error": "Exit code 101"});
    let edit = json!({"tool_name": "Edit", "tool_input": {"file_path": shop.join("tax.rs")}});
    for (event, mut payload) in [
        ("UserPromptSubmit", json!({"prompt": "Add VAT to the cart"})),
        ("PostToolUse", edit),
        ("PostToolUseFailure", failure),
    ] {
        payload["session_id"] = json!("s1");
        payload["cwd"] = json!(shop);
        world.hook("claude-code", event).stdin(payload.to_string()).ok();
    }
    world.wait_until_drained();
    run(&["timeline", "add", "Staging is up", "--type", "build-success"]).ok();

    assert_says(&run(&["timeline"]).ok(), &["file_edit", "test_fail", "build_success", "Staging"]);
    for (filter, count) in [(["--session", "s1"], 2), (["--file", "tax"], 1), (["-n", "1"], 1)] {
        let found = run(&["timeline", "--json"]).args(filter).json();
        assert_eq!(found["events"].as_array().unwrap().len(), count, "{filter:?}");
    }
    assert_says(&run(&["pulse"]).ok(), &["shop", "tax.rs, 1 edit", "cargo test", "Claude Code"]);
    assert_says(&run(&["resume", "--session", "s1"]).ok(), &["Add VAT", "tax.rs", "cargo test"]);
    run(&["resume", "--session", "nobody"]).exits(1);
}

#[test]
fn without_the_daemon_records_are_queued() {
    let world = World::new();
    let shop = world.repository("shop");
    let run = |args: &[&str]| world.ctxmgr(args).dir(&shop);
    for args in [
        &["snapshot", "Adding VAT"][..],
        &["decisions", "add", "Use SQLite", "--why", "Small"],
        &["timeline", "add", "Deployed"],
    ] {
        assert_eq!(run(args).arg("--json").json()["queued"], true, "{args:?}");
    }
    world.start_daemon();
    world.wait_until_drained();
    assert_says(&run(&["timeline"]).ok(), &["Adding VAT", "Use SQLite", "Deployed"]);
}
