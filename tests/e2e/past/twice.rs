//! One Claude Code session, told by its hooks to one home and by its transcript to another.

use std::path::{Path, PathBuf};

use ctxmgr_core::event::ToolCall;
use ctxmgr_core::hosts::activity::{Action, action};
use ctxmgr_core::time;
use serde_json::{Value, json};

use super::ERROR;
use crate::support::World;
use crate::support::agent::{Agent, merged};
use crate::support::stored::{assert_mentions, assert_omits, column};
use crate::support::transcript::append;

/// Writes each line before it runs the hook, as the host does.
struct Session<'a> {
    world: &'a World,
    agent: Agent<'a>,
    cwd: PathBuf,
    transcript: PathBuf,
    lines: usize,
    /// The line that the next one follows.
    leaf: Value,
}

impl<'a> Session<'a> {
    fn new(world: &'a World, cwd: &Path) -> Self {
        let (agent, transcript) =
            (world.agent("s", cwd), world.folder("projects/shop").join("s.jsonl"));
        Self { world, agent, cwd: cwd.into(), transcript, lines: 0, leaf: Value::Null }
    }

    fn write(&mut self, line: Value) {
        // Lines of one millisecond would have no order.
        self.world.advance_clock(2);
        self.lines += 1;
        let uuid = json!(format!("line-{}", self.lines));
        let common = json!({
            "parentUuid": std::mem::replace(&mut self.leaf, uuid.clone()), "uuid": uuid,
            "sessionId": "s", "cwd": self.cwd, "gitBranch": "tax", "timestamp": time::rfc3339(self.world.now()),
        });
        append(&self.transcript, &format!("{}\n", merged(common, line)));
    }

    fn title(&self, kind: &str, key: &str, title: &str) {
        append(
            &self.transcript,
            &format!("{}\n", json!({"type": kind, key: title, "sessionId": "s"})),
        );
    }

    fn message(&mut self, role: &str, content: Value, more: Value) {
        self.write(merged(json!({"type": role, "message": {"content": content}}), more));
    }

    fn hook(&self, event: &str, fields: Value) {
        self.agent.send(event, merged(json!({"transcript_path": self.transcript}), fields));
    }

    fn prompt(&mut self, text: &str) {
        self.message("user", text.into(), json!({}));
        self.hook("UserPromptSubmit", json!({"prompt": text}));
    }

    fn reply(&mut self, text: &str) {
        self.message("assistant", json!([{"type": "text", "text": text}]), json!({}));
        self.hook("Stop", json!({"last_assistant_message": text}));
    }

    /// An error that is no exit code is a refusal, which no hook reports.
    fn call(&mut self, tool: &str, input: Value, outcome: Result<Value, &str>) {
        let id = format!("call-{}", self.lines);
        let call = json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]);
        self.message("assistant", call, json!({}));
        let result = json!({"tool_use_id": id, "type": "tool_result", "is_error": outcome.is_err(), "content": outcome.as_ref().err()});
        self.message("user", json!([result]), json!({"toolUseResult": outcome.as_ref().ok()}));
        let call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": id});
        match outcome {
            Ok(response) => {
                self.hook("PostToolUse", merged(call, json!({"tool_response": response})))
            }
            Err(error) if error.starts_with("Exit code") => {
                self.hook("PostToolUseFailure", merged(call, json!({"error": error})));
            }
            Err(_) => {}
        }
    }

    fn end(&self) {
        self.hook("SessionEnd", json!({"reason": "other"}));
    }
}

fn play(session: &mut Session, plan: &str) {
    session.hook("SessionStart", json!({"source": "startup"}));
    session.prompt("Make the cart total include tax.");
    session.title("ai-title", "aiTitle", "Tax in the cart");
    let questions = json!([{"question": "Which unit?"}]);
    let answered = json!({"questions": questions, "answers": {"Which unit?": "Cents"}});
    session.call("AskUserQuestion", json!({"questions": questions}), Ok(answered));
    session.call("ExitPlanMode", json!({}), Ok(json!({"plan": plan})));
    session.call("Bash", json!({"command": "cargo test"}), Err(&format!("Exit code 101\n{ERROR}")));
    let queued =
        json!({"type": "queued_command", "prompt": "Round it down.", "commandMode": "prompt"});
    session.write(json!({"type": "attachment", "attachment": queued}));
    session.hook("UserPromptSubmit", json!({"prompt": "Round it down."}));
    let refusal = "The user doesn't want to proceed with this tool use.";
    session.call("Bash", json!({"command": "npm test"}), Err(refusal));
    session.call("Write", json!({"file_path": session.cwd.join("cart.rs")}), Ok(json!({})));
    session.reply("Tax is added, and one test fails.");
    session.title("ai-title", "aiTitle", "Tax in the cart");

    let before = session.leaf.clone();
    session.prompt("Store the totals in walrus files. From now on, always use pnpm.");
    session.reply("The totals are in walrus files now.");
    session.leaf = before;
    session.prompt("Store the totals in the database. From now on, always use pnpm.");
    session.reply("The totals are in the database now.");

    let recap = "Tax is in. Next, mend the test. (disable recaps in /config)";
    session.write(json!({"type": "system", "subtype": "away_summary", "content": recap}));
    session.hook("PreCompact", json!({"trigger": "manual"}));
    let summary = "This session is being continued from a previous conversation.\n\nTax was added.";
    session.message("user", summary.into(), json!({"isCompactSummary": true}));
    session.hook("PostCompact", json!({"compact_summary": "Tax was added."}));
    let command = "<command-name>/compact</command-name>\n    <command-args></command-args>";
    session.message("user", command.into(), json!({}));
    session.end();
}

fn fields(records: Vec<Value>, keys: &[&str]) -> Vec<Value> {
    records
        .iter()
        .map(|record| keys.iter().map(|key| record.pointer(key).cloned()).collect())
        .collect()
}

/// All but ids and times.
fn state(world: &World, shop: &Path) -> Vec<Vec<Value>> {
    let mut events = world.events();
    events.retain(|event| !event["type"].as_str().unwrap().starts_with("session-"));
    events.sort_by_key(|event| event["at"].as_i64());
    let mut observations = world.observations();
    observations.sort_by_key(|memory| time::parse_rfc3339(memory["created"].as_str().unwrap()));
    let told = ["/type", "/text", "/form", "/summary", "/response", "/input", "/output", "/failed"];
    vec![
        fields(events, &told),
        fields(observations, &["/title", "/content", "/files", "/branch", "/archived"]),
        fields(world.timeline(shop, json!({})), &["/type", "/summary", "/detail", "/files"]),
        fields(world.records("session"), &["/label", "/branch", "/project"]),
        fields(world.records("snapshot"), &["/title", "/content", "/files", "/branch"]),
    ]
}

#[test]
fn an_imported_session_and_a_live_one_give_the_same_state() {
    let (live, imported) = (World::new().with_clock(), World::running());
    live.start_daemon();
    let shop = live.repository("shop");
    live.git(&shop, &["checkout", "--quiet", "-b", "tax"]);
    let mut session = Session::new(&live, &shop);
    let plan = format!("# Tax\n{}The end.", "- Take a step.\n".repeat(2_000));
    play(&mut session, &plan);
    imported.ctxmgr(&["import"]).arg(&session.transcript).ok();

    for (by_hooks, by_import) in state(&live, &shop).into_iter().zip(state(&imported, &shop)) {
        assert!(!by_hooks.is_empty());
        assert_eq!(by_hooks, by_import);
    }
    let mut summaries = live.events();
    summaries.retain(|event| event["type"] == "summary");
    assert_eq!(column(&summaries, "text"), ["Tax in the cart", "Tax is in. Next, mend the test."]);
    let calls = live.events().into_iter().map(serde_json::from_value::<ToolCall>);
    let actions: Vec<Action> = calls.filter_map(|call| action(&call.unwrap())).collect();
    let answers = Action::Answers(vec![("Which unit?".into(), "Cents".into())]);
    assert_eq!(actions[..2], [answers, Action::Plan(plan)]);

    for world in [&live, &imported] {
        let asked = "Are the totals stored in walrus files, or are the totals in the database?";
        assert_omits(&world.agent("new", &shop).prompt(asked), &["walrus"]);
        let found = world.titles_found(&shop, "walrus totals").join("\n");
        assert_mentions(&found, &["in the database"]);
        let mut rules = world.observations();
        rules.retain(|memory| memory["details"]["proposedRule"] == true);
        let [rule] = &rules[..] else { panic!("{rules:#?}") };
        assert_mentions(rule["details"]["prompt"].as_str().unwrap(), &["in the database"]);
    }
    let again = live.ctxmgr(&["import", "--json"]).arg(&session.transcript).json();
    assert_eq!(again["imported"], 0, "{again}");
}

#[test]
fn a_persons_title_outranks_the_models_and_waits_in_the_queue() {
    let world = World::new().with_clock();
    let mut session = Session::new(&world, &world.repository("shop"));
    session.prompt("Add tax.");
    session.title("custom-title", "customTitle", "Levy <private>plum-otter</private>");
    session.title("ai-title", "aiTitle", "Tax in the cart");
    session.reply("Added.");
    session.end();
    world.start_daemon();

    let mut summaries = world.events();
    summaries.retain(|event| event["type"] == "summary");
    assert!(summaries.len() == 1 && column(&summaries, "text")[0].starts_with("Levy"));
    assert!(world.files_containing("plum-otter").is_empty());
}

#[test]
fn what_was_written_before_a_resume_may_have_been_off_the_record() {
    let world = World::new().with_clock();
    world.start_daemon();
    let mut session = Session::new(&world, &world.repository("shop"));
    session.message("user", "Between us?".into(), json!({}));
    session.title("ai-title", "aiTitle", "A secret sale");
    session.write(json!({"type": "system", "subtype": "away_summary", "content": "It is sold."}));
    session.hook("SessionStart", json!({"source": "resume"}));
    session.prompt("Add tax.");
    session.title("ai-title", "aiTitle", "A secret sale");
    session.reply("Added.");
    assert_eq!(column(&world.events(), "type"), ["session-start", "prompt", "stop"]);
}
