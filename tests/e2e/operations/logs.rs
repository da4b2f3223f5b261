//! `ctxmgr logs`.

use std::fs::{self, File};

use serde_json::json;

use crate::support::stored::assert_mentions;
use crate::support::{World, wait_until};

#[test]
fn the_latest_lines_are_shown_across_both_files_with_the_daemon_down() {
    let world = World::new();
    assert_mentions(&world.ctxmgr(&["logs"]).exits(0).stderr, &["Nothing is logged"]);
    world.file("cm/logs/ctxmgrd.log.1", "one\ntwo\n");
    world.file("cm/logs/ctxmgrd.log", "three\u{1b}[2J\n");
    let shown = world.ctxmgr(&["logs", "-n", "2", "--json"]).json();
    assert_eq!(shown["lines"], json!(["two", "three\u{1b}[2J"]));
    assert!(!world.ctxmgr(&["logs"]).ok().contains('\u{1b}'));
    world.start_daemon();
    world.stop_daemon();
    assert_mentions(&world.ctxmgr(&["logs"]).ok(), &["one\n", "listening", "stopped"]);
}

#[test]
fn following_misses_and_repeats_nothing_when_the_file_is_rotated() {
    let world = World::new();
    let (log, output) = (world.file("cm/logs/ctxmgrd.log", "one\n"), world.path("output"));
    let mut command = world.ctxmgr(&["logs", "--follow"]).into_command();
    let mut follower = command.stdout(File::create(&output).unwrap()).spawn().unwrap();
    let shows = |text: &str| wait_until(text, || fs::read_to_string(&output).unwrap() == text);
    let outcome = std::panic::catch_unwind(|| {
        shows("one\n");
        fs::write(log.with_extension("log.1"), "one\ntwo\n").unwrap();
        fs::write(&log, "three\n").unwrap();
        shows("one\ntwo\nthree\n");
    });
    follower.kill().unwrap();
    follower.wait().unwrap();
    outcome.unwrap();
}

#[test]
fn the_log_stays_within_two_files_whatever_is_deleted_under_it() {
    let world = World::running();
    let (log, older) = (world.home().log(), world.path("cm/logs/ctxmgrd.log.1"));
    for round in 0..24 {
        let unknown = (0..1000 + round).map(|n| format!("{}_{round}_{n} = 1\n", "key".repeat(80)));
        world.write_config(unknown.collect::<String>());
        world.status();
        let files = ctxmgr_core::recovery::entries(log.parent().unwrap());
        assert!(files.iter().all(|file| [&log, &older].contains(&file)), "{files:?}");
        assert!(files.iter().all(|file| file.metadata().unwrap().len() < 1_100_000));
        match round {
            11 => fs::remove_file(&older).unwrap(),
            17 => fs::remove_dir_all(log.parent().unwrap()).unwrap(),
            _ => {}
        }
    }
    assert!(world.daemon_stderr().len() > 4 << 20);
    assert_mentions(&fs::read_to_string(log).unwrap(), &["_23_"]);
}
