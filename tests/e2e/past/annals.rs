//! Titles, rewinds, plans and compactions, in each host's own form.

use std::path::Path;

use ctxmgr_core::time;
use serde_json::{Value, json};

use super::dialects::dated;
use super::{Past, import};
use crate::support::World;
use crate::support::agent::merged;
use crate::support::stored::{assert_mentions, column};
use crate::support::transcript::{self, append};

/// An id of version 7 from 2026-03-01.
const THREAD: &str = "019ca8d6-b100-7000-8000-000000000001";

fn event(payload: Value) -> Value {
    json!({"type": "event_msg", "payload": payload})
}

fn item(kind: &str, text: &str) -> Value {
    let item = json!({"type": kind, "text": text, "content": [{"text": text}]});
    event(json!({"type": "item_completed", "item": item}))
}

fn header(shop: &Path, more: Value) -> Value {
    json!({"type": "session_meta", "payload": merged(json!({"id": THREAD, "cwd": shop}), more)})
}

fn standing(world: &World) -> Vec<String> {
    let mut observations = world.observations();
    observations.retain(|memory| memory["archived"] == false);
    column(&observations, "content")
}

fn of_type(world: &World, kind: &str, field: &str) -> Vec<String> {
    let mut events = world.events();
    events.retain(|event| event["type"] == kind);
    column(&events, field)
}

#[test]
fn older_codex_lines_give_a_rollback_a_name_and_a_compaction() {
    let world = World::running();
    let summary = "Another language model started to solve this problem. Here it is:\nOne stands.";
    let lines = dated([
        header(&world.repository("shop"), json!({})),
        item("UserMessage", "First?"),
        item("AgentMessage", "One."),
        item("UserMessage", "Second?"),
        item("AgentMessage", "Two."),
        item("UserMessage", "Third?"),
        item("AgentMessage", "Three."),
        event(json!({"type": "thread_rolled_back", "num_turns": 2})),
        event(json!({"type": "thread_name_updated", "thread_name": "Counting"})),
        json!({"type": "compacted", "payload": {"message": summary}}),
        item("UserMessage", "Fourth?"),
        item("AgentMessage", "Four."),
    ]);
    world.file("user/.codex/sessions/2026/03/01/rollout-s.jsonl", lines);
    import(&world);
    assert_eq!(standing(&world), ["One.", "Four."]);
    assert_eq!(of_type(&world, "summary", "text"), ["Counting"]);
    assert_eq!(of_type(&world, "post-compact", "summary"), ["One stands."]);
    assert_eq!(world.sql("SELECT id FROM sessions WHERE owed_state"), [""; 0]);
}

#[test]
fn codex_goes_on_in_a_new_file_after_a_rewind_and_keeps_names_and_plans_apart() {
    let (live, imported) = (World::running(), World::running());
    let shop = live.repository("shop");
    let folder = imported.folder("user/.codex/sessions/2026/03/01");
    let files = [THREAD.to_owned(), format!("{THREAD}_2")]
        .map(|id| folder.join(format!("rollout-{id}.jsonl")));
    let hook = |file: &Path, event: &str, fields: Value| {
        let common = json!({"session_id": THREAD, "cwd": shop, "transcript_path": file});
        live.patient_hook("codex", event).stdin(merged(common, fields).to_string()).json();
    };
    let turn = |file: &Path, prompt: &str, plan: Option<&str>, reply: &str| {
        hook(file, "UserPromptSubmit", json!({"prompt": prompt}));
        let items = [("UserMessage", Some(prompt)), ("Plan", plan), ("AgentMessage", Some(reply))];
        for (kind, text) in items.into_iter().filter_map(|(kind, text)| Some((kind, text?))) {
            append(file, &transcript::dated(item(kind, text)));
        }
        hook(file, "Stop", json!({"last_assistant_message": reply}));
    };
    let name = |name: &str| {
        let line = format!("{}\n", json!({"id": THREAD, "thread_name": name}));
        append(&imported.path("user/.codex/session_index.jsonl"), &line);
    };
    append(&files[0], &transcript::dated(header(&shop, json!({}))));
    turn(&files[0], "Plan the tax, please.", Some("# Tax"), "Here it is.");
    name("Plan the tax");
    let base = json!({"thread_id": THREAD, "end_byte_offset": files[0].metadata().unwrap().len()});
    turn(&files[0], "Use walruses.", None, "Walruses are in.");
    append(&files[1], &transcript::dated(header(&shop, json!({"history_base": base}))));
    hook(&files[1], "SessionStart", json!({"source": "resume"}));
    name("Levy");
    turn(&files[1], "Use cents.", None, "Cents are in.");
    import(&imported);

    for world in [&live, &imported] {
        let planned = "Here it is.\n\n<proposed_plan>\n# Tax\n</proposed_plan>";
        assert_eq!(standing(world), [planned, "Cents are in."]);
        assert_eq!(of_type(world, "summary", "text"), ["Levy"]);
    }
}

#[test]
fn gemini_names_the_message_that_it_rewinds_to() {
    let (live, imported) = (World::running(), World::running());
    let shop = live.repository("shop");
    let file = live.folder("tmp/shop/chats").join("session-s.jsonl");
    let hook = |event: &str, fields: Value| {
        let now = time::rfc3339(time::now());
        let common =
            json!({"session_id": "s", "cwd": shop, "transcript_path": file, "timestamp": now});
        live.patient_hook("gemini-cli", event).stdin(merged(common, fields).to_string()).json();
    };
    let turn = |prompt: &str, reply: &str| {
        hook("BeforeAgent", json!({"prompt": prompt}));
        for (kind, text) in [("user", prompt), ("gemini", reply)] {
            append(&file, &transcript::dated(json!({"id": text, "type": kind, "content": text})));
        }
        hook("AfterAgent", json!({"prompt": prompt, "prompt_response": reply}));
    };
    append(&file, "{\"sessionId\":\"s\",\"projectHash\":\"0\"}\n");
    turn("First?", "One.");
    turn("From now on, always use tabs.", "Two.");
    append(&file, "{\"$rewindTo\":\"From now on, always use tabs.\"}\n");
    append(&file, "{\"$set\":{\"summary\":\"Counting\"}}\n");
    turn("Third?", "Three.");
    imported.ctxmgr(&["import"]).arg(&file).ok();

    for world in [&live, &imported] {
        assert_eq!(standing(world), ["One.", "Three."]);
        assert_eq!(of_type(world, "summary", "text"), ["Counting"]);
    }
}

#[test]
fn copilot_keeps_its_title_beside_the_transcript() {
    let world = World::running();
    let copilot = world.copilot("s", &world.repository("shop"));
    for (name, prompt) in [("Add the tax", "Add the tax to it."), ("'Cart: tax'", "Go on.")] {
        world.file("session-state/s/workspace.yaml", format!("id: s\nname: {name}\n"));
        copilot.prompt(prompt);
        copilot.reply("Done.");
    }
    assert_eq!(of_type(&world, "summary", "text"), ["Cart: tax"]);
}

#[test]
fn an_old_summary_line_names_only_the_session_of_its_leaf() {
    let world = World::running();
    let said = |role: &str| json!({"type": role, "message": {"content": "Hm."}, "uuid": role});
    let summary =
        |leaf: &str, text: &str| json!({"type": "summary", "summary": text, "leafUuid": leaf});
    let lines =
        [summary("assistant", "Ours"), said("user"), said("assistant"), summary("x", "Theirs")];
    world.file("user/.claude/projects/shop/s.jsonl", dated(lines));
    import(&world);
    assert_eq!(of_type(&world, "summary", "text"), ["Ours"]);
}

#[test]
fn sessions_outside_any_project_are_reported() {
    let world = World::running();
    let (shop, notes) = (world.repository("shop"), world.folder("notes"));
    for (id, folder) in [("a", &notes), ("b", &notes), ("c", &shop)] {
        Past::new(id, folder, time::DAY).turn("Why?", "Because.").save(&world);
    }
    let expected = json!({notes.to_str().unwrap(): ["a", "b"]});
    let rehearsed = world.ctxmgr(&["import", "--history", "--dry-run", "--json"]).json();
    assert_eq!([&rehearsed["unplaced"], &import(&world)["unplaced"]], [&expected; 2]);
    let text = world.ctxmgr(&["import", "--history"]).ok();
    assert_mentions(&text, &["2 sessions", &format!("2 in {}", notes.display()), "session bind"]);
}
