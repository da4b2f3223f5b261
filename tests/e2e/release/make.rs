//! Writes the folder of the release that is being built.

use std::fs;

use serde_json::{Value, json};

use super::day::Day;
use super::{entries, releases_folder, surface};
use crate::support::wait_until;

/// A command and a part of its output, for what an export leaves out or is derived from it.
/// Alerts are not asked for, since they are shown for a week only.
const QUESTIONS: [(&str, &str); 8] = [
    ("agents messages --project shop", "/messages"),
    ("card history Money --project shop", "/revisions"),
    ("config list", "/settings"),
    ("decisions --project shop", "/decisions"),
    ("review --project shop", "/candidates"),
    ("set-aside", "/lines"),
    ("timeline --project shop --limit 1000", "/events"),
    ("why --session first", "/injections"),
];

/// Fields that describe the moment, or are worded anew by each release.
const PASSING: [&str; 4] = ["reason", "similar", "description", "default"];

fn lasting(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| !PASSING.contains(&name.as_str()));
            kept.map(|(name, field)| (name.clone(), lasting(field))).collect()
        }
        Value::Array(items) => items.iter().map(lasting).collect(),
        other => other.clone(),
    }
}

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

fn answers(day: &Day) -> Vec<Value> {
    let ask = |(command, part): (&str, &str)| {
        let output = day.world.ctxmgr(&["--json"]).args(command.split(' ')).json();
        let answer = output.pointer(part).filter(|items| !items[0].is_null());
        let answer = answer.unwrap_or_else(|| panic!("`{command}` has no {part}: {output}"));
        json!({"command": command, "part": part, "answer": lasting(answer)})
    };
    QUESTIONS.map(ask).into()
}

/// The word index is only written once many memories wait. One more is then left waiting.
fn fill_the_index(day: &mut Day) {
    let card = |n| json!({"kind": "card", "project": "notes", "title": format!("Shelf{n}"), "content": "Dusty."});
    day.world.import_records((0..256).map(card));
    let is_written = || !day.world.sql("SELECT 'row' FROM postings LIMIT 1").is_empty();
    wait_until("the word index to be written", is_written);
    day.run("card add", &["Latecomer", "Not in the index yet."]);
}

/// Syncs to a new remote. Returns that as a git bundle, with its key.
fn sync(day: &mut Day) -> (Vec<u8>, String) {
    let remote = day.world.folder("memory.git");
    day.world.git(&remote, &["init", "--quiet", "--bare"]);
    day.run_with("sync init", |run| run.arg(&remote));
    let key = day.world.ctxmgr(&["sync", "key"]).ok();
    day.run("sync off", &[]);
    day.world.git(&remote, &["bundle", "create", "--quiet", "all.bundle", "--all"]);
    (fs::read(remote.join("all.bundle")).unwrap(), key)
}

/// Leaves a line of each kind in the queue.
fn work_without_the_daemon(day: &mut Day) {
    let agent = day.world.agent("offline", &day.shop);
    agent.start();
    agent.prompt("Why is the courier late?");
    agent.run_command("make couriers", "built");
    agent.reply("The depot opens at noon.");
    agent.end();
    day.world.hook("claude-code", "Stop").stdin("[not JSON either").ok();
    day.run("card add", &["Depot hours", "Noon to six.", "--project", "shop"]);
}

#[test]
#[ignore = "writes into the repository, once for each release"]
fn the_folder_of_this_release() {
    let folder = releases_folder().join(ctxmgr_core::VERSION);
    assert!(!folder.exists(), "{} is there. Raise the version first.", folder.display());
    let surface = surface::render(&surface::present());

    let mut day = Day::play();
    let (remote, key) = sync(&mut day);
    fill_the_index(&mut day);
    day.world.stop_daemon();
    day.fetch_model();
    day.world.start_daemon();
    day.world.wait_until_drained();
    let (export, answers) = (day.world.ctxmgr(&["export"]).ok(), answers(&day));
    day.world.stop_daemon();
    work_without_the_daemon(&mut day);

    let home = day.world.home();
    let unwritten = fs::metadata(home.database().with_extension("db-wal"));
    assert_eq!(unwritten.map_or(0, |log| log.len()), 0, "the database's log is not empty");
    fs::create_dir_all(&folder).unwrap();
    for file in [home.database(), home.queue(), home.config(), home.tombstones()] {
        fs::write(folder.join(file.file_name().unwrap()), fs::read(file).unwrap()).unwrap();
    }
    fs::write(folder.join("remote.bundle"), remote).unwrap();
    for (name, text) in [
        ("remote.key", key),
        ("export.jsonl", export),
        ("forgotten.jsonl", lines(&day.forgotten)),
        ("answers.jsonl", lines(&answers)),
        ("surface.txt", surface),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    fs::write(surface::additions_file(), "").unwrap();
    for file in entries(&folder) {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(!text.contains(env!("CARGO_MANIFEST_DIR")), "{file:?} names this checkout");
    }
}
