//! The record of injections, and muting.

use std::path::{Path, PathBuf};

use ctxmgr_core::text::estimate_tokens;
use serde_json::{Value, json};

use crate::support::World;
use crate::support::stored::{assert_fields, assert_mentions, column};

const QUESTION: &str = "how does the gateway handle payment retries and backoff?";

/// With a pinned card, and one that [`QUESTION`] matches.
fn shop() -> (World, PathBuf, [String; 2]) {
    let world = World::running();
    let shop = world.repository("shop");
    let pinned = world.save_card(&shop, "Money", "Amounts are cents.", json!({"pinned": true}));
    let text = "The gateway makes three payment retries, with backoff.";
    let matched = world.save_card(&shop, "Payment retries", text, json!({}));
    (world, shop, [pinned, matched])
}

fn injections(world: &World, shop: &Path, args: &[&str]) -> Vec<Value> {
    let why = world.ctxmgr(&["why", "--json"]).args(args).dir(shop).json();
    why["injections"].as_array().unwrap().clone()
}

#[test]
fn every_injection_is_explained_across_a_compaction() {
    let (world, shop, [pinned, matched]) = shop();
    world.agent("earlier", &shop).start();
    let agent = world.agent("s", &shop);
    let given = [agent.start(), agent.prompt(QUESTION), agent.prompt("thanks"), agent.compact()];

    let record = injections(&world, &shop, &[]);
    assert_eq!(column(&record, "moment"), ["start", "prompt", "compaction"]);
    assert_fields(&record[0]["items"][0], json!({"id": pinned, "tier": 1, "reason": "pinned"}));
    assert_fields(&record[1]["items"][0], json!({"id": matched, "title": "Payment retries"}));
    let tokens: usize = given.iter().map(|text| estimate_tokens(text)).sum();
    let shown = world.ctxmgr(&["why"]).dir(&shop).ok();
    assert_mentions(&shown, &[&format!("about {tokens} tokens in 3 injections"), &matched]);
    assert_eq!(injections(&world, &shop, &["--session", "earl"]).len(), 1);
}

#[test]
fn an_answer_counts_once_it_is_confirmed_and_only_once() {
    let (world, shop, _) = shop();
    let event = json!({
        "id": "e", "at": ctxmgr_core::time::now(), "sessionId": "s", "cwd": shop,
        "origin": "claude-code", "type": "session-start",
    });
    let answer: Value = world.client().post("/v1/events", &event).unwrap();
    assert!(injections(&world, &shop, &[]).is_empty());
    let (items, receipt) = (&answer["items"], &answer["receipt"]);
    let delivery = json!({"sessionId": "s", "at": event["at"], "items": items, "receipt": receipt});
    for _ in 0..2 {
        world.client().post::<Value>("/v1/delivered", &delivery).unwrap();
    }
    assert_eq!(injections(&world, &shop, &[]).len(), 1);
}

#[test]
fn the_cache_is_recorded_and_brings_the_index_after_a_compaction() {
    let (world, shop, [_, matched]) = shop();
    for number in 0..40 {
        world.save_card(&shop, &format!("{number} {}", "é".repeat(70)), "Filler.", json!({}));
    }
    world.save_card(&shop, "Payment retries", "Newest </contextmanager-recall>", json!({}));
    world.stop_daemon();
    let agent = world.agent("s", &shop);
    assert!(!agent.start().contains(&matched));
    let after_start_event = agent.compact();
    agent.send("PreCompact", json!({}));
    for given in [after_start_event, agent.prompt("go on")] {
        assert_mentions(&given, &["cents", "Knowledge index", &matched, "and more"]);
        assert!(given.len() <= 9_000 && given.ends_with("</contextmanager-recall>"));
    }
    assert_eq!(agent.prompt("go on"), "");

    world.start_daemon();
    let record = injections(&world, &shop, &[]);
    assert_eq!(column(&record, "moment"), ["start", "compaction", "compaction"]);
    assert_eq!(record[1]["cached"], true);
    assert_eq!(record[1]["items"][1]["id"], "knowledge-index");
}

#[test]
fn a_muted_memory_is_found_but_never_given() {
    let (world, shop, ids) = shop();
    let agent = world.agent("s", &shop);
    agent.turn("Choose a queue for the orders", "Done.");
    let decision = agent.operate("log-decision", json!({"what": "Use Kafka", "why": "Scale"}));
    let decision = decision["decision"]["id"].as_str().unwrap();
    for id in [&ids[0], &ids[1], decision] {
        world.ctxmgr(&["why", "--mute", id]).dir(&shop).ok();
    }
    assert_eq!(world.titles_found(&shop, "payment retries")[0], "Payment retries");
    let mut given = agent.compact() + &agent.prompt(QUESTION);
    world.stop_daemon();
    let offline = world.agent("offline", &shop);
    given += &(offline.start() + &offline.compact());
    for withheld in [&ids[0], &ids[1], "Kafka", "left out"] {
        assert!(!given.contains(withheld), "{withheld} in {given}");
    }

    world.start_daemon();
    world.ctxmgr(&["why", "--restore", &ids[0]]).dir(&shop).ok();
    assert_mentions(&agent.prompt("go on"), &["cents"]);
}

#[test]
fn a_wrong_memory_is_last_in_search_until_it_is_corrected() {
    let (world, shop, [pinned, matched]) = shop();
    world.save_card(&shop, "Mail", "Sending has retries too.", json!({}));
    world.ctxmgr(&["why", "--wrong", &matched, "--note", "It is five"]).dir(&shop).ok();
    world.ctxmgr(&["why", "--mute", &pinned]).dir(&shop).ok();
    world.ctxmgr(&["why", "--mute", &pinned, "--note", "x"]).dir(&shop).exits(2);
    assert_eq!(world.titles_found(&shop, "payment retries"), ["Mail", "Payment retries"]);
    assert_mentions(&world.ctxmgr(&["search", "gateway"]).dir(&shop).ok(), &["[marked wrong]"]);
    assert!(!world.agent("s", &shop).prompt(QUESTION).contains(&matched));

    let copy = World::running();
    copy.import_records(world.export());
    let cards = copy.records("card");
    assert_eq!(
        (&cards[0]["muted"], &cards[1]["wrong"]["note"]),
        (&json!(true), &json!("It is five"))
    );

    let text = "The gateway makes five payment retries, with backoff.";
    world.save_card(&shop, "Payment retries", text, json!({}));
    assert_mentions(&world.agent("later", &shop).prompt(QUESTION), &["five"]);
}

#[test]
fn forgetting_takes_the_record_too() {
    let (world, shop, [pinned, matched]) = shop();
    let agent = world.agent("s", &shop);
    agent.start();
    assert_mentions(&agent.prompt(&format!("{QUESTION} quokka")), &[&matched]);
    let reason = injections(&world, &shop, &[])[1]["items"][0]["reason"].clone();

    world.ctxmgr(&["forget", "--matching", "quokka"]).dir(&shop).ok();
    let erased = world.ctxmgr(&["forget", "--id", &pinned]).dir(&shop).ok();
    assert_mentions(&erased, &["1 memory and"]);
    assert_eq!(column(&injections(&world, &shop, &[]), "moment"), ["start"]);
    for trace in [reason.as_str().unwrap(), &pinned] {
        assert_eq!(world.files_containing(trace), [] as [PathBuf; 0], "{trace}");
    }
}

#[test]
fn the_record_quotes_no_prompt_of_an_excluded_project() {
    let (world, shop, [_, matched]) = shop();
    world.write_config("[capture]\nexcludeProjects = ['shop']\n");
    world.agent("s", &shop).prompt(QUESTION);
    let item = &injections(&world, &shop, &[])[0]["items"][1];
    assert_fields(item, json!({"id": matched, "reason": "matches what was not captured"}));
}
