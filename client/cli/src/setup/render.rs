//! Turns a plugin of the repository, which searches for our programs, into one that names them.

use ctxmgr_core::hosts::Host;
use ctxmgr_core::hosts::install::{Plugin, Role, Source};
use ctxmgr_core::ids;
use serde_json::{Value, json};

use super::locate::Installation;
use super::{hook_command, quote};

/// Returns a plugin's version. Hosts refresh their copy only when that changes, so it carries a
/// digest of everything that goes into the files.
pub fn version(host: &Host, plugin: &Plugin, installation: &Installation) -> String {
    let content = |file: &Source| match file.role {
        Role::Manifest => format!("{}{}", file.path, file.text),
        _ => format!("{}{}", file.path, text(host, plugin, file, installation)),
    };
    let digest = ids::digest(plugin.files.iter().map(content).collect::<String>());
    format!("{}+{}", env!("CARGO_PKG_VERSION"), &digest[..8])
}

/// Returns a plugin file as it is to be written.
pub fn text(host: &Host, plugin: &Plugin, file: &Source, installation: &Installation) -> String {
    let mut document = match file.role {
        Role::Verbatim => return file.text.into(),
        Role::Hooks => hooks(host, installation),
        Role::Manifest | Role::McpServers => file.json(),
    };
    if file.role == Role::Manifest {
        document["version"] = version(host, plugin, installation).into();
    }
    if let Some(Value::Object(servers)) = document.get_mut("mcpServers") {
        servers.values_mut().for_each(|server| name_the_proxy(server, installation));
    }
    format!("{document:#}\n")
}

/// Returns the host's hook file, with the shim's path in each command.
pub fn hooks(host: &Host, installation: &Installation) -> Value {
    hook_command::for_plugin(host, installation, cfg!(windows))
}

fn name_the_proxy(server: &mut Value, installation: &Installation) {
    let (ctxmgr, home) = (installation.ctxmgr.as_str(), installation.chosen_home.as_deref());
    // The only variable is the PATH that the search needed.
    if let Some(fields) = server.as_object_mut() {
        fields.shift_remove("env");
    }
    // Hosts expand variables in these fields and offer no escape, so a shell has to spell the `$`.
    if cfg!(unix) && home.into_iter().chain([ctxmgr]).any(|path| path.contains('$')) {
        let arguments = server["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let line = quote::command_line([ctxmgr].into_iter().chain(arguments));
        let export =
            home.map(|home| format!("export CONTEXTMANAGER_HOME={}; ", quote::posix(home)));
        server["command"] = "/bin/sh".into();
        server["args"] = json!(["-c", format!("{}exec {line}", export.unwrap_or_default())]);
        return;
    }
    server["command"] = ctxmgr.into();
    if let Some(home) = home {
        server["env"] = json!({"CONTEXTMANAGER_HOME": home});
    }
}

#[cfg(test)]
mod tests {
    use ctxmgr_core::hosts::HOSTS;

    use super::*;

    #[test]
    fn no_rendered_file_still_searches_for_a_program() {
        let chosen_home = Some("/data/cm".into());
        let installation = Installation { chosen_home, ..Installation::in_folder("/opt/cm") };
        for host in HOSTS {
            let Some(plugin) = host.install.plugins.first() else { continue };
            let files = plugin.files.iter().filter(|file| file.text.contains("ctxmgr"));
            let files = files.filter(|file| file.role != Role::Verbatim);
            let texts: Vec<_> = files.map(|file| text(host, plugin, file, &installation)).collect();
            assert_eq!(texts.len(), 2, "{} needs hooks and a server", host.name);
            for text in texts {
                assert!(text.contains("/opt/cm/ctxmgr") && text.contains("/data/cm"), "{text}");
                let search = format!("ctxmgr-hook {}", host.name);
                assert!(!text.contains("PATH") && !text.contains(&search), "{text}");
            }
        }
    }

    #[test]
    fn the_version_changes_when_the_programs_move_and_only_then() {
        let version_in = |folder| {
            version(HOSTS[0], &HOSTS[0].install.plugins[0], &Installation::in_folder(folder))
        };
        assert_eq!(version_in("/a"), version_in("/a"));
        assert_ne!(version_in("/a"), version_in("/b"));
    }
}
