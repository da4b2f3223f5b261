//! Parses the lines of Copilot CLI's transcripts, which VS Code writes too. They show no rewind,
//! and the session's name is in a file beside them.

use std::path::Path;

use serde_json::Value;

use super::hooks::split_exit_code;
use super::prompt::FRAMING;
use crate::event::ToolCall;
use crate::hosts::activity::NOT_RECORDED;
use crate::hosts::payload::readable;
use crate::hosts::transcript::import::{History, PlainReader};
use crate::hosts::transcript::interruption::Interruption;
use crate::hosts::transcript::line::{arguments, has_type, take, text, time_of};
use crate::hosts::transcript::{Format, Item, Message, delegation, file};
use crate::hosts::vscode;

/// How this host writes its transcripts.
pub const FORMAT: Format = Format {
    parse,
    may_have_message: |kind, _| matches!(kind, "user.message" | "assistant.message"),
    external_title,
    history: Some(HISTORY),
    ..Format::EMPTY
};

/// Where its past sessions are, and how they are read.
pub const HISTORY: History = History {
    patterns: &["session-state/*/events.jsonl", "session-state/*.jsonl"],
    fixed_name: Some("events"),
    recognises: |line| {
        line["data"].is_object()
            && TYPES.iter().any(|kind| line["type"] == *kind)
            && !vscode::is_transcript_header(line)
    },
    may_have_items: |line| has_type(line, &TYPES) || has_type(line, &[COMPACTED]),
    reader: || Box::new(PlainReader),
    ..History::PLAIN
};

/// The line that shows that a person has stopped a turn.
pub const INTERRUPTION: Interruption = Interruption {
    marker: "\"abort\"",
    is_line: |line| line["type"] == "abort" && line["agentId"].is_null(),
};

/// The types of line that have an [`Item::Time`].
const TYPES: [&str; 8] = [
    "session.start",
    "session.resume",
    "session.context_changed",
    "user.message",
    "assistant.message",
    "tool.execution_start",
    "tool.execution_complete",
    "subagent.completed",
];
const COMPACTED: &str = "session.compaction_complete";

fn parse(line: &mut Value) -> Vec<Item> {
    let (mut data, subagent) = (take(line, "data"), text(&line["agentId"]));
    if line["type"] == COMPACTED && data["success"] == true {
        return vec![Item::Subagent(subagent), Item::Compaction(readable(&data["summaryContent"]))];
    }
    let Some(kind) = TYPES.into_iter().find(|kind| line["type"] == *kind) else {
        return Vec::new();
    };
    let is_subagent = subagent.is_some();
    let mut items = vec![Item::Time(time_of(line)), Item::Subagent(subagent)];
    match kind {
        "user.message" | "assistant.message" => {
            let requests = data["toolRequests"].as_array().into_iter().flatten();
            items.extend(requests.filter_map(|it| subagent_task(&it["name"], &it["arguments"])));
            items.extend(message(kind, &data, is_subagent));
        }
        "tool.execution_start" => {
            let input = arguments(take(&mut data, "arguments"));
            items.extend(subagent_task(&data["toolName"], &input));
            items.extend(Item::call(&data["toolCallId"], readable(&data["toolName"]), input));
        }
        "tool.execution_complete" => {
            let id = take(&mut data, "toolCallId");
            let has_run = !matches!(data["error"]["code"].as_str(), Some("denied" | "rejected"));
            let complete = move |call| finished(call, &data);
            items.push(Item::result(&id, move |call| call.filter(|_| has_run).map(complete)));
        }
        "subagent.completed" => items.push(Item::TurnEnd),
        _ => {
            let context = data.get("context").unwrap_or(&data);
            items.extend(text(&data["sessionId"]).map(Item::Session));
            if let Some(cwd) = text(&context["cwd"]) {
                items.extend([Item::Folder(cwd), Item::Branch(text(&context["branch"]))]);
            }
        }
    }
    items
}

fn message(kind: &str, data: &Value, is_subagent: bool) -> Option<Item> {
    let (text, source) = (readable(&data["content"]), data["source"].as_str().unwrap_or_default());
    let is_from_agent = ["agent-", "schedule-"].iter().any(|sender| source.starts_with(sender));
    let mut requests = data["toolRequests"].as_array().into_iter().flatten();
    Some(Item::Message(match kind {
        // On autopilot the reply comes with a call that ends the turn.
        _ if requests.any(|request| request["name"] != "task_complete") => Message::Working,
        _ if text.is_empty() => return None,
        "user.message" if is_from_agent && !is_subagent => return Some(Item::AgentPrompt(text)),
        "user.message" => Message::Prompt(text),
        _ => Message::Reply(text),
    }))
}

fn subagent_task(tool: &Value, arguments: &Value) -> Option<Item> {
    let call = ToolCall { tool: readable(tool), input: arguments.clone(), ..ToolCall::default() };
    delegation::task_in(&FRAMING, &call).map(Item::SubagentTask)
}

fn finished(call: ToolCall, data: &Value) -> ToolCall {
    if data["success"] == false {
        let error = &data["error"];
        let output = readable(error.get("message").unwrap_or(error));
        return ToolCall { output, failed: true, ..call };
    }
    let content = &data["result"]["content"];
    if call.tool == "run_in_terminal" {
        // VS Code's `success` says only that the tool ran.
        let output = if content.is_null() { NOT_RECORDED.to_owned() } else { readable(content) };
        return vscode::hooks::finished(call, output);
    }
    let text = readable(content);
    let (output, in_text) = split_exit_code(&text);
    let exit_code = data["shellExecution"]["exitCode"].as_i64().map(|code| code as i32).or(in_text);
    let failed = exit_code.is_some_and(|code| code != 0);
    ToolCall { output: output.to_owned(), exit_code, failed, ..call }
}

fn external_title(transcript: &Path, _: &str) -> Option<String> {
    let bytes = file::head(&transcript.with_file_name("workspace.yaml"), 64 << 10)?;
    let fields = crate::text::decode(&bytes);
    let field = |key: &str| scalar(fields.lines().find_map(|line| line.strip_prefix(key))?.trim());
    field("name: ").or_else(|| field("summary: "))
}

/// Reads a YAML value on one line. A block of several lines is a prompt, and no name.
fn scalar(value: &str) -> Option<String> {
    match value.chars().next()? {
        '|' | '>' => None,
        '"' => serde_json::from_str(value).ok(),
        '\'' => Some(value[1..].strip_suffix('\'')?.replace("''", "'")),
        _ => Some(value.to_owned()),
    }
    .filter(|title| !title.is_empty())
}
