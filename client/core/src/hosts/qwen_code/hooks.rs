//! Reads Qwen Code's hook payloads and tool calls, and writes its replies.

use serde_json::Value;

use super::HOST;
use crate::event::{Body, ToolCall};
use crate::hosts::activity::{self, Action, argument};
use crate::hosts::payload::{Payload, readable};
use crate::hosts::{Confidence, Reply, claude_code, mcp};

/// Says how sure it is that this host sent a payload.
pub fn detect(payload: &Payload) -> Confidence {
    let is_in_chats = payload.transcript_part(1).is_some_and(|folder| folder == "chats");
    Confidence::of(is_in_chats && payload.is_dated() && payload.has("permission_mode"), false)
}

/// Turns a hook's payload into an event, if it carries any information.
pub fn parse(event: &str, payload: &Payload) -> Option<Body> {
    // The transcript has the model's id of a call, and not the host's.
    let call_id = payload.string(&["tool_call_id", "tool_use_id"]);
    let call = || mcp::marked(&HOST, ToolCall { call_id, ..payload.tool_call() });
    Some(match event.to_ascii_lowercase().as_str() {
        // This hook also runs after each tool result, without a prompt.
        "userpromptsubmit" => {
            Body::Prompt { text: payload.string(&["submitted_prompt", "prompt"])? }
        }
        "pretooluse" => Body::ToolStart(call()),
        "posttooluse" => {
            let content = payload.get(&["tool_response"]).and_then(|it| it.get("llmContent"));
            Body::ToolEnd(finished(call(), content.map(readable).unwrap_or_default(), false))
        }
        "posttoolusefailure" => Body::ToolEnd(finished(call(), payload.text(&["error"]), true)),
        _ => return claude_code::hooks::parse(event, payload),
    })
}

/// Adds its result to a call.
pub fn finished(call: ToolCall, output: String, failed: bool) -> ToolCall {
    match call.tool.as_str() {
        "run_shell_command" => match command_result(&output) {
            Some((printed, exit_code)) => {
                let failed = failed || exit_code.is_some_and(|code| code != 0);
                ToolCall { output: printed.to_owned(), exit_code, failed, ..call }
            }
            None => ToolCall { output, failed, ..call },
        },
        // An edit's result repeats the file.
        "write_file" | "edit" if !failed => call,
        _ => ToolCall { output, failed, ..call },
    }
}

/// Returns what a command printed and its exit code, which stand among the host's own lines.
fn command_result(result: &str) -> Option<(&str, Option<i32>)> {
    let (_, rest) = result.split_once("\nDirectory: ")?.1.split_once("\nOutput: ")?;
    let (rest, ending) = rest.rsplit_once("\nExit Code: ")?;
    let printed = rest.strip_suffix("\nError: (none)").unwrap_or(rest);
    Some((if printed == "(empty)" { "" } else { printed }, ending.lines().next()?.parse().ok()))
}

/// Puts a reply in the form that this host reads. It shows a person only a stop hook's message, so
/// a warning goes through the model.
pub fn reply(event: &str, reply: &Reply) -> Value {
    let context = reply.through_model("text")["text"].as_str().map(Into::into);
    let events = ["SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"];
    Reply { context, ..Reply::default() }.hook_specific(event, &events)
}

/// Says what a call to one of this host's tools did. Gemini CLI has the others.
pub fn action(call: &ToolCall) -> Option<Action> {
    match call.tool.as_str() {
        "edit" => Some(Action::Edit(vec![argument(call, &["file_path"])?])),
        "todo_write" => activity::todo_list(&call.input["todos"], "content"),
        _ => None,
    }
}
