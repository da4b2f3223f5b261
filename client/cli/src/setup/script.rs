//! Makes the one file of JavaScript that is a script host's whole plugin.

use ctxmgr_core::hosts::install::{FORWARDER, Source};
use serde_json::{Value, json};

use super::edit::Parsed;
use super::locate::Installation;

const IMPORT: &str = "from \"../shared/forward.js\";";
const DECLARATION: &str = "const INSTALLED = ";

/// Returns the script for this machine, which names our programs by their paths.
pub fn for_plugin(source: &Source, installation: &Installation) -> String {
    let home = installation.chosen_home.as_ref();
    let env = home.map_or(json!({}), |home| json!({"CONTEXTMANAGER_HOME": home}));
    let (hook, server) = (&installation.hook, &installation.ctxmgr);
    bundled(source, &json!({"hook": hook, "server": server, "words": [], "env": env}))
}

/// Returns the script for a project, which names no path and starts no server.
pub fn for_team(source: &Source) -> String {
    bundled(
        source,
        &json!({"hook": "ctxmgr-hook", "server": null, "words": ["project"], "env": {}}),
    )
}

/// Puts the forwarder in the place of its import. A host takes every export for a plugin, so the
/// forwarder's are removed.
fn bundled(source: &Source, installed: &Value) -> String {
    let inlined = |line: &str| match line.starts_with(DECLARATION) {
        true => format!("{DECLARATION}{installed};\n"),
        false => format!("{}\n", line.strip_prefix("export ").unwrap_or(line)),
    };
    let expanded = |line: &str| match line.ends_with(IMPORT) {
        true => FORWARDER.text.lines().map(inlined).collect(),
        false => format!("{line}\n"),
    };
    source.text.lines().map(expanded).collect()
}

fn is_ours(text: &str) -> bool {
    text.contains(DECLARATION) && text.contains("ctxmgr-hook")
}

/// Returns `wanted` as the file's new text. Fails if the file has someone else's script.
pub fn replace(text: &str, wanted: &str) -> Parsed<String> {
    match text.replace("\r\n", "\n") {
        same if same == wanted => Ok(text.into()),
        other if other.is_empty() || is_ours(&other) => Ok(wanted.into()),
        _ => Err("holds another plugin".into()),
    }
}

/// Returns what is left of a file without our script.
pub fn strip(text: &str) -> String {
    if is_ours(text) { String::new() } else { text.into() }
}
