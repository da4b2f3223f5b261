//! The checks themselves, which must notice each kind of harm.

use std::process::Command;
use std::sync::Mutex;

use super::dialect::{Dialect, Moment};
use super::ledger::Ledger;
use super::worker::Worker;
use super::{audit, namespace, processes, stopwatch};
use crate::support::World;
use crate::support::stored::assert_mentions;

#[test]
fn the_audit_finds_a_planted_loss_duplicate_and_broken_reference() {
    let (world, ledger) = (World::new(), Mutex::<Ledger>::default());
    let mut agent = Worker::new(&world, &ledger, 0, &world.repository("shop"));
    for moment in [Moment::Start, Moment::Prompt, Moment::Tool] {
        agent.hook(moment);
    }
    agent.save();
    agent.save();
    let ledger = ledger.lock().unwrap();
    let queue = std::fs::read_to_string(world.home().queue()).unwrap();
    let lines: Vec<_> = queue.lines().collect();
    let [start, _lost_prompt, tool, save, _lost_save] = lines[..] else { panic!("{queue}") };
    let again = |line: &str| line.replacen("\"id\":\"", "\"id\":\"again", 1);
    let planted = [start, tool, &again(tool), save, &again(save), ""].join("\n");
    std::fs::write(world.home().queue(), planted).unwrap();
    world.start_daemon();
    world.wait_until_drained();
    world.stop_daemon();
    world.sql("PRAGMA foreign_keys = OFF; INSERT INTO revisions VALUES (99, 1, '{}')");
    world.start_daemon();

    let [_, prompt, tool, save, lost_save] = &ledger.writes[..] else { panic!() };
    let expected = [
        format!("lost: {prompt:?}"),
        format!("stored 2 times: {tool:?}"),
        format!("stored 2 times: {save:?}"),
        format!("lost: {lost_save:?}"),
        "foreign_key_check: revisions".to_owned(),
        format!("not found by search: {}", lost_save.mark),
    ];
    let findings = audit::findings(&world, &ledger).join("\n");
    assert_mentions(&findings, &expected.each_ref().map(String::as_str));
}

#[test]
fn a_hook_that_is_late_fails_or_decides_is_noticed() {
    let offences = |script| {
        let (mut ledger, mut shell) = (Ledger::default(), Command::new("sh"));
        shell.args(["-c", script]);
        ledger.judge_hook(Dialect::ClaudeCode, "Stop", &stopwatch::run(shell, b""));
        ledger.offences.join("\n")
    };
    assert_eq!(offences("echo {}"), "");
    assert_mentions(&offences("echo {}; exec sleep 1"), &["was late"]);
    assert_mentions(&offences("echo {}; exit 2"), &["failed"]);
    assert_mentions(&offences(r#"echo '{"decision": "block"}'"#), &["does not take"]);
}

#[test]
fn a_process_left_over_is_noticed_dead_or_alive() {
    namespace::isolate(|| {
        let mut stray = Command::new("sleep").arg("60").spawn().unwrap();
        assert!(!processes::are_only(&[]));
        stray.kill().unwrap();
        assert!(!processes::are_only(&[]));
        stray.wait().unwrap();
        assert!(processes::are_only(&[]));
    });
}
