//! Work survives a compaction and a change of agent, though the model saves nothing.

use ctxmgr_core::text::{RECALL_CLOSE, RECALL_OPEN, SKILL_MARK};
use serde_json::json;

use crate::rig::Agent::{ClaudeCode, Codex, CopilotCli, GeminiCli};
use crate::rig::{Agent, CopilotTerminal, Run, Sandbox, Step, Turn, in_sandbox};

pub const GOAL: &str = "Make the cart total include VAT.";
const STATE: [&str; 4] = [GOAL, "cart_total.py", "`pytest` fails", "test_vat_is_added"];

pub fn install_with_a_failing_test(sandbox: &Sandbox) {
    sandbox.installer().run().succeeded();
    let runner = sandbox.project.join("pytest");
    sandbox.write(&runner, "#!/bin/sh\necho 'FAILED test_vat_is_added - 100 != 120'\nexit 1\n");
    sandbox.command("chmod").arg("+x").arg(runner).run().succeeded();
}

pub fn work(sandbox: &Sandbox, agent: Agent) -> [Step; 2] {
    [
        agent.write_file(&sandbox.project.join("cart_total.py"), "VAT = 20\n"),
        agent.shell("./pytest"),
    ]
}

#[track_caller]
pub fn assert_holds_the_state(text: &str) {
    for part in STATE {
        assert!(text.contains(part), "{part:?} is missing from: {text}");
    }
}

#[track_caller]
fn assert_state_is_recalled(after_compaction: &Turn) {
    let request = after_compaction.first_request();
    assert!(!request.contains("VAT = 20"), "the conversation was not compacted");
    let blocks =
        request.split(RECALL_OPEN).skip(1).filter_map(|rest| rest.split_once(RECALL_CLOSE));
    assert_holds_the_state(&blocks.map(|(block, _)| block).collect::<String>());
}

#[test]
fn claude_code_keeps_its_task_through_a_compaction_and_copilot_cli_resumes_it() {
    in_sandbox(|sandbox| {
        install_with_a_failing_test(sandbox);
        sandbox.turn(ClaudeCode, GOAL, work(sandbox, ClaudeCode));
        sandbox.turn_with(ClaudeCode, &["--continue"], "/compact", []);
        assert_state_is_recalled(&sandbox.turn_with(ClaudeCode, &["--continue"], "Go on.", []));

        let steps = CopilotCli.mcp("copilot.resume", json!({}));
        let turn = CopilotTerminal::open(sandbox).turn("/copilot:resume", steps);
        assert!(turn.first_request().contains(SKILL_MARK));
        let messages = turn.requests.last().unwrap()["messages"].as_array().unwrap();
        let result = messages.iter().find(|message| message["role"] == "tool").unwrap();
        assert_holds_the_state(&result["content"].to_string());
    });
}

#[test]
fn copilot_cli_keeps_its_task_through_a_compaction() {
    in_sandbox(|sandbox| {
        install_with_a_failing_test(sandbox);
        let mut copilot = CopilotTerminal::open(sandbox);
        copilot.turn(GOAL, work(sandbox, CopilotCli));
        copilot.enter("/compact", "Compaction completed");
        assert_state_is_recalled(&copilot.turn("Go on.", []));
    });
}

#[test]
fn a_turn_of_any_agent_becomes_an_observation() {
    in_sandbox(|sandbox| {
        sandbox.installer().run().succeeded();
        for agent in Agent::ALL {
            let prompt = format!("Why do refunds fail in {agent:?}?");
            let reply = format!("{agent:?} found that refund.py drops the order id.");
            sandbox.turn(agent, &prompt, [agent.shell("true"), Step::say(&reply)]);
            // Copilot CLI's reply reaches its transcript only after its hooks have run.
            let observation = sandbox.wait_for_stored("observation", &reply);
            assert_eq!(observation["details"]["prompt"], prompt);
        }
        assert_eq!(sandbox.stored("observation").len(), Agent::ALL.len());
    });
}

#[test]
fn every_skill_expands_in_every_agent_and_is_not_taken_for_knowledge() {
    in_sandbox(|sandbox| {
        sandbox.installer().run().succeeded();
        // What a session is told at its start must not get in the way of a command.
        sandbox.ctxmgr(&["card", "add", "Money", "Whole cents only.", "--pin"]).run().succeeded();
        let mut copilot = CopilotTerminal::open(sandbox);
        for (command, opening) in [
            ("/copilot:resume", "Pick up earlier work"),
            ("/copilot:snapshot", "Save the state of this work"),
            ("/copilot:decisions", "Show the decision log"),
            ("/copilot:pulse", "Report on the project's health"),
        ] {
            let text = format!("{opening} {SKILL_MARK}");
            let claude = sandbox.turn(ClaudeCode, command, []).first_request();
            assert!(claude.contains(&text), "Claude Code did not expand {command}");
            let gemini = sandbox.turn(GeminiCli, command, []).first_request();
            assert!(gemini.contains(&text), "Gemini CLI did not expand {command}");
            assert!(gemini.contains("Whole cents only."), "Gemini CLI lost the pinned card");
            let codex = sandbox.turn(Codex, &command.replace('/', "$"), []).first_request();
            assert!(codex.contains(&text), "Codex did not expand {command}");
            let copilot = copilot.turn(command, []).first_request();
            assert!(copilot.contains(&text), "Copilot CLI did not expand {command}");
        }
        let observations = json!(sandbox.stored("observation")).to_string();
        assert!(!observations.contains(SKILL_MARK), "{observations}");
    });
}
