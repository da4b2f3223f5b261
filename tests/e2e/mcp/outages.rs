//! Calls while the daemon is down, frozen or restarted.

use serde_json::json;

use super::{GET_CARD, SAVE_CARD, SEARCH, card, failure};
use crate::support::{Signal, World, wait_until};

#[test]
fn without_the_daemon_a_write_is_queued_redacted_and_a_read_fails() {
    let world = World::new();
    world.write_config("redaction.patterns = ['ACME-\\d+']");
    let mut client = world.mcp(&world.repository("shop"));
    let note = json!({"title": "Deploy", "content": "Use ACME-4711 <private>plum-otter</private>"});
    let answer = client.call(SAVE_CARD, note);
    assert_eq!(answer["queued"], true);
    assert!(answer["message"].as_str().unwrap().contains("not running"), "{answer}");
    assert!(world.files_containing("ACME-4711").is_empty());
    assert!(world.files_containing("plum-otter").is_empty());

    let error = failure(client.try_call(SEARCH, json!({"query": "deploy"})));
    assert_eq!([&error["kind"], &error["hint"]], ["daemon-down", "Run `ctxmgr start`."]);

    world.start_daemon();
    world.wait_until_drained();
    assert_eq!(client.call(GET_CARD, json!({"title": "Deploy"}))["projectName"], "shop");
}

#[test]
fn a_write_that_cannot_be_queued_either_is_an_error() {
    let world = World::new();
    world.folder("cm/hook-queue.jsonl");
    let error = failure(world.mcp(&world.user_home()).try_call(SAVE_CARD, card("Tax")));
    assert!(error["message"].as_str().unwrap().starts_with("not saved"), "{error}");
}

#[test]
fn one_connection_outlives_daemons() {
    let world = World::running();
    let mut client = world.mcp(&world.repository("shop"));
    client.call(SAVE_CARD, card("Tax"));
    world.kill_daemon();
    assert_eq!(failure(client.try_call(GET_CARD, json!({"title": "Tax"})))["kind"], "daemon-down");
    world.start_daemon();
    assert_eq!(client.call(GET_CARD, json!({"title": "Tax"}))["card"]["title"], "Tax");
}

#[test]
fn a_call_starts_a_daemon_that_outlives_the_proxy() {
    let world = World::new().with_autostart();
    let mut client = world.mcp(&world.repository("shop"));
    let sent = ["Tax", "Icons", "Stock"].map(|title| client.send_call(SAVE_CARD, card(title)));
    assert!(client.close().success());
    for id in sent {
        assert_eq!(client.response(id)["result"]["isError"], false);
    }
    wait_until("the daemon to listen", || world.client().is_listening());
    world.wait_until_drained();
    assert_eq!(world.records("card").len(), 3);
}

#[test]
fn a_frozen_daemon_holds_up_nothing_else_and_stores_the_write_once() {
    let world = World::running();
    let mut client = world.mcp(&world.repository("shop"));
    world.signal_daemon(Signal::STOP);
    let hint = json!({"toolName": "rg", "pattern": "OrderState", "example": "rg OrderState"});
    let write = client.send_call("contextmanager_learn_tool_hint", hint);
    let read = client.send_call(SEARCH, json!({"query": "order"}));
    let cancelled = client.send_call(SEARCH, json!({"query": "stock"}));
    let params = json!({"requestId": cancelled});
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
    client.send_line(cancel.to_string());
    assert!(!client.tools().is_empty());

    assert!(client.close().success());
    assert_eq!(client.response(write)["result"]["structuredContent"]["queued"], true);
    assert_eq!(failure(client.response(read)["result"].take())["kind"], "no-answer");

    world.signal_daemon(Signal::CONT);
    world.wait_until_drained();
    let hints = world.ctxmgr(&["card", "list", "--project", "shop", "--json"]).json();
    assert_eq!([&hints["total"], &hints["memories"][0]["card"]["useCount"]], [1, 1]);
}
