//! What a person settles in a conversation reaches later sessions, whole and in its current form.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::World;
use crate::support::stored::{assert_mentions, assert_omits, column};

const OPENING: &str =
    "Webhook deliveries to merchants time out under load. Look into the webhook sender.";
const GUESS: &str =
    "The webhook sender waits for each merchant in turn. I will raise the timeout to 90 seconds.";
const DECISION: &str = "No, keep the webhook timeout at 5 seconds and queue the slow deliveries instead, \
    because one slow merchant must never hold up the others that are waiting behind it.";
const TASK: &str = "Webhook deliveries to merchants time out again. Fix the webhook sender.";

fn argued() -> (World, PathBuf) {
    let world = World::running();
    let shop = world.repository("shop");
    let agent = world.agent("argued", &shop);
    agent.turn(
        "Rename the invoice template folder to match the docs",
        "The invoice template folder is renamed.",
    );
    agent.turn(OPENING, GUESS);
    agent.turn(
        DECISION,
        "Slow webhook deliveries now go to a queue, and the timeout stays at 5 seconds.",
    );
    agent.turn(
        "Draw a new favicon with a teapot for the landing page",
        "The landing page has a teapot favicon.",
    );
    (world, shop)
}

fn told(world: &World, folder: &Path, prompt: &str) -> String {
    world.agent(&ctxmgr_core::ids::short(), folder).prompt(prompt)
}

fn listed(world: &World, folder: &Path) -> Vec<Value> {
    world.wait_until_drained();
    let answer = world.ctxmgr(&["decisions", "--json"]).dir(folder).json();
    answer["decisions"].as_array().unwrap().clone()
}

#[test]
fn the_conclusion_is_told_in_the_users_words_without_the_rejected_guess() {
    let (world, shop) = argued();
    let text = told(&world, &shop, TASK);
    let today = ctxmgr_core::time::date(ctxmgr_core::time::now());
    assert_mentions(&text, &[&format!("User: {DECISION}"), "go to a queue", &today]);
    assert_omits(&text, &["90 seconds", "favicon", "invoice"]);
    assert_eq!(told(&world, &shop, "Add a dark theme to the settings page"), "");
    assert_eq!(told(&world, &world.repository("blog"), TASK), "");
    assert_eq!(world.agent("argued", &shop).prompt(TASK), "", "its own session knows it");
    assert!(world.candidates(&shop).is_empty());
}

#[test]
fn a_later_change_is_told_in_place_of_what_it_changes() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Staging API", "The staging API listens on port 7070.", json!({}));
    world.agent("first", &shop).turn("The staging API listens on port 8080.", "Noted.");
    world.agent("second", &shop).turn("Actually the staging API is now on port 9090.", "Noted.");
    let text = told(&world, &shop, "Which port does the staging API listen on?");
    assert_mentions(&text, &["port 9090", "this changes what was said"]);
    assert_omits(&text, &["8080", "7070"]);
}

#[test]
fn a_change_counts_however_plainly_it_is_said() {
    for change in [
        "Actually, archive abandoned carts after 14 days, not 30.",
        "Legal got back to us. Let's make it 14 days for archiving abandoned carts instead of 30.",
        "We decided to archive abandoned carts after 14 days.",
    ] {
        let world = World::running();
        let shop = world.repository("shop");
        let first = world.agent("first", &shop);
        first.turn("How should we clean up abandoned carts?", "I would delete them each night.");
        first.turn(
            "No, archive abandoned carts after 30 days.",
            "Abandoned carts are archived after 30 days.",
        );
        world.agent("second", &shop).turn(change, "Abandoned carts are archived after 14 days.");
        let text = told(&world, &shop, "Write the job that cleans up abandoned carts");
        assert_mentions(&text, &["14 days"]);
        assert_omits(&text, &["30 days"]);
    }
}

#[test]
fn cards_whose_titles_name_different_subjects_are_both_told() {
    for (titles, waiting) in [(["Android timeout", "iOS timeout"], 0), (["Android", "iOS"], 1)] {
        let world = World::running();
        let shop = world.repository("shop");
        for (title, seconds) in titles.into_iter().zip([30, 60]) {
            let content = format!("The request timeout is {seconds} seconds.");
            world.save_card(&shop, title, &content, json!({"pinned": true}));
        }
        world.wait_until_drained();
        assert_mentions(&world.agent("s", &shop).start(), &["30 seconds", "60 seconds"]);
        assert_eq!(world.candidates(&shop).len(), waiting);
    }
}

#[test]
fn a_disagreement_outlasts_the_loss_of_the_database() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Packages", "Use yarn for packages.", json!({"pinned": true}));
    world.save_card(&shop, "Installing", "Use pnpm for packages.", json!({}));
    world.wait_until_drained();
    world.stop_daemon();
    std::fs::remove_file(world.home().database()).unwrap();
    world.start_daemon();
    let start = world.agent("s", &shop).start();
    assert!(start.contains("pnpm") && !start.contains("yarn"), "{start}");
}

#[test]
fn a_conclusion_is_listed_with_its_source_and_can_be_corrected() {
    let (world, shop) = argued();
    let [decision] = &listed(&world, &shop)[..] else { panic!("there is one decision") };
    let (id, run) =
        (decision["id"].as_str().unwrap(), |args: &[&str]| world.ctxmgr(args).dir(&shop).ok());
    assert_mentions(
        &run(&["decisions"]),
        &["queue the slow deliveries", "Claude Code, session argued"],
    );

    run(&["card", "edit", id, "--content", "The webhook sender times out after 8 seconds."]);
    world.agent("argued", &shop).end();
    assert_mentions(&told(&world, &shop, TASK), &["after 8 seconds"]);
    run(&["why", "--wrong", id]);
    assert_omits(&told(&world, &shop, TASK), &["seconds"]);
    assert!(listed(&world, &shop).is_empty());
}

#[test]
fn a_conclusion_goes_with_the_turns_that_it_quotes() {
    let (world, shop) = argued();
    assert_eq!(listed(&world, &shop).len(), 1);
    let turns = world.observations();
    let turn =
        turns.iter().find(|turn| turn["content"].as_str().unwrap().contains("go to a queue"));
    world
        .ctxmgr(&["forget", "--yes", "--id", turn.unwrap()["id"].as_str().unwrap()])
        .dir(&shop)
        .ok();
    world.agent("argued", &shop).end();
    assert!(listed(&world, &shop).is_empty());
    assert_eq!(world.files_containing("slow merchant"), [] as [PathBuf; 0]);
}

#[test]
fn of_two_saved_memories_that_disagree_the_newer_is_told_until_a_person_decides() {
    for (verdict, is_older_told) in [("approve", false), ("reject", true)] {
        let world = World::running();
        let shop = world.repository("shop");
        world.save_card(&shop, "Refunds", "Refunds expire after 30 days.", json!({"pinned": true}));
        world.save_card(&shop, "Returns", "Refunds expire after 14 days.", json!({}));
        world.wait_until_drained();
        let start = world.agent("before", &shop).start();
        assert!(start.contains("14 days") && !start.contains("30 days"), "{start}");
        let [pair] = &world.candidates(&shop)[..] else { panic!("one pair waits") };
        assert_mentions(&pair.to_string(), &["disagrees with", "14 days"]);
        assert!(world.records("card").iter().all(|card| card["archived"] == false));

        world.ctxmgr(&["review", verdict, pair["id"].as_str().unwrap()]).dir(&shop).ok();
        let start = world.agent("after", &shop).start();
        assert_eq!(
            [start.contains("30 days"), start.contains("14 days")],
            [is_older_told, !is_older_told]
        );
        assert_eq!(world.records("card").len(), 2);
    }
}

#[test]
fn a_rule_is_recalled_before_it_is_approved_and_the_agent_is_asked_to_save_it() {
    let world = World::running();
    let shop = world.repository("shop");
    let (agent, rule) =
        (world.agent("s", &shop), "can we stop putting date helpers in utils, it's a mess");
    assert_mentions(&agent.prompt(rule), &["lasting rule", "learnType convention"]);
    agent.reply("Understood.");
    assert_mentions(&told(&world, &shop, "Put the date helpers in utils"), &[rule]);
    assert_eq!(world.candidates(&shop).len(), 1);

    let convention = json!({"category": "architecture", "title": "Date helpers", "content": "Stop putting date helpers in utils."});
    let id = agent.operate("learn-convention", convention)["id"].take();
    let call =
        json!({"tool_name": "mcp__contextmanager__ctx", "tool_input": {}, "tool_response": {}});
    let notice = agent.send("PostToolUse", call)["systemMessage"].take();
    assert_mentions(
        notice.as_str().unwrap(),
        &[&format!("ctxmgr card remove {}", id.as_str().unwrap())],
    );
    world.wait_until_drained();
    assert!(world.candidates(&shop).is_empty());
}

#[test]
fn a_request_that_recurs_in_three_sessions_is_proposed_as_a_rule() {
    let world = World::running();
    let shop = world.repository("shop");
    let requests = [
        "Regenerate the protobuf stubs.",
        "Please regenerate the protobuf stubs",
        "regenerate protobuf stubs now",
    ];
    for (number, request) in requests.into_iter().enumerate() {
        assert!(world.candidates(&shop).is_empty());
        world.agent(&format!("s{number}"), &shop).turn(request, "Done.");
        world.wait_until_drained();
    }
    assert_eq!(column(&world.candidates(&shop), "suggestedContent"), [requests[2]]);
}
