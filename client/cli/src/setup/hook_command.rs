//! Rewrites the commands in `plugins/` that start the hook shim, for this machine or for a team.

use ctxmgr_core::hosts::Host;
use serde_json::Value;

use super::locate::Installation;
use super::quote;

/// How the hooks in `plugins/` start the shim.
const POSIX_SEARCH: &str = r#"PATH="$PATH:$HOME/.local/bin" ctxmgr-hook"#;
const POWERSHELL_SEARCH: &str = r#"$env:PATH += ";$HOME/.local/bin"; & ctxmgr-hook"#;
/// With the braces PowerShell parses it too, and so reaches the `exit 0` that ends it.
const TEAM_SEARCH: &str = r#"PATH="${PATH}:$HOME/.local/bin" ctxmgr-hook"#;

/// Rewrites a command to name the shim by its path on this machine.
pub fn for_plugin(command: &str, host: &Host, installation: &Installation) -> String {
    let (shim, home) = (&installation.hook, installation.chosen_home.as_deref());
    let posix = home.map(|home| format!("CONTEXTMANAGER_HOME={} ", quote::posix(home)));
    let posix = posix.unwrap_or_default() + &quote::posix(shim);
    let powershell =
        home.map(|home| format!("$env:CONTEXTMANAGER_HOME = {}; ", quote::powershell(home)));
    let powershell = format!("{}& {}", powershell.unwrap_or_default(), quote::powershell(shim));
    match arguments(command) {
        Some(words) if cfg!(windows) && host.install.powershell_runs_command => {
            ignoring_errors(&powershell, &words)
        }
        _ if command.starts_with(POSIX_SEARCH) => command.replacen(POSIX_SEARCH, &posix, 1),
        _ => command.replacen(POWERSHELL_SEARCH, &powershell, 1),
    }
}

/// Rewrites a command to name no path, and to be silent for a teammate who does not have the shim.
pub fn for_team(command: &str, host: &Host) -> String {
    let Some(words) = arguments(command) else { return command.into() };
    // The shim takes further words as the file's name, so an event that the plugin also sends
    // is stored once.
    let words = format!("{words} project");
    if !command.starts_with(POSIX_SEARCH) {
        ignoring_errors(POWERSHELL_SEARCH, &words)
    } else if words.contains(" Wait ") {
        // It is silent already, and its exit code is what wakes the session.
        command.replacen(POSIX_SEARCH, TEAM_SEARCH, 1)
    } else if cfg!(windows) && host.install.powershell_runs_command {
        // PowerShell's own syntax would make a teammate's bash exit 2, which blocks.
        format!("ctxmgr-hook {words}; exit 0")
    } else {
        format!("{TEAM_SEARCH} {words} 2>/dev/null; exit 0")
    }
}

fn ignoring_errors(start: &str, words: &str) -> String {
    format!("try {{ {start} {words} }} catch {{ }}; exit 0")
}

/// Returns the host and the event in a command of `plugins/`.
fn arguments(command: &str) -> Option<String> {
    let (_, rest) =
        command.split_once(POSIX_SEARCH).or_else(|| command.split_once(POWERSHELL_SEARCH))?;
    Some(rest.split_whitespace().take(2).collect::<Vec<_>>().join(" "))
}

/// Whether setup wrote a command. A user's own script may call the shim too, so only the command's
/// start counts.
pub fn is_ours(command: &str) -> bool {
    let command = command.trim_start_matches("try { ");
    [TEAM_SEARCH, POSIX_SEARCH, POWERSHELL_SEARCH, "ctxmgr-hook "]
        .iter()
        .any(|start| command.starts_with(start))
}

/// Whether it runs a capture script of the ContextManager extension for VS Code.
pub fn is_legacy_capture(command: &str) -> bool {
    let command = command.to_lowercase();
    let mut names = command.split(['/', '\\']).filter(|name| !name.is_empty());
    names.any(|name| name == ".contextmanager")
        && names.next() == Some("scripts")
        && names.any(|name| name.starts_with("capture."))
}

/// Returns every string in a hook file, at any depth.
pub fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

/// Returns the host's hook file with each command rewritten.
pub fn document(host: &Host, rewrite: impl Fn(&str) -> String) -> Value {
    fn visit(value: &mut Value, rewrite: &dyn Fn(&str) -> String) {
        match value {
            Value::String(command) => *command = rewrite(command),
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, rewrite)),
            Value::Object(fields) => fields.values_mut().for_each(|field| visit(field, rewrite)),
            _ => {}
        }
    }
    let mut document = host.install.hooks().json();
    visit(&mut document, &rewrite);
    document
}

#[test]
fn the_old_tools_scripts_are_told_from_a_users_own() {
    for command in [
        r#"bash "/home/dév/.contextmanager/scripts/copilot-cli/capture.sh""#,
        r#"powershell -File "C:\\Users\\Dev\\.ContextManager\\scripts\\capture.ps1""#,
    ] {
        assert!(is_legacy_capture(command), "{command}");
    }
    for command in ["./scripts/capture.sh", "~/.contextmanager/scripts/mine.sh"] {
        assert!(!is_legacy_capture(command), "{command}");
    }
    assert!(!is_ours("make lint; ctxmgr-hook claude-code Stop"));
}
