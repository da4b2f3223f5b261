//! Declares how Claude Code is given our plugin.

use crate::hosts::install::{Install, Mechanism, PluginCommands, SKILLS, Shell, plugin, source};

/// The plugin's files, and how they are installed.
pub static INSTALL: Install = Install {
    mechanism: Mechanism::Marketplace(PluginCommands {
        manifest: source!(Verbatim, ".claude-plugin/marketplace.json"),
        folder_variable: super::FOLDER_VARIABLE,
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
    shell: Shell::EitherOnWindows,
    off_switches: &[("/disableAllHooks", true)],
    permission_prefix: Some("mcp__plugin_contextmanager_cm__"),
    ..Install::USUAL
};
