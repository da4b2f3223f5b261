//! Faults that strike the daemon, its socket and its database.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Instant;

use ctxmgr_core::platform;
use serde_json::json;

use super::ledger::{Kind, Outcome, Write};
use super::storm::{Scene, SetOnDrop};
use super::worker::MARK;
use crate::support::{PATIENCE, Signal, wait_until};

/// Three in four strike a daemon that serves, and the rest one that is starting.
pub fn kills(scene: &mut Scene, count: u64) {
    for _ in 0..count {
        if scene.dice.u32(..4) > 0 {
            scene.serving_daemon();
            scene.pause(300);
        } else {
            scene.pause(40);
        }
        scene.kill_daemon();
    }
}

/// The import is run again and again, as a person would until it has gone through.
pub fn kills_during_an_import(scene: &mut Scene) {
    let marks: Vec<_> = (0..600).map(|number| format!("{MARK}import{number:03}")).collect();
    let note = |mark| json!({"kind": "working-note", "project": "archive", "title": mark, "content": "old"});
    let (world, finished) = (scene.world, &AtomicBool::new(false));
    let lines: String = marks.iter().map(|mark| format!("{}\n", note(mark))).collect();
    let file = &world.file("notes.jsonl", lines);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !finished.load(SeqCst) {
                world.ctxmgr(&["import"]).arg(file).run();
            }
        });
        let _finish = SetOnDrop(finished);
        kills(scene, 8);
    });
    world.ctxmgr(&["import"]).arg(file).ok();
    let imported = |mark| Write { mark, kind: Kind::Note, outcome: Outcome::Acknowledged };
    scene.ledger.lock().unwrap().writes.extend(marks.into_iter().map(imported));
}

/// Once for so long that the proxies give up too, and once more ending in its death.
pub fn freezes(scene: &mut Scene) {
    scene.serving_daemon();
    scene.pause(200);
    scene.world.signal_daemon(Signal::STOP);
    scene.expect_warning(&["queueing", "did not answer"]);
    scene.expect_report(&["did not answer", "end process"]);
    scene.world.signal_daemon(Signal::CONT);
    scene.let_write(30);
    scene.world.signal_daemon(Signal::STOP);
    scene.let_write(30);
    scene.kill_daemon();
}

/// So often that a daemon which only looked every five seconds would run out of time.
pub fn deleted_socket(scene: &mut Scene) {
    let (daemon, started) = (scene.serving_daemon(), Instant::now());
    for _ in 0..20 {
        fs::remove_file(platform::socket_address(&scene.world.home())).unwrap();
        assert_eq!(scene.serving_daemon(), daemon);
        scene.pause(100);
        assert!(started.elapsed() < PATIENCE, "the socket is slow to come back");
    }
    assert!(scene.world.ctxmgr(&["logs"]).ok().contains("the socket was deleted"));
}

/// Another program holds the write lock, under a running daemon and under the next.
pub fn locked_database(scene: &mut Scene) {
    scene.serving_daemon();
    let mut other = crate::support::Database::open(&scene.world.home().database());
    other.run("BEGIN IMMEDIATE");
    scene.expect_warning(&["queueing"]);
    wait_until("the lock to be reported", || {
        scene.world.ctxmgr(&["status"]).run().stdout.contains("locked")
    });
    scene.expect_report(&["database is locked", "other program"]);
    scene.kill_daemon();
    scene.expect_warning(&["queueing"]);
    scene.let_write(30);
    other.run("ROLLBACK");
}
