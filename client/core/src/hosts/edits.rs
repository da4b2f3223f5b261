//! Reads the text that a call puts into files and takes out of them, whichever host's tool it is.

use serde_json::Value;

use super::activity::{self, Action, argument};
use crate::event::ToolCall;

const OLD_KEYS: [&str; 4] = ["old_string", "oldString", "old_str", "oldText"];
const NEW_KEYS: [&str; 7] =
    ["new_string", "newString", "new_str", "newText", "insert_text", "new_source", "newCode"];
/// The text under one of these may repeat what the file has already.
const WHOLE_KEYS: [&str; 4] = ["content", "contents", "file_text", "code"];

/// What a call does to one file.
#[derive(Debug, Default, PartialEq)]
pub struct Edit {
    pub path: String,
    /// The passages that it takes out.
    pub removed: Vec<String>,
    /// The passages that it puts in.
    pub added: Vec<String>,
    /// It does not say what it replaces, so what it adds may be in the file already.
    pub is_whole: bool,
}

/// Returns the edits of a call, one for each file.
pub fn of(call: &ToolCall) -> Vec<Edit> {
    let paths = match activity::action(call) {
        Some(Action::Write(path)) => vec![path],
        Some(Action::Edit(paths)) => paths,
        _ => return Vec::new(),
    };
    let patched = patch_text(call).map(|patch| of_patch(&patch)).unwrap_or_default();
    if !patched.is_empty() {
        return patched;
    }
    let listed = ["edits", "replacements"].iter().filter_map(|key| call.input[key].as_array());
    let parts: Vec<&Value> = [&call.input].into_iter().chain(listed.flatten()).collect();
    let edit = |path: String| {
        let texts = |keys: &[&str]| -> Vec<String> {
            let own = parts.iter().filter(|it| it["filePath"].as_str().is_none_or(|it| it == path));
            own.filter_map(|it| keys.iter().find_map(|key| it[key].as_str()))
                .map(Into::into)
                .collect()
        };
        let (removed, mut added, whole) = (texts(&OLD_KEYS), texts(&NEW_KEYS), texts(&WHOLE_KEYS));
        let is_whole = !whole.is_empty();
        added.extend(whole);
        Edit { path, removed, added, is_whole }
    };
    paths.into_iter().map(edit).collect()
}

/// Returns the argument that may hold a patch.
pub(super) fn patch_text(call: &ToolCall) -> Option<String> {
    argument(call, &["input", "patch", "patchText", "command"])
        .or_else(|| call.input.as_str().map(Into::into))
}

/// Returns the verb and the path of a patch's line that names a file.
pub(super) fn patch_header(line: &str) -> Option<(&str, &str)> {
    let header = line.strip_prefix("*** ")?;
    header.split_once(" File: ").or_else(|| header.split_once(" to: "))
}

/// Returns the edits of a patch in the `*** Update File:` format. A move edits both of its paths.
pub fn of_patch(patch: &str) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    let mut previous = None;
    for line in patch.lines() {
        if let Some((verb, path)) = patch_header(line) {
            let (path, is_whole) = (path.trim().to_owned(), verb == "Add");
            edits.push(Edit { path, is_whole, ..Edit::default() });
        }
        let sign = line.chars().next();
        let continues = std::mem::replace(&mut previous, sign) == sign;
        let passages = match (sign, edits.last_mut()) {
            (Some('+'), Some(edit)) => &mut edit.added,
            (Some('-'), Some(edit)) => &mut edit.removed,
            _ => continue,
        };
        match passages.last_mut().filter(|_| continues) {
            Some(passage) => passage.extend(["\n", &line[1..]]),
            None => passages.push(line[1..].to_owned()),
        }
    }
    edits
}
