//! Of a tool's output, only what a feature reads is kept.

use std::path::PathBuf;

use serde_json::json;

use crate::support::World;
use crate::support::stored::{assert_mentions, column, old_line};
use crate::support::transcript::{claude_line, dated};

const WORD: &str = "marzipan";

#[track_caller]
fn assert_unstored(world: &World) {
    assert_eq!(world.files_containing(WORD), [] as [PathBuf; 0]);
}

#[test]
fn only_verdicts_errors_and_ids_reach_the_queue_or_the_store() {
    for world in [World::running(), World::new()] {
        let shop = world.repository("shop");
        let agent = world.agent("s", &shop);
        agent.prompt("Fix the tax in the cart");
        for command in ["echo $DB_PASS", "op read op://a/b", "psql -c 'table users'", "git diff"] {
            agent.run_command(command, WORD);
        }
        agent.use_tool("Read", json!({"file_path": "a.txt"}), json!(WORD));
        agent.use_tool("Grep", json!({"pattern": "m"}), json!(WORD));
        agent.use_tool("mcp__crm__customers", json!({}), json!(WORD));
        agent.fail_command("cat a b", &format!("error: {WORD}\ncat: b: No such file or directory"));
        for command in ["cat .env && node a.js", "printenv DB NONE", "gh auth token; test -f a"] {
            agent.fail_command(command, WORD);
        }
        let failure = "--- FAIL: TestTax (0.1s)\n    tax_test.go:9: got 1, want 2\nFAIL\tshop/cart";
        agent.fail_command("go test ./...", &format!("loaded {WORD}\n{failure}"));
        agent.run_command("go test ./... | tail", &format!("loaded {WORD}\nok  \tshop/cart\t0.1s"));
        agent.run_command("git commit -m Tax && git show", &format!("[main 1a2b3c4] Tax\n+{WORD}"));
        agent.run_command("gh pr create", &format!("{WORD}\nhttps://example.com/a/shop/pull/7"));
        agent.reply("Done.");
        assert_unstored(&world);

        if world.daemon_pid().is_none() {
            world.start_daemon();
        }
        let kept = column(&world.events(), "output").join("\n");
        assert_mentions(&kept, &["cat: b: No such file", "got 1, want 2"]);
        let types = column(&world.timeline(&shop, json!({"sessionId": "s"})), "type").join(" ");
        assert_mentions(&types, &["test_fail", "test_pass"]);
        assert_mentions(
            &world.ctxmgr(&["recap", "--json"]).dir(&shop).ok(),
            &["1a2b3c4", "pull/7"],
        );
    }
}

#[test]
fn a_line_of_the_old_scripts_keeps_as_little() {
    let world = World::running();
    let call = json!({"toolName": "bash", "toolInput": {"command": "env"}, "toolResponse": WORD});
    let line = old_line("PostToolUse", &world.repository("shop"), call);
    world.append_to_queue(line);
    let events = world.events();
    assert_eq!(
        (&events[0]["output"], &events[0]["outputBytes"]),
        (&json!(null), &json!(WORD.len()))
    );
}

#[test]
fn an_imported_transcript_keeps_as_little() {
    let world = World::running();
    let cwd = world.repository("shop");
    let line = |kind: &str, part| {
        dated(json!({"type": kind, "sessionId": "s", "cwd": cwd, "message": {"content": [part]}}))
    };
    let call = json!({"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "env"}});
    let lines = [
        line("user", json!({"type": "text", "text": "Show the settings"})),
        line("assistant", call),
        line("user", json!({"type": "tool_result", "tool_use_id": "1", "content": WORD})),
        claude_line("assistant", "Shown."),
    ];
    world.ctxmgr(&["import"]).arg(world.file("s.jsonl", lines.concat())).ok();
    assert!(column(&world.events(), "tool").contains(&"Bash".to_owned()));
    assert_unstored(&world);
}

#[test]
fn stored_output_stays_until_it_is_dropped_and_then_frees_its_space() {
    let world = World::running();
    world.keep_all_output();
    let shop = world.repository("shop");
    let agent = world.agent("s", &shop);
    for _ in 0..100 {
        agent.run_command("./report", &format!("{WORD} is on the list\n").repeat(600));
    }
    agent.fail_command("cargo test", "test tax ... FAILED");
    let advice = || world.ctxmgr(&["doctor"]).run().stdout.contains("ctxmgr drop-output");
    assert!(!advice());

    world.write_config("");
    let export = world.export();
    assert_mentions(&json!(export).to_string(), &[WORD]);
    assert!(advice());
    let entries = world.timeline(&shop, json!({"sessionId": "s"}));
    let dropped = world.ctxmgr(&["drop-output", "--json"]).json();
    assert_eq!(dropped["events"], 100);
    assert_unstored(&world);
    assert!(!advice());
    assert_eq!(world.timeline(&shop, json!({"sessionId": "s"})), entries);
    let size = world.home().database().metadata().unwrap().len();
    assert!(
        dropped["freedBytes"].as_u64().unwrap() > 1_000_000 && size < 700_000,
        "{dropped} {size}"
    );

    let other = World::running();
    other.import_records(export);
    assert_mentions(&json!(other.export()).to_string(), &[WORD]);
}

#[test]
fn forgetting_gives_space_back_in_backups_too() {
    let world = World::running();
    world.keep_all_output();
    let shop = world.repository("shop");
    for _ in 0..120 {
        world.agent("s", &shop).run_command("./report", &"one line of a report\n".repeat(700));
    }
    let backup: PathBuf =
        world.ctxmgr(&["backup", "--json"]).json()["path"].as_str().unwrap().into();
    let size = |file: &PathBuf| file.metadata().unwrap().len();
    let before = size(&backup);
    world.operate(&shop, "forget", json!({"sessionId": "s"}));
    assert!(size(&backup) < before / 3 && size(&world.home().database()) < before / 3);
}
