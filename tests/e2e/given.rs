//! The record of what a session was given shows it as it was, until its source is forgotten.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::World;
use crate::support::stored::{assert_fields, assert_mentions, assert_omits};

fn item(world: &World, session: &str, id: &str) -> Value {
    let why = world.ctxmgr(&["why", "--session", session, "--json"]).json();
    let mut items =
        why["injections"].as_array().unwrap().iter().flat_map(|it| it["items"].as_array().unwrap());
    items.find(|item| item["id"] == id).cloned().unwrap_or_default()
}

#[track_caller]
fn assert_no_trace(world: &World, word: &str) {
    assert_eq!(world.files_containing(word), [] as [PathBuf; 0], "{word}");
}

/// Has the session `<project>-heir` told of the unfinished work of `<project>-first`.
fn hand_over(world: &World, project: &str, goal: &str) -> PathBuf {
    let folder = world.repository(project);
    let first = world.agent(&format!("{project}-first"), &folder);
    first.prompt(goal);
    first.edit("main.rs");
    first.end();
    assert_mentions(&world.agent(&format!("{project}-heir"), &folder).start(), &["Unfinished"]);
    folder
}

#[test]
fn a_changed_card_is_shown_as_it_was_given() {
    let world = World::running();
    let shop = world.repository("shop");
    let id = world.save_card(&shop, "Quokka cents", "Amounts are cents.", json!({"pinned": true}));
    world.agent("s", &shop).start();
    assert_eq!(item(&world, "s", &id)["changed"], Value::Null);
    for title in ["Euros", "Francs"] {
        world.operate(&shop, "edit-memory", json!({"id": id, "title": title, "content": title}));
    }
    let earlier = json!({"title": "Quokka cents", "content": "Amounts are cents."});
    let expected = json!({"title": "Francs", "changed": true, "earlier": earlier});
    assert_fields(&item(&world, "s", &id), expected.clone());
    assert_mentions(&world.ctxmgr(&["why"]).dir(&shop).ok(), &["[changed since] Quokka cents"]);

    // A record from before revisions were noted has only its time.
    let mut records = world.export();
    for record in records.iter_mut().filter(|record| record["kind"] == "injection") {
        record["items"][0].as_object_mut().unwrap().remove("revision").unwrap();
    }
    let copy = World::running();
    copy.import_records(records);
    assert_fields(&item(&copy, "s", &id), expected);

    world.ctxmgr(&["forget", "--matching", "quokka"]).dir(&shop).ok();
    assert_fields(&item(&world, "s", &id), json!({"changed": true, "earlier": null}));
    assert_no_trace(&world, "quokka");
}

#[test]
fn a_notice_keeps_its_words_until_its_source_is_forgotten() {
    // The notice cuts the goal before the end of this phrase.
    let phrase = format!("quokka {}", "pouch ".repeat(30).trim());
    for selector in ["--session", "--matching", "--id"] {
        let world = World::running();
        let shop = hand_over(&world, "shop", &format!("Rename the {phrase} module"));
        hand_over(&world, "blog", "Add an Atom feed for the newest posts");
        assert_mentions(&world.ctxmgr(&["why"]).dir(&shop).ok(), &["Rename the quokka"]);
        assert_omits(&json!(world.records("injection")).to_string(), &["quokka"]);
        world.ctxmgr(&["backup"]).ok();

        let prompt = world.events().into_iter().find(|event| event["type"] == "prompt").unwrap();
        let value = match selector {
            "--session" => "shop-first",
            "--matching" => &phrase,
            _ => prompt["id"].as_str().unwrap(),
        };
        world.ctxmgr(&["forget", selector, value]).dir(&shop).ok();
        assert_no_trace(&world, "quokka");
        let notice = item(&world, "shop-heir", "unfinished-work");
        assert_fields(&notice, json!({"reason": "unfinished work", "text": null}));
        assert_mentions(&item(&world, "blog-heir", "unfinished-work").to_string(), &["Atom feed"]);
    }
}

#[test]
fn a_projects_instruction_is_forgotten_from_the_record_too() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Tone", "Plain.", json!({}));
    world.operate(&shop, "update-project", json!({"customInstruction": "Sign as Quokka."}));
    world.agent("s", &shop).start();
    assert_mentions(&item(&world, "s", "custom-instruction").to_string(), &["Sign as Quokka."]);
    world.ctxmgr(&["forget", "--matching", "quokka"]).dir(&shop).ok();
    assert_no_trace(&world, "quokka");
}

#[test]
fn a_deleted_card_leaves_no_title_in_a_recorded_index() {
    let world = World::running();
    let shop = world.repository("shop");
    let id = world.save_card(&shop, "Quokka", "A small wallaby.", json!({}));
    world.agent("s", &shop).compact();
    assert_mentions(&item(&world, "s", "knowledge-index").to_string(), &["Quokka"]);
    world.operate(&shop, "remove-memories", json!({"ids": [id]}));
    assert_no_trace(&world, "quokka");
}

#[test]
fn a_confirmation_that_comes_after_the_forgetting_brings_no_words_back() {
    let world = World::running();
    let shop = hand_over(&world, "shop", "Rename the quokka module everywhere");
    let event = json!({
        "id": "e", "at": ctxmgr_core::time::now(), "sessionId": "late", "cwd": shop,
        "origin": "claude-code", "type": "session-start",
    });
    let answer: Value = world.client().post("/v1/events", &event).unwrap();
    let (items, receipt) = (&answer["items"], &answer["receipt"]);
    assert_mentions(&receipt.to_string(), &["quokka"]);
    world.ctxmgr(&["forget", "--session", "shop-first"]).ok();
    let delivery =
        json!({"sessionId": "late", "at": event["at"], "items": items, "receipt": receipt});
    world.client().post::<Value>("/v1/delivered", &delivery).unwrap();
    assert_eq!(item(&world, "late", "unfinished-work")["reason"], "unfinished work");
    assert_no_trace(&world, "quokka");
}
