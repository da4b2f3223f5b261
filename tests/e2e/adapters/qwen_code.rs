//! Qwen Code's recorded payloads and transcript.

use serde_json::json;

use super::recorded::{assert_turn_is_stored, history, replay};
use super::shop;
use crate::support::agent::context_in;
use crate::support::stored::{assert_mentions, column};

const HOST: &str = "qwen-code";

#[test]
fn a_recorded_turn_is_stored_without_the_empty_prompts_between_its_calls() {
    let (world, shop) = shop();
    world.save_card(&shop, "Money", "Amounts are integer cents.", json!({"pinned": true}));
    let send = |names: &[&str]| replay(&world, &shop, HOST, HOST, names);
    let started = send(&["session-start.startup", "user-prompt-submit", "pre-tool-use.shell-ok"]);
    assert_mentions(&context_in(&started[0]), &["integer cents"]);
    for call in [
        "post-tool-use.shell-ok",
        "post-tool-use-failure.shell-exit-3",
        "post-tool-use.write",
        "post-tool-use.edit",
        "post-tool-use-failure.read-missing",
        "post-tool-use-failure.mcp-error",
    ] {
        assert_eq!(send(&[call, "user-prompt-submit.after-tool"])[1], json!({}));
    }
    send(&["stop"]);
    assert_turn_is_stored(&world, &shop, HOST);
    assert_eq!(world.events().iter().filter(|event| event["type"] == "prompt").count(), 1);
}

#[test]
fn its_payloads_are_known_in_claude_codes_hook_file() {
    let (world, shop) = shop();
    let names = ["pre-compact.manual", "post-compact.manual", "stop-failure", "session-end"];
    replay(&world, &shop, "claude-code", HOST, &names);
    let events = world.events();
    assert_eq!(column(&events, "type"), ["pre-compact", "post-compact", "error", "session-end"]);
    assert_eq!(column(&events, "origin"), ["qwen-code-plugin"; 4]);
}

#[test]
fn a_recorded_transcript_gives_the_same_turn() {
    let (world, shop) = shop();
    world.file("user/.qwen/projects/shop/chats/s.jsonl", history(HOST, &shop));
    world.ctxmgr(&["import", "--history"]).ok();
    assert_turn_is_stored(&world, &shop, HOST);
}
