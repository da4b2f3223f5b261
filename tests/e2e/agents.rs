//! Agents side by side: the registry, mail, waking and collisions.

mod collisions;
mod mail;
mod registry;
#[cfg(target_os = "linux")]
mod waking;

use serde_json::Value;

use crate::support::World;

#[track_caller]
fn entry(world: &World, agent: &str) -> Value {
    world.ctxmgr(&["agents", "show", agent, "--json"]).json()["agent"].take()
}

#[track_caller]
fn send(world: &World, agent: &str, text: &str) -> Value {
    world.ctxmgr(&["send", "--json", agent, "-"]).stdin(text).json()
}

/// The newest message to or from an agent.
#[track_caller]
fn latest(world: &World, agent: &str) -> Value {
    world.ctxmgr(&["agents", "messages", agent, "--json"]).json()["messages"]
        .get(0)
        .cloned()
        .unwrap_or_default()
}

#[track_caller]
fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
