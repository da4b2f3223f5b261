//! Finds Claude Code's past sessions, and handles what one line alone does not show.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::fork;
use super::transcript::is_message;
use crate::hosts::qwen_code;
use crate::hosts::transcript::import::{History, Importer, PlainReader, Reader};
use crate::hosts::transcript::line::{has, has_type, text, trimmed};
use crate::hosts::transcript::{Item, Metadata};

/// Where its past sessions are, and how they are read.
pub const HISTORY: History = History {
    patterns: &[
        "projects/*/*.jsonl",
        "projects/*/*/subagents/*.jsonl",
        "projects/*/*/subagents/*/*/agent-*.jsonl",
    ],
    recognises: |line| {
        let fits =
            is_message(line) || (line["type"].is_string() && line.get("parentUuid").is_some());
        fits && !qwen_code::transcript::is_own_line(line)
    },
    may_have_items: |line| {
        has_type(line, &["user", "assistant", "ai-title", "custom-title", "summary"])
            || has(line, "\"queued_command\"")
            || has(line, "\"away_summary\"")
    },
    reader: || Box::<FileState>::default(),
    ..History::PLAIN
};

#[derive(Default)]
struct FileState {
    /// The ids of the lines that this file may have copied.
    inherited: Option<HashSet<String>>,
    /// Titles by the id of their session's last line. Older versions put any session's title in any
    /// file.
    summaries: HashMap<String, Value>,
    /// The ids of this file's own messages.
    own: HashSet<String>,
    /// The session that the latest title names.
    titled: Option<String>,
}

impl Reader for FileState {
    fn line(&mut self, line: Value, importer: &mut Importer) {
        let inherited = self.inherited.get_or_insert_with(|| fork::inherited(&importer.here.file));
        let uuid = text(&line["uuid"]);
        importer.is_copy = uuid.as_ref().is_some_and(|id| inherited.contains(id));
        match line["type"].as_str() {
            _ if is_message(&line) => {
                self.own.extend(uuid.filter(|_| !importer.is_copy));
                self.apply_summary(&line["uuid"], importer);
            }
            Some("summary") => {
                let summary = line["summary"].clone();
                self.summaries.extend(text(&line["leafUuid"]).map(|leaf| (leaf, summary)));
                self.apply_summary(&line["leafUuid"], importer);
            }
            Some("ai-title" | "custom-title") => self.titled = text(&line["sessionId"]),
            _ => {}
        }
        PlainReader.line(line, importer);
    }

    fn end(&mut self, importer: &mut Importer) {
        // A fork in which nothing was said has only its parent's lines.
        if self.titled.as_ref().is_some_and(|id| *id != importer.here.session_id) {
            importer.metadata.discard_title();
        }
    }
}

impl FileState {
    /// Makes a summary the title, once both it and the message that it names have been read.
    fn apply_summary(&mut self, leaf: &Value, importer: &mut Importer) {
        let leaf = leaf.as_str().filter(|leaf| self.own.contains(*leaf));
        if let Some(title) = leaf.and_then(|leaf| trimmed(&self.summaries.remove(leaf)?)) {
            importer.apply(Item::Metadata(Metadata::Title(title)), None);
        }
    }
}
