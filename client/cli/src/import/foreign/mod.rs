//! Turns other tools' data into records of our own format.

pub mod auto_memory;
pub mod claude_mem;
pub mod contextmanager;
mod destination;
mod fields;
mod json;
pub mod notes;
pub mod session_copilot;
pub mod usual;

use ctxmgr_core::{Result, ids};
use serde_json::Value;

use super::sink::Sink;
use super::summary::Place;

/// Sends the fields of all `parts` as one record. A foreign record never undoes what was done to
/// it here, and is matched to projects by folder too.
fn send<const N: usize>(sink: &mut Sink, place: &Place, parts: [Value; N]) -> Result<()> {
    let objects = parts.into_iter().filter_map(|part| match part {
        Value::Object(fields) => Some(fields),
        _ => None,
    });
    let mut record: serde_json::Map<_, _> =
        objects.flatten().filter(|(_, value)| !value.is_null()).collect();
    record.insert("foreign".into(), true.into());
    sink.record(place.clone(), record.into())
}

/// For a record without an id: the same at every import.
fn derived_id(parts: &[&str]) -> String {
    ids::digest(parts.join("\n"))[..12].to_owned()
}

/// The parts that have text, as paragraphs.
fn paragraphs<const N: usize>(parts: [Option<String>; N]) -> String {
    let filled = parts.into_iter().flatten().filter(|part| !part.trim().is_empty());
    filled.collect::<Vec<_>>().join("\n\n")
}
