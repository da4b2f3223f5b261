//! Holding, binding and dismissing sessions.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::stored::{assert_fields, column};

fn only_session(world: &World) -> Value {
    let listed = world.ctxmgr(&["session", "list", "--json", "--project", "*"]).json();
    assert_eq!(listed["count"], 1);
    listed["sessions"][0].clone()
}

#[test]
fn held_captures_move_on_binding_and_rebinding_affects_later_events_only() {
    let world = World::running();
    for name in ["shop", "blog"] {
        let content = format!("Rules of the {name}.");
        world.save_card(&world.repository(name), "Rules", &content, json!({"pinned": true}));
    }
    let agent = world.agent("session", &world.user_home());
    assert_eq!(agent.start() + &agent.prompt("Tidy the cart"), "");
    let held = json!({"status": "pending", "pendingCaptureCount": 2, "label": "Tidy the cart"});
    assert_fields(&only_session(&world), held);

    world.ctxmgr(&["session", "bind", "sess", "shop"]).ok();
    assert_fields(&only_session(&world), json!({"status": "bound", "pendingCaptureCount": 0}));
    assert!(agent.prompt("go on").contains("Rules of the shop"));
    world.ctxmgr(&["session", "bind", "session", "blog"]).ok();
    assert!(agent.edit("cart.rs").contains("Rules of the blog"));
    assert_eq!(column(&world.events(), "project"), ["shop", "shop", "shop", "blog"]);
}

#[test]
fn a_dismissed_session_is_neither_captured_nor_told_anything_until_it_is_bound() {
    let world = World::running();
    let shop = world.repository("shop");
    let agent = world.agent("s", &shop);
    agent.start();
    world.ctxmgr(&["session", "dismiss", "s"]).ok();
    world.save_card(&shop, "Money", "Cents.", json!({"pinned": true}));
    assert_eq!(agent.prompt("off the record"), "");
    assert_fields(&only_session(&world), json!({"status": "dismissed", "eventCount": 1}));
    assert!(world.files_containing("off the record").is_empty());
    world.ctxmgr(&["session", "bind", "s", "shop"]).ok();
    assert!(agent.prompt("back").contains("Cents."));
}

#[test]
fn a_resumed_session_is_the_same_session() {
    let world = World::running();
    let agent = world.agent("s", &world.repository("shop"));
    agent.start();
    agent.send("SessionEnd", json!({"reason": "other"}));
    assert_eq!(only_session(&world)["status"], "ended");
    agent.send("SessionStart", json!({"source": "resume"}));
    assert_fields(&only_session(&world), json!({"status": "bound", "branch": "main"}));
}

#[test]
fn what_the_command_line_logs_is_no_session_in_the_lists() {
    let world = World::running();
    let shop = world.repository("shop");
    let run = |args: &[&str]| world.ctxmgr(args).dir(&shop);
    assert!(run(&["why"]).exits(1).stderr.contains("this folder has had no session yet"));
    world.agent("real", &shop).prompt("Tidy the cart");
    run(&["decisions", "add", "Use tabs", "--why", "The linter does"]).ok();
    for args in [&["session", "list", "--limit", "1"][..], &["pulse"]] {
        let listed = run(args).arg("--json").json();
        assert_eq!(column(listed["sessions"].as_array().unwrap(), "sessionId"), ["real"]);
    }
    assert_eq!(world.status()["counts"]["sessions"], 1);
}
