//! Reads Pi's events and tool calls.

use serde_json::Value;

use super::HOST;
use crate::event::{Body, ToolCall, Turn};
use crate::hosts::activity::{Action, argument};
use crate::hosts::payload::{Payload, readable};
use crate::hosts::transcript::line::text_of;
use crate::hosts::{mail, mcp, prompt};

/// Turns an event's payload into ours, if it carries any information.
pub fn parse(event: &str, payload: &Payload) -> Option<Body> {
    let field = |key| payload.get(&[key]).unwrap_or(&Value::Null);
    let call = || {
        let (tool, call_id) = (payload.text(&["toolName"]), payload.string(&["toolCallId"]));
        let input = payload.json(&["input"]);
        mcp::marked(&HOST, ToolCall { tool, call_id, input, ..ToolCall::default() })
    };
    Some(match event {
        "session_start" => {
            let source = payload.text(&["reason"]);
            Body::SessionStart { source: if source == "new" { "clear".into() } else { source } }
        }
        "session_shutdown" => Body::SessionEnd { reason: payload.text(&["reason"]) },
        "input" => match payload.text(&["text"]) {
            text if field("source") == "extension" && text != mail::NUDGE => {
                Body::Prompt { text: prompt::as_agents(&text) }
            }
            text => Body::Prompt { text },
        },
        "tool_call" => Body::ToolStart(call()),
        "tool_result" => Body::ToolEnd(finished(call(), field("content"), field("isError"))),
        "agent_before_settle" => match field("message") {
            message if message["stopReason"] == "error" => {
                Body::Error { message: readable(&message["errorMessage"]) }
            }
            message => {
                let reply = text_of(&message["content"]).filter(|_| message["role"] == "assistant");
                let turn = Turn { response: reply.unwrap_or_default(), ..Turn::default() };
                Body::Stop { turn, tool_calls: Vec::new() }
            }
        },
        "session_before_compact" => Body::PreCompact { turns: Vec::new() },
        "session_compact" => Body::PostCompact { summary: payload.text(&["summary"]) },
        _ => return None,
    })
}

/// Adds its result to a call. A command's exit code is read from the text, which a transcript has
/// too.
pub fn finished(call: ToolCall, content: &Value, is_error: &Value) -> ToolCall {
    let (output, failed) = (text_of(content).unwrap_or_default(), *is_error == true);
    if call.tool != "bash" {
        return ToolCall { output, failed, ..call };
    }
    let ending = output.rsplit_once("Command exited with code ").filter(|_| failed);
    let ending = ending.and_then(|(rest, code)| Some((rest, code.lines().next()?.parse().ok()?)));
    match ending {
        Some((rest, code)) => {
            ToolCall { output: rest.trim_end().into(), exit_code: Some(code), failed, ..call }
        }
        None => ToolCall { output, exit_code: (!failed).then_some(0), failed, ..call },
    }
}

/// Says what a call to one of this host's tools did.
pub fn action(call: &ToolCall) -> Option<Action> {
    let path = || argument(call, &["path"]);
    Some(match call.tool.as_str() {
        "bash" | "powershell" => Action::Shell(argument(call, &["command"])?),
        "read" => Action::Read(path()?),
        "write" => Action::Write(path()?),
        "edit" => Action::Edit(vec![path()?]),
        _ => return None,
    })
}
