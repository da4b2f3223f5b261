//! A session gets its own state back after compaction, and others are offered what it left.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::json;

use crate::support::agent::Agent;
use crate::support::stored::{assert_fields, assert_mentions, assert_omits};
use crate::support::{HOOK, World, wait_for, wait_until};

const GOAL: &str = "Make the cart total include tax";
const INSTRUCTION: &str = "Never round before summing";
const FAILURE: &str = "test cart_total ... FAILED";
const STATE: [&str; 10] = [
    GOAL,
    INSTRUCTION,
    "Update the invoice",
    "src/cart.rs",
    "cargo build",
    "cargo test",
    FAILURE,
    "Integer cents",
    "feat/tax",
    "Deployment runbook",
];

fn shop(world: &World) -> PathBuf {
    let shop = world.repository("shop");
    world.git(&shop, &["switch", "--quiet", "--create", "feat/tax"]);
    world.save_card(&shop, "Deployment runbook", "Blue, then green.", json!({}));
    shop
}

fn working_agent<'a>(world: &'a World, shop: &Path) -> Agent<'a> {
    let agent = world.agent("worker", shop);
    agent.start();
    agent.turn(GOAL, "Looking.");
    agent.prompt(INSTRUCTION);
    let todos = json!({"todos": [{"content": "Update the invoice", "status": "pending"}]});
    agent.use_tool("TodoWrite", todos, json!({}));
    agent.edit("src/cart.rs");
    agent.run_command("cargo build", "Finished");
    agent.fail_command("cargo test", FAILURE);
    agent.operate("log-decision", json!({"what": "Integer cents", "why": "floats drift"}));
    agent
}

#[test]
fn claude_gets_its_state_back_once_for_each_compaction() {
    let world = World::running();
    let agent = working_agent(&world, &shop(&world));
    assert_eq!(agent.send("PreCompact", json!({"trigger": "manual"})), json!({}));
    assert_mentions(&agent.compact(), &STATE);
    assert_eq!(agent.edit("src/tax.rs") + &agent.prompt("go on"), "");

    agent.run_command("cargo test", "test result: ok");
    let second = agent.compact();
    assert_mentions(&second, &[GOAL, "src/tax.rs", "Deployment runbook"]);
    assert_omits(&second, &[FAILURE]);
    assert_eq!(world.records("snapshot").len(), 1);
}

#[test]
fn copilot_gets_its_state_with_the_next_prompt_or_tool_event() {
    let world = World::running();
    let shop = shop(&world);
    let copilot = world.copilot("s", &shop);
    copilot.prompt(GOAL);
    copilot.reply("Looking.");
    copilot.prompt(INSTRUCTION);
    let query = "INSERT INTO todos (id, title) VALUES ('a', 'Update the invoice')";
    copilot.use_tool("sql", json!({"query": query}), "1 row(s) inserted.");
    copilot.use_tool("edit", json!({"path": shop.join("src/cart.rs")}), "updated");
    copilot.run_command("cargo build", "Finished", 0);
    copilot.run_command("cargo test", FAILURE, 101);
    let decision = json!({"what": "Integer cents", "why": "floats drift"});
    world.agent("s", &shop).operate("log-decision", decision);

    let (prompt, tool) = (|| copilot.prompt("go on"), || copilot.run_command("ls", "", 0));
    for next in [&prompt as &dyn Fn() -> String, &tool] {
        copilot.compact();
        let in_subagent = json!({"agentId": "a", "parentAgentId": "s", "toolName": "view"});
        assert_eq!(copilot.send("postToolUse", in_subagent), "");
        assert_mentions(&next(), &STATE);
        assert_eq!(tool() + &prompt(), "");
    }
}

#[test]
fn an_own_snapshot_comes_first_and_is_supplemented() {
    let world = World::running();
    let agent = working_agent(&world, &shop(&world));
    agent.operate("save-snapshot", json!({"workingOn": "VAT by country", "nextSteps": "Ask Ana"}));
    agent.edit("src/vat.rs");
    agent.prompt("Leave Norway out of it");
    let told = agent.compact();
    let (own, since) = told.split_once("After that snapshot").expect(&told);
    assert_mentions(own, &["VAT by country", "Ask Ana"]);
    assert_mentions(since, &["src/vat.rs", "Norway", FAILURE]);
    assert_omits(&told, &[&format!("Goal: {GOAL}")]);
}

#[test]
fn two_sessions_in_one_folder_keep_their_own_state() {
    let world = World::running();
    let shop = shop(&world);
    let (worker, icons) = (working_agent(&world, &shop), world.agent("icons", &shop));
    icons.prompt("Redraw the icons");
    icons.edit("art/logo.svg");
    icons.operate("save-snapshot", json!({"workingOn": "Vector icons", "nextSteps": "Export"}));

    let told = worker.compact();
    assert_mentions(&told, &STATE);
    assert_omits(&told, &["icons", "logo.svg"]);
    let told = icons.compact();
    assert_mentions(&told, &["Vector icons"]);
    assert_omits(&told, &[GOAL, FAILURE, "src/cart.rs"]);
    assert_omits(&world.agent("idle", &shop).compact(), &[GOAL, "icons"]);
    assert_mentions(&world.agent("new", &shop).start(), &["not yours", GOAL, "Vector icons"]);
}

#[test]
fn a_new_session_is_offered_only_its_projects_unfinished_work() {
    let world = World::running();
    let shop = shop(&world);
    let finished = world.agent("finished", &shop);
    finished.prompt("Correct the footer");
    finished.edit("footer.html");
    finished.fail_command("npm test", "1 failed");
    finished.run_command("npm test", "1 passed");
    finished.reply("Corrected.");
    finished.end();
    assert_omits(&world.agent("early", &shop).start(), &["Unfinished", "1 failed"]);

    working_agent(&world, &shop).end();
    let copilot = world.copilot("next", &shop);
    let offer = copilot.send("sessionStart", json!({"source": "new"}));
    assert_mentions(&offer, &["Claude Code on feat/tax", "ended", " ago", "worker", GOAL, FAILURE]);
    let (unfinished, _) = offer.split_once("Last finished tasks").unwrap();
    assert_omits(unfinished, &["footer"]);
    assert!(offer.lines().count() <= 8, "{offer}");
    assert_eq!(copilot.prompt("go on"), "");
    assert_eq!(world.agent("elsewhere", &world.repository("clinic")).start(), "");

    let resumed = world.agent("next", &shop).operate("resume", json!({}));
    assert_eq!(resumed["snapshotIsOwn"], false);
    assert_fields(&resumed["snapshot"], json!({"sessionId": "worker", "workingOn": GOAL}));
}

#[test]
fn a_session_whose_host_was_killed_is_wrapped_up_and_offered() {
    let world = World::running();
    let shop = shop(&world);
    let agent = world.agent("victim", &shop);
    // Under another name a shell counts as a host. It runs one hook and waits for input.
    std::os::unix::fs::symlink("/bin/sh", world.path("host")).unwrap();
    let payload = world.file("payload", agent.payload(json!({"prompt": GOAL})).to_string());
    let script = r#""$0" claude-code UserPromptSubmit < "$1"; read -r line"#;
    let mut command = world.command(world.path("host"));
    command.args(["-c", script, HOOK]).arg(payload).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut host = command.spawn().unwrap();
    wait_until("the prompt", || !world.events().is_empty());
    let early = world.agent("early", &shop).start();
    assert!(early.contains("Also working") && !early.contains("Unfinished"), "{early}");

    host.kill().unwrap();
    host.wait().unwrap();
    assert_mentions(&world.agent("next", &shop).start(), &["died", GOAL]);
    let snapshot = wait_for("a snapshot", || world.records("snapshot").pop());
    assert_fields(&snapshot, json!({"sessionId": "victim", "title": GOAL}));

    let other = World::running();
    other.import_records(world.export());
    assert_mentions(&other.agent("later", &shop).start(), &["died", GOAL]);
}

#[test]
fn a_compaction_while_the_daemon_is_down_is_made_up_for() {
    let world = World::running();
    let agent = working_agent(&world, &shop(&world));
    world.stop_daemon();
    agent.edit("src/offline.rs");
    agent.compact();
    world.start_daemon();
    world.wait_until_drained();
    let told = agent.edit("src/cart.rs");
    assert_mentions(&told, &STATE);
    assert_mentions(&told, &["src/offline.rs"]);
    assert_eq!(agent.prompt("go on"), "");
}

#[test]
fn a_huge_state_in_any_script_keeps_every_part_within_the_limit() {
    let world = World::running();
    let shop = shop(&world);
    world.write_config("[intelligence]\ntier1MaxTokens = 1000\n");
    for card in 0..10 {
        world.save_card(
            &shop,
            &format!("Rule {card}"),
            &"word ".repeat(70),
            json!({"pinned": true}),
        );
    }
    let wide_start = "😀".repeat(1200) + &"x".repeat(2400);
    for (id, filler) in ["word ", "退款", "\u{1}", &wide_start].into_iter().enumerate() {
        let agent = world.agent(&id.to_string(), &shop);
        let long = |mark: &str| format!("{mark} {}", filler.repeat(20_000 / filler.len() + 1));
        let snapshot = json!({
            "workingOn": long("GOAL"),
            "nextSteps": [long("NEXT")],
            "blockers": [long("BLOCKER")],
            "notes": long("NOTE"),
        });
        agent.operate("save-snapshot", snapshot);
        let told = agent.compact();
        assert!(told.len() <= 9_000, "{}", told.len());
        assert_mentions(&told, &["GOAL", "NEXT", "BLOCKER", "NOTE", "Rule 9", "runbook"]);
        assert!(told.ends_with(ctxmgr_core::text::RECALL_CLOSE));
    }
}

#[test]
fn the_task_outlives_an_opening_question_and_a_sparse_snapshot() {
    let world = World::running();
    let agent = world.agent("a", &world.repository("shop"));
    agent.turn("What does this repository do?", "It is a shop.");
    agent.prompt("Implement coupon stacking, at most two");
    agent.edit("coupons.rs");
    for tweak in ["rename the struct", "shorten the comment", "sort the imports"] {
        agent.turn(tweak, "Done.");
    }
    assert_mentions(&agent.compact(), &["coupon stacking, at most two"]);
    agent.operate("save-snapshot", json!({"workingOn": "stacking"}));
    assert_mentions(&agent.compact(), &["Goal: stacking", "at most two", "coupons.rs"]);
}

#[test]
fn resumed_work_outlives_the_new_sessions_compaction() {
    let world = World::running();
    let shop = world.repository("shop");
    let (first, second) = (world.agent("a", &shop), world.agent("b", &shop));
    first.prompt("Build the invoice exporter");
    first.fail_command("pytest", "FAILED test_export");
    first.end();
    second.prompt("/copilot:resume");
    second.operate("resume", json!({"onlyLooking": true}));
    assert_eq!(second.compact(), "");
    second.operate("resume", json!({}));
    assert_mentions(&second.compact(), &["resumed the work of", "invoice exporter", "test_export"]);
}

#[test]
fn a_run_that_did_not_finish_clears_no_failure() {
    let world = World::running();
    let agent = world.agent("a", &world.repository("shop"));
    agent.fail_command("cargo test", "test cart ... FAILED");
    for (input, response) in [
        (json!({"command": "cargo test", "run_in_background": true}), json!({"stdout": ""})),
        (json!({"command": "cargo test"}), json!({"stdout": "", "backgroundTaskId": "b1"})),
        (json!({"command": "cargo test"}), json!({"stdout": "", "interrupted": true})),
    ] {
        agent.use_tool("Bash", input, response);
    }
    assert_mentions(&agent.compact(), &["`cargo test` fails"]);
}
