//! Payloads recorded from the real hosts, and the replies that those hosts accept.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::agent::merged;
use crate::support::fixtures::recording;
use crate::support::stored::{assert_fields, column};

const FAILED_OUTPUT: &str = "running 3 tests\nerror: test cart_total failed";
const CLAUDE_FORMAT: &str = "copilot-claude-format";

/// Plays (event, recording, what is stored or null) and expects one ended session of `origin`.
fn replay(host: &str, dialect: &str, origin: &str, steps: &[(&str, &str, Value)]) {
    let world = World::running();
    let shop = world.repository("shop");
    world.keep_all_output();
    let first = recording(dialect, steps[0].1, &shop);
    let session = first.get("session_id").unwrap_or(&first["sessionId"]);
    for (event, name, _) in steps {
        // Some events were recorded in another run, and so in another session.
        let mut payload = recording(dialect, name, &shop);
        if payload.get("parentAgentId").or(payload.get("parent_agent_id")).is_none() {
            let key = if payload.get("sessionId").is_some() { "sessionId" } else { "session_id" };
            payload[key] = session.clone();
        }
        assert_eq!(world.patient_hook(host, event).stdin(payload.to_string()).json(), json!({}));
    }
    let expected: Vec<&Value> = steps.iter().map(|step| &step.2).filter(|e| !e.is_null()).collect();
    let events = world.events();
    assert_eq!(events.len(), expected.len(), "{events:#?}");
    for (event, expected) in events.iter().zip(expected) {
        assert_fields(event, expected.clone());
        assert_fields(event, json!({"sessionId": session, "origin": origin, "project": "shop"}));
    }
    let listed = world.operate(&shop, "list-sessions", json!({}));
    assert_eq!(listed["count"], 1);
    assert_fields(&listed["sessions"][0], json!({"status": "ended", "origin": origin}));
    assert_eq!(listed["sessions"][0]["label"], events[1]["text"]);
    assert_eq!(world.git(&shop, &["status", "--porcelain", "--ignored"]), "");
}

#[test]
#[rustfmt::skip]
fn every_claude_code_event_is_captured() {
    let agent = "a0e9eb946ac0f83d8";
    replay("claude-code", "claude-code", "claude-code-plugin", &[
        ("SessionStart", "session-start.startup", json!({"type": "session-start", "source": "startup"})),
        ("UserPromptSubmit", "user-prompt-submit", json!({"type": "prompt", "text": "Fix the cart total."})),
        ("PreToolUse", "pre-tool-use.shell-ok", json!({"type": "tool-start", "tool": "Bash"})),
        ("PostToolUse", "post-tool-use.shell-ok", json!({"output": "test result: ok. 3 passed", "failed": null})),
        ("PostToolUse", "post-tool-use.shell-no-match", json!({"type": "tool-end", "failed": null})),
        ("PostToolUseFailure", "post-tool-use-failure.shell-exit-3", json!({"failed": true, "exitCode": 3})),
        ("PostToolUseFailure", "post-tool-use-failure.read-missing", json!({"failed": true, "exitCode": null})),
        ("PostToolUse", "post-tool-use.shell-ok.in-subagent", json!({"type": "tool-end", "subagent": agent})),
        ("SubagentStop", "subagent-stop", json!({"subagent": agent, "response": "Subagent report: one file found."})),
        ("Notification", "notification", Value::Null),
        ("Stop", "stop", json!({"type": "stop", "response": "The cart total now includes tax."})),
        ("StopFailure", "stop-failure", json!({"type": "error", "message": "API Error: 400 Scripted model error."})),
        ("PreCompact", "pre-compact.manual", json!({"type": "pre-compact"})),
        ("SubagentStop", "subagent-stop.internal", Value::Null),
        ("PostCompact", "post-compact.manual", json!({"type": "post-compact"})),
        ("SessionEnd", "session-end.other", json!({"type": "session-end", "reason": "other"})),
    ]);
}

#[test]
#[rustfmt::skip]
fn every_copilot_event_is_captured() {
    let agent = "98159c67-3033-4f36-880a-09932c6eb83d";
    replay("copilot-cli", "copilot-cli", "copilot-cli-plugin", &[
        ("sessionStart", "session-start.new", json!({"type": "session-start"})),
        ("userPromptSubmitted", "user-prompt-submitted", json!({"text": "Fix the cart total."})),
        ("preToolUse", "pre-tool-use.shell-ok", json!({"type": "tool-start", "tool": "bash"})),
        ("postToolUse", "post-tool-use.shell-ok", json!({"failed": null, "exitCode": 0})),
        ("postToolUse", "post-tool-use.shell-exit-3", json!({"failed": true, "exitCode": 3, "output": FAILED_OUTPUT})),
        ("postToolUseFailure", "post-tool-use-failure.read-missing", json!({"failed": true})),
        ("userPromptSubmitted", "user-prompt-submitted.in-subagent", json!({"subagent": agent})),
        ("postToolUse", "post-tool-use.shell-ok.in-subagent", json!({"subagent": agent})),
        ("agentStop", "agent-stop.in-subagent", Value::Null),
        ("subagentStop", "subagent-stop", json!({"subagent": agent, "response": "Subagent report: one file found."})),
        ("agentStop", "agent-stop", json!({"type": "stop", "subagent": null})),
        ("errorOccurred", "error-occurred", json!({"type": "error"})),
        ("preCompact", "pre-compact.manual", json!({"type": "pre-compact"})),
        ("sessionEnd", "session-end.complete", json!({"type": "session-end", "reason": "complete"})),
    ]);
}

#[test]
#[rustfmt::skip]
fn copilot_in_claude_format_is_copilot_whichever_host_the_hook_file_names() {
    let agent = "c6572e03-f6c6-4f7a-8da1-2cca67290bb9";
    for host in ["copilot-cli", "claude-code"] {
        replay(host, CLAUDE_FORMAT, "copilot-cli-plugin", &[
            ("SessionStart", "session-start.new", json!({"type": "session-start"})),
            ("UserPromptSubmit", "user-prompt-submit", json!({"text": "Fix the cart total."})),
            ("PreToolUse", "pre-tool-use.shell-ok", json!({"type": "tool-start"})),
            ("PostToolUse", "post-tool-use.shell-ok", json!({"output": "test result: ok. 3 passed"})),
            ("PostToolUse", "post-tool-use.shell-exit-3", json!({"failed": true, "exitCode": 3})),
            ("PostToolUseFailure", "post-tool-use-failure.read-missing", json!({"failed": true})),
            ("PostToolUse", "post-tool-use.shell-ok.in-subagent", json!({"subagent": agent})),
            ("Stop", "stop.in-subagent", Value::Null),
            ("SubagentStop", "subagent-stop", json!({"type": "stop", "subagent": agent})),
            ("Stop", "stop", json!({"type": "stop", "subagent": null})),
            ("SessionEnd", "session-end.complete", json!({"type": "session-end"})),
        ]);
    }
}

#[test]
fn context_comes_in_the_dialect_of_the_host_that_sent_the_payload() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Money", "Amounts are integer cents.", json!({"pinned": true}));
    let reply = |host, event, dialect, name| {
        let payload = recording(dialect, name, &shop).to_string();
        world.patient_hook(host, event).stdin(payload).exits(0).answer()
    };
    let claude = reply("claude-code", "SessionStart", "claude-code", "session-start.startup");
    assert_eq!(claude["hookSpecificOutput"]["hookEventName"], "SessionStart");
    // Copilot's first prompt may come before its session start.
    let own = reply("copilot-cli", "userPromptSubmitted", "copilot-cli", "user-prompt-submitted");
    let borrowed = reply("claude-code", "SessionStart", CLAUDE_FORMAT, "session-start.new");
    for output in [&claude["hookSpecificOutput"], &own, &borrowed] {
        assert!(output["additionalContext"].to_string().contains("integer cents"), "{output}");
    }
    let late = reply("copilot-cli", "sessionStart", "copilot-cli", "session-start.new");
    assert!(!late.to_string().contains("integer cents"), "{late}");
}

#[test]
fn a_pre_tool_reply_neither_rewrites_nor_grants() {
    let world = World::running();
    let shop = world.repository("shop");
    for subject in ["Rounding", "Rates", "Exemptions"] {
        let note = json!({"subject": subject, "insight": "tax", "relatedFiles": ["src/tax.rs"]});
        world.operate(&shop, "learn-working-note", note);
    }
    let call = json!({"tool_name": "Read", "tool_input": {"file_path": shop.join("src/tax.rs")}});
    let reply = world.agent("s", &shop).send("PreToolUse", call).to_string();
    for key in ["updatedInput", "modifiedArgs", "permissionDecision", "\"decision\""] {
        assert!(!reply.contains(key), "{reply}");
    }
}

#[test]
fn a_host_without_session_ids_gets_one_for_each_folder_until_the_session_ends() {
    let world = World::running();
    let (shop, blog) = (world.repository("shop"), world.repository("blog"));
    let (start, stop, end) = ("sessionStart", "agentStop", "sessionEnd");
    for (event, cwd) in
        [(start, &shop), (start, &blog), (stop, &shop), (end, &shop), (start, &shop)]
    {
        world.patient_hook("copilot-cli", event).stdin(json!({"cwd": cwd}).to_string()).json();
    }
    let ids = column(&world.events(), "sessionId");
    let same_as_first: Vec<bool> = ids.iter().map(|id| *id == ids[0]).collect();
    assert_eq!(same_as_first, [true, false, true, true, false]);
}

#[test]
fn two_hook_files_store_an_event_once_and_three_failures_stay_three() {
    let world = World::new();
    let shop = world.repository("shop");
    let own = ("copilot-cli", "postToolUse", "copilot-cli");
    let borrowed = ("claude-code", "PostToolUse", CLAUDE_FORMAT);
    for (host, event, dialect) in [own, borrowed, own, own, borrowed, borrowed, own, borrowed] {
        let payload = recording(dialect, "post-tool-use.shell-exit-3", &shop);
        let payload = merged(payload, json!({"session_id": "s", "sessionId": "s"}));
        world.hook(host, event).stdin(payload.to_string()).json();
    }
    // The last two are too far apart to be one event.
    world.set_queued_times(&[0, 10, 20, 30, 40, 50, 10_000, 13_000]);
    world.start_daemon();
    assert_eq!(world.events().len(), 3 + 2);
}
