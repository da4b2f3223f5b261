//! Reads Claude Code's hook payloads and tool calls.

use serde_json::{Value, json};

use crate::event::{Awaited, Body, ToolCall, Turn};
use crate::hosts::Confidence;
use crate::hosts::activity::{self, Action, TodoChange, argument};
use crate::hosts::payload::{Payload, readable};

/// The events whose reply can give the model context.
pub const TAKE_CONTEXT: [&str; 5] =
    ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"];

/// Says how sure it is that this host sent a payload.
pub fn detect(payload: &Payload) -> Confidence {
    let possible = payload.has("transcript_path") && !payload.has("timestamp");
    let is_own = payload.has("prompt_id")
        || payload.transcript_part(2).is_some_and(|folder| folder == "projects");
    Confidence::of(possible && is_own, possible)
}

/// Turns a hook's payload into an event, if it carries any information.
pub fn parse(event: &str, payload: &Payload) -> Option<Body> {
    let call = || payload.tool_call();
    Some(match event.to_ascii_lowercase().as_str() {
        "sessionstart" => Body::SessionStart { source: payload.text(&["source"]) },
        "sessionend" => Body::SessionEnd { reason: payload.text(&["reason"]) },
        "userpromptsubmit" => Body::Prompt { text: payload.text(&["prompt"]) },
        "pretooluse" => Body::ToolStart(call()),
        "posttooluse" => Body::ToolEnd(succeeded(
            call(),
            payload.get(&["tool_response"]).unwrap_or(&Value::Null),
        )),
        "posttoolusefailure" => {
            let output = payload.text(&["error"]);
            let exit_code = exit_code(&output);
            Body::ToolEnd(ToolCall { output, exit_code, failed: true, ..call() })
        }
        // Compaction runs as a subagent without a type.
        "subagentstop" if payload.get(&["agent_type"]).is_some_and(|kind| kind == "") => {
            return None;
        }
        "stop" | "subagentstop" => Body::Stop {
            turn: Turn { response: payload.text(&["last_assistant_message"]), ..Turn::default() },
            tool_calls: Vec::new(),
        },
        "stopfailure" => {
            Body::Error { message: payload.text(&["last_assistant_message", "error"]) }
        }
        "permissionrequest" => Body::Waiting { on: Awaited::Approval },
        "notification" => payload.notification()?,
        "precompact" => Body::PreCompact { turns: Vec::new() },
        "postcompact" => Body::PostCompact { summary: payload.text(&["compact_summary"]) },
        _ => return None,
    })
}

/// Makes the reply that denies a call.
pub fn deny(reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }})
}

/// Adds a result to a call. What the person decided goes in the input, where it stays structured.
pub fn succeeded(call: ToolCall, response: &Value) -> ToolCall {
    match call.tool.as_str() {
        // The person may have edited the plan before accepting it.
        "ExitPlanMode" if response["plan"].is_string() => {
            ToolCall { input: json!({"plan": response["plan"]}), ..call }
        }
        "AskUserQuestion" if response["answers"].is_object() => {
            let (questions, answers) = (&call.input["questions"], &response["answers"]);
            ToolCall { input: json!({"questions": questions, "answers": answers}), ..call }
        }
        // An edit's result repeats its input and the whole file.
        _ if response.get("structuredPatch").is_some() => call,
        _ => ToolCall { output: readable(response), ..call },
    }
}

/// Reads the exit code from the error of a failed command.
pub fn exit_code(error: &str) -> Option<i32> {
    error.lines().next()?.strip_prefix("Exit code ")?.trim().parse().ok()
}

/// Says what a call to one of this host's tools did.
pub fn action(call: &ToolCall) -> Option<Action> {
    let path = || argument(call, &["file_path", "notebook_path", "path"]);
    let todo = |id| TodoChange::Set {
        id,
        title: argument(call, &["subject"]),
        status: argument(call, &["status"]),
    };
    Some(match call.tool.as_str() {
        "Bash" | "PowerShell" => Action::Shell(argument(call, &["command"])?),
        "Read" => Action::Read(path()?),
        "Write" => Action::Write(path()?),
        "Edit" | "MultiEdit" | "NotebookEdit" => Action::Edit(vec![path()?]),
        "TaskCreate" => Action::Todos(vec![todo(Some(created_task(call)?))]),
        "TaskUpdate" => Action::Todos(vec![todo(Some(argument(call, &["taskId"])?))]),
        // Cursor's can change some todos and leave the others.
        "TodoWrite" if call.input["merge"].is_boolean() => todos_by_id(&call.input)?,
        "TodoWrite" => activity::todo_list(&call.input["todos"], "content")?,
        "ExitPlanMode" => activity::plan(call, "plan")?,
        "AskUserQuestion" => activity::answers(call, |_, asked| {
            Some(activity::choices(&call.input["answers"][asked["question"].as_str()?]))
        })?,
        _ => return None,
    })
}

fn todos_by_id(input: &Value) -> Option<Action> {
    let field = |item: &Value, key: &str| item[key].as_str().map(str::to_owned);
    let changes = input["todos"].as_array()?.iter().filter_map(|item| {
        let (title, status) = (field(item, "content"), field(item, "status"));
        Some(TodoChange::Set { id: Some(field(item, "id").or(title.clone())?), title, status })
    });
    let reset = (input["merge"] == false).then_some(TodoChange::Remove { id: None });
    Some(Action::Todos(reset.into_iter().chain(changes).collect()))
}

/// A new task's id is only in the result.
fn created_task(call: &ToolCall) -> Option<String> {
    let id = call.output.split_once("id: ").and_then(|(_, rest)| rest.lines().next());
    id.map(|id| id.trim_matches('"').to_owned()).or_else(|| argument(call, &["subject"]))
}
