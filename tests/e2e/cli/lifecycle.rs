//! `status`, `start`, `stop` and starting on demand.

use serde_json::json;

use crate::support::{Signal, World};

#[test]
fn start_and_stop_can_be_repeated() {
    let world = World::new();
    assert_eq!(world.ctxmgr(&["stop", "--json"]).json(), json!({"stopped": false, "pid": null}));

    let first = world.ctxmgr(&["start", "--json"]).json();
    let pid = world.daemon_pid().unwrap();
    assert_eq!(first, json!({"started": true, "pid": pid}));
    assert_eq!(world.ctxmgr(&["start", "--json"]).json(), json!({"started": false, "pid": pid}));

    assert_eq!(world.ctxmgr(&["stop", "--json"]).json(), json!({"stopped": true, "pid": pid}));
    assert_eq!(world.daemon_pid(), None);
    assert_eq!(world.ctxmgr(&["stop"]).ok(), "The daemon is not running.\n");
}

#[test]
fn status_has_the_promised_keys_and_creates_no_project() {
    let world = World::running();
    let shop = world.repository("shop");
    let readable = world.ctxmgr(&["status"]).dir(&shop).ok();
    let status = world.ctxmgr(&["status", "--json"]).dir(&shop).json();
    assert_eq!(status["version"], ctxmgr_core::VERSION);
    assert_eq!(status["pid"], world.daemon_pid().unwrap());
    assert_eq!(status["backlog"], 0);
    assert_eq!(status["counts"], json!({"projects": 0, "sessions": 0, "events": 0, "memories": 0}));
    assert!(status["http"].as_str().unwrap().starts_with("http://127.0.0.1:"));
    for key in ["http", "socket"] {
        assert!(readable.contains(status[key].as_str().unwrap()), "{readable}");
    }
}

#[test]
fn only_commands_that_need_the_store_start_the_daemon() {
    let world = World::new().with_autostart();
    world.ctxmgr(&["status"]).exits(3);
    world.ctxmgr(&["stop"]).ok();
    world.ctxmgr(&["config", "list"]).ok();
    assert!(!world.home().root().exists());

    assert_eq!(world.ctxmgr(&["project", "list"]).ok(), "No projects.\n");
    assert!(world.daemon_pid().is_some());
}

#[test]
fn the_reason_for_a_failed_start_is_told() {
    let world = World::new().with_autostart();
    world.folder("cm/contextmanager.db");
    let failure = world.ctxmgr(&["start", "--json"]).exits(1).json();
    let reason = failure["error"]["message"].as_str().unwrap();
    for args in [&["status"][..], &["search", "x"]] {
        let ran = world.ctxmgr(args).exits(3);
        assert!(ran.stderr.contains(reason.trim_end_matches('.')), "{reason} in {ran:?}");
    }
}

#[test]
fn a_frozen_daemon_is_named_by_its_pid() {
    let world = World::running();
    let pid = world.signal_daemon(Signal::STOP);
    std::thread::scope(|scope| {
        for command in ["status", "start", "stop"] {
            let run = world.ctxmgr(&[command, "--json"]);
            scope.spawn(move || {
                let ran = run.exits(3);
                assert_eq!(ran.json()["error"]["kind"], "no-answer");
                assert!(ran.stderr.contains(&format!("process {pid}")), "{ran:?}");
            });
        }
    });
}

#[test]
fn set_aside_lines_are_listed_and_cleared() {
    let world = World::new();
    world.file("cm/hook-queue.jsonl", "this line is no event\n");
    world.start_daemon();
    world.wait_until_drained();
    assert!(world.ctxmgr(&["status"]).ok().contains("1 line (see `ctxmgr set-aside`)"));
    assert!(world.ctxmgr(&["set-aside", "list"]).ok().contains("this line is no event"));
    assert_eq!(world.ctxmgr(&["set-aside", "--clear", "--json"]).json(), json!({"removed": 1}));
    assert_eq!(world.ctxmgr(&["set-aside"]).ok(), "Nothing is set aside.\n");
}
