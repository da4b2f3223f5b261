//! Edits the list of tools that a host may call without asking.

use ctxmgr_core::catalogue::{Effect, Listed, TOOLS};
use ctxmgr_core::hosts::Host;

use super::{Parsed, json};

/// Returns the entries that allow the tools which only read.
fn entries(prefix: &str) -> impl Iterator<Item = String> {
    let listed = TOOLS.iter().filter(|tool| matches!(tool.listed, Listed::Both | Listed::Full));
    let reading = listed.filter(|tool| matches!(tool.effect, Effect::Reads));
    reading.map(move |tool| format!("{prefix}{}", tool.name.replace('.', "_")))
}

/// Adds the entries that are missing.
pub fn allow_reading(text: &str, prefix: &str) -> Parsed<String> {
    let settings = json::value(text)?;
    let present = settings["permissions"]["allow"].as_array().cloned().unwrap_or_default();
    json::edit(text, |root| {
        let mut missing = entries(prefix).map(Into::into).filter(|it| !present.contains(it));
        missing
            .try_for_each(|it| json::append(&json::object_at(root, "permissions")?, "allow", &it))
    })
}

/// Removes those entries, and what that leaves empty.
pub fn strip(host: &Host, text: &str) -> Parsed<String> {
    let prefixes = host.install.permission_prefix.into_iter();
    let ours: Vec<serde_json::Value> = prefixes.flat_map(entries).map(Into::into).collect();
    json::edit(text, |root| {
        let Some(section) = json::member(root, "permissions") else { return Ok(()) };
        let list = section.object_value().and_then(|section| json::member(&section, "allow"));
        let Some(list) = list else { return Ok(()) };
        let mut items = list.array_value().map(|items| items.elements()).unwrap_or_default();
        items.retain(|item| item.to_serde_value().is_some_and(|item| ours.contains(&item)));
        if !items.is_empty() {
            items.into_iter().for_each(|item| item.remove());
            json::remove_if_empty(list);
            json::remove_if_empty(section);
        }
        Ok(())
    })
}
