//! How long forgetting and `reindex` take, and whether prompts are answered meanwhile.

use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use super::rig::Rig;
use super::store::{PLANTED_CONTENT, PLANTED_PROMPT};
use super::table::{self, Target};
use super::workload::{prompt_payload, session_id};

const BETWEEN_PROMPTS: Duration = Duration::from_millis(200);

/// This erases most of the store, so it comes last.
pub fn report(rig: &Rig) {
    table::heading("Forgetting");
    let megabytes = || rig.world.home().database().metadata().unwrap().len() as f64 / 1e6;
    let saved = rig.operate("save-card", json!({"title": "Passing", "content": "It will go."}));
    let turns = rig.operate("browse", json!({"kinds": ["observation"], "limit": 1}));
    let session = &turns["memories"][0]["card"]["sessionId"];
    table::figure("Database before", megabytes(), "MB", Target::None);
    for (what, args) in [
        ("A card", &["forget", "--yes", "--id", saved["id"].as_str().unwrap()][..]),
        ("A session", &["forget", "--yes", "--session", session.as_str().unwrap()]),
        ("A phrase", &["forget", "--yes", "--matching", "project heron"]),
        ("Reindexing", &["reindex"]),
        ("All sessions", &["forget", "--yes", "--older-than-days", "0"]),
    ] {
        while_prompting(rig, what, args);
    }
    table::figure("Database after", megabytes(), "MB", Target::None);
}

fn while_prompting(rig: &Rig, what: &str, args: &[&str]) {
    let mut command = rig.ctxmgr(args).into_command();
    let (began, mut running) = (Instant::now(), command.stdout(Stdio::null()).spawn().unwrap());
    let waiting = std::thread::spawn(move || (running.wait().unwrap(), began.elapsed()));
    let (mut asked, mut told) = (0, 0);
    while !waiting.is_finished() {
        let payload = prompt_payload(PLANTED_PROMPT, &session_id(), &rig.shop);
        told += usize::from(rig.hook("UserPromptSubmit", &payload).1.contains(PLANTED_CONTENT));
        asked += 1;
        std::thread::sleep(BETWEEN_PROMPTS);
    }
    let (status, took) = waiting.join().unwrap();
    assert!(status.success(), "{what}");
    let seconds = took.as_secs_f64();
    table::note(what, &format!("{seconds:.2} s; {told} of {asked} prompts got their memory"));
}
