//! Declares how VS Code is given our plugin.

use std::path::PathBuf;

use crate::hosts::install::{Install, Mechanism, SKILLS, plugin, reload_window};

/// The plugin's files, and how they are installed.
pub static INSTALL: Install = Install {
    is_editor: true,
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
    off_switches: &[("/chat.plugins.enabled", false), ("/chat.useHooks", false)],
    plugin_step: reload_window,
    profiles: Some("profiles"),
    ..Install::USUAL
};

const EDITIONS: [&str; 2] = ["Code", "Code - Insiders"];
const SERVERS: [&str; 2] = [".vscode-server", ".vscode-server-insiders"];

/// Returns the settings folder of each edition and remote server in use, or else the usual one.
pub fn folders() -> Vec<PathBuf> {
    let Some(dirs) = directories::BaseDirs::new() else { return Vec::new() };
    let editions = EDITIONS.map(|name| dirs.config_dir().join(name).join("User"));
    let servers = SERVERS.map(|name| dirs.home_dir().join(name).join("data/Machine"));
    let in_use: Vec<_> =
        editions.iter().chain(&servers).filter(|folder| folder.is_dir()).cloned().collect();
    if in_use.is_empty() { editions[..1].to_vec() } else { in_use }
}
