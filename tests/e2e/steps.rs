//! The steps of a session, and what stays when it is forgotten.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::stored::{assert_fields, assert_mentions, column};

#[test]
fn every_step_is_listed_by_pages_and_by_kind() {
    let world = World::running();
    let agent = world.agent("s", &world.repository("shop"));
    agent.start();
    agent.prompt("Make the cart total include tax");
    agent.edit("cart.rs");
    agent.fail_command("cargo test", "test cart_total ... FAILED");
    let call =
        json!({"tool_name": "WebFetch", "tool_input": {"url": "docs"}, "error": "Timed out"});
    agent.send("PostToolUseFailure", call);
    agent.operate("log-decision", json!({"what": "Round per line", "why": "The law says so"}));
    agent.compact();
    agent.reply("The total includes the tax now.");
    agent.end();

    let list = |args: &[&str]| world.ctxmgr(&["session", "steps", "s"]).args(args);
    let steps =
        |args: &[&str]| list(args).arg("--json").json()["steps"].as_array().unwrap().clone();
    let names = |args: &[&str]| -> Vec<String> {
        let name = |step: &Value| step["entry"].as_str().or(step["kind"].as_str()).map(Into::into);
        steps(args).iter().filter_map(name).collect()
    };
    let all = ["reply", "compaction", "decision", "error", "test_fail", "file_edit", "prompt"];
    assert_eq!(names(&[]), all);
    assert_eq!(names(&["--offset", "2", "--limit", "3"]), all[2..5]);
    assert_eq!(names(&["--only", "talk"]), ["reply", "prompt"]);
    assert_eq!(names(&["--only", "edits"]), ["file_edit"]);
    let failures = steps(&["--only", "failures"]);
    assert_eq!(failures.len(), 2);
    assert_mentions(&failures[0].to_string(), &["WebFetch failed", "docs", "Timed out"]);
    assert_mentions(&list(&["--limit", "2"]).ok(), &["There are 7", "--offset 2"]);
    list(&["--only", "nothing"]).exits(2);
}

#[test]
fn what_a_session_is_said_to_have_saved_is_what_forgetting_keeps() {
    let world = World::running();
    let agent = world.agent("s", &world.repository("shop"));
    agent.turn("Make the cart total include tax", "The total includes the tax now.");
    agent.operate("save-card", json!({"title": "Taxes", "content": "Rounded per line."}));
    agent.operate("log-decision", json!({"what": "Use cents", "why": "Floats drift"}));
    let saved = world.ctxmgr(&["session", "show", "s", "--json"]).json()["saved"].take();
    assert_eq!(column(saved.as_array().unwrap(), "title"), ["Taxes"]);

    let forget = || world.ctxmgr(&["forget", "--session", "s"]);
    assert_mentions(&forget().arg("--dry-run").ok(), &["Kept", "Taxes"]);
    assert_fields(&forget().arg("--json").json(), json!({"kept": saved}));
}
