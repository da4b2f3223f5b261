//! Turns a plugin of the repository, which searches for our programs, into one that names them.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::hosts::{Plugin, Role, Source};
use super::quote;

/// How the hooks in `plugins/` start the shim.
const POSIX_SEARCH: &str = r#"PATH="$PATH:$HOME/.local/bin" ctxmgr-hook"#;
const POWERSHELL_SEARCH: &str = r#"$env:PATH += ";$HOME/.local/bin"; & ctxmgr-hook"#;

/// Absolute paths.
pub struct Programs {
    pub ctxmgr: String,
    pub hook: String,
}

/// Hosts refresh their copy of a plugin only when its version changes, so the version
/// carries a digest of everything that goes into the files.
pub fn version(plugin: &Plugin, programs: &Programs) -> String {
    let mut digest = DefaultHasher::new();
    for file in plugin.files.iter().filter(|file| file.role == Role::Manifest) {
        file.text.hash(&mut digest);
    }
    for file in plugin.files.iter().filter(|file| file.role != Role::Manifest) {
        (file.path, text(plugin, file, programs)).hash(&mut digest);
    }
    format!("{}+{:08x}", env!("CARGO_PKG_VERSION"), digest.finish() as u32)
}

pub fn text(plugin: &Plugin, file: &Source, programs: &Programs) -> String {
    let edited = |edit: &dyn Fn(&mut Value)| {
        let mut document =
            serde_json::from_str(file.text).expect("tests parse every embedded file");
        edit(&mut document);
        format!("{document:#}\n")
    };
    match file.role {
        Role::Verbatim => file.text.into(),
        Role::Manifest => {
            edited(&|manifest| manifest["version"] = version(plugin, programs).into())
        }
        Role::Hooks => edited(&|hooks| name_the_shim(hooks, &programs.hook)),
        Role::McpServers => edited(&|document| {
            for server in
                document["mcpServers"].as_object_mut().into_iter().flat_map(|all| all.values_mut())
            {
                name_the_proxy(server, &programs.ctxmgr);
            }
        }),
    }
}

fn name_the_shim(value: &mut Value, shim: &str) {
    match value {
        Value::String(command) if command.contains(POSIX_SEARCH) => {
            *command = command.replace(POSIX_SEARCH, &quote::posix(shim));
        }
        Value::String(command) => {
            *command =
                command.replace(POWERSHELL_SEARCH, &format!("& {}", quote::powershell(shim)));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| name_the_shim(item, shim)),
        Value::Object(fields) => fields.values_mut().for_each(|field| name_the_shim(field, shim)),
        _ => {}
    }
}

fn name_the_proxy(server: &mut Value, ctxmgr: &str) {
    // The only variable is the PATH that the search needed.
    if let Some(fields) = server.as_object_mut() {
        fields.shift_remove("env");
    }
    server["command"] = ctxmgr.into();
    // Hosts expand variables in `command` and offer no escape, so a shell has to spell the `$`.
    if cfg!(unix) && ctxmgr.contains('$') {
        let arguments = server["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let line = quote::command_line([ctxmgr].into_iter().chain(arguments));
        server["command"] = "/bin/sh".into();
        server["args"] = json!(["-c", format!("exec {line}")]);
    }
}

#[cfg(test)]
mod tests {
    use super::super::hosts::HOSTS;
    use super::*;

    fn programs_in(folder: &str) -> Programs {
        Programs { ctxmgr: format!("{folder}/ctxmgr"), hook: format!("{folder}/ctxmgr-hook") }
    }

    #[test]
    fn no_rendered_file_still_searches_for_a_program() {
        let programs = programs_in("/opt/cm");
        for plugin in HOSTS.iter().flat_map(|host| host.plugins) {
            for file in plugin
                .files
                .iter()
                .filter(|file| matches!(file.role, Role::Hooks | Role::McpServers))
            {
                let text = text(plugin, file, &programs);
                assert!(text.contains("/opt/cm/ctxmgr"), "{text}");
                assert!(!text.contains("PATH") && !text.contains("ctxmgr-hook c"), "{text}");
            }
        }
    }

    #[test]
    fn the_version_changes_when_the_programs_move_and_only_then() {
        let version_in = |folder| version(&HOSTS[0].plugins[0], &programs_in(folder));
        assert_eq!(version_in("/a"), version_in("/a"));
        assert_ne!(version_in("/a"), version_in("/b"));
    }
}
