//! Running ContextManager over time: the service, upgrades, doctor, backups and packages.

mod automatic_backups;
mod backup;
mod doctor;
mod logs;
mod loss;
#[cfg(target_os = "linux")]
mod packages;
#[cfg(target_os = "linux")]
mod service;
mod upgrade;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::stored::{column, sorted};
use crate::support::{CTXMGR, CTXMGRD, HOOK, Run, World};

/// A running world whose project `shop` has the card `Money`.
fn stocked() -> (World, PathBuf) {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Money", "Always integer cents.", json!({"pinned": true}));
    (world, shop)
}

fn titles(world: &World) -> Vec<String> {
    sorted(column(&world.records("card"), "title"))
}

fn path_in(answer: &Value, field: &str) -> PathBuf {
    answer[field].as_str().unwrap_or_else(|| panic!("no `{field}` in {answer}")).into()
}

/// Overwrites the first page of a table or index, in a stopped daemon's database or a copy of it.
fn spoil(file: &Path, page: &str) {
    const PAGE_BYTES: usize = 4096;
    let start = (page.parse::<usize>().unwrap() - 1) * PAGE_BYTES;
    let mut bytes = fs::read(file).unwrap();
    bytes[start..start + PAGE_BYTES].fill(0xa5);
    fs::write(file, bytes).unwrap();
}

fn page_of_memories(world: &World) -> String {
    world.sql("SELECT CAST(rootpage AS TEXT) FROM sqlite_schema WHERE name = 'memories'").remove(0)
}

/// By another process: a file that this one writes is busy in every child that a test forks.
fn copy_programs(world: &World, folder: &str) -> PathBuf {
    let folder = world.folder(folder);
    Run::new(world.command("cp")).args([CTXMGR, CTXMGRD, HOOK]).arg(&folder).ok();
    folder
}

fn write_script(world: &World, path: &Path, body: &str) {
    let write = Run::new(world.command("sh")).args(["-c", r#"cat >"$0" && chmod +x "$0""#]);
    write.arg(path).stdin(format!("#!/bin/sh\n{body}\n")).ok();
}

fn installed(world: &World, folder: &Path, args: &[&str]) -> Run {
    Run::new(world.command(folder.join("ctxmgr"))).args(args)
}

/// A folder for PATH that has no agent of the person who runs the tests.
fn bare_path(world: &World) -> PathBuf {
    let folder = world.folder("tools");
    if !folder.join("git").exists() {
        let link = r#"for tool; do ln -s "$(command -v "$tool")" .; done"#;
        let needed = ["dirname", "uname", "mkdir", "cp", "chmod", "mv", "rm", "touch", "git"];
        Run::new(world.command("sh")).args(["-c", link, "sh"]).args(needed).dir(&folder).ok();
    }
    folder
}

fn run_doctor(world: &World) -> Run {
    world.ctxmgr(&["doctor"]).env("PATH", bare_path(world))
}
