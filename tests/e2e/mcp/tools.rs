//! What the tools answer, and on whose behalf.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{GET_CARD, SAVE_CARD, SEARCH, card, failure};
use crate::support::{McpClient, World, json_lines};

/// Calls and results recorded from the MCP server of ContextManager 2.13.
const RECORDED: &str = include_str!("../../fixtures/compat/tool-results.jsonl");

#[track_caller]
fn assert_has_shape(actual: &Value, recorded: &Value, path: &str) {
    let same_type = std::mem::discriminant(actual) == std::mem::discriminant(recorded);
    assert!(same_type || recorded.is_null(), "{path} is {actual}, and was {recorded}");
    for (key, value) in recorded.as_object().into_iter().flatten() {
        assert_has_shape(&actual[key], value, &format!("{path}.{key}"));
    }
    for (index, value) in recorded.as_array().into_iter().flatten().enumerate() {
        assert_has_shape(&actual[index], value, &format!("{path}[{index}]"));
    }
}

#[test]
fn recorded_calls_get_the_recorded_keys() {
    let world = World::running();
    let mut client = world.mcp(&world.repository("shop"));
    let mut called = BTreeSet::new();
    for recorded in json_lines(RECORDED) {
        let tool = recorded["tool"].as_str().unwrap();
        let result = client.try_call(tool, recorded["arguments"].clone());
        assert_eq!(result["isError"], recorded["isError"], "{tool}: {result}");
        assert_has_shape(&result["structuredContent"], &recorded["structuredContent"], tool);
        assert_eq!(result["content"][0]["text"], result["structuredContent"].to_string());
        called.insert(tool.to_owned());
    }
    assert_eq!(called.len(), 11);
}

#[test]
fn a_project_is_renamed_and_a_session_bound_to_it() {
    let world = World::running();
    let prompt = json!({"session_id": "s1", "cwd": world.user_home(), "prompt": "Hello"});
    world.hook("claude-code", "UserPromptSubmit").stdin(prompt.to_string()).ok();
    world.wait_until_drained();
    let mut client = world.mcp(&world.repository("shop"));
    client.call(SAVE_CARD, card("Tax"));

    let rename = json!({"project": "shop", "newName": "store"});
    assert_eq!(client.call("contextmanager_rename_project", rename)["project"]["name"], "store");
    client.call("contextmanager_bind_session", json!({"sessionId": "s1", "project": "store"}));
    let listed = client.call("contextmanager_list_sessions", json!({"status": "bound"}));
    let session = &listed["sessions"][0];
    assert_eq!([&session["sessionId"], &session["projectName"]], ["s1", "store"]);
}

#[test]
fn seven_saves_sent_without_waiting_are_seven_cards() {
    let world = World::running();
    let mut client = world.mcp(&world.repository("shop"));
    let sent: Vec<u64> =
        (0..7).map(|n| client.send_call(SAVE_CARD, card(&format!("N{n}")))).collect();
    for id in sent {
        assert!(client.response(id)["result"]["structuredContent"]["cardId"].is_string());
    }
    assert_eq!((world.records("card").len(), world.records("project").len()), (7, 1));
}

#[test]
fn bad_arguments_are_refused_by_name_and_never_queued() {
    let world = World::new();
    let mut client = world.mcp(&world.user_home());
    let convention = json!({"category": "taste", "title": "x", "content": "y"});
    for (tool, arguments, kind, cause) in [
        (SAVE_CARD, json!({"title": "x"}), "invalid-input", "content"),
        (SAVE_CARD, json!({"title": "x", "content": "y".repeat(2 << 20)}), "too-large", "limit"),
        (SEARCH, json!({"query": "x", "limit": 51}), "invalid-input", "limit"),
        (GET_CARD, Value::Null, "invalid-input", "title"),
        ("contextmanager_learn_convention", convention, "invalid-input", "pitfalls"),
    ] {
        let error = failure(client.try_call(tool, arguments));
        assert_eq!(error["kind"], kind, "{error}");
        assert!(
            error["message"].as_str().unwrap().contains(cause) && error["hint"] != "",
            "{error}"
        );
    }
    assert!(!world.home().queue().exists());
}

#[test]
fn on_claude_code_the_call_id_outranks_a_stale_session_variable() {
    let world = World::running();
    let shop = world.repository("shop");
    let server = world.ctxmgr(&["mcp"]).env("CLAUDE_PROJECT_DIR", &shop);
    let mut client = McpClient::connect(server.env("CLAUDE_CODE_SESSION_ID", "first"));
    client.call(SAVE_CARD, card("Before"));

    let announced = json!({
        "session_id": "after-clear",
        "cwd": shop,
        "tool_name": format!("mcp__plugin_contextmanager_cm__{SAVE_CARD}"),
        "tool_use_id": "toolu_1",
    });
    world.hook("claude-code", "PreToolUse").stdin(announced.to_string()).ok();
    world.wait_until_drained();
    let meta = json!({"claudecode/toolUseId": "toolu_1"});
    client.request(
        "tools/call",
        json!({"name": SAVE_CARD, "arguments": card("After"), "_meta": meta}),
    );

    for (title, session) in [("Before", "first"), ("After", "after-clear")] {
        let found = client.call(GET_CARD, json!({"title": title}));
        let saved = [&found["projectName"], &found["card"]["origin"], &found["card"]["sessionId"]];
        assert_eq!(saved, ["shop", "claude-code-plugin", session]);
    }
}

#[test]
fn on_copilot_cli_the_session_tells_the_project() {
    let world = World::running();
    let plugin = world.repository("plugin");
    let server = world.ctxmgr(&["mcp", "--host", "copilot-cli"]).dir(&plugin);
    let server = server.env("PLUGIN_ROOT", &plugin).env("COPILOT_AGENT_SESSION_ID", "c1");
    let mut client = McpClient::connect(server);
    let start = json!({"sessionId": "c1", "timestamp": 1, "cwd": world.repository("shop")});
    world.hook("copilot-cli", "sessionStart").stdin(start.to_string()).ok();
    world.wait_until_drained();

    assert_eq!(client.call(SAVE_CARD, card("Tax"))["projectName"], "shop");
    let saved = client.call(GET_CARD, json!({"title": "Tax"}))["card"].take();
    assert_eq!([&saved["origin"], &saved["sessionId"]], ["copilot-cli-plugin", "c1"]);
    assert_eq!(world.records("project").len(), 1);
}
