//! Importing other tools' data.

mod claude_mem;
mod contextmanager;
mod notes;
mod session_copilot;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::fixtures::fixture;
use crate::support::stored::assert_mentions;
use crate::support::{HOOK, Run, World};

/// A sample as if it had been written in `root`.
fn sample(name: &str, root: &Path) -> String {
    fixture(&format!("compat/{name}")).replace("/home/dev/shop", root.to_str().unwrap())
}

fn import(world: &World, path: &Path) -> Run {
    world.ctxmgr(&["import", "--json"]).arg(path)
}

#[track_caller]
fn record(world: &World, key: &str, value: &str) -> Value {
    let found = world.export().into_iter().find(|record| record[key] == value);
    found.unwrap_or_else(|| panic!("no record has {key} {value}"))
}

#[track_caller]
fn assert_second_import_changes_nothing(world: &World, path: &Path) {
    let before = world.export();
    let again = import(world, path).json();
    assert_eq!((&again["imported"], &again["merged"]), (&json!(0), &json!(0)), "{again}");
    assert_eq!(world.export(), before);
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn setup_points_out_what_is_in_the_usual_places_and_reads_none_of_it() {
    let world = World::running();
    let chosen = world.file("else where/copilot.json", r#"{"decisions": []}"#);
    let world = world.with_env("PATH", Path::new(HOOK).parent().unwrap());
    let editor = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    let storage = format!("user/{editor}/Code/User/globalStorage/local-dev.context-manager");
    world.file(&format!("{storage}/projects.json"), fixture("compat/contextmanager/projects.json"));
    world.file("user/.claude-mem/claude-mem.db", "SQLite format 3\0");
    world.file("user/.claude/projects/-srv-shop/memory/MEMORY.md", "Deploy on Mondays.");
    let expected: [PathBuf; 6] = [
        world.path(&storage),
        world.file("cm/agent-registry.json", r#"{"agents": {}}"#),
        chosen.clone(),
        world.file("user/.claude/copilot/store.json", "{}"),
        world.path("user/.claude-mem"),
        world.path("user/.claude/projects"),
    ];
    let setup = || {
        let run = world.ctxmgr(&["setup", "--yes", "--no-model", "--no-service"]);
        run.env("COPILOT_STORE_PATH", &chosen)
    };
    let report = setup().arg("--json").run().json();
    let found = report["importable"].as_array().unwrap().iter().map(|source| &source["path"]);
    assert_eq!(json!(found.collect::<Vec<_>>()), json!(expected));
    assert_mentions(&setup().run().stdout, &[&format!("`ctxmgr import '{}'`", chosen.display())]);
    assert_eq!(world.status()["counts"]["memories"], 0);
}
