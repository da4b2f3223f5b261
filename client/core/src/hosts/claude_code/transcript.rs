//! Parses the lines of Claude Code's transcripts.

use serde_json::Value;

use super::HOST;
use super::hooks::{exit_code, succeeded};
use crate::event::ToolCall;
use crate::hosts::payload::readable;
use crate::hosts::prompt::{self, Speaker, before};
use crate::hosts::transcript::delegation::UNNAMED;
use crate::hosts::transcript::interruption::Interruption;
use crate::hosts::transcript::line::{
    block_message, has, take, take_list, text, text_of, time_of, trimmed,
};
use crate::hosts::transcript::{Format, Item, Message, Metadata};
use crate::text::remove_blocks;

/// How this host writes its transcripts.
pub static FORMAT: Format = Format {
    parse,
    may_have_message: |kind, _| matches!(kind, "user" | "assistant"),
    may_have_metadata: |line| {
        (has(line, "\"user\"") && !has(line, "\"tool_use_id\""))
            || has(line, "-title\"")
            || has(line, "\"away_summary\"")
    },
    history: Some(super::import::HISTORY),
    ..Format::EMPTY
};

/// The line that shows that a person has stopped a turn.
pub const INTERRUPTION: Interruption =
    Interruption { marker: "[Request interrupted by user", is_line: is_interruption };

/// How the result begins of a call that was refused or invalid. No hook reports such a call.
const NEVER_RAN: [&str; 8] = [
    "<tool_use_error>",
    "The user doesn't want to ",
    "[Request interrupted by user",
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions to ",
    "This command requires approval",
    "PreToolUse:",
];

/// Whether a line is a message of the user or the model.
pub fn is_message(line: &Value) -> bool {
    matches!(line["type"].as_str(), Some("user" | "assistant")) && line["message"].is_object()
}

fn parse(line: &mut Value) -> Vec<Item> {
    let mut items = Vec::new();
    let metadata = metadata(line).filter(|_| line["isSidechain"] != true).map(Item::Metadata);
    let queued = queued_prompt(line);
    if is_message(line) || queued.is_some() || line["subtype"] == "away_summary" {
        locate(line, &mut items);
    }
    items.extend(metadata.into_iter().chain(queued));
    if is_message(line) {
        items.push(Item::Time(time_of(line)));
        items.extend(message(line));
        tool_blocks(line, &mut items);
    }
    items
}

fn locate(line: &Value, items: &mut Vec<Item>) {
    // A fork begins with a copy of the session that it came from.
    let session = text(&line["forkedFrom"]["sessionId"]).or_else(|| text(&line["sessionId"]));
    items.extend(session.map(Item::Session));
    items.extend(text(&line["cwd"]).map(Item::Folder));
    items.push(Item::Branch(text(&line["gitBranch"]).filter(|branch| branch != "HEAD")));
    let subagent = || text(&line["agentId"]).unwrap_or_else(|| UNNAMED.to_owned());
    items.push(Item::Subagent((line["isSidechain"] == true).then(subagent)));
}

fn metadata(line: &Value) -> Option<Metadata> {
    match line["type"].as_str()? {
        "ai-title" => trimmed(&line["aiTitle"]).map(Metadata::Title),
        "custom-title" => trimmed(&line["customTitle"]).map(Metadata::CustomTitle),
        "system" if line["subtype"] == "away_summary" => {
            let tips = ["(disable recaps in", "(turn off recaps in"];
            trimmed(&before(line["content"].as_str()?, &tips).into()).map(Metadata::Recap)
        }
        // Lines form a tree. A prompt that follows a rewind has the parent of the one it replaces.
        "user" if matches!(content(line)?, Message::Prompt(text) if is_persons(&text)) => {
            // A line also lacks a parent when the host has lost it.
            let root = (line["turnPosition"]["promptIndex"] == 1).then(String::new);
            let parent = trimmed(&line["parentUuid"]).or(root);
            Some(Metadata::Prompt { id: trimmed(&line["uuid"])?, parent })
        }
        _ => None,
    }
}

/// Reads a message as it is written. Returns `None` for one that is marked as the host's own.
fn content(line: &Value) -> Option<Message> {
    let by_host =
        ["isMeta", "isCompactSummary", "isApiErrorMessage"].iter().any(|key| line[key] == true);
    block_message(line["type"].as_str().filter(|_| !by_host)?, &line["message"]["content"])
}

fn message(line: &Value) -> Vec<Item> {
    let raw_text = || text_of(&line["message"]["content"]).unwrap_or_default();
    vec![match content(line) {
        _ if is_interruption(line) => Item::Interruption(raw_text()),
        Some(Message::Reply(_)) if line["message"]["stop_reason"] == "tool_use" => {
            Item::Message(Message::Working)
        }
        Some(Message::Prompt(text)) if is_local(&text) => Item::LocalCommand(text),
        Some(Message::Prompt(text)) if is_from_agent(line) && is_persons(&text) => {
            Item::AgentPrompt(text)
        }
        Some(message) => Item::Message(message),
        None if line["type"] != "user" => return Vec::new(),
        None if line["isCompactSummary"] == true => {
            return vec![Item::TurnEnd, Item::Compaction(summary(raw_text()))];
        }
        None if is_from_agent(line) => Item::HiddenPrompt(attributed(line, raw_text())),
        // This is a skill's text or a stop hook's feedback, for example.
        None => Item::TurnEnd,
    }]
}

/// Reads a prompt that was typed during a turn, which is attached to the next tool result.
fn queued_prompt(line: &Value) -> Option<Item> {
    let attachment = &line["attachment"];
    let is_prompt = line["type"] == "attachment"
        && attachment["type"] == "queued_command"
        && attachment["commandMode"].as_str().is_none_or(|mode| mode == "prompt");
    let text = text_of(&attachment["prompt"]).filter(|_| is_prompt)?;
    Some(Item::QueuedPrompt(attributed(attachment, text)))
}

fn tool_blocks(line: &mut Value, items: &mut Vec<Item>) {
    let mut result = take(line, "toolUseResult");
    for mut block in take_list(&mut line["message"], "content") {
        if block["type"] == "tool_use" {
            let input = take(&mut block, "input");
            items.extend(Item::call(&block["id"], readable(&block["name"]), input));
        } else if block["tool_use_id"].is_string() {
            let (id, result) = (take(&mut block, "tool_use_id"), result.take());
            items.push(Item::result(&id, move |call| finished(call?, &block, &result)));
        }
    }
}

/// `result` is what a hook is given. A subagent's transcript may have only what the model saw.
fn finished(call: ToolCall, block: &Value, result: &Value) -> Option<ToolCall> {
    if block["is_error"] != true {
        return Some(succeeded(call, if result.is_null() { &block["content"] } else { result }));
    }
    let output = readable(&block["content"]);
    let has_run = !NEVER_RAN.iter().any(|words| output.starts_with(words));
    has_run.then(|| ToolCall { exit_code: exit_code(&output), output, failed: true, ..call })
}

fn is_interruption(line: &Value) -> bool {
    let text = line["message"]["content"][0]["text"].as_str();
    line["type"] == "user"
        && line["isSidechain"] != true
        && matches!(
            text.and_then(|text| text.strip_prefix(INTERRUPTION.marker)),
            Some("]" | " for tool use]")
        )
}

fn is_persons(text: &str) -> bool {
    prompt::read(HOST.origin, text).speaker == Speaker::Person
}

/// Whether a prompt is a command to the host or to the shell, or its output.
fn is_local(text: &str) -> bool {
    ["<command-", "<local-command-", "<bash-"].iter().any(|tag| text.starts_with(tag))
        && !prompt::is_own_skill(text)
        && !is_persons(text)
}

/// Newer versions record that a scheduler or another agent sent a prompt.
fn is_from_agent(record: &Value) -> bool {
    record["scheduledTaskId"].is_string()
        || record["origin"]["kind"].as_str().is_some_and(|kind| kind != "human")
}

/// Marks a prompt as an agent's if only its record shows that.
fn attributed(record: &Value, text: String) -> String {
    if is_from_agent(record) && is_persons(&text) { prompt::as_agents(&text) } else { text }
}

/// Returns what a hook is given: the model's summary, without the host's lines around it.
fn summary(mut text: String) -> String {
    const ADVICE: [&str; 3] = [
        "\nIf you need specific details from before compaction",
        "\nPlease continue the conversation from where",
        "\nContinue the conversation from where",
    ];
    remove_blocks(&mut text, "<system-reminder>", "</system-reminder>");
    let rest = text.split_once("This session is being continued").map(|(_, rest)| rest);
    let rest = rest.and_then(|rest| rest.split_once('\n')).map_or(&*text, |(_, rest)| rest);
    before(rest, &ADVICE).to_owned()
}
