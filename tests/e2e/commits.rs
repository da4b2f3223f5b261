//! The reasons in a repository's commit messages are remembered.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::World;
use crate::support::agent::context_in;
use crate::support::stored::{assert_mentions, assert_omits, column};

const MESSAGE: &str =
    "Round refunds down\n\nThe bank rejects a refund above the charge,\nso we round refunds down.";
const PROMPT: &str = "Why does the bank need refunds to round down?";

/// Commits a file, dated before any session of the test.
fn commit(world: &World, folder: &Path, (file, content): (&str, &str), message: &str) {
    fs::write(folder.join(file), content).unwrap();
    world.git(folder, &["add", file]);
    world.git(folder, &["commit", "--quiet", "--date=2026-01-05T10:00:00Z", "--message", message]);
}

fn shop() -> (World, PathBuf) {
    let world = World::running();
    let shop = world.repository("shop");
    commit(&world, &shop, ("refund.rs", "fn refund() {\n    round()\n}\n"), "Add refunds");
    commit(&world, &shop, ("refund.rs", "fn refund() {\n    floor()\n}\n"), MESSAGE);
    (world, shop)
}

fn told(world: &World, folder: &Path) -> String {
    world.agent(&ctxmgr_core::ids::short(), folder).prompt(PROMPT)
}

#[test]
fn a_fresh_clone_is_told_a_commits_reason_as_the_commits_words() {
    let (world, shop) = shop();
    let text = told(&world, &shop);
    assert_mentions(
        &text,
        &["Commit ", "\"Round refunds down\" says: The bank rejects", "2026-01-05"],
    );
    assert_omits(&text, &["User:"]);
    assert_eq!(column(&world.records("commit"), "title"), ["Round refunds down"]);
    assert_mentions(&world.ctxmgr(&["status"]).ok(), &["shop: 3 read, 1 with a reason"]);

    commit(
        &world,
        &shop,
        ("tax.rs", ""),
        "Cache rates\n\nThe tax service is slow, so we cache its rates for a day.",
    );
    told(&world, &shop);
    assert_mentions(&world.ctxmgr(&["status"]).ok(), &["shop: 4 read, 2 with a reason"]);
}

#[test]
fn a_commit_that_is_reverted_or_on_another_branch_is_no_advice() {
    let (world, shop) = shop();
    assert_ne!(told(&world, &shop), "");
    world.git(&shop, &["checkout", "--quiet", "-b", "older", "HEAD~"]);
    assert_eq!(told(&world, &shop), "");
    world.git(&shop, &["checkout", "--quiet", "main"]);
    world.git(&shop, &["revert", "--no-edit", "HEAD"]);
    assert_eq!(told(&world, &shop), "");
    world.git(&shop, &["revert", "--no-edit", "HEAD"]);
    assert_mentions(&told(&world, &shop), &["The bank rejects"]);
}

#[test]
fn an_edit_is_told_the_reason_for_its_lines_once() {
    let (world, shop) = shop();
    let agent = world.agent("s", &shop);
    agent.start();
    let before_edit = |old: &str| {
        let input =
            json!({"file_path": shop.join("refund.rs"), "old_string": old, "new_string": "x"});
        context_in(&agent.send("PreToolUse", json!({"tool_name": "Edit", "tool_input": input})))
    };
    assert_eq!(agent.before_reading("refund.rs") + &before_edit("fn refund() {"), "");
    assert_mentions(&before_edit("floor()"), &["The bank rejects"]);
    assert_eq!(before_edit("floor()"), "");
}

#[test]
fn commits_meet_redaction_exclusions_and_forgetting() {
    let (world, shop) = shop();
    world.write_config("[capture]\nexcludePaths = [\"**/payroll.rs\"]\n");
    let reason = "\n\nThe old one was wrong, so we change it for the marzipan team.";
    commit(&world, &shop, ("payroll.rs", ""), &format!("Raise pay{reason}"));
    commit(
        &world,
        &shop,
        ("db.rs", ""),
        "Rotate\n\nThe old one leaked, so we now log in with PGPASSWORD=0tter41fig.",
    );
    told(&world, &shop);
    assert_eq!(world.records("commit").len(), 2);
    world.ctxmgr(&["forget", "--yes", "--matching", "bank rejects"]).dir(&shop).ok();
    world.git(
        &shop,
        &["rebase", "--quiet", "--force-rebase", "--committer-date-is-author-date", "HEAD~3"],
    );
    assert_eq!(told(&world, &shop), "");
    for word in ["marzipan", "0tter41fig", "bank rejects"] {
        assert_eq!(world.files_containing(word), [] as [PathBuf; 0], "{word}");
    }

    let (world, shop) = self::shop();
    world.write_config("[capture]\nexcludeProjects = [\"shop\"]\n");
    told(&world, &shop);
    assert!(world.records("commit").is_empty());

    let (world, shop) = self::shop();
    assert_mentions(&told(&world, &shop), &["The bank rejects"]);
    world.write_config("[capture]\nexcludePaths = [\"**/refund.rs\"]\n");
    assert_eq!(told(&world, &shop), "");
}

#[test]
fn blame_leads_from_a_line_to_the_words_behind_it_and_says_what_it_does_not_know() {
    let (world, shop) = shop();
    let agent = world.agent("s", &shop);
    agent.prompt("Log each refund with its merchant id");
    fs::write(shop.join("refund.rs"), "fn refund() {\n    floor()\n}\nfn log() {}\n").unwrap();
    agent.edit("refund.rs");
    let printed = world.git(&shop, &["commit", "--all", "--message", "Log refunds"]);
    agent.run_command("git commit -am 'Log refunds'", &printed);
    agent.reply("Refunds are logged.");
    fs::write(shop.join("refund.rs"), "// New.\nfn refund() {\n    floor()\n}\nfn log() {}\n")
        .unwrap();

    let blame = |place: &str| world.ctxmgr(&["blame", place]).dir(&shop);
    for place in ["refund.rs", "refund.rs:5"] {
        assert_mentions(&blame(place).ok(), &["Log refunds", "with its merchant id", "session s"]);
    }
    assert_mentions(&blame("refund.rs:3").ok(), &["The bank rejects", "no recorded session"]);
    assert_mentions(&blame("refund.rs:1").ok(), &["has not been committed"]);
    assert_mentions(&blame("refund.rs:9").exits(1).stderr, &["has no line 9"]);
    assert_mentions(&blame("gone.rs").exits(1).stderr, &["gone.rs"]);
}
