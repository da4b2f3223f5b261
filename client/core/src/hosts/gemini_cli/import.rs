//! Finds Gemini CLI's past sessions, and skips what they repeat. A message is written again as it
//! grows. After a compaction the summary and the history that was kept are written again too, under
//! new ids and times.

use std::collections::HashSet;

use serde_json::Value;

use super::transcript::FORMAT;
use crate::hosts::payload::readable;
use crate::hosts::transcript::import::{History, Importer, Location, ProjectFile, Reader};
use crate::hosts::transcript::line::{has, has_type, take_list, time_of};
use crate::hosts::transcript::{Item, Message};
use crate::ids;

/// Where its past sessions are, and how they are read.
pub const HISTORY: History = History {
    patterns: &[
        "tmp/*/chats/*.jsonl",
        "tmp/*/chats/*.json",
        "tmp/*/chats/*/*.jsonl",
        // Its sandbox on macOS cannot write to the usual folder.
        "../.cache/.gemini/tmp/*/chats/*.jsonl",
        "../.cache/.gemini/tmp/*/chats/*/*.jsonl",
    ],
    project_file: Some(ProjectFile::Path(".project_root")),
    recognises: is_header,
    may_have_items: |line| {
        has_type(line, &["user", "gemini"])
            || has(line, "\"$patch\"")
            || has(line, "\"projectHash\"")
            || (FORMAT.may_have_metadata)(line)
    },
    reader: || Box::<FileState>::default(),
    ..History::PLAIN
};

#[derive(Default)]
struct FileState {
    /// The latest prompt and its time, held back until what follows shows that it is no copy.
    prompt: Option<(Item, Option<i64>)>,
    /// Whether the host is writing the history again.
    is_rewriting: bool,
    /// The ids of the prompts and finished calls so far, and the digests of summaries.
    seen: HashSet<String>,
}

impl Reader for FileState {
    fn line(&mut self, mut line: Value, importer: &mut Importer) {
        // The model's own text is a string, and a copy has parts.
        if line["type"] == "gemini" && line["content"].is_array() {
            (self.prompt, self.is_rewriting) = (None, true);
            return;
        }
        if line["type"] == "gemini" {
            self.is_rewriting = false;
        }
        if line["type"] == "gemini" || line.get("$rewindTo").is_some() {
            self.end(importer);
        }
        self.apply_new_items(&mut line, importer);
        if line.get("$patch").is_some() && self.is_rewriting {
            (self.prompt, self.is_rewriting) = (None, false);
        } else if is_header(&line) {
            locate(&line, &mut importer.here);
            // Older versions keep a whole session in one JSON document.
            for message in take_list(&mut line, "messages") {
                self.line(message, importer);
            }
        }
    }

    fn end(&mut self, importer: &mut Importer) {
        if let Some((prompt, at)) = self.prompt.take_if(|_| !self.is_rewriting) {
            importer.apply(Item::Time(at), at);
            importer.apply(prompt, at);
        }
    }
}

impl FileState {
    fn apply_new_items(&mut self, line: &mut Value, importer: &mut Importer) {
        // The time of an item that is skipped must not move the clock.
        let mut time = None;
        for item in (FORMAT.parse)(line) {
            let is_new = match &item {
                Item::Time(_) => {
                    time = Some(item);
                    continue;
                }
                Item::Message(Message::Prompt(_)) => {
                    if self.is_new(line["id"].as_str()) {
                        self.end(importer);
                        self.prompt = Some((item, time_of(line)));
                    }
                    continue;
                }
                // A user's line with tool results repeats those in the model's.
                Item::Message(_) => line["type"] != "user",
                // A resumed session writes its summary again.
                Item::Compaction(summary) => self.seen.insert(ids::digest(summary)),
                Item::ToolResult(id, _) => self.is_new(id.as_deref()),
                _ => true,
            };
            for item in time.take().into_iter().chain([item]).filter(|_| is_new) {
                importer.apply(item, time_of(line));
            }
        }
    }

    fn is_new(&mut self, id: Option<&str>) -> bool {
        id.is_none_or(|id| id.is_empty() || self.seen.insert(id.to_owned()))
    }
}

fn is_header(line: &Value) -> bool {
    line["sessionId"].is_string() && line["projectHash"].is_string()
}

fn locate(header: &Value, here: &mut Location) {
    let id = readable(&header["sessionId"]);
    if header["kind"] == "subagent" {
        // Its file is in a folder named after its parent.
        (here.session_id, here.subagent) = (here.folder.clone(), Some(id));
    } else {
        here.session_id = id;
    }
    // The file names its project only by a hash, which the working folder may match.
    if here.cwd.is_empty()
        && let Some(folder) = crate::hosts::working_folder(None)
        && readable(&header["projectHash"]).starts_with(&ids::digest(&folder))
    {
        here.cwd = folder;
    }
}
