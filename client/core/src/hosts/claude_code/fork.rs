//! `--fork-session` copies a session's lines under a new session id, and marks none as a copy.
//! They keep their own ids, so they are known once the original file is.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::hosts::transcript::file::open;
use crate::hosts::transcript::line::time_of;
use crate::limits::REQUEST_BYTES;
use crate::text;

/// A copy comes first, so a file whose first lines show no sign of one has none.
const OPENING_LINES: usize = 64;

/// Returns the ids of the lines in the files that this one may have been copied from.
pub fn inherited(file: &Path) -> HashSet<String> {
    // `/branch` marks its copies, with this key among others.
    if !values(file, "messageUuid", OPENING_LINES).is_empty() {
        return HashSet::new();
    }
    let mut originals = earlier_with_same_start(file);
    if !writers(file, OPENING_LINES).is_empty() {
        originals.extend(writers(file, usize::MAX));
    }
    originals.iter().flat_map(|original| values(original, "uuid", usize::MAX)).collect()
}

/// An interactive session signs most lines with the id that its process began with.
fn writers(file: &Path, lines: usize) -> Vec<PathBuf> {
    let ids = values(file, "session_id", lines).into_iter();
    let names = ids.filter(|id| id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
    let files = names.map(|id| file.with_file_name(format!("{id}.jsonl")));
    files.filter(|other| other != file && other.is_file()).collect()
}

struct Start {
    /// The time of the file's first dated line.
    opened_at: i64,
    message_id: String,
    message_at: i64,
}

/// A fork without a terminal notes its own prompt first, and then copies messages that are older.
fn earlier_with_same_start(file: &Path) -> Vec<PathBuf> {
    let Some(own) = start(file).filter(|own| own.message_at < own.opened_at) else {
        return Vec::new();
    };
    let is_original =
        |other: Start| other.message_id == own.message_id && other.opened_at < own.opened_at;
    let beside = file.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
    beside.map(|entry| entry.path()).filter(|other| start(other).is_some_and(is_original)).collect()
}

fn start(file: &Path) -> Option<Start> {
    let mut opened_at = None;
    each_line(file, OPENING_LINES, |line| {
        let line = text::parse_json(line).unwrap_or_default();
        let at = time_of(&line);
        opened_at = opened_at.or(at);
        match (opened_at, line["uuid"].as_str(), at) {
            (Some(opened_at), Some(id), Some(message_at)) => {
                ControlFlow::Break(Start { opened_at, message_id: id.to_owned(), message_at })
            }
            _ => ControlFlow::Continue(()),
        }
    })
}

/// The texts under a key in a file's first lines.
fn values(file: &Path, key: &str, lines: usize) -> HashSet<String> {
    let (mut found, key) = (HashSet::new(), format!("\"{key}\":"));
    let finder = memchr::memmem::Finder::new(&key);
    each_line::<()>(file, lines, |line| {
        found.extend(finder.find_iter(line).filter_map(|at| {
            let rest = line[at + key.len()..].trim_ascii_start().strip_prefix(b"\"")?;
            String::from_utf8(rest[..memchr::memchr(b'"', rest)?].to_vec()).ok()
        }));
        ControlFlow::Continue(())
    });
    found
}

/// What cannot be read is reported by the import of that file itself.
fn each_line<T>(
    file: &Path,
    most: usize,
    mut visit: impl FnMut(&[u8]) -> ControlFlow<T>,
) -> Option<T> {
    let (mut reader, mut bytes) = (text::utf8_reader(open(file.to_str()?)?), Vec::new());
    for _ in 0..most {
        text::read_line(&mut reader, &mut bytes, REQUEST_BYTES).ok()??;
        if let ControlFlow::Break(found) = visit(&bytes) {
            return Some(found);
        }
    }
    None
}
