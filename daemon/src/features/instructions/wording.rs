//! The text of the managed block.

use ctxmgr_core::api::Memory;
use ctxmgr_core::text;

const MAX_TITLES: usize = 50;
const TITLE_CHARS: usize = 120;

const USAGE: &str = "\
## Project memory

ContextManager rewrites this block, so put your own text outside its markers.

- Before exploring or deciding, search what is known with `contextmanager_search_knowledge`.
- Read a memory by its id with `contextmanager_get_knowledge_card`.
- Save what a later session should know with `contextmanager_save_card`.
- Without these tools, run `ctxmgr search WORDS` and `ctxmgr card show ID`.
";

/// Returns the notes on usage, followed by the titles and ids of the pinned memories.
pub fn body(pinned: &[Memory]) -> String {
    let mut body = USAGE.to_owned();
    if !pinned.is_empty() {
        body += "\nPinned:\n\n";
    }
    for memory in pinned.iter().take(MAX_TITLES) {
        body += &format!("- {} [{}]\n", inert(&memory.title, TITLE_CHARS), inert(&memory.id, 256));
    }
    if pinned.len() > MAX_TITLES {
        body += &format!("- and {} more; search for them\n", pinned.len() - MAX_TITLES);
    }
    body
}

/// Escapes text as one line that can be neither a marker, a comment, nor an `@path` that a host
/// would import.
fn inert(stored: &str, limit: usize) -> String {
    let mut line = String::new();
    for c in text::printable(&text::one_line(stored, limit)).chars() {
        match c {
            '<' => line += "&lt;",
            '@' if !line.ends_with(char::is_alphanumeric) => line += "&#64;",
            ':' if line.to_ascii_lowercase().ends_with("contextmanager") => line += "&#58;",
            c => line.push(c),
        }
    }
    line
}
