//! What is saved, edited and removed on one machine holds on the others.

use ctxmgr_core::time::{DAY, MINUTE};
use serde_json::json;

use super::{Remote, machines, sync_all};
use crate::support::stored::{assert_fields, assert_mentions, assert_omits};
use crate::support::wait_until;

#[test]
fn saved_knowledge_arrives_with_its_marks_and_history_and_is_told() {
    let (_remote, [desktop, laptop]) = machines();
    let id = desktop.save("Money", "Amounts are floats.");
    desktop.edit(&id, "Amounts are integer cents.");
    desktop.run(&["card", "pin", &id]).ok();
    desktop.run(&["project", "update", "--goals", "Ship the new checkout"]).ok();
    desktop.run(&["rule", "add", "Use pnpm here", "--command", "npm", "--block"]).ok();
    let why = json!({"what": "Retry payments three times", "why": "The gateway drops calls"});
    desktop.operate(&desktop.shop, "log-decision", why);
    sync_all([&desktop, &laptop]);

    let agent = laptop.agent("s", &laptop.shop);
    assert_mentions(&agent.start(), &["integer cents", "Ship the new checkout"]);
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "npm install"}});
    assert_eq!(agent.send("PreToolUse", call)["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_eq!(laptop.card(&id), desktop.card(&id));
    assert_eq!(laptop.history(&id), ["Amounts are integer cents.", "Amounts are floats."]);
    assert_eq!(laptop.titles_found(&laptop.shop, "gateway"), ["Retry payments three times"]);
    assert_eq!((laptop.records("project").len(), laptop.review().len()), (1, 0));
}

#[test]
fn the_remote_sees_only_ciphertext_and_does_not_grow() {
    let (remote, [desktop, laptop]) = machines();
    let id = desktop.save("Refund window", "Thirty days.");
    sync_all([&desktop, &laptop]);
    let (refs, objects) = (remote.refs(), remote.objects());
    let seen = String::from_utf8_lossy(&objects.concat()).into_owned() + &format!("{refs:?}");
    assert_omits(&seen, &["Refund", "Thirty", "shop", &id, remote.key.get().unwrap().trim()]);
    assert_mentions(&remote.plaintext(), &["Thirty days."]);

    assert_fields(&desktop.sync(), json!({"received": 0, "sent": false}));
    assert_eq!(remote.refs(), refs);
    laptop.go_offline();
    for toggle in ["pin", "archive", "select"] {
        desktop.run(&["card", toggle, &id]).ok();
        desktop.sync();
    }
    let other = laptop.own_ref();
    assert_eq!(remote.refs()[&other], refs[&other]);
    assert_eq!(remote.git(&["rev-list", "--all", "--count"]), "2");
    assert_eq!(remote.objects().len(), objects.len());
}

#[test]
fn one_change_sends_one_part() {
    let (remote, [desktop]) = machines();
    let card =
        |n| json!({"kind": "card", "project": "shop", "title": format!("n{n}"), "content": "c"});
    let id = desktop.save("Money", "Cents.");
    desktop.import_records((0..40).map(card));
    desktop.sync();
    remote.git(&["config", "receive.unpackLimit", "1"]);
    desktop.edit(&id, "Integer cents.");
    desktop.sync();
    // These are the commit, its tree, the manifest and the part.
    assert_mentions(&remote.git(&["count-objects", "-v"]), &["in-pack: 4\n"]);
}

#[test]
fn concurrent_edits_keep_both_texts_and_review_shows_the_pair() {
    let (_remote, [desktop, laptop]) = machines();
    let id = desktop.save("Timeout", "Ten seconds.");
    sync_all([&desktop, &laptop]);
    laptop.go_offline();
    laptop.advance_clock(-400 * DAY);
    laptop.edit(&id, "Twenty seconds.");
    laptop.run(&["card", "pin", &id]).ok();
    desktop.edit(&id, "Ninety seconds.");
    laptop.go_online();
    sync_all([&desktop, &laptop]);
    for machine in [&desktop, &laptop] {
        assert_eq!(machine.history(&id), ["Ninety seconds.", "Twenty seconds.", "Ten seconds."]);
        assert_eq!(machine.card(&id)["pinned"], true);
        let [question] = &machine.review()[..] else { panic!("{:?}", machine.review()) };
        let parts = ["In force: Ninety seconds.", "The other: Twenty seconds.", "--restore 2"];
        assert_mentions(question["suggestedContent"].as_str().unwrap(), &parts);
        assert_omits(&machine.agent("s", &machine.shop).start(), &["Twenty"]);
    }
    assert_mentions(&desktop.run(&["sync", "status"]).ok(), &["Conflicts"]);

    laptop.run(&["card", "edit", &id, "--restore", "2"]).ok();
    sync_all([&laptop, &desktop]);
    assert_eq!(desktop.card(&id)["content"], "Twenty seconds.");
    wait_until("the question to go", || desktop.review().is_empty() && laptop.review().is_empty());
}

#[test]
fn a_verdict_on_concurrent_goals_holds_on_both_machines() {
    let (_remote, [desktop, laptop]) = machines();
    laptop.go_offline();
    laptop.run(&["project", "update", "--goals", "Ship refunds", "--one-shot", "on"]).ok();
    desktop.run(&["project", "update", "--goals", "Ship checkout"]).ok();
    laptop.go_online();
    sync_all([&desktop, &laptop]);
    let question = laptop.review().remove(0);
    assert_mentions(&question.to_string(), &["In force: Ship checkout", "The other: Ship refunds"]);
    laptop.run(&["review", "approve", question["id"].as_str().unwrap()]).ok();
    sync_all([&laptop, &desktop]);
    for machine in [&desktop, &laptop] {
        let project = machine.records("project").remove(0);
        assert_fields(&project, json!({"goals": "Ship checkout", "oneShotMode": true}));
        assert_eq!(project["history"][0]["text"], "Ship refunds");
        assert!(machine.review().is_empty());
    }
}

#[test]
fn a_removal_travels_unless_the_card_was_edited_meanwhile() {
    let (_remote, [desktop, laptop]) = machines();
    let ids = ["Gone", "Kept"].map(|title| desktop.save(title, title));
    sync_all([&desktop, &laptop]);
    laptop.go_offline();
    laptop.edit(&ids[1], "Edited meanwhile");
    ids.iter().for_each(|id| drop(desktop.run(&["card", "remove", id]).ok()));
    laptop.go_online();
    sync_all([&desktop, &laptop]);
    assert_eq!([desktop.cards(), laptop.cards()], [["Edited meanwhile"], ["Edited meanwhile"]]);
}

#[test]
fn a_title_that_both_machines_had_before_is_told_once() {
    let remote = Remote::new();
    let [desktop, laptop] = [remote.machine(), remote.machine()];
    for (machine, port) in [(&desktop, "The port is 8080."), (&laptop, "The port is 9090.")] {
        machine.save_card(&machine.shop, "Money", "Integer cents.", json!({"pinned": true}));
        machine.save_card(&machine.shop, "Port", port, json!({"pinned": true}));
    }
    let [desktop, laptop] = [desktop, laptop].map(|machine| machine.joined(&remote));
    sync_all([&desktop, &laptop]);
    for machine in [&desktop, &laptop] {
        let told = machine.agent("s", &machine.shop).start();
        assert_eq!(told.matches("Integer cents.").count(), 1, "{told}");
        assert!(told.contains("9090") && !told.contains("8080"), "{told}");
        assert_eq!(machine.review().len(), 1);
    }
}

#[test]
fn changes_travel_in_the_background_until_sync_is_off() {
    let (remote, [desktop, laptop]) = machines();
    desktop.save("Money", "Integer cents.");
    wait_until("the card to arrive", || {
        [&desktop, &laptop].iter().for_each(|machine| machine.advance_clock(MINUTE));
        laptop.cards() == ["Integer cents."]
    });
    desktop.run(&["sync", "off"]).ok();
    desktop.save("Later", "Stays here.");
    assert_mentions(&desktop.run(&["sync"]).exits(1).stderr, &["sync is off"]);
    assert_omits(&remote.plaintext(), &["Stays here."]);
    desktop.run(&["sync", "init", &desktop.url()]).ok();
    assert_mentions(&remote.plaintext(), &["Stays here."]);
    assert_eq!(remote.refs().len(), 2);
}

#[test]
fn concurrent_changes_of_a_rules_check_go_to_review() {
    let (_remote, [desktop, laptop]) = machines();
    let add = |machine: &super::Machine, command: &str| {
        machine.run(&["rule", "add", "No rm", "--command", command, "--json"]).json()
    };
    let id = add(&desktop, "rm -rf")["id"].as_str().unwrap().to_owned();
    sync_all([&desktop, &laptop]);
    desktop.run(&["rule", "block", &id]).ok();
    sync_all([&desktop, &laptop]);
    assert!(laptop.review().is_empty());
    laptop.go_offline();
    add(&desktop, "shred");
    laptop.advance_clock(60_000);
    add(&laptop, "rmdir");
    laptop.go_online();
    sync_all([&desktop, &laptop]);
    let question = desktop.review()[0].to_string();
    assert_mentions(&question, &["blocks running `shred`", "blocks running `rmdir`"]);
    let number = question.split("--restore ").nth(1).unwrap().split('`').next().unwrap();
    desktop.run(&["card", "edit", &id, "--restore", number]).ok();
    sync_all([&desktop, &laptop]);
    for machine in [&desktop, &laptop] {
        assert_eq!(machine.card(&id)["blocking"]["command"], json!(["shred"]));
        assert!(machine.review().is_empty());
    }
}

#[test]
fn doctor_finds_no_fault_in_the_files_of_sync() {
    let (_remote, [desktop]) = machines();
    let checks = desktop.run(&["doctor"]).run().stdout;
    assert_mentions(&checks, &["only you can use"]);
}

#[test]
fn one_change_fetches_one_part() {
    let (_remote, [desktop, laptop]) = machines();
    let card =
        |n| json!({"kind": "card", "project": "shop", "title": format!("n{n}"), "content": "c"});
    let id = desktop.save("Money", "Cents.");
    desktop.import_records((0..100).map(card));
    let packs = laptop.file("packs", "");
    let copying = format!("f() {{ \"$@\" | tee -a '{}'; }}; f", packs.display());
    let settings = laptop.path("git-settings");
    let setting = ["uploadpack.packObjectsHook", &copying];
    laptop.git(
        &laptop.shop,
        &[&["config", "--file", settings.to_str().unwrap()], &setting[..]].concat(),
    );
    let fetched = || {
        laptop.run(&["sync"]).env("GIT_CONFIG_GLOBAL", &settings).ok();
        packs.metadata().unwrap().len()
    };
    fetched();
    desktop.sync();
    let all = fetched();
    desktop.edit(&id, "Integer cents.");
    desktop.sync();
    let one = fetched() - all;
    assert!(one > 0 && one < all / 5, "{one} of {all} bytes");
}
