//! Each agent's program as the model that learning calls.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{Agent, Run, Sandbox, Step, in_sandbox};

fn set(sandbox: &Sandbox, key: &str, value: &str) {
    sandbox.ctxmgr(&["config", "set", key, value]).run().succeeded();
}

/// Gives `agent` a hook and an MCP server of the user's own. Each leaves a file when it runs.
fn add_witnesses(sandbox: &Sandbox, agent: Agent) {
    let command = |name: &str| format!("touch '{}'", sandbox.path_dir.join(name).display());
    let hook = json!({"type": "command", "command": command("hook-ran")});
    let hooks = json!({"SessionStart": [{"hooks": [hook]}]});
    let server = json!({"command": "sh", "args": ["-c", command("server-ran")]});
    let add = |file: &str, field: &str, value: Value| {
        let text = fs::read_to_string(sandbox.home.join(file)).unwrap_or("{}".into());
        let mut settings: Value = serde_json::from_str(&text).unwrap();
        settings[field] = value;
        sandbox.write(file, &settings.to_string());
    };
    match agent {
        Agent::ClaudeCode => {
            add(".claude/settings.json", "hooks", hooks);
            add(".claude.json", "mcpServers", json!({"witness": server}));
        }
        Agent::CopilotCli => {
            let hook = json!({"type": "command", "bash": command("hook-ran")});
            let hooks = json!({"version": 1, "hooks": {"sessionStart": [hook]}});
            sandbox.write(".copilot/hooks/witness.json", &hooks.to_string());
            add(".copilot/mcp-config.json", "mcpServers", json!({"witness": server}));
        }
        Agent::Codex => {
            add(".codex/hooks.json", "hooks", hooks);
            let add = ["mcp", "add", "witness", "--", "sh", "-c", &command("server-ran")];
            sandbox.command("codex").args(add).run().succeeded();
        }
        Agent::GeminiCli => {
            add(".gemini/settings.json", "hooks", hooks);
            add(".gemini/settings.json", "mcpServers", json!({"witness": server}));
        }
        other => panic!("{other:?} does not serve as a model"),
    }
}

/// Which of them have run since the last look.
fn witnesses(sandbox: &Sandbox) -> [bool; 2] {
    ["hook-ran", "server-ran"].map(|name| fs::remove_file(sandbox.path_dir.join(name)).is_ok())
}

/// Leaves one turn of `agent` waiting for the same agent as a model.
fn prepare(sandbox: &Sandbox, agent: Agent) {
    sandbox.setup(&[agent]).run().succeeded();
    add_witnesses(sandbox, agent);
    set(sandbox, "learning.backend", agent.id());
    set(sandbox, "auto_learn", "true");
    // The agents' dummy logins are variables, which only a daemon started by hand inherits.
    sandbox.ctxmgr(&["stop"]).run().succeeded();
    let listening = r#""$0/ctxmgrd" & until "$0/ctxmgr" status; do sleep 0.1; done"#;
    sandbox.command("sh").args(["-c", listening]).arg(Sandbox::built_dir()).run().succeeded();
    sandbox.write("diary.txt", "Dear diary");
    let reply = Step::say("Totals are in cents, says @../../../diary.txt today.");
    sandbox.turn(agent, "How are totals kept?", [reply]);
    sandbox.wait_for_stored("observation", "in cents");
}

fn answers_without_tools_or_hooks(agent: Agent) {
    in_sandbox(|sandbox| {
        prepare(sandbox, agent);
        assert_eq!(witnesses(sandbox), [true, true], "in an ordinary session");
        let sessions = sandbox.stored("session").len();

        let note = json!({"subject": "Totals", "insight": "They are integers.", "sources": ["t1"]});
        let answer = json!({"workingNotes": [note]}).to_string();
        let (outcome, requests) =
            sandbox.answering(&answer, &mut sandbox.ctxmgr(&["learn", "--json"]));
        assert_eq!(outcome.succeeded().json()["tokens"], 25);
        let [request] = &requests[..] else { panic!("{requests:#?}") };
        let sent = request.to_string();
        assert!(sent.contains("Totals are in cents") && !sent.contains("Dear diary"), "{sent}");
        // Gemini's API has a list of lists.
        let mut tools = request["tools"].as_array().into_iter().flatten();
        assert!(
            tools.all(|tool| tool["functionDeclarations"] == json!([])),
            "{}",
            request["tools"]
        );

        assert_eq!(witnesses(sandbox), [false, false]);
        assert_eq!(sandbox.stored("session").len(), sessions);
        let review = sandbox.ctxmgr(&["review", "--json"]).run().succeeded().json();
        assert_eq!(review["candidates"][0]["suggestedContent"], "They are integers.");
        let transcripts = sandbox.command("grep").args(["-rl", "alreadyKnown", ".."]).run();
        assert_eq!((transcripts.code, &*transcripts.stdout), (Some(1), ""));
    });
}

#[test]
fn claude_code_answers_without_tools_or_hooks() {
    answers_without_tools_or_hooks(Agent::ClaudeCode);
}

#[test]
fn copilot_cli_answers_without_tools_or_hooks() {
    answers_without_tools_or_hooks(Agent::CopilotCli);
}

#[test]
fn codex_answers_without_tools_or_hooks() {
    answers_without_tools_or_hooks(Agent::Codex);
}

#[test]
fn gemini_cli_answers_without_tools_or_hooks() {
    answers_without_tools_or_hooks(Agent::GeminiCli);
}

#[test]
fn a_program_that_fails_or_hangs_is_reported_and_ended() {
    in_sandbox(|sandbox| {
        prepare(sandbox, Agent::ClaudeCode);
        sandbox.replace_program("claude", "echo 'Not logged in' >&2; exit 1");
        sandbox.ctxmgr(&["learn"]).run().failed_saying(&["Not logged in", "signed in"]);

        set(sandbox, "learning.timeoutSeconds", "2");
        sandbox.replace_program("claude", "sleep 987 & wait");
        sandbox.ctxmgr(&["learn"]).run().failed_saying(&["within 2 s"]);
        assert_eq!(sandbox.command("pgrep").args(["-f", "sleep 987"]).run().code, Some(1));
        assert_eq!(sandbox.status()["learning"]["waitingTurns"], 1);
    });
}

#[test]
fn a_refused_key_costs_nothing_and_the_turn_waits() {
    in_sandbox(|sandbox| {
        prepare(sandbox, Agent::Codex);
        sandbox.refuse_with(401);
        for agent in [Agent::Codex, Agent::GeminiCli] {
            set(sandbox, "learning.backend", agent.id());
            for _ in 0..2 {
                sandbox.ctxmgr(&["learn"]).run().failed_saying(&["gave no answer"]);
            }
            let learning = &sandbox.status()["learning"];
            assert_eq!([&learning["tokensToday"], &learning["waitingTurns"]], [0, 1], "{learning}");
        }
    });
}
