//! What only the user can do before a host runs our hooks.

use std::fs;

use ctxmgr_core::platform::path_key;
use ctxmgr_core::repository::contains;
use ctxmgr_core::{Home, text};
use serde_json::Value;

use super::edit::{Part, UserFile, plugins};
use super::hook_command::{is_predecessors, texts};
use super::hosts::Host;
use super::locate;

const TRUST_CODEX_HOOKS: &str =
    "Start `codex` and trust the hooks when it asks. Until then it skips them.";

pub fn for_plugin(host: &'static Host, is_changed: bool) -> Vec<String> {
    let settings = settings(host);
    let step = match host.id {
        // A changed hook has to be trusted again.
        "codex" if is_changed || !settings.iter().any(has_trusted_hooks) => Some(TRUST_CODEX_HOOKS),
        "gemini-cli" if is_disabled_in_gemini(host) => {
            Some("Run `gemini extensions enable contextmanager`; the extension is disabled.")
        }
        "gemini-cli" if is_changed => {
            Some("Trust a project's folder when it asks. Elsewhere it starts no MCP server.")
        }
        "vscode" | "cursor" if is_changed => Some("Run Developer: Reload Window in open windows."),
        _ => None,
    };
    let project_file = locate::project().and_then(|project| {
        UserFile::open(host, Part::ProjectHooks, &project.join(host.project_file))
    });
    let old = settings.iter().chain(&project_file).filter(|file| has_old_hooks(file)).map(|file| {
        let path = file.path.display();
        format!("Remove the old tool's capture hooks from {path}, or events are captured twice.")
    });
    step.map(String::from).into_iter().chain(switched_off(host, &settings)).chain(old).collect()
}

pub fn for_project(host: &'static Host, is_changed: bool) -> Vec<String> {
    let step = match host.id {
        _ if !is_changed => None,
        "codex" => Some(TRUST_CODEX_HOOKS),
        _ => Some("Trust this folder if it asks. It skips the hooks of an untrusted one."),
    };
    step.map(String::from).into_iter().chain(switched_off(host, &settings(host))).collect()
}

pub fn remove_namesake(id: &str) -> String {
    format!("Uninstall the plugin {id} if it is the old tool's, or events are captured twice.")
}

pub fn has_old_hooks(file: &UserFile) -> bool {
    texts(&file.value["hooks"]).into_iter().any(is_predecessors)
}

fn settings(host: &'static Host) -> Vec<UserFile> {
    let files = locate::settings_files(host);
    files.iter().filter_map(|path| UserFile::open(host, Part::of(host), path).ok()).collect()
}

fn switched_off(host: &Host, settings: &[UserFile]) -> Vec<String> {
    let mut steps = Vec::new();
    for file in settings {
        for (pointer, off) in host.off_switches {
            if file.value.pointer(pointer) == Some(&Value::Bool(*off)) {
                let (key, path) = (pointer[1..].replace('/', "."), file.path.display());
                steps.push(format!("Set {key} to {} in {path}, or no hook runs.", !off));
            }
        }
    }
    steps
}

fn has_trusted_hooks(config: &UserFile) -> bool {
    let hooks = config.value["hooks"]["state"].as_object();
    hooks.into_iter().flatten().any(|(key, _)| plugins::is_our_key(key))
}

/// Each rule is a folder, with `!` before it to disable and `*` after it. The last that fits wins.
fn is_disabled_in_gemini(host: &Host) -> bool {
    let is_disabled = || {
        let file = locate::config_folders(host).pop()?.join("extensions/extension-enablement.json");
        let rules = text::parse_json(&fs::read(file).ok()?).ok()?;
        let home = path_key(&Home::user()?);
        let fits = |rule: &&str| contains(&path_key(rule.trim_matches(['!', '*']).as_ref()), &home);
        let rule = texts(&rules["contextmanager"]["overrides"]).into_iter().rfind(fits)?;
        Some(rule.starts_with('!'))
    };
    is_disabled().unwrap_or(false)
}
