//! Parses the lines of Gemini CLI's transcripts. A message is written again as it grows, so a reply
//! may turn out to have been a tool call.

use serde_json::{Value, json};

use super::hooks::{finished, without_context};
use crate::event::ToolCall;
use crate::hosts::payload::readable;
use crate::hosts::prompt::between;
use crate::hosts::transcript::interruption::Interruption;
use crate::hosts::transcript::line::{has, take, take_list, text, text_of, time_of, trimmed};
use crate::hosts::transcript::{Format, Item, Message, Metadata};

/// How this host writes its transcripts.
pub static FORMAT: Format = Format {
    parse,
    may_have_message: |kind, _| matches!(kind, "user" | "gemini"),
    may_have_metadata: |line| {
        (has(line, "\"user\"") && !has(line, "\"functionResponse\""))
            || has(line, "\"$rewindTo\"")
            || has(line, "\"summary\"")
    },
    compaction_marker: Some(SUMMARY_ACKNOWLEDGED),
    history: Some(super::import::HISTORY),
    ..Format::EMPTY
};

/// The line that shows that a person has stopped a turn.
pub const INTERRUPTION: Interruption = Interruption {
    marker: CANCELLED,
    is_line: |line| line["type"] == "info" && line["content"] == CANCELLED,
};

/// What the host has the model answer to a summary. As a whole JSON string, it matches no
/// quotation.
const SUMMARY_ACKNOWLEDGED: &str = "\"Got it. Thanks for the additional context!\"";
const CANCELLED: &str = "Request cancelled.";
/// No hook reports a call that a policy or a hook has refused.
const REFUSALS: [&str; 2] = ["Tool execution denied", "Tool execution blocked"];

fn parse(line: &mut Value) -> Vec<Item> {
    let message = message(line);
    let metadata = match message {
        Some(Message::Prompt(_)) => {
            trimmed(&line["id"]).map(|id| Metadata::Prompt { id, parent: None })
        }
        _ => {
            let title = trimmed(&line.get("$set").unwrap_or(line)["summary"]).map(Metadata::Title);
            trimmed(&line["$rewindTo"]).map(Metadata::RewindTo).or(title)
        }
    };
    let mut items = Vec::from_iter(metadata.map(Item::Metadata));
    if line["type"] == "user" {
        let text = text_of(&line["content"]).filter(|text| text.trim_start().starts_with('<'));
        let summary =
            text.as_ref().and_then(|it| between(it, "<state_snapshot>", "</state_snapshot>"));
        items.extend(summary.map(|summary| Item::Compaction(summary.to_owned())));
    }
    if matches!(message, Some(Message::Prompt(_) | Message::Reply(_))) {
        items.push(Item::Time(time_of(line)));
    }
    items.extend(message.map(Item::Message));
    for call in take_list(line, "toolCalls") {
        if matches!(call["status"].as_str(), Some("success" | "error")) {
            items.push(Item::Time(time_of(&call)));
            items.push(Item::result(&call["id"].clone(), |_| tool_call(call)));
        }
    }
    items
}

fn message(line: &Value) -> Option<Message> {
    let kind = line["type"].as_str().filter(|kind| matches!(*kind, "user" | "gemini"))?;
    let content = line.get("content")?;
    let mut parts = content.as_array().into_iter().flatten();
    let is_tool =
        |part: &Value| !part["functionCall"].is_null() || !part["functionResponse"].is_null();
    if line["toolCalls"].get(0).is_some() || parts.any(is_tool) {
        return Some(Message::Working);
    }
    let text = without_context(text_of(content)?);
    let by_host = text == SUMMARY_ACKNOWLEDGED.trim_matches('"')
        || ["<session_context>", "<state_snapshot>"].iter().any(|tag| text.starts_with(tag));
    match kind {
        _ if by_host || text.is_empty() => None,
        "user" => Some(Message::Prompt(text)),
        _ => Some(Message::Reply(text)),
    }
}

/// Reads a call that has ended, which is written together with its result.
fn tool_call(mut call: Value) -> Option<ToolCall> {
    let input = take(&mut call, "args");
    let response = &call["result"][0]["functionResponse"]["response"];
    let failure =
        response.get("error").or((call["status"] == "error").then_some(&call["resultDisplay"]));
    let response = json!({"llmContent": response.get("output").or(failure), "error": failure});
    let (tool, call_id) = (readable(&call["name"]), text(&call["id"]));
    let mut call = finished(ToolCall { tool, call_id, input, ..ToolCall::default() }, &response);
    crate::text::remove_blocks(&mut call.output, "<hook_context>", "</hook_context>");
    let was_refused = call.failed && REFUSALS.iter().any(|words| call.output.starts_with(words));
    (!was_refused).then_some(call)
}
