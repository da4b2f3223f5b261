//! A home that is mounted in containers, with the daemon on either side.

mod daemon;
mod liveness;
mod paths;
mod privacy;
mod recipe;
mod rig;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::World;

const SHOP: &str = "/workspaces/shop";
const TAX: &str = "pub fn round_tax(cents: u64) -> u64 {\n    (cents * 19 + 50) / 100\n}\n";

/// A repository below the user's home, with `src/tax.rs`.
fn repository(world: &World, name: &str) -> PathBuf {
    let root = world.repository(&format!("user/code/{name}"));
    world.file(&format!("user/code/{name}/src/tax.rs"), TAX);
    root
}

/// Saves a card that every session of a repository is told.
#[track_caller]
fn pin(world: &World, root: &Path, content: &str) {
    world.ctxmgr(&["card", "add", "Standing", "--content", content, "--pin"]).dir(root).ok();
}

#[track_caller]
fn entry(world: &World, agent: &str) -> Value {
    world.ctxmgr(&["agents", "show", agent, "--json"]).json()["agent"].take()
}

/// Each project's name and roots.
#[track_caller]
fn projects(world: &World) -> Vec<(String, Value)> {
    let named = |mut it: Value| (it["name"].as_str().unwrap().to_owned(), it["rootPaths"].take());
    let mut all: Vec<_> = world.records("project").into_iter().map(named).collect();
    all.sort_by(|a, b| a.0.cmp(&b.0));
    all
}

#[track_caller]
fn assert_untroubled(world: &World) {
    world.wait_until_drained();
    assert_eq!(world.status()["lastError"], Value::Null);
    let log = std::fs::read_to_string(world.home().log()).unwrap();
    crate::support::stored::assert_omits(&log, &["WARN", "ERROR"]);
}
