//! Reads other tools' JSON files, and keeps the whole records of a damaged one.
//!
//! Records between two damages are lost if the brackets there no longer fit. Where a lost stretch
//! runs from one list into another, the rest of the second may be read as part of the first.

mod reader;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ctxmgr_core::{Error, ErrorKind, Result, text};
use serde_json::Value;

use super::fields::Fields;
use crate::import::sink::Sink;
use crate::import::summary::Place;
pub use reader::DAMAGED;
use reader::parse;

const LARGEST_BYTES: u64 = 256 << 20;
const MOST_VALUES: usize = 4_000_000;
const OPENING_BYTES: u64 = 256 << 10;

fn start_of(path: &Path, bytes: u64) -> std::io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(path.metadata()?.len().min(bytes) as usize);
    File::open(path)?.take(bytes).read_to_end(&mut start).map(|_| start)
}

/// Returns enough of a file to tell its format by: its top object, or the first in its top list.
pub fn opening(path: &Path) -> Option<Fields> {
    let bytes = start_of(path, OPENING_BYTES).ok()?;
    let top = match parse(&text::decode(&bytes)).0 {
        Value::Array(items) => items.into_iter().find(Value::is_object)?,
        other => other,
    };
    // Every record of our own format has a kind.
    Fields::of(top, Place::default()).filter(|top| !top.has(&["kind"]))
}

/// Returns what can be read of a file, and reports each damage to `sink`.
pub fn read(path: &Path, sink: &mut Sink) -> Result<Value> {
    if path.metadata().is_ok_and(|file| file.len() > LARGEST_BYTES) {
        let message = format!("{} is larger than {} MiB", path.display(), LARGEST_BYTES >> 20);
        return Err(Error::new(ErrorKind::TooLarge, message, "Split it up."));
    }
    let bytes = start_of(path, LARGEST_BYTES).map_err(|error| Error::io("read", path, &error))?;
    if let Err(reason) = text::decode_exactly(&bytes) {
        sink.note(format!("{}: {reason}. What could not be read became \u{FFFD}.", path.display()));
    }
    let given = text::decode(&bytes);
    if text::has_more_values(&given, MOST_VALUES) {
        let message = format!("{} has more than 4,000,000 values", path.display());
        return Err(Error::new(ErrorKind::TooLarge, message, "Split it up."));
    }
    let (value, faults) = parse(&given);
    for (line, reason) in faults {
        sink.reject(Place { line: Some(line), ..Place::file(path) }, reason);
    }
    Ok(value)
}

/// Removes the damaged objects from a list. Returns false if the value is one itself.
pub fn keep_whole(value: &mut Value) -> bool {
    if let Value::Array(items) = value {
        items.retain_mut(keep_whole);
    }
    value.get(DAMAGED).is_none()
}
