//! Reads the events of OpenCode's plugin, and its tool calls.

use serde_json::Value;

use super::HOST;
use crate::event::{Body, ToolCall, Turn};
use crate::hosts::activity::{self, Action, argument};
use crate::hosts::mcp;
use crate::hosts::payload::Payload;
use crate::hosts::transcript::line::text_of;

/// Turns an event's payload into ours, if it carries any information.
pub fn parse(event: &str, payload: &Payload) -> Option<Body> {
    let field = |key| payload.get(&[key]).unwrap_or(&Value::Null);
    let call = || {
        let (tool, call_id) = (payload.text(&["tool"]), payload.string(&["id"]));
        let input = payload.json(&["input"]);
        mcp::marked(&HOST, ToolCall { tool, call_id, input, ..ToolCall::default() })
    };
    let text = || payload.text(&["text"]);
    Some(match event {
        "start" => Body::SessionStart { source: "startup".into() },
        "end" => Body::SessionEnd { reason: "exit".into() },
        "prompt" => Body::Prompt { text: text() },
        "before" => Body::ToolStart(call()),
        "after" => Body::ToolEnd(finished(call(), field("output"), field("exit"), field("error"))),
        "idle" => Body::Stop {
            turn: Turn { response: text(), ..Turn::default() },
            tool_calls: Vec::new(),
        },
        "error" => Body::Error { message: payload.text(&["error"]) },
        "compacting" => Body::PreCompact { turns: Vec::new() },
        "compacted" => Body::PostCompact { summary: text() },
        _ => return None,
    })
}

/// Adds its result to a call. A command that fails has an exit code, and no error.
pub fn finished(call: ToolCall, output: &Value, exit: &Value, error: &Value) -> ToolCall {
    let exit_code = exit.as_i64().and_then(|code| code.try_into().ok());
    let failed = !error.is_null() || exit_code.is_some_and(|code| code != 0);
    let output = text_of(error).or_else(|| text_of(output)).unwrap_or_default();
    ToolCall { output, exit_code, failed, ..call }
}

/// Whether the model is shown the reply to an event. A tool's error has no result to add to.
pub fn hears(body: &Body) -> bool {
    match body {
        Body::ToolStart(_) => false,
        Body::ToolEnd(call) => !call.failed || call.exit_code.is_some(),
        _ => true,
    }
}

/// Says what a call to one of this host's tools did.
pub fn action(call: &ToolCall) -> Option<Action> {
    let path = || argument(call, &["filePath", "path"]);
    Some(match call.tool.as_str() {
        "bash" | "shell" => Action::Shell(argument(call, &["command"])?),
        "read" => Action::Read(path()?),
        "write" => Action::Write(path()?),
        "edit" | "multiedit" => Action::Edit(vec![path()?]),
        "patch" | "apply_patch" => activity::patch(call)?,
        "todowrite" => activity::todo_list(&call.input["todos"], "content")?,
        _ => return None,
    })
}
