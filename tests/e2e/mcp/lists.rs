//! The full tool list and the lean one.

use serde_json::{Value, json};

use super::{SAVE_CARD, SEARCH, failure};
use crate::support::{McpClient, World};

const GATEWAY: &str = "contextmanager_call";

fn lean(world: &World) -> McpClient {
    McpClient::connect(world.ctxmgr(&["mcp", "--tools", "lean"]).dir(world.repository("shop")))
}

#[test]
fn both_lists_are_small_and_fit_both_hosts() {
    let world = World::new();
    for (mut client, limit) in [(world.mcp(&world.user_home()), 12_000), (lean(&world), 3_000)] {
        let tools = client.tools();
        for tool in &tools {
            let name = tool["name"].as_str().unwrap();
            assert!("mcp__plugin_contextmanager_cm__".len() + name.len() <= 64, "{name}");
            assert_eq!(tool["inputSchema"]["type"], "object", "{name}");
        }
        let bytes = json!({"tools": tools}).to_string().len();
        assert!(bytes < limit, "the list has {bytes} bytes");
    }
}

#[test]
fn annotations_tell_reading_from_destroying() {
    let world = World::new();
    let tools = [world.mcp(&world.user_home()).tools(), lean(&world).tools()].concat();
    let annotations =
        |name: &str| &tools.iter().find(|t| t["name"] == name).unwrap()["annotations"];
    assert_eq!(annotations(SEARCH), &json!({"readOnlyHint": true}));
    assert_eq!(annotations(SAVE_CARD), &json!({"destructiveHint": false, "openWorldHint": false}));
    for name in ["contextmanager_update_project", "copilot.forget", "ctx", GATEWAY] {
        assert_eq!(annotations(name), &json!({"destructiveHint": true}), "{name}");
    }
}

#[test]
fn the_lean_list_leads_to_the_schema_of_every_other_tool() {
    let world = World::new();
    let mut client = lean(&world);
    let listed = client.tools();
    let unlisted = client.call(GATEWAY, json!({}))["tools"].take();
    for tool in world.mcp(&world.user_home()).tools() {
        let is_among = |tools: &[Value]| tools.iter().any(|each| each["name"] == tool["name"]);
        assert_ne!(is_among(&listed), is_among(unlisted.as_array().unwrap()), "{tool}");
        let described = client.call(GATEWAY, json!({"tool": tool["name"]}));
        assert_eq!(described["inputSchema"], tool["inputSchema"]);
    }
    assert_eq!(failure(client.try_call(GATEWAY, json!({"tool": "dance"})))["kind"], "not-found");
    let forget = json!({"tool": "copilot.forget", "arguments": {"id": "x"}});
    assert_eq!(failure(client.try_call(GATEWAY, forget))["kind"], "daemon-down");
}

#[test]
fn an_unlisted_tool_runs_directly_and_through_the_gateway() {
    let world = World::running();
    let mut client = lean(&world);
    let decision = |what: &str| json!({"what": what, "why": "Small"});
    client.call("copilot.decision", decision("Use SQLite"));
    client.call(GATEWAY, json!({"tool": "copilot.decision", "arguments": decision("Use WAL")}));
    let as_text = decision("Use FTS").to_string();
    client.call(GATEWAY, json!({"tool": "Copilot_Decision", "arguments": as_text}));
    assert_eq!(world.records("decision").len(), 3);
}

#[test]
fn cursor_is_shown_no_dot_and_can_call_what_it_is_shown() {
    let world = World::running();
    let server = world.ctxmgr(&["mcp", "--host", "cursor"]).dir(world.repository("shop"));
    let mut client = McpClient::connect(server);
    let names = json!(client.tools().iter().map(|tool| &tool["name"]).collect::<Vec<_>>());
    assert!(!names.to_string().contains('.') && names.to_string().contains("copilot_resume"));
    assert!(client.call("copilot_resume", json!({})).is_object());
}
