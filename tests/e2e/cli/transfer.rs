//! `ctxmgr export` and `ctxmgr import`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::stored::{assert_mentions, assert_omits};
use crate::support::{World, json_lines};

fn card_line(title: &str, content: &str) -> String {
    json!({"kind": "card", "project": "shop", "title": title, "content": content}).to_string()
}

fn counts(report: &Value) -> Value {
    json!([report["imported"], report["merged"], report["unchanged"]])
}

#[test]
fn an_export_restores_into_an_empty_home_and_importing_again_changes_nothing() {
    let source = World::running();
    let shop = source.repository("shop");
    for content in ["Three times.", "Five times."] {
        source
            .ctxmgr(&["card", "add", "Retries", content, "--pin", "--tag", "pay"])
            .dir(&shop)
            .ok();
    }
    source.ctxmgr(&["project", "update", "shop", "--goals", "Lose no order"]).ok();
    let prompt = json!({"session_id": "s1", "cwd": shop, "prompt": "Fix the cart"});
    source.hook("claude-code", "UserPromptSubmit").stdin(prompt.to_string()).ok();
    source.wait_until_drained();
    let exported = source.ctxmgr(&["export"]).ok();
    assert!(exported.contains("Fix the cart") && exported.contains("Lose no order"), "{exported}");

    let target = World::running();
    let import = || target.ctxmgr(&["import", "-", "--json"]).stdin(exported.as_str()).json();
    import();
    assert_eq!(target.export(), json_lines(&exported));
    assert_eq!(counts(&import()), json!([0, 0, exported.lines().count()]));
}

#[test]
fn an_export_file_is_private_and_replaced_only_by_a_whole_export() {
    let world = World::running();
    world.ctxmgr(&["import", "-"]).stdin(card_line("Tax", "Round per line.")).ok();
    world.ctxmgr(&["card", "add", "Posts", "In Markdown."]).dir(world.repository("blog")).ok();
    let file = world.file("user/out.jsonl", "earlier");
    let export = |project| world.ctxmgr(&["export", "--output", "out.jsonl", "--project", project]);

    export("nowhere").exits(1);
    assert_eq!(fs::read_to_string(&file).unwrap(), "earlier");
    assert_eq!(fs::read_dir(world.user_home()).unwrap().count(), 1);

    let report = export("shop").arg("--json").json();
    let written = fs::read_to_string(&file).unwrap();
    assert!(written.contains("Round per line.") && !written.contains("Markdown"), "{written}");
    assert_eq!(report["records"], written.lines().count());
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn marks_line_ends_and_blank_lines_read_like_a_clean_file() {
    let world = World::running();
    let lines = [card_line("Één", "Thé"), card_line("退款", "订单")];
    let clean = lines.join("\n");
    world.ctxmgr(&["import", "-"]).stdin(clean.as_str()).ok();
    let windows = format!("\u{FEFF}{}\r\n \t\r\n\r\n{}\r\n", lines[0], lines[1]);
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
    for bytes in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let report = world.ctxmgr(&["import", "--json"]).arg(world.file("in.jsonl", bytes)).json();
        assert_eq!(counts(&report), json!([0, 0, 2]));
    }
}

#[test]
fn bad_lines_are_named_and_the_others_imported() {
    let world = World::running();
    // Readable on its own, and too deep once it is inside a request.
    let deep = format!("{{\"kind\":\"card\",\"x\":{}{}}}", "[".repeat(126), "]".repeat(126));
    let lines = [
        card_line("First", "Text"),
        json!({"kind": "card", "project": "shop", "content": "No title"}).to_string(),
        String::new(),
        "{\"kind\": \"card\", ".to_owned(),
        "[1]".to_owned(),
        deep,
        card_line("Huge", &"x".repeat(17 << 20)),
        card_line("Last", "Text"),
    ];
    let ran = world.ctxmgr(&["import", "-", "--json"]).stdin(lines.join("\n")).exits(1);
    let report = ran.json();
    let rejected: Value =
        report["rejected"].as_array().unwrap().iter().map(|r| r["line"].clone()).collect();
    assert_eq!(rejected, json!([2, 4, 5, 6, 7]));
    assert_eq!(
        [&report["imported"], &report["error"]["kind"]],
        [&json!(2), &json!("invalid-input")]
    );
    assert!(ran.stderr.lines().next().unwrap().contains("title"), "{}", ran.stderr);
    assert!(ran.stderr.contains("line 7: longer than 16 MiB"), "{}", ran.stderr);
    assert_eq!(world.records("card").len(), 2);
    assert!(world.ctxmgr(&["import", "missing.jsonl"]).exits(1).stderr.contains("missing.jsonl"));
}

#[test]
fn a_file_in_another_layout_is_told_what_is_wrong() {
    let world = World::new();
    let card = card_line("Tax", "Round per line.");
    for (file, cause) in [(format!("[{card}]"), "JSON array"), (format!("{card}\r{card}"), "CR")] {
        let ran = world.ctxmgr(&["import", "-"]).stdin(file).exits(1);
        assert!(ran.stderr.lines().next().unwrap().contains(cause), "{ran:?}");
    }
}

#[test]
fn line_numbers_hold_across_batches_and_an_export_spans_pages() {
    let world = World::running();
    let mut lines: Vec<String> =
        (1..=1300).map(|n| card_line(&format!("Card {n}"), "Text")).collect();
    lines[1200] = card_line("", "");
    let ran = world.ctxmgr(&["import", "-"]).stdin(lines.join("\n")).exits(1);
    assert_eq!(ran.stdout, "Imported 1299 records; 0 merged, 0 unchanged, 1 rejected.\n");
    assert!(ran.stderr.starts_with("line 1201: "), "{}", ran.stderr);
    assert_eq!(world.records("card").len(), 1299);
}

#[test]
fn a_dry_run_counts_what_the_import_does_and_stores_nothing() {
    let world = World::running();
    let lines = [card_line("Tax", "Per line."), card_line("Tax", "Per order.")].join("\n");
    let import = |args: &[&str]| counts(&world.ctxmgr(args).stdin(lines.as_str()).json());
    assert_eq!(import(&["import", "-", "--json", "--dry-run"]), json!([1, 1, 0]));
    assert!(world.export().is_empty());
    assert_eq!(import(&["import", "-", "--json"]), json!([1, 1, 0]));
}

#[test]
fn a_project_moves_to_another_machine_with_all_that_is_the_users() {
    let source = World::running();
    let shop = source.repository("shop");
    source.file("shop/cart.rs", "fn total() {}\n");
    let card = |title, content, more| source.save_card(&shop, title, content, more);
    card("Totals", "`total` in cart.rs rounds.", json!({"folder": "money", "pinned": true}));
    card("Totals", "`total` in cart.rs rounds up.", json!({}));
    let muted = card("Icons", "SVG.", json!({}));
    source.ctxmgr(&["why", "--mute", &muted]).dir(&shop).ok();
    source.operate(&shop, "create-folder", json!({"folderName": "empty"}));
    source.ctxmgr(&["instructions", "add", "AGENTS.md"]).dir(&shop).ok();
    let (first, second) = (source.agent("first", &shop), source.agent("second", &shop));
    first.start();
    first.prompt("Explain the totals.");
    first.edit("cart.rs");
    first.reply(&"By design, totals round up. ".repeat(30));
    second.start();
    second.operate("resume", json!({"sessionId": "first"}));
    source.agent("other", &source.repository("blog")).turn("Write a post.", "Written.");
    source.wait_until_drained();
    let exported = source.ctxmgr(&["export", "--project", "shop"]).ok();
    let kinds = ["\"revision\",", "\"injection\"", "\"instructions\","];
    assert_mentions(&exported, &kinds);
    assert_mentions(&exported, &["\"ties\"", "\"muted\"", "\"draft\"", "\"empty\""]);
    assert_omits(&exported, &["blog"]);

    let target = World::running();
    let moved = target.path("shop");
    fs::rename(&shop, &moved).unwrap();
    let (old, new) = (shop.to_str().unwrap(), moved.to_str().unwrap());
    let import = ["import", "-", "--remap", &format!("{old}={new}")];
    target.ctxmgr(&import).stdin(exported.as_str()).ok();
    let (arrived, expected) = (target.export(), json_lines(&exported.replace(old, new)));
    arrived.iter().zip(&expected).for_each(|(arrived, expected)| assert_eq!(arrived, expected));
    assert_eq!(arrived.len(), expected.len());
    let why = |world: &World| world.ctxmgr(&["why", "--session", "first", "--json"]).json();
    assert_eq!(why(&target), why(&source));
    target.ctxmgr(&["card", "add", "Refunds", "In cents.", "--pin"]).dir(&moved).ok();
    assert_mentions(&fs::read_to_string(moved.join("AGENTS.md")).unwrap(), &["Refunds"]);

    let elsewhere = World::running();
    let report = elsewhere.ctxmgr(&["import", "-"]).stdin(exported).ok();
    assert_mentions(&report, &["Skipped 1: an instructions file"]);
}

#[test]
fn markdown_groups_memories_and_keeps_their_text_in_its_place() {
    let world = World::running();
    let mut card: Value =
        serde_json::from_str(&card_line("<b>Tax</b>", "# Rule\n\n```\nopen")).unwrap();
    (card["id"], card["created"], card["pinned"]) =
        ("c1".into(), "2026-03-01T09:00:00Z".into(), true.into());
    world.import_records([card]);
    world.ctxmgr(&["project", "update", "shop", "--goals", "Lose no order"]).ok();
    let expected = "# shop\n\n## Goals\n\n> Lose no order\n\n## Cards\n\n### \\<b\\>Tax\\</b\\>\n\n\
        > # Rule\n>\n> ```\n> open\n\n\
        - Id: c1\n- Updated: 2026-03-01\n- From: import\n- Category: note\n- Marks: pinned\n\n";
    assert_eq!(world.ctxmgr(&["export", "--format", "markdown"]).ok(), expected);
    world.ctxmgr(&["export", "--output", "notes.MD"]).ok();
    assert_eq!(fs::read_to_string(world.user_home().join("notes.MD")).unwrap(), expected);
}

#[test]
fn an_indented_array_is_refused_once() {
    let array = format!("{:#}", json!([{"kind": "card"}]));
    let ran = World::new().ctxmgr(&["import", "-", "--json"]).stdin(array).exits(1);
    assert_eq!(ran.json()["rejected"].as_array().unwrap().len(), 1, "{ran:?}");
}

#[test]
fn importing_an_export_again_undoes_no_mark_made_since() {
    let world = World::running();
    let id = world.save_card(&world.repository("shop"), "Tax", "Round per line.", json!({}));
    let exported = world.ctxmgr(&["export"]).ok();
    for mark in ["archive", "pin", "select"] {
        world.ctxmgr(&["card", mark, &id, "--project", "shop"]).ok();
    }
    let marked = world.export();
    let again = world.ctxmgr(&["import", "-", "--json", "--project", "x"]).stdin(exported).json();
    assert_eq!((counts(&again), world.export()), (json!([0, 0, 2]), marked));
    assert_mentions(&again["notes"].to_string(), &["--project is not used"]);
}

#[test]
fn an_exported_project_is_known_by_its_repository_and_not_by_its_name() {
    let clone = |world: &World, folder: &str, remote: &str| {
        let repo = world.repository(folder);
        world.git(&repo, &["remote", "add", "origin", &format!("https://git.invalid/{remote}")]);
        world.save_card(&repo, &format!("Of {remote} in {folder}"), "Text.", json!({}));
        repo
    };
    let (source, target) = (World::running(), World::running());
    std::fs::remove_dir_all(clone(&source, "api", "shop")).unwrap();
    let plain = source.folder("notes");
    source.ctxmgr(&["project", "create", "diary"]).dir(&plain).ok();
    source.save_card(&plain, "Of the folder", "Text.", json!({}));
    let (same, namesake) = (clone(&target, "store", "shop"), clone(&target, "api", "blog"));
    target.ctxmgr(&["project", "create", "journal"]).dir(&plain).ok();

    let exported = source.ctxmgr(&["export"]).ok();
    let import = || target.ctxmgr(&["import", "-", "--json"]).stdin(exported.as_str()).json();
    import();
    let cards = |folder| target.ctxmgr(&["card", "list"]).dir(folder).ok();
    assert_mentions(&cards(&same), &["Of shop in api", "Of shop in store"]);
    assert_mentions(&cards(&plain), &["Of the folder"]);
    assert_omits(&cards(&namesake), &["Of shop"]);
    assert_eq!((counts(&import()), target.records("project").len()), (json!([0, 0, 4]), 3));
}

#[test]
fn an_export_carries_the_metadata_of_agents() {
    let (source, target) = (World::running(), World::running());
    let agent = json!({"sessionId": "a1", "lastSeenAt": 1_700_000_000_000_i64, "meta": {"task": "checkout"}});
    let registry =
        source.file("old/agent-registry.json", json!({"agents": {"a1": agent}}).to_string());
    source.ctxmgr(&["import"]).arg(registry).ok();
    target.ctxmgr(&["import", "-"]).stdin(source.ctxmgr(&["export"]).ok()).ok();
    assert_eq!(target.export(), source.export());
    assert_mentions(&target.ctxmgr(&["agents", "show", "a1"]).ok(), &["checkout", "stopped"]);
}

#[test]
fn an_old_hook_queue_is_named_as_one() {
    let line = json!({"hookType": "Stop", "sessionId": "s1"});
    let world = World::running();
    let report =
        world.ctxmgr(&["import", "-", "--json"]).stdin(format!("{line}\n{line}\n")).exits(1).json();
    assert_eq!(report["rejected"].as_array().unwrap().len(), 1);
    assert_mentions(&report["rejected"].to_string(), &["hook queue of ContextManager 2"]);
}
