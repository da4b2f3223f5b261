//! The files of every release open whole. Nothing here depends on how old they are.

use std::fs;
use std::path::Path;

use ctxmgr_core::Home;
use serde_json::{Value, json};

use super::{read, releases};
use crate::support::stored::column;
use crate::support::{World, json_lines, model};

const MEMORY_KINDS: [&str; 8] = [
    "card",
    "convention",
    "tool-hint",
    "working-note",
    "decision",
    "snapshot",
    "observation",
    "fix",
];
const OTHER_KINDS: [&str; 8] =
    ["project", "session", "revision", "event", "injection", "instructions", "shared", "agent"];
const KINDS_SINCE_SYNC: [&str; 4] = ["conclusion", "commit", "host-note", "removal"];
const STORE: [&str; 3] = ["contextmanager.db", "config.toml", "tombstones.jsonl"];

fn started_with(world: World, release: &Path, files: &[&str]) -> World {
    world.home().ensure().unwrap();
    for file in files {
        let bytes = fs::read(release.join(file)).unwrap();
        Home::write_file(&world.home().root().join(file), bytes).unwrap();
    }
    world.start_daemon();
    world.wait_until_drained();
    world
}

fn has_sync(release: &Path) -> bool {
    !release.ends_with("0.1.0")
}

fn opened(release: &Path, files: &[&str]) -> World {
    started_with(World::new(), release, files)
}

/// Later releases may add fields and items.
fn holds(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, field)| holds(&actual[name], field))
        }
        (Value::Array(items), Value::Array(wanted)) => {
            wanted.iter().all(|wanted| items.iter().any(|item| holds(item, wanted)))
        }
        _ => actual == expected,
    }
}

#[track_caller]
fn assert_has_all(what: &str, present: &[Value], expected: &[Value]) {
    for wanted in expected {
        let alike = present.iter().find(|it| !it["id"].is_null() && it["id"] == wanted["id"]);
        let is_there = present.iter().any(|item| holds(item, wanted));
        assert!(is_there, "{what} lacks\n{wanted}\nand has\n{}", json!(alike));
    }
}

/// The release's export, without what changes because its agents have long gone.
fn exported(release: &Path) -> Vec<Value> {
    let mut records = json_lines(&read(release.join("export.jsonl")));
    for record in &mut records {
        record.as_object_mut().unwrap().remove("died");
        record.get_mut("meta").and_then(Value::as_object_mut).map(|meta| meta.remove("claims"));
    }
    records.retain(|record| record["details"]["automatic"] != true);
    records
}

#[track_caller]
fn assert_whole(world: &World, records: &[Value]) {
    assert_has_all("the export", &world.export(), records);
    let is_memory = |record: &&Value| MEMORY_KINDS.iter().any(|kind| record["kind"] == *kind);
    let memories = records.iter().filter(is_memory).filter(|memory| memory["archived"] == false);
    for memory in memories.filter(|memory| memory["details"]["proposedKind"].is_null()) {
        let args = json!({"query": memory["title"], "project": "*", "limit": 50});
        let found = world.operate(&world.user_home(), "search", args);
        let ids = column(found["results"].as_array().unwrap(), "id");
        assert!(ids.iter().any(|id| memory["id"] == *id), "search does not find {memory}");
    }
}

#[test]
fn each_release_has_every_kind_of_record() {
    for release in releases() {
        let kinds = column(&exported(&release), "kind");
        let later = KINDS_SINCE_SYNC.iter().filter(|_| has_sync(&release));
        for kind in MEMORY_KINDS.iter().chain(&OTHER_KINDS).chain(later) {
            assert!(kinds.iter().any(|it| it == kind), "{release:?} has no {kind}");
        }
    }
}

#[test]
fn a_released_database_and_its_settings_open_whole() {
    for release in releases() {
        let world = opened(&release, &STORE);
        assert_whole(&world, &exported(&release));
        for asked in json_lines(&read(release.join("answers.jsonl"))) {
            let command = asked["command"].as_str().unwrap();
            let output = world.ctxmgr(&["--json"]).args(command.split(' ')).json();
            let part = output.pointer(asked["part"].as_str().unwrap()).and_then(Value::as_array);
            assert_has_all(command, part.unwrap(), asked["answer"].as_array().unwrap());
        }
        world.ctxmgr(&["config", "check"]).ok();
        // A backup is checked page by page.
        world.ctxmgr(&["backup"]).ok();
    }
}

#[test]
fn a_released_database_is_searched_by_meaning() {
    for release in releases() {
        let world = World::new().with_env("CONTEXTMANAGER_MODEL_DIR", model::folder());
        let world = started_with(world, &release, &STORE);
        let found = world.titles_found(&world.user_home(), "kinds of hot leaf beverage");
        assert!(found.iter().take(3).any(|title| title == "Tea grades"), "{found:?}");
    }
}

#[test]
fn a_released_database_restores_as_a_backup() {
    for release in releases() {
        let world = World::new();
        let backup = world.file("backup.db", fs::read(release.join(STORE[0])).unwrap());
        world.ctxmgr(&["restore", "--yes"]).arg(backup).ok();
        world.start_daemon();
        assert_whole(&world, &exported(&release));
    }
}

#[test]
fn a_released_queue_is_stored_once() {
    for release in releases() {
        let world = opened(&release, &[&STORE[..], &["hook-queue.jsonl"]].concat());
        // Lines that have been read are blanked.
        let queue = json_lines(read(release.join("hook-queue.jsonl")).trim_start());
        let of_kind = |kind: &str| -> Vec<Value> {
            let lines: Vec<_> = queue.iter().filter_map(|line| line.get(kind).cloned()).collect();
            assert!(!lines.is_empty(), "the queue of {release:?} has no {kind}");
            lines
        };
        let (events, mut queued) = (world.events(), of_kind("event"));
        for event in queued.iter_mut().filter_map(Value::as_object_mut) {
            // These go to the session's entry.
            event.retain(|name, _| name != "process" && name != "seat");
        }
        assert_has_all("the store", &events, &queued);
        let earlier = exported(&release).iter().filter(|it| it["kind"] == "event").count();
        assert_eq!(events.len(), earlier + queued.len());
        let saved = |call: &Value| json!({"title": call["args"]["title"], "content": call["args"]["content"]});
        let cards: Vec<_> = of_kind("call").iter().map(saved).collect();
        assert_has_all("the store", &world.records("card"), &cards);
        let receipt = &of_kind("delivered")[0];
        let session = receipt["sessionId"].as_str().unwrap();
        let given = world.ctxmgr(&["why", "--json", "--session", session]).json();
        assert_eq!(given["injections"][0]["cached"], true);
        let earlier = opened(&release, &STORE).lines_set_aside().len();
        assert_eq!(world.lines_set_aside().len(), earlier + of_kind("unreadable").len());
    }
}

#[test]
fn a_released_export_imports_whole() {
    for release in releases() {
        let world = World::running();
        world.ctxmgr(&["import"]).arg(release.join("export.jsonl")).ok();
        let mut records = exported(&release);
        // It is imported only where the file is.
        records.retain(|record| record["kind"] != "instructions");
        for rule in records.iter_mut().filter(|it| it["blocking"].is_object()) {
            // An import only proposes that a rule blocks.
            rule.as_object_mut().unwrap().retain(|name, _| name != "blocking" && name != "lineage");
        }
        assert_whole(&world, &records);
    }
}

#[test]
fn a_released_sync_remote_is_received() {
    for release in releases().into_iter().filter(|release| has_sync(release)) {
        let world = World::running();
        let (remote, bundle) = (world.folder("memory.git"), release.join("remote.bundle"));
        world.git(&remote, &["init", "--quiet", "--bare"]);
        world.git(&remote, &["fetch", "--quiet", bundle.to_str().unwrap(), "refs/*:refs/*"]);
        let init = world.ctxmgr(&["sync", "init"]).arg(&remote).arg("--key-file");
        init.arg(release.join("remote.key")).ok();
        let saved = ["Refund rounding", "Tea grades", "Use pnpm here.", "Queue in SQLite"];
        let said =
            |it: &Value| json!({"id": it["id"], "kind": it["kind"], "content": it["content"]});
        let records = exported(&release);
        let records = records.iter().filter(|it| saved.iter().any(|title| it["title"] == *title));
        let records: Vec<_> = records.filter(|it| it["kind"] != "revision").map(said).collect();
        assert_eq!(records.len(), saved.len());
        assert_has_all("the new home", &world.export(), &records);
    }
}

#[test]
fn released_tombstones_keep_the_forgotten_out() {
    for release in releases() {
        let forgotten = release.join("forgotten.jsonl");
        let import = |world: &World| world.ctxmgr(&["import", "--json"]).arg(&forgotten).json();
        let records = read(&forgotten).lines().count();
        assert!(records > 1);
        assert_eq!(import(&World::running())["imported"], records);
        assert_eq!(import(&opened(&release, &STORE))["forgotten"], records);
    }
}

#[test]
fn the_checks_in_a_released_database_are_judged_by_todays_rules() {
    for release in releases() {
        let world = opened(&release, &STORE);
        let resume = ["resume", "--json", "--session", "first", "--project", "shop"];
        let state = world.ctxmgr(&resume).json()["snapshot"].to_string();
        assert!(state.contains("`pytest` fail") && !state.contains("`npm test` fail"), "{state}");
    }
}
