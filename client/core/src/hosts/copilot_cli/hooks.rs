//! Reads Copilot CLI's hook payloads and tool calls. Payloads come in two forms: its own, and one
//! for hook files in Claude Code's format.

use serde_json::Value;

use super::todo_sql;
use crate::event::{Body, ToolCall, Turn};
use crate::hosts::activity::{self, Action, argument};
use crate::hosts::payload::{Payload, readable};
use crate::hosts::{Confidence, variable};

/// Returns the path of a session's transcript, which its start and prompt hooks do not name.
pub fn transcript_of(payload: &Payload) -> Option<String> {
    let folder = super::home()?.join("session-state").join(payload.session_id()?);
    folder.join("events.jsonl").into_os_string().into_string().ok()
}

/// Says how sure it is that this host sent a payload. Some of its payloads in Claude Code's format
/// differ from VS Code's in nothing.
pub fn detect(payload: &Payload) -> Confidence {
    const OWN_KEYS: [&str; 4] = ["toolName", "tool_result", "initial_prompt", "parent_agent_id"];
    let transcript = payload.transcript_part(0);
    let possible =
        payload.has("timestamp") && transcript.as_ref().is_none_or(|name| name == "events.jsonl");
    let is_own = || {
        !payload.is_dated()
            || transcript.is_some()
            || OWN_KEYS.iter().any(|key| payload.has(key))
            || (variable("COPILOT_CLI").is_some() && !payload.has("tool_use_id"))
    };
    Confidence::of(possible && is_own(), possible)
}

/// Turns a hook's payload into an event, if it carries any information.
pub fn parse(event: &str, payload: &Payload) -> Option<Body> {
    let call = || ToolCall {
        tool: payload.text(&["toolName", "tool_name"]),
        input: payload.json(&["toolArgs", "tool_input"]),
        ..ToolCall::default()
    };
    Some(match event.to_ascii_lowercase().as_str() {
        "sessionstart" => Body::SessionStart { source: payload.text(&["source"]) },
        "sessionend" => Body::SessionEnd { reason: payload.text(&["reason"]) },
        "userpromptsubmitted" | "userpromptsubmit" => {
            Body::Prompt { text: payload.text(&["prompt"]) }
        }
        "pretooluse" => Body::ToolStart(call()),
        "posttooluse" => Body::ToolEnd(finished(call(), payload)),
        "posttoolusefailure" => {
            Body::ToolEnd(ToolCall { output: payload.text(&["error"]), failed: true, ..call() })
        }
        // The subagent's own stop event follows, and has the reply.
        "agentstop" | "stop" if payload.subagent().is_some() => return None,
        "agentstop" | "stop" | "subagentstop" => Body::Stop {
            turn: Turn {
                response: payload.text(&["response", "last_assistant_message"]),
                ..Turn::default()
            },
            tool_calls: Vec::new(),
        },
        "erroroccurred" => {
            let error = payload.get(&["error"]).unwrap_or(&Value::Null);
            Body::Error { message: readable(error.get("message").unwrap_or(error)) }
        }
        // `permissionRequest` also fires when no dialog opens.
        "notification" => payload.notification()?,
        "precompact" => Body::PreCompact { turns: Vec::new() },
        _ => return None,
    })
}

fn finished(call: ToolCall, payload: &Payload) -> ToolCall {
    let result = match payload.get(&["toolResult", "tool_result"]) {
        Some(Value::Object(fields)) => Payload(fields.clone()),
        other => return ToolCall { output: other.map(readable).unwrap_or_default(), ..call },
    };
    let text = result.text(&["textResultForLlm", "text_result_for_llm"]);
    let (output, exit_code) = split_exit_code(&text);
    let refused = result.string(&["resultType", "result_type"]).is_some_and(|t| t != "success");
    let failed = refused || exit_code.is_some_and(|code| code != 0);
    ToolCall { output: output.to_owned(), exit_code, failed, ..call }
}

/// Splits the exit code from a command's output. A failed command is reported as a success whose
/// text ends with the code.
pub fn split_exit_code(text: &str) -> (&str, Option<i32>) {
    let split = || {
        let (output, trailer) = text.trim_end().strip_suffix('>')?.rsplit_once('<')?;
        Some((output.trim_end(), trailer.rsplit_once(" with exit code ")?.1.parse().ok()?))
    };
    split().map_or((text, None), |(output, code)| (output, Some(code)))
}

/// Says what a call to one of this host's tools did.
pub fn action(call: &ToolCall) -> Option<Action> {
    let path = || argument(call, &["path"]);
    Some(match call.tool.as_str() {
        "bash" | "powershell" => Action::Shell(argument(call, &["command"])?),
        "view" => Action::Read(path()?),
        "create" => Action::Write(path()?),
        "edit" => Action::Edit(vec![path()?]),
        // Some models are given the three above as one tool.
        "str_replace_editor" => match argument(call, &["command"])?.as_str() {
            "view" => Action::Read(path()?),
            "create" => Action::Write(path()?),
            _ => Action::Edit(vec![path()?]),
        },
        // In Claude Code's format a patch is called an edit.
        "apply_patch" | "Edit" => activity::patch(call)?,
        "sql" => Action::Todos(
            Some(todo_sql::changes(&argument(call, &["query"])?)).filter(|c| !c.is_empty())?,
        ),
        "exit_plan_mode" if call.output.starts_with("Plan approved!") => {
            activity::plan(call, "summary")?
        }
        "ask_user" | "AskUserQuestion" => {
            let labels = ["User selected:", "User responded:"];
            let answer = labels.iter().find_map(|label| call.output.strip_prefix(label))?;
            let question = argument(call, &["question", "message"])?;
            Action::Answers(vec![(question, answer.trim().to_owned())])
        }
        _ => return None,
    })
}
