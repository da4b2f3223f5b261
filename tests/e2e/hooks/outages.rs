//! Hooks while the daemon is absent, frozen or being started.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::agent::context_in;
use crate::support::stored::column;
use crate::support::{CTXMGRD, HOOK, Run, Signal, World, wait_until};

/// Plays a session in which only the start may warn, and returns that warning.
fn session_without_a_daemon(world: &World, shop: &Path) -> String {
    let agent = world.agent("s", shop).hurried();
    let start = agent.send("SessionStart", json!({"source": "startup"}));
    assert!(context_in(&start).contains("integer cents"), "{start}");
    for _ in 0..2 {
        assert_eq!(agent.send("UserPromptSubmit", json!({"prompt": "again"})), json!({}));
        assert_eq!(agent.send("Stop", json!({})), json!({}));
    }
    start["systemMessage"].as_str().expect("a warning").to_owned()
}

fn world_with_a_pinned_card() -> (World, std::path::PathBuf) {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Money", "Amounts are integer cents.", json!({"pinned": true}));
    (world, shop)
}

fn assert_caught_up(world: &World, shop: &Path) {
    let mut types = column(&world.events(), "type");
    types.sort();
    assert_eq!(types, ["prompt", "prompt", "session-start", "stop", "stop"]);
    assert_eq!(world.agent("s", shop).prompt("again"), "");
}

#[test]
fn an_absent_daemon_loses_nothing_and_its_cached_context_is_given_once() {
    let (world, shop) = world_with_a_pinned_card();
    world.kill_daemon();
    assert!(session_without_a_daemon(&world, &shop).contains("ctxmgr start"));
    world.start_daemon();
    assert_caught_up(&world, &shop);
}

#[test]
fn a_frozen_daemon_that_wakes_stores_each_event_once() {
    let (world, shop) = world_with_a_pinned_card();
    world.signal_daemon(Signal::STOP);
    assert!(session_without_a_daemon(&world, &shop).contains("did not answer"));
    world.signal_daemon(Signal::CONT);
    assert_caught_up(&world, &shop);
}

#[test]
fn an_unwritable_queue_is_reported_once_and_blocks_nothing() {
    let (world, shop) = world_with_a_pinned_card();
    world.stop_daemon();
    // Unlike a file mode, a folder in the way stops root too.
    let _ = fs::remove_file(world.home().queue());
    fs::create_dir(world.home().queue()).unwrap();
    assert!(session_without_a_daemon(&world, &shop).contains("cannot capture"));
}

#[test]
fn cached_context_follows_the_project_and_returns_after_a_compaction() {
    let (world, shop) = world_with_a_pinned_card();
    let briefed = world.agent("briefed", &shop);
    assert!(briefed.start().contains("integer cents"));
    world.kill_daemon();
    assert_eq!(briefed.prompt("go on"), "");
    assert!(briefed.compact().contains("integer cents"));
    assert!(world.agent("below", &world.folder("shop/src")).start().contains("integer cents"));
    assert_eq!(world.agent("other", &world.repository("hobby/shop")).start(), "");
}

#[test]
fn a_second_hook_file_does_not_repeat_the_cached_context() {
    let (world, shop) = world_with_a_pinned_card();
    world.kill_daemon();
    let agent = world.agent("s", &shop);
    let through_both_files = |event, fields: serde_json::Value| {
        let reply = |root| agent.hook(event, fields.clone()).env("CLAUDE_PLUGIN_ROOT", root).json();
        format!("{}{}", reply("plugin"), reply("")).matches("integer cents").count()
    };
    assert_eq!(through_both_files("SessionStart", json!({"source": "startup"})), 1);
    assert_eq!(through_both_files("PreCompact", json!({})), 0);
    assert_eq!(through_both_files("SessionStart", json!({"source": "compact"})), 1);
}

#[test]
fn twenty_hooks_at_once_start_one_daemon() {
    let world = World::new().with_autostart();
    let agent = world.agent("s", &world.repository("shop"));
    // The shim starts the `ctxmgrd` beside it, which here counts its starts. Another process
    // writes both, as a file that this one has open for writing cannot be run.
    let counter = "#!/bin/sh\necho >> \"$HOME/starts\"\nexec \"$CONTEXTMANAGER_REAL\"\n";
    let install = r#"cp "$0" ctxmgr-hook && cat > ctxmgrd && chmod +x ctxmgrd"#;
    let bin = world.folder("bin");
    Run::new(world.command("sh")).args(["-c", install, HOOK]).dir(&bin).stdin(counter).ok();

    for round in 1..=4 {
        std::thread::scope(|scope| {
            for _ in 0..20 {
                let hook = Run::new(world.command(bin.join("ctxmgr-hook")))
                    .args(["claude-code", "Stop"])
                    .env("CONTEXTMANAGER_REAL", CTXMGRD)
                    .stdin(agent.payload(json!({})).to_string());
                scope.spawn(|| hook.json());
            }
        });
        wait_until("the daemon to listen", || world.client().is_listening());
        assert_eq!(world.events().len(), 20 * round);
        assert_eq!(fs::read(world.path("user/starts")).unwrap().len(), round);
        world.kill_daemon();
        let start_lock = fs::File::open(world.home().start_lock()).unwrap();
        wait_until("the daemon's last lock to go", || {
            start_lock.try_lock().is_ok_and(|()| start_lock.unlock().is_ok())
        });
    }
}

#[test]
fn a_host_that_has_stopped_reading_does_not_end_the_hook() {
    let world = World::new();
    let payload = world.agent("s", &world.repository("shop")).payload(json!({"prompt": "hello"}));
    let (_, unread) = std::io::pipe().unwrap();
    let mut hook = world.hook("claude-code", "UserPromptSubmit").into_command();
    hook.stdin(fs::File::open(world.file("payload.json", payload.to_string())).unwrap());
    assert_eq!(hook.stdout(unread).status().unwrap().code(), Some(0));
    world.start_daemon();
    assert_eq!(column(&world.events(), "type"), ["prompt"]);
}

#[test]
fn a_hook_with_closed_streams_queues_its_event_and_nothing_else() {
    let world = World::new();
    let payload = world.agent("s", &world.repository("shop")).payload(json!({"source": "startup"}));
    let closed = ["-c", r#"exec "$0" claude-code SessionStart >&- 2>&-"#, HOOK];
    Run::new(world.command("sh")).args(closed).stdin(payload.to_string()).ok();
    assert_eq!(fs::read_to_string(world.home().queue()).unwrap().trim().lines().count(), 1);
    world.start_daemon();
    assert_eq!(column(&world.events(), "type"), ["session-start"]);
}

#[test]
fn the_prompt_that_starts_the_daemon_is_given_its_memory() {
    let world = World::running().with_autostart();
    let shop = world.repository("shop");
    world.save_card(&shop, "Payment retries", "Failed charges are retried three times.", json!({}));
    world.stop_daemon();
    let told = world.agent("s", &shop).prompt("How often are failed payment charges retried?");
    assert!(told.contains("retried three times"), "{told}");
    assert_eq!(world.events().len(), 1);
}
