//! Reads what newer versions of Codex keep outside a transcript's lines. They list every thread's
//! name in one index, and go on in a new file after a rewind.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::hosts::prompt::between;
use crate::hosts::transcript::file;
use crate::hosts::transcript::line::{time_of, trimmed};
use crate::hosts::transcript::metadata::MetadataEvent;
use crate::{text, time};

/// A header holds the model's instructions.
const HEADER_BYTES: u64 = 512 << 10;

fn home(transcript: &Path) -> Option<&Path> {
    let is_store = |path: &&Path| path.ends_with("sessions") || path.ends_with("archived_sessions");
    transcript.ancestors().find(is_store)?.parent()
}

/// Returns a thread's name from the index.
pub fn external_title(transcript: &Path, session_id: &str) -> Option<String> {
    let index = home(transcript)?.join("session_index.jsonl");
    let finder = memchr::memmem::Finder::new(session_id);
    file::find_last(index.to_str()?, |line| {
        finder.find(line)?;
        let line = text::parse_json(line).ok().filter(|line| line["id"] == session_id)?;
        trimmed(&line["thread_name"])
    })
}

/// Returns when a UUID of version 7 was made.
pub fn made_at(uuid: &str) -> Option<i64> {
    let mut parts = uuid.split('-');
    let (high, low, version) = (parts.next()?, parts.next()?, parts.next()?);
    let is_timed = high.len() == 8 && low.len() == 4 && version.starts_with('7');
    is_timed.then(|| i64::from_str_radix(&format!("{high}{low}"), 16).ok())?
}

/// Returns the rewind with which a file begins. A further file of a thread has `_` and an id of its
/// own in its name, and its header says how much of an earlier file still stands.
pub fn initial_rewind(path: &Path) -> Option<MetadataEvent> {
    path.file_name()?.to_str().filter(|name| name.starts_with("rollout-") && name.contains('_'))?;
    let bytes = file::head(path, HEADER_BYTES)?;
    let line = text::parse_json(bytes.split(|byte| *byte == b'\n').next()?).ok()?;
    let (header, base) = (&line["payload"], &line["payload"]["history_base"]);
    let since = match base["thread_id"].as_str() {
        Some(id) => time_at(&file_of(home(path)?, id)?, base["end_byte_offset"].as_u64()?)?,
        None if line["ordinal"] == 0 => made_at(header["id"].as_str()?)?,
        None => return None,
    };
    Some(MetadataEvent::rewind(since, time_of(&line)?))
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
    let (mut file, mut bytes) = (file::open(path.to_str()?)?, Vec::new());
    file.seek(SeekFrom::Start(offset)).ok()?;
    file.take(4 << 10).read_to_end(&mut bytes).ok()?;
    let start = text::decode(&bytes);
    time::parse_rfc3339(between(start.split_once("\"timestamp\"")?.1, "\"", "\"")?)
}
