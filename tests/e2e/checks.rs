//! A blocker is a test, build or lint that still fails, and nothing else is.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::World;
use crate::support::agent::Agent;
use crate::support::stored::{assert_mentions, assert_omits, column};

const FAILURE: &str = "--- FAIL: TestTax (0.00s)\nFAIL\nFAIL\ta.example/shop/cart\t0.1s";
const PASS: &str = "ok  \ta.example/shop/cart\t0.1s";
const NONE: [&str; 0] = [];

fn shop() -> (World, PathBuf) {
    let world = World::running();
    let shop = world.repository("shop");
    (world, shop)
}

fn working<'a>(world: &'a World, id: &str, shop: &Path) -> Agent<'a> {
    let agent = world.agent(id, shop);
    agent.turn("Make the cart total include tax", "Looking.");
    agent
}

/// Each up to its error.
fn blockers(world: &World, shop: &Path) -> Vec<String> {
    let all =
        column(world.operate(shop, "pulse", json!({}))["blockers"].as_array().unwrap(), "text");
    all.iter().map(|text| text.split(": ").next().unwrap().to_owned()).collect()
}

#[test]
fn a_wider_pass_leaves_nothing_failing_in_this_session_or_the_next() {
    let (world, shop) = shop();
    let agent = working(&world, "first", &shop);
    agent.fail_command("go test ./cart -run TestTax", FAILURE);
    assert_mentions(&agent.compact(), &["`go test ./cart -run=TestTax` fails", "FAIL: TestTax"]);
    agent.edit("cart/tax.go");
    agent.run_command("go test ./...", PASS);
    assert_omits(&agent.compact(), &["fail", "FAIL"]);
    agent.end();
    assert_omits(&world.agent("next", &shop).start(), &["fail", "FAIL"]);
}

#[test]
fn each_check_of_a_chain_is_followed_by_itself() {
    let (world, shop) = shop();
    let agent = working(&world, "s", &shop);
    let chain = "just fmt && just lint && just test 2>&1 | tail -20";
    agent.run_command(chain, FAILURE);
    assert_eq!(blockers(&world, &shop), ["`just test` fails"]);
    agent.fail_command("just lint && just test", "cart/tax.go:3:2: rate is unused");
    assert_eq!(blockers(&world, &shop), ["`just lint` fails", "`just test` fails"]);
    agent.run_command("just lint && just test | grep Tax", "");
    assert_eq!(blockers(&world, &shop), ["`just test` fails"]);
    agent.run_command(chain, PASS);
    assert_eq!(blockers(&world, &shop), NONE);
}

#[test]
fn a_narrower_pass_settles_only_if_it_ran_all_that_failed() {
    let (world, shop) = shop();
    let agent = working(&world, "s", &shop);
    agent.fail_command("go test ./...", FAILURE);
    agent.run_command("go test ./cart -run TestSum", PASS);
    assert_eq!(blockers(&world, &shop), ["`go test ./...` fails"]);
    world.agent("other", &shop).run_command("go test ./cart -run TestTax", PASS);
    assert_eq!(blockers(&world, &shop), NONE);
}

#[test]
fn probes_scripts_and_calls_that_never_ran_block_nothing() {
    let (world, shop) = shop();
    let agent = working(&world, "s", &shop);
    for (command, output) in [
        ("go test --help", "usage: go test"),
        ("python3 try_it.py", "AssertionError"),
        ("curl localhost:3000", "curl: (7) Failed to connect"),
        ("git push", "error: failed to push some refs"),
        ("pytest", "bash: pytest: command not found"),
        ("npm run e2e", "npm error Missing script: \"e2e\""),
        ("cd ../scratch && go test ./...", FAILURE),
    ] {
        agent.fail_command(command, output);
    }
    for error in [
        "The user doesn't want to proceed with this tool use.",
        "Blocked by a policy that nobody has seen before.",
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
        "Exit code 143\nCommand timed out after 2m 0s\n--- FAIL: TestSlow",
    ] {
        let call =
            json!({"tool_name": "Bash", "tool_input": {"command": "make test"}, "error": error});
        agent.send("PostToolUseFailure", call);
    }
    let experiment = json!({
        "agent_id": "explorer", "tool_name": "Bash", "tool_input": {"command": "go test ./..."},
        "error": format!("Exit code 1\n{FAILURE}"),
    });
    agent.send("PostToolUseFailure", experiment);
    assert_eq!(world.timeline(&shop, json!({})).len(), 12);
    assert_eq!(blockers(&world, &shop), NONE);
}

#[test]
fn a_failure_is_dated_by_an_edit_and_dropped_by_the_commit_after_it() {
    let (world, shop) = shop();
    let agent = working(&world, "s", &shop);
    agent.fail_command("cd web && npm test", "1 failed");
    agent.edit("NOTES.md");
    agent.run_command("git commit -am Notes", "");
    assert_eq!(blockers(&world, &shop), ["`npm test` in web fails"]);
    agent.run_command("sed -i s/floor/round/ web/cart.ts", "");
    agent.fail_command("git commit -am Round", "the hook said no");
    let dated =
        "`npm test` in web failed before the last edits, and has not been seen to pass since";
    assert_eq!(blockers(&world, &shop), [dated]);
    agent.run_command("git commit -am Round", "");
    assert_eq!(blockers(&world, &shop), NONE);
}

#[test]
fn a_dated_failure_ends_with_its_session_unless_the_work_is_left_open() {
    for (reply, is_blocked) in
        [("It is rounded now.", false), ("It still fails.", true), ("", true)]
    {
        let (world, shop) = shop();
        let agent = working(&world, "s", &shop);
        agent.prompt("go on");
        agent.fail_command("npm test", "1 failed");
        agent.edit("cart.ts");
        if !reply.is_empty() {
            agent.reply(reply);
        }
        agent.end();
        assert_eq!(world.agent("next", &shop).start().contains("Blocked"), is_blocked);
    }
}

#[test]
fn a_run_with_the_changes_stashed_says_nothing_about_them() {
    let (world, shop) = shop();
    let agent = working(&world, "s", &shop);
    agent.fail_command("go test ./...", FAILURE);
    agent.run_command("git stash", "Saved working directory");
    agent.run_command("go test ./...", PASS);
    agent.fail_command("go vet ./...", "cart/old.go:1:1: unreachable code");
    agent.run_command("git stash pop", "");
    assert_eq!(blockers(&world, &shop), ["`go test ./...` fails"]);
}

#[test]
fn a_dated_failure_is_dropped_once_the_work_has_moved_on() {
    let (world, shop) = shop();
    let agent = working(&world, "s", &shop);
    agent.fail_command("make test-ci", "FAIL");
    let run_others = || (0..3).for_each(|_| agent.run_command("go test ./cart", PASS));
    run_others();
    assert_eq!(blockers(&world, &shop), ["`make test-ci` fails"]);
    agent.edit("cart/tax.go");
    run_others();
    assert_eq!(blockers(&world, &shop), NONE);
}
