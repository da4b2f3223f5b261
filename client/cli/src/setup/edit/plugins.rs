//! Edits what a host's JSON settings say about our plugins.

use ctxmgr_core::hosts::HOSTS;
use ctxmgr_core::hosts::install::{Mechanism, is_our_key};
use serde_json::Value;

use super::{Parsed, json};

/// What Claude Code and Copilot CLI write when they install a plugin.
const SECTIONS: [&str; 2] = ["extraKnownMarketplaces", "enabledPlugins"];
/// VS Code's map from a plugin's folder to whether it is enabled.
const LOCATIONS: &str = "chat.pluginLocations";

/// Carries our keys over from the file as the host rewrote it to the text that the user had.
pub fn copy_our_keys(text: &str, rewritten: &str) -> Parsed<String> {
    let rewritten = json::value(rewritten)?;
    json::edit(text, |root| {
        for section in SECTIONS {
            let keys = &rewritten[section];
            json::remove_keys(root, section, |key| is_our_key(key) && keys.get(key).is_none());
            for (key, value) in keys.as_object().into_iter().flatten() {
                if is_our_key(key) {
                    json::set(&json::object_at(root, section)?, key, value);
                }
            }
        }
        Ok(())
    })
}

/// Whether a folder is one of our plugins, also in a home that is no longer used.
fn is_our_location(folder: &str) -> bool {
    let folder = folder.replace('\\', "/");
    let installs = HOSTS.iter().map(|host| host.install);
    let listed = installs.filter(|install| matches!(install.mechanism, Mechanism::Setting));
    let mut plugins = listed.flat_map(|install| install.plugins);
    plugins.any(|plugin| folder.ends_with(&format!("/marketplace/{}", plugin.folder)))
}

/// Makes `folders` the locations of ours, all enabled.
pub fn set_locations(text: &str, folders: &[String]) -> Parsed<String> {
    json::edit(text, |root| {
        let is_stale = |key: &str| is_our_location(key) && !folders.iter().any(|ours| ours == key);
        json::remove_keys(root, LOCATIONS, is_stale);
        for folder in folders {
            json::set(&json::object_at(root, LOCATIONS)?, folder, &Value::Bool(true));
        }
        Ok(())
    })
}
