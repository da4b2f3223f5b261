//! Parses the lines of Cursor's transcripts.

use serde_json::Value;

use crate::hosts::transcript::line::block_message;
use crate::hosts::transcript::{Format, Item, Message};

/// How this host writes its transcripts.
pub static FORMAT: Format = Format {
    parse: |line| Vec::from_iter(message(line).map(Item::Message)),
    may_have_message: |kind, _| matches!(kind, "user" | "assistant"),
    ..Format::EMPTY
};

fn message(line: &Value) -> Option<Message> {
    Some(match block_message(line["role"].as_str()?, &line["message"]["content"])? {
        Message::Prompt(text) => {
            let query = text.split_once("<user_query>").map(|(_, rest)| rest);
            let query = query.and_then(|rest| rest.rsplit_once("</user_query>"));
            Message::Prompt(query.map_or(&*text, |(query, _)| query).trim().to_owned())
        }
        other => other,
    })
}
