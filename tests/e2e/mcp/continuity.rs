//! The `copilot.*` tools.

use serde_json::{Value, json};

use super::{failure, in_session};
use crate::support::World;

#[track_caller]
fn assert_has_keys(result: &Value, keys: &[&str]) {
    for key in keys {
        assert!(result.get(key).is_some(), "{key} is missing from {result}");
    }
}

#[test]
fn both_spellings_of_the_arguments_give_the_same_records() {
    let world = World::running();
    let mut client = in_session(&world, &world.repository("shop"), "s1");
    for (what, key, given) in [
        ("Use SQLite", "alternativesRejected", json!(["Postgres"])),
        ("Embed the store", "alternatives", json!("Postgres")),
    ] {
        let logged =
            client.call("copilot.decision", json!({"what": what, "why": "Small", key: given}));
        assert_eq!(logged["ok"], true);
        assert_eq!(logged["decision"]["alternativesRejected"], json!(["Postgres"]));
    }
    for arguments in [
        json!({"workingOn": "Tax", "nextSteps": ["Round"], "keyFiles": ["tax.rs"]}),
        json!({"working_on": "Tax", "next_steps": "Round", "key_files": "tax.rs"}),
    ] {
        let snapshot = &client.call("copilot.snapshot", arguments)["snapshot"];
        let saved = json!([snapshot["workingOn"], snapshot["nextSteps"], snapshot["keyFiles"]]);
        assert_eq!(saved, json!(["Tax", ["Round"], ["tax.rs"]]));
        assert_eq!(snapshot["keyDecisionIds"].as_array().unwrap().len(), 2);
    }
    for (arguments, kind) in [
        (json!({"summary": "Deployed", "files": "deploy.sh"}), "manual"),
        (json!({"type": "test_fail", "metadata": {"command": "cargo test"}}), "test_fail"),
    ] {
        assert_eq!(client.call("copilot.timeline_event", arguments)["event"]["type"], kind);
    }
    for key in ["sessionId", "session"] {
        let found = client.call("copilot.query", json!({key: "s1", "keyword": "SQLITE"}));
        assert_has_keys(&found, &["timeline", "snapshots"]);
        assert_eq!(found["decisions"].as_array().unwrap().len(), 1, "{found}");
    }
}

#[test]
fn the_next_session_resumes_from_the_snapshot() {
    let world = World::running();
    let shop = world.repository("shop");
    let mut first = in_session(&world, &shop, "s1");
    first.call("copilot.decision", json!({"what": "Round half up", "why": "The law says so"}));
    first.call("copilot.snapshot", json!({"workingOn": "Tax", "blockers": "No rates for Malta"}));

    let mut second = in_session(&world, &shop, "s2");
    let resumed = second.call("copilot.resume", json!({}));
    assert_has_keys(
        &resumed,
        &["snapshotAge", "previousSessionSummary", "patternAlerts", "message"],
    );
    assert_eq!([&resumed["currentSessionId"], &resumed["snapshot"]["workingOn"]], ["s2", "Tax"]);
    assert_eq!(resumed["snapshotStale"], false);
    assert_eq!(resumed["recentDecisions"][0]["what"], "Round half up");

    let pulse = second.call("copilot.pulse", json!({}));
    assert_has_keys(&pulse, &["sessions", "hotFiles", "alerts"]);
    assert_eq!(pulse["blockers"][0]["text"], "No rates for Malta");
}

#[test]
fn forget_erases_only_when_given_a_selector() {
    let world = World::running();
    let mut client = in_session(&world, &world.repository("shop"), "s1");
    client.call("copilot.decision", json!({"what": "Use plum-otter", "why": "Fast"}));
    client.try_call("copilot.forget", json!({}));
    assert_eq!(world.records("decision").len(), 1);

    let forgotten = client.call("copilot.forget", json!({"session": "s1"}));
    assert_eq!(forgotten["ok"], true);
    assert_eq!(world.records("decision")[0]["archived"], true);
}

#[test]
fn without_the_daemon_a_decision_is_queued_and_forget_is_not() {
    let world = World::new();
    let mut client = world.mcp(&world.repository("shop"));
    let error = failure(client.try_call("copilot.forget", json!({"matching": "plum-otter"})));
    assert_eq!([&error["kind"], &error["hint"]], ["daemon-down", "Run `ctxmgr start`."]);
    assert!(!world.home().queue().exists());

    let answer = client.call("copilot.decision", json!({"what": "Use SQLite", "why": "Small"}));
    assert_eq!(answer["queued"], true);
    world.start_daemon();
    world.wait_until_drained();
    assert_eq!(client.call("copilot.query", json!({}))["decisions"][0]["what"], "Use SQLite");
}
