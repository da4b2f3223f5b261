//! Our tools work under the agents' default permissions, with nobody there to approve a call.

use serde_json::json;

use crate::rig::{Agent, Run, in_sandbox};

#[test]
fn codex_saves_without_asking() {
    in_sandbox(|sandbox| {
        sandbox.setup(&[Agent::Codex]).run().succeeded();
        let card = json!({"title": "Totals", "content": "Totals are in cents."});
        let steps = Agent::Codex.mcp("contextmanager_save_card", card);
        let turn = sandbox.turn_by_default(Agent::Codex, &[], "Save it.", steps);
        assert_eq!(sandbox.stored("card").len(), 1, "{}", turn.last_request());
    });
}

#[test]
fn claude_code_searches_without_asking_until_that_is_taken_back() {
    in_sandbox(|sandbox| {
        let settings = "{\n  \"permissions\": { \"allow\": [\"Bash(ls)\"] }\n}\n";
        sandbox.write(".claude/settings.json", settings);
        let finds = || {
            let steps = Agent::ClaudeCode
                .mcp("contextmanager_search_knowledge", json!({"query": "totals"}));
            let options = ["--permission-mode=manual"];
            let turn = sandbox.turn_by_default(Agent::ClaudeCode, &options, "Go.", steps);
            turn.last_request().contains("whole cents")
        };
        sandbox.setup(&[Agent::ClaudeCode]).arg("--no-permissions").run().succeeded();
        let card = ["card", "add", "Totals", "--content", "Totals are in whole cents."];
        sandbox.ctxmgr(&card).run().succeeded();
        assert!(!finds());
        sandbox.setup(&[Agent::ClaudeCode]).run().succeeded();
        assert!(finds());
        sandbox.ctxmgr(&["uninstall", "--yes"]).run().succeeded();
        let left = std::fs::read_to_string(sandbox.home.join(".claude/settings.json")).unwrap();
        assert_eq!(left, settings);
    });
}

/// Gemini CLI is left out, since without a terminal it offers no tool that it would ask about.
#[test]
fn the_others_search_without_asking() {
    in_sandbox(|sandbox| {
        let added = [Agent::OpenCode, Agent::Pi, Agent::QwenCode];
        added.into_iter().for_each(|agent| sandbox.add(agent));
        sandbox.setup(&[]).run().succeeded();
        let card = ["card", "add", "Totals", "--content", "Totals are in whole cents."];
        sandbox.ctxmgr(&card).run().succeeded();
        let mut refused = Vec::new();
        for agent in [Agent::Codex, Agent::CopilotCli].into_iter().chain(added) {
            let steps = agent.mcp("contextmanager_search_knowledge", json!({"query": "totals"}));
            let heard = sandbox.turn_by_default(agent, &[], "Go.", steps).last_request();
            refused.extend((!heard.contains("whole cents")).then_some(agent.id()));
        }
        assert!(refused.is_empty(), "{refused:?}");
    });
}
