use serde_json::{Value, json};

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
