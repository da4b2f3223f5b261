//! The plugins as they are in the repository, installed from its marketplace manifests.

use std::fs;
use std::os::unix::fs::symlink;

use ctxmgr_core::catalogue::{Listed, TOOLS};
use serde_json::json;

use crate::assert_connected;
use crate::rig::{Agent, REPOSITORY, Run, Sandbox, in_sandbox};

pub fn install_from_repository(sandbox: &Sandbox, agent: Agent) {
    let plugin = |arguments: &[&str]| {
        sandbox.command(agent.program()).arg("plugin").args(arguments).run().succeeded()
    };
    if let Agent::GeminiCli = agent {
        let folder = format!("{REPOSITORY}/plugins/gemini-cli");
        let install = ["extensions", "install", &folder, "--consent"];
        sandbox.command(agent.program()).args(install).run().succeeded();
        return;
    }
    let install = if matches!(agent, Agent::Codex) { "add" } else { "install" };
    plugin(&["marketplace", "add", REPOSITORY]);
    plugin(&[install, "contextmanager@ctxmgr"]);
    plugin(&[install, "copilot@ctxmgr"]);
}

#[test]
fn without_the_programs_tools_still_run_and_the_session_is_told_how_to_get_them() {
    in_sandbox(|sandbox| {
        for agent in Agent::ALL {
            install_from_repository(sandbox, agent);
            let turn = sandbox.turn(agent, "Run the tests.", [agent.shell("echo ran $((40 + 2))")]);
            let hint = "clone the ContextManager repository and run ./install.sh";
            assert_eq!(turn.first_request().matches(hint).count(), 1, "{agent:?}");
            assert!(turn.last_request().contains("ran 42"), "{agent:?} did not run the tool");
        }
    });
}

#[test]
fn the_programs_are_found_in_the_default_folder_and_on_path() {
    in_sandbox(|sandbox| {
        for agent in Agent::ALL {
            install_from_repository(sandbox, agent);
        }
        sandbox.ctxmgr(&["start"]).run().succeeded();
        for folder in [&sandbox.home.join(".local/bin"), &sandbox.path_dir] {
            fs::create_dir_all(folder).unwrap();
            let programs = ["ctxmgr", "ctxmgr-hook"];
            for program in programs {
                symlink(Sandbox::built_dir().join(program), folder.join(program)).unwrap();
            }
            // The servers of the other two are looked for on PATH alone.
            let agents = if *folder == sandbox.path_dir { &Agent::ALL } else { &Agent::ALL[..2] };
            for agent in agents {
                assert_connected(sandbox, *agent);
            }
            for program in programs {
                fs::remove_file(folder.join(program)).unwrap();
            }
        }
    });
}

#[test]
fn the_model_sees_every_tool_under_its_whole_name_within_64_characters() {
    in_sandbox(|sandbox| {
        sandbox.installer().run().succeeded();
        // Codex names no tool until the model searches for it.
        for agent in [Agent::ClaudeCode, Agent::CopilotCli, Agent::GeminiCli] {
            let request = sandbox.turn(agent, "Hello.", []).first_request();
            for tool in
                TOOLS.iter().filter(|tool| matches!(tool.listed, Listed::Full | Listed::Both))
            {
                let name = agent.tool_name(tool.name);
                assert!(request.contains(&name), "{agent:?} does not offer {name}");
                assert!(name.len() <= 64, "{name} is too long");
            }
        }
    });
}

#[test]
fn an_event_that_copilot_cli_sends_through_two_hook_files_is_stored_once() {
    in_sandbox(|sandbox| {
        sandbox.installer().run().succeeded();
        let agent = Agent::CopilotCli;
        let events_of_one_turn = || {
            let before = sandbox.stored("event").len();
            let steps = [agent.shell("echo one"), agent.shell("echo two; exit 3")];
            sandbox.turn_with(agent, &["--trust-folder"], "Run the tests.", steps);
            let mut events = sandbox.stored("event").split_off(before);
            // Copilot CLI writes a session's title in its own time, before the last hook or after.
            events.retain(|event| event["type"] != "summary");
            events
        };
        let plugin_alone = events_of_one_turn();

        let events =
            ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"];
        let hooks = events.map(|event| {
            let command =
                format!("echo {event} >>~/fired; ~/.local/bin/ctxmgr-hook claude-code {event}");
            (event.to_owned(), json!([{"hooks": [{"type": "command", "command": command}]}]))
        });
        let settings = json!({"hooks": serde_json::Map::from_iter(hooks)});
        sandbox.write(sandbox.project.join(".claude/settings.json"), &settings.to_string());
        let both_files = events_of_one_turn();

        let fired = fs::read_to_string(sandbox.home.join("fired")).unwrap();
        assert!(events.iter().all(|event| fired.contains(event)), "only these fired: {fired}");
        assert!(!plugin_alone.is_empty());
        assert_eq!(both_files.len(), plugin_alone.len(), "{:#}", json!([plugin_alone, both_files]));
        assert_eq!(sandbox.status()["counts"]["sessions"], 2);
    });
}
