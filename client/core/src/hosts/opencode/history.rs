//! Reads OpenCode's past sessions from the rows of its database.

use std::collections::HashMap;

use serde_json::Value;

use super::hooks::finished;
use crate::event::ToolCall;
use crate::hosts::payload::readable;
use crate::hosts::transcript::import::{History, Importer, Reader};
use crate::hosts::transcript::line::{take, take_list, text, trimmed};
use crate::hosts::transcript::{Item, Message, Metadata};

/// Where its past sessions are, and how they are read.
pub const HISTORY: History = History {
    patterns: &["opencode*.db"],
    tables: &[
        "session_v2:id,parent_id,directory,title",
        "session:id,parent_id,directory,title",
        "message",
        "part",
        "session_message",
    ],
    json_column: Some("data"),
    reader: || Box::<SessionState>::default(),
    ..History::PLAIN
};

/// Version 1 keeps a message's parts in a table of their own, and version 2 within the message.
#[derive(Default)]
struct SessionState {
    /// Whether version 2 has the session. Any rows of version 1 are then what it was made from.
    is_second_version: bool,
    /// What makes an item of a text, by the id of its message in version 1.
    speakers: HashMap<String, fn(String) -> Item>,
    title: Option<String>,
}

fn prompt(text: String) -> Item {
    Item::Message(Message::Prompt(text))
}

fn reply(text: String) -> Item {
    Item::Message(Message::Reply(text))
}

impl Reader for SessionState {
    fn line(&mut self, mut row: Value, importer: &mut Importer) {
        let (mut data, at) = (take(&mut row, "data"), row["time_created"].as_i64());
        let mut items = Vec::new();
        match (row["table"].as_str().unwrap_or_default(), self.is_second_version) {
            (table @ ("session" | "session_v2"), false) => {
                self.is_second_version = table == "session_v2";
                self.title = trimmed(&row["title"]).filter(|it| !it.starts_with("New session - "));
                importer.here.cwd = readable(&row["directory"]);
                if let Some(parent) = text(&row["parent_id"]) {
                    (importer.here.session_id, importer.here.subagent) = (parent, text(&row["id"]));
                }
            }
            ("message", false) => {
                let speaker = match &data {
                    data if data["role"] == "user" => prompt,
                    data if data["summary"] == true => Item::Compaction,
                    _ => reply,
                };
                self.speakers.insert(readable(&row["id"]), speaker);
            }
            ("part", false) => {
                let speaker = self.speakers.get(&readable(&row["message_id"]));
                items = speaker.map(|speaker| part(data, *speaker)).unwrap_or_default();
            }
            ("session_message", true) => match row["type"].as_str() {
                Some("user") => items.extend(text(&data["text"]).map(prompt)),
                Some("synthetic") => items.push(Item::TurnEnd),
                Some("compaction") => items.extend(text(&data["summary"]).map(Item::Compaction)),
                Some("assistant") => {
                    let parts = take_list(&mut data, "content").into_iter();
                    items.extend(parts.flat_map(|content| part(content, reply)));
                }
                _ => {}
            },
            _ => {}
        }
        for item in items {
            importer.apply(Item::Time(at), at);
            importer.apply(item, at);
        }
    }

    fn end(&mut self, importer: &mut Importer) {
        if let Some(title) = self.title.take() {
            importer.apply(Item::Metadata(Metadata::Title(title)), None);
        }
    }
}

/// Reads one part of a message. The host and its plugins mark the texts that they have added.
fn part(mut part: Value, speaker: fn(String) -> Item) -> Vec<Item> {
    let mut state = take(&mut part, "state");
    if part["type"] == "text" {
        let is_added = part["synthetic"] == true;
        let said = text(&part["text"]).map(speaker);
        return Vec::from_iter(if is_added { Some(Item::TurnEnd) } else { said });
    }
    let error = state["error"].get("message").unwrap_or(&state["error"]).clone();
    let has_ended = state["status"] == "completed" || !error.is_null();
    if !has_ended || state["error"]["type"] == "permission.rejected" {
        return Vec::new();
    }
    let either = |one: &str, other: &str| part.get(one).unwrap_or(&part[other]);
    let (tool, call_id) = (readable(either("tool", "name")), text(either("callID", "id")));
    let call = ToolCall { tool, call_id, input: take(&mut state, "input"), ..ToolCall::default() };
    let output = state.get("output").unwrap_or(&state["content"]);
    let call = finished(call, output, &state["metadata"]["exit"], &error);
    vec![Item::Message(Message::Working), Item::result(&Value::Null, |_| Some(call))]
}
