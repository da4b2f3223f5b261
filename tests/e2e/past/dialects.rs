//! Each host's transcripts, in the place where it keeps them.

use serde_json::{Value, json};

use super::import;
use crate::support::World;
use crate::support::fixtures::fixture;
use crate::support::stored::{assert_fields, column};

const REPLY: &str = "The cart total now includes tax.";

/// Each line a second after the one before.
pub fn dated(lines: impl IntoIterator<Item = Value>) -> String {
    let line = |(second, mut line): (usize, Value)| {
        line["timestamp"] = format!("2026-03-01T10:00:{second:02}Z").into();
        format!("{line}\n")
    };
    lines.into_iter().enumerate().map(line).collect()
}

#[test]
fn each_recording_is_found_by_its_hosts_variable_and_gives_what_hooks_would() {
    for (host, variable, path) in [
        ("claude-code", "CLAUDE_CONFIG_DIR", "projects/shop/s.jsonl"),
        ("copilot-cli", "COPILOT_HOME", "session-state/s/events.jsonl"),
        ("codex", "CODEX_HOME", "sessions/2026/12/25/rollout-s.jsonl"),
        ("gemini-cli", "GEMINI_CLI_HOME", ".gemini/tmp/shop/chats/session-s.jsonl"),
    ] {
        let world = World::running();
        let shop = world.repository("shop");
        let root = shop.to_str().unwrap();
        let recording = fixture(&format!("history/{host}.jsonl")).replace("/home/dev/shop", root);
        let file = world.file(&format!("elsewhere/{path}"), recording);
        world.file("elsewhere/.gemini/tmp/shop/.project_root", root);
        assert_eq!(import(&world)["transcripts"], 0);
        let world = world.with_env(variable, shop.with_file_name("elsewhere"));
        let imported = import(&world)["imported"].clone();

        let types = column(&world.timeline(&shop, json!({})), "type");
        let count = |kind: &str| types.iter().filter(|found| found.contains(kind)).count();
        assert_eq!([count("fail"), count("write"), count("edit")], [1; 3], "{host}: {types:?}");
        assert_eq!(count("todo"), usize::from(host != "claude-code"), "{host}: {types:?}");
        let failure = world.events().into_iter().find(|event| event["exitCode"] == 3).unwrap();
        let output = failure["output"].as_str().unwrap().trim();
        assert!(output.ends_with(" lines]\nerror: test cart_total failed"), "{output}");
        let turn = json!({"title": "Fix the cart total.", "content": REPLY, "files": ["cart.txt"]});
        assert_fields(world.observations().last().unwrap(), turn);
        assert_fields(&world.records("session")[0], json!({"origin": format!("{host}-plugin")}));
        let again = world.ctxmgr(&["import", "--json"]).arg(file).json();
        assert_fields(&again, json!({"imported": 0, "unchanged": imported}));
    }
}

#[test]
fn subagents_belong_to_their_parents_session() {
    let world = World::running();
    let shop = world.repository("shop");
    let claude = |role: &str, text: &str| {
        json!({"type": role, "message": {"content": text}, "sessionId": "claude", "cwd": shop,
               "isSidechain": true, "agentId": "child"})
    };
    let lines = dated([claude("user", "List."), claude("assistant", "Claude's.")]);
    world.file("user/.claude/projects/shop/claude/subagents/agent-child.jsonl", lines);
    let lines = dated([
        json!({"type": "session_meta", "payload": {"id": "child", "session_id": "codex", "cwd": shop}}),
        json!({"type": "event_msg", "payload": {"type": "agent_message", "message": "Codex's."}}),
    ]);
    world.file("user/.codex/archived_sessions/rollout-child.jsonl", lines);
    let lines = dated([
        json!({"sessionId": "child", "projectHash": "0", "kind": "subagent"}),
        json!({"id": "1", "type": "gemini", "content": "Gemini's."}),
    ]);
    world.file("user/.gemini/tmp/shop/chats/gemini/child.jsonl", lines);

    assert_eq!(
        world.ctxmgr(&["import", "--history", "--host", "codex", "--json"]).json()["imported"],
        1
    );
    import(&world);
    let observations = world.observations();
    assert_eq!(column(&observations, "sessionId"), ["codex", "claude", "gemini"]);
    assert!(observations.iter().all(|memory| memory["details"]["subagent"] == "child"));
}

#[test]
fn gemini_history_that_is_written_again_counts_once() {
    let world = World::running();
    let user =
        |id: &str, text: &str| json!({"id": id, "type": "user", "content": [{"text": text}]});
    let model = |id: &str, content: Value| json!({"id": id, "type": "gemini", "content": content});
    let lines = dated([
        json!({"sessionId": "s", "projectHash": "0"}),
        user("1", "First?"),
        model("2", "One.".into()),
        model("2", "One.".into()),
        user("3", "A summary without its usual tag."),
        model("4", json!([{"text": "Got it. Thanks for the additional context!"}])),
        user("5", "First?"),
        model("6", json!([{"text": "One."}])),
        json!({"$patch": {"removeIds": ["1", "2"]}}),
        user("7", "Second?"),
        model("8", "Two.".into()),
    ]);
    world.file("user/.gemini/tmp/shop/chats/session-s.jsonl", lines);
    assert_eq!(import(&world)["imported"], 4);
    assert_eq!(column(&world.observations(), "title"), ["First?", "Second?"]);

    let messages = [user("1", "Older?"), model("2", "Yes.".into())];
    let document = json!({"sessionId": "older", "projectHash": "0", "messages": messages});
    let file = world.file("session-older.json", format!("{document:#}"));
    assert_eq!(world.ctxmgr(&["import", "--json"]).arg(file).json()["imported"], 2);
}

#[test]
fn older_codex_lines_give_commands_and_exit_codes() {
    let world = World::running();
    let shop = world.repository("shop");
    let item = |payload: Value| json!({"type": "response_item", "payload": payload});
    let arguments = json!({"command": ["bash", "-lc", "make"]}).to_string();
    let output = json!({"output": "no rule", "metadata": {"exit_code": 2}}).to_string();
    let lines = dated([
        json!({"type": "session_meta", "payload": {"id": "s", "cwd": shop, "git": {"branch": "tax"}}}),
        json!({"type": "event_msg", "payload": {"type": "user_message", "message": "Build."}}),
        item(
            json!({"type": "function_call", "name": "shell", "arguments": arguments, "call_id": "c"}),
        ),
        item(json!({"type": "function_call_output", "call_id": "c", "output": output})),
        json!({"type": "event_msg", "payload": {"type": "agent_message", "message": "It fails."}}),
    ]);
    world.ctxmgr(&["import"]).arg(world.file("rollout.jsonl", lines)).ok();
    let call = json!({"input": {"command": "make"}, "output": "no rule", "exitCode": 2});
    assert_fields(&world.events()[1], call);
    assert_fields(&world.observations()[0], json!({"content": "It fails.", "branch": "tax"}));
}

#[test]
fn vs_code_has_its_folder_beside_the_transcript_and_may_have_no_results() {
    let world = World::running();
    let shop = world.repository("my shop");
    let line = |kind: &str, data: Value| json!({"type": kind, "data": data});
    let call = json!({"toolCallId": "c", "toolName": "run_in_terminal", "arguments": {"command": "cargo test"}});
    let lines = dated([
        line("session.start", json!({"sessionId": "s", "vscodeVersion": "1.110.0"})),
        line("user.message", json!({"content": "Test it."})),
        line("tool.execution_start", call),
        line("tool.execution_complete", json!({"toolCallId": "c", "success": true})),
        line("assistant.message", json!({"content": "Ran them.", "toolRequests": []})),
    ]);
    let storage = "user/.config/Code/User/workspaceStorage/1f";
    let folder = format!("file://{}", shop.display()).replace(' ', "%20");
    world.file(&format!("{storage}/workspace.json"), json!({"folder": folder}).to_string());
    world.file(&format!("{storage}/GitHub.copilot-chat/transcripts/s.jsonl"), lines);

    import(&world);
    assert_fields(
        &world.observations()[0],
        json!({"project": "my shop", "origin": "vscode-extension"}),
    );
    assert_eq!(world.timeline(&shop, json!({}))[0]["detail"], "Result not recorded");
}

#[test]
fn packed_and_sandboxed_transcripts_are_found() {
    let world = World::running();
    let shop = world.repository("shop");
    let recording = |host: &str| {
        fixture(&format!("history/{host}.jsonl")).replace("/home/dev/shop", shop.to_str().unwrap())
    };
    let level = ruzstd::encoding::CompressionLevel::Fastest;
    let packed = ruzstd::encoding::compress_to_vec(recording("codex").as_bytes(), level);
    let file = world.file("user/.codex/sessions/2026/12/25/rollout-s.jsonl.zst", packed);
    world.file("user/.cache/.gemini/tmp/shop/chats/session-s.jsonl", recording("gemini-cli"));
    world.file("user/.cache/.gemini/tmp/shop/.project_root", shop.to_str().unwrap());
    assert_eq!(import(&world)["transcripts"], 2);
    assert_eq!(world.events().iter().filter(|event| event["exitCode"] == 3).count(), 2);
    assert_eq!(world.ctxmgr(&["import", "--json"]).arg(file).json()["imported"], 0);
}

#[test]
fn a_damaged_row_of_a_database_is_named_and_the_rest_is_read() {
    let world = World::running();
    let shop = world.repository("shop");
    let file = world.file("opencode.db", "");
    crate::support::Database::open(&file).run(&format!(
        r#"CREATE TABLE session_v2 (id, directory);
           CREATE TABLE session_message (id, session_id, type, time_created, data);
           INSERT INTO session_v2 VALUES ('s', '{}');
           INSERT INTO session_message VALUES ('m1', 's', 'user', 1798579186535, '{{x'),
               ('m2', 's', 'user', 1798579186536, '{{"text": "Fix the cart total."}}')"#,
        shop.display()
    ));
    let ran = world.ctxmgr(&["import"]).arg(file).exits(1);
    assert!((ran.stdout + &ran.stderr).contains(r#"row "m1" holds no JSON object"#));
    assert_eq!(column(&world.events(), "text"), ["Fix the cart total."]);
}
