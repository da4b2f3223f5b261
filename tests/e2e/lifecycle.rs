//! Starting and stopping `ctxmgrd`.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::stored::old_line;
use crate::support::{CTXMGRD, Run, World};

#[test]
fn a_second_daemon_says_so_and_leaves_the_first_alone() {
    let world = World::running();
    let pid = world.status()["pid"].clone();
    let second = Run::new(world.command(CTXMGRD)).exits(1);
    assert!(second.stderr.contains("already running"), "{second:?}");
    assert_eq!(world.status()["pid"], pid);
    assert_eq!(json!(world.daemon_pid()), pid);
}

#[test]
fn a_stale_socket_is_recovered() {
    let world = World::running();
    let socket = PathBuf::from(world.status()["socket"].as_str().unwrap());
    world.kill_daemon();
    assert!(socket.exists());
    let pid = world.start_daemon();
    assert_eq!(world.status()["pid"], pid);
}

#[test]
fn sigterm_drains_the_queue() {
    let world = World::running();
    let line = |n: usize| old_line("Stop", Path::new("/nowhere"), json!({"response": n}));
    world.append_to_queue((0..300).map(line).collect::<String>());
    assert!(world.stop_daemon().unwrap().success());
    assert_eq!(world.sql("SELECT id FROM events").len(), 300);
}

#[test]
fn a_busy_port_does_not_stop_the_daemon() {
    let held = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = held.local_addr().unwrap().to_string();
    let world = World::new().with_env("CONTEXTMANAGER_HTTP", &address);
    world.start_daemon();
    let status = world.status();
    assert!(status["http"].is_null());
    assert!(status["lastError"]["message"].to_string().contains(&address), "{status}");
}

#[test]
fn a_home_too_long_for_a_socket_path_works() {
    let world = World::new();
    let home = world.path(&"dév o'test ".repeat(12)).join("cm");
    let world = world.with_env("CONTEXTMANAGER_HOME", home);
    world.start_daemon();
    world.agent("s", &world.repository("shop")).start();
    assert_eq!(world.events().len(), 1);
    assert_eq!(fs::read(world.home().queue()).unwrap(), b"");
    let socket = PathBuf::from(world.status()["socket"].as_str().unwrap());
    world.stop_daemon();
    assert!(!socket.exists());
}

#[test]
fn a_newer_database_is_refused_untouched_and_reported_at_session_start() {
    let world = World::running();
    world.stop_daemon();
    world.sql("PRAGMA user_version = 999");
    let before = fs::read(world.home().database()).unwrap();
    let refused = Run::new(world.command(CTXMGRD)).exits(1);
    assert!(refused.stderr.contains("newer ContextManager"), "{refused:?}");

    let world = world.with_autostart();
    let agent = world.agent("s", &world.user_home());
    let reply = agent.send("SessionStart", json!({"source": "startup"}));
    assert!(reply["systemMessage"].to_string().contains("newer ContextManager"), "{reply}");
    assert_eq!(agent.send("UserPromptSubmit", json!({"prompt": "hello"})), json!({}));
    assert!(fs::read(world.home().database()).unwrap() == before);
}

#[test]
fn failing_writes_are_reported_at_session_start_and_lose_nothing() {
    let world = World::running();
    world.stop_daemon();
    world.sql("ALTER TABLE events RENAME TO hidden");
    world.start_daemon();
    let reply = world.agent("s", &world.user_home()).send("SessionStart", json!({}));
    assert!(reply["systemMessage"].to_string().contains("database failed"), "{reply}");
    assert_ne!(world.status()["backlog"], 0);
    world.kill_daemon();
    world.sql("ALTER TABLE hidden RENAME TO events");
    world.start_daemon();
    assert_eq!(world.events().len(), 1);
}

#[test]
fn everything_in_the_home_is_closed_to_other_users() {
    let world = World::new();
    let shop = world.repository("shop");
    let open = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode));
    open(&world.file("cm/hook-queue.jsonl", ""), 0o644).unwrap();
    open(&world.path("cm"), 0o755).unwrap();
    world.hook("copilot-cli", "sessionStart").stdin(json!({"cwd": shop}).to_string()).json();
    world.start_daemon();
    world.save_card(&shop, "Money", "Cents.", json!({"pinned": true}));

    let mut waiting = vec![world.home().root().to_owned()];
    while let Some(path) = waiting.pop() {
        // A temporary file may be gone by now.
        let Ok(metadata) = fs::metadata(&path) else { continue };
        assert_eq!(metadata.permissions().mode() & 0o077, 0, "{}", path.display());
        waiting.extend(fs::read_dir(&path).into_iter().flatten().map(|file| file.unwrap().path()));
    }
}
