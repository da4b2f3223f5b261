//! Reads the context that the daemon left for the time when it is down.

use std::fs;
use std::path::Path;

use ctxmgr_core::Home;
use ctxmgr_core::api::{Given, Moment, Receipt};
use ctxmgr_core::context_cache::{self, CONTEXT_FILE, INDEX_FILE};
use ctxmgr_core::event::Event;
use ctxmgr_core::limits::INJECTED_CHARS;
use ctxmgr_core::text::{self, RECALL_CLOSE, RECALL_OPEN};

/// As much as the daemon gives.
const INDEX_BYTES: usize = 1_200;
const INDEX_HEADING: &str = "- Knowledge index (read by id):\n";
const INDEX_IS_CUT: &str = "  and more; search for them\n";

/// A project's cached context, with what is needed to confirm its delivery.
pub struct Cached {
    pub text: String,
    pub keys: Vec<String>,
    pub receipt: Receipt,
}

/// Returns the cached context of the event's project. After a compaction it adds the knowledge
/// index.
pub fn context(home: &Home, event: &Event, after_compaction: bool) -> Option<Cached> {
    let project = context_cache::find(home, Path::new(&event.cwd))?;
    let folder = context_cache::folder(home, &project.id);
    let read = |name| fs::read_to_string(folder.join(name)).unwrap_or_default();
    let (mut text, mut given) =
        (text::truncate(&read(CONTEXT_FILE), INJECTED_CHARS), project.given);
    if after_compaction {
        let opening = match text.strip_suffix(RECALL_CLOSE) {
            Some(opening) => opening.to_owned(),
            None => format!("{RECALL_OPEN}\nRecalled notes; current instructions override them.\n"),
        };
        // One host counts bytes.
        let room =
            INJECTED_CHARS.saturating_sub(opening.len().max(text.len()) + RECALL_CLOSE.len());
        if let Some(index) = index(&read(INDEX_FILE), &given, room.min(INDEX_BYTES)) {
            text = format!("{opening}{index}{RECALL_CLOSE}");
            let listed = Given::new("knowledge-index", 1, "knowledge index", &index);
            given.push(Given { text: Some(index.clone()), ..listed });
        }
    }
    let mut receipt = Receipt { cached: true, ..Receipt::new(event, &text, given) };
    if after_compaction {
        receipt.moment = Moment::Compaction;
    }
    (!text.is_empty()).then_some(Cached { text, keys: project.items, receipt })
}

/// Whole lines within `bytes`, for the cards that are not given anyway.
fn index(listed: &str, given: &[Given], bytes: usize) -> Option<String> {
    let is_given = |line: &str| given.iter().any(|item| line.ends_with(&format!("[{}]", item.id)));
    let mut lines = String::new();
    for line in listed.lines().filter(|line| !is_given(line)) {
        let line = text::printable(line.strip_prefix("- ").unwrap_or(line));
        let line =
            format!("  {}\n", line.replace("contextmanager-recall", "contextmanager recall"));
        if INDEX_HEADING.len() + lines.len() + line.len() + INDEX_IS_CUT.len() > bytes {
            return (!lines.is_empty()).then(|| format!("{INDEX_HEADING}{lines}{INDEX_IS_CUT}"));
        }
        lines += &line;
    }
    (!lines.is_empty()).then(|| format!("{INDEX_HEADING}{lines}"))
}
