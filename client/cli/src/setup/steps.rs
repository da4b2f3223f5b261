//! Lists what only the user can do before a host runs our hooks.

use ctxmgr_core::hosts::Host;
use serde_json::Value;

use super::edit::{Part, UserFile};
use super::hook_command::{is_legacy_capture, texts};
use super::locate;

/// Returns the steps that are left once the plugin is installed.
pub fn for_plugin(host: &'static Host, is_changed: bool) -> Vec<String> {
    let settings = settings(host);
    let values: Vec<&Value> = settings.iter().map(|file| &file.value).collect();
    let step = (host.install.plugin_step)(is_changed, &values);
    let project_file = locate::project().and_then(|project| {
        UserFile::open(host, Part::of_project(host), &project.join(host.install.project_file))
    });
    let old = settings.iter().chain(&project_file).filter(|file| has_old_hooks(file)).map(|file| {
        let path = file.path.display();
        format!("Remove the old tool's capture hooks from {path}, or events are captured twice.")
    });
    step.map(String::from).into_iter().chain(switched_off(host, &settings)).chain(old).collect()
}

/// Returns the steps that are left once the project's hook file is written.
pub fn for_project(host: &'static Host, is_changed: bool) -> Vec<String> {
    let step = is_changed.then_some(host.install.project_step);
    step.map(String::from).into_iter().chain(switched_off(host, &settings(host))).collect()
}

/// Returns the step for a plugin that has our name but another source.
pub fn remove_same_named(id: &str) -> String {
    format!("Uninstall the plugin {id} if it is the old tool's, or events are captured twice.")
}

/// Whether a file runs the capture scripts of the tool that we replace.
pub fn has_old_hooks(file: &UserFile) -> bool {
    texts(&file.value["hooks"]).into_iter().any(is_legacy_capture)
}

fn settings(host: &'static Host) -> Vec<UserFile> {
    let files = locate::settings_files(host);
    files.iter().filter_map(|path| UserFile::open(host, Part::of(host), path).ok()).collect()
}

fn switched_off(host: &Host, settings: &[UserFile]) -> Vec<String> {
    let mut steps = Vec::new();
    for file in settings {
        for (pointer, off) in host.install.off_switches {
            if file.value.pointer(pointer) == Some(&Value::Bool(*off)) {
                let (key, path) = (pointer[1..].replace('/', "."), file.path.display());
                steps.push(format!("Set {key} to {} in {path}, or no hook runs.", !off));
            }
        }
    }
    steps
}
