//! Deduplication, history and flags of the four kinds of knowledge.

use serde_json::json;

use crate::support::World;
use crate::support::stored::{assert_fields, column};

#[test]
fn saving_a_known_title_updates_it_within_its_kind_and_project() {
    let world = World::running();
    let shop = world.repository("shop");
    let mut mcp = world.mcp(&shop);
    for (title, text) in [("Café rules", "first"), (" CAFÉ  Rules", "second")] {
        for (tool, args) in [
            ("save_card", json!({"title": title, "content": text})),
            ("learn_convention", json!({"category": "naming", "title": title, "content": text})),
            ("learn_tool_hint", json!({"toolName": "rg", "pattern": title, "example": text})),
            ("learn_working_note", json!({"subject": title, "insight": text})),
        ] {
            mcp.call(&format!("contextmanager_{tool}"), args);
        }
    }
    for kind in ["card", "convention", "tool-hint", "working-note"] {
        let [only] = &world.records(kind)[..] else { panic!("not one {kind}") };
        assert!(only["content"].to_string().contains("second"), "{only}");
        assert_fields(only, json!({"revision": 2, "useCount": 2}));
    }
    world.save_card(&world.repository("blog"), "Café rules", "third", json!({}));
    assert_eq!(column(&world.records("card"), "content"), ["second", "third"]);
}

#[test]
fn history_keeps_each_wording_and_search_knows_only_the_last() {
    let world = World::running();
    let shop = world.repository("shop");
    let id = world.save_card(&shop, "Tool", "yarn", json!({"tags": ["js"], "pinned": true}));
    world.save_card(&shop, "Tool", "pnpm", json!({}));
    world.save_card(&shop, "Tool", "pnpm", json!({}));
    let history = world.operate(&shop, "memory-history", json!({"id": id}));
    assert_eq!(column(history["revisions"].as_array().unwrap(), "content"), ["pnpm", "yarn"]);
    assert_fields(&history["revisions"][0], json!({"tags": ["js"], "pinned": true}));
    assert!(world.titles_found(&shop, "yarn").is_empty());
    assert_eq!(world.titles_found(&shop, "pnpm"), ["Tool"]);
}

#[test]
fn flags_decide_where_a_card_is_seen() {
    let world = World::running();
    let (shop, blog) = (world.repository("shop"), world.repository("blog"));
    let id = world.save_card(&shop, "Money", "Integer cents.", json!({}));
    let unset = json!({"pinned": false, "selected": false, "archived": false, "isGlobal": false});
    assert_fields(&world.records("card")[0], unset);
    let seen = || [&shop, &blog].map(|folder| world.titles_found(folder, "cents").len());
    assert_eq!(seen(), [1, 0]);
    world.operate(&shop, "edit-memory", json!({"id": id, "isGlobal": true}));
    assert_eq!(seen(), [1, 1]);
    world.operate(&shop, "edit-memory", json!({"id": id, "archived": true}));
    assert_eq!(seen(), [0, 0]);
    assert!(world.records("revision").is_empty());
}

#[test]
fn a_removed_card_leaves_no_copy() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Zanzibar", "quokka", json!({"pinned": true}));
    world.save_card(&shop, "Zanzibar", "wombat", json!({}));
    world.ctxmgr(&["card", "remove", "Zanzibar"]).dir(&shop).ok();
    world.stop_daemon();
    for word in ["Zanzibar", "zanzibar", "quokka", "wombat"] {
        let holders = world.files_containing(word);
        assert!(holders.is_empty(), "{word} in {holders:?}");
    }
}
