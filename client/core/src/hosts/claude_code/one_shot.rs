//! Asks Claude Code one question with `claude -p`.

use std::process::Command;

use serde_json::Value;

use crate::Result;
use crate::hosts::one_shot::{ANTHROPIC_USAGE, Call, OneShot, ROLE, Response, parsed, sum};
use crate::process::Finished;

/// The steps of the call.
pub static CALL: OneShot = OneShot { queries: Vec::new, prepare, read, clean_up: |_| {} };

fn prepare(command: &mut Command, call: &Call, _: &[Vec<Value>]) -> Result<()> {
    command.args(["-p", "--safe-mode", "--strict-mcp-config", "--tools", ""]);
    command.args(["--no-session-persistence", "--system-prompt", ROLE, "--output-format", "json"]);
    command.env("CLAUDE_CODE_MAX_OUTPUT_TOKENS", call.output_tokens.to_string());
    command.env("CLAUDE_CODE_MAX_RETRIES", call.retries.to_string());
    Ok(())
}

fn read(ran: &Finished, _: &Call) -> Response {
    let printed = parsed(&ran.stdout);
    // With the user's `verbose` setting it prints every message.
    let result = printed.as_array().and_then(|messages| messages.last()).unwrap_or(&printed);
    let text = result["result"].as_str().map(String::from);
    Response {
        answer: text.clone().filter(|_| result["is_error"] != true),
        error: text,
        tokens: sum(&result["usage"], &ANTHROPIC_USAGE),
    }
}
