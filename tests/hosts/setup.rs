//! `ctxmgr setup` against the agents' own plugin commands.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::assert_connected;
use crate::plugins::install_from_repository;
use crate::rig::{Agent, Run, Sandbox, in_sandbox};

pub const SETTINGS: [&str; 3] =
    [".claude/settings.json", ".copilot/settings.json", ".codex/config.toml"];

fn setup(sandbox: &Sandbox) -> Value {
    sandbox.setup(&Agent::ALL).arg("--json").run().succeeded().json()
}

fn outcomes(report: &Value) -> Vec<&str> {
    let hosts = report["hosts"].as_array().unwrap();
    hosts.iter().map(|host| host["outcome"].as_str().unwrap()).collect()
}

/// Differs after any write to the file, even of the same bytes.
fn stamp(path: &Path) -> (u64, i64, i64) {
    let metadata = fs::metadata(path).unwrap();
    (metadata.ino(), metadata.mtime(), metadata.mtime_nsec())
}

#[test]
fn keeps_the_users_settings_and_changes_nothing_the_second_time() {
    in_sandbox(|sandbox| {
        let formatter = json!({"Stop": [{"hooks": [{"type": "command", "command": "cargo fmt"}]}]});
        sandbox.write(SETTINGS[0], &json!({"hooks": formatter, "myOwnKey": 1}).to_string());
        assert_eq!(outcomes(&setup(sandbox)), ["changed"; 4]);
        let settings = fs::read_to_string(sandbox.home.join(SETTINGS[0])).unwrap();
        let settings: Value = serde_json::from_str(&settings).unwrap();
        assert_eq!((&settings["hooks"], &settings["myOwnKey"]), (&formatter, &json!(1)));

        let hooks = ".contextmanager/marketplace/plugins/copilot-cli/hooks.json";
        let state = || {
            let stamps = [SETTINGS[0], SETTINGS[1], SETTINGS[2], hooks]
                .map(|file| stamp(&sandbox.home.join(file)));
            (stamps, sandbox.status()["pid"].clone())
        };
        let before = state();
        assert_eq!(outcomes(&setup(sandbox)), ["unchanged"; 4]);
        assert_eq!(state(), before);
    });
}

#[test]
fn follows_the_programs_to_a_folder_with_every_awkward_character() {
    in_sandbox(|sandbox| {
        sandbox.installer().run().succeeded();
        let folder = sandbox.home.join(r#"my "bin" $HOME ${HOME} `id` \ ünï"#);
        sandbox.installer().arg("--bin-dir").arg(folder).run().succeeded();
        fs::remove_dir_all(sandbox.home.join(".local/bin")).unwrap();
        for agent in Agent::ALL {
            assert_connected(sandbox, agent);
        }
    });
}

#[test]
fn takes_over_from_a_plugin_that_came_from_the_repository() {
    in_sandbox(|sandbox| {
        for agent in Agent::ALL {
            install_from_repository(sandbox, agent);
        }
        // Claude Code remembers that the MCP server failed to start, which must not outlast setup.
        sandbox.turn(Agent::ClaudeCode, "Hello.", []);
        assert_eq!(outcomes(&setup(sandbox)), ["changed"; 4]);
        for agent in Agent::ALL {
            assert_connected(sandbox, agent);
        }
    });
}

#[test]
fn repairs_a_marketplace_folder_that_was_deleted() {
    in_sandbox(|sandbox| {
        setup(sandbox);
        fs::remove_dir_all(sandbox.home.join(".contextmanager/marketplace")).unwrap();
        // Gemini CLI has its extension in its own folder.
        assert_eq!(outcomes(&setup(sandbox)), ["changed", "changed", "changed", "unchanged"]);
        for agent in Agent::ALL {
            assert_connected(sandbox, agent);
        }
    });
}

#[test]
fn changes_nothing_without_a_terminal_or_yes() {
    in_sandbox(|sandbox| {
        sandbox.ctxmgr(&["setup"]).run().failed_saying(&["terminal", "--yes"]);
        for folder in [".contextmanager", ".claude", ".copilot"] {
            assert!(!sandbox.home.join(folder).exists(), "{folder} was created");
        }
    });
}

#[test]
fn no_agent_is_a_failure_only_when_it_was_named() {
    in_sandbox(|sandbox| {
        let without_agents = |options: &[&str]| {
            let mut command = sandbox.ctxmgr(&["setup", "--yes", "--no-service", "--no-model"]);
            command
                .args(options)
                .env("PATH", "/nonexistent")
                .env("CONTEXTMANAGER_AUTOSTART", "0")
                .run()
        };
        without_agents(&["--host", "copilot-cli"]).failed_saying(&["Copilot CLI", "PATH"]);
        assert_eq!(outcomes(&without_agents(&["--json"]).succeeded().json()), ["not-found"; 9]);
        assert_eq!(sandbox.ctxmgr(&["status"]).run().code, Some(3), "the daemon was started");
    });
}

#[test]
fn a_failing_agent_is_reported_and_the_other_is_still_connected() {
    in_sandbox(|sandbox| {
        sandbox.replace_program("claude", "echo 'plugins are off by policy' >&2; exit 7");
        let outcome = sandbox.setup(&[]).run();
        outcome.failed_saying(&["claude plugin", "plugins are off by policy", "ctxmgr setup"]);
        assert_connected(sandbox, Agent::CopilotCli);
    });
}

#[test]
fn settings_that_do_not_parse_are_left_alone() {
    in_sandbox(|sandbox| {
        let broken = r#"{"theme": "dark", "hooks": {"#;
        for (host, file) in ["claude-code", "copilot-cli", "codex"].into_iter().zip(SETTINGS) {
            sandbox.write(file, broken);
            sandbox
                .ctxmgr(&["setup", "--yes", "--no-model", "--no-service", "--host", host])
                .run()
                .failed_saying(&[file, "line 1", "left alone"]);
            assert_eq!(fs::read_to_string(sandbox.home.join(file)).unwrap(), broken);
        }
    });
}

#[test]
fn codex_and_gemini_cli_use_a_chosen_home_that_their_environment_does_not_name() {
    in_sandbox(|sandbox| {
        let (agents, chosen) = ([Agent::Codex, Agent::GeminiCli], sandbox.home.join("my memory"));
        sandbox.setup(&agents).env("CONTEXTMANAGER_HOME", &chosen).run().succeeded();
        for agent in agents {
            let card = json!({"title": format!("By {agent:?}"), "content": "Totals are in cents."});
            sandbox.turn(
                agent,
                &format!("Hello {agent:?}"),
                agent.mcp("contextmanager_save_card", card),
            );
            let export =
                sandbox.ctxmgr(&["export"]).env("CONTEXTMANAGER_HOME", &chosen).run().stdout;
            assert!(export.contains(&format!("Hello {agent:?}")), "{export}");
            assert!(export.contains(&format!("By {agent:?}")), "{export}");
        }
        assert!(!sandbox.home.join(".contextmanager").exists());
    });
}

#[test]
fn project_hooks_do_a_teammate_no_harm_and_capture_once_the_programs_are_there() {
    in_sandbox(|sandbox| {
        // Copilot CLI runs the files of Claude Code and VS Code as well as its own.
        sandbox.installer().args(["--hooks-only", "--host", "vscode"]).run().succeeded();
        sandbox.setup(&Agent::ALL).arg("--hooks-only").run().succeeded();
        let config = fs::read_to_string(sandbox.home.join(SETTINGS[2])).unwrap();
        let trust = format!("[projects.{}]\ntrust_level = \"trusted\"\n", json!(sandbox.project));
        sandbox.write(SETTINGS[2], &(config + &trust));
        let run_a_command_in = |agent: Agent| {
            let options: &[&str] =
                if let Agent::CopilotCli = agent { &["--trust-folder"] } else { &[] };
            let step = agent.shell(&format!("echo {agent:?} ran $((40 + 2))"));
            let request = sandbox.turn_with(agent, options, "Add up.", [step]).last_request();
            assert!(request.contains(&format!("{agent:?} ran 42")), "{agent:?} ran no tool");
            request
        };

        let (bin, away) = (sandbox.home.join(".local/bin"), sandbox.home.join("away"));
        fs::rename(&bin, &away).unwrap();
        for agent in Agent::ALL {
            assert!(!run_a_command_in(agent).contains("ctxmgr-hook"), "{agent:?} complained");
        }
        assert_eq!(sandbox.stored("event"), [] as [Value; 0]);

        fs::rename(&away, &bin).unwrap();
        let assert_each_has_stored = |count: usize| {
            for agent in Agent::ALL {
                run_a_command_in(agent);
                let mut events = sandbox.stored("event");
                let command = format!("echo {agent:?} ran");
                events.retain(|it| it["type"] == "tool-end" && it.to_string().contains(&command));
                assert_eq!(events.len(), count, "{events:#?}");
                let origin = events[count - 1]["origin"].as_str().unwrap();
                assert!(origin.starts_with(agent.id()), "{events:#?}");
            }
        };
        assert_each_has_stored(1);
        // With the plugins as well, an event is still stored once.
        sandbox.setup(&Agent::ALL).run().succeeded();
        assert_each_has_stored(2);
    });
}

#[test]
fn a_disabled_gemini_extension_is_pointed_out() {
    in_sandbox(|sandbox| {
        let setup = || sandbox.setup(&[Agent::GeminiCli]).run().succeeded().stdout;
        setup();
        assert!(!setup().contains("Left for you"));
        sandbox
            .command("gemini")
            .args(["extensions", "disable", "contextmanager"])
            .run()
            .succeeded();
        assert!(setup().contains("gemini extensions enable contextmanager"));
    });
}
