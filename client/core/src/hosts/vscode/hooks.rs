//! Reads VS Code's hook payloads and tool calls, and writes its replies.

use serde_json::{Value, json};

use super::HOST;
use crate::event::{Body, ToolCall, Turn};
use crate::hosts::activity::{self, Action, argument};
use crate::hosts::payload::Payload;
use crate::hosts::{Confidence, Reply, mcp};
use crate::text::remove_blocks;

/// Says how sure it is that this host sent a payload.
pub fn detect(payload: &Payload) -> Confidence {
    let is_own = payload.transcript_part(1).is_some_and(|folder| folder == "transcripts")
        || payload.0.get("transcript_path").is_some_and(Value::is_null)
        || payload.has("hookEventName")
        || payload.has("tool_use_id");
    Confidence::of(payload.is_dated() && is_own, payload.is_dated())
}

/// It also reads hook files that have Copilot CLI's names for the events.
fn own_name(event: &str) -> String {
    event.to_ascii_lowercase().replace("submitted", "submit")
}

/// Turns a hook's payload into an event, if it carries any information.
pub fn parse(event: &str, payload: &Payload) -> Option<Body> {
    let call = || mcp::marked(&HOST, payload.tool_call());
    Some(match own_name(event).as_str() {
        "sessionstart" => Body::SessionStart { source: payload.text(&["source"]) },
        "userpromptsubmit" => Body::Prompt { text: payload.text(&["prompt"]) },
        "pretooluse" => Body::ToolStart(call()),
        "posttooluse" => Body::ToolEnd(finished(call(), payload.text(&["tool_response"]))),
        "stop" | "agentstop" | "subagentstop" => {
            Body::Stop { turn: Turn::default(), tool_calls: Vec::new() }
        }
        "precompact" => Body::PreCompact { turns: Vec::new() },
        _ => return None,
    })
}

/// Adds its output to a call. The terminal names the exit code of a failure, if its shell
/// integration has seen one.
pub fn finished(call: ToolCall, mut output: String) -> ToolCall {
    // What hooks have added follows the result.
    for tag in ["PreToolUse-context", "PostToolUse-context"] {
        remove_blocks(&mut output, &format!("\n<{tag}>"), &format!("</{tag}>"));
    }
    let split = || {
        let (before, code) = output.trim_end().rsplit_once("Command exited with code ")?;
        Some((before.trim_end().to_owned(), code.parse::<i32>().ok()?))
    };
    match split().filter(|_| call.tool == "run_in_terminal") {
        Some((output, code)) => {
            ToolCall { output, exit_code: Some(code), failed: code != 0, ..call }
        }
        None => ToolCall { output, ..call },
    }
}

/// Puts a reply in the form that this host reads.
pub fn reply(event: &str, reply: &Reply) -> Value {
    let events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"];
    reply.hook_specific(&own_name(event), &events)
}

/// Makes the stop hook's reply that has the turn go on with this text.
pub fn continue_turn(text: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "Stop", "decision": "block", "reason": text}})
}

/// Says what a call to one of this host's tools did. Its `apply_patch` is Copilot CLI's.
pub fn action(call: &ToolCall) -> Option<Action> {
    let path = || argument(call, &["filePath"]);
    let paths = |key: &str| {
        let items = call.input[key].as_array()?.iter();
        let mut paths: Vec<String> = Vec::new();
        for path in items.filter_map(|item| item.get("filePath").unwrap_or(item).as_str()) {
            if paths.iter().all(|known| known != path) {
                paths.push(path.to_owned());
            }
        }
        (!paths.is_empty()).then_some(paths)
    };
    Some(match call.tool.as_str() {
        "run_in_terminal" => Action::Shell(argument(call, &["command"])?),
        "read_file" => Action::Read(path()?),
        "create_file" => Action::Write(path()?),
        "replace_string_in_file" | "insert_edit_into_file" | "edit_notebook_file" => {
            Action::Edit(vec![path()?])
        }
        "multi_replace_string_in_file" => Action::Edit(paths("replacements")?),
        "editFiles" | "edit_files" => Action::Edit(paths("files")?),
        "manage_todo_list" => activity::todo_list(&call.input["todoList"], "title")?,
        "vscode_askQuestions" | "ask_questions" => {
            let given = activity::answers_in(&call.output)?;
            activity::answers(call, |_, asked| {
                let answer = &given[asked["header"].as_str()?];
                let parts = ["selected", "freeText"].map(|key| activity::choices(&answer[key]));
                Some(parts.join(" ").trim().to_owned())
            })?
        }
        _ => return None,
    })
}

#[test]
fn a_commands_outcome_is_read_among_the_hosts_additions() {
    let ran = |output: &str| {
        finished(ToolCall { tool: "run_in_terminal".into(), ..ToolCall::default() }, output.into())
    };
    let reminded =
        "boom\nCommand exited with code 2\n<PreToolUse-context>\nMind\n</PreToolUse-context>";
    let failed = ran(reminded);
    assert_eq!((failed.exit_code, failed.failed, &*failed.output), (Some(2), true, "boom"));
    let late =
        "Note: Command timed out after 5000ms. The command may still be running.\n\nBuilding";
    assert!(activity::is_unfinished(&ran(late)) && !activity::is_unfinished(&ran("Built")));
}
