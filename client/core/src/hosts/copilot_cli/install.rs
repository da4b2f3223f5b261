//! Declares how Copilot CLI is given our plugin.

use crate::hosts::install::{
    Install, Mechanism, PluginCommands, SKILLS, TRUST_FOLDER, plugin, source,
};

/// The plugin's files, and how they are installed.
pub static INSTALL: Install = Install {
    is_editor: false,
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
    plugin_step: |_, _| None,
    project_step: TRUST_FOLDER,
};
