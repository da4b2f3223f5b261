//! `ctxmgr review`.

use std::path::Path;

use serde_json::json;

use crate::support::World;
use crate::support::agent::explanation;

/// Has an agent explain each topic at length, and returns the ids of the resulting candidates.
pub fn candidates<const N: usize>(world: &World, project: &Path, topics: [&str; N]) -> [String; N] {
    topics.map(|topic| {
        let prompt = format!("How do {topic} work?");
        let reply = format!("{}The end.", explanation(topic));
        for (event, field, text) in
            [("UserPromptSubmit", "prompt", &prompt), ("Stop", "last_assistant_message", &reply)]
        {
            let payload = json!({"session_id": "talk", "cwd": project, field: text});
            world.hook("claude-code", event).stdin(payload.to_string()).ok();
        }
        world.wait_until_drained();
        let list = world.ctxmgr(&["review", "--json"]).dir(project).json();
        assert_eq!(list["candidates"][0]["prompt"], prompt);
        list["candidates"][0]["id"].as_str().unwrap().to_owned()
    })
}

#[test]
fn a_candidate_is_shown_edited_and_approved() {
    let world = World::running();
    let shop = world.repository("shop");
    let [id] = candidates(&world, &shop, ["refunds"]);
    let review = |args: &[&str]| world.ctxmgr(&["review"]).args(args).dir(&shop);
    assert!(review(&["show", &id]).ok().contains("The end."));
    review(&["edit", &id, "--title", "Refund rules", "--content", "-"])
        .stdin("Need an order.")
        .ok();
    assert!(review(&[]).ok().contains("Refund rules"));

    assert!(review(&["approve", &id, "--tag", "a,b"]).ok().contains("Created card"));
    let card = &world.records("card")[0];
    let saved = json!([card["title"], card["content"], card["tags"]]);
    assert_eq!(saved, json!(["Refund rules", "Need an order.", ["a", "b"]]));
    assert_eq!(review(&["list"]).ok(), "Nothing to review.\n");
    for command in ["show", "approve", "reject"] {
        assert_eq!(review(&[command, &id, "--json"]).exits(1).json()["error"]["kind"], "not-found");
    }
}

#[test]
fn candidates_are_merged_rejected_and_cleared() {
    let world = World::running();
    let shop = world.repository("shop");
    let [refunds, icons, ..] = candidates(&world, &shop, ["refunds", "icons", "stocks", "taxes"]);
    let review = |args: &[&str]| world.ctxmgr(&["review", "--project", "shop"]).args(args).ok();
    assert!(review(&["list", "--limit", "1"]).contains("3 more"));
    world.ctxmgr(&["card", "add", "Orders", "All about orders."]).dir(&shop).ok();
    assert!(review(&["merge", &refunds, "--into", "orders"]).contains("Updated card"));
    assert_eq!(review(&["reject", &icons]), "Rejected 1 candidate.\n");
    assert_eq!(review(&["clear"]), "Cleared 2 candidates.\n");
    assert_eq!((world.records("card").len(), world.records("observation").len()), (1, 4));
}
