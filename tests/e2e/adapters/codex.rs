use serde_json::{Value, json};

use super::{GOAL, shop};
use crate::support::agent::merged;
use crate::support::fixtures::{fixture, recording};
use crate::support::player::Host::Codex;
use crate::support::stored::{assert_fields, assert_mentions, column};
use crate::support::transcript::append;

#[test]
#[rustfmt::skip]
fn every_recorded_event_is_captured() {
    let (world, shop) = shop();
    let transcript = world.file("rollout-1.jsonl", fixture("transcripts/codex.jsonl"));
    let steps = [
        ("session-start.startup", json!({"type": "session-start", "process": null})),
        ("user-prompt-submit", json!({"text": "Fix the cart total.", "process": null})),
        ("pre-tool-use.shell-ok", json!({"type": "tool-start", "tool": "Bash"})),
        ("post-tool-use.shell-ok", json!({"exitCode": 0, "failed": null})),
        ("post-tool-use.shell-exit-3", json!({"exitCode": 3, "failed": true})),
        ("post-tool-use.write", json!({"exitCode": 0})),
        ("post-tool-use.edit", json!({"exitCode": 0})),
        ("post-tool-use.todo", json!({"tool": "update_plan"})),
        ("permission-request", Value::Null),
        ("post-tool-use.mcp", json!({"type": "tool-end", "input": null, "output": null})),
        ("user-prompt-submit.in-subagent", json!({"subagent": "01a2acab-c7c5-7f72-bc5a-048a596640f3"})),
        ("subagent-stop", json!({"response": "Subagent report: one file found."})),
        ("stop", json!({"response": "The cart total now includes tax."})),
        ("pre-compact.auto", json!({"type": "pre-compact"})),
        ("post-compact.auto", json!({"type": "post-compact"})),
        ("session-end.other", json!({"type": "session-end"})),
    ];
    for (name, _) in &steps {
        let payload = merged(recording("codex", name, &shop), json!({"session_id": "s", "transcript_path": transcript}));
        let hook = world.patient_hook("codex", payload["hook_event_name"].as_str().unwrap());
        assert_eq!(hook.stdin(payload.to_string()).json(), json!({}), "{name}");
    }
    let (events, expected) = (world.events(), steps.map(|step| step.1));
    assert_eq!(events.len(), expected.len() - 1);
    for (event, expected) in events.iter().zip(expected.into_iter().filter(|e| !e.is_null())) {
        assert_fields(event, merged(expected, json!({"origin": "codex-plugin"})));
    }
    let kinds = column(&world.timeline(&shop, json!({})), "type");
    assert_eq!(kinds, ["bash_success", "bash_failure", "file_write", "file_edit", "todo_update"]);
    assert_eq!(world.replies().len(), 2);
}

#[test]
fn the_exit_code_is_that_of_the_call_however_much_follows_it() {
    let (world, shop) = shop();
    let agent = world.player(Codex, "s", &shop);
    let output = "x".repeat(100_000);
    agent.complete(json!({"id": "call_0", "exit_code": 7, "aggregated_output": output}));
    agent.complete(json!({"id": "call_01", "exit_code": 0, "aggregated_output": output}));
    append(&agent.transcript, "{\"call_id\": \"call_0\"}\n{\"torn\": \"call_0\"");
    agent.use_tool("Bash", json!({"command": "./deploy.sh"}), "");
    assert_fields(world.events().last().unwrap(), json!({"exitCode": 7, "failed": true}));
}

#[test]
fn without_a_transcript_a_test_is_judged_by_its_output() {
    let (world, shop) = shop();
    let agent = world.player(Codex, "s", &shop);
    std::fs::remove_file(&agent.transcript).unwrap();
    for output in ["test result: FAILED. 2 passed; 1 failed", "test result: ok. 3 passed; 0 failed"]
    {
        agent.use_tool("Bash", json!({"command": "cargo test"}), output);
    }
    assert_eq!(column(&world.timeline(&shop, json!({})), "type"), ["test_fail", "test_pass"]);
}

#[test]
fn the_late_start_event_of_a_compaction_repeats_nothing() {
    let (world, shop) = shop();
    let agent = world.player(Codex, "s", &shop);
    let restart = || agent.send("SessionStart", json!({"source": "compact"}));
    agent.prompt(GOAL);
    agent.edit("src/cart.rs", "1", "2");
    agent.compact();
    assert_mentions(&agent.run("ls", "", 0), &[GOAL]);
    assert_eq!(restart(), "");

    agent.compact();
    assert_mentions(&restart(), &[GOAL]);
    assert_eq!(agent.prompt("Go on."), "");
}
