//! Asks a host with `plugin` commands what it has installed, and works out the commands that change
//! it.

use std::path::Path;

use ctxmgr_core::Result;
use ctxmgr_core::hosts::Host;
use ctxmgr_core::hosts::install::{MARKETPLACE, PluginCommands};
use ctxmgr_core::repository::real_path;
use serde_json::Value;

use super::locate::Installation;
use super::program::Program;
use super::render;

/// The arguments for one run of a host's program.
pub type Command = Vec<String>;

/// The marketplaces and plugins that a host has.
pub struct Inventory {
    commands: &'static PluginCommands,
    /// Where the host has our marketplace from: empty if that is not a folder it can read.
    folder: Option<String>,
    plugins: Vec<(String, Value)>,
}

fn command(words: &[&str]) -> Command {
    ["plugin"].iter().chain(words).map(|word| word.to_string()).collect()
}

impl Inventory {
    /// Runs the host's listing commands.
    pub fn ask(program: &Program, commands: &'static PluginCommands) -> Result<Self> {
        match program.list(&["plugin", "marketplace", "list", "--json"], "marketplaces") {
            // Codex lists nothing once the folder of a marketplace is gone.
            Err(error) if error.message.contains(&format!("- `{MARKETPLACE}` at ")) => {
                Ok(Self { commands, folder: Some(String::new()), plugins: Vec::new() })
            }
            marketplaces => {
                let marketplaces = marketplaces?;
                let plugins = program.list(&["plugin", "list", "--json"], "installed")?;
                Ok(Self::new(commands, &marketplaces, plugins))
            }
        }
    }

    fn new(commands: &'static PluginCommands, marketplaces: &[Value], plugins: Vec<Value>) -> Self {
        let known = marketplaces.iter().find(|entry| entry["name"] == MARKETPLACE);
        let with_id = |entry| Some(((commands.plugin_id)(&entry)?, entry));
        Self {
            commands,
            folder: known.map(|entry| (commands.marketplace_folder)(entry).unwrap_or("").into()),
            plugins: plugins.into_iter().filter_map(with_id).collect(),
        }
    }

    /// Whether the host knows a marketplace with our name, from any folder.
    pub fn has_our_marketplace(&self) -> bool {
        self.folder.is_some()
    }

    /// Returns the enabled plugins with our name from another marketplace.
    pub fn same_named_plugins(&self) -> Vec<&str> {
        let has_our_name = |id: &&str| {
            id.split_once('@')
                .is_some_and(|(name, from)| name == "contextmanager" && from != MARKETPLACE)
        };
        let enabled = self.plugins.iter().filter(|(_, entry)| entry["enabled"] != false);
        enabled.map(|(id, _)| id.as_str()).filter(has_our_name).collect()
    }

    /// Returns the commands that leave our current plugins installed and enabled.
    pub fn to_connect(&self, host: &Host, installation: &Installation) -> Vec<Command> {
        let resolved = |folder: &String| real_path(Path::new(folder));
        let is_ours =
            self.folder.as_ref().map(resolved) == Some(resolved(&installation.marketplace));
        let mut commands = Vec::new();
        if !is_ours {
            commands = self.to_disconnect();
            commands.push(command(&["marketplace", "add", &installation.marketplace]));
        }
        for plugin in host.install.plugins {
            let id = format!("{}@{MARKETPLACE}", plugin.name);
            let installed = self.plugins.iter().find(|(known, _)| is_ours && *known == id);
            // Installing also enables.
            if installed.is_none_or(|(_, entry)| entry["enabled"] == false) {
                commands.push(command(&[self.commands.install, &id]));
            }
            let version = render::version(host, plugin, installation);
            if installed.is_some_and(|(_, entry)| entry["version"] != version) {
                commands.push(command(&[self.commands.update, &id]));
            }
        }
        commands.dedup();
        commands
    }

    /// Returns the commands that remove our plugins and our marketplace.
    pub fn to_disconnect(&self) -> Vec<Command> {
        let suffix = format!("@{MARKETPLACE}");
        let ours = self.plugins.iter().filter(|(id, _)| id.ends_with(&suffix));
        let mut commands: Vec<_> =
            ours.filter_map(|(id, _)| Some(command(&[self.commands.remove?, id]))).collect();
        if self.has_our_marketplace() {
            let words = [&["marketplace", "remove", MARKETPLACE], self.commands.removal_options];
            commands.push(command(&words.concat()));
        }
        commands
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use ctxmgr_core::hosts::HOSTS;
    use ctxmgr_core::hosts::install::Mechanism;

    use super::*;

    #[test]
    fn runs_only_the_commands_that_the_hosts_state_calls_for() {
        let host = HOSTS[0];
        let Mechanism::Marketplace(commands) = &host.install.mechanism else { panic!() };
        let installation = Installation::in_folder("/bin");
        let [current, skills] =
            [0, 1].map(|at| render::version(host, &host.install.plugins[at], &installation));
        let planned = |folder: &str, scope: &str, enabled: bool, version: &str| {
            let marketplace = json!({"name": "ctxmgr", "path": folder});
            let plugins = vec![
                json!({"id": "contextmanager@ctxmgr", "scope": scope, "enabled": enabled, "version": version}),
                json!({"id": "copilot@ctxmgr", "scope": "user", "version": skills}),
                json!({"id": "contextmanager@old", "scope": "user"}),
            ];
            let inventory = Inventory::new(commands, &[marketplace], plugins);
            assert_eq!(inventory.same_named_plugins(), ["contextmanager@old"]);
            let commands = inventory.to_connect(host, &installation);
            commands.iter().map(|words| words[1..].join(" ")).collect::<Vec<_>>()
        };
        let install = "install contextmanager@ctxmgr";
        assert!(planned("/ours", "user", true, &current).is_empty());
        assert_eq!(planned("/ours", "user", false, &current), [install]);
        assert_eq!(planned("/ours", "project", true, &current), [install]);
        assert_eq!(planned("/ours", "user", true, "0.0.1"), ["update contextmanager@ctxmgr"]);
        assert_eq!(
            planned("/clone", "user", true, &current),
            [
                "marketplace remove ctxmgr",
                "marketplace add /ours",
                install,
                "install copilot@ctxmgr"
            ]
        );
    }
}
