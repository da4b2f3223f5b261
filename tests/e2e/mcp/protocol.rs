//! Handshakes and the framing of messages.

use ctxmgr_core::catalogue::{INSTRUCTIONS, Listed, TOOLS};
use serde_json::{Value, json};

use super::{GET_CARD, SAVE_CARD, card, newest_protocol};
use crate::support::{McpClient, World, json_lines};

fn listed_count() -> usize {
    TOOLS.iter().filter(|tool| matches!(tool.listed, Listed::Full | Listed::Both)).count()
}

#[test]
fn tools_are_listed_in_every_protocol_version_without_touching_the_daemon() {
    let world = World::new().with_autostart();
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut client = McpClient::spawn(world.ctxmgr(&["mcp"]));
        let server = client.initialize(version);
        assert_eq!([&server["protocolVersion"], &server["instructions"]], [version, INSTRUCTIONS]);
        assert_eq!(client.tools().len(), listed_count());
        assert!(client.close().success());
    }
    assert!(!world.home().root().exists());
}

#[test]
fn discovery_leads_to_either_lifecycle() {
    let world = World::running();
    let discovered = || {
        let mut client = McpClient::spawn(world.ctxmgr(&["mcp"]));
        let server = client.request("server/discover", newest_protocol());
        assert!(server["supportedVersions"].as_array().unwrap().contains(&json!("2026-07-28")));
        assert_eq!(server["instructions"], INSTRUCTIONS);
        client
    };
    assert!(discovered().close().success());

    let mut older = discovered();
    older.initialize("2025-11-25");
    assert_eq!(older.tools().len(), listed_count());

    let mut call = newest_protocol();
    call["name"] = json!("contextmanager_list_projects");
    assert_eq!(discovered().request("tools/call", call)["structuredContent"]["count"], 0);
}

#[test]
fn bad_messages_are_refused_and_the_server_goes_on() {
    let world = World::new();
    let mut client = McpClient::spawn(world.ctxmgr(&["mcp"]));
    client.send_line("hello?");
    client.initialize("2025-11-25");
    for line in [&b""[..], b"{", b"[]", b"\xFF\x00", br#"{"jsonrpc":"2.0","method":"$/other"}"#] {
        client.send_line(line);
    }
    client.send_line(r#"{"jsonrpc":"2.0","id":"cut","method":"tools/call","params":{"na"#);
    assert_eq!(client.response("cut")["error"]["code"], -32600);

    let huge = client.send_call(SAVE_CARD, json!({"title": "x", "content": "x".repeat(17 << 20)}));
    assert!(client.response(huge)["error"]["message"].as_str().unwrap().contains("16 MiB"));
    let unknown = client.send_call("contextmanager_nothing", json!({}));
    assert_eq!(client.response(unknown)["error"]["code"], -32602);
    let unknown = client.send("no/such", json!({}));
    assert_eq!(client.response(unknown)["error"]["code"], -32601);
    assert_eq!(client.tools().len(), listed_count());
}

#[test]
fn text_cut_inside_a_character_is_repaired_and_saved() {
    let world = World::running();
    let mut client = world.mcp(&world.repository("shop"));
    let params = json!({"name": SAVE_CARD, "arguments": {"title": "Cut", "content": "Smile HALF"}});
    let request = json!({"jsonrpc": "2.0", "id": "half", "method": "tools/call", "params": params});
    client.send_line(request.to_string().replace("HALF", r"\ud83d"));
    assert_eq!(client.response("half")["result"]["isError"], false);
    assert_eq!(client.call(GET_CARD, json!({"title": "Cut"}))["card"]["content"], "Smile \u{FFFD}");
}

#[test]
fn piped_requests_are_all_answered_before_it_exits() {
    let world = World::running();
    let request = |id: usize| {
        let mut params = newest_protocol();
        params["name"] = json!(SAVE_CARD);
        params["arguments"] = card(&format!("Card {id}"));
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}).to_string()
    };
    let script = (0..50).map(request).collect::<Vec<_>>().join("\n");
    let output = world.ctxmgr(&["mcp"]).dir(world.repository("shop")).stdin(script).ok();
    let answers = json_lines(&output);
    assert_eq!(answers.iter().filter(|a| a["result"]["isError"] == false).count(), 50, "{output}");
    world.wait_until_drained();
    assert_eq!(world.records("card").len(), 50);
    assert_eq!(world.ctxmgr(&["mcp"]).ok(), "");
}

/// What the server prints for these lines, after a handshake in the version that has batches.
fn answers_to(lines: &[Value]) -> Vec<Value> {
    let client = json!({"name": "script", "version": "1"});
    let params = json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client});
    let opening = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}),
        json!([{"jsonrpc": "2.0", "method": "notifications/initialized"}]),
    ];
    let input: String = opening.iter().chain(lines).map(|line| format!("{line}\n")).collect();
    json_lines(&World::new().ctxmgr(&["mcp"]).stdin(input).ok()).split_off(1)
}

/// An answer's id, which must be there, and its error code. A batch gives a sorted list of them.
fn outcome(answer: &Value) -> Value {
    let Value::Array(batch) = answer else {
        return json!({"id": answer.get("id").expect("an id"), "code": answer["error"]["code"]});
    };
    let mut outcomes: Vec<_> = batch.iter().map(outcome).collect();
    outcomes.sort_by_key(|it| it["id"].as_u64());
    outcomes.into()
}

#[test]
fn a_batch_is_answered_as_one() {
    let request = |id: u64, method: &str| json!({"jsonrpc": "2.0", "id": id, "method": method});
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let batch = json!([request(2, "ping"), notice, request(3, "tools/list"), {"id": 4}, 7]);
    let expected = json!([
        {"id": null, "code": -32600},
        {"id": 2, "code": null},
        {"id": 3, "code": null},
        {"id": 4, "code": -32600},
    ]);
    assert_eq!(Vec::from_iter(answers_to(&[batch]).iter().map(outcome)), [expected]);
}

#[test]
fn a_batch_without_a_request_is_refused_with_a_null_id() {
    let bad_notice = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": 1});
    let batches = [json!([]), json!([1]), json!([bad_notice]), json!([[], null, {"method": 1}])];
    let refused = json!({"id": null, "code": -32600});
    let expected = [refused.clone(), json!([refused]), json!([refused, refused, refused])];
    assert_eq!(Vec::from_iter(answers_to(&batches).iter().map(outcome)), expected);
}
