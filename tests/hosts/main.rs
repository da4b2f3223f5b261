//! Tests on the real agents' programs, which `tests/run` fetches.

// The sandbox is made of Linux namespaces.
#![cfg(target_os = "linux")]

mod acceptance;
mod agents;
mod continuity;
mod decisions;
mod install;
mod learning;
#[path = "../e2e/support/model.rs"]
mod model;
mod more_hosts;
mod notices;
mod past;
mod permissions;
mod plugins;
mod recall;
mod relay;
mod rig;
mod rules;
mod setup;
mod subagents;
mod uninstall;

use rig::{Agent, Sandbox};

/// Checks both halves of a plugin: `agent` saves a card through MCP, and its hooks report the prompt.
#[track_caller]
fn assert_connected(sandbox: &Sandbox, agent: Agent) {
    let title = format!("Card number {}", sandbox.stored("card").len() + 1);
    let prompt = format!("Please save {title}");
    let card = serde_json::json!({"title": title, "content": "Totals are in cents."});
    sandbox.turn(agent, &prompt, agent.mcp("contextmanager_save_card", card));

    let cards = sandbox.stored("card");
    assert!(cards.iter().any(|card| card["title"] == *title), "{agent:?} saved nothing: {cards:?}");
    let events = sandbox.stored("event");
    let captured = events.iter().any(|event| event.to_string().contains(&prompt));
    assert!(captured, "the hooks of {agent:?} did not run: {events:?}");
}
