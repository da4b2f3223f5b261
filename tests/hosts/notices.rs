//! Lines for the person in OpenCode, Pi and Qwen Code. OpenCode 2 has no way to show one.

use crate::rig::{Agent, Pane, Run, Step, in_sandbox};

const NOTICE: &str = "files have changed";

fn shows_a_notice_and_keeps_it_from_the_model(agent: Agent) {
    in_sandbox(|sandbox| {
        sandbox.add(agent);
        sandbox.setup(&[agent]).run().succeeded();
        let rule = ["rule", "add", "Lint before you finish.", "--before-stop", "make lint"];
        sandbox.ctxmgr(&rule).run().succeeded();
        let pane = Pane::open(sandbox, agent);
        let edit = agent.write_file(&sandbox.project.join("cart.rs"), "tax\n");
        // OpenCode draws a toast beneath its boxes, so the reply scrolls those out of sight.
        let reply: String = (1..=40).map(|step| format!("Step {step}.\n\n")).collect();
        pane.prompt("Add tax to the cart total.", [edit, Step::say(&reply)]);
        // Only Qwen Code may ask before the edit, and a toast would be gone after a wait.
        if matches!(agent, Agent::QwenCode) {
            pane.finish();
        }
        pane.wait_until("the notice", || pane.screen().contains(NOTICE));
        pane.prompt("Go on.", [Step::say("Done.")]);
        assert_eq!(pane.heard(NOTICE), 0, "{}", pane.model.latest_request());
    });
}

#[test]
fn opencode() {
    shows_a_notice_and_keeps_it_from_the_model(Agent::OpenCode);
}

#[test]
fn pi() {
    shows_a_notice_and_keeps_it_from_the_model(Agent::Pi);
}

#[test]
fn qwen_code() {
    shows_a_notice_and_keeps_it_from_the_model(Agent::QwenCode);
}
