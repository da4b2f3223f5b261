//! A fact and an unfinished task pass through all four agents.

use serde_json::json;

use crate::continuity::{GOAL, assert_holds_the_state, install_with_a_failing_test, work};
use crate::rig::Agent::{ClaudeCode, Codex, CopilotCli, GeminiCli};
use crate::rig::{Agent, Run, in_sandbox};

const RELAY: [Agent; 4] = [Codex, GeminiCli, ClaudeCode, CopilotCli];

fn fact(agent: Agent) -> String {
    format!("{agent:?} found that VAT is rounded once, in whole cents.")
}

#[test]
fn each_agent_is_told_what_those_before_it_learned_and_resumes_their_task() {
    in_sandbox(|sandbox| {
        install_with_a_failing_test(sandbox);
        for (leg, agent) in RELAY.into_iter().enumerate() {
            let convention = json!({
                "category": "patterns", "title": format!("Rule of {agent:?}"),
                "content": fact(agent), "confidence": "confirmed",
            });
            let mut steps = agent.mcp("contextmanager_learn_convention", convention);
            if leg > 0 {
                steps.extend(agent.mcp("copilot.resume", json!({})));
            }
            // Only the first is given the goal, and only the first two touch the work.
            match leg {
                0 => steps.extend(work(sandbox, agent)),
                1 => steps.push(agent.shell("./pytest")),
                _ => {}
            }
            let turn = sandbox.turn(agent, if leg == 0 { GOAL } else { "Go on." }, steps);

            for earlier in &RELAY[..leg] {
                let times = turn.first_request().matches(&fact(*earlier)).count();
                assert_eq!(times, 1, "what {agent:?} was told of {earlier:?}");
            }
            if leg > 0 {
                let conversation = turn.last_request();
                for notice in ["ContextManager recalled", "ContextManager saved"] {
                    assert!(!conversation.contains(notice), "{agent:?} gave the model a notice");
                }
                let (_, resumed) =
                    conversation.split_once("currentSessionId").expect(&conversation);
                assert_holds_the_state(resumed);
            }
            let saved = sandbox.wait_for_stored("convention", &fact(agent));
            assert_eq!(saved["project"], "shop");
            assert!(saved["origin"].as_str().unwrap().starts_with(agent.id()), "{saved}");
        }

        let events = sandbox.stored("event");
        for agent in [Codex, GeminiCli] {
            let mut own =
                events.iter().filter(|e| e["origin"].as_str().unwrap().starts_with(agent.id()));
            assert!(own.any(|event| event["exitCode"] == 1), "{agent:?}: {events:#?}");
        }
        let counts = &sandbox.status()["counts"];
        assert_eq!((&counts["projects"], &counts["sessions"]), (&json!(1), &json!(4)));

        let report =
            sandbox.command(sandbox.home.join(".local/bin/ctxmgr")).arg("doctor").run().succeeded();
        assert_eq!(report.stdout.matches("connected; last event").count(), 4, "{report}");
    });
}
