//! Declares how Copilot CLI is given our plugin.

use crate::hosts::install::{Install, Mechanism, PluginCommands, SKILLS, plugin, source};

/// The plugin's files, and how they are installed.
pub static INSTALL: Install = Install {
    mechanism: Mechanism::Marketplace(PluginCommands {
        manifest: source!(Verbatim, ".github/plugin/marketplace.json"),
        folder_variable: super::FOLDER_VARIABLE,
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
    off_switches: &[("/disableAllHooks", true)],
    ..Install::USUAL
};
