//! Declares how Gemini CLI is given our plugin.

use std::fs;

use serde_json::Value;

use crate::hosts::install::{Install, Mechanism, Shell, plugin};
use crate::platform::path_key;
use crate::repository::contains;
use crate::{Home, text};

/// The plugin's files, and how they are installed.
pub static INSTALL: Install = Install {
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
    shell: Shell::PowerShellOnWindows,
    off_switches: &[("/hooksConfig/enabled", false)],
    plugin_step,
    ..Install::USUAL
};

fn plugin_step(is_changed: bool, _: &[&Value]) -> Option<&'static str> {
    if is_disabled() == Some(true) {
        return Some("Run `gemini extensions enable contextmanager`; the extension is disabled.");
    }
    is_changed
        .then_some("Trust a project's folder when it asks. Elsewhere it starts no MCP server.")
}

/// Whether the last rule that fits the user's home disables our extension, if there is such a rule.
/// Each rule is a folder, with `!` before it to disable and `*` after it.
fn is_disabled() -> Option<bool> {
    let file = super::home()?.join("extensions/extension-enablement.json");
    let settings = text::parse_json(&fs::read(file).ok()?).ok()?;
    let home = path_key(&Home::user()?);
    let fits = |rule: &&str| contains(&path_key(rule.trim_matches(['!', '*']).as_ref()), &home);
    let rules = settings["contextmanager"]["overrides"].as_array()?;
    Some(rules.iter().filter_map(Value::as_str).rfind(fits)?.starts_with('!'))
}
