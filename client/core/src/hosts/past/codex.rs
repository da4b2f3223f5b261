//! A call is a `response_item` and its result another. Newer versions put a completed item between
//! the two, which knows more.

mod fork;

use serde_json::{Value, json};

use super::{Dialect, Reader, Replay, arguments, has_type, take, text};
use crate::event::ToolCall;
use crate::hosts::codex::HOST;
use crate::hosts::payload::readable;
use crate::hosts::prompt::codex::{COMPACTED, with_plan};
use crate::hosts::transcript::{Speech, text_of};
use fork::Fork;

const TYPES: [&str; 12] = [
    "session_meta",
    "turn_context",
    "item_completed",
    "task_complete",
    "user_message",
    "agent_message",
    "function_call",
    "function_call_output",
    "custom_tool_call",
    "custom_tool_call_output",
    // A line that begins with its type is judged by that alone.
    "event_msg",
    "response_item",
];

/// These do not move the clock.
const OTHER_TYPES: [&str; 4] =
    ["task_started", "compacted", "thread_rolled_back", "thread_name_updated"];

pub static DIALECT: Dialect = Dialect {
    host: &HOST,
    fits: |line| {
        let kinds = ["session_meta", "event_msg", "response_item"];
        line["payload"].is_object() && kinds.iter().any(|kind| line["type"] == *kind)
    },
    may_tell: |line| {
        has_type(line, if line.starts_with(b"{\"type\"") { &TYPES } else { &TYPES[..10] })
            || has_type(line, &OTHER_TYPES)
    },
    reader: || Box::<Lines>::default(),
};

#[derive(Default)]
struct Lines {
    /// Known from the first header on. A fork repeats its parent's after its own.
    fork: Option<Fork>,
    /// The plan that this turn has proposed.
    plan: Option<String>,
    /// Some versions write a prompt in both the old form and the new.
    just_asked: Option<String>,
}

impl Reader for Lines {
    fn line(&mut self, mut line: Value, replay: &mut Replay) {
        match &mut self.fork {
            Some(fork) => replay.is_copy = fork.is_copy(&line),
            None if line["type"] == "session_meta" => {
                self.fork = Some(Fork::new(&line));
                locate(&line["payload"], replay);
                let rewind = (HOST.annals.opening_rewind)(&replay.here.file);
                if let Some(rewind) = rewind.filter(|_| replay.here.subagent.is_none()) {
                    replay.find(rewind);
                }
            }
            None => {}
        }
        replay.note(&line);
        if line["type"] == "compacted" {
            let told = line["payload"]["message"].as_str().unwrap_or_default();
            let summary = told.strip_prefix(COMPACTED).and_then(|rest| rest.split_once('\n'));
            replay.compact(&line["timestamp"], summary.map_or(told, |(_, summary)| summary));
        }
        let speech = (HOST.transcript.speech)(&line);
        let mut payload = take(&mut line, "payload");
        let kind = payload["type"].as_str().or(line["type"].as_str());
        let Some(kind) = TYPES.into_iter().find(|known| kind == Some(known)) else { return };
        replay.tick(&line["timestamp"]);
        let speech = match kind {
            "user_message" => text(&payload["message"]).map(Speech::Prompt),
            "agent_message" if payload["phase"] == "commentary" => Some(Speech::Working),
            "agent_message" => text(&payload["message"]).map(Speech::Reply),
            "function_call" | "custom_tool_call" => Some(Speech::Working),
            _ => speech,
        };
        if let Some(speech) = speech {
            let asked = if let Speech::Prompt(text) = &speech { Some(text.clone()) } else { None };
            let speech = match (speech, &self.plan) {
                (Speech::Reply(reply), Some(plan)) => Speech::Reply(with_plan(&reply, plan)),
                (speech, _) => {
                    self.plan = None;
                    speech
                }
            };
            if asked.is_none() || asked != self.just_asked {
                replay.say(speech);
            }
            self.just_asked = asked;
        }
        match kind {
            "turn_context" if !replay.is_copy => {
                if let Some(cwd) = text(&payload["cwd"]) {
                    replay.here.cwd = cwd;
                }
            }
            "task_complete" => {
                self.plan = None;
                replay.end_turn();
            }
            "function_call" | "custom_tool_call" => open(payload, replay),
            "function_call_output" | "custom_tool_call_output" => {
                let call = replay.take_call(&payload["call_id"]);
                if let Some(call) = call.and_then(|call| finished(call, &payload["output"])) {
                    replay.finish(call);
                }
            }
            "item_completed" if payload["item"]["type"] == "Plan" => {
                self.plan = text(&payload["item"]["text"]);
                if let Some(plan) = &self.plan {
                    replay.amend_reply(|reply| with_plan(reply, plan));
                }
            }
            "item_completed" => complete(take(&mut payload, "item"), replay),
            _ => {}
        }
    }
}

fn locate(header: &Value, replay: &mut Replay) {
    let here = &mut replay.here;
    let thread = text(&header["id"]);
    let parent = text(&header["source"]["subagent"]["thread_spawn"]["parent_thread_id"]);
    let root = text(&header["session_id"]).filter(|id| Some(id) != thread.as_ref()).or(parent);
    here.subagent = root.as_ref().and(thread.clone());
    if let Some(id) = root.or(thread) {
        here.session_id = id;
    }
    here.cwd = text(&header["cwd"]).unwrap_or_default();
    here.branch = text(&header["git"]["branch"]);
}

/// The script of `["bash", "-lc", script]`, or else the words.
fn command(value: &Value) -> String {
    let Some(words) = value.as_array() else { return readable(value) };
    let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
    match words[..] {
        [_, .., "-lc" | "-c" | "-Command" | "/c", script] => script.to_owned(),
        _ => words.join(" "),
    }
}

/// Under the names and arguments that hooks report.
fn open(mut payload: Value, replay: &mut Replay) {
    let input = match take(&mut payload, "arguments") {
        Value::Null => json!({"command": take(&mut payload, "input")}),
        given => arguments(given),
    };
    let name = readable(&payload["name"]);
    let (tool, input) = match (name.as_str(), payload["namespace"].as_str()) {
        (_, Some(server)) if server.starts_with("mcp__") => (format!("{server}__{name}"), input),
        ("exec_command" | "shell" | "shell_command", _) => {
            let script = command(input.get("cmd").unwrap_or(&input["command"]));
            ("Bash".to_owned(), json!({"command": script}))
        }
        _ => (name, input),
    };
    replay.call(&payload["call_id"], tool, input);
}

/// `None` for a command that was refused, or is still running and has its item when it ends.
fn finished(call: ToolCall, result: &Value) -> Option<ToolCall> {
    let whole = text_of(result).unwrap_or_default();
    if !matches!(call.tool.as_str(), "Bash" | "apply_patch") {
        return Some(ToolCall { output: whole, ..call });
    }
    let wrapped: Value = crate::text::parse_json(whole.as_bytes()).unwrap_or_default();
    let (head, output) = whole.split_once("\nOutput:\n").unwrap_or(("", &whole));
    if head.contains("Process running with session ID") {
        return None;
    }
    let labels = ["Exit code: ", "Process exited with code "];
    let in_head =
        |line: &str| labels.iter().find_map(|label| line.strip_prefix(label)?.parse().ok());
    let code = wrapped["metadata"]["exit_code"].as_i64().or_else(|| head.lines().find_map(in_head));
    let output = wrapped["output"].as_str().unwrap_or(output).to_owned();
    code.map(|code| ToolCall { output, exit_code: Some(code as i32), failed: code != 0, ..call })
}

fn complete(mut item: Value, replay: &mut Replay) {
    let (tool, input, output) = match item["type"].as_str() {
        Some("CommandExecution") => {
            let input = json!({"command": command(&item["command"])});
            ("Bash".to_owned(), input, readable(&item["aggregated_output"]))
        }
        Some("FileChange") => {
            let input = json!({"command": patch(&item["changes"])});
            (
                "apply_patch".to_owned(),
                input,
                readable(&item["stdout"]) + &readable(&item["stderr"]),
            )
        }
        Some("McpToolCall") => {
            let tool = format!("mcp__{}__{}", readable(&item["server"]), readable(&item["tool"]));
            (tool, take(&mut item, "arguments"), readable(&item["result"]["content"]))
        }
        _ => return,
    };
    // A call made from a script has no line of its own.
    let call = replay.take_call(&item["id"]).unwrap_or_else(|| ToolCall {
        tool,
        call_id: text(&item["id"]),
        input,
        ..ToolCall::default()
    });
    let exit_code = item["exit_code"].as_i64().map(|code| code as i32);
    let failed = item["status"] == "failed" || exit_code.is_some_and(|code| code != 0);
    if item["status"] != "declined" {
        replay.finish(ToolCall { output, exit_code, failed, ..call });
    }
}

fn patch(changes: &Value) -> String {
    let parts = changes.as_object().into_iter().flatten().map(|(path, change)| {
        let verb = match change["type"].as_str() {
            Some("add") => "Add",
            Some("delete") => "Delete",
            _ => "Update",
        };
        format!("*** {verb} File: {path}\n{}", readable(&change["unified_diff"]))
    });
    parts.collect::<Vec<_>>().join("\n")
}
