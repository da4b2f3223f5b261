use std::path::PathBuf;

use serde_json::{Map, Value};

use super::activity::{self, Action};
use super::interruption::Interruption;
use super::mail::Mailbox;
use super::mcp::{Client, meta_text};
use super::payload::Payload;
use super::transcript::{self, Format, Speech};
use super::{Habits, Host, Likeness, claude_code};
use crate::api::Caller;
use crate::event::{Body, ToolCall};
use crate::seat::{self, Seat};

pub static HOST: Host = Host {
    name: "codex",
    label: "Codex",
    origin: "codex-plugin",
    likeness,
    parse,
    reply: |event, reply| reply.hook_specific(event, &TAKE_CONTEXT),
    action,
    framing: &super::prompt::codex::FRAMING,
    project_variable: None,
    transcript: Format { spoken_types: &["event_msg"], speech, compaction_sign: None },
    annals: &super::annals::codex::ANNALS,
    mcp: Client { names: &["codex"], read_meta, ..Client::PLAIN },
    habits: Habits {
        reports_every_failure: false,
        // Interactive sessions share one background process, which outlives them.
        has_own_process: false,
        restarts_late: true,
        mailbox: Mailbox {
            seat,
            prompt_box: None,
            interruption: Some(Interruption {
                sign: ABORTED,
                is_line: |line| line["type"] == "event_msg" && line["payload"]["type"] == ABORTED,
            }),
            ..Mailbox::IN_TERMINAL
        },
        ..Habits::USUAL
    },
};

const ABORTED: &str = "turn_aborted";
const TAKE_CONTEXT: [&str; 4] = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"];

fn likeness(payload: &Payload) -> Likeness {
    let is_rollout = payload.transcript_part(0).is_some_and(|name| name.starts_with("rollout-"));
    let possible = !payload.has("timestamp") && payload.has("transcript_path");
    Likeness::of(is_rollout || payload.has("turn_id"), possible)
}

/// The environment may be another session's, so no terminal is taken from it.
fn seat(payload: &Payload) -> Seat {
    let transcript = PathBuf::from(payload.transcript().unwrap_or_default());
    let sessions = transcript.ancestors().find(|folder| folder.ends_with("sessions"));
    let host_home = sessions.and_then(|folder| Some(folder.parent()?.to_owned()));
    let lock = (host_home.as_ref().zip(payload.session_id()))
        .map(|(home, id)| home.join("thread-writer-locks").join(format!("{id}.lock")))
        .filter(|lock| lock.is_file());
    let transcript = payload.transcript();
    Seat { program: seat::on_path("codex"), host_home, lock, transcript, ..Seat::default() }
}

/// Codex has Claude Code's events and fields, but no event for a failure.
fn parse(event: &str, payload: &Payload) -> Option<Body> {
    Some(match (claude_code::HOST.parse)(event, payload)? {
        Body::ToolEnd(call) => {
            let exit_code = call.exit_code.or_else(|| exit_code(&call, payload));
            let is_error = payload.get(&["tool_response"]).is_some_and(|r| r["isError"] == true);
            let failed = call.failed || is_error || exit_code.is_some_and(|code| code != 0);
            Body::ToolEnd(ToolCall { exit_code, failed, ..call })
        }
        Body::Stop { mut turn, tool_calls } => {
            if let Some(plan) = proposed_plan(payload) {
                turn.response = super::prompt::codex::with_plan(&turn.response, &plan);
            }
            Body::Stop { turn, tool_calls }
        }
        other => other,
    })
}

/// A plan is left out of the stop hook's reply. The transcript has it among the turn's last items.
fn proposed_plan(payload: &Payload) -> Option<String> {
    let finder = memchr::memmem::Finder::new("\"item_completed\"");
    transcript::find_last(&payload.transcript()?, |line| {
        finder.find(line)?;
        let line = crate::text::parse_json(line).ok()?;
        let item = &line["payload"]["item"];
        match item["type"].as_str()? {
            "AgentMessage" | "Reasoning" => None,
            kind => Some(item["text"].as_str().filter(|_| kind == "Plan").map(Into::into)),
        }
    })?
}

/// A command's payload has its output alone. The transcript has just been given the rest.
fn exit_code(call: &ToolCall, payload: &Payload) -> Option<i32> {
    if call.tool == "apply_patch" {
        return call.output.lines().next()?.strip_prefix("Exit code: ")?.parse().ok();
    }
    let id = call.call_id.as_deref().filter(|_| call.tool == "Bash")?;
    let quoted = format!("\"{id}\"");
    let finder = memchr::memmem::Finder::new(&quoted);
    transcript::find_last(&payload.transcript()?, |line| {
        finder.find(line)?;
        let line = crate::text::parse_json(line).ok()?;
        let item = &line["payload"]["item"];
        // Windows has codes that only fit as negative numbers.
        item["exit_code"].as_i64().filter(|_| item["id"] == id).map(|code| code as i32)
    })
}

/// Its `Bash` and `apply_patch` are those of Claude Code and Copilot CLI.
fn action(call: &ToolCall) -> Option<Action> {
    match call.tool.as_str() {
        "update_plan" => activity::todo_list(&call.input["plan"], "step"),
        "request_user_input" => {
            let given = activity::answers_in(&call.output)?;
            activity::answers(call, |_, asked| {
                Some(activity::choices(&given[asked["id"].as_str()?]["answers"]))
            })
        }
        _ => None,
    }
}

fn speech(line: &Value) -> Option<Speech> {
    let item = Some(&line["payload"]).filter(|event| event["type"] == "item_completed")?;
    let item = &item["item"];
    match item["type"].as_str()? {
        "UserMessage" => transcript::text_of(&item["content"]).map(Speech::Prompt),
        "AgentMessage" if item["phase"] == "commentary" => Some(Speech::Working),
        "AgentMessage" => transcript::text_of(&item["content"]).map(Speech::Reply),
        "CommandExecution" | "FileChange" | "McpToolCall" | "CollabAgentToolCall" => {
            Some(Speech::Working)
        }
        _ => None,
    }
}

/// The server starts in the plugin's folder, with next to no environment.
fn read_meta(meta: &Map<String, Value>, caller: &mut Caller) {
    let turn = meta.get("x-codex-turn-metadata").and_then(Value::as_object);
    caller.call_id = meta_text(meta, "callId");
    caller.session_id = meta_text(meta, "sessionId").or_else(|| meta_text(turn?, "session_id"));
    let workspace = turn.and_then(|turn| turn.get("workspaces")?.as_object()?.keys().next());
    caller.cwd = workspace.cloned().or(caller.cwd.take());
}
