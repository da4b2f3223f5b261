//! Reads Cursor's hook payloads and tool calls, and writes its replies. Every payload has the
//! user's email, so only named fields are ever taken from one.

use serde_json::{Value, json};

use super::HOST;
use crate::event::{Body, ToolCall, Turn};
use crate::hosts::activity::{Action, argument};
use crate::hosts::payload::{Payload, readable};
use crate::hosts::transcript::turns::MessageLine;
use crate::hosts::transcript::{Message, file};
use crate::hosts::{Confidence, Reply, mcp};

/// Stands for the tool in an `afterFileEdit`, which names none.
const FILE_EDIT: &str = "FileEdit";

/// Says how sure it is that this host sent a payload.
pub fn detect(payload: &Payload) -> Confidence {
    let keys = ["cursor_version", "conversation_id", "workspace_roots"];
    Confidence::of(keys.iter().any(|key| payload.has(key)), false)
}

/// Whether the model is shown the reply to this event.
pub fn hears(body: &Body) -> bool {
    match body {
        Body::SessionStart { .. } => true,
        Body::ToolEnd(call) => call.tool != FILE_EDIT,
        _ => false,
    }
}

/// Turns a hook's payload into an event, if it carries any information.
pub fn parse(event: &str, payload: &Payload) -> Option<Body> {
    let call = || mcp::marked(&HOST, payload.tool_call());
    let stop = |prompt, response: String| {
        let turn = Some(Turn { prompt, response }).filter(|turn| !turn.response.is_empty())?;
        Some(Body::Stop { turn, tool_calls: Vec::new() })
    };
    Some(match event.to_ascii_lowercase().as_str() {
        "sessionstart" => Body::SessionStart { source: "new".to_owned() },
        "sessionend" => Body::SessionEnd { reason: payload.text(&["reason"]) },
        "beforesubmitprompt" | "userpromptsubmit" => {
            Body::Prompt { text: payload.text(&["prompt"]) }
        }
        "pretooluse" => Body::ToolStart(call()),
        "posttooluse" => Body::ToolEnd(finished(call(), payload.json(&["tool_output"]))),
        // A call that was refused or interrupted says nothing about the code.
        "posttoolusefailure"
            if payload.get(&["is_interrupt"]).is_some_and(|is| is == true)
                || payload.text(&["failure_type"]) == "permission_denied" =>
        {
            return None;
        }
        "posttoolusefailure" => {
            let output = payload.text(&["error_message"]);
            Body::ToolEnd(ToolCall { output, failed: true, ..call() })
        }
        "afterfileedit" => {
            let (path, edits) = (payload.string(&["file_path"])?, payload.json(&["edits"]));
            let input = json!({"file_path": path, "edits": edits});
            Body::ToolEnd(ToolCall { tool: FILE_EDIT.to_owned(), input, ..ToolCall::default() })
        }
        "afteragentresponse" => stop(String::new(), payload.text(&["text"]))?,
        "stop" => match payload.text(&["status"]).as_str() {
            "error" => Body::Error { message: "The turn ended with an error.".to_owned() },
            "aborted" => return None,
            // Claude Code's hook file has no `afterAgentResponse`.
            _ => stop(String::new(), last_reply(payload)?)?,
        },
        "subagentstop" => stop(payload.text(&["task"]), payload.text(&["summary"]))?,
        "precompact" => Body::PreCompact { turns: Vec::new() },
        _ => return None,
    })
}

fn finished(call: ToolCall, mut result: Value) -> ToolCall {
    let mut take = |key| result.as_object_mut()?.shift_remove(key);
    let exit_code = take("exitCode").and_then(|code| code.as_i64()).map(|code| code as i32);
    let output = take("output").filter(|_| call.tool == "Shell");
    let failed = exit_code.is_some_and(|code| code != 0) || result["isError"] == true;
    ToolCall { output: readable(output.as_ref().unwrap_or(&result)), exit_code, failed, ..call }
}

fn last_reply(payload: &Payload) -> Option<String> {
    match file::find_last(&payload.transcript()?, MessageLine::parse)?.message {
        Message::Reply(text) => Some(text),
        _ => None,
    }
}

/// Puts a reply in the form that this host reads. Any other event gets `{}`, which gives no verdict
/// where one is asked for.
pub fn reply(event: &str, reply: &Reply) -> Value {
    let events = ["sessionStart", "postToolUse", "postToolUseFailure"];
    if events.iter().any(|name| name.eq_ignore_ascii_case(event)) {
        return reply.through_model("additional_context");
    }
    json!({})
}

/// Says what a call to one of this host's tools did. Its `Read`, `Write` and `TodoWrite` are Claude
/// Code's.
pub fn action(call: &ToolCall) -> Option<Action> {
    Some(match call.tool.as_str() {
        "Shell" => Action::Shell(argument(call, &["command"])?),
        FILE_EDIT | "StrReplace" | "Delete" => {
            Action::Edit(vec![argument(call, &["file_path", "path"])?])
        }
        _ => return None,
    })
}
