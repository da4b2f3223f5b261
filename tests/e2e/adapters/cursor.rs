use serde_json::json;

use super::{GOAL, shop};
use crate::support::fixtures::fixture;
use crate::support::player::{EMAIL, Host::Cursor};
use crate::support::stored::{assert_fields, assert_mentions, assert_omits, column};
use crate::support::transcript::append;

#[test]
fn no_permission_event_gets_a_verdict_or_uses_up_a_note() {
    let (world, shop) = shop();
    let file = world.file("shop/src/tax.rs", "fn rate() {}\n");
    let note =
        json!({"subject": "Rounding", "insight": "Half to even.", "relatedFiles": ["src/tax.rs"]});
    world.operate(&shop, "learn-working-note", note);
    let agent = world.player(Cursor, "s", &shop);
    let fields =
        json!({"tool_name": "Read", "tool_input": {"file_path": file}, "prompt": "Rounding?"});
    for event in [
        "preToolUse",
        "beforeShellExecution",
        "beforeMCPExecution",
        "beforeReadFile",
        "subagentStart",
        "beforeSubmitPrompt",
    ] {
        let hook = world.patient_hook("cursor", event).stdin(agent.payload(event, fields.clone()));
        assert_eq!(hook.json(), json!({}), "{event}");
    }
    agent.edit("src/tax.rs", "a", "b");
    assert_mentions(&agent.read("src/tax.rs")[1], &["Half to even"]);
}

#[test]
fn the_email_is_not_stored_even_from_a_broken_payload() {
    let (world, shop) = shop();
    world.stop_daemon();
    let agent = world.player(Cursor, "s", &shop);
    let whole = agent.payload("beforeSubmitPrompt", json!({"prompt": GOAL}));
    let in_address = whole.find(EMAIL).unwrap() + EMAIL.len() - 1;
    for length in [whole.len(), whole.len() - 1, in_address] {
        let input = format!("\u{FEFF}{}", &whole[..length]);
        assert_eq!(world.hook("cursor", "beforeSubmitPrompt").stdin(input).json(), json!({}));
    }
    assert!(world.files_containing("dev@shop").is_empty());
    world.start_daemon();
    assert_eq!((world.events().len(), world.lines_set_aside().len()), (1, 2));
    assert!(world.files_containing("dev@shop").is_empty());
}

#[test]
fn an_edit_that_two_events_report_is_one_and_two_edits_stay_two() {
    let (world, shop) = shop();
    world.stop_daemon();
    let agent = world.player(Cursor, "s", &shop);
    let write = json!({"tool_name": "Write", "tool_input": {"file_path": shop.join("a.rs"), "content": "b"}});
    for _ in 0..2 {
        agent.edit("a.rs", "a", "b");
        agent.send("postToolUse", write.clone());
    }
    world.set_queued_times(&[0, 10, 20, 30]);
    world.start_daemon();
    assert_eq!(column(&world.timeline(&shop, json!({})), "type"), ["file_edit", "file_edit"]);
}

#[test]
fn a_refused_or_interrupted_command_has_not_failed() {
    let (world, shop) = shop();
    let agent = world.player(Cursor, "s", &shop);
    for (kind, is_interrupt) in [("permission_denied", false), ("error", true), ("timeout", false)]
    {
        let failure = json!({
            "tool_name": "Shell",
            "tool_input": {"command": "npm test"},
            "error_message": kind,
            "failure_type": kind,
            "is_interrupt": is_interrupt,
        });
        agent.send("postToolUseFailure", failure);
    }
    let passed = r#"{"exitCode":0,"stdout":"All tests passed"}"#;
    agent.use_tool("Shell", json!({"command": "npm test"}), passed);
    assert_eq!(column(&world.timeline(&shop, json!({})), "type"), ["bash_success", "test_pass"]);
    assert_eq!(column(&world.events(), "output"), ["timeout", "", "All tests passed"]);
}

#[test]
fn replies_come_from_a_subagent_and_through_claude_codes_stop_hook() {
    let (world, shop) = shop();
    let agent = world.player(Cursor, "s", &shop);
    agent.prompt(GOAL);
    let report =
        json!({"subagent_type": "explore", "task": "Find the cart.", "summary": "One file."});
    agent.send("subagentStop", report);
    append(&agent.transcript, &fixture("transcripts/cursor.jsonl"));
    let stop = agent.payload("stop", json!({"status": "completed"}));
    assert_eq!(world.patient_hook("claude-code", "Stop").stdin(stop).json(), json!({}));
    let [report, own] = &world.observations()[..] else { panic!("not two observations") };
    assert_fields(report, json!({"title": "Find the cart.", "content": "One file."}));
    assert_fields(own, json!({"title": GOAL, "content": "The cart total now includes tax."}));
}

#[test]
fn a_merged_todo_list_keeps_the_todos_that_it_does_not_name() {
    let (world, shop) = shop();
    let agent = world.player(Cursor, "s", &shop);
    let todos =
        json!([{"id": "1", "content": "Add tax"}, {"id": "2", "content": "Round to cents"}]);
    agent.use_tool("TodoWrite", json!({"merge": false, "todos": todos}), "");
    let done = json!({"merge": true, "todos": [{"id": "1", "status": "completed"}]});
    agent.use_tool("TodoWrite", done, "");
    let open = world.operate(&shop, "resume", json!({}))["snapshot"]["nextSteps"].to_string();
    assert_mentions(&open, &["Round to cents"]);
    assert_omits(&open, &["Add tax"]);
}
