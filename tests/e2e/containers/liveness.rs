//! Agents across the wall are listed for just as long as they run, and nothing is typed at them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use ctxmgr_core::{hosts, platform};
use serde_json::json;

use super::rig::{Agent, Container, USER_HOME, machine};
use super::{SHOP, entry, repository};
use crate::support::stored::assert_mentions;
use crate::support::{World, wait_until};

#[track_caller]
fn wait_until_stopped(world: &World, agent: &str) {
    wait_until("the agent's end", || entry(world, agent)["status"] == "stopped");
}

#[test]
fn an_agent_inside_runs_until_its_process_or_its_container_ends() {
    let world = machine();
    world.start_daemon();
    let container = Container::of(&world, &repository(&world, "shop"), SHOP);
    let [mut first, mut second, mut editor] =
        ["first", "second", "editor"].map(|id| container.agent(id));
    first.begin();
    second.prompt("Fix the refunds");
    editor.send_as("cursor", "sessionStart", json!({"conversation_id": "editor"}));
    world.kill_daemon();
    world.start_daemon();
    let statuses = || ["first", "second", "editor"].map(|id| entry(&world, id)["status"].take());
    assert_eq!(statuses(), ["idle", "active", "idle"]);

    drop(first);
    wait_until_stopped(&world, "first");
    assert_eq!(statuses(), ["stopped", "active", "idle"]);
    drop(container);
    assert_eq!(statuses(), ["stopped"; 3]);
}

#[test]
fn a_daemon_inside_follows_agents_outside_and_in_other_containers() {
    let world = machine();
    let shop = repository(&world, "shop");
    let [own, other] = [(); 2].map(|()| Container::of(&world, &shop, SHOP));
    own.ctxmgr(&["start"]).ok();
    let mut agents =
        [Agent::outside(&world, "outside", &shop), other.agent("beside"), own.agent("with")];
    agents.iter_mut().for_each(|agent| drop(agent.begin()));
    for (agent, id) in agents.into_iter().zip(["outside", "beside", "with"]) {
        assert_eq!(entry(&world, id)["status"], "idle");
        drop(agent);
        wait_until_stopped(&world, id);
    }
}

#[test]
fn a_process_with_the_same_number_and_start_does_not_keep_an_agent_alive() {
    let world = World::unhurried();
    world.agent("twin", &world.repository("shop")).start();
    assert_eq!(entry(&world, "twin")["status"], "idle");
    world.stop_daemon();
    let own = platform::namespace().unwrap();
    world
        .sql(&format!("UPDATE sessions SET process = replace(process, '@{own}', '@4026500000.7')"));
    // Its watcher has gone with its container.
    let stamp = world.sql("SELECT process FROM sessions").remove(0);
    let lock = format!("cm/containers/{}.running", ctxmgr_core::ids::digest(stamp));
    world.file(&lock, "");
    world.start_daemon();
    assert_eq!(entry(&world, "twin")["status"], "stopped");
}

#[test]
fn a_session_that_is_known_by_its_lock_ends_with_that_lock() {
    let world = machine();
    world.start_daemon();
    let container = Container::of(&world, &repository(&world, "shop"), SHOP);
    let locks = format!("{USER_HOME}/.codex/thread-writer-locks");
    container.shell(&format!("mkdir -p {locks}"));
    let holding =
        container.run(&["flock", &format!("{locks}/codex.lock"), "sh", "-c", "echo; cat"]);
    let mut host =
        holding.into_command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(host.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let transcript = format!("{USER_HOME}/.codex/sessions/rollout-1.jsonl");
    container.agent("codex").send_as(
        "codex",
        "SessionStart",
        json!({"transcript_path": transcript}),
    );
    assert_eq!(entry(&world, "codex")["status"], "idle");
    drop(host.stdin.take());
    host.wait().unwrap();
    wait_until_stopped(&world, "codex");
}

#[test]
fn a_pane_inside_is_not_looked_for_outside_and_its_mail_comes_with_the_next_prompt() {
    let world = machine();
    world.start_daemon();
    // The agent's `tmux` has the same path on both sides, and tells when it is run.
    let tools = world.folder("tools");
    let tmux = world.file("tools/tmux", format!("#!/bin/sh\n: >{}/ran\n", tools.display()));
    fs::set_permissions(tmux, fs::Permissions::from_mode(0o755)).unwrap();
    let container = Container::of(&world, &tools, tools.to_str().unwrap());
    let path = format!("{}:{}", container.folder, container.variables["PATH"]);
    let server = format!("{},7,0", world.path("socket").display());
    let container =
        container.with_env("PATH", &path).with_env("TMUX", &server).with_env("TMUX_PANE", "%0");
    let mut agent = container.agent("pane");
    agent.begin();

    world.ctxmgr(&["send", "pane", "Mind the refunds"]).ok();
    let mail = || world.ctxmgr(&["agents", "messages", "pane", "--json"]).ok();
    wait_until("the reason", || mail().contains("not in the same container"));
    assert!(!tools.join("ran").exists());
    assert_mentions(&agent.prompt("Go on"), &["Mind the refunds"]);
}

#[test]
fn a_waiting_hook_inside_is_woken_by_mail_from_outside() {
    let world = machine();
    world.start_daemon();
    let attended = hosts::named("claude-code").unwrap().habits.mailbox.attended_variable.unwrap();
    let container =
        Container::of(&world, &repository(&world, "shop"), SHOP).with_env(attended, "1");
    let mut agent = container.agent("idle");
    agent.begin();
    world.ctxmgr(&["send", "idle", "Mind the refunds"]).ok();
    let wait = format!("claude-code Wait {}\n", json!({"session_id": "idle", "cwd": SHOP}));
    assert_mentions(
        &container.run(&["host", "ctxmgr-hook"]).stdin(wait).ok(),
        &[hosts::mail::NUDGE],
    );
}
