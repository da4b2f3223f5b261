//! Finds titles, recaps and rewinds in what a transcript has gained since the last hook.
//!
//! No hook carries titles, recaps or rewinds, so the shim reads what the transcript has gained at
//! each prompt, stop, compaction and end: up to 32 MiB, or 1 MiB at a prompt. Its bookmark in
//! `plugin-sessions/` holds offsets, times and hashes. What was written before a resume is not
//! reported, and neither is a title that only repeats the first prompt.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::line::time_of;
use super::metadata::{MOST_PROMPTS, MetadataEvent, Tracker};
use super::{Format, Item, file};
use crate::event::{Body, Event};
use crate::{Home, Result, ids, text};

/// If a turn wrote more than this, only its end is read.
const MOST_BYTES: u64 = 32 << 20;
/// A person waits for a prompt's hook, so more than this is left to the stop hook.
const PROMPT_BYTES: u64 = 1 << 20;
/// How far apart a hook and a transcript may date one prompt.
const SAME_PROMPT_MILLIS: u64 = 10_000;

/// How far a session's transcript has been read. It is kept in a file between hooks.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Bookmark {
    /// The digest of the transcript's path.
    file: String,
    offset: u64,
    /// The transcript's length at the last resume. What came before may have been off the record,
    /// and is not reported.
    resumed_offset: u64,
    resumed_at: i64,
    /// When the latest prompts' hooks ran.
    prompted: Vec<i64>,
    #[serde(rename = "notebook")]
    tracker: Tracker,
}

/// Returns the events to send ahead of `next`, whose session writes the transcript at `path`. Fails
/// if the bookmark cannot be saved.
pub fn new_events(home: &Home, format: &Format, path: &str, next: &Event) -> Result<Vec<Event>> {
    let is_resuming = match &next.body {
        _ if next.subagent.is_some() => return Ok(Vec::new()),
        Body::SessionStart { source } if matches!(&**source, "resume" | "fork") => true,
        Body::Prompt { .. } | Body::Stop { .. } => false,
        Body::PreCompact { .. } | Body::SessionEnd { .. } => false,
        _ => return Ok(Vec::new()),
    };
    let Some(file) = file::open(path) else { return Ok(Vec::new()) };
    let length = file.metadata().map_or(0, |file| file.len());
    // A bookmark that is lost or damaged costs a second reading, which gives the same ids.
    let stored = fs::read(path_for(home, next)).ok();
    let mut mark: Bookmark =
        stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let (path, digest, mut found) = (Path::new(path), ids::digest(path), Vec::new());
    if mark.file != digest || length < mark.offset {
        (mark.file, mark.offset, mark.resumed_offset) = (digest, 0, 0);
        found.extend((format.initial_rewind)(path));
    }
    let is_prompt = matches!(next.body, Body::Prompt { .. });
    let is_due = !(is_resuming || (is_prompt && length - mark.offset > PROMPT_BYTES));
    if is_due && let Some((bytes, start)) = file::tail(&file, mark.offset, MOST_BYTES) {
        found.extend(mark.read(format, &bytes, start));
    }
    let left = mark.tracker.finish(format, path, &next.session_id, next.at - 1);
    if is_resuming {
        (mark.resumed_offset, mark.resumed_at) = (length, next.at);
    } else {
        found.extend(left);
    }
    let events = found.into_iter().map(|metadata| mark.event(metadata, next)).collect();
    if is_prompt {
        mark.prompted.push(next.at);
        mark.prompted.drain(..mark.prompted.len().saturating_sub(MOST_PROMPTS));
    }
    home.ensure()?;
    Home::write_file(&path_for(home, next), serde_json::json!(mark).to_string())?;
    Ok(events)
}

fn path_for(home: &Home, event: &Event) -> PathBuf {
    home.plugin_sessions().join(format!("{}.annals.briefed", ids::digest(&event.session_id)))
}

impl Bookmark {
    /// Takes the whole lines of `bytes`, which lie at `start` in the transcript.
    fn read(&mut self, format: &Format, bytes: &[u8], start: u64) -> Vec<MetadataEvent> {
        let (mut found, mut from) = (Vec::new(), 0);
        for end in memchr::memchr_iter(b'\n', bytes) {
            let line = &bytes[std::mem::replace(&mut from, end + 1)..end];
            self.offset = start + from as u64;
            let parsed = (format.may_have_metadata)(line).then(|| text::parse_json(line).ok());
            let metadata = parsed.flatten().and_then(|mut line| {
                (format.parse)(&mut line).into_iter().find_map(|item| match item {
                    Item::Metadata(metadata) => self.tracker.track(metadata, time_of(&line)),
                    _ => None,
                })
            });
            if self.offset <= self.resumed_offset {
                self.tracker.discard_title();
            } else {
                found.extend(metadata.filter(|metadata| metadata.at >= self.resumed_at));
            }
        }
        found
    }

    fn event(&self, metadata: MetadataEvent, next: &Event) -> Event {
        let id = metadata.id(&next.session_id);
        let MetadataEvent { mut at, mut body, .. } = metadata;
        // The events that it refers to have their hooks' times, which may be earlier or later.
        let hook_near = |at: i64| {
            let nearest = self.prompted.iter().copied().min_by_key(|hook| hook.abs_diff(at));
            nearest.filter(|hook| hook.abs_diff(at) <= SAME_PROMPT_MILLIS).unwrap_or(at)
        };
        match &mut body {
            Body::Rewind { since } => {
                let (rewound, replacing) = (hook_near(*since), hook_near(at));
                at = if replacing > rewound { at.min(replacing - 1) } else { at };
                *since = rewound.min(*since);
            }
            _ => at = (hook_near(at) + 1).max(at),
        }
        let mut event = Event {
            id,
            at: at.min(next.at),
            transcript: None,
            process: None,
            seat: None,
            body,
            ..next.clone()
        };
        event.shorten();
        event
    }
}
