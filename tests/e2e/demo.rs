//! `ctxmgr demo`: what it shows, what it leaves alone, and that it leaves nothing.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use ctxmgr_core::api::{Call, Caller};
use ctxmgr_core::time::{self, HOUR};
use ctxmgr_core::{Client, Home, platform};
use rustix::process::{Pid, kill_process, test_kill_process};
use serde_json::{Value, json};

use crate::support::{CTXMGR, HOOK, Run, Signal, World, wait_until};

fn with_temporary_folder(world: World, name: &str) -> (World, PathBuf) {
    let folder = world.folder(name);
    (world.with_env("TMPDIR", &folder), folder)
}

fn world() -> (World, PathBuf) {
    with_temporary_folder(World::new(), "tmp")
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn script(world: &World, name: &str, body: &str) -> PathBuf {
    let path = world.file(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// A copy of `ctxmgr` in a folder without the other two programs.
fn lone_program(world: &World) -> PathBuf {
    let program = world.folder("bin").join("ctxmgr");
    // A copy made by this process could still be open in another test's child.
    Run::new(world.command("cp")).arg(CTXMGR).arg(&program).ok();
    program
}

/// A demo that is waiting for Enter. Dropping it closes its input, which ends it.
struct Demo {
    process: Child,
    shown: Value,
    home: Home,
}

impl Demo {
    fn start(world: &World) -> Self {
        let mut command = world.ctxmgr(&["demo", "--json"]).into_command();
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let shown: Value = serde_json::from_str(&line).unwrap();
        let home = Home::at(shown["home"].as_str().unwrap_or_else(|| panic!("{shown}")));
        Self { process, shown, home }
    }

    fn ask(&self, operation: &str, args: Value) -> Value {
        Client::new(self.home.clone()).call(&Call::new(operation, Caller::default(), args)).unwrap()
    }

    fn list(&self, operation: &str, field: &str) -> Vec<Value> {
        let answer = self.ask(operation, json!({"project": "shop"}));
        answer[field].as_array().unwrap_or_else(|| panic!("no {field} in {answer}")).clone()
    }

    fn daemon(&self) -> Pid {
        Pid::from_raw(self.ask("status", json!({}))["pid"].as_i64().unwrap() as i32).unwrap()
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Keeps its input open, which `Child::wait` would close.
    fn exit_code(&mut self) -> Option<i32> {
        wait_until("the demo's end", || self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap().code()
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

#[test]
fn it_prints_what_the_second_agent_is_told_and_leaves_nothing() {
    let (world, temporary) = world();
    let printed = world.ctxmgr(&["demo", "--no-dashboard"]).env("PATH", "").ok();
    for told in [
        "Money is integer cents",
        "partial refunds",
        "The gateway may repeat itself",
        "denies this call: The API types are generated",
        "src/webhooks.ts",
        "No, I am only changing the retries.",
    ] {
        let is_quoted = |line: &str| line.starts_with("  | ") && line.contains(told);
        assert!(printed.lines().any(is_quoted), "no `{told}` in:\n{printed}");
    }
    assert!(!printed.contains("http://"), "{printed}");
    assert!(entries(&temporary).is_empty());
    assert!(entries(&world.user_home()).is_empty());
    assert!(!world.home().root().exists());
}

#[test]
fn the_day_has_something_for_every_page() {
    let (world, _) = world();
    let demo = Demo::start(&world);
    let events: Vec<_> =
        demo.shown["told"].as_array().unwrap().iter().map(|told| &told["event"]).collect();
    assert_eq!(
        events,
        ["SessionStart", "UserPromptSubmit", "PreToolUse", "PreToolUse", "PostToolUse"]
    );
    let status = demo.ask("status", json!({}));
    assert_eq!((&status["setAside"], &status["lastError"]), (&json!(0), &Value::Null));

    let of_kind = |kind| demo.ask("list-memories", json!({"project": "shop", "kind": kind}));
    let totals = ["decision", "fix", "tool-hint"].map(|kind| of_kind(kind)["total"].clone());
    assert_eq!(totals, [2, 1, 1]);
    let cards = demo.list("list-memories", "memories");
    let oldest = cards.iter().filter_map(|found| found["card"]["created"].as_i64()).min().unwrap();
    assert!(time::now() - oldest > 7 * HOUR);
    let found = demo.ask("search", json!({"project": "shop", "query": "flat 30 seconds"}));
    // The demo has no git, which alone could tell that the function has not merely moved.
    assert_eq!(found["results"][0]["staleness"], "possibly-stale", "{found}");

    let candidates = json!(demo.list("list-candidates", "candidates")).to_string();
    assert!(candidates.contains("pnpm here") && candidates.contains("A time-out leaves"));
    wait_until("the pair of cards in review", || {
        json!(demo.list("list-candidates", "candidates")).to_string().contains("disagrees with")
    });
    let rules = demo.list("list-rules", "rules");
    assert_eq!(rules.iter().map(|rule| &rule["hits"]).collect::<Vec<_>>(), [1, 0]);
    let pulse = demo.ask("pulse", json!({"project": "shop"})).to_string();
    assert!(pulse.contains("sandbox key has expired") && pulse.contains("repeated_failure"));
    let messages = demo.list("list-messages", "messages");
    assert_eq!(messages.iter().map(|it| &it["status"]).collect::<Vec<_>>(), ["delivered"; 2]);
    assert_eq!(demo.list("list-collisions", "collisions").len(), 1);
    let agents = demo.list("list-agents", "agents");
    assert_eq!(agents.iter().filter(|agent| agent["status"] != "stopped").count(), 2);
}

#[test]
fn the_link_signs_in_and_enter_ends_it() {
    let (world, temporary) = world();
    let mut demo = Demo::start(&world);
    let url = demo.shown["url"].as_str().unwrap().strip_prefix("http://").unwrap().to_owned();
    let (address, path) = url.split_once('/').unwrap();
    for _browser in 0..2 {
        let mut stream = TcpStream::connect(address).unwrap();
        write!(stream, "GET /{path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n")
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.to_lowercase().contains("set-cookie:"), "{response}");
    }

    let daemon = demo.daemon();
    demo.process.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
    assert_eq!(demo.exit_code(), Some(0));
    assert!(test_kill_process(daemon).is_err());
    assert!(entries(&temporary).is_empty());
}

#[test]
fn its_advice_starts_no_daemon_once_it_has_ended() {
    let (world, temporary) = with_temporary_folder(World::new().with_autostart(), "it's here");
    let printed = world.ctxmgr(&["demo", "--print"]).ok();
    let advice = printed.lines().find(|line| line.contains("CONTEXTMANAGER_HOME")).unwrap();
    let ours = Path::new(CTXMGR).parent().unwrap();
    Run::new(world.command("/bin/sh")).args(["-c", advice]).env("PATH", ours).exits(3);
    assert!(entries(&temporary).is_empty());
}

#[test]
fn the_browser_is_opened_unless_the_link_is_to_be_printed() {
    let (world, _) = world();
    let opened = world.path("opened");
    let browser = script(&world, "browser", &format!("echo \"$1\" > '{}'", opened.display()));
    let printed = world.ctxmgr(&["demo", "--print"]).env("BROWSER", &browser).ok();
    assert!(printed.contains("http://127.0.0.1:") && !opened.exists(), "{printed}");
    let printed = world.ctxmgr(&["demo"]).env("BROWSER", &browser).ok();
    wait_until("the browser", || fs::read_to_string(&opened).is_ok_and(|url| url.ends_with('\n')));
    // The browser is given a link of its own, which works once.
    let link = fs::read_to_string(&opened).unwrap();
    let (page, code) = link.trim().split_once("code=").unwrap();
    assert!(printed.contains(page) && !printed.contains(code), "{printed}");
}

#[test]
fn each_signal_ends_it_with_nothing_left() {
    let (world, temporary) = world();
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let mut demo = Demo::start(&world);
        let daemon = demo.daemon();
        demo.signal(signal);
        assert_eq!(demo.exit_code(), Some(0));
        assert!(test_kill_process(daemon).is_err());
        assert!(entries(&temporary).is_empty());
    }
}

#[test]
fn a_signal_during_the_replay_leaves_nothing() {
    let (world, temporary) = world();
    let program = lone_program(&world);
    script(&world, "bin/ctxmgr-hook", &format!("kill -INT $PPID; exec '{HOOK}' \"$@\""));
    let ran = Run::new(world.command(program)).arg("demo").exits(1);
    assert!(ran.stderr.contains("interrupted"), "{ran:?}");
    assert!(entries(&temporary).is_empty());
}

#[test]
fn a_killed_demo_is_swept_up_even_under_a_long_odd_path() {
    let name = format!("it's \"{}\" é", "long ".repeat(20));
    let (world, temporary) = with_temporary_folder(World::new(), &name);
    let demo = Demo::start(&world);
    let socket = platform::socket_address(&demo.home);
    assert!(socket.exists() && socket.starts_with(&temporary) == cfg!(target_os = "linux"));
    let lock = fs::File::open(demo.home.daemon_lock()).unwrap();
    demo.signal(Signal::KILL);
    wait_until("the sweep", || entries(&temporary).is_empty());
    assert!(lock.try_lock().is_ok() && !socket.exists());
}

#[test]
fn the_next_demo_removes_an_abandoned_folder_and_nothing_else() {
    let (world, temporary) = world();
    let running = Demo::start(&world);
    let claim = fs::read(running.home.root().with_file_name("demo.lock")).unwrap();
    world.file("tmp/ctxmgr-demo-notes/mine.txt", "mine");
    let linked = world.file("elsewhere/demo.lock", &claim);
    symlink(world.path("elsewhere"), temporary.join("ctxmgr-demo-link")).unwrap();
    world.file("tmp/copy/demo.lock", &claim);
    let mut kept = entries(&temporary);
    world.file("tmp/ctxmgr-demo-old/demo.lock", &claim);
    let world = world.with_env("CONTEXTMANAGER_HOME", temporary.join("ctxmgr-demo-old/home"));
    world.start_daemon();

    world.ctxmgr(&["demo", "--no-dashboard"]).ok();
    let mut left = entries(&temporary);
    kept.sort();
    left.sort();
    assert_eq!(left, kept);
    assert!(linked.exists());
    assert_eq!(running.ask("status", json!({}))["setAside"], 0);
    world.ctxmgr(&["demo", "--sweep-after"]).arg(temporary.join("ctxmgr-demo-notes")).exits(1);
}

#[test]
fn a_missing_program_or_folder_is_named_and_leaves_nothing() {
    let (world, temporary) = world();
    let program = lone_program(&world);
    for missing in ["ctxmgr-hook", "ctxmgrd"] {
        let failure = Run::new(world.command(&program)).args(["demo", "--json"]).exits(1).json();
        assert!(failure["error"]["message"].as_str().unwrap().contains(missing), "{failure}");
        assert!(entries(&temporary).is_empty());
        let _ = symlink(HOOK, world.path("bin/ctxmgr-hook"));
    }
    let ran = world.ctxmgr(&["demo"]).env("TMPDIR", world.path("gone")).exits(1);
    assert!(ran.stderr.contains("gone"), "{ran:?}");
}

#[test]
fn the_users_daemon_repository_and_programs_are_left_alone() {
    let (world, _) = with_temporary_folder(World::running(), "project/tmp");
    Run::new(world.command("git")).arg("init").dir(world.path("project")).ok();
    let before = world.status();
    let used = world.path("used");
    for program in ["tmux", "codex", "git", "systemctl"] {
        script(&world, &format!("bin/{program}"), &format!(": > '{}'", used.display()));
    }
    let world = world.with_env("TMUX_PANE", "%7").with_env("CONTEXTMANAGER_DISABLE", "1");
    let (server, programs) = (format!("{},1,0", world.path("tmux").display()), world.path("bin"));
    let world = world.with_env("TMUX", server).with_env("PATH", programs);

    let demo = Demo::start(&world);
    let agents = json!(demo.list("list-agents", "agents")).to_string();
    assert!(!agents.contains("%7"), "{agents}");
    assert_eq!(demo.ask("status", json!({}))["counts"]["projects"], 2);
    let sessions = demo.ask("list-sessions", json!({"status": "pending"})).to_string();
    assert!(sessions.contains("Downloads"), "{sessions}");
    drop(demo);
    let after = world.status();
    assert_eq!((&after["pid"], &after["counts"]), (&before["pid"], &before["counts"]));
    assert!(!used.exists());
}
