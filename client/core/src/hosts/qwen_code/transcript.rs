//! Parses the lines of Qwen Code's transcripts.

use serde_json::Value;

use super::hooks::finished;
use crate::hosts::payload::readable;
use crate::hosts::transcript::import::History;
use crate::hosts::transcript::line::{has, has_type, take, take_list, text, text_of, time_of};
use crate::hosts::transcript::{Format, Item, Message};
use crate::text::remove_blocks;

/// How this host writes its transcripts.
pub static FORMAT: Format = Format {
    parse,
    history: Some(History {
        patterns: &["projects/*/chats/*.jsonl", "projects/*/subagents/*/agent-*.jsonl"],
        recognises: is_own_line,
        may_have_items: |line| {
            has_type(line, &["user", "assistant", "tool_result"]) && has(line, "\"parts\"")
        },
        ..History::PLAIN
    }),
    ..Format::EMPTY
};

/// Whether a line is this host's. Claude Code's have the same fields around another message.
pub fn is_own_line(line: &Value) -> bool {
    line.get("parentUuid").is_some()
        && (line["message"]["parts"].is_array() || line["systemPayload"].is_object())
}

fn parse(line: &mut Value) -> Vec<Item> {
    let mut message = take(line, "message");
    let said = text_of(&message["parts"]);
    let parts = take_list(&mut message, "parts");
    if parts.is_empty() {
        return Vec::new();
    }
    // A fork begins with a copy of the session that it came from.
    let session = text(&line["forkedFrom"]["sessionId"]).or_else(|| text(&line["sessionId"]));
    let mut items = Vec::from_iter(session.map(Item::Session));
    items.extend(text(&line["cwd"]).map(Item::Folder));
    items.push(Item::Subagent(text(&line["agentId"]).filter(|_| line["isSidechain"] == true)));
    items.extend([Item::Branch(text(&line["gitBranch"])), Item::Time(time_of(line))]);
    let has_calls = parts.iter().any(|part| part["functionCall"].is_object());
    match (line["type"].as_str(), said) {
        (Some("user"), Some(mut prompt)) => {
            let tag = "qwen:user-prompt-submit-context";
            remove_blocks(&mut prompt, &format!("<{tag}>"), &format!("</{tag}>"));
            let prompt = text(&line["systemPayload"]["displayText"]).unwrap_or(prompt);
            items.push(match line["provenance"].as_str() {
                None | Some("real_user") => Item::Message(Message::Prompt(prompt.trim().into())),
                Some(_) => Item::TurnEnd,
            });
        }
        (Some("assistant"), Some(reply)) if !has_calls => {
            items.extend([Item::Message(Message::Reply(reply)), Item::TurnEnd]);
        }
        _ => items.push(Item::Message(Message::Working)),
    }
    // No hook reports the end of a call that was refused.
    let has_run = line["toolCallResult"]["executionStatus"] != "not_started";
    for mut part in parts {
        let (mut call, result) =
            (take(&mut part, "functionCall"), take(&mut part, "functionResponse"));
        let input = take(&mut call, "args");
        items.extend(Item::call(&call["id"], readable(&call["name"]), input));
        if result.is_object() && has_run {
            items.push(Item::result(&result["id"].clone(), move |call| {
                let error = result["response"].get("error");
                let output = readable(error.unwrap_or(&result["response"]["output"]));
                Some(finished(call?, output, error.is_some()))
            }));
        }
    }
    items
}
