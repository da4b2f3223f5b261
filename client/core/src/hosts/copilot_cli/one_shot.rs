//! Asks Copilot CLI one question with `copilot -s`.

use std::process::Command;

use serde_json::{Map, Value};

use crate::Result;
use crate::hosts::one_shot::{self, Call, OneShot, Response, parsed, sum_of_models};
use crate::process::Finished;

/// The steps of the call.
pub static CALL: OneShot = OneShot { queries: Vec::new, prepare, read, clean_up: |_| {} };

/// In its own home it would start the user's hooks and MCP servers, and index the session. So it
/// gets a fresh one, with the entries that say who is signed in.
fn prepare(command: &mut Command, call: &Call, _: &[Vec<Value>]) -> Result<()> {
    let config = one_shot::read(&super::home().unwrap_or_default().join("config.json"));
    let config: String =
        config.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let mut login: Map<String, Value> = serde_json::from_str(&config).unwrap_or_default();
    login.retain(|name, _| {
        let name = name.replace('_', "").to_lowercase();
        name.contains("loggedin") || name.contains("token")
    });
    call.write("copilot/config.json", Value::from(login).to_string())?;
    command.env("COPILOT_HOME", call.folder.join("copilot"));
    command.args(["-s", "--available-tools=none", "--disable-builtin-mcps"]);
    command.args(["--no-custom-instructions", "--no-auto-update", "--no-remote-export"]);
    command.arg("--usage-output-file").arg(call.folder.join("usage.json"));
    Ok(())
}

fn read(ran: &Finished, call: &Call) -> Response {
    let usage = parsed(&one_shot::read(&call.folder.join("usage.json")));
    let tokens = sum_of_models(&usage["modelMetrics"], "usage", &["inputTokens", "outputTokens"]);
    Response { answer: Some(ran.stdout.clone()), error: None, tokens }
}
