//! Copilot CLI has two dialects: its own, and one for hook files in Claude Code's format.

use std::path::PathBuf;

use serde_json::Value;

use super::activity::{self, Action, argument};
use super::interruption::Interruption;
use super::mail::Mailbox;
use super::mcp::Client;
use super::payload::{Payload, readable};
use super::prompt::Addressee;
use super::transcript::{Format, Speech};
use super::{Habits, Host, Likeness, Notices, delegation, todo_sql, variable};
use crate::Home;
use crate::event::{Body, ToolCall, Turn};
use crate::seat::Seat;

pub static HOST: Host = Host {
    name: "copilot-cli",
    label: "Copilot CLI",
    origin: "copilot-cli-plugin",
    likeness,
    parse,
    reply: |_, reply| reply.through_model("additionalContext"),
    action,
    framing: &super::prompt::copilot::FRAMING,
    project_variable: Some("COPILOT_PROJECT_DIR"),
    transcript: TRANSCRIPT,
    annals: &super::annals::copilot::ANNALS,
    mcp: Client {
        names: &["copilot-cli"],
        session_variable: Some("COPILOT_AGENT_SESSION_ID"),
        ..Client::PLAIN
    },
    habits: Habits {
        notices: Notices::ProgressLine,
        mailbox: Mailbox {
            seat: |payload| Seat { transcript: transcript_of(payload), ..Seat::in_terminal() },
            interruption: Some(Interruption {
                sign: "\"abort\"",
                is_line: |line| line["type"] == "abort" && line["agentId"].is_null(),
            }),
            ..Mailbox::IN_TERMINAL
        },
        ..Habits::USUAL
    },
};

pub const TRANSCRIPT: Format =
    Format { spoken_types: &["user.message", "assistant.message"], speech, compaction_sign: None };

/// Its start and prompt hooks do not name the transcript.
fn transcript_of(payload: &Payload) -> Option<String> {
    let home = variable("COPILOT_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(Home::user()?.join(".copilot")))?;
    let file = home.join("session-state").join(payload.session_id()?).join("events.jsonl");
    file.into_os_string().into_string().ok()
}

/// Some of its payloads in Claude Code's format differ from VS Code's in nothing.
fn likeness(payload: &Payload) -> Likeness {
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
    Likeness::of(possible && is_own(), possible)
}

fn parse(event: &str, payload: &Payload) -> Option<Body> {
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

/// A failed command is reported as a success whose text ends with the exit code.
pub(super) fn split_exit_code(text: &str) -> (&str, Option<i32>) {
    let split = || {
        let (output, trailer) = text.trim_end().strip_suffix('>')?.rsplit_once('<')?;
        Some((output.trim_end(), trailer.rsplit_once(" with exit code ")?.1.parse().ok()?))
    };
    split().map_or((text, None), |(output, code)| (output, Some(code)))
}

fn action(call: &ToolCall) -> Option<Action> {
    let path = || argument(call, &["path"]);
    Some(match call.tool.as_str() {
        "bash" | "powershell" => Action::Shell(argument(call, &["command"])?),
        "view" => Action::Read(path()?),
        "create" => Action::Write(path()?),
        "edit" => Action::Edit(vec![path()?]),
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

fn speech(line: &Value) -> Option<Speech> {
    let text = readable(&line["data"]["content"]);
    let mut requests = line["data"]["toolRequests"].as_array().into_iter().flatten();
    match line["type"].as_str()? {
        // On autopilot the last word comes with a call that ends the turn.
        _ if requests.any(|request| request["name"] != "task_complete") => Some(Speech::Working),
        _ if text.is_empty() => None,
        "user.message" => Some(Speech::Prompt(text)),
        _ => Some(Speech::Reply(text)),
    }
}

/// The signs of the prompts that a message's calls give to subagents.
pub(super) fn subagent_tasks(line: &Value) -> Vec<String> {
    let requests = line["data"]["toolRequests"].as_array().into_iter().flatten();
    requests.filter_map(|request| subagent_task(&request["name"], &request["arguments"])).collect()
}

pub(super) fn subagent_task(tool: &Value, arguments: &Value) -> Option<String> {
    // `argument` also reads JSON that is inside a string.
    let call = ToolCall { tool: readable(tool), input: arguments.clone(), ..ToolCall::default() };
    let (addressee, prompt) = (HOST.framing.written)(&call)?;
    (addressee == Addressee::Subagent).then(|| delegation::sign(&prompt))
}
