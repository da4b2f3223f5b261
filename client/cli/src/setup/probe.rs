//! Runs a host's session-start hook as that host would, to see that it reaches the daemon.

use std::process::Command;

use ctxmgr_core::api::{Caller, GetStatus, PROBE_SESSION, probe_answer};
use ctxmgr_core::hosts::install::Shell;
use ctxmgr_core::{Client, Error, ErrorKind, Home, Result, process, text};
use serde_json::{Value, json};

use super::hook_command::texts;
use super::plan::Plan;
use super::program;

/// Fails, with what the hook printed, unless its answer comes from the running daemon.
pub fn hook_reaches_daemon(plan: &Plan, home: &Home) -> Result<()> {
    let daemon = Client::new(home.clone()).run(&Caller::default(), &GetStatus {})?.pid;
    let mut events = plan.hooks["hooks"].as_object().into_iter().flatten();
    let (event, entries) = events
        .find(|(event, _)| event.eq_ignore_ascii_case("SessionStart"))
        .ok_or_else(|| Error::internal("the plugin has no session-start hook"))?;
    let payload = json!({"session_id": PROBE_SESSION}).to_string();
    let (mut shell, payload) = launch(entries, plan.host.install.shell, &payload);
    shell.env_remove("CONTEXTMANAGER_DISABLE");
    let said = match process::finish_with_input(&mut shell, payload, program::TIME_LIMIT) {
        Ok(ran) if ran.stdout.contains(&probe_answer(daemon)) => return Ok(()),
        Ok(ran) => ran.stderr + &ran.stdout,
        Err(error) => error.to_string(),
    };
    let what = format!("the {event} hook for {} did not reach the daemon", plan.host.label);
    Err(match said.trim() {
        "" => Error::not_found(
            format!("{what}: ctxmgr-hook is neither on PATH nor in ~/.local/bin"),
            "Add its folder to PATH, then run this again.",
        ),
        said => Error::new(
            ErrorKind::Config,
            format!("{what}: {}", text::one_line(said, 500)),
            "Install all three binaries with install.sh, then run this again.",
        ),
    })
}

/// Returns the command that starts an event's first hook, and what is left for its input.
fn launch<'a>(entries: &Value, shell: Shell, payload: &'a str) -> (Command, &'a str) {
    let hook = entries[0]["hooks"].get(0).unwrap_or(&entries[0]);
    if let (Some(program), Some(arguments)) = (hook["command"].as_str(), hook.get("args")) {
        let mut command = Command::new(program);
        command.args(texts(arguments));
        return (command, payload);
    }
    // Where a hook has two commands, PowerShell's is the last.
    let mut lines = texts(hook).into_iter().filter(|line| line.contains("ctxmgr-hook"));
    let line = if cfg!(windows) { lines.next_back() } else { lines.next() }.unwrap_or_default();
    let (line, input) = match shell {
        Shell::JoinsPayload if cfg!(windows) => (format!("@'\n{payload}\n'@ | & {line}"), ""),
        Shell::JoinsPayload => (format!("{line} <<'END'\n{payload}\nEND"), ""),
        _ => (line.to_owned(), payload),
    };
    let (program, options): (_, &[&str]) = match cfg!(windows) {
        true => ("powershell", &["-NoProfile", "-NonInteractive", "-Command"]),
        false => ("/bin/sh", &["-c"]),
    };
    let mut command = Command::new(program);
    command.args(options).arg(line);
    (command, input)
}
