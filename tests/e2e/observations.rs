//! Each finished turn becomes one observation, and one worth keeping a card candidate.

use std::fs;

use serde_json::{Value, json};

use crate::support::agent::merged;
use crate::support::fixtures::{fixture, recording};
use crate::support::stored::{assert_fields, assert_mentions, column, old_line, sorted};
use crate::support::transcript::{append, claude_line, copilot_line, copilot_turn, dated};
use crate::support::{Run, World, json_lines, wait_until};

const REPLY: &str = "The cart total now includes tax.";
const REPORT: &str = "Subagent report: one file found.";

fn recorded_transcript(host: &str) -> String {
    json_lines(&fixture(&format!("transcripts/{host}.jsonl"))).into_iter().map(dated).collect()
}

fn prompts(observations: &[Value]) -> Vec<&str> {
    observations.iter().map(|each| each["details"]["prompt"].as_str().unwrap()).collect()
}

#[test]
fn claude_turns_are_observed_once_however_often_the_transcript_is_read() {
    let world = World::running();
    let shop = world.repository("shop");
    let agent = world.agent("s", &shop);
    let task = json!({"type": "user", "isSidechain": true, "message": {"content": "List files."}});
    let transcript = world.path("s.jsonl");
    let own = json!({
        "session_id": "s",
        "transcript_path": transcript,
        "agent_transcript_path": world.file("agent.jsonl", dated(task)),
    });
    append(&transcript, &claude_line("user", "Before the hooks"));
    append(&transcript, &claude_line("assistant", "Only in the transcript."));
    append(&transcript, &claude_line("user", "<task-notification>done</task-notification>"));
    append(&transcript, &claude_line("assistant", "The background job ended."));
    agent.prompt("Fix the cart total.");
    for name in ["subagent-stop", "subagent-stop.internal"] {
        agent.send("SubagentStop", merged(recording("claude-code", name, &shop), own.clone()));
    }
    agent.send("Stop", merged(recording("claude-code", "stop", &shop), json!({"session_id": "s"})));
    assert_eq!(world.replies(), [REPORT, REPLY]);
    assert_eq!(prompts(&world.observations()), ["List files.", "Fix the cart total."]);

    append(&transcript, &recorded_transcript("claude-code"));
    for _ in 0..2 {
        agent.send("PreCompact", json!({"transcript_path": transcript}));
        let all = [REPORT, REPLY, "Only in the transcript.", "The background job ended."];
        assert_eq!(world.replies(), all);
    }
}

#[test]
fn copilot_replies_come_from_the_transcript() {
    let world = World::running();
    let shop = world.repository("shop");
    let play = |event, name| {
        let payload = recording("copilot-cli", name, &shop);
        world.patient_hook("copilot-cli", event).stdin(payload.to_string()).json();
        payload
    };
    let first = play("userPromptSubmitted", "user-prompt-submitted");
    play("userPromptSubmitted", "user-prompt-submitted.in-subagent");
    play("agentStop", "agent-stop.in-subagent");
    play("subagentStop", "subagent-stop");
    let copilot = world.copilot(first["sessionId"].as_str().unwrap(), &shop);
    append(&copilot.transcript, &recorded_transcript("copilot-cli"));
    copilot.stop();
    copilot.compact();
    assert_eq!(world.replies(), [REPORT, REPLY]);
    assert_eq!(prompts(&world.observations()), ["List the files.", "Fix the cart total."]);
}

#[test]
fn a_reply_written_after_its_stop_is_read_without_another_hook() {
    let world = World::running();
    let copilot = world.copilot("s", &world.repository("shop"));
    copilot.prompt("Fix the cart total.");
    copilot.stop();
    append(&copilot.transcript, &copilot_line("assistant", REPLY));
    wait_until("the reply is stored", || world.replies() == [REPLY]);
}

#[test]
fn old_lines_that_report_one_turn_twice_give_one_observation() {
    let world = World::running();
    let shop = world.repository("shop");
    let lines = fixture("compat/hook-queue.jsonl");
    world.append_to_queue(lines.replace("/home/dev/shop", shop.to_str().unwrap()));
    let observations = world.observations();
    assert_eq!(prompts(&observations), ["Why does the checkout test fail?"]);
    let expected = json!({"category": "bugfix", "files": ["tests/checkout.rs"], "project": "shop"});
    assert_fields(&observations[0], expected);
}

#[test]
fn an_equal_turn_is_a_duplicate_for_thirty_seconds() {
    let world = World::running();
    let shop = world.repository("shop");
    let start = ctxmgr_core::time::now() - 100_000;
    for (after, prompt) in
        [(0, "Status?"), (29_000, "Status?"), (29_500, "And?"), (61_000, "Status?")]
    {
        let turn = json!({"prompt": prompt, "response": "Green.", "timestamp": start + after});
        world.append_to_queue(old_line("Stop", &shop, turn));
    }
    assert_eq!(prompts(&world.observations()), ["Status?", "And?", "Status?"]);
}

#[test]
fn only_the_new_part_of_a_transcript_is_read_even_after_a_restart() {
    let world = World::running();
    let copilot = world.copilot("s", &world.repository("shop"));
    let padding = dated(json!({"type": "hook.start", "data": "x".repeat(1000)}));
    let old = [padding.clone(), copilot_turn("One?", "First."), padding].concat();
    append(&copilot.transcript, &old);
    copilot.stop();
    world.stop_daemon();
    // A reader that started over would take the altered reply for a new one.
    fs::write(&copilot.transcript, old.replace("First.", "Wrong.")).unwrap();
    world.start_daemon();
    copilot.prompt("Two?");
    copilot.reply("Second.");
    assert_eq!(world.replies(), ["First.", "Second."]);
}

#[test]
fn a_transcript_may_be_missing_a_pipe_half_written_damaged_or_replaced() {
    let world = World::running();
    let copilot = world.copilot("s", &world.repository("shop"));
    let path = &copilot.transcript;
    copilot.stop();
    Run::new(world.command("mkfifo")).arg(path).ok();
    copilot.stop();
    fs::remove_file(path).unwrap();

    let reply = copilot_line("assistant", "First.");
    fs::write(path, b"\xFF\x00 not JSON\n[1]\n").unwrap();
    append(path, &(copilot_line("user", "One?") + &reply[..30]));
    copilot.stop();
    assert_eq!(world.replies(), [""; 0]);
    append(path, &reply[30..]);
    copilot.stop();
    assert_eq!(prompts(&world.observations()), ["One?"]);

    fs::write(path, copilot_turn("2?", "Second.")).unwrap();
    copilot.stop();
    let longer = [("Three?", "Third."), ("One?", "First.")].map(|(p, r)| copilot_turn(p, r));
    fs::rename(world.file("other", longer.concat()), path).unwrap();
    copilot.stop();
    assert_eq!(world.replies(), ["First.", "Second.", "Third."]);
    assert_eq!(world.status()["lastError"], Value::Null);
}

#[test]
fn secrets_in_a_transcript_reach_no_file() {
    let world = World::running();
    let copilot = world.copilot("s", &world.repository("shop"));
    let token = format!("{}_{}", "ghp", "x7k2m9q4w".repeat(4));
    let text = format!("landmark {token} <PRIVATE>a\nplum0tter</private> beacon <private>fig0tter");
    // The second prompt has no reply yet, and is kept until it has.
    append(&copilot.transcript, &(copilot_turn(&text, &text) + &copilot_line("user", &text)));
    copilot.stop();
    assert_mentions(&world.replies()[0], &["landmark", "beacon"]);
    for secret in ["x7k2m9q4w", "plum0tter", "fig0tter"] {
        assert!(world.files_containing(secret).is_empty(), "{secret}");
    }
}

#[test]
fn a_reply_with_a_lesson_is_a_candidate_with_its_own_turns_evidence() {
    let world = World::running();
    let shop = world.repository("shop");
    let copilot = world.copilot("s", &shop);
    copilot.prompt("Where is tax computed?");
    copilot.run_command("rg earlier", "", 0);
    copilot.reply(&"x".repeat(249));
    copilot.prompt("Add CSV export");
    for step in 0..11 {
        copilot.run_command(&format!("./step {step}"), &"y".repeat(400), 0);
    }
    copilot.use_tool("create", json!({"path": shop.join("src/csv.rs")}), "Created");
    copilot.use_tool("contextmanager-copilot-query", json!({}), "recalled");
    copilot.reply(&format!(
        "See `docs/export.md`. {}",
        "By design, exports quote every text field. ".repeat(9)
    ));

    let observations = world.observations();
    assert_eq!(column(&observations, "category"), ["discovery", "feature"]);
    assert_eq!(observations[1]["files"], json!(["src/csv.rs", "docs/export.md"]));
    let tokens = |name: &str| observations[1]["details"][name].as_u64().unwrap();
    assert!((100..110).contains(&tokens("readTokens")));
    assert!((1200..1350).contains(&tokens("discoveryTokens")));
    assert_eq!(world.titles_found(&shop, "csv"), ["Add CSV export"]);

    let candidates = world.candidates(&shop);
    assert_eq!(column(&candidates, "prompt"), ["Add CSV export"]);
    let evidence = column(candidates[0]["toolCalls"].as_array().unwrap(), "input");
    assert_eq!((evidence.len(), &*evidence[0]), (10, "./step 2"));
    assert!(evidence[9].ends_with("src/csv.rs"));
}

#[test]
fn what_we_or_the_host_said_never_becomes_knowledge() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Buckets", "Exports go to heron.", json!({"pinned": true}));
    let agent = world.agent("s", &shop);
    let block = agent.start();
    assert_mentions(&block, &["heron"]);
    let recital = "Exports go to heron. ".repeat(20);

    agent.turn(&block, &block);
    agent.prompt("/copilot:resume");
    let own_tool = "mcp__plugin_contextmanager_cm__copilot_resume";
    agent.use_tool(own_tool, json!({}), json!(recital));
    agent.reply(&recital);
    agent.turn(&format!("Show the pulse. {}", ctxmgr_core::text::SKILL_MARK), "All heron.");
    agent.turn("Go on", "API Error: 529 overloaded");
    agent.turn("/compact", "No response requested.");
    let reminder = "<system-reminder>heron</system-reminder>";
    agent.turn(&format!("{block}{reminder}Rename the cart"), &format!("Renamed.{reminder}"));

    assert_eq!(world.replies(), ["Renamed."]);
    assert_eq!(prompts(&world.observations()), ["Rename the cart"]);
    assert_eq!(world.titles_found(&shop, "heron"), ["Buckets"]);
    assert!(world.candidates(&shop).is_empty() && world.timeline(&shop, json!({})).is_empty());
}

#[test]
fn what_is_held_follows_its_session_into_a_project() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Unrelated", "x", json!({}));
    let agent = world.agent("s", &world.folder("notes"));
    agent.prompt("Explain refunds");
    agent.run_command("./refunds", "");
    agent.reply(&"By design, refunds take a week. ".repeat(20));
    let seen = || {
        let found = world.titles_found(&shop, "refunds");
        [found.len(), world.candidates(&shop).len(), world.timeline(&shop, json!({})).len()]
    };
    assert_eq!(seen(), [0; 3]);
    world.operate(&shop, "bind-session", json!({"sessionId": "s", "project": "shop"}));
    assert_eq!(seen(), [1; 3]);
}

#[test]
fn an_export_imports_to_the_same_records() {
    let world = World::running();
    let shop = world.repository("shop");
    let copilot = world.copilot("s", &shop);
    copilot.prompt("Fix the cart total.");
    copilot.run_command("cargo test", "1 failed", 1);
    copilot.reply(&"The tax was missing. ".repeat(20));
    copilot.compact();
    copilot.prompt("Now the coupons");
    let open = world.agent("open", &shop);
    open.operate("log-decision", json!({"what": "Cents", "why": "exact"}));
    open.operate("save-snapshot", json!({"workingOn": "Rounding"}));
    world.git(&shop, &["switch", "--quiet", "--create", "later"]);
    let exported = world.export();

    let other = World::running();
    let lines = |records: &[Value]| sorted(records.iter().map(Value::to_string));
    for target in [&other, &other, &world] {
        target.import_records(exported.clone());
        assert_eq!(lines(&target.export()), lines(&exported));
        assert_eq!(target.timeline(&shop, json!({})), world.timeline(&shop, json!({})));
    }
    other.copilot("s", &shop).send("agentStop", json!({"transcriptPath": copilot.transcript}));
    assert_eq!(other.replies(), world.replies());
}
