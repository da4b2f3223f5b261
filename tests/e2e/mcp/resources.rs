//! The `copilot://` resources and their notifications.

use serde_json::{Value, json};

use super::{in_session, newest_protocol};
use crate::support::{McpClient, World};

const PULSE: &str = "copilot://pulse";
const TIMELINE: &str = "copilot://timeline";
const DECISIONS: &str = "copilot://decisions";
const SNAPSHOT: &str = "copilot://snapshot/latest";

#[track_caller]
fn read(client: &mut McpClient, uri: &str) -> Value {
    let content = &client.request("resources/read", json!({"uri": uri}))["contents"][0];
    assert_eq!([&content["uri"], &content["mimeType"]], [uri, "application/json"]);
    serde_json::from_str(content["text"].as_str().unwrap()).unwrap()
}

/// The parameters of the next notification, which must be a `method`.
#[track_caller]
fn notification(client: &mut McpClient, method: &str) -> Value {
    let mut message = client.response(Value::Null);
    assert_eq!(message["method"], format!("notifications/{method}"), "{message}");
    message["params"].take()
}

#[track_caller]
fn next_update(client: &mut McpClient) -> Value {
    notification(client, "resources/updated")["uri"].take()
}

#[test]
fn listing_needs_no_daemon_and_reading_does() {
    let world = World::new().with_autostart();
    let listed = world.mcp(&world.user_home()).request("resources/list", json!({}));
    let uris: Vec<_> = listed["resources"].as_array().unwrap().iter().map(|r| &r["uri"]).collect();
    assert_eq!(uris, [PULSE, TIMELINE, DECISIONS, SNAPSHOT]);
    assert!(!world.home().root().exists());

    let world = World::new();
    let mut client = world.mcp(&world.user_home());
    let down = client.send("resources/read", json!({"uri": PULSE}));
    assert!(client.response(down)["error"]["message"].as_str().unwrap().contains("ctxmgr start"));
    for method in ["resources/read", "resources/subscribe"] {
        let unknown = client.send(method, json!({"uri": "copilot://weather"}));
        assert_eq!(client.response(unknown)["error"]["code"], -32002);
    }
}

#[test]
fn each_resource_holds_its_part_of_the_project() {
    let world = World::running();
    let shop = world.repository("shop");
    let mut unknown_session = world.mcp(&shop);
    assert_eq!(read(&mut unknown_session, SNAPSHOT), Value::Null);
    assert_eq!(read(&mut unknown_session, DECISIONS), json!({"decisions": []}));

    let [mut mine, mut theirs] = ["s1", "s2"].map(|id| in_session(&world, &shop, id));
    mine.call("copilot.timeline_event", json!({"summary": "Mine"}));
    theirs.call("copilot.timeline_event", json!({"summary": "Theirs"}));
    let summaries = |client: &mut McpClient| -> Value {
        let timeline = read(client, TIMELINE);
        timeline["events"].as_array().unwrap().iter().map(|e| e["summary"].clone()).collect()
    };
    assert_eq!(summaries(&mut mine), json!(["Mine"]));
    assert_eq!(summaries(&mut unknown_session), json!(["Theirs", "Mine"]));

    for number in 0..21 {
        theirs.call("copilot.decision", json!({"what": format!("Rule {number}"), "why": "Law"}));
    }
    assert_eq!(read(&mut mine, DECISIONS)["decisions"].as_array().unwrap().len(), 20);
    mine.call("copilot.snapshot", json!({"workingOn": "Tax"}));
    assert_eq!(read(&mut mine, SNAPSHOT)["workingOn"], "Tax");
    assert_eq!(read(&mut mine, PULSE)["project"], "shop");
}

#[test]
fn a_subscriber_hears_only_of_what_changed_and_only_until_it_unsubscribes() {
    let world = World::running();
    let shop = world.repository("shop");
    let edit = json!({"session_id": "s1", "cwd": shop, "tool_name": "Write", "tool_input": {"file_path": "tax.rs"}});
    world.hook("claude-code", "PostToolUse").stdin(edit.to_string()).ok();
    let mut client = in_session(&world, &shop, "s1");
    assert_eq!(read(&mut client, SNAPSHOT)["automatic"], true);
    for uri in [DECISIONS, SNAPSHOT, TIMELINE, TIMELINE] {
        client.request("resources/subscribe", json!({"uri": uri}));
    }
    world.ctxmgr(&["timeline", "add", "Elsewhere"]).dir(world.repository("blog")).ok();
    world.ctxmgr(&["decisions", "add", "Use SQLite", "--why", "Small"]).dir(&shop).ok();
    assert_eq!(next_update(&mut client), DECISIONS);

    for uri in [DECISIONS, TIMELINE] {
        client.request("resources/unsubscribe", json!({"uri": uri}));
    }
    world.ctxmgr(&["decisions", "add", "Use WAL", "--why", "Fast"]).dir(&shop).ok();
    client.call("copilot.snapshot", json!({"workingOn": "Tax"}));
    assert_eq!(next_update(&mut client), SNAPSHOT);
    assert!(client.close().success());
}

#[test]
fn a_subscription_outlives_daemons() {
    let world = World::new();
    let shop = world.repository("shop");
    let mut client = world.mcp(&shop);
    client.request("resources/subscribe", json!({"uri": DECISIONS}));
    for what in ["Use SQLite", "Use WAL"] {
        world.ctxmgr(&["decisions", "add", what, "--why", "Small"]).dir(&shop).ok();
        world.start_daemon();
        assert_eq!(next_update(&mut client), DECISIONS);
        while read(&mut client, DECISIONS)["decisions"][0]["what"] != what {
            assert_eq!(next_update(&mut client), DECISIONS);
        }
        world.kill_daemon();
    }
}

#[test]
fn the_newest_protocol_listens_until_the_input_ends() {
    let world = World::running();
    let shop = world.repository("shop");
    let mut client = McpClient::spawn(world.ctxmgr(&["mcp"]).dir(&shop));
    let mut params = newest_protocol();
    params["notifications"] =
        json!({"resourceSubscriptions": [DECISIONS, TIMELINE, "copilot://x"]});
    let listening = client.send("subscriptions/listen", params);
    let accepted = notification(&mut client, "subscriptions/acknowledged")["notifications"].take();
    assert_eq!(accepted["resourceSubscriptions"], json!([DECISIONS, TIMELINE]));

    world.ctxmgr(&["timeline", "add", "Deployed"]).dir(&shop).ok();
    let update = notification(&mut client, "resources/updated");
    assert_eq!(update["uri"], TIMELINE);
    assert_eq!(update["_meta"]["io.modelcontextprotocol/subscriptionId"], listening);

    assert!(client.close().success());
    assert_eq!(client.response(listening)["result"]["resultType"], "complete");
}
