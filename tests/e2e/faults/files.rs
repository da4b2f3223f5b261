//! Faults that strike the queue and the disk.

use std::fs;

use ctxmgr_core::recovery;

use super::dialect::Moment;
use super::storm::{EXTRAS, Scene};
use super::worker::Worker;
use crate::support::stored::{assert_mentions, assert_omits, column};
use crate::support::{Signal, wait_until};

const NO_SPACE: &str = "No space left";
const READ_ONLY: &str = "Read-only file system";

pub fn killed_writers(scene: &mut Scene) {
    let mut victim = Worker::new(scene.world, scene.ledger, EXTRAS[1], &scene.shop);
    scene.serving_daemon();
    for _ in 0..8 {
        victim.die_saving();
    }
    scene.world.signal_daemon(Signal::STOP);
    let torn = (0..8).filter(|_| victim.die_mid_line()).count();
    scene.let_write(10);
    scene.world.signal_daemon(Signal::CONT);
    victim.leave();
    assert!(torn > 0, "no line was torn");
    scene.catch_up();
    let listed =
        scene.world.operate(&scene.world.user_home(), "list-set-aside", serde_json::json!({}));
    let reasons = column(listed["lines"].as_array().unwrap(), "reason");
    assert!(reasons.len() >= torn, "{torn} were torn, and these set aside: {reasons:?}");
    scene.expect_report(&["ctxmgr set-aside"]);
    scene.world.ctxmgr(&["set-aside", "--clear"]).ok();
}

/// The daemon rotates it under the writers and is killed around then. Then someone else renames it.
pub fn rotated_queue(scene: &mut Scene) {
    let (world, home) = (scene.world, scene.world.home());
    let is_rotated = || home.queue().metadata().is_ok_and(|queue| queue.len() < 1 << 20);
    for _ in 0..4 {
        scene.serving_daemon();
        world.signal_daemon(Signal::STOP);
        scene.let_write(15);
        world.append_to_queue(format!("{}\n", " ".repeat(1 << 20)));
        world.signal_daemon(Signal::CONT);
        scene.pause(120);
        scene.kill_daemon();
        wait_until("the queue to be rotated", is_rotated);
    }
    let files = recovery::entries(home.root());
    assert!(files.iter().filter(|file| file.to_string_lossy().contains(".rotated-")).count() >= 4);
    scene.serving_daemon();
    scene.catch_up();
    world.signal_daemon(Signal::STOP);
    scene.let_write(15);
    fs::rename(home.queue(), home.root().join("hook-queue.jsonl.1")).unwrap();
    scene.let_write(15);
    world.signal_daemon(Signal::CONT);
}

/// Under a running daemon, and then with none.
pub fn full_disk(scene: &mut Scene) {
    scene.excuse = Some(NO_SPACE);
    scene.serving_daemon();
    scene.disk.fill();
    // The database goes on for as long as its log has pages to use again.
    wait_until("a save to be refused", || {
        scene.disk.top_up();
        scene.witness.save()["isError"] == true
    });
    scene.expect_warning(&["cannot capture", NO_SPACE]);
    wait_until("the full disk to be reported", || {
        let status = scene.world.ctxmgr(&["status"]).run().stdout;
        status.contains(NO_SPACE) || status.contains("disk is full")
    });
    assert_mentions(&scene.world.ctxmgr(&["doctor"]).exits(1).stdout, &["disk", " free"]);
    scene.kill_daemon();
    scene.disk.top_up();
    scene.let_write(40);
    scene.expect_warning(&["cannot capture", NO_SPACE]);
    scene.disk.make_room();
    scene.serving_daemon();
    scene.catch_up();
    assert_omits(&scene.world.ctxmgr(&["doctor"]).run().stdout, &["FAULT"]);
}

/// The running daemon keeps the files that it has open. No other can start.
pub fn read_only_home(scene: &mut Scene) {
    scene.excuse = Some(READ_ONLY);
    scene.serving_daemon();
    scene.disk.make_read_only();
    scene.let_write(40);
    scene.kill_daemon();
    scene.expect_warning(&["cannot capture", READ_ONLY]);
    scene.expect_report(&[READ_ONLY]);
    assert_mentions(&scene.world.ctxmgr(&["start"]).run().stderr, &[READ_ONLY]);
    assert_mentions(&scene.witness.save().to_string(), &["not saved", READ_ONLY]);
    assert_mentions(&scene.witness.hook(Moment::Tool).unwrap().stderr, &[READ_ONLY]);
    scene.let_write(30);
    scene.disk.make_writable();
}
