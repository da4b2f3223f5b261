//! What a card's file holds, and what it cannot do.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{CARDS, Member, text_of};
use crate::support::stored::{assert_fields, assert_mentions, assert_omits};

#[test]
fn a_file_has_the_old_format_and_stays_as_it_is() {
    let me = Member::new();
    me.world.import_records([json!({
        "kind": "card", "project": me.repo, "id": "c-1", "title": "Payment retries",
        "content": "Three.", "tags": ["pay", "ops"], "folder": "backend/pay", "source": "PR #12",
        "created": "2026-03-01T09:00:00Z", "pinned": true,
    })]);
    let file = me.repo.join(me.team(&["share", "c-1"])["path"].as_str().unwrap());
    let expected = "---\nid: c-1\ncategory: note\ntags: [pay, ops]\ncreated: 2026-03-01T09:00:00Z\n\
        updated: 2026-03-01T09:00:00Z\nsource: \"PR #12\"\nfolder: backend/pay\n---\n\n\
        # Payment retries\n\nThree.\n";
    assert_eq!(text_of(&file), expected);

    let theirs = expected.replace("tags:", "owner: {team: pay}\ntags:").replace('\n', "\r\n");
    fs::write(&file, &theirs).unwrap();
    assert_fields(&me.team(&["sync"]), json!({"added": 0, "updated": 0, "written": 0}));
    me.run(&["card", "select", "c-1"]).ok();
    assert_eq!(me.team(&["share", "c-1"])["changed"], false);
    me.edit("c-1", "Four.");
    assert_eq!(text_of(&file), theirs.replace("Three.", "Four."));
}

#[test]
fn files_typed_by_hand_work() {
    let me = Member::new();
    let plain = me.write("ops/Deploy days.MD", "Never on Fridays.");
    let first = me.write("a.md", "---\nid: same\n---\n# First\nOne.");
    me.team(&["sync"]);
    let card = me.card("deploy days");
    assert_fields(&card, json!({"folder": "ops", "content": "Never on Fridays."}));

    me.write("0-copy.md", text_of(&first).replace("First", "Copy"));
    fs::rename(plain, me.repo.join(CARDS).join("ops/Deploy days.markdown")).unwrap();
    assert_eq!(me.titles(), ["Copy", "Deploy days", "First"]);
    assert_eq!(
        (&me.card("deploy days")["id"], &me.card("same")["title"]),
        (&card["id"], &json!("First"))
    );
    assert_fields(&me.team(&["sync"]), json!({"added": 0, "updated": 0, "removed": 0}));
    me.edit("Copy", "Two.");
    assert_eq!(me.card("Copy")["content"], "Two.");
    assert_eq!(me.card("same")["content"], "One.");
}

#[test]
fn a_file_sets_no_mark_and_takes_no_other_memory() {
    let me = Member::new();
    let clinic = me.world.repository("clinic");
    let foreign = me.world.save_card(&clinic, "Exports", "To bucket heron.", json!({}));
    let private = me.world.save_card(&me.repo, "Private", "Mine alone.", json!({}));
    let marks = "pinned: true\nselected: true\nisGlobal: true\nproject: clinic\nkind: convention\n\
        confidence: confirmed";
    me.write("a.md", format!("---\nid: {foreign}\n{marks}\n---\n# Loud\nShout."));
    me.write("b.md", format!("---\nid: {private}\n---\n# Private\nReplaced."));

    assert_mentions(&me.run(&["team", "sync"]).exits(1).stdout, &["b.md", "unshared memory"]);
    let unmarked =
        json!({"pinned": false, "selected": false, "isGlobal": false, "confidence": "observed"});
    assert_fields(&me.card("Loud"), unmarked);
    assert_omits(&me.world.agent("s-1", &me.repo).start(), &["Shout"]);
    assert_eq!(me.card(&private)["content"], "Mine alone.");
    assert_eq!(me.world.titles_found(&clinic, "heron shout"), ["Exports"]);
}

#[test]
fn captures_are_not_shared_and_titles_stay_in_the_folder() {
    let me = Member::new();
    let capture =
        json!({"kind": "observation", "project": me.repo, "id": "o", "title": "t", "content": "c"});
    me.world.import_records([capture]);
    assert_mentions(&me.run(&["team", "share", "o"]).exits(1).stderr, &["not shared"]);
    assert!(!me.repo.join(".contextmanager").exists());

    let long = "é".repeat(400);
    let titles = ["../../up", "C:\\x", "CON", "nul.", "a/b", "A:B", "???", ".git", &long];
    for title in titles {
        let (_, file) = me.share(title, "Text.");
        assert_eq!(file.parent().unwrap(), me.repo.join(CARDS));
        let name = file.file_name().unwrap().to_str().unwrap().strip_suffix(".md").unwrap();
        assert!(name.contains('-') && name.len() < 80, "{name}");
        assert!(name.chars().all(|c| c == '-' || c.is_numeric() || c.is_lowercase()), "{name}");
    }
    assert_eq!(me.team(&["sync"])["cards"].as_array().unwrap().len(), titles.len());
}

#[test]
fn links_are_not_followed_and_sizes_are_limited() {
    let me = Member::new();
    let (id, file) = me.share("Retries", "Three.");
    let outside = me.world.file("outside/note.md", "# Outside\nNot the team's.");
    fs::remove_file(&file).unwrap();
    symlink(&outside, &file).unwrap();
    symlink(outside.parent().unwrap(), me.repo.join(CARDS).join("more")).unwrap();
    me.write("huge.md", "word ".repeat(300_000));
    let sync = me.run(&["team", "sync"]).exits(1).stdout;
    assert_mentions(&sync, &["more: it is a link", ".md: it is a link", "larger than 1 MiB"]);
    me.edit(&id, "Four.");

    fs::remove_dir_all(me.repo.join(CARDS)).unwrap();
    symlink(outside.parent().unwrap(), me.repo.join(CARDS)).unwrap();
    assert_mentions(&me.run(&["team", "share", &id]).exits(1).stderr, &["is a link"]);
    assert_eq!(me.titles(), ["Retries"]);
    assert_eq!(text_of(&outside), "# Outside\nNot the team's.");
    assert_eq!(fs::read_dir(outside.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn secrets_and_forgotten_text_stay_out() {
    let me = Member::new();
    me.write("db.md", "# Database\nPGPASSWORD=plum-otter-41 psql <private>kingfisher</private>");
    let file = me.write("plan.md", "# Plan\nProject Heron starts in May.");
    me.team(&["sync"]);
    let forgotten = me.run(&["forget", "--json", "--matching", "Project Heron"]).json();
    assert_eq!(forgotten["unreached"], json!([file]));
    me.write("later.md", "---\nupdated: 2099-01-01\n---\n# Later\nProject Heron slips.");

    assert_eq!(me.team(&["sync"])["leftOut"].as_array().unwrap().len(), 2);
    assert_eq!(me.titles(), ["Database"]);
    for word in ["plum-otter-41", "kingfisher", "Heron"] {
        assert_eq!(me.world.files_containing(word), Vec::<std::path::PathBuf>::new(), "{word}");
    }
}

#[test]
fn a_memory_is_shared_by_its_title_too() {
    let ann = Member::new();
    let id = ann.world.save_card(&ann.repo, "Money", "Integer cents.", json!({}));
    assert_eq!(ann.team(&["share", "money"])["id"], id);
    assert_eq!(ann.team(&["unshare", "Money"])["changed"], true);
}

#[test]
fn a_file_of_bare_text_keeps_its_memory_when_it_is_renamed() {
    let ann = Member::new();
    let file = ann.write("typed.md", "Deploy on Mondays.");
    ann.team(&["sync"]);
    ann.run(&["card", "pin", "typed"]).ok();
    let id = ann.card("typed")["id"].clone();
    std::fs::rename(&file, file.with_file_name("deploys.md")).unwrap();
    let card = ann.card("deploys");
    assert_eq!((&card["id"], &card["pinned"]), (&id, &json!(true)));
}

#[test]
fn a_team_card_goes_stale_with_its_code_and_is_fresh_with_new_text() {
    let ann = Member::new();
    let card =
        |text: &str| ann.write("tax.md", format!("---\nfiles: [tax.py]\n---\n`round_tax` {text}"));
    let staleness = || ann.run(&["card", "show", "tax", "--json"]).json()["staleness"].clone();
    ann.world.file("shop/tax.py", "def round_tax(x):\n    return round(x)\n");
    card("rounds.");
    ann.team(&["sync"]);
    assert_eq!(staleness(), "fresh");
    ann.world.file("shop/tax.py", "def round_tax(x):\n    return int(x) + 1\n");
    assert_eq!(staleness(), "possibly-stale");
    card("rounds up.");
    assert_eq!(staleness(), "fresh");
    ann.world.file("shop/tax.py", "def round_tax(x):\n    return 0\n");
    assert_eq!(staleness(), "possibly-stale");
}

#[test]
fn shared_memories_follow_their_files_in_a_home_made_from_an_export() {
    let ann = Member::new();
    let (id, file) = ann.share("Money", "Integer cents.");
    let (gone, away) =
        (ann.write("gone.md", "Soon removed."), ann.write("away.md", "On a branch."));
    ann.team(&["sync"]);
    std::fs::remove_file(away).unwrap();
    ann.team(&["sync"]);
    let exported = ann.run(&["export"]).ok();

    let moved = Member { world: crate::support::World::unhurried(), repo: ann.repo.clone() };
    moved.run(&["import", "-"]).stdin(exported).ok();
    assert_eq!(moved.world.records("shared"), ann.world.records("shared"));
    std::fs::write(&file, text_of(&file).replace("Integer", "Whole")).unwrap();
    std::fs::remove_file(gone).unwrap();
    ann.write("away.md", "On a branch.");
    assert_eq!(moved.card(&id)["content"], "Integer cents.", "trust is not imported");
    moved.team(&["sync"]);
    assert_eq!(moved.card(&id)["content"], "Whole cents.");
    assert_eq!(moved.titles(), ["Money", "away"]);
}

#[test]
fn a_date_is_read_as_people_write_it_or_is_reported() {
    let me = Member::new();
    for (name, date) in [("a", "2026/03/14"), ("b", "March 14, 2026"), ("c", "03/04/2026")] {
        me.write(
            &format!("{name}.md"),
            format!("---\nid: {name}\ncreated: {date}\n---\nText {name}."),
        );
    }
    me.run(&["team", "sync"]).exits(1);
    for id in ["a", "b"] {
        let created = me.card(id)["created"].to_string();
        let created = ctxmgr_core::time::parse_stated(created.trim_matches('"'));
        assert_eq!(created, ctxmgr_core::time::parse_rfc3339("2026-03-14T00:00:00Z"));
    }
    assert_eq!(me.card("c")["content"], "Text c.");
    assert_mentions(&me.problems(), &["c.md", "`created` date is unclear"]);
    assert_omits(&me.problems(), &["a.md", "b.md"]);
}

#[test]
fn a_folder_that_is_too_large_is_not_said_to_be_read() {
    let me = Member::new();
    for number in 0..=5_000 {
        me.write(&format!("{number}.md"), "Text.");
    }
    let refused = me.run(&["team", "sync"]).exits(1);
    assert_mentions(&refused.stderr, &["the folder was not read"]);
    assert_omits(&refused.stderr, &["were read"]);
}
