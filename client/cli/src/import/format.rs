//! The one place that tells what a path holds.

use std::path::Path;

use ctxmgr_core::Result;

use super::foreign::{auto_memory, claude_mem, contextmanager, notes, session_copilot};
use super::sink::Sink;
use super::{records, transcript};

/// Gives the sink each record of a source, or the reason why it has none. An error ends the import.
pub type Reader = fn(&Path, &mut Sink) -> Result<()>;

/// A format's test, and its reader. The first that fits is taken.
type Format = (fn(&Path) -> bool, Reader);

const FORMATS: &[Format] = &[
    (transcript::is_database, transcript::read),
    (claude_mem::fits, claude_mem::read),
    (transcript::fits, transcript::read),
    (contextmanager::fits, contextmanager::read),
    (session_copilot::fits, session_copilot::read),
    (auto_memory::fits, auto_memory::read),
    (notes::fits, notes::read),
];

/// Returns the reader for a path. What fits no other format is read as our own, whose reader names
/// what is wrong with it.
pub fn recognise(path: &Path) -> Reader {
    // A pipe can be read only once.
    let can_look = path != "-" && (path.is_file() || path.is_dir());
    let known = FORMATS.iter().find(|(fits, _)| can_look && fits(path));
    known.map_or(records::read, |(_, read)| *read)
}
