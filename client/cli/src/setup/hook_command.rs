//! Rewrites the commands in `plugins/` that start the hook shim, for this machine or for a team.

use ctxmgr_core::hosts::Host;
use ctxmgr_core::hosts::install::{Mechanism, Shell};
use serde_json::{Value, json};

use super::locate::Installation;
use super::quote;

/// How the hooks in `plugins/` start the shim.
const POSIX_SEARCH: &str = r#"PATH="$PATH:$HOME/.local/bin" ctxmgr-hook"#;
const POWERSHELL_SEARCH: &str = r#"$env:PATH += ";$HOME/.local/bin"; & ctxmgr-hook"#;
/// With the braces PowerShell parses it too, and so reaches the `exit 0` that ends it.
const TEAM_SEARCH: &str = r#"PATH="${PATH}:$HOME/.local/bin" ctxmgr-hook"#;

/// Returns the host's hook file with the shim's path on this machine in each hook.
pub fn for_plugin(host: &Host, installation: &Installation, on_windows: bool) -> Value {
    let (shim, home) = (&installation.hook, installation.chosen_home.as_deref());
    let posix = home.map(|home| format!("CONTEXTMANAGER_HOME={} ", quote::posix(home)));
    let posix = posix.unwrap_or_default() + &quote::posix(shim);
    let powershell =
        home.map(|home| format!("$env:CONTEXTMANAGER_HOME = {}; ", quote::powershell(home)));
    let powershell = format!("{}& {}", powershell.unwrap_or_default(), quote::powershell(shim));
    // This stands for the variable where a hook cannot set one.
    let home = home.map(|home| format!("--home={home}"));
    document(host, |command, words| match host.install.shell {
        _ if is_script(host) => without_shell(shim, words, home.as_deref()),
        Shell::EitherOnWindows if on_windows => without_shell(shim, words, home.as_deref()),
        Shell::PowerShellOnWindows if on_windows => ignoring_errors(&powershell, words).into(),
        // Only a bare word is run both after `|` and after `| &`.
        Shell::JoinsPayload if on_windows => {
            let home = home.iter().map(|home| format!(" {}", quote::powershell(home)));
            format!("{} {words}{}", quote::powershell_bare(shim), home.collect::<String>()).into()
        }
        _ if command.contains(POSIX_SEARCH) => command.replacen(POSIX_SEARCH, &posix, 1).into(),
        _ => command.replacen(POWERSHELL_SEARCH, &powershell, 1).into(),
    })
}

fn without_shell(shim: &str, words: &str, home: Option<&str>) -> Value {
    json!({"command": shim, "args": words.split(' ').chain(home).collect::<Vec<_>>()})
}

/// Returns the host's hook file for a team. It names no path, and is silent for a teammate who does
/// not have the shim.
pub fn for_team(host: &Host, on_windows: bool) -> Value {
    let rewrite = |command: &str, words: &str| {
        // The shim takes further words as the file's name, so an event that the plugin also sends
        // is stored once.
        let words = format!("{words} project");
        match (host.install.shell, on_windows) {
            _ if !command.contains(POSIX_SEARCH) => ignoring_errors(POWERSHELL_SEARCH, &words),
            // It is silent already, and its exit code is what wakes the session.
            _ if words.contains(" Wait ") => command.replacen(POSIX_SEARCH, TEAM_SEARCH, 1),
            (Shell::JoinsPayload, true) => format!("ctxmgr-hook {words}"),
            (Shell::JoinsPayload, false) => {
                format!("{{ {TEAM_SEARCH} {words} 2>/dev/null; exit 0; }}")
            }
            // PowerShell's own syntax would make a teammate's bash exit 2, which blocks.
            (Shell::PowerShellOnWindows | Shell::EitherOnWindows, true) => {
                format!("ctxmgr-hook {words}; exit 0")
            }
            _ => format!("{TEAM_SEARCH} {words} 2>/dev/null; exit 0"),
        }
    };
    document(host, |command, words| rewrite(command, words).into())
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
    let command = command.trim_start_matches("try ").trim_start_matches("{ ");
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

fn is_script(host: &Host) -> bool {
    matches!(host.install.mechanism, Mechanism::Script(_))
}

/// Returns the host's hook file with each command rewritten. `rewrite` is given a command and its
/// arguments, and returns a new command or the fields that replace it. A script has no such file,
/// so it gets one that stands for its first call.
fn document(host: &Host, rewrite: impl Fn(&str, &str) -> Value) -> Value {
    fn visit(value: &mut Value, rewrite: &dyn Fn(&str, &str) -> Value) {
        let rewritten =
            |field: &Value| Some(rewrite(field.as_str()?, &arguments(field.as_str()?)?));
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, rewrite)),
            Value::Object(fields) => {
                let mut added = Vec::new();
                for field in fields.values_mut() {
                    match rewritten(field) {
                        Some(Value::Object(several)) => added.extend(several),
                        Some(command) => *field = command,
                        None => visit(field, rewrite),
                    }
                }
                fields.extend(added);
            }
            _ => {}
        }
    }
    let start = json!({"command": format!("{POSIX_SEARCH} {} SessionStart", host.name)});
    let mut document = match is_script(host) {
        true => json!({"hooks": {"SessionStart": [start]}}),
        false => host.install.hooks().json(),
    };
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

#[test]
fn on_windows_each_host_gets_the_form_that_it_can_start() {
    let chosen_home = Some(r"D:\my cm".into());
    let installation = Installation { chosen_home, ..Installation::in_folder(r"C:\Dév O'Test") };
    let hooks = |name| for_plugin(ctxmgr_core::hosts::named(name).unwrap(), &installation, true);
    let stop = &hooks("claude-code")["hooks"]["Stop"][0]["hooks"][0];
    assert_eq!(stop["command"], installation.hook);
    assert_eq!(stop["args"], json!(["claude-code", "Stop", r"--home=D:\my cm"]));
    assert_eq!(
        hooks("cursor")["hooks"]["sessionEnd"][0]["command"],
        r"C:\Dév` O`'Test/ctxmgr-hook cursor sessionEnd '--home=D:\my cm'"
    );
}
