//! `ctxmgr project` and `ctxmgr session`.

use serde_json::json;

use crate::support::World;

#[test]
fn a_project_is_created_renamed_and_updated() {
    let world = World::running();
    let notes = world.folder("user/notes");
    let created =
        world.ctxmgr(&["project", "create", "diary", "--root", "./notes", "--json"]).json();
    assert_eq!(created["project"]["rootPaths"], json!([notes]));
    let clash = world.ctxmgr(&["project", "create", "DIARY", "--json"]).dir(world.folder("other"));
    assert_eq!(clash.exits(1).json()["error"]["kind"], "conflict");

    world.ctxmgr(&["project", "rename", "diary", "journal"]).ok();
    let update =
        |changes: &[&str]| world.ctxmgr(&["project", "update"]).args(changes).dir(&notes).ok();
    update(&["--goals", "- Write daily", "--instruction", "Answer in Dutch", "--key-file", "a.md"]);
    update(&["--one-shot", "on", "--full-content", "off"]);
    let project = world.ctxmgr(&["project", "show", "./notes", "--json"]).json()["project"].take();
    assert_eq!([&project["name"], &project["goals"]], ["journal", "- Write daily"]);
    assert_eq!([&project["oneShotMode"], &project["includeFullContent"]], [true, false]);
    assert_eq!(project["keyFiles"], json!(["a.md"]));
    assert!(world.ctxmgr(&["project", "list"]).ok().contains("\njournal "));

    let context = || world.ctxmgr(&["context", "--project", "journal", "hello"]).ok();
    assert!(context().contains("Answer in Dutch"));
    update(&["--context", "off"]);
    assert_eq!(
        context(),
        "Injection is off in this project. `ctxmgr project update --context on` turns it on.\n"
    );
    let missing = world.ctxmgr(&["project", "show", "diary", "--json"]).exits(1);
    assert_eq!(missing.json()["error"]["kind"], "not-found");
}

#[test]
fn a_pending_session_is_bound_and_dismissed() {
    let world = World::running();
    world.ctxmgr(&["project", "create", "shop"]).dir(world.repository("shop")).ok();
    let prompt =
        json!({"session_id": "abc-123", "cwd": world.user_home(), "prompt": "Fix the cart"});
    world.hook("claude-code", "UserPromptSubmit").stdin(prompt.to_string()).ok();
    world.wait_until_drained();
    let pending = world.ctxmgr(&["session", "list", "--status", "pending"]).ok();
    assert!(
        ["abc-123", "Claude Code", "Fix the cart"].iter().all(|s| pending.contains(s)),
        "{pending}"
    );

    let bound = world.ctxmgr(&["session", "bind", "abc", "shop"]).ok();
    assert_eq!(bound, "Bound session abc-123 to shop, with 1 held capture.\n");
    let listed = world.ctxmgr(&["session", "list", "--project", "shop", "--json"]).json();
    assert_eq!(listed["sessions"][0]["status"], "bound");

    let dismissed = world.ctxmgr(&["session", "dismiss", "abc", "--json"]).json();
    assert_eq!(dismissed["session"]["status"], "dismissed");
    world.ctxmgr(&["session", "bind", "xyz", "shop"]).exits(1);
}
