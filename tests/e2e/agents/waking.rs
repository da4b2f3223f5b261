//! Idle agents, played by a small host in a private tmux server.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::thread;

use ctxmgr_core::hosts::mail::NUDGE;
use ctxmgr_core::time;
use rustix::process::{Pid, kill_process};
use serde_json::json;

use super::{assert_has, entry, latest, send};
use crate::support::{CTXMGR, HOOK, Run, Signal, World, wait_until};

/// Draws Claude Code's prompt, runs its hooks, and logs what is typed and what the hooks say.
const HOST: &str = r#"#!/bin/bash
hook() { "$HOOK" claude-code "$1" <<<"{\"session_id\":\"pane\",\"cwd\":\"$PWD\",\"transcript_path\":\"$PWD/../transcript\",\"prompt\":\"$line\"}" >>../told; }
echo $$ >../pid
hook SessionStart
while printf '\033[H\033[2J───\n❯ \n───\033[2;3H' && read -r line; do
    echo "$line" >>../typed
    hook UserPromptSubmit
    case $line in
        ask) hook PermissionRequest; read -r; echo approved >>../typed; hook PostToolUse ;;
        refuse) hook PermissionRequest; read -r; continue ;;
        menu) hook Stop; printf '\033[H\033[2J\n❯ 1. Yes'; read -r; echo chosen >>../typed ;;
        write) "$CTXMGR" send other Hello ;;
    esac
    hook Stop
    tail -1 ../told | grep -q block && hook Stop
done
"#;

struct Pane<'a> {
    world: &'a World,
    shop: PathBuf,
}

impl<'a> Pane<'a> {
    fn open(world: &'a World) -> Self {
        let pane = Self { world, shop: world.repository("shop") };
        fs::set_permissions(world.file("host", HOST), fs::Permissions::from_mode(0o755)).unwrap();
        pane.tmux(&["new-session", "-d", "-x", "80", "-y", "20", "bash", "--norc"]);
        pane.keys(&["../host", "Enter"]);
        pane.wait_for_prompt();
        pane
    }

    fn command(&self, arguments: &[&str]) -> Run {
        let tmux = Run::new(self.world.command("tmux")).dir(&self.shop);
        let tmux = tmux.env("HOOK", HOOK).env("CTXMGR", CTXMGR);
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.world.path("tmux")).args(arguments)
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        self.command(arguments).ok()
    }

    fn keys(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    fn wait_for_prompt(&self) {
        wait_until("the prompt", || self.screen().starts_with("───\n❯\n"));
    }

    fn log(&self, name: &str) -> String {
        fs::read_to_string(self.world.path(name)).unwrap_or_default()
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.log("pid").trim().parse().unwrap()).unwrap(), signal)
            .unwrap();
    }

    #[track_caller]
    fn expect_held(&self, text: &str, reason: &str) {
        assert_eq!(send(self.world, "pane", text)["status"], "queued");
        wait_until(reason, || latest(self.world, "pane")["reason"].to_string().contains(reason));
        assert!(!self.screen().contains(NUDGE));
    }

    #[track_caller]
    fn expect_delivered(&self, text: &str) {
        wait_until("the mail", || latest(self.world, "pane")["status"] == "delivered");
        wait_until("the turn's end", || entry(self.world, "pane")["status"] == "idle");
        self.wait_for_prompt();
        assert_eq!(self.log("told").matches(text).count(), 1);
    }
}

impl Drop for Pane<'_> {
    fn drop(&mut self) {
        self.command(&["kill-server"]).run();
    }
}

#[test]
fn an_idle_agent_is_woken_by_a_nudge_and_the_mail_itself_is_never_typed() {
    let world = World::unhurried();
    let pane = Pane::open(&world);
    send(&world, "pane", "/exit\n!touch x; C-c");
    pane.expect_delivered(r"/exit\n!touch x; C-c");
    assert_eq!(pane.log("typed"), format!("{NUDGE}\n"));

    world.agent("other", &pane.shop).prompt("Work");
    pane.keys(&["write", "Enter"]);
    wait_until("its message", || latest(&world, "other")["text"] == "Hello");
    assert_eq!(latest(&world, "other")["from"], "pane");
}

#[test]
fn nothing_is_typed_into_a_draft_a_dialog_or_copy_mode() {
    let world = World::unhurried();
    let pane = Pane::open(&world);
    pane.keys(&["half a thought"]);
    wait_until("the draft", || pane.screen().contains("thought"));
    pane.expect_held("One", "empty prompt");
    pane.keys(&["Enter"]);
    pane.expect_delivered("One");

    // This dialog leaves the empty prompt on the screen.
    pane.keys(&["ask", "Enter"]);
    wait_until("the dialog", || entry(&world, "pane")["awaitingApproval"] == true);
    pane.expect_held("Two", "approval");
    assert!(!pane.log("typed").contains("approved"));
    pane.keys(&["Enter"]);
    pane.expect_delivered("Two");

    // No hook tells of this one.
    pane.keys(&["menu", "Enter"]);
    wait_until("the menu", || pane.screen().contains("1. Yes"));
    pane.expect_held("Three", "empty prompt");
    assert!(!pane.log("typed").contains("chosen"));
    pane.keys(&["Enter"]);
    pane.expect_delivered("Three");
    assert_eq!(pane.log("typed"), "half a thought\nask\napproved\nmenu\nchosen\n");

    pane.tmux(&["copy-mode"]);
    pane.expect_held("Four", "copy mode");
    pane.keys(&["-X", "cancel"]);
    pane.expect_delivered("Four");
}

#[test]
fn a_pane_that_no_longer_runs_the_agent_is_left_alone_and_a_killed_agent_has_stopped() {
    let world = World::unhurried();
    let pane = Pane::open(&world);
    let claim = json!({"meta": {"claims": "src"}});
    world.agent("pane", &pane.shop).operate("set-agent-meta", claim);
    pane.signal(Signal::STOP);
    wait_until("the shell", || pane.screen().contains("Stopped"));
    pane.keys(&[r"printf '\033[H\033[2J───\n❯ \n───\033[2;3H'; cat", "Enter"]);
    pane.wait_for_prompt();
    pane.expect_held("One", "no longer runs it");

    assert_eq!(entry(&world, "pane")["claims"], json!(["src"]));
    pane.signal(Signal::KILL);
    wait_until("its end", || entry(&world, "pane")["status"] == "stopped");
    assert_eq!(entry(&world, "pane")["claims"], json!([]));
    assert_has(world.ctxmgr(&["send", "pane", "Two"]).exits(1).stderr, &["has stopped"]);
}

#[test]
fn a_waiter_wakes_its_session_and_leaves_when_replaced_unattended_or_ended() {
    let world = World::unhurried();
    let agent = world.agent("ann", &world.repository("shop"));
    agent.start();
    let waiter = |attended: &str| {
        let fields = json!({"transcript_path": "/x/projects/shop/ann.jsonl"});
        let hook = agent.hook("Wait", fields).env("CLAUDE_CODE_SESSION_ATTENDED", attended);
        thread::spawn(move || hook.run())
    };
    assert_eq!(waiter("0").join().unwrap().code, Some(0));

    let both = [waiter("1"), waiter("1")];
    wait_until("one to leave", || both.iter().any(|waiter| waiter.is_finished()));
    world.kill_daemon();
    world.start_daemon();
    send(&world, "ann", "Wake up");
    let mut codes = both.map(|waiter| waiter.join().unwrap().code);
    codes.sort();
    assert_eq!(codes, [Some(0), Some(2)]);
    assert_eq!(latest(&world, "ann")["status"], "queued");
    assert_has(agent.prompt("<task-notification></task-notification>"), &["Wake up"]);

    let last = waiter("1");
    agent.end();
    assert_eq!(last.join().unwrap().code, Some(0));
}

#[test]
fn an_interrupted_agent_becomes_idle_and_is_woken_only_after_its_user_has_had_a_minute() {
    let world = World::new().with_clock().with_env("CONTEXTMANAGER_HOOK_WAIT_MS", "50000");
    world.start_daemon();
    let pane = Pane::open(&world);
    let interrupt = |at: i64| {
        let content = json!([{"type": "text", "text": "[Request interrupted by user]"}]);
        let line = json!({"type": "user", "timestamp": time::rfc3339(at), "message": {"content": content}});
        world.file("transcript", format!("{line}\n"));
    };
    // That of an earlier turn says nothing of this one.
    interrupt(time::now() - 5_000);
    pane.keys(&["refuse", "Enter"]);
    wait_until("the dialog", || entry(&world, "pane")["awaitingApproval"] == true);
    send(&world, "pane", "One");
    // A quiet session gets its snapshot just after the daemon has looked for interruptions.
    world.advance_clock(11 * time::MINUTE);
    wait_until("the daemon's next look", || !world.records("snapshot").is_empty());
    pane.expect_held("Two", "approval");

    pane.keys(&["Enter"]);
    let at = world.now();
    interrupt(at);
    world.advance_clock(5_000);
    wait_until("the turn's end", || entry(&world, "pane")["status"] == "idle");
    pane.expect_held("Three", "just interrupted");
    world.kill_daemon();
    world.start_daemon();
    world.advance_clock(at + 30_000 - world.now());
    pane.expect_held("Four", "just interrupted");
    world.advance_clock(30_000);
    pane.expect_delivered("One");
    assert!(latest(&world, "pane")["deliveredAt"].as_i64().unwrap() > at + 59_000);
    assert_eq!(pane.log("typed"), format!("refuse\n{NUDGE}\n"));
}
