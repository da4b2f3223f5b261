//! Edits our entries in a hook file that also has other people's.

use jsonc_parser::cst::{CstArray, CstObject};
use serde_json::Value;

use super::super::hook_command::{is_legacy_capture, is_ours, texts};
use super::{Parsed, json};

/// Puts in the hooks of `wanted`, in place of older ones and those of the tool we replace.
pub fn merge(text: &str, wanted: &Value) -> Parsed<String> {
    let present = json::value(text)?;
    let present = &present["hooks"];
    let commands = |hooks| {
        let mut commands = texts(hooks);
        commands.retain(|command| is_ours(command) || is_legacy_capture(command));
        commands.sort_unstable();
        commands
    };
    // A timeout or a matcher that the team has changed is theirs to keep.
    if commands(present) == commands(&wanted["hooks"]) {
        return Ok(text.into());
    }
    json::edit(text, |root| {
        remove_handlers(root, &|command| is_ours(command) || is_legacy_capture(command));
        if let (Some(version), None) = (wanted.get("version"), json::member(root, "version")) {
            json::set(root, "version", version);
        }
        let events = json::object_at(root, "hooks")?;
        for (event, entries) in wanted["hooks"].as_object().into_iter().flatten() {
            let mut entries = entries.as_array().into_iter().flatten();
            entries.try_for_each(|entry| json::append(&events, event, entry))?;
        }
        Ok(())
    })
}

/// Removes our hooks.
pub fn strip(text: &str) -> Parsed<String> {
    json::edit(text, |root| {
        remove_handlers(root, &is_ours);
        Ok(())
    })
}

fn remove_handlers(root: &CstObject, is_unwanted: &dyn Fn(&str) -> bool) {
    let Some(hooks) = json::member(root, "hooks") else { return };
    let mut has_changed = false;
    for event in hooks.object_value().map(|events| events.properties()).unwrap_or_default() {
        if event.array_value().is_some_and(|entries| remove_from(&entries, is_unwanted)) {
            json::remove_if_empty(event);
            has_changed = true;
        }
    }
    if has_changed {
        json::remove_if_empty(hooks);
    }
}

/// An entry is a handler, or a group with a list of them. True if one was removed.
fn remove_from(entries: &CstArray, is_unwanted: &dyn Fn(&str) -> bool) -> bool {
    let mut has_changed = false;
    for entry in entries.elements() {
        let group = entry.as_object().and_then(|entry| entry.array_value("hooks"));
        let goes = match group {
            Some(handlers) => {
                let has_lost_one = remove_from(&handlers, is_unwanted);
                has_changed |= has_lost_one;
                has_lost_one && handlers.elements().is_empty()
            }
            None => texts(&entry.to_serde_value().unwrap_or_default()).into_iter().any(is_unwanted),
        };
        if goes {
            entry.remove();
            has_changed = true;
        }
    }
    has_changed
}
