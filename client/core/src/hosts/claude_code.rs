use serde_json::{Value, json};

use super::activity::{Action, Speech, TodoChange, argument};
use super::payload::Payload;
use super::{Host, Reply};
use crate::event::{Body, ToolCall, Turn};

pub static HOST: Host = Host {
    name: "claude-code",
    label: "Claude Code",
    origin: "claude-code-plugin",
    recognises,
    parse,
    reply,
    action,
    spoken_types: &["user", "assistant"],
    speech,
    session_variable: "CLAUDE_CODE_SESSION_ID",
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    call_id_key: Some("claudecode/toolUseId"),
};

fn recognises(payload: &Payload) -> bool {
    payload.get(&["transcript_path"]).is_some() && payload.get(&["timestamp"]).is_none()
}

fn parse(event: &str, payload: &Payload) -> Option<Body> {
    let call = || ToolCall {
        tool: payload.text(&["tool_name"]),
        call_id: payload.string(&["tool_use_id"]),
        input: payload.json(&["tool_input"]),
        ..ToolCall::default()
    };
    Some(match event.to_ascii_lowercase().as_str() {
        "sessionstart" => Body::SessionStart { source: payload.text(&["source"]) },
        "sessionend" => Body::SessionEnd { reason: payload.text(&["reason"]) },
        "userpromptsubmit" => Body::Prompt { text: payload.text(&["prompt"]) },
        "pretooluse" => Body::ToolStart(call()),
        "posttooluse" => Body::ToolEnd(ToolCall { output: output(payload), ..call() }),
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
        "precompact" => Body::PreCompact { turns: Vec::new() },
        "postcompact" => Body::PostCompact { summary: payload.text(&["compact_summary"]) },
        _ => return None,
    })
}

fn output(payload: &Payload) -> String {
    match payload.get(&["tool_response"]) {
        // An edit's result repeats its input and the whole file.
        Some(response) if response.get("structuredPatch").is_some() => String::new(),
        _ => payload.text(&["tool_response"]),
    }
}

fn exit_code(error: &str) -> Option<i32> {
    error.lines().next()?.strip_prefix("Exit code ")?.trim().parse().ok()
}

fn reply(event: &str, reply: &Reply) -> Value {
    const TAKE_CONTEXT: [&str; 5] =
        ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"];
    let event = TAKE_CONTEXT.into_iter().find(|name| name.eq_ignore_ascii_case(event));
    let mut output = json!({});
    if let (Some(event), Some(context)) = (event, &reply.context) {
        output["hookSpecificOutput"] =
            json!({"hookEventName": event, "additionalContext": context});
    }
    if let Some(warning) = &reply.warning {
        output["systemMessage"] = json!(warning);
    }
    output
}

fn action(call: &ToolCall) -> Option<Action> {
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
        "TodoWrite" => {
            let field = |item: &Value, key: &str| item[key].as_str().map(str::to_owned);
            let list =
                call.input["todos"].as_array()?.iter().filter(|item| item["content"].is_string());
            let list = list.map(|item| TodoChange::Set {
                id: field(item, "content"),
                title: field(item, "content"),
                status: field(item, "status"),
            });
            Action::Todos([TodoChange::Remove { id: None }].into_iter().chain(list).collect())
        }
        _ => return None,
    })
}

/// A new task's id is only in the result.
fn created_task(call: &ToolCall) -> Option<String> {
    let id = call.output.split_once("id: ").and_then(|(_, rest)| rest.lines().next());
    id.map(|id| id.trim_matches('"').to_owned()).or_else(|| argument(call, &["subject"]))
}

fn speech(line: &Value) -> Option<Speech> {
    let by_host =
        ["isMeta", "isCompactSummary", "isApiErrorMessage"].iter().any(|key| line[key] == true);
    let content = &line["message"]["content"];
    let blocks = || content.as_array().into_iter().flatten();
    let texts: Vec<&str> =
        content.as_str().into_iter().chain(blocks().filter_map(|b| b["text"].as_str())).collect();
    match line["type"].as_str()? {
        _ if by_host => None,
        _ if blocks()
            .any(|block| block["type"] == "tool_use" || block["type"] == "tool_result") =>
        {
            Some(Speech::Working)
        }
        _ if texts.is_empty() => None,
        "user" => Some(Speech::Prompt(texts.join("\n"))),
        _ => Some(Speech::Reply(texts.join("\n"))),
    }
}
