//! Every payload has the user's email, so only named fields are ever taken from one.

use serde_json::{Value, json};

use super::activity::{Action, argument};
use super::mail::Mailbox;
use super::mcp::{self, Client};
use super::payload::{Payload, readable};
use super::transcript::{self, Format, Speech};
use super::{Habits, Host, Likeness, Notices, Reply, Turns};
use crate::event::{Body, ToolCall, Turn};

pub static HOST: Host = Host {
    name: "cursor",
    label: "Cursor",
    origin: "cursor-plugin",
    likeness,
    parse,
    reply,
    action,
    framing: &super::prompt::cursor::FRAMING,
    project_variable: Some("CURSOR_PROJECT_DIR"),
    transcript: Format { spoken_types: &["user", "assistant"], speech, compaction_sign: None },
    annals: &super::annals::Annals::NONE,
    mcp: Client { names: &["cursor"], marks_calls: true, has_roots: true, ..Client::PLAIN },
    habits: Habits {
        hears,
        reports_every_failure: false,
        has_own_process: false,
        reports_edits_twice: true,
        turns: Turns::FromHooks,
        notices: Notices::NotShown,
        mailbox: Mailbox::IN_EDITOR,
        ..Habits::USUAL
    },
};

/// Stands for the tool in an `afterFileEdit`, which names none.
const FILE_EDIT: &str = "FileEdit";

fn likeness(payload: &Payload) -> Likeness {
    let keys = ["cursor_version", "conversation_id", "workspace_roots"];
    Likeness::of(keys.iter().any(|key| payload.has(key)), false)
}

fn hears(body: &Body) -> bool {
    match body {
        Body::SessionStart { .. } => true,
        Body::ToolEnd(call) => call.tool != FILE_EDIT,
        _ => false,
    }
}

fn parse(event: &str, payload: &Payload) -> Option<Body> {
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
    match transcript::find_last(&payload.transcript()?, transcript::utterance)?.speech {
        Speech::Reply(text) => Some(text),
        _ => None,
    }
}

/// Any other event gets `{}`, which gives no verdict where one is asked for.
fn reply(event: &str, reply: &Reply) -> Value {
    let events = ["sessionStart", "postToolUse", "postToolUseFailure"];
    if events.iter().any(|name| name.eq_ignore_ascii_case(event)) {
        return reply.through_model("additional_context");
    }
    json!({})
}

/// Its `Read`, `Write` and `TodoWrite` are Claude Code's.
fn action(call: &ToolCall) -> Option<Action> {
    Some(match call.tool.as_str() {
        "Shell" => Action::Shell(argument(call, &["command"])?),
        FILE_EDIT | "StrReplace" | "Delete" => {
            Action::Edit(vec![argument(call, &["file_path", "path"])?])
        }
        _ => return None,
    })
}

fn speech(line: &Value) -> Option<Speech> {
    Some(match transcript::block_speech(line["role"].as_str()?, &line["message"]["content"])? {
        Speech::Prompt(text) => {
            let query = text.split_once("<user_query>").map(|(_, rest)| rest);
            let query = query.and_then(|rest| rest.rsplit_once("</user_query>"));
            Speech::Prompt(query.map_or(&*text, |(query, _)| query).trim().to_owned())
        }
        other => other,
    })
}
