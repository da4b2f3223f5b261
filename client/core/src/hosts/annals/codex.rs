//! Older versions write a rewind or a name as a line of the transcript. Newer ones go on in a new
//! file after a rewind, and keep every thread's name in one index.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Annals, Entry, Finding, opening, words};
use crate::hosts::prompt::between;
use crate::hosts::transcript::{self, has, time_of};
use crate::{ids, text, time};

pub static ANNALS: Annals = Annals {
    may_tell: |line| {
        ["\"UserMessage\"", "\"user_message\"", "\"thread_rolled_back\"", "\"thread_name_updated\""]
            .iter()
            .any(|sign| has(line, sign))
    },
    entry,
    title_beside,
    opening_rewind,
};

/// A header holds the model's instructions.
const HEADER_BYTES: u64 = 512 << 10;

fn entry(line: &Value) -> Option<Entry> {
    let payload = &line["payload"];
    let asked = |text: String| {
        // Some versions write a prompt in both forms, within a moment.
        let second = time_of(line)? / 1_000;
        Some(Entry::Prompt { id: ids::digest(format!("{second} {text}")), place: None })
    };
    match payload["type"].as_str()? {
        "user_message" => asked(payload["message"].as_str()?.to_owned()),
        "item_completed" if payload["item"]["type"] == "UserMessage" => {
            asked(transcript::text_of(&payload["item"]["content"]).unwrap_or_default())
        }
        "thread_rolled_back" => Some(Entry::RollBack(payload["num_turns"].as_u64()? as usize)),
        "thread_name_updated" => words(&payload["thread_name"]).map(Entry::Title),
        _ => None,
    }
}

fn home(transcript: &Path) -> Option<&Path> {
    let is_store = |path: &&Path| path.ends_with("sessions") || path.ends_with("archived_sessions");
    transcript.ancestors().find(is_store)?.parent()
}

fn title_beside(transcript: &Path, session_id: &str) -> Option<String> {
    let index = home(transcript)?.join("session_index.jsonl");
    let finder = memchr::memmem::Finder::new(session_id);
    transcript::find_last(index.to_str()?, |line| {
        finder.find(line)?;
        let line = text::parse_json(line).ok().filter(|line| line["id"] == session_id)?;
        words(&line["thread_name"])
    })
}

/// When an id of version 7 was made.
pub fn made_at(uuid: &str) -> Option<i64> {
    let mut parts = uuid.split('-');
    let (high, low, version) = (parts.next()?, parts.next()?, parts.next()?);
    let is_timed = high.len() == 8 && low.len() == 4 && version.starts_with('7');
    is_timed.then(|| i64::from_str_radix(&format!("{high}{low}"), 16).ok())?
}

/// A further file of a thread has `_` and an id of its own in its name. Its header says how much
/// of an earlier file still stands.
fn opening_rewind(path: &Path) -> Option<Finding> {
    path.file_name()?.to_str().filter(|name| name.starts_with("rollout-") && name.contains('_'))?;
    let bytes = opening(path, HEADER_BYTES)?;
    let line = text::parse_json(bytes.split(|byte| *byte == b'\n').next()?).ok()?;
    let (header, base) = (&line["payload"], &line["payload"]["history_base"]);
    let since = match base["thread_id"].as_str() {
        Some(id) => time_at(&file_of(home(path)?, id)?, base["end_byte_offset"].as_u64()?)?,
        None if line["ordinal"] == 0 => made_at(header["id"].as_str()?)?,
        None => return None,
    };
    Some(Finding::rewind(since, time_of(&line)?))
}

/// Folders go by the local date, which is within a day of the one in the id.
fn file_of(home: &Path, id: &str) -> Option<PathBuf> {
    let made = made_at(id)?;
    let day = |shift: i64| {
        let date = time::rfc3339(made + shift * time::DAY);
        date.split(['-', 'T']).take(3).fold(home.join("sessions"), |path, part| path.join(part))
    };
    let folders = [day(0), day(-1), day(1), home.join("archived_sessions")];
    let mut files = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|f| f.path());
    files.find(|file| file.to_str().is_some_and(|file| file.ends_with(&format!("{id}.jsonl"))))
}

/// The time of the line that starts at an offset.
fn time_at(path: &Path, offset: u64) -> Option<i64> {
    let (mut file, mut bytes) = (transcript::open(path.to_str()?)?, Vec::new());
    file.seek(SeekFrom::Start(offset)).ok()?;
    file.take(4 << 10).read_to_end(&mut bytes).ok()?;
    let start = text::decode(&bytes);
    time::parse_rfc3339(between(start.split_once("\"timestamp\"")?.1, "\"", "\"")?)
}
