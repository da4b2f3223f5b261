//! A database that is deleted or replaced is noticed, and no acknowledged save goes with it.

use std::fs;

use serde_json::json;

use crate::support::stored::{assert_mentions, column, sorted};
use crate::support::{World, wait_until};

fn titles(world: &World) -> Vec<String> {
    sorted(column(&world.records("card"), "title"))
}

#[track_caller]
fn assert_user_is_told(world: &World, words: &[&str]) {
    let reply = world.agent("s", &world.path("shop")).send("SessionStart", json!({}));
    assert_mentions(reply["systemMessage"].as_str().unwrap(), words);
    assert_mentions(&world.ctxmgr(&["doctor"]).exits(1).stdout, words);
}

#[test]
fn a_deleted_database_is_reported() {
    let world = World::running();
    world.save_card(&world.repository("shop"), "Tax", "Included.", json!({}));
    world.ctxmgr(&["backup"]).ok();
    world.stop_daemon();
    fs::remove_file(world.home().database()).unwrap();
    assert_mentions(&world.ctxmgr(&["doctor"]).exits(1).stdout, &["ctxmgr restore backup-"]);
    world.start_daemon();
    assert_user_is_told(&world, &["missing", "ctxmgr restore backup-"]);
}

#[test]
fn a_database_that_goes_while_it_is_open_is_rescued_and_later_saves_last() {
    for (is_replaced, word) in [(true, "replaced"), (false, "missing")] {
        let world = World::running();
        let (shop, home) = (world.repository("shop"), world.home());
        world.save_card(&shop, "First", "One.", json!({}));
        let copy = world.ctxmgr(&["backup", "--json"]).json()["path"].take();
        world.save_card(&shop, "Second", "Two.", json!({}));
        match is_replaced {
            true => fs::rename(copy.as_str().unwrap(), home.database()).unwrap(),
            false => fs::remove_file(home.database()).unwrap(),
        }
        world.ctxmgr(&["card", "add", "Third", "Three."]).dir(&shop).ok();
        let has_third = || world.ctxmgr(&["export"]).run().stdout.contains("Third");
        wait_until("the save in the database that is in place", has_third);
        world.stop_daemon();
        world.start_daemon();
        assert_eq!(
            titles(&world),
            if is_replaced { &["First", "Third"][..] } else { &["First", "Second", "Third"] }
        );
        assert_user_is_told(&world, &[word, "ctxmgr restore rescued-"]);

        let advice = ctxmgr_core::recovery::restore_command(&home).unwrap();
        for command in advice.split('`').filter_map(|part| part.strip_prefix("ctxmgr ")) {
            world.ctxmgr(&command.split(' ').collect::<Vec<_>>()).ok();
        }
        assert_eq!(titles(&world), ["First", "Second", "Third"]);
        assert!(ctxmgr_core::recovery::loss(&home).is_none());
    }
}
