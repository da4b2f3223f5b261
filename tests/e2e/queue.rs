//! `hook-queue.jsonl`, as the old scripts and bad luck leave it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::stored::{assert_fields, column, old_line, sorted};
use crate::support::{World, wait_until};

fn stop(response: &str) -> String {
    old_line("Stop", Path::new("/nowhere"), json!({"response": response}))
}

fn responses(world: &World) -> Vec<String> {
    column(&world.events(), "response")
}

fn rotated_files(world: &World) -> Vec<PathBuf> {
    let files = fs::read_dir(world.home().root()).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.to_string_lossy().contains("hook-queue.rotated")).collect()
}

#[test]
fn the_old_scripts_events_are_read_at_start_with_or_without_powershell_marks() {
    for (mark, line_end) in [("", "\n"), ("\u{FEFF}", "\r\n")] {
        let world = World::new();
        let shop = world.repository("shop");
        let sample = include_str!("../fixtures/compat/hook-queue.jsonl");
        let error = json!({"error": {"message": "rate limit", "name": "Error", "stack": ""}});
        let cut = json!({"toolName": "T", "toolInput": "{\"a\":\"cu", "toolResultType": "failure"});
        let lines = sample.replace("/home/dev/shop", shop.to_str().unwrap())
            + &old_line("ErrorOccurred", &shop, error)
            + &old_line("PostToolUse", &shop, cut)
            + &old_line("PreCompact", &shop, json!({"prompt": "why", "response": "because"}));
        lines.lines().for_each(|line| world.append_to_queue(format!("{mark}{line}{line_end}")));
        world.start_daemon();

        let events = world.events();
        assert_eq!(column(&events, "project"), ["shop"; 8]);
        assert_fields(&events[0], json!({"type": "session-start", "at": 1_798_192_562_682_i64}));
        assert_fields(&events[1], json!({"input": {"command": "cargo test"}, "tool": "Bash"}));
        assert_eq!(events[2]["turns"][0]["prompt"], "Why does the checkout test fail?");
        assert_fields(&events[3], json!({"prompt": "Why does the checkout test fail?"}));
        assert_fields(&events[4], json!({"type": "session-end", "origin": "claude-code-plugin"}));
        assert!(events[5]["message"].to_string().contains("rate limit"));
        assert_fields(&events[6], json!({"input": "{\"a\":\"cu", "failed": true}));
        assert_eq!(events[7]["turns"], json!([{"prompt": "why", "response": "because"}]));
        assert!(world.lines_set_aside().is_empty());
    }
}

#[test]
fn the_four_write_intents_become_knowledge() {
    let world = World::running();
    let shop = world.repository("shop");
    for intent in [
        json!({"action": "save-card", "title": "a", "content": "heron", "tags": ["x"]}),
        json!({"action": "learn-convention", "category": "naming", "title": "b", "content": "heron"}),
        json!({"action": "learn-tool-hint", "toolName": "c", "pattern": "d", "example": "heron"}),
        json!({"action": "learn-working-note", "subject": "e", "insight": "heron"}),
    ] {
        world.append_to_queue(old_line("WriteIntent", &shop, json!({"writeIntent": intent})));
    }
    world.wait_until_drained();
    assert_eq!(sorted(world.titles_found(&shop, "heron")), ["a", "b", "c: d", "e"]);
}

#[test]
fn a_line_is_noticed_unasked_and_the_offset_file_follows() {
    let world = World::running();
    let line = stop("one");
    world.append_to_queue(&line);
    wait_until("the offset to reach the end", || {
        fs::read_to_string(world.home().queue_offset()).is_ok_and(|at| at == line.len().to_string())
    });
    world.kill_daemon();
    // Only a copy: a wrong one neither skips nor repeats a line.
    fs::write(world.home().queue_offset(), "99999").unwrap();
    world.append_to_queue(stop("two"));
    world.start_daemon();
    assert_eq!(responses(&world), ["one", "two"]);
}

#[test]
fn a_slow_line_is_awaited_and_a_torn_one_costs_only_itself() {
    let world = World::running();
    let slow = stop("slow");
    world.append_to_queue(&slow[..30]);
    assert!(responses(&world).is_empty());
    world.append_to_queue(&slow[30..]);
    world.append_to_queue(&stop("torn")[..40]);
    world.append_to_queue(stop("old script"));
    world.append_to_queue(&stop("torn")[..50]);
    world.stop_daemon();
    world.agent("s", &world.user_home()).send("Stop", json!({"last_assistant_message": "shim"}));
    world.start_daemon();
    assert_eq!(responses(&world), ["slow", "old script", "shim"]);
    assert_eq!(world.lines_set_aside().len(), 2);
}

#[test]
fn bad_lines_are_set_aside_with_their_reasons() {
    let world = World::running();
    let shop = world.repository("shop");
    let intent = |intent| old_line("WriteIntent", &shop, json!({"writeIntent": intent}));
    let card = json!({"action": "save-card", "title": "t", "content": "c", "project": "atlantis"});
    let bad = [
        ("plain words\n".to_owned(), "not valid JSON"),
        (old_line("Teleport", &shop, json!({})), "Teleport"),
        (intent(json!({"action": "remove-memory"})), "remove-memory"),
        (intent(json!({"action": "save-card", "title": "t"})), "content"),
        (intent(card), "atlantis"),
    ];
    bad.iter().for_each(|(line, _)| world.append_to_queue(line));
    world.append_to_queue(format!("\n\r\n{}", stop("good")));
    assert_eq!(responses(&world), ["good"]);
    assert_eq!(world.status()["setAside"], bad.len());
    for (reason, (_, cause)) in column(&world.lines_set_aside(), "reason").iter().rev().zip(&bad) {
        assert!(reason.contains(cause), "{reason}");
    }
}

#[test]
fn truncation_replacement_and_removal_neither_skip_nor_repeat() {
    let world = World::running();
    let queue = world.home().queue();
    world.append_to_queue(stop("a"));
    world.wait_until_drained();
    // As long as the line before, so that the length gives nothing away.
    let kept = stop("b");
    fs::write(&queue, &kept).unwrap();
    world.wait_until_drained();
    fs::rename(world.file("copy", kept + &stop("c")), &queue).unwrap();
    world.wait_until_drained();
    fs::remove_file(&queue).unwrap();
    world.append_to_queue(stop("d").repeat(2));
    assert_eq!(responses(&world), ["a", "b", "c", "d", "d"]);
}

#[test]
fn rotation_loses_nothing_of_writers_that_take_no_lock() {
    let world = World::running();
    let mut slow_writer =
        File::options().create(true).append(true).open(world.home().queue()).unwrap();
    let name = |writer, n| format!("{writer}-{n}");
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let world = &world;
            scope.spawn(move || {
                for n in 0..100 {
                    let fields = json!({"response": name(writer, n), "unused": "x".repeat(6_000)});
                    world.append_to_queue(old_line("Stop", Path::new("/nowhere"), fields));
                    std::thread::sleep(Duration::from_millis(2));
                }
            });
        }
    });
    wait_until("a rotation", || !rotated_files(&world).is_empty());
    world.kill_daemon();
    slow_writer.write_all(stop("late").as_bytes()).unwrap();
    world.start_daemon();
    let written = (0..4).flat_map(|writer| (0..100).map(move |n| name(writer, n)));
    assert_eq!(sorted(responses(&world)), sorted(written.chain(["late".to_owned()])));
    assert!(world.lines_set_aside().is_empty());
    assert!(fs::metadata(world.home().queue()).unwrap().len() < 1 << 20);
}

#[test]
fn a_rotated_file_that_has_gone_quiet_is_read_and_removed() {
    let world = World::new();
    let path = world.file("cm/hook-queue.rotated-1000-0000.jsonl", stop("left behind"));
    let long_ago = SystemTime::now() - Duration::from_secs(600);
    File::open(&path).unwrap().set_modified(long_ago).unwrap();
    world.start_daemon();
    assert_eq!(responses(&world), ["left behind"]);
    assert!(!path.exists());
}

#[test]
fn a_late_queued_save_goes_into_the_history_and_not_over_a_newer_revision() {
    let world = World::new();
    let shop = world.repository("shop");
    world.ctxmgr(&["card", "add", "Retries", "Three."]).dir(&shop).ok();
    let queued = fs::read(world.home().queue()).unwrap();
    fs::remove_file(world.home().queue()).unwrap();
    world.start_daemon();
    let id = world.save_card(&shop, "Retries", "Five.", json!({}));
    world.append_to_queue(queued.repeat(2));
    world.wait_until_drained();
    let history = world.operate(&shop, "memory-history", json!({"id": id}));
    assert_eq!(column(history["revisions"].as_array().unwrap(), "content"), ["Five.", "Three."]);
}
