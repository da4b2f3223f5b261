//! Parses the lines of Codex's transcripts.
//!
//! A call is a `response_item` and its result another. Newer versions put a completed item between
//! the two, which has more detail.

use serde_json::{Value, json};

use super::files;
use super::prompt::COMPACTED;
use crate::event::ToolCall;
use crate::hosts::payload::readable;
use crate::hosts::transcript::interruption::Interruption;
use crate::hosts::transcript::line::{arguments, has, take, text, text_of, time_of, trimmed};
use crate::hosts::transcript::{Format, Item, Message, Metadata};
use crate::ids;

/// How this host writes its transcripts.
pub static FORMAT: Format = Format {
    parse,
    // Every version that has hooks writes its messages as completed items.
    may_have_message: |kind, line| kind == "event_msg" && has(line, "\"item_completed\""),
    may_have_metadata: |line| {
        ["\"UserMessage\"", "\"user_message\"", "\"thread_rolled_back\"", "\"thread_name_updated\""]
            .iter()
            .any(|marker| has(line, marker))
    },
    external_title: files::external_title,
    initial_rewind: files::initial_rewind,
    compaction_marker: None,
    history: Some(super::import::HISTORY),
};

/// The line that shows that a person has stopped a turn.
pub const INTERRUPTION: Interruption = Interruption {
    marker: "turn_aborted",
    is_line: |line| line["type"] == "event_msg" && line["payload"]["type"] == "turn_aborted",
};

/// The types of line or payload that have an [`Item::Time`].
pub const TYPES: [&str; 12] = [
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

fn parse(line: &mut Value) -> Vec<Item> {
    let mut items = Vec::from_iter(metadata(line).map(Item::Metadata));
    if line["type"] == "compacted" {
        let text = line["payload"]["message"].as_str().unwrap_or_default();
        let summary = text.strip_prefix(COMPACTED).and_then(|rest| rest.split_once('\n'));
        items.push(Item::Compaction(summary.map_or(text, |(_, summary)| summary).to_owned()));
    }
    let mut payload = take(line, "payload");
    let kind = payload["type"].as_str().or(line["type"].as_str());
    let Some(kind) = TYPES.into_iter().find(|known| kind == Some(known)) else { return items };
    items.push(Item::Time(time_of(line)));
    items.extend(message(kind, &payload).map(Item::Message));
    items.extend(match kind {
        "session_meta" => return items.into_iter().chain(locate(&payload)).collect(),
        "turn_context" => text(&payload["cwd"]).map(Item::Folder),
        "task_complete" => Some(Item::TurnEnd),
        "function_call" | "custom_tool_call" => call(payload),
        "function_call_output" | "custom_tool_call_output" => {
            let output = take(&mut payload, "output");
            Some(Item::result(&payload["call_id"], move |call| finished(call?, &output)))
        }
        "item_completed" => completed_item(take(&mut payload, "item")),
        _ => None,
    });
    items
}

fn locate(header: &Value) -> impl Iterator<Item = Item> {
    let thread = text(&header["id"]);
    let parent = text(&header["source"]["subagent"]["thread_spawn"]["parent_thread_id"]);
    let root = text(&header["session_id"]).filter(|id| Some(id) != thread.as_ref()).or(parent);
    let place = [
        Item::Subagent(root.as_ref().and(thread.clone())),
        Item::Folder(text(&header["cwd"]).unwrap_or_default()),
        Item::Branch(text(&header["git"]["branch"])),
    ];
    place.into_iter().chain(root.or(thread).map(Item::Session))
}

fn metadata(line: &Value) -> Option<Metadata> {
    let payload = &line["payload"];
    let prompt = |text: String| {
        // Some versions write a prompt in both forms, within a moment.
        let second = time_of(line)? / 1_000;
        Some(Metadata::Prompt { id: ids::digest(format!("{second} {text}")), parent: None })
    };
    match payload["type"].as_str()? {
        "user_message" => prompt(payload["message"].as_str()?.to_owned()),
        "item_completed" if payload["item"]["type"] == "UserMessage" => {
            prompt(text_of(&payload["item"]["content"]).unwrap_or_default())
        }
        "thread_rolled_back" => Some(Metadata::RollBack(payload["num_turns"].as_u64()? as usize)),
        "thread_name_updated" => trimmed(&payload["thread_name"]).map(Metadata::Title),
        _ => None,
    }
}

fn message(kind: &str, payload: &Value) -> Option<Message> {
    let (kind, source) = match kind {
        "item_completed" => (payload["item"]["type"].as_str()?, &payload["item"]),
        _ => (kind, payload),
    };
    match kind {
        "AgentMessage" | "agent_message" if source["phase"] == "commentary" => {
            Some(Message::Working)
        }
        "UserMessage" => text_of(&source["content"]).map(Message::Prompt),
        "user_message" => text(&source["message"]).map(Message::Prompt),
        "AgentMessage" => text_of(&source["content"]).map(Message::Reply),
        "agent_message" => text(&source["message"]).map(Message::Reply),
        "CommandExecution" | "FileChange" | "McpToolCall" | "CollabAgentToolCall" => {
            Some(Message::Working)
        }
        "function_call" | "custom_tool_call" => Some(Message::Working),
        _ => None,
    }
}

/// Returns the script of `["bash", "-lc", script]`, or else the words.
fn command(value: &Value) -> String {
    let Some(words) = value.as_array() else { return readable(value) };
    let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
    match words[..] {
        [_, .., "-lc" | "-c" | "-Command" | "/c", script] => script.to_owned(),
        _ => words.join(" "),
    }
}

/// Reads a call, under the name and with the arguments that hooks report.
fn call(mut payload: Value) -> Option<Item> {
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
    Item::call(&payload["call_id"], tool, input)
}

/// Returns `None` for a command that was refused, or is still running and ends in a completed item.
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

fn completed_item(mut item: Value) -> Option<Item> {
    match item["type"].as_str()? {
        "Plan" => return text(&item["text"]).map(Item::Plan),
        "CommandExecution" | "FileChange" | "McpToolCall" => {}
        _ => return None,
    }
    Some(Item::result(&item["id"].clone(), move |call| {
        let (tool, input, output) = match item["type"].as_str()? {
            "CommandExecution" => {
                let input = json!({"command": command(&item["command"])});
                ("Bash".to_owned(), input, readable(&item["aggregated_output"]))
            }
            "FileChange" => {
                let output = readable(&item["stdout"]) + &readable(&item["stderr"]);
                ("apply_patch".to_owned(), json!({"command": patch(&item["changes"])}), output)
            }
            _ => {
                let [server, tool] = ["server", "tool"].map(|key| readable(&item[key]));
                let output = readable(&item["result"]["content"]);
                (format!("mcp__{server}__{tool}"), take(&mut item, "arguments"), output)
            }
        };
        // A call made from a script has no line of its own.
        let call_id = text(&item["id"]);
        let call = call.unwrap_or(ToolCall { tool, call_id, input, ..ToolCall::default() });
        let exit_code = item["exit_code"].as_i64().map(|code| code as i32);
        let failed = item["status"] == "failed" || exit_code.is_some_and(|code| code != 0);
        (item["status"] != "declined").then_some(ToolCall { output, exit_code, failed, ..call })
    }))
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
