//! The hosts that setup can connect. A new host, plugin or plugin file is one entry here.

use super::*;

macro_rules! source {
    ($role:ident, $path:expr) => {
        Source {
            path: $path,
            text: include_str!(concat!("../../../../../", $path)),
            role: Role::$role,
        }
    };
}

macro_rules! plugin {
    ($name:literal in $folder:literal { $($file:literal: $role:ident,)+ }) => {
        Plugin { name: $name, folder: $folder, files: &[$(source!($role, concat!($folder, "/", $file))),+] }
    };
}

/// A skill's command starts with its plugin's name, so `/copilot:resume` needs a plugin of its own.
const SKILLS: Plugin = plugin!("copilot" in "plugins/copilot-skills" {
    ".claude-plugin/plugin.json": Manifest,
    ".cursor-plugin/plugin.json": Manifest,
    "skills/decisions/SKILL.md": Verbatim,
    "skills/pulse/SKILL.md": Verbatim,
    "skills/resume/SKILL.md": Verbatim,
    "skills/snapshot/SKILL.md": Verbatim,
});

pub static HOSTS: &[Host] = &[
    Host {
        id: "claude-code",
        title: "Claude Code",
        program: "claude",
        is_editor: false,
        config: Config::Folder { name: ".claude", variable: Some("CLAUDE_CONFIG_DIR") },
        settings: "settings.json",
        mechanism: Mechanism::Marketplace(PluginCommands {
            manifest: source!(Verbatim, ".claude-plugin/marketplace.json"),
            install: "install",
            update: "update",
            removal_options: &[],
            remove: None,
            marketplace_folder: |entry| entry["path"].as_str(),
            plugin_id: |entry| {
                // A copy installed for one project does not serve the others.
                entry["id"].as_str().filter(|_| entry["scope"] == "user").map(str::to_owned)
            },
        }),
        plugins: &[
            plugin!("contextmanager" in "plugins/claude-code" {
                "agents/orchestrate.md": Verbatim,
                ".claude-plugin/plugin.json": Manifest,
                ".mcp.json": McpServers,
                "hooks/hooks.json": Hooks,
            }),
            SKILLS,
        ],
        project_file: ".claude/settings.json",
        powershell_runs_command: false,
        off_switches: &[("/disableAllHooks", true)],
    },
    Host {
        id: "copilot-cli",
        title: "Copilot CLI",
        program: "copilot",
        is_editor: false,
        config: Config::Folder { name: ".copilot", variable: Some("COPILOT_HOME") },
        settings: "settings.json",
        mechanism: Mechanism::Marketplace(PluginCommands {
            manifest: source!(Verbatim, ".github/plugin/marketplace.json"),
            install: "install",
            update: "update",
            removal_options: &["--force"],
            remove: None,
            marketplace_folder: |entry| entry["source"].as_str()?.strip_prefix("Local: "),
            plugin_id: |entry| {
                Some(format!("{}@{}", entry["name"].as_str()?, entry["marketplace"].as_str()?))
            },
        }),
        plugins: &[
            plugin!("contextmanager" in "plugins/copilot-cli" {
                "agents/orchestrate.agent.md": Verbatim,
                "plugin.json": Manifest,
                ".mcp.json": McpServers,
                "hooks.json": Hooks,
            }),
            SKILLS,
        ],
        project_file: ".github/hooks/contextmanager-copilot-cli-hooks.json",
        powershell_runs_command: false,
        off_switches: &[("/disableAllHooks", true)],
    },
    Host {
        id: "codex",
        title: "Codex",
        program: "codex",
        is_editor: false,
        config: Config::Folder { name: ".codex", variable: Some("CODEX_HOME") },
        settings: "config.toml",
        mechanism: Mechanism::Marketplace(PluginCommands {
            manifest: source!(Verbatim, ".agents/plugins/marketplace.json"),
            install: "add",
            update: "add",
            removal_options: &[],
            remove: Some("remove"),
            marketplace_folder: |entry| entry["root"].as_str(),
            plugin_id: |entry| entry["pluginId"].as_str().map(str::to_owned),
        }),
        plugins: &[
            plugin!("contextmanager" in "plugins/codex" {
                ".codex-plugin/plugin.json": Manifest,
                ".mcp.json": McpServers,
                "hooks/hooks.json": Hooks,
            }),
            SKILLS,
        ],
        project_file: ".codex/hooks.json",
        powershell_runs_command: false,
        off_switches: &[("/features/hooks", false), ("/features/plugins", false)],
    },
    Host {
        id: "gemini-cli",
        title: "Gemini CLI",
        program: "gemini",
        is_editor: false,
        config: Config::FolderInHome { name: ".gemini", variable: "GEMINI_CLI_HOME" },
        settings: "settings.json",
        // `gemini extensions install` makes this copy too, but only once it may also mark its
        // working folder as trusted.
        mechanism: Mechanism::Folder("extensions"),
        plugins: &[plugin!("contextmanager" in "plugins/gemini-cli" {
                "agents/orchestrate.md": Verbatim,
            "gemini-extension.json": Manifest,
            "hooks/hooks.json": Hooks,
            "commands/copilot/decisions.toml": Verbatim,
            "commands/copilot/pulse.toml": Verbatim,
            "commands/copilot/resume.toml": Verbatim,
            "commands/copilot/snapshot.toml": Verbatim,
        })],
        project_file: ".gemini/settings.json",
        powershell_runs_command: true,
        off_switches: &[("/hooksConfig/enabled", false)],
    },
    Host {
        id: "vscode",
        title: "VS Code",
        program: "code",
        is_editor: true,
        config: Config::VsCode,
        settings: "settings.json",
        mechanism: Mechanism::Setting,
        plugins: &[
            plugin!("contextmanager" in "plugins/vscode" {
                "agents/orchestrate.agent.md": Verbatim,
                "plugin.json": Manifest,
                ".mcp.json": McpServers,
                "hooks.json": Hooks,
            }),
            SKILLS,
        ],
        project_file: ".github/hooks/contextmanager-hooks.json",
        powershell_runs_command: false,
        off_switches: &[("/chat.plugins.enabled", false), ("/chat.useHooks", false)],
    },
    Host {
        id: "cursor",
        title: "Cursor",
        program: "cursor",
        is_editor: true,
        config: Config::Folder { name: ".cursor", variable: None },
        settings: "hooks.json",
        mechanism: Mechanism::Folder("plugins/local"),
        plugins: &[
            plugin!("contextmanager" in "plugins/cursor" {
                "agents/orchestrate.md": Verbatim,
                ".cursor-plugin/plugin.json": Manifest,
                "mcp.json": McpServers,
                "hooks/hooks.json": Hooks,
            }),
            SKILLS,
        ],
        project_file: ".cursor/hooks.json",
        powershell_runs_command: true,
        off_switches: &[],
    },
];

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::setup::folder::files_under;

    #[test]
    fn every_file_of_a_plugin_is_embedded() {
        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        for plugin in HOSTS.iter().flat_map(|host| host.plugins) {
            let mut on_disk = files_under(&repository.join(plugin.folder));
            let mut embedded: Vec<_> =
                plugin.files.iter().map(|file| repository.join(file.path)).collect();
            on_disk.sort();
            embedded.sort();
            assert_eq!(embedded, on_disk);
        }
    }

    #[test]
    fn every_host_that_has_agents_gets_the_same_one() {
        let files = HOSTS.iter().flat_map(|host| host.plugins[0].files);
        let agents: Vec<_> =
            files.filter(|file| file.path.contains("/agents/orchestrate.")).collect();
        assert_eq!(agents.len(), 5);
        assert!(agents.iter().all(|agent| agent.text == agents[0].text));
    }

    #[test]
    fn every_skill_carries_the_mark() {
        for skill in SKILLS.files.iter().filter(|file| file.role != Role::Manifest) {
            assert!(skill.text.contains(ctxmgr_core::text::SKILL_MARK), "{}", skill.path);
        }
    }

    #[test]
    fn the_manifests_agree_with_the_table_and_the_crate_version() {
        for host in HOSTS {
            for plugin in host.plugins {
                for manifest in plugin.files.iter().filter(|file| file.role == Role::Manifest) {
                    assert_eq!(manifest.json()["name"], plugin.name);
                    assert_eq!(manifest.json()["version"], env!("CARGO_PKG_VERSION"));
                }
            }
            let Mechanism::Marketplace(commands) = &host.mechanism else { continue };
            let marketplace = commands.manifest.json();
            assert_eq!(marketplace["name"], MARKETPLACE);
            let listed = marketplace["plugins"].as_array().unwrap();
            assert_eq!(listed.len(), host.plugins.len());
            for (entry, plugin) in listed.iter().zip(host.plugins) {
                assert_eq!(entry["name"], plugin.name);
                let source = entry["source"].get("path").unwrap_or(&entry["source"]);
                assert_eq!(*source, format!("./{}", plugin.folder));
            }
        }
    }

    #[test]
    fn the_commands_of_gemini_cli_say_what_the_skills_say() {
        let commands = named("gemini-cli").unwrap().plugins[0].files;
        for skill in SKILLS.files.iter().filter(|file| file.role != Role::Manifest) {
            let name = format!("/{}.toml", skill.path.rsplit('/').nth(1).unwrap());
            let command = commands.iter().find(|file| file.path.ends_with(&name)).unwrap();
            let command: toml_edit::DocumentMut = command.text.parse().unwrap();
            let [description, prompt] =
                ["description", "prompt"].map(|key| command[key].as_str().unwrap());
            assert!(skill.text.ends_with(&format!("{description}\n---\n\n{prompt}")), "{name}");
        }
    }
}
