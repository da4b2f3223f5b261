//! A command that must pass before a turn ends.

use super::*;
use crate::support::agent::Agent;

const LINT: &str = "Lint before you finish.";

fn linted(more: &[&str]) -> Shop {
    let shop = Shop::new();
    shop.add(&[&[LINT, "--before-stop", "make lint"], more].concat());
    shop
}

fn is_asked(agent: &Agent) -> bool {
    let reply = agent.send("Stop", json!({"last_assistant_message": "Done."}));
    reply["decision"] == "block" && reply["reason"].as_str().unwrap().contains(LINT)
}

#[test]
fn it_is_asked_for_only_if_files_have_changed_since_it_passed() {
    let shop = linted(&["--block"]);
    shop.world.stop_daemon();
    let agent = shop.world.agent("work", &shop.repo);
    let after = |work: &dyn Fn()| {
        agent.prompt("Go on with the cart");
        work();
        is_asked(&agent)
    };
    let edit = || drop(agent.edit("cart.ts"));
    let lint = || agent.run_command("CI=1 make -j2 lint", "");
    assert!(!after(&|| agent.run_command("ls", "cart.ts")));
    assert!(!after(&|| drop(agent.edit("/tmp/scratch.ts"))));
    assert!(!after(&|| (edit(), lint()).1));
    assert!(after(&|| (lint(), edit()).1));
    let ignored = agent.send("Stop", json!({"stop_hook_active": true}));
    assert_mentions(ignored["systemMessage"].as_str().unwrap(), &["since `make lint` last passed"]);
    assert!(!after(&|| ()), "it has been asked for already");
    assert!(after(&|| agent.run_command("sed -i s/a/b/ cart.ts", "")));
    assert!(after(&|| drop((edit(), agent.fail_command("make lint", "cart.ts:1: unused")))));
    edit();
    assert!(!is_asked(&shop.world.agent("other", &shop.repo)));
}

#[test]
fn it_never_loops_even_where_the_request_comes_back_as_a_prompt() {
    let shop = linted(&["--block"]);
    let edit = json!({"toolName": "edit", "toolArgs": {"path": "cart.ts"}});
    let stop = || {
        shop.hook("copilot-cli", "postToolUse", edit.clone()).ok();
        shop.hook("copilot-cli", "agentStop", json!({})).exits(0)
    };
    let prompt = |text: &Value| {
        shop.hook("copilot-cli", "userPromptSubmitted", json!({"prompt": text})).ok()
    };
    let request = stop().answer()["reason"].clone();
    for _ in 0..3 {
        prompt(&request);
        let ended = stop();
        assert_eq!(ended.answer(), json!({}));
        assert_mentions(&ended.stdout, &["files have changed since `make lint` last passed"]);
    }
    prompt(&json!("Now the checkout"));
    assert_eq!(stop().answer()["decision"], "block");
    assert_eq!(shop.rule(LINT)["hits"], 2);
    assert_omits(&json!(shop.world.records("event")).to_string(), &[LINT]);
}

#[test]
fn without_block_it_reminds_and_lets_the_turn_end() {
    let shop = linted(&[]);
    let agent = shop.world.agent("work", &shop.repo);
    agent.start();
    assert_mentions(&agent.edit("cart.ts"), &[LINT, "make lint"]);
    assert_eq!(agent.edit("cart.ts"), "");
    assert!(!is_asked(&agent));
    assert_mentions(&agent.prompt("go on"), &[LINT]);
    assert_eq!(agent.prompt("go on"), "");
    assert_eq!(shop.rule(LINT)["hits"], 1);
}

#[test]
fn a_turn_that_cannot_go_on_is_reminded_and_never_counted_as_asked() {
    let shop = linted(&["--block"]);
    let turn = |is_final: bool| {
        let session = json!({"forwarded_by": "opencode", "session_id": is_final.to_string(), "is_final": is_final});
        let send =
            |event, fields| shop.hook("opencode", event, merged(session.clone(), fields)).json();
        let edit = json!({"tool": "edit", "input": {"filePath": "cart.ts"}});
        [send("after", edit), send("idle", json!({"text": "Done."}))]
    };
    let [edited, ended] = turn(true);
    assert_mentions(edited["context"].as_str().unwrap(), &[LINT]);
    assert_eq!(ended.get("continuation"), None);
    assert_mentions(ended["systemMessage"].as_str().unwrap(), &["since `make lint` last passed"]);
    assert_eq!(shop.rule(LINT)["hits"], 0);

    let [edited, ended] = turn(false);
    assert_omits(&edited.to_string(), &[LINT]);
    assert_mentions(ended["continuation"].as_str().unwrap(), &[LINT]);
    assert_eq!(shop.rule(LINT)["hits"], 1);
}
