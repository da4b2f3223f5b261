//! Reads the transcripts that hosts write, one JSON value a line.
//!
//! Each host has one parser, which turns a line into [`Item`]s. Three readers consume them:
//!
//! - [`turns`] finds the prompts and replies of a live session, where its hooks lack them.
//! - [`bookmark`] finds the titles, recaps and rewinds of a live session.
//! - [`import`] turns a whole transcript into the events that hooks would have sent.

pub mod bookmark;
pub mod delegation;
pub mod file;
pub mod import;
pub mod interruption;
mod item;
pub(super) mod line;
pub(super) mod metadata;
pub mod turns;

use std::path::Path;

use serde_json::Value;

pub use item::{Item, Message, Metadata};
use metadata::MetadataEvent;

/// How one host writes its transcripts. Most lines are bookkeeping, so each reader has a quick
/// test of the raw bytes that spares it the parsing.
pub struct Format {
    /// Turns one line into items. It may move large values out of the line.
    pub(super) parse: fn(&mut Value) -> Vec<Item>,
    /// The quick test for a [`Message`]. `kind` is the line's `type`, or else its `role`.
    pub(super) may_have_message: fn(kind: &str, line: &[u8]) -> bool,
    /// The quick test for [`Metadata`].
    pub(super) may_have_metadata: fn(line: &[u8]) -> bool,
    /// Returns a session's title, for a host that keeps it in another file.
    pub(super) external_title: fn(transcript: &Path, session_id: &str) -> Option<String>,
    /// Returns the rewind that made the host begin this file, if one did.
    pub(super) initial_rewind: fn(transcript: &Path) -> Option<MetadataEvent>,
    /// The text that shows a compaction, for a host whose hooks do not report one.
    pub compaction_marker: Option<&'static str>,
    /// It is `None` for a host whose past sessions cannot be imported.
    pub history: Option<import::History>,
}

impl Format {
    /// A format in which nothing is found. A host overrides the parts that it has.
    pub(super) const EMPTY: Self = Self {
        parse: |_| Vec::new(),
        may_have_message: |_, _| false,
        may_have_metadata: |_| false,
        external_title: |_, _| None,
        initial_rewind: |_| None,
        compaction_marker: None,
        history: None,
    };
}
