//! The subagents of OpenCode and Qwen Code. Pi has none.

use serde_json::{Value, json};

use crate::rig::{Agent, Run, Sandbox, Step, in_sandbox};

const GOAL: &str = "Find out why the cart total is wrong.";
const FINDING: &str = "The tax rate is read before the settings are loaded.";
const REPLY: &str = "The settings load too late for the cart total.";

/// Checks what capture and an import must both have stored.
#[track_caller]
fn assert_work_is_told_apart(sandbox: &Sandbox) {
    let own = sandbox.wait_for_stored("observation", REPLY);
    assert_eq!(own["title"], GOAL);
    assert_eq!(sandbox.stored("session").len(), 1);
    let events = sandbox.stored("event");
    let by_subagent = |is_it: &dyn Fn(&Value) -> bool| -> Vec<bool> {
        events.iter().filter(|it| is_it(it)).map(|it| it["subagent"].is_string()).collect()
    };
    let is_stop = |it: &Value, text| it["type"] == "stop" && it.to_string().contains(text);
    let found = json!({
        "failure": by_subagent(&|it| it["exitCode"] == 3),
        "finding": by_subagent(&|it| is_stop(it, FINDING)),
        "reply": by_subagent(&|it| is_stop(it, REPLY)),
        "own prompts": by_subagent(&|it| it["type"] == "prompt" && it["subagent"].is_null()).len(),
    });
    let expected =
        json!({"failure": [true], "finding": [true], "reply": [false], "own prompts": 1});
    assert_eq!(found, expected, "{}", json!(events));
}

fn works_within_its_parents_session(agent: Agent) {
    in_sandbox(|sandbox| {
        sandbox.add(agent);
        sandbox.setup(&[agent]).run().succeeded();
        let rule = ["rule", "add", "Use pnpm.", "--command", "npm install", "--block"];
        sandbox.ctxmgr(&rule).run().succeeded();
        let steps = [
            agent.delegate("Run the cart's tests, and report."),
            agent.shell("npm install"),
            agent.shell("echo 'error: cart_total failed' >&2; exit 3"),
            Step::say(FINDING),
            Step::say(REPLY),
        ];
        let turn = sandbox.turn(agent, GOAL, steps);
        let subagents_last = turn.requests[3]["messages"].to_string();
        assert!(!subagents_last.contains(GOAL), "not a subagent's own context: {subagents_last}");
        assert!(subagents_last.contains("ctxmgr rule lift"), "{subagents_last}");
        assert_work_is_told_apart(sandbox);

        sandbox.ctxmgr(&["uninstall", "--yes", "--purge"]).run().succeeded();
        sandbox.ctxmgr(&["import", "--history", "--host", agent.id()]).run().succeeded();
        assert_work_is_told_apart(sandbox);
    });
}

#[test]
fn opencode() {
    works_within_its_parents_session(Agent::OpenCode);
}

#[test]
fn opencode_2() {
    works_within_its_parents_session(Agent::OpenCode2);
}

#[test]
fn qwen_code() {
    works_within_its_parents_session(Agent::QwenCode);
}
