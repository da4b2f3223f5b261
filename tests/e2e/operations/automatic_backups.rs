//! Saved knowledge is backed up unasked, and comes back from those backups.

use std::fs;
use std::path::PathBuf;

use ctxmgr_core::recovery;
use ctxmgr_core::time::HOUR;
use serde_json::json;

use crate::support::stored::{assert_mentions, column, sorted};
use crate::support::{World, wait_until};

fn backups(world: &World) -> Vec<PathBuf> {
    recovery::backup_files(&world.home())
}

fn titles(world: &World) -> Vec<String> {
    sorted(column(&world.records("card"), "title"))
}

fn restart(world: &World) {
    world.stop_daemon();
    world.start_daemon();
}

#[test]
fn a_lost_database_starts_again_with_the_knowledge_of_the_last_clean_stop() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Tax", "Excluded.", json!({"pinned": true}));
    world.save_card(&shop, "Tax", "Included.", json!({}));
    world.save_card(&shop, "Heron", "A client.", json!({}));
    world.ctxmgr(&["project", "update", "--goals", "Sell tea."]).dir(&shop).ok();
    world.agent("s", &shop).turn("How is marzipan taxed?", "Like any other sweet.");
    restart(&world);
    world.ctxmgr(&["forget", "--matching", "heron", "--yes"]).dir(&shop).ok();
    assert_eq!(world.files_containing("Heron"), [] as [PathBuf; 0]);
    world.kill_daemon();
    assert!(!fs::read(&backups(&world)[0]).unwrap().windows(8).any(|bytes| bytes == b"marzipan"));
    fs::remove_file(world.home().database()).unwrap();

    world.start_daemon();
    let reply = world.agent("next", &shop).send("SessionStart", json!({}));
    assert_mentions(
        &reply.to_string(),
        &["was missing", "saved knowledge of knowledge-", "Included.", "Sell tea."],
    );
    assert_eq!(titles(&world), ["Tax"]);
    assert_eq!(world.titles_found(&shop, "tax"), ["Tax"]);
    assert_mentions(&world.ctxmgr(&["card", "history", "Tax"]).dir(&shop).ok(), &["Excluded."]);
}

#[test]
fn a_change_is_backed_up_within_an_hour_and_only_a_few_backups_stay() {
    let world = World::new().with_clock();
    world.start_daemon();
    let shop = world.repository("shop");
    world.save_card(&shop, "Tax", "Included.", json!({}));
    world.advance_clock(HOUR);
    wait_until("a backup", || backups(&world).len() == 1);
    world.agent("s", &shop).turn("How is marzipan taxed?", "Like any other sweet.");
    restart(&world);
    assert_eq!(backups(&world).len(), 1, "no knowledge has changed");

    let by_hand = world.ctxmgr(&["backup", "--json"]).json()["path"].take();
    for number in 0..5 {
        world.save_card(&shop, &format!("Card {number}"), "Text.", json!({}));
        restart(&world);
    }
    // Midnight may have come in between, which keeps one more.
    assert!((4..=5).contains(&backups(&world).len()), "{:?}", backups(&world));
    assert!(backups(&world).contains(&by_hand.as_str().unwrap().into()));
}

#[test]
fn restoring_knowledge_adds_it_and_leaves_the_rest() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Tax", "Excluded.", json!({}));
    let whole = world.ctxmgr(&["backup", "--json"]).json()["path"].take();
    world.save_card(&shop, "Tax", "Included.", json!({}));
    world.save_card(&shop, "Hours", "Nine to five.", json!({}));
    restart(&world);
    let knowledge = backups(&world).pop().unwrap();

    world.ctxmgr(&["restore", whole.as_str().unwrap()]).ok();
    world.save_card(&shop, "Refunds", "Thirty days.", json!({}));
    world.agent("s", &shop).turn("How is marzipan taxed?", "Like any other sweet.");
    world.ctxmgr(&["restore"]).arg(knowledge).ok();
    assert_eq!(titles(&world), ["Hours", "Refunds", "Tax"]);
    assert_eq!(world.replies(), ["Like any other sweet."]);
    assert_mentions(&world.ctxmgr(&["card", "show", "Tax"]).dir(&shop).ok(), &["Included."]);
    assert_mentions(&world.ctxmgr(&["card", "history", "Tax"]).dir(&shop).ok(), &["Excluded."]);
}
