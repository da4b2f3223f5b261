//! Verdicts and changes of memories happen whole or not at all, and can be taken back.

use std::fs;

use ctxmgr_core::api::{Call, Caller};
use serde_json::{Value, json};

use crate::support::stored::{assert_fields, assert_mentions, assert_omits};
use crate::support::wait_until;
use crate::verdicts::{QUESTION, Shop, answer};

fn attempt(shop: &Shop, operation: &str, args: Value) -> ctxmgr_core::Result<Value> {
    shop.world.client().call(&Call::new(operation, Caller::default(), args))
}

fn share(shop: &Shop, id: &str) -> String {
    shop.run(&["team", "share", id, "--json"]).json()["path"].as_str().unwrap().to_owned()
}

#[test]
fn every_verdict_is_taken_back() {
    let shop = Shop::new();
    shop.save("Money", "Integer cents.");
    let id = shop.candidate(QUESTION, &answer(30));
    let before = shop.world.candidates(&shop.folder);
    for verdict in [
        &["approve", &id, "--content", "The payment gateway timeout is 90 seconds."][..],
        &["merge", &id, "--into", "Money"],
        &["edit", &id, "--content", "Other."],
        &["reject", &id],
        &["clear"],
    ] {
        shop.run(&["review"]).args(verdict).ok();
        assert_mentions(&shop.run(&["review", "undo"]).ok(), &["Undone"]);
        assert_eq!(shop.world.candidates(&shop.folder), before, "{verdict:?}");
        let [card] = &shop.world.records("card")[..] else { panic!("{verdict:?}") };
        assert_eq!(card["content"], "Integer cents.");
    }
    let told = shop.told(QUESTION);
    assert_mentions(&told, &["30 seconds"]);
    assert_omits(&told, &["90 seconds"]);
    assert_mentions(&shop.run(&["review", "undo"]).exits(1).stderr, &["nothing to undo"]);
}

#[test]
fn either_of_two_memories_that_disagree_is_kept_and_that_is_taken_back() {
    let shop = Shop::new();
    shop.save("Refunds", "Refunds expire after 30 days.");
    shop.save("Refund window", "Refunds expire after 14 days.");
    wait_until("the question", || shop.world.candidates(&shop.folder).len() == 1);
    let id = shop.world.candidates(&shop.folder)[0]["id"].take();
    for (verdict, kept, dropped) in [("keep-older", "30", "14"), ("approve", "14", "30")] {
        shop.run(&["review", verdict, id.as_str().unwrap()]).ok();
        let told = shop.told("When do refunds expire?");
        assert_mentions(&told, &[&format!("{kept} days")]);
        assert_omits(&told, &[&format!("{dropped} days")]);
        shop.run(&["review", "undo"]).ok();
        assert_eq!(shop.world.candidates(&shop.folder)[0]["id"], id);
    }
}

#[test]
fn every_change_of_several_memories_is_taken_back() {
    let shop = Shop::new();
    let ids = [shop.save("Money", "Integer cents."), shop.save("Taxes", "Rounded per line.")];
    let state = || {
        ids.each_ref().map(|id| {
            let mut found = shop.run(&["card", "show", id, "--json"]).json();
            found["card"]["revision"].take();
            found
        })
    };
    let before = state();
    for change in ["pin", "select", "archive", "mute", "wrong", "move", "tag", "share"] {
        attempt(&shop, "change-memories", json!({"ids": ids, "change": change, "text": "x"}))
            .unwrap();
        assert_ne!(state(), before, "{change}");
        attempt(&shop, "undo", json!({})).unwrap();
        assert_eq!(state(), before, "{change}");
    }
    assert_eq!(fs::read_dir(shop.folder.join(".contextmanager/cards")).unwrap().count(), 0);
    shop.run(&["card", "merge", "Taxes", "--into", "Money"]).ok();
    shop.run(&["card", "pin", "Money"]).ok();
    for undone in ["Edited", "Merged into"] {
        assert_mentions(&shop.run(&["card", "undo"]).ok(), &[undone]);
    }
    assert_eq!(state(), before);
}

#[test]
fn a_deleted_or_unshared_card_comes_back_with_its_history_and_its_file() {
    let shop = Shop::new();
    let id = shop.save("Money", "Floats.");
    shop.run(&["card", "edit", &id, "--content", "Integer cents."]).ok();
    shop.run(&["card", "pin", &id]).ok();
    let file = share(&shop, &id);
    let state = || (fs::read(&file).ok(), shop.run(&["card", "history", &id, "--json"]).json());
    let before = state();
    for operation in ["remove-memories", "change-memories"] {
        attempt(&shop, operation, json!({"ids": [id], "change": "unshare"})).unwrap();
        assert!(!fs::exists(&file).unwrap());
        shop.run(&["card", "undo"]).ok();
        assert_eq!(state(), before);
    }
    assert_mentions(&shop.world.agent("new", &shop.folder).start(), &["Integer cents."]);
    assert_eq!(shop.world.titles_found(&shop.folder, "cents"), ["Money"]);
    shop.run(&["card", "edit", &id, "--content", "Whole cents."]).ok();
    assert_mentions(&fs::read_to_string(&file).unwrap(), &["Whole cents."]);
}

#[test]
fn a_refused_change_of_several_memories_touches_no_file() {
    let shop = Shop::new();
    let mut ids = ["Money", "Taxes"].map(|title| shop.save(title, "Integer cents."));
    ids.sort();
    let files = ids.each_ref().map(|id| share(&shop, id));
    fs::write(&files[1], "---\ntitle: [\n").unwrap();
    for operation in ["remove-memories", "change-memories"] {
        attempt(&shop, operation, json!({"ids": ids, "change": "unshare"})).unwrap_err();
        assert!(files.iter().all(|file| fs::exists(file).unwrap()), "{operation}");
    }
    let mixed = [shop.save("Refunds", "Thirty days."), shop.candidate(QUESTION, &answer(30))];
    attempt(&shop, "change-memories", json!({"ids": mixed, "change": "share"})).unwrap_err();
    assert_eq!(fs::read_dir(shop.folder.join(".contextmanager/cards")).unwrap().count(), 2);
}

#[test]
fn an_undo_loses_no_later_change_and_brings_back_nothing_forgotten() {
    let shop = Shop::new();
    let refusal = || shop.run(&["card", "undo"]).exits(1).stderr;
    shop.save("Money", "Integer cents.");
    shop.run(&["card", "pin", "Money"]).ok();
    let of_agent = shop.run(&["card", "undo"]).env("GEMINI_CLI", "1").exits(1).stderr;
    assert_mentions(&of_agent, &["nothing to undo"]);
    shop.save("Money", "Whole cents.");
    assert_mentions(&refusal(), &["has been changed since"]);
    assert_fields(&shop.card("Money"), json!({"content": "Whole cents.", "pinned": true}));

    shop.run(&["card", "remove", "Money"]).ok();
    shop.save("Money", "Euros.");
    assert_mentions(&refusal(), &["has been saved since"]);

    shop.save("Pets", "The quokka bites.");
    shop.run(&["card", "remove", "Pets"]).ok();
    shop.run(&["forget", "--yes", "--matching", "quokka"]).ok();
    assert_mentions(&refusal(), &["nothing to undo"]);
    assert!(shop.world.files_containing("quokka").is_empty());
}
