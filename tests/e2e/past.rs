//! `ctxmgr import` of agents' transcripts.

mod annals;
mod dialects;
mod forks;
mod overlap;
mod twice;

use std::path::{Path, PathBuf};

use ctxmgr_core::time::{self, DAY};
use serde_json::{Value, json};

use crate::support::stored::{assert_fields, assert_mentions, assert_omits, column};
use crate::support::{World, wait_until};

const ERROR: &str = "error: app.ini lacks the key that names its data centre";

/// A Claude Code session, written where that host keeps it.
struct Past {
    id: String,
    cwd: PathBuf,
    at: i64,
    lines: String,
}

impl Past {
    fn new(id: &str, cwd: &Path, age: i64) -> Self {
        Self { id: id.into(), cwd: cwd.into(), at: time::now() - age, lines: String::new() }
    }

    fn line(&mut self, role: &str, content: Value) -> &mut Self {
        self.at += 1;
        let line = json!({
            "type": role, "message": {"content": content}, "sessionId": self.id, "cwd": self.cwd,
            "gitBranch": "old-work", "timestamp": time::rfc3339(self.at),
        });
        self.lines += &format!("{line}\n");
        self
    }

    fn prompt(&mut self, text: &str) -> &mut Self {
        self.line("user", text.into())
    }

    fn reply(&mut self, text: &str) -> &mut Self {
        self.line("assistant", json!([{"type": "text", "text": text}]))
    }

    fn turn(&mut self, prompt: &str, reply: &str) -> &mut Self {
        self.prompt(prompt).reply(reply)
    }

    fn tool(&mut self, name: &str, input: Value, output: &str) -> &mut Self {
        let (id, failed) = (format!("call-{}", self.at), output.starts_with("Exit code"));
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed});
        self.line(
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": name, "input": input}]),
        )
        .line("user", json!([result]))
    }

    fn run(&mut self, command: &str, output: &str) -> &mut Self {
        self.tool("Bash", json!({"command": command}), output)
    }

    fn fail(&mut self, command: &str) -> &mut Self {
        self.run(command, &format!("Exit code 1\n{ERROR}"))
    }

    fn write(&mut self, file: &str, content: &str) -> &mut Self {
        self.tool("Write", json!({"file_path": self.cwd.join(file), "content": content}), "Done")
    }

    fn save(&self, world: &World) -> PathBuf {
        world.file(&format!("user/.claude/projects/shop/{}.jsonl", self.id), &self.lines)
    }
}

#[track_caller]
fn import(world: &World) -> Value {
    world.ctxmgr(&["import", "--history", "--json"]).json()
}

/// How many were skipped for the reason that has these words.
fn skipped(report: &Value, words: &str) -> u64 {
    let reasons = report["skipped"].as_object().unwrap().iter();
    reasons.filter(|(reason, _)| reason.contains(words)).filter_map(|(_, n)| n.as_u64()).sum()
}

#[test]
fn an_old_fix_reaches_a_new_session_and_is_not_passed_off_as_fresh() {
    let world = World::running();
    let shop = world.repository("shop");
    world.file("shop/app.ini", "region = south-1\n");
    let mut past = Past::new("old", &shop, 90 * DAY);
    past.prompt("Get the check going.").fail("sh check.sh").write("app.ini", "region = north-7");
    past.run("sh check.sh", "").run("sh check.sh", "").reply("It passes now.").save(&world);

    assert_fields(&import(&world), json!({"transcripts": 1, "imported": 6}));
    for memory in [&world.records("fix")[0], &world.observations()[0]] {
        assert_eq!((&memory["branch"], memory.get("commit")), (&json!("old-work"), None));
        assert!(memory["created"].as_str().unwrap().starts_with(&time::date(past.at)));
    }
    let told = world.agent("new", &shop).fail_command("sh check.sh", ERROR);
    assert_mentions(&told, &["north-7", "app.ini has changed"]);
}

#[test]
fn old_sessions_are_over_raise_no_alert_and_propose_only_their_rules() {
    let world = World::running();
    let shop = world.repository("shop");
    for (id, age, rule) in [("old", 60 * DAY, "tabs"), ("recent", DAY, "pnpm")] {
        let mut past = Past::new(id, &shop, age);
        past.turn(&format!("From now on, always use {rule} here."), &"A long answer. ".repeat(40));
        past.prompt("Go on.").fail("cargo test").fail("cargo test").fail("cargo test").save(&world);
    }
    import(&world);

    assert_eq!(world.sql("SELECT message FROM alerts"), [""; 0]);
    let sessions = world.ctxmgr(&["session", "list", "--json"]).dir(&shop).json();
    assert_eq!(column(sessions["sessions"].as_array().unwrap(), "status"), ["ended", "ended"]);
    assert_eq!(world.ctxmgr(&["agents", "--json"]).dir(&shop).json()["agents"], json!([]));
    let candidates = world.candidates(&shop);
    assert_eq!(column(&candidates, "kind"), ["convention", "convention"]);
    assert_mentions(&json!(candidates).to_string(), &["use pnpm", "use tabs"]);
    let told = world.agent("new", &shop).start();
    assert_mentions(&told, &["session recent"]);
    assert_omits(&told, &["session old"]);
}

#[test]
fn a_dry_run_stores_nothing_and_a_grown_transcript_gives_only_its_new_part() {
    let world = World::running();
    let mut past = Past::new("s", &world.repository("shop"), DAY);
    past.turn("Why?", "Because.").prompt("And now?").save(&world);
    let rehearsed = world.ctxmgr(&["import", "--history", "--dry-run", "--json"]).json();
    assert_fields(&rehearsed, json!({"imported": 3, "dryRun": true}));
    assert!(world.export().is_empty());

    assert_eq!(import(&world)["imported"], 3);
    past.run("ls", "a.rs").reply("One file.").save(&world);
    assert_fields(&import(&world), json!({"imported": 2, "unchanged": 3}));
    assert_eq!(world.replies(), ["Because.", "One file."]);
}

#[test]
fn an_import_goes_on_after_the_daemon_was_killed() {
    const TURNS: usize = 400;
    let world = World::running();
    let mut past = Past::new("long", &world.repository("shop"), DAY);
    for n in 0..TURNS {
        past.prompt(&format!("Step {n}")).run("ls", "a.rs").reply(&format!("Did step {n}."));
    }
    past.save(&world);
    std::thread::scope(|scope| {
        scope.spawn(|| world.ctxmgr(&["import", "--history"]).run());
        wait_until("some of it is stored", || world.status()["counts"]["events"] != 0);
        world.kill_daemon();
    });
    world.start_daemon();

    let report = import(&world);
    assert_ne!(report["unchanged"], 0);
    assert_eq!((world.events().len(), world.observations().len()), (3 * TURNS, TURNS));
}

#[test]
fn secrets_and_what_is_excluded_never_reach_the_home() {
    let world = World::running();
    world.write_config("[capture]\nexcludePaths = [\"vault\"]\nexcludeProjects = [\"clinic\"]\n");
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    Past::new("s", &world.repository("shop"), DAY)
        .prompt("Connect. <private>badger-plan</private>")
        .run("PGPASSWORD=plum-otter-41 psql", &token)
        .write("vault/notes.txt", "heron-notes")
        .reply("Connected.")
        .save(&world);
    Past::new("c", &world.repository("clinic"), DAY).turn("stork-chart", "Seen.").save(&world);
    Past::new("g", &world.path("old/clinic/src"), DAY).turn("stork-chart", "Seen.").save(&world);

    let report = import(&world);
    assert_eq!((&report["imported"], skipped(&report, "excluded")), (&json!(3), 5));
    for secret in ["badger-plan", "plum-otter-41", &token, "heron-notes", "stork-chart"] {
        let mut files = world.files_containing(secret);
        files.retain(|file| file.starts_with(world.home().root()));
        assert!(files.is_empty(), "{secret}: {files:?}");
    }
}

#[test]
fn what_was_forgotten_stays_out() {
    let world = World::running();
    let (shop, clinic) = (world.repository("shop"), world.repository("clinic"));
    let mut past = Past::new("s", &shop, DAY);
    past.turn("Plan Project Heron.", "Planned.").turn("Add tax.", "Added.").save(&world);
    Past::new("gone", &shop, DAY).turn("Sell it.", "Sold.").save(&world);
    Past::new("c1", &clinic, DAY).turn("Book it.", "Booked.").save(&world);
    import(&world);
    for selector in
        [["--matching", "Project Heron"], ["--session", "gone"], ["--project", "clinic"]]
    {
        world.ctxmgr(&["forget", "--yes"]).args(selector).dir(&shop).ok();
    }
    std::fs::remove_dir_all(&clinic).unwrap();
    Past::new("c2", &clinic.join("src"), 2 * DAY).turn("Bill it.", "Billed.").save(&world);

    assert_fields(&import(&world), json!({"imported": 0, "forgotten": 8}));
    assert_eq!(world.replies(), ["Added."]);
    assert_eq!(column(&world.records("project"), "name"), ["shop"]);
}

#[test]
fn a_session_whose_folder_is_gone_is_kept_and_can_be_bound_or_remapped() {
    let world = World::running();
    let shop = world.repository("shop");
    Past::new("lost", &world.path("gone"), DAY).turn("Why walruses?", "For tusks.").save(&world);
    import(&world);
    world.save_card(&shop, "Icons", "SVG.", json!({}));
    world.ctxmgr(&["session", "bind", "lost", "shop"]).ok();
    assert_eq!(world.titles_found(&shop, "tusks")[0], "Why walruses?");

    let mut moved = Past::new("moved", Path::new(r"C:\Dev\shop"), DAY);
    let file = moved.prompt("Add tax.").write("cart.rs", "tax").reply("Added.").save(&world);
    let remap = format!(r"c:\dev\shop={}", shop.display());
    world.ctxmgr(&["import", "--remap", &remap]).arg(file).ok();
    assert_eq!(column(&world.timeline(&shop, json!({})), "summary"), ["Wrote cart.rs"]);
}

#[test]
fn damage_is_named_and_the_rest_is_read_however_the_file_was_saved() {
    let world = World::running();
    let mut past = Past::new("s", &world.repository("shop"), DAY);
    past.turn("Één?", "Thé.").lines += "{\"type\":\"attachment\",\"cut\n{\"type\":\"brand-new\"}\n";
    past.turn("Two?", "Both.").lines += "{\"type\":\"user\",\"mess";
    let ran = world.ctxmgr(&["import", "--json"]).arg(past.save(&world)).exits(1);
    let report = ran.json();
    assert_mentions(&ran.stderr, &["s.jsonl, line 3: not JSON"]);
    assert_eq!([skipped(&report, "of types"), skipped(&report, "not finished")], [1, 1]);
    assert_eq!(world.replies(), ["Thé.", "Both."]);

    let windows = format!("\u{FEFF}{}", past.lines.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), utf16] {
        let ran = world.ctxmgr(&["import", "--json"]).arg(world.file("copy.txt", bytes)).exits(1);
        assert_fields(&ran.json(), json!({"imported": 0, "unchanged": 4}));
    }
}

#[test]
fn setup_reads_past_sessions_only_when_asked() {
    let programs = Path::new(crate::support::HOOK).parent().unwrap();
    let world = World::running();
    Past::new("s", &world.repository("shop"), DAY).turn("Why?", "Because.").save(&world);
    let setup =
        || world.ctxmgr(&["setup", "--yes", "--no-model", "--no-service"]).env("PATH", programs);
    assert_mentions(&setup().ok(), &["1 transcript", "ctxmgr import --history"]);
    assert!(world.export().is_empty());
    setup().arg("--import-history").ok();
    assert_eq!(world.replies(), ["Because."]);
}
