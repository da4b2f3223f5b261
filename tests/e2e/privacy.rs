//! Whichever way a secret comes in, no file in the home holds it.

use std::path::PathBuf;

use serde_json::json;

use crate::support::World;
use crate::support::stored::old_line;

/// Made up, and assembled here so that no scanner takes this file for a leak.
struct Secrets {
    token: String,
    /// One word each, as the search index would hold them.
    words: [String; 6],
}

impl Secrets {
    fn new() -> Self {
        let words = ["plum", "fig", "kiwi", "lime", "pear", "date"];
        Self {
            token: format!("{}_{}", "ghp", "x7k2m9q4w".repeat(4)),
            words: words.map(|fruit| format!("{fruit}0tter41")),
        }
    }

    fn text(&self) -> String {
        let [password, in_url, own, private, unclosed, _] = &self.words;
        format!(
            "landmark PGPASSWORD=\"{password}\" psql\n{}\npostgres://app:{in_url}@db/shop \
             acme-{own} <PRIVATE>a\n{private}</private> beacon <private>{unclosed}",
            self.token
        )
    }

    fn nested(&self) -> serde_json::Value {
        json!({"env": [{"auth": {"password": self.words[5], "note": self.token}}]})
    }

    /// The old scripts write to the queue themselves, so with `raw_queue` it does not count.
    #[track_caller]
    fn assert_absent(&self, world: &World, raw_queue: bool) {
        let holders = |text: &str| {
            let mut files = world.files_containing(text);
            files.retain(|file| !(raw_queue && file.to_string_lossy().contains("hook-queue")));
            files
        };
        for secret in self.words.iter().map(String::as_str).chain([&self.token[4..]]) {
            assert_eq!(holders(secret), Vec::<PathBuf>::new(), "{secret}");
            assert!(!world.daemon_stderr().contains(secret));
        }
        assert!(!holders("landmark").is_empty() && !holders("beacon").is_empty());
    }
}

fn setting() -> (World, PathBuf, Secrets) {
    let world = World::new();
    world.write_config("redaction.patterns = ['acme-[a-z0-9]+']");
    let shop = world.repository("shop");
    (world, shop, Secrets::new())
}

#[test]
fn hooks_and_saves_are_redacted_live_and_when_queued() {
    for live in [true, false] {
        let (world, shop, secrets) = setting();
        if live {
            world.start_daemon();
        }
        let (agent, text, nested) = (world.agent("s", &shop), secrets.text(), secrets.nested());
        agent.prompt(&text);
        agent.run_command(&text, &text);
        let call = json!({"tool_name": "T", "tool_input": nested, "tool_response": nested});
        agent.send("PreToolUse", call.clone());
        agent.send("PostToolUse", call);
        agent.send("PostToolUseFailure", json!({"tool_name": "T", "error": text}));
        agent.send("Stop", json!({"last_assistant_message": text}));
        let mut mcp = world.mcp(&shop);
        for (tool, args) in [
            ("save_card", json!({"title": text, "content": text, "tags": [text], "source": text})),
            ("learn_tool_hint", json!({"toolName": "psql", "pattern": text, "example": text})),
            ("learn_working_note", json!({"subject": "s", "insight": "i", "relatedFiles": [text]})),
        ] {
            mcp.call(&format!("contextmanager_{tool}"), args);
        }
        if !live {
            secrets.assert_absent(&world, false);
            world.start_daemon();
        }
        assert_eq!(world.events().len(), 6);
        mcp.call("contextmanager_update_project", json!({"project": "shop", "goals": text}));
        // The three saves, and the turn's observation.
        assert_eq!(world.titles_found(&shop, "beacon").len(), 4);
        secrets.assert_absent(&world, false);
    }
}

#[test]
fn the_old_scripts_lines_are_redacted() {
    let (world, shop, secrets) = setting();
    let (text, nested) = (secrets.text(), secrets.nested().to_string());
    let cut_json = json!({"command": text, "rest": "cut"}).to_string().replace("cut\"}", "");
    let intent = json!({"action": "save-card", "title": "t", "content": text});
    for (hook_type, fields) in [
        ("Stop", json!({"prompt": text, "toolCalls": [{"input": nested, "output": text}]})),
        ("PostToolUse", json!({"toolInput": cut_json, "toolResponse": nested})),
        ("PostToolUse", json!({"toolResponse": nested[..nested.len() - 2]})),
        ("WriteIntent", json!({"writeIntent": intent})),
    ] {
        world.append_to_queue(old_line(hook_type, &shop, fields));
    }
    world.start_daemon();
    assert_eq!(world.events().len(), 3);
    secrets.assert_absent(&world, true);
}

#[test]
fn what_is_set_aside_is_redacted() {
    let (world, shop, secrets) = setting();
    let fields = json!({"input": secrets.nested(), "prompt": secrets.text()});
    let payload = fields.to_string();
    world.hook("claude-code", "Stop").stdin(&payload[..payload.len() - 1]).json();
    secrets.assert_absent(&world, false);

    let refused = json!({"action": "learn-convention", "category": secrets.text()});
    world.append_to_queue(old_line("Unknown", &shop, fields.clone()));
    world.append_to_queue(old_line("Stop", &shop, fields).replace("\"}\n", "\n"));
    world.append_to_queue(old_line("WriteIntent", &shop, json!({"writeIntent": refused})));
    world.start_daemon();
    assert_eq!(world.lines_set_aside().len(), 4);
    secrets.assert_absent(&world, true);
}

#[test]
fn imports_are_redacted() {
    let (world, _, secrets) = setting();
    world.start_daemon();
    let (text, nested) = (secrets.text(), secrets.nested());
    world.import_records([
        json!({"kind": "project", "name": "shop", "goals": text}),
        json!({"kind": "session", "id": "s", "project": "shop", "label": text}),
        json!({"kind": "card", "project": "shop", "title": "t", "content": text, "details": nested}),
        json!({"kind": "event", "id": "e", "at": 1, "origin": "import", "sessionId": "s",
               "type": "tool-end", "tool": "T", "input": nested, "output": text}),
    ]);
    secrets.assert_absent(&world, false);
}

#[test]
fn ordinary_code_hashes_and_ids_stay_readable() {
    let world = World::running();
    let text = "let token = lexer.next_token(); // 9fceb02d0ae598e95dc970b74767f19372d61af8 \
                for 43c63bd4-c809-4ef7-a4bf-f7b2748d0331";
    world.agent("s", &world.user_home()).prompt(text);
    assert_eq!(world.events()[0]["text"], text);
}
