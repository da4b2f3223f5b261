//! Parses Pi's transcripts. Their lines form a tree, and a fork begins with its parent's.

use serde_json::Value;

use super::hooks::finished;
use crate::hosts::payload::readable;
use crate::hosts::transcript::import::{History, Importer, PlainReader, Reader};
use crate::hosts::transcript::line::{has_type, take, take_list, text, text_of, time_of, trimmed};
use crate::hosts::transcript::{Format, Item, Message, Metadata};

/// How this host writes its transcripts.
pub static FORMAT: Format = Format {
    parse,
    history: Some(History {
        patterns: &["sessions/*/*.jsonl"],
        recognises: |line| line["type"] == "session" && line["cwd"].is_string(),
        may_have_items: |line| {
            has_type(line, &["session", "message", "compaction", "session_info"])
        },
        reader: || Box::<FileState>::default(),
        ..History::PLAIN
    }),
    ..Format::EMPTY
};

#[derive(Default)]
struct FileState {
    /// When the session was forked from another, if it was.
    forked_at: Option<i64>,
}

impl Reader for FileState {
    fn line(&mut self, line: Value, importer: &mut Importer) {
        if line["parentSession"].is_string() {
            self.forked_at = time_of(&line);
        }
        importer.is_copy = time_of(&line).zip(self.forked_at).is_some_and(|(at, fork)| at < fork);
        PlainReader.line(line, importer);
    }
}

fn parse(line: &mut Value) -> Vec<Item> {
    let mut message = take(line, "message");
    let mut items = vec![Item::Time(time_of(line))];
    match (line["type"].as_str(), message["role"].as_str()) {
        (Some("session"), _) => {
            items.extend(text(&line["id"]).map(Item::Session));
            items.extend(text(&line["cwd"]).map(Item::Folder));
        }
        (Some("session_info"), _) => {
            items.extend(trimmed(&line["name"]).map(Metadata::CustomTitle).map(Item::Metadata));
        }
        (Some("compaction"), _) => items.extend(text(&line["summary"]).map(Item::Compaction)),
        (_, Some("user")) => {
            let parent = trimmed(&line["parentId"]);
            let prompt = trimmed(&line["id"]).map(|id| Metadata::Prompt { id, parent });
            items.extend(prompt.map(Item::Metadata));
            items.extend(text_of(&message["content"]).map(Message::Prompt).map(Item::Message));
        }
        (_, Some("assistant")) => {
            let reply = text_of(&message["content"]).filter(|_| message["stopReason"] == "stop");
            match reply {
                Some(reply) => items.extend([Item::Message(Message::Reply(reply)), Item::TurnEnd]),
                None => items.push(Item::Message(Message::Working)),
            }
            for mut part in take_list(&mut message, "content") {
                let input = take(&mut part, "arguments");
                items.extend(Item::call(&part["id"], readable(&part["name"]), input));
            }
        }
        (_, Some("toolResult")) => {
            let id = take(&mut message, "toolCallId");
            items.push(Item::result(&id, move |call| {
                Some(finished(call?, &message["content"], &message["isError"]))
            }));
        }
        _ => items.clear(),
    }
    items
}
