//! What needs a person, and whether each host is being captured.

use std::path::Path;

use ctxmgr_core::time::{self, DAY, HOUR};
use serde_json::{Value, json};

use crate::support::World;
use crate::support::agent::explanation;
use crate::support::stored::{assert_fields, assert_mentions, column};

const FAILURE: &str = "test cart_total ... FAILED";

fn pulse(world: &World, list: &str) -> Vec<Value> {
    let pulse = world.operate(&world.user_home(), "pulse", json!({"project": "*"}));
    pulse[list].as_array().unwrap().clone()
}

fn clocked() -> World {
    let world = World::new().with_clock();
    world.start_daemon();
    world
}

#[test]
fn a_failure_outlasts_newer_sessions_and_projects_and_says_whose_it_is() {
    let world = clocked();
    let shop = world.repository("shop");
    let agent = world.agent("failing", &shop);
    agent.prompt("Make the cart total include tax");
    agent.fail_command("cargo test", FAILURE);
    world.advance_clock(HOUR);
    agent.run_command("ls", "");
    for number in 0..11 {
        let other = world.repository(&format!("other{number}"));
        for (id, folder) in [("here", &shop), ("there", &other)] {
            world.agent(&format!("{id}{number}"), folder).prompt("Write the notes for the release");
        }
    }
    let [blocker] = &pulse(&world, "blockers")[..] else { panic!("there is one blocker") };
    let source = json!({"agent": "Claude Code", "projectName": "shop", "branch": "main"});
    assert_fields(blocker, source);
    let failed_at = time::parse_rfc3339(blocker["timestamp"].as_str().unwrap()).unwrap();
    assert!(world.now() - failed_at >= HOUR, "{blocker}");
    let printed = world.ctxmgr(&["pulse", "--project", "*"]).ok();
    assert_mentions(&printed, &["All projects", "`cargo test` fails", "Claude Code in shop, 1 h"]);

    world.agent("fixing", &shop).run_command("cargo test", "test result: ok. 1 passed");
    assert_eq!(pulse(&world, "blockers"), [] as [Value; 0]);
}

#[test]
fn a_blocker_is_listed_once_even_without_a_project() {
    let world = World::running();
    world.agent("loose", &world.user_home()).fail_command("cargo test", FAILURE);
    assert_eq!(column(&pulse(&world, "blockers"), "sessionId"), ["loose"]);

    let agent = world.agent("s", &world.repository("shop"));
    agent.fail_command("cargo test", FAILURE);
    let text = pulse(&world, "blockers")[0]["text"].take();
    agent.operate("save-snapshot", json!({"workingOn": "Tax", "blockers": [text]}));
    assert_eq!(column(&pulse(&world, "blockers"), "sessionId"), ["s", "loose"]);
}

#[test]
fn the_newest_alert_comes_first_whatever_its_project() {
    let world = clocked();
    let (shop, blog) = (world.repository("shop"), world.repository("blog"));
    for (id, folder) in [("old", &shop), ("new", &blog)] {
        for _ in 0..3 {
            world.agent(id, folder).fail_command("cargo test", FAILURE);
        }
        world.advance_clock(HOUR);
    }
    world.agent("old", &shop).prompt("Carry on with the cart");
    assert_eq!(column(&pulse(&world, "alerts"), "projectName"), ["blog", "shop"]);
}

#[test]
fn conflicts_and_proposed_rules_are_asked_and_plain_replies_are_not() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    world.save_card(&shop, "Refunds", "Refunds expire after 30 days.", json!({"pinned": true}));
    world.save_card(&shop, "Returns", "Refunds expire after 14 days.", json!({}));
    world.agent("rule", &shop).prompt("From now on, never run npm install here.");
    let proposal = ["rule", "add", "No yarn.", "--command", "yarn", "--block"];
    world.ctxmgr(&proposal).dir(&shop).env("GEMINI_CLI", "1").ok();
    world.agent("talk", &shop).turn("How do icons work?", &explanation("icons"));
    world.wait_until_drained();
    assert_eq!(world.candidates(&shop).len(), 4);
    let questions = pulse(&world, "questions");
    assert_eq!(column(&questions, "kind"), ["disagreement", "blocking", "proposed-rule"]);

    world.ctxmgr(&["review", "reject", questions[0]["id"].as_str().unwrap()]).dir(&shop).ok();
    assert_eq!(column(&pulse(&world, "questions"), "kind"), ["blocking", "proposed-rule"]);
}

#[test]
fn a_host_is_capturing_only_while_its_hooks_report_and_are_let_in() {
    let world = clocked();
    let (shop, blog) = (world.repository("shop"), world.repository("blog"));
    let state = |folder: &Path, project: &str| {
        let activity = world.operate(folder, "activity", json!({"project": project}));
        column(activity["hosts"].as_array().unwrap(), "state")
    };
    world.agent("first", &shop).prompt("Tidy the cart");
    assert_eq!(state(&shop, "*"), ["capturing"]);
    world.advance_clock(9 * DAY);
    assert_eq!(state(&shop, "*"), ["silent"]);

    world.write_config("[capture]\nexcludeProjects = ['shop']");
    world.agent("second", &shop).prompt("Tidy the cart again");
    assert_eq!(state(&shop, "*"), ["excluded"]);
    world.agent("third", &blog).prompt("Write a post");
    assert_eq!([state(&shop, "*"), state(&shop, "shop")], [["capturing"], ["excluded"]]);

    world.write_config("[capture]\nexcludePaths = ['blog']");
    assert_eq!(state(&shop, "blog"), ["excluded"]);
    world.write_config("[capture]\nexcludePaths = 5");
    assert_eq!(state(&shop, "*"), ["paused"]);
}
