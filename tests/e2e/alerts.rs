//! The pulse shows a session that goes in circles, and an agent that is stuck is told so, once.

use std::path::Path;

use serde_json::json;

use crate::support::World;
use crate::support::stored::{assert_mentions, column, old_line};

fn in_pulse(world: &World, shop: &Path) -> Vec<String> {
    column(world.operate(shop, "pulse", json!({}))["alerts"].as_array().unwrap(), "type")
}

/// Repeats an action, and returns the rounds in which the agent was told one line with `words`.
#[track_caller]
fn told_at(rounds: usize, words: &str, act: impl Fn() -> String) -> Vec<usize> {
    let told = (1..=rounds).map(|round| (round, act())).filter(|(_, text)| !text.is_empty());
    told.inspect(|(_, text)| assert!(text.contains(words) && !text.contains('\n'), "{text}"))
        .map(|(round, _)| round)
        .collect()
}

#[test]
fn a_third_failure_alerts_until_the_command_passes() {
    let world = World::running();
    let shop = world.repository("shop");
    let (agent, neighbour) = (world.agent("s", &shop), world.agent("neighbour", &shop));
    assert_eq!(told_at(2, "", || neighbour.fail_command("cargo test", "")), [0; 0]);
    let fail = || agent.fail_command("export A=1\ncargo test", "1 failed");
    assert_eq!(told_at(7, "cargo test", fail), [3]);
    assert_eq!(agent.prompt("go on") + &neighbour.prompt("go on"), "");
    agent.run_command("cargo build", "");
    assert_eq!(in_pulse(&world, &shop), ["repeated_failure"]);

    agent.run_command("cargo test | tail", "test result: ok. 3 passed");
    assert_eq!(in_pulse(&world, &shop), [""; 0]);
    assert_eq!(told_at(4, "cargo test", fail), [3]);
}

#[test]
fn a_failure_that_changes_interrupts_nobody_until_it_stays_the_same() {
    let world = World::running();
    let shop = world.repository("shop");
    let agent = world.agent("s", &shop);
    let fail = |test: &str| agent.fail_command("pytest -k cart", &format!("FAILED a.py::{test}"));
    assert_eq!(["test_a", "test_b", "test_c"].map(fail).concat(), "");
    assert_eq!(in_pulse(&world, &shop), ["repeated_failure"]);
    assert_eq!(told_at(4, "same error", || fail("test_c")), [2]);
    assert_eq!(in_pulse(&world, &shop), ["repeated_failure"]);
    agent.run_command("pytest", "9 passed");
    assert_eq!(in_pulse(&world, &shop), [""; 0]);

    assert_eq!(told_at(4, "", || agent.fail_command("curl localhost", "no answer")), [0; 0]);
    assert_eq!(in_pulse(&world, &shop), ["repeated_failure"]);
}

#[test]
fn a_fifth_edit_alerts_in_the_pulse_alone() {
    let world = World::running();
    let shop = world.repository("shop");
    let copilot = world.copilot("s", &shop);
    let edit = |file| copilot.use_tool("edit", json!({"path": shop.join(file)}), "updated");
    edit("other.rs");
    assert_eq!(told_at(11, "cart.rs", || edit("cart.rs")), [0; 0]);
    assert_eq!(in_pulse(&world, &shop), ["file_churn"]);
    let pulse = world.operate(&shop, "pulse", json!({}));
    assert_eq!(pulse["hotFiles"][0], json!({"file": "cart.rs", "edits": 11}));
}

#[test]
fn a_hundredth_event_alerts_until_a_snapshot_is_saved() {
    let world = World::running();
    let shop = world.repository("shop");
    let call = json!({"toolName": "Bash", "toolInput": r#"{"command":"./step"}"#});
    world.append_to_queue(old_line("PostToolUse", &shop, call).repeat(98));
    world.wait_until_drained();
    let agent = world.agent("old", &shop);
    let step = || agent.use_tool("Bash", json!({"command": "./step"}), json!({}));
    assert_eq!((step(), in_pulse(&world, &shop)), (String::new(), vec![]));
    assert_eq!(step(), "");
    assert_eq!(in_pulse(&world, &shop), ["long_session"]);
    agent.operate("save-snapshot", json!({"workingOn": "Steps"}));
    assert_eq!(in_pulse(&world, &shop), [""; 0]);
}

#[test]
fn thresholds_are_settings_and_zero_is_never() {
    let world = World::running();
    let shop = world.repository("shop");
    world.write_config("[alerts]\nrepeatedFailures = 1\nfileEdits = 2\neventsWithoutSnapshot = 7");
    let agent = world.agent("s", &shop);
    assert_eq!(told_at(3, "make", || agent.fail_command("make", "")), [1]);
    assert_eq!(told_at(4, "", || agent.edit("a.rs")), [0; 0]);
    assert_eq!(in_pulse(&world, &shop), ["long_session", "file_churn", "repeated_failure"]);
    agent.compact();
    assert_eq!(in_pulse(&world, &shop), ["file_churn", "repeated_failure"]);

    world
        .write_config("[alerts]\nrepeatedFailures = 0\nfileEdits = 0\neventsWithoutSnapshot = 0\n");
    assert_eq!(told_at(8, "", || agent.fail_command("tsc", "") + &agent.edit("b.rs")), [0; 0]);
    assert_eq!(in_pulse(&world, &shop), ["file_churn", "repeated_failure"]);
}

#[test]
fn an_alert_from_queued_events_waits_for_a_live_hook() {
    let world = World::new();
    let agent = world.agent("s", &world.repository("shop"));
    assert_eq!(told_at(3, "", || agent.fail_command("pytest", "")), [0; 0]);
    world.start_daemon();
    world.wait_until_drained();
    assert_mentions(&agent.prompt("go on"), &["pytest", "3 times"]);
    assert_eq!(agent.prompt("go on"), "");
}
