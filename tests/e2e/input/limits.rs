//! Each stated limit, at it and just past it, with every program short of memory and processor time.

use std::fs;
use std::path::PathBuf;

use ctxmgr_core::api::{Call, Caller};
use rustix::process::Resource;
use serde_json::{Value, json};

use super::cap;
use crate::support::port::Port;
use crate::support::stored::{column, old_line};
use crate::support::transcript::claude_line;
use crate::support::{CTXMGR, HOOK, Run, World};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
/// Counts threads' stacks and memory that is reserved but never touched.
const MEMORY: u64 = 768 << 20;
/// For unoptimised programs, and far from what quadratic work would take.
const PROCESSOR_SECONDS: u64 = 50;

/// `Ok` if the input was taken whole; otherwise what the user is told.
type Outcome = Result<(), String>;

struct Capped {
    world: World,
    shop: PathBuf,
}

impl Capped {
    fn new() -> Self {
        let world = World::new().with_env("CONTEXTMANAGER_HOOK_WAIT_MS", "50000");
        let daemon = world.start_daemon();
        cap(daemon, Resource::Data, MEMORY);
        cap(daemon, Resource::Cpu, PROCESSOR_SECONDS);
        let shop = world.repository("shop");
        world.agent("s", &shop).start();
        Self { world, shop }
    }

    fn run(&self, program: &str) -> Run {
        let caps = [format!("--data={MEMORY}"), format!("--cpu={PROCESSOR_SECONDS}")];
        Run::new(self.world.command("prlimit")).args(caps).arg(program).dir(&self.shop)
    }

    fn ctxmgr(&self, args: &[&str], input: impl Into<Vec<u8>>) -> Outcome {
        let ran = self.run(CTXMGR).args(args).stdin(input).run();
        match ran.code {
            Some(0) => Ok(()),
            Some(1 | 2) => Err(ran.stdout + &ran.stderr),
            _ => panic!("{ran:?}"),
        }
    }

    fn import(&self, name: &str, content: impl AsRef<[u8]>) -> Outcome {
        self.ctxmgr(&["import", self.world.file(name, content).to_str().unwrap()], "")
    }

    fn operate(&self, operation: &str, args: Value) -> Outcome {
        let caller = Caller { session_id: Some("s".into()), ..Caller::default() };
        let answer = self.world.client().call(&Call::new(operation, caller, args));
        answer.map(drop).map_err(|error| error.to_string())
    }

    fn payload(&self, fields: Value) -> String {
        self.world.agent("s", &self.shop).payload(fields).to_string()
    }

    fn hook(&self, event: &str, payload: String) -> Outcome {
        self.stores(|| {
            let reply = self.run(HOOK).args(["claude-code", event]).stdin(payload).json();
            assert!(reply.is_object());
        })
    }

    fn queue(&self, line: String) -> Outcome {
        self.stores(|| self.world.append_to_queue(line + "\n"))
    }

    /// What is not stored must have been set aside.
    fn stores(&self, send: impl FnOnce()) -> Outcome {
        let before = self.world.events().len();
        send();
        self.world.wait_until_drained();
        match column(&self.world.lines_set_aside(), "reason").concat() {
            reasons if reasons.is_empty() => assert_eq!(self.world.events().len(), before + 1),
            reasons => return Err(reasons),
        }
        Ok(())
    }

    /// Whether the text at `stored` in the event is the one that was sent.
    fn keeps(&self, event: &str, fields: Value, stored: &str, text: &str) -> Outcome {
        self.world.keep_all_output();
        self.hook(event, self.payload(fields))?;
        let event = self.world.events().pop().unwrap();
        let kept = event.pointer(stored).and_then(Value::as_str).unwrap();
        assert!(kept.starts_with(&text[..20]) && kept.ends_with(&text[text.len() - 20..]));
        if kept == text { Ok(()) } else { Err(kept.to_owned()) }
    }

    fn team_sync(&self, files: impl IntoIterator<Item = (String, String)>) -> Outcome {
        let _ = fs::remove_dir_all(self.shop.join(".contextmanager"));
        for (name, content) in files {
            self.world.file(&format!("shop/.contextmanager/cards/{name}"), content);
        }
        self.ctxmgr(&["team", "sync"], "")
    }
}

fn words(bytes: usize) -> String {
    "word ".repeat(bytes / 5 + 1)[..bytes - 1].to_owned() + "."
}

/// A JSON object of exactly this size.
fn padded(object: impl ToString, bytes: usize) -> String {
    let object = object.to_string();
    let start = object.trim_end().strip_suffix('}').unwrap().to_owned() + r#","unused":""#;
    format!("{start}{}\"}}", "x".repeat(bytes - start.len() - 2))
}

/// A payload with three fields and a list, of so many values in all.
fn with_values(capped: &Capped, values: usize) -> String {
    let list = "0,".repeat(values - 6) + "0";
    capped
        .payload(json!({"prompt": "Go", "list": "LIST"}))
        .replace("\"LIST\"", &format!("[{list}]"))
}

fn card(title: &str) -> Value {
    json!({"kind": "card", "project": "shop", "title": title, "content": "Text"})
}

fn check(limit: usize, told: &str, attempt: fn(&Capped, usize) -> Outcome) {
    let capped = Capped::new();
    assert_eq!(attempt(&capped, limit), Ok(()), "at the limit");
    let refusal = attempt(&capped, limit + 1).expect_err("past the limit");
    assert!(refusal.contains(told), "{refusal}");
    assert_eq!(capped.operate("status", json!({})), Ok(()));
}

/// Each row has a name, the limit, what the user is told past it, and an attempt of a given size.
macro_rules! limits {
    ($($name:ident: $limit:expr, $told:expr, $attempt:expr;)*) => {
        $(#[test] fn $name() { check($limit, $told, $attempt) })*
    };
}

limits! {
    hook_payload: 64 * MIB, "64 MiB", |c, size| {
        c.hook("UserPromptSubmit", padded(c.payload(json!({"prompt": "Go"})), size))
    };
    json_values: 1_000_000, "1,000,000 values", |c, size| {
        c.hook("UserPromptSubmit", with_values(c, size))
    };
    json_depth: 127, "recursion limit", |c, size| {
        let nested = format!("{}{}", "[".repeat(size - 1), "]".repeat(size - 1));
        let payload = c.payload(json!({"tool_name": "T", "tool_input": "NESTED"}));
        c.hook("PostToolUse", payload.replace("\"NESTED\"", &nested))
    };
    session_id: 256, "256 bytes", |c, size| {
        c.hook("UserPromptSubmit", c.payload(json!({"session_id": "s".repeat(size)})))
    };
    prompt: 64 * KIB, "cut", |c, size| {
        c.keeps("UserPromptSubmit", json!({"prompt": words(size)}), "/text", &words(size))
    };
    reply: 64 * KIB, "cut", |c, size| {
        c.keeps("Stop", json!({"last_assistant_message": words(size)}), "/response", &words(size))
    };
    tool_output: 16 * KIB, "cut", |c, size| {
        let call = json!({"tool_name": "T", "tool_response": words(size)});
        c.keeps("PostToolUse", call, "/output", &words(size))
    };
    tool_input: 16 * KIB, "cut", |c, size| {
        let text = words(size - r#"{"a":""}"#.len());
        c.keeps("PostToolUse", json!({"tool_name": "T", "tool_input": {"a": text}}), "/input/a", &text)
    };
    file_that_was_read: 512, "cut", |c, size| {
        let input = json!({"file_path": "a.rs"});
        let call = json!({"tool_name": "Read", "tool_input": input, "tool_response": words(size)});
        c.keeps("PostToolUse", call, "/output", &words(size))
    };
    memory: MIB, "limit", |c, size| c.ctxmgr(&["card", "add", "Big"], words(size));
    title: 500, "500", |c, size| c.ctxmgr(&["card", "add", &"é".repeat(size)], "Text");
    request: 16 * MIB, "16 MiB", |c, size| {
        let token = fs::read_to_string(c.world.home().token()).unwrap();
        let body = padded(json!({"args": {"query": "x"}}), size);
        let reply = Port::of(&c.world).send("POST /v1/search", &[&format!("Authorization: Bearer {token}")], &body);
        if reply.status == 200 { Ok(()) } else { Err(reply.body) }
    };
    queue_line: 16 * MIB, "limit is 16777216", |c, size| {
        c.queue(padded(old_line("Stop", &c.shop, json!({"response": "Done"})), size))
    };
    import_line: 16 * MIB, "16 MiB", |c, size| {
        let line = card("Big").to_string();
        c.import("export.jsonl", format!("{line}{}\n", " ".repeat(size - line.len())))
    };
    transcript_line: 16 * MIB, "16 MiB", |c, size| {
        let lines = claude_line("user", "First") + &padded(claude_line("user", "Next"), size) + "\n";
        let said = c.run(CTXMGR).arg("import").arg(c.world.file("past.jsonl", lines)).ok();
        if said.contains("Skipped") { Err(said) } else { Ok(()) }
    };
    foreign_file: 256 * MIB, "256 MiB", |c, size| {
        let mut store = crate::support::fixtures::fixture("compat/session-copilot-store.json").into_bytes();
        store.resize(size, b' ');
        c.import("store.json", store)
    };
    foreign_values: 4_000_000, "4,000,000 values", |c, size| {
        let list = "0,".repeat(size - 9);
        c.import("store.json", format!(r#"{{"decisions":[],"snapshots":[],"timeline":[],"x":[{list}0]}}"#))
    };
    note: MIB, "1 MiB", |c, size| c.import("note.md", words(size));
    settings_file: 256 * KIB, "256 KiB", |c, size| {
        c.world.write_config(format!("#{}", words(size - 1)));
        c.ctxmgr(&["config", "check"], "")
    };
    instructions_file: 4 * MIB, "4 MiB", |c, size| {
        let name = if size % 2 == 0 { "AGENTS.md" } else { "CLAUDE.md" };
        c.world.file(&format!("shop/{name}"), words(size));
        c.ctxmgr(&["instructions", "add", name], "")
    };
    team_file: MIB, "1 MiB", |c, size| c.team_sync([("big.md".to_owned(), words(size))]);
    team_entries: 5_000, "5000", |c, size| {
        c.team_sync((0..size).map(|n| (format!("{n}.txt"), String::new())))
    };
    team_bytes: 32 * MIB, "32 MiB", |c, size| {
        let blank = |n: usize| format!("Text{}", " ".repeat(MIB.min(size - n * MIB).saturating_sub(4)));
        c.team_sync((0..size.div_ceil(MIB)).map(|n| (format!("{n}.md"), blank(n))))
    };
    team_depth: 15, "too deeply", |c, size| {
        c.team_sync([("d/".repeat(size) + "deep.md", "Text".to_owned())])
    };
    message: 8_000, "8000", |c, size| c.ctxmgr(&["send", "s", "-"], words(size));
    agent_name: 40, "40", |c, size| {
        c.operate("set-agent-meta", json!({"meta": {"name": "é".repeat(size)}}))
    };
    agent_claims: 50, "50", |c, size| {
        let claims: Vec<_> = (0..size).map(|n| format!("src/{n}.rs")).collect();
        c.operate("set-agent-meta", json!({"meta": {"claims": claims}}))
    };
    agent_metadata: 8 * KIB, "limit", |c, size| {
        // The limit is on all of it, so it is filled in two steps.
        c.operate("set-agent-meta", json!({"meta": {"a": words(4_000)}}))?;
        let rest = words(size - 4_000 - r#"{"a":"","b":""}"#.len());
        c.operate("set-agent-meta", json!({"meta": {"b": rest}}))
    };
    search_results: 50, "50", |c, size| c.ctxmgr(&["search", "--limit", &size.to_string(), "x"], "");
    timeline_entries: 1_000, "1000", |c, size| {
        c.ctxmgr(&["timeline", "--limit", &size.to_string()], "")
    };
    listed_sessions: 100, "100", |c, size| {
        c.ctxmgr(&["session", "list", "--limit", &size.to_string()], "")
    };
}

/// Within every limit of size, these would take gigabytes or hours if each part cost as much as
/// all those before it.
mod costly_shapes {
    use super::*;

    #[test]
    fn a_payload_of_tiny_values() {
        let capped = Capped::new();
        let refusal = capped.hook("UserPromptSubmit", with_values(&capped, 12_000_000));
        assert!(refusal.unwrap_err().contains("values"));
    }

    #[test]
    fn a_queue_line_of_tiny_objects() {
        let capped = Capped::new();
        assert!(capped.queue("{}".repeat(4 * MIB)).is_err());
        assert!(capped.world.lines_set_aside().len() < 100);
    }

    #[test]
    fn shell_variables_that_hold_scripts() {
        let level = |name: &str, inner: &str| {
            format!("{name}={inner};{}", format!("sh -c \"${name}\";").repeat(300))
        };
        let innermost = format!("A={};{}", "x.".repeat(900), "ls \"$A\";".repeat(300));
        let middle = level("B", &format!("'{innermost}'"));
        let command = level("C", &format!("\"{}\"", middle.replace('"', "\\\"")));
        let capped = Capped::new();
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        assert_eq!(capped.hook("PostToolUse", capped.payload(call)), Ok(()));
    }

    #[test]
    fn a_foreign_file_with_damage_on_every_line() {
        let damage = "    {\"id\": ?},\n".repeat(60_000);
        let store = format!(
            "{{\n  \"decisions\": [\n{damage}  ],\n  \"snapshots\": [],\n  \"timeline\": []\n}}"
        );
        assert!(Capped::new().import("store.json", store).unwrap_err().contains("line 60002"));
    }

    #[test]
    fn a_foreign_file_whose_damaged_lists_never_close() {
        let damage = "  \"decisions\": [\n    ?\n".repeat(100_000);
        let store = format!("{{\n  \"snapshots\": [],\n  \"timeline\": [],\n{damage}");
        assert!(Capped::new().import("store.json", store).unwrap_err().contains("line 5: damaged"));
    }

    #[test]
    fn settings_with_a_fault_on_every_line() {
        let capped = Capped::new();
        capped.world.write_config((0..25_000).map(|n| format!("k{n}=1\n")).collect::<String>());
        assert!(capped.ctxmgr(&["config", "check"], "").unwrap_err().contains("line 25000"));
    }
}
