//! `ctxmgr uninstall` after the agents' own commands have rewritten their settings.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::assert_connected;
use crate::rig::{Agent, Run, in_sandbox};
use crate::setup::SETTINGS;

#[test]
fn settings_keep_their_form_while_connected_and_come_back_byte_for_byte() {
    in_sandbox(|sandbox| {
        let codex = fs::read_to_string(sandbox.home.join(SETTINGS[2])).unwrap();
        let originals = [
            "\u{feff}{\r\n\t\"env\": {\"KEY\": \"plum-otter-41\"},\r\n\t\"mine\": 1.50\r\n}"
                .to_owned(),
            "\u{feff}// Mine\r\n{\r\n\t\"theme\": \"dark\", /* why */\r\n}\r\n".to_owned(),
            format!("\u{feff}# Mine\n{codex}").replace('\n', "\r\n"),
        ];
        let real = |index: usize| sandbox.home.join(format!("dotfile-{index}"));
        for (index, (file, text)) in SETTINGS.iter().zip(&originals).enumerate() {
            sandbox.write(file, text);
            fs::rename(sandbox.home.join(file), real(index)).unwrap();
            fs::set_permissions(real(index), Permissions::from_mode(0o640)).unwrap();
            symlink(real(index), sandbox.home.join(file)).unwrap();
        }
        let texts = || {
            [0, 1, 2].map(|index| {
                assert!(sandbox.home.join(SETTINGS[index]).is_symlink());
                assert_eq!(fs::metadata(real(index)).unwrap().permissions().mode() & 0o777, 0o640);
                fs::read_to_string(real(index)).unwrap()
            })
        };

        let left_by_an_interruption = real(1).with_extension("before-ctxmgr");
        fs::write(&left_by_an_interruption, "// Older").unwrap();
        let said = sandbox.setup(&[]).run().succeeded().stdout;
        assert!(said.contains("Codex: Start `codex` and trust the hooks"), "{said}");
        assert_eq!(said.matches("a test hook reached the daemon").count(), 4, "{said}");
        for (text, original) in texts().iter().zip(&originals) {
            assert!(text.contains("contextmanager@ctxmgr"), "{text}");
            assert!(original.lines().all(|line| text.contains(line)), "{text}");
            assert_eq!(text.matches('\n').count(), text.matches("\r\n").count(), "{text:?}");
        }
        let copies = ["-r", "plum-otter-41", "../.contextmanager"];
        assert_eq!(sandbox.command("grep").args(copies).run().code, Some(1));
        for agent in [Agent::ClaudeCode, Agent::CopilotCli] {
            assert_connected(sandbox, agent);
        }

        sandbox.ctxmgr(&["uninstall", "--yes"]).run().succeeded();
        assert_eq!(texts(), originals);
        assert_eq!(fs::read_to_string(left_by_an_interruption).unwrap(), "// Older");
        assert!(!real(0).with_extension("before-ctxmgr").exists());
        for agent in Agent::ALL {
            let request = sandbox.turn(agent, "Hello.", []).first_request();
            assert!(!request.contains("ContextManager"), "{agent:?} still has a plugin");
        }
        assert_eq!(sandbox.ctxmgr(&["status"]).run().code, Some(3), "a hook started the daemon");
        assert!(!sandbox.home.join(".codex/plugins/cache/ctxmgr/contextmanager").exists());
        assert_eq!(
            sandbox.ctxmgr(&["export"]).run().stdout.matches("\"kind\":\"card\"").count(),
            2
        );
    });
}

#[test]
fn a_folder_that_a_variable_named_is_disconnected_without_that_variable() {
    in_sandbox(|sandbox| {
        let hosts = [
            (Agent::ClaudeCode, "CLAUDE_CONFIG_DIR"),
            (Agent::CopilotCli, "COPILOT_HOME"),
            (Agent::Codex, "CODEX_HOME"),
        ];
        let variables = hosts.map(|(agent, name)| (name, sandbox.home.join(agent.id())));
        variables.iter().for_each(|(_, folder)| fs::create_dir(folder).unwrap());
        let agents = hosts.map(|(agent, _)| agent);
        sandbox.setup(&agents).envs(variables.clone()).run().succeeded();
        let are_known = || {
            agents.map(|agent| {
                let lists = [&["plugin", "list"][..], &["plugin", "marketplace", "list"]];
                lists.map(|list| {
                    let mut command = sandbox.command(agent.program());
                    command.args(list).arg("--json").envs(variables.clone());
                    command.run().succeeded().stdout.contains("ctxmgr\"")
                })
            })
        };
        assert_eq!(are_known(), [[true; 2]; 3]);
        sandbox.ctxmgr(&["uninstall", "--yes"]).run().succeeded();
        assert_eq!(are_known(), [[false; 2]; 3]);
        assert!(!sandbox.home.join("codex/plugins/cache/ctxmgr/contextmanager").exists());
    });
}
