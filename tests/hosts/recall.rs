//! What recall brings to a real agent's model, and when it keeps silent.

use std::fs;

use ctxmgr_core::text::RECALL_OPEN;

use crate::rig::{Agent, Run, Step, in_sandbox};

const FACT: &str = "Failed card charges are retried three times with exponential backoff.";
const PARAPHRASE: &str =
    "how often do we attempt to bill a customer again after a declined transaction?";

#[test]
fn a_paraphrase_brings_the_card_and_thanks_brings_nothing() {
    in_sandbox(|sandbox| {
        sandbox.ctxmgr(&["model", "fetch", "--from"]).arg(crate::model::folder()).run().succeeded();
        sandbox.installer().run().succeeded();
        for (title, content) in [("Payment retries", FACT), ("Icon set", "Icons are SVG files.")] {
            sandbox.ctxmgr(&["card", "add", title, content]).run().succeeded();
        }
        assert_eq!(sandbox.stored("card").len(), 2);

        for agent in [Agent::ClaudeCode, Agent::CopilotCli] {
            let thanked = sandbox.turn(agent, "thanks", [Step::say("Welcome.")]).first_request();
            assert!(!thanked.contains(RECALL_OPEN), "{agent:?}");
        }
        for agent in [Agent::ClaudeCode, Agent::CopilotCli] {
            let asked = sandbox.turn(agent, PARAPHRASE, [Step::say("Thrice.")]).first_request();
            assert!(asked.contains(FACT) && !asked.contains("SVG files"), "{agent:?}");
        }
    });
}

#[test]
fn a_fix_made_in_one_agent_reaches_the_other_at_the_same_error() {
    in_sandbox(|sandbox| {
        sandbox.installer().run().succeeded();
        sandbox.write("shop/check.sh", "grep -q region app.ini || { echo \"error: app.ini lacks the key that names its data centre (pid $$)\"; exit 1; }\n");
        let (claude, copilot) = (Agent::ClaudeCode, Agent::CopilotCli);
        let settings = sandbox.project.join("app.ini");
        let steps = [
            claude.shell("sh check.sh"),
            claude.write_file(&settings, "region = north-7\n"),
            claude.shell("sh check.sh"),
        ];
        sandbox.turn(claude, "Get going.", steps);
        sandbox.wait_for_stored("fix", "north-7");

        fs::remove_file(&settings).unwrap();
        let turn = sandbox.turn(copilot, "Go on.", [copilot.shell("sh check.sh")]);
        assert!(!turn.first_request().contains("north-7"));
        assert!(turn.last_request().contains("region = north-7"));
    });
}
