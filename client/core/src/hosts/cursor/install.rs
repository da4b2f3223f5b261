//! Declares how Cursor is given our plugin.

use crate::hosts::install::{Install, Mechanism, SKILLS, Shell, plugin, reload_window};

/// The plugin's files, and how they are installed.
pub static INSTALL: Install = Install {
    is_editor: true,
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
    shell: Shell::JoinsPayload,
    plugin_step: reload_window,
    ..Install::USUAL
};
