//! VS Code's own agent. Its Copilot, Claude and Codex session targets send those hosts' payloads.

use serde_json::{Value, json};

use super::activity::{self, Action, argument};
use super::mail::Mailbox;
use super::mcp::{self, Client, meta_text};
use super::payload::Payload;
use super::{Habits, Host, Likeness, Notices, Reply, Turns, copilot_cli};
use crate::event::{Body, ToolCall, Turn};

pub static HOST: Host = Host {
    name: "vscode",
    label: "VS Code",
    origin: "vscode-extension",
    likeness,
    parse,
    reply,
    action,
    framing: &super::prompt::copilot::FRAMING,
    project_variable: None,
    transcript: copilot_cli::TRANSCRIPT,
    annals: &super::annals::Annals::NONE,
    mcp: Client {
        names: &["visual studio code", "code - oss", "vscodium"],
        read_meta: |meta, caller| caller.session_id = meta_text(meta, "vscode.conversationId"),
        marks_calls: true,
        has_roots: true,
        lists_card_tools: true,
        ..Client::PLAIN
    },
    habits: Habits {
        reports_every_failure: false,
        has_own_process: false,
        turns: Turns::FromTranscript,
        notices: Notices::NotShown,
        mailbox: Mailbox { continue_turn: Some(continue_turn), ..Mailbox::IN_EDITOR },
        ..Habits::USUAL
    },
};

fn likeness(payload: &Payload) -> Likeness {
    let is_own = payload.transcript_part(1).is_some_and(|folder| folder == "transcripts")
        || payload.0.get("transcript_path").is_some_and(Value::is_null)
        || payload.has("hookEventName")
        || payload.has("tool_use_id");
    Likeness::of(payload.is_dated() && is_own, payload.is_dated())
}

/// It also reads hook files that have Copilot CLI's names for the events.
fn own_name(event: &str) -> String {
    event.to_ascii_lowercase().replace("submitted", "submit")
}

fn parse(event: &str, payload: &Payload) -> Option<Body> {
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

/// The terminal names the exit code of a failure, if its shell integration has seen one.
pub(super) fn finished(call: ToolCall, output: String) -> ToolCall {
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

fn reply(event: &str, reply: &Reply) -> Value {
    let events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"];
    reply.hook_specific(&own_name(event), &events)
}

fn continue_turn(text: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "Stop", "decision": "block", "reason": text}})
}

/// Its `apply_patch` is Copilot CLI's.
fn action(call: &ToolCall) -> Option<Action> {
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
