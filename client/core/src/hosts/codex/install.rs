//! Declares how Codex is given our plugin.

use serde_json::Value;

use crate::hosts::install::{
    Install, Mechanism, PluginCommands, SKILLS, is_our_key, plugin, source,
};

/// The plugin's files, and how they are installed.
pub static INSTALL: Install = Install {
    settings: "config.toml",
    mechanism: Mechanism::Marketplace(PluginCommands {
        manifest: source!(Verbatim, ".agents/plugins/marketplace.json"),
        folder_variable: super::FOLDER_VARIABLE,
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
    off_switches: &[("/features/hooks", false), ("/features/plugins", false)],
    plugin_step,
    project_step: TRUST_HOOKS,
    ..Install::USUAL
};

const TRUST_HOOKS: &str =
    "Start `codex` and trust the hooks when it asks. Until then it skips them.";

/// A hook has to be trusted before its first run, and again after it has changed.
fn plugin_step(is_changed: bool, settings: &[&Value]) -> Option<&'static str> {
    let trusted = settings.iter().filter_map(|file| file["hooks"]["state"].as_object());
    (is_changed || !trusted.flatten().any(|(key, _)| is_our_key(key))).then_some(TRUST_HOOKS)
}
