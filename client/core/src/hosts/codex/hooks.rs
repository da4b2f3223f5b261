//! Reads Codex's hook payloads and tool calls.

use std::path::PathBuf;

use crate::event::{Body, ToolCall};
use crate::hosts::activity::{self, Action};
use crate::hosts::payload::Payload;
use crate::hosts::transcript::file;
use crate::hosts::{Confidence, claude_code, prompt};
use crate::seat::{self, Seat};

/// The events whose reply can give the model context.
pub const TAKE_CONTEXT: [&str; 4] =
    ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"];

/// Says how sure it is that this host sent a payload.
pub fn detect(payload: &Payload) -> Confidence {
    let is_rollout = payload.transcript_part(0).is_some_and(|name| name.starts_with("rollout-"));
    let possible = !payload.has("timestamp") && payload.has("transcript_path");
    Confidence::of(is_rollout || payload.has("turn_id"), possible)
}

/// Finds the session's home and lock. The environment may be another session's, so no terminal is
/// taken from it.
pub fn seat(payload: &Payload) -> Seat {
    let transcript = PathBuf::from(payload.transcript().unwrap_or_default());
    let sessions = transcript.ancestors().find(|folder| folder.ends_with("sessions"));
    let host_home = sessions.and_then(|folder| Some(folder.parent()?.to_owned()));
    let lock = (host_home.as_ref().zip(payload.session_id()))
        .map(|(home, id)| home.join("thread-writer-locks").join(format!("{id}.lock")))
        .filter(|lock| lock.is_file());
    let transcript = payload.transcript();
    Seat {
        program: seat::on_path(super::HOST.program),
        host_home,
        lock,
        transcript,
        ..Seat::default()
    }
}

/// Turns a hook's payload into an event, if it carries any information. Codex has Claude Code's
/// events and fields, but no event for a failure.
pub fn parse(event: &str, payload: &Payload) -> Option<Body> {
    Some(match claude_code::hooks::parse(event, payload)? {
        Body::ToolEnd(call) => {
            let exit_code = call.exit_code.or_else(|| exit_code(&call, payload));
            let is_error = payload.get(&["tool_response"]).is_some_and(|r| r["isError"] == true);
            let failed = call.failed || is_error || exit_code.is_some_and(|code| code != 0);
            Body::ToolEnd(ToolCall { exit_code, failed, ..call })
        }
        Body::Stop { mut turn, tool_calls } => {
            if let Some(plan) = proposed_plan(payload) {
                turn.response = prompt::with_plan(&turn.response, &plan);
            }
            Body::Stop { turn, tool_calls }
        }
        other => other,
    })
}

/// A plan is left out of the stop hook's reply. The transcript has it among the turn's last items.
fn proposed_plan(payload: &Payload) -> Option<String> {
    let finder = memchr::memmem::Finder::new("\"item_completed\"");
    file::find_last(&payload.transcript()?, |line| {
        finder.find(line)?;
        let line = crate::text::parse_json(line).ok()?;
        let item = &line["payload"]["item"];
        match item["type"].as_str()? {
            "AgentMessage" | "Reasoning" => None,
            kind => Some(item["text"].as_str().filter(|_| kind == "Plan").map(Into::into)),
        }
    })?
}

/// A command's payload has its output alone. The transcript has just been given the rest.
fn exit_code(call: &ToolCall, payload: &Payload) -> Option<i32> {
    if call.tool == "apply_patch" {
        return call.output.lines().next()?.strip_prefix("Exit code: ")?.parse().ok();
    }
    let id = call.call_id.as_deref().filter(|_| call.tool == "Bash")?;
    let quoted = format!("\"{id}\"");
    let finder = memchr::memmem::Finder::new(&quoted);
    file::find_last(&payload.transcript()?, |line| {
        finder.find(line)?;
        let line = crate::text::parse_json(line).ok()?;
        let item = &line["payload"]["item"];
        // Windows has codes that only fit as negative numbers.
        item["exit_code"].as_i64().filter(|_| item["id"] == id).map(|code| code as i32)
    })
}

/// Says what a call to one of this host's tools did. Its `Bash` and `apply_patch` are those of
/// Claude Code and Copilot CLI.
pub fn action(call: &ToolCall) -> Option<Action> {
    match call.tool.as_str() {
        "update_plan" => activity::todo_list(&call.input["plan"], "step"),
        "request_user_input" => {
            let given = activity::answers_in(&call.output)?;
            activity::answers(call, |_, asked| {
                Some(activity::choices(&given[asked["id"].as_str()?]["answers"]))
            })
        }
        _ => None,
    }
}
