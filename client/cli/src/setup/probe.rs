//! Runs a host's session-start hook as that host would, to see that it reaches the daemon.

use std::process::Command;

use ctxmgr_core::api::{Caller, GetStatus, PROBE_SESSION, probe_answer};
use ctxmgr_core::{Client, Error, ErrorKind, Home, Result, process, text};
use serde_json::json;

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
    // Where a hook has two commands, PowerShell's is the last.
    let mut lines = texts(entries).into_iter().filter(|line| line.contains("ctxmgr-hook"));
    let line = if cfg!(windows) { lines.next_back() } else { lines.next() }.unwrap_or_default();

    let mut shell = shell_for(line, plan.host.install.powershell_runs_command);
    shell.arg(line).env_remove("CONTEXTMANAGER_DISABLE");
    let payload = json!({"session_id": PROBE_SESSION}).to_string();
    let said = match process::finish_with_input(&mut shell, &payload, program::TIME_LIMIT) {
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

fn shell_for(line: &str, powershell_runs_command: bool) -> Command {
    let (program, options): (_, &[&str]) = if !cfg!(windows) {
        ("/bin/sh", &["-c"])
    } else if powershell_runs_command || line.starts_with("try {") {
        ("powershell", &["-NoProfile", "-NonInteractive", "-Command"])
    } else {
        // Claude Code uses the bash of Git for Windows, which git finds for an alias.
        ("git", &["-c", "alias.shell=!sh -c", "shell"])
    };
    let mut shell = Command::new(program);
    shell.args(options);
    shell
}
