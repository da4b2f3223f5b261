//! `ctxmgr setup` and `ctxmgr uninstall`, as far as they need no agent's program.

mod editors;
mod host_folders;
mod project_files;
mod purge;

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{HOOK, Run, World};

/// Only our own programs are on PATH, so that no agent of this machine is found.
fn world() -> World {
    World::new().with_env("PATH", Path::new(HOOK).parent().unwrap())
}

fn setup(world: &World) -> Run {
    world.ctxmgr(&["setup", "--yes", "--no-model", "--no-service"])
}

fn uninstall(world: &World) -> Run {
    world.ctxmgr(&["uninstall", "--yes"])
}

/// Puts an empty program where setup looks for an agent's.
fn pretend_installed(world: &World, program: &str) {
    let program = world.file(&format!("user/.local/bin/{program}"), "");
    fs::set_permissions(program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

fn parsed(path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{phrases:?} in: {text}");
}

#[test]
fn the_folder_that_claude_mems_settings_name_is_pointed_out() {
    let world = world();
    world.file("user/.claude-mem/settings.json", r#"{"CLAUDE_MEM_DATA_DIR": "~/memories"}"#);
    world.file("user/memories/claude-mem.db", "SQLite format 3\0");
    assert_says(&setup(&world).ok(), &["Data of claude-mem", "user/memories"]);
}

#[test]
fn a_permission_that_the_user_wrote_outlasts_uninstall() {
    let world = world();
    pretend_installed(&world, "qwen");
    let own =
        r#"{"permissions":{"allow":["mcp__contextmanager__contextmanager_search_knowledge"]}}"#;
    let settings = world.file("user/q/settings.json", own);
    let world = world.with_env("QWEN_HOME", "~/q");
    uninstall(&world).ok();
    setup(&world).ok();
    assert_says(&read(&settings), &["mcp__contextmanager__copilot_resume"]);
    uninstall(&world).ok();
    assert_eq!(read(settings), own);
}
