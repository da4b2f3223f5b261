//! A session that is bound to another project leaves each project its own work.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::World;
use crate::support::stored::{assert_mentions, assert_omits, column};

const FAILURE: &str = "test refund_total ... FAILED";
const PASS: &str = "test result: ok. 1 passed";

fn two_projects() -> (World, PathBuf, PathBuf) {
    let world = World::running();
    let (shop, blog) = (world.repository("shop"), world.repository("blog"));
    for folder in [&shop, &blog] {
        world.save_card(folder, "Tone", "Plain.", json!({}));
    }
    (world, shop, blog)
}

fn pulse(world: &World, folder: &Path, list: &str) -> Vec<Value> {
    world.operate(folder, "pulse", json!({}))[list].as_array().unwrap().clone()
}

/// Returns all that a person or another session can read of the work in a project.
fn seen_from(world: &World, folder: &Path) -> String {
    let printed = ["recap", "pulse", "resume"].map(|it| world.ctxmgr(&[it]).dir(folder).ok());
    let snapshots = world.operate(folder, "query-history", json!({"type": "snapshots"}));
    let start = world.agent(&ctxmgr_core::ids::short(), folder).start();
    format!("{}{snapshots}{start}", printed.concat())
}

#[test]
fn earlier_work_stays_and_later_work_goes() {
    let (world, shop, blog) = two_projects();
    let agent = world.agent("s", &shop);
    agent.prompt("Round each amount down to the cent");
    agent.edit("refund.rs");
    for _ in 0..3 {
        agent.fail_command("cargo test", FAILURE);
    }
    agent.operate("save-snapshot", json!({"workingOn": "Rounding of the refund"}));
    agent.reply("The refund test still fails.");
    let said = world.ctxmgr(&["session", "bind", "s", "blog"]).ok();
    assert_mentions(&said, &["to blog", "stays in shop"]);
    agent.prompt("Add an Atom feed for the newest posts");
    agent.edit("feed.rs");
    agent.reply("The feed lists twenty posts.");
    agent.end();

    let (in_shop, in_blog) = (seen_from(&world, &shop), seen_from(&world, &blog));
    assert_mentions(&in_shop, &["refund.rs", "`cargo test` fail", "failed 3 times"]);
    assert_omits(&in_shop, &["feed"]);
    assert_mentions(&in_blog, &["feed.rs"]);
    assert_omits(&in_blog, &["refund", "cargo test"]);
    let resumed = world.agent("heir", &blog).operate("resume", json!({"sessionId": "s"}));
    assert_omits(&resumed.to_string(), &["refund"]);
    assert_mentions(&world.ctxmgr(&["session", "show", "s"]).ok(), &["Also in", "shop"]);

    let listed = world.operate(&shop, "list-sessions", json!({"withTasks": true}));
    let goals = column(listed["tasks"].as_array().unwrap(), "goal");
    assert_eq!(goals, ["Round each amount down to the cent"]);
    let activity = world.operate(&shop, "activity", json!({}));
    let charted = activity["slots"].as_array().unwrap().iter();
    let stored = column(&world.events(), "project").iter().filter(|it| *it == "shop").count();
    assert_eq!(charted.map(|slot| slot["events"].as_u64().unwrap()).sum::<u64>(), stored as u64);
    assert_eq!(activity["hosts"][0]["events"], stored);
}

#[test]
fn a_failure_that_is_fixed_before_or_after_shows_nowhere() {
    for (fixer, is_fixed_first) in [("other", true), ("other", false), ("s", false)] {
        let (world, shop, blog) = two_projects();
        let agent = world.agent("s", &shop);
        agent.prompt("Round each refund down to the cent");
        agent.fail_command("cargo test", FAILURE);
        let fix = || world.agent(fixer, &shop).run_command("cargo test", PASS);
        if is_fixed_first {
            fix();
        }
        world.ctxmgr(&["session", "bind", "s", "blog"]).ok();
        if !is_fixed_first {
            assert_eq!(pulse(&world, &shop, "blockers").len(), 1);
            fix();
        }
        for folder in [&shop, &blog] {
            assert_eq!(pulse(&world, folder, "blockers"), [] as [Value; 0], "{fixer}");
        }
        assert_eq!(world.ctxmgr(&["session", "show", "s", "--json"]).json()["blockers"], json!([]));
        assert_omits(&agent.compact(), &["fails"]);
    }
}

#[test]
fn a_session_in_a_plain_folder_stays_where_it_was_bound_last() {
    let (world, _, _) = two_projects();
    let agent = world.agent("s", &world.folder("user/notes"));
    agent.prompt("Sort the notes");
    for project in ["shop", "blog", "shop"] {
        world.ctxmgr(&["session", "bind", "s", project]).ok();
        agent.edit("list.txt");
    }
    assert_eq!(column(&world.events(), "project"), ["shop", "shop", "blog", "shop"]);
}
