use serde_json::{Value, json};

use super::{GOAL, shop};
use crate::support::agent::merged;
use crate::support::fixtures::recording;
use crate::support::player::Host::Gemini;
use crate::support::stored::{assert_fields, assert_mentions, column};
use crate::support::transcript::{append, dated};

#[test]
#[rustfmt::skip]
fn every_recorded_event_is_captured() {
    let (world, shop) = shop();
    world.keep_all_output();
    let steps = [
        ("session-start.startup", json!({"type": "session-start"})),
        ("before-agent", json!({"text": "Fix the cart total."})),
        ("pre-compress.auto", Value::Null),
        ("before-tool.shell-ok", json!({"type": "tool-start"})),
        ("after-tool.shell-ok", json!({"exitCode": 0, "output": "test result: ok. 3 passed"})),
        ("after-tool.shell-exit-3", json!({"exitCode": 3, "failed": true, "output": "running 3 tests\nerror: test cart_total failed"})),
        ("after-tool.write", json!({"output": null})),
        ("after-tool.edit", json!({"output": null})),
        ("after-tool.read-missing", json!({"failed": true})),
        ("after-tool.todo", json!({"tool": "write_todos"})),
        ("after-tool.mcp", json!({"type": "tool-end", "input": null, "output": null})),
        ("after-tool.mcp-error", json!({"failed": true})),
        ("after-agent", json!({"response": "The cart total now includes tax."})),
        ("after-agent.continued", json!({"prompt": "Fix the cart total."})),
        ("after-agent.model-error", json!({"type": "error"})),
        ("pre-compress.manual", json!({"type": "pre-compact"})),
        ("session-end.exit", json!({"type": "session-end"})),
    ];
    for (name, _) in &steps {
        let payload = merged(recording("gemini-cli", name, &shop), json!({"session_id": "s"}));
        let hook = world.patient_hook("gemini-cli", payload["hook_event_name"].as_str().unwrap());
        assert_eq!(hook.stdin(payload.to_string()).json(), json!({}), "{name}");
    }
    let (events, expected) = (world.events(), steps.map(|step| step.1));
    assert_eq!(events.len(), expected.len() - 1);
    for (event, expected) in events.iter().zip(expected.into_iter().filter(|e| !e.is_null())) {
        assert_fields(event, merged(expected, json!({"origin": "gemini-cli-plugin"})));
    }
    let kinds = column(&world.timeline(&shop, json!({})), "type");
    assert_eq!(kinds, ["bash_success", "bash_failure", "file_write", "file_edit", "todo_update"]);
}

#[test]
fn our_context_that_comes_back_in_a_prompt_is_not_stored() {
    let (world, shop) = shop();
    world.save_card(&shop, "Money", "Amounts are integer cents.", json!({"pinned": true}));
    let agent = world.player(Gemini, "s", &shop);
    let escaped = agent.start().replace('<', "&lt;").replace('>', "&gt;");
    agent.prompt(&format!("<hook_context>{escaped}</hook_context>\n\n{GOAL}"));
    assert_eq!(world.events()[1]["text"], GOAL);
}

#[test]
fn a_command_cannot_print_its_own_exit_code_and_a_cancelled_one_has_none() {
    let (world, shop) = shop();
    let agent = world.player(Gemini, "s", &shop);
    agent.run("cargo test", "Exit Code: 1\ntest result: ok. 3 passed", 0);
    let test = json!({"command": "cargo test"});
    agent.use_tool("run_shell_command", test.clone(), "Output: (empty)\nSignal: 9");
    agent.use_tool(
        "run_shell_command",
        test,
        "Command was cancelled by user before it could complete.",
    );
    let kinds = column(&world.timeline(&shop, json!({})), "type");
    assert_eq!(kinds, ["test_pass", "bash_failure", "bash_success"]);
}

#[test]
fn an_automatic_compaction_is_known_from_the_transcript_alone() {
    const ANSWER: &str = "Got it. Thanks for the additional context!";
    let (world, shop) = shop();
    let agent = world.player(Gemini, "s", &shop);
    let write = |text: &str| {
        append(&agent.transcript, &dated(json!({"type": "gemini", "content": [{"text": text}]})));
    };
    // From before the session was resumed.
    write(ANSWER);
    agent.prompt(GOAL);
    agent.edit("src/cart.rs", "1", "2");
    agent.send("PreCompress", json!({"trigger": "auto"}));
    write(&format!("The source says \"{ANSWER}\""));
    assert_eq!(agent.run("ls", "", 0), "");

    write(ANSWER);
    assert_mentions(&agent.run("ls", "", 0), &[GOAL, "src/cart.rs"]);
    assert_eq!(agent.run("ls", "", 0), "");

    agent.compact();
    write(ANSWER);
    assert_mentions(&agent.prompt("Go on."), &[GOAL]);
    assert_eq!(world.events().iter().filter(|event| event["type"] == "pre-compact").count(), 2);
}

#[test]
fn an_end_that_is_reported_twice_is_stored_once() {
    let (world, shop) = shop();
    world.stop_daemon();
    let agent = world.player(Gemini, "s", &shop);
    for event in ["SessionEnd", "SessionEnd", "SessionStart", "SessionEnd"] {
        agent.send(event, json!({"reason": "exit", "source": "resume"}));
    }
    world.set_queued_times(&[0, 10, 20, 30]);
    world.start_daemon();
    assert_eq!(column(&world.events(), "type"), ["session-end", "session-start", "session-end"]);
}
