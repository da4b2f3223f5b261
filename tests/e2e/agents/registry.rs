use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use ctxmgr_core::time::{self, DAY};
use serde_json::{Value, json};

use super::{assert_has, entry};
use crate::support::World;

fn listed(world: &World) -> Vec<Value> {
    let list = world.ctxmgr(&["agents", "--json", "-p", "*"]).json();
    list["agents"].as_array().unwrap().clone()
}

#[test]
fn hooks_alone_fill_the_registry_and_it_survives_a_restart() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    let agent = world.agent("a1", &shop);
    let in_tmux = |event, fields| {
        let hook = agent.hook(event, fields).env("API_THING", "kept-out-of-the-store");
        hook.env("TMUX", world.path("no-server,7,0")).env("TMUX_PANE", "%3").ok()
    };
    let state = || {
        let entry = entry(&world, "a1");
        (entry["status"].as_str().unwrap().to_owned(), entry["awaitingApproval"] == true)
    };
    in_tmux("SessionStart", json!({"source": "startup"}));
    assert_eq!(state(), ("idle".into(), false));
    in_tmux("UserPromptSubmit", json!({"prompt": "Fix the refund rounding"}));
    in_tmux("UserPromptSubmit", json!({"prompt": "Yes, go on"}));
    assert_eq!(agent.send("PermissionRequest", json!({"tool_name": "Edit"})), json!({}));
    assert_eq!(state(), ("active".into(), true));
    agent.edit("src/refund.rs");
    assert_eq!(state(), ("active".into(), false));
    agent.reply("Done.");

    let before = entry(&world, "a1");
    let terminal = json!({"type": "tmux", "paneId": "%3", "socket": world.path("no-server")});
    let expected = json!({
        "status": "idle", "origin": "claude-code-plugin", "projectName": "shop", "branch": "main",
        "worktree": shop, "task": "Fix the refund rounding", "files": ["src/refund.rs"],
        "terminal": terminal,
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&before[key], value));
    world.kill_daemon();
    world.start_daemon();
    assert_eq!(entry(&world, "a1"), before);
    assert!(world.files_containing("kept-out-of-the-store").is_empty());
    assert!(!json!(world.export()).to_string().contains("no-server"));
    agent.end();
    assert_eq!(state(), ("stopped".into(), false));
}

#[test]
fn an_agent_is_found_by_id_prefix_or_name() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    let [first, second] = ["ab-1", "ab-2x"].map(|id| world.agent(id, &shop));
    assert_eq!(first.start(), "");
    first.prompt("Review the payment module");
    world.ctxmgr(&["agents", "name", "ab-1", "Reviewer"]).ok();
    let told = second.start();
    assert_has(&told, &["Also working", "Reviewer (Claude Code", "Review the payment module"]);
    assert_eq!(told.lines().filter(|line| line.contains("Reviewer")).count(), 1);
    assert_eq!(world.agent("far", &world.repository("bakery")).start(), "");

    assert_eq!(entry(&world, "reviewer")["sessionId"], "ab-1");
    assert_eq!(entry(&world, "ab-2")["sessionId"], "ab-2x");
    let refusal = |args: &[&str]| world.ctxmgr(&["agents"]).args(args).exits(1).stderr;
    assert_has(refusal(&["show", "ab"]), &["fits 2 agents"]);
    assert_has(refusal(&["show", "*"]), &["no agent"]);
    assert_has(refusal(&["messages", "nobody"]), &["no agent `nobody`"]);
    assert_has(refusal(&["name", "ab-2", "REVIEWER"]), &["already called"]);
    assert_has(refusal(&["name", "ab-2", "a\nb"]), &["not a usable name"]);
    assert!(!world.ctxmgr(&["agents"]).dir(&shop).ok().contains("far"));
    first.end();
    world.ctxmgr(&["agents", "name", "ab-2", "reviewer"]).ok();
    assert_eq!(entry(&world, "reviewer")["sessionId"], "ab-2x");
}

#[test]
fn the_tools_keep_their_predecessors_arguments_and_keys() {
    let world = World::running();
    let shop = world.repository("shop");
    let mut client = world.mcp(&shop);
    let terminal = json!({"type": "tmux", "paneId": "%3"});
    let set = "orchestrator_set_agent_meta";
    client.call(set, json!({"meta": {"task": "checkout", "phase": 1}, "terminal": terminal}));
    client.call(set, json!({"meta": {"phase": null}}));
    let agent = client.call("orchestrator_list_agents", json!({}))["agents"][0].take();
    assert_eq!((&agent["meta"], &agent["terminal"]), (&json!({"task": "checkout"}), &terminal));
    assert_eq!(agent["cwd"], json!(shop));
    assert!(agent["registeredAt"].is_i64() && agent["lastSeenAt"].is_i64());

    client.call(set, json!({"meta": {"copilotSessionId": "named", "pane": "%9"}}));
    let named = client.call("orchestrator_get_agent", json!({"sessionId": "named"}));
    assert_eq!(named["agent"]["terminal"]["paneId"], "%9");
    let sent = client.call("orchestrator_send", json!({"sessionId": "named", "message": "Hi"}));
    assert_eq!(sent["status"], "queued");
    assert_has(client.try_call(set, json!({"meta": {"x": "y".repeat(9_000)}})), &["too-large"]);
    world.stop_daemon();
    let unsent =
        client.try_call("orchestrator_send", json!({"sessionId": "named", "message": "Hi"}));
    assert_has(unsent, &["daemon-down"]);
}

#[test]
fn old_and_imported_events_make_no_live_agent_but_a_running_one_that_queued_does() {
    let world = World::new();
    let shop = world.repository("shop");
    let event = |id: &str, at: i64| {
        json!({"kind": "event", "id": id, "at": at, "origin": "claude-code-plugin", "type": "prompt",
               "hookSource": "x", "sessionId": id, "cwd": shop, "text": "Fix the cart"})
    };
    let mut reused = event("reused-pid", time::now() - DAY);
    reused["process"] = format!("{}:1", std::process::id()).into();
    world.home().ensure().unwrap();
    let lines =
        [event("old", time::now() - DAY), reused].map(|e| format!("{}\n", json!({"event": e})));
    std::fs::write(world.home().root().join("hook-queue.jsonl"), lines.concat()).unwrap();
    world.agent("running", &shop).prompt("Fix the cart");
    world.start_daemon();
    world.import_records([event("imported", time::now())]);
    assert_eq!(world.status()["counts"]["sessions"], 4);
    let agents = listed(&world);
    assert_eq!(agents.len(), 1, "{agents:?}");
    assert_eq!([&agents[0]["sessionId"], &agents[0]["status"]], ["running", "active"]);
}

#[test]
fn codex_lives_as_long_as_its_lock_and_takes_no_pane_from_the_environment() {
    let world = World::unhurried();
    let lock = File::open(world.file("codex/thread-writer-locks/c1.lock", "")).unwrap();
    lock.lock().unwrap();
    let payload = json!({
        "session_id": "c1", "cwd": world.repository("shop"), "turn_id": "t", "prompt": "Go",
        "transcript_path": world.path("codex/sessions/2026/01/02/rollout-c1.jsonl"),
    });
    let hook = world.hook("codex", "UserPromptSubmit").stdin(payload.to_string());
    hook.env("TMUX", world.path("no-server,7,0")).env("TMUX_PANE", "%0").ok();
    assert_eq!(entry(&world, "c1")["status"], "active");
    assert_eq!(entry(&world, "c1")["terminal"], Value::Null);
    lock.unlock().unwrap();
    assert_eq!(entry(&world, "c1")["status"], "stopped");
}

#[test]
fn watch_prints_the_list_again_when_it_changes() {
    let world = World::unhurried();
    let mut command = world.ctxmgr(&["agents", "--watch", "--json"]).into_command();
    let mut watch = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    let empty = lines.next();
    world.agent("a1", &world.repository("shop")).start();
    let changed = lines.next();
    watch.kill().unwrap();
    watch.wait().unwrap();
    assert_eq!(empty.unwrap(), r#"{"agents":[]}"#);
    assert_has(changed.unwrap(), &["a1", "idle"]);
}

#[test]
fn an_excluded_project_has_no_agents_and_sends_nothing() {
    let world = World::unhurried();
    world.write_config("capture.excludeProjects = [\"vault\"]\n");
    let vault = world.repository("vault");
    world.agent("hidden", &vault).prompt("Rotate the heron keys");
    world.agent("open", &world.repository("shop")).start();
    assert_eq!(listed(&world).len(), 1);
    assert_has(world.ctxmgr(&["send", "open", "heron"]).dir(&vault).exits(1).stderr, &["excluded"]);
    assert!(world.files_containing("heron").is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn a_script_around_the_hook_is_not_taken_for_the_host() {
    use std::os::unix::fs::PermissionsExt;

    use crate::support::{HOOK, Run};

    let world = World::unhurried();
    let shop = world.repository("shop");
    for (id, line) in [("plain", r#""$@""#), ("fed", r#"cat | "$@""#), ("read", r#"said=$("$@")"#)]
    {
        let script = world.file(id, format!("#!/bin/sh\n{line}\nexit 0\n"));
        std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o755)).unwrap();
        let hook = Run::new(world.command(script.to_str().unwrap()));
        let payload = json!({"session_id": id, "cwd": shop});
        hook.args([HOOK, "claude-code", "SessionStart"]).stdin(payload.to_string()).ok();
        assert_eq!(entry(&world, id)["status"], "idle", "{id}");
    }
}

#[test]
fn an_agent_without_hooks_has_its_project_and_is_not_promised_mail() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    let set = world.agent("bare", &shop).operate("set-agent-meta", json!({"meta": {"a": 1}}));
    assert_eq!(set["agent"]["projectName"], "shop");
    assert_has(&super::send(&world, "bare", "Hi")["reason"], &["no hook of that agent has run"]);
}
