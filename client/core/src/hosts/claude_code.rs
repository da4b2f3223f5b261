use serde_json::{Value, json};

use super::activity::{self, Action, TodoChange, argument};
use super::interruption::Interruption;
use super::mail::Mailbox;
use super::mcp::{Client, meta_text};
use super::payload::{Payload, readable};
use super::transcript::{self, Format, Speech};
use super::{Habits, Host, Likeness};
use crate::event::{Awaited, Body, ToolCall, Turn};

pub static HOST: Host = Host {
    name: "claude-code",
    label: "Claude Code",
    origin: "claude-code-plugin",
    likeness,
    parse,
    reply: |event, reply| reply.hook_specific(event, &TAKE_CONTEXT),
    action,
    framing: &super::prompt::claude_code::FRAMING,
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    transcript: Format { spoken_types: &["user", "assistant"], speech, compaction_sign: None },
    annals: &super::annals::claude_code::ANNALS,
    mcp: Client {
        names: &["claude-code"],
        session_variable: Some("CLAUDE_CODE_SESSION_ID"),
        read_meta: |meta, caller| caller.call_id = meta_text(meta, "claudecode/toolUseId"),
        ..Client::PLAIN
    },
    habits: Habits {
        mailbox: Mailbox {
            interruption: Some(Interruption { sign: INTERRUPTED, is_line: is_interruption }),
            ..Mailbox::IN_TERMINAL
        },
        ..Habits::USUAL
    },
};

const INTERRUPTED: &str = "[Request interrupted by user";
const TAKE_CONTEXT: [&str; 5] =
    ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"];

fn likeness(payload: &Payload) -> Likeness {
    let possible = payload.has("transcript_path") && !payload.has("timestamp");
    let is_own = payload.has("prompt_id")
        || payload.transcript_part(2).is_some_and(|folder| folder == "projects");
    Likeness::of(possible && is_own, possible)
}

fn parse(event: &str, payload: &Payload) -> Option<Body> {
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

/// What the person decided is moved to the input, where it stays structured.
pub(super) fn succeeded(call: ToolCall, response: &Value) -> ToolCall {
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

pub(super) fn exit_code(error: &str) -> Option<i32> {
    error.lines().next()?.strip_prefix("Exit code ")?.trim().parse().ok()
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

pub(super) fn is_interruption(line: &Value) -> bool {
    let text = line["message"]["content"][0]["text"].as_str();
    line["type"] == "user"
        && line["isSidechain"] != true
        && matches!(
            text.and_then(|text| text.strip_prefix(INTERRUPTED)),
            Some("]" | " for tool use]")
        )
}

fn speech(line: &Value) -> Option<Speech> {
    let by_host =
        ["isMeta", "isCompactSummary", "isApiErrorMessage"].iter().any(|key| line[key] == true);
    let role = line["type"].as_str().filter(|_| !by_host)?;
    transcript::block_speech(role, &line["message"]["content"])
}
