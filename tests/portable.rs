//! The main paths through the built binaries, on any system. The tests in `e2e` need Unix.

#[path = "e2e/support/mod.rs"]
#[allow(dead_code, unused_imports)]
mod support;

use std::fs;

use ctxmgr_core::platform;
use serde_json::json;

use support::stored::{assert_fields, assert_mentions, column, sorted};
use support::{CTXMGRD, Run, World, wait_until};

const TITLE: &str = "Refund rounding";
const CONTENT: &str = "Refunds round half to even.";
const PROMPT: &str = "Fix the refund rounding.";
const REPLY: &str = "The rounding is fixed.";

#[test]
fn the_daemon_is_started_once_and_stopped() {
    let world = World::new();
    world.ctxmgr(&["start"]).ok();
    let pid = world.status()["pid"].as_u64().unwrap();
    world.ctxmgr(&["start"]).ok();
    assert_mentions(&Run::new(world.command(CTXMGRD)).run().stderr, &["already running"]);
    assert_eq!(world.status()["pid"], pid);

    let stop = || world.ctxmgr(&["stop", "--json"]).json()["stopped"].clone();
    assert_eq!(stop(), true);
    assert!(!world.client().is_listening());
    assert_eq!(stop(), false);
}

#[test]
fn a_hook_starts_the_daemon_without_leaving_its_output_open() {
    let world = World::new().with_autostart();
    world.agent("s", &world.repository("shop")).start();
    wait_until("the daemon to listen", || world.client().is_listening());
    assert_eq!(column(&world.events(), "type"), ["session-start"]);
}

#[test]
fn a_turn_is_captured_and_given_its_memory() {
    let world = World::running();
    let shop = world.repository("shop");
    world.ctxmgr(&["card", "add", TITLE, CONTENT]).dir(&shop).ok();
    let agent = world.agent("s", &shop);
    assert_mentions(&agent.prompt(PROMPT), &[CONTENT]);
    agent.edit("src/refund.rs");
    agent.reply(REPLY);
    let [turn] = &world.observations()[..] else { panic!("{:?}", world.export()) };
    assert_fields(turn, json!({"title": PROMPT, "content": REPLY, "files": ["src/refund.rs"]}));
}

#[test]
fn what_one_mcp_server_saves_another_finds() {
    let world = World::running();
    let shop = world.repository("shop");
    let mut saver = world.mcp(&shop);
    saver.call("contextmanager_save_card", json!({"title": TITLE, "content": CONTENT}));
    assert!(saver.close().success());
    let found =
        world.mcp(&shop).call("contextmanager_search_knowledge", json!({"query": "refunds"}));
    assert_eq!(column(found["results"].as_array().unwrap(), "title"), [TITLE]);
}

#[test]
fn what_is_queued_while_the_daemon_is_down_is_stored_once() {
    let world = World::new();
    let shop = world.repository("shop");
    world.agent("s", &shop).turn(PROMPT, REPLY);
    world.mcp(&shop).call("contextmanager_save_card", json!({"title": TITLE, "content": CONTENT}));
    assert_mentions(&fs::read_to_string(world.home().queue()).unwrap(), &[PROMPT, REPLY, CONTENT]);
    for _ in 0..2 {
        world.start_daemon();
        assert_eq!(column(&world.events(), "type"), ["prompt", "stop"]);
        assert_eq!(column(&world.records("card"), "content"), [CONTENT]);
        world.ctxmgr(&["stop"]).ok();
    }
}

/// The listener never answers, so a hook without a deadline would never end.
#[test]
fn a_hook_gives_up_on_a_daemon_that_does_not_answer_and_queues_its_event() {
    let world = World::new();
    world.home().ensure().unwrap();
    let agent = world.agent("s", &world.repository("shop")).hurried();
    let silent = platform::listener_options(&world.home()).unwrap().create_sync().unwrap();
    let start = agent.send("SessionStart", json!({"source": "startup"}));
    assert_mentions(start["systemMessage"].as_str().unwrap(), &["did not answer"]);
    // On Windows the first hook has taken the pipe's one instance, so these wait to connect.
    agent.turn(PROMPT, REPLY);
    drop(silent);

    world.start_daemon();
    assert_eq!(sorted(column(&world.events(), "type")), ["prompt", "session-start", "stop"]);
}

#[test]
fn an_export_is_imported_into_another_home_once() {
    let world = World::running();
    let shop = world.repository("shop");
    world.ctxmgr(&["card", "add", TITLE, CONTENT]).dir(&shop).ok();
    world.agent("s", &shop).turn(PROMPT, REPLY);
    let file = world.file("export.jsonl", world.ctxmgr(&["export"]).ok());

    let other = World::running();
    let import = || other.ctxmgr(&["import", "--json"]).arg(&file).json();
    let imported = import()["imported"].clone();
    assert_eq!(column(&other.records("card"), "content"), [CONTENT]);
    assert_eq!(other.replies(), [REPLY]);
    assert_eq!(other.events(), world.events());
    assert_mentions(&other.agent("next", &shop).prompt("How do refunds round?"), &[CONTENT]);
    assert_fields(&import(), json!({"imported": 0, "unchanged": imported}));
}
