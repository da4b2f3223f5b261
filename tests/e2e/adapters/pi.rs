//! Pi's recorded events and transcript.

use serde_json::json;

use super::recorded::{assert_turn_is_stored, history, replay};
use super::shop;
use crate::support::stored::assert_mentions;

#[test]
fn a_recorded_turn_is_stored_and_comes_back_after_a_compaction() {
    let (world, shop) = shop();
    world.save_card(&shop, "Money", "Amounts are integer cents.", json!({"pinned": true}));
    let send = |names: &[&str]| replay(&world, &shop, "pi", "pi", names);
    let started = send(&["session_start", "input", "tool_call.shell-ok"]);
    assert_mentions(started[0]["context"].as_str().unwrap(), &["integer cents"]);
    for call in ["shell-ok", "shell-exit-3", "write", "edit", "read-missing", "mcp-error"] {
        send(&[&format!("tool_result.{call}")]);
    }
    send(&["agent_before_settle"]);
    assert_turn_is_stored(&world, &shop, "pi");

    let compacted = send(&["session_before_compact", "session_compact", "tool_result.shell-ok"]);
    assert_mentions(
        compacted[2]["context"].as_str().unwrap(),
        &["Fix the cart total.", "cart.txt"],
    );
    send(&["session_shutdown"]);
    assert_eq!(world.events().last().unwrap()["reason"], "quit");
}

#[test]
fn a_recorded_transcript_gives_the_same_turn() {
    let (world, shop) = shop();
    world.file("user/.pi/agent/sessions/--shop--/s.jsonl", history("pi", &shop));
    world.ctxmgr(&["import", "--history"]).ok();
    assert_turn_is_stored(&world, &shop, "pi");
}
