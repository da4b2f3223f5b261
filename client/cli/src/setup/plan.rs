//! What has to change for one host to load the current plugins.

use std::path::{Path, PathBuf};
use std::{env, fs};

use ctxmgr_core::{Error, ErrorKind, Home, Result};
use serde_json::Value;

use super::hosts::{Host, MARKETPLACE};
use super::jsonc;
use super::marketplace::Refresh;
use super::program::Program;
use super::render::{self, Programs};

pub struct Plan {
    program: Program,
    refresh: Option<Refresh>,
    /// Settings with comments, which the host drops when it rewrites the file.
    commented_settings: Option<PathBuf>,
    commands: Vec<Vec<String>>,
}

impl Plan {
    /// Only reads, and asks the host what it has.
    pub fn make(program: Program, folder: &str, programs: &Programs) -> Result<Self> {
        let host = program.host;
        let commented_settings = check_settings(host)?;
        let marketplaces = program.list(&["plugin", "marketplace", "list", "--json"])?;
        let plugins = program.list(&["plugin", "list", "--json"])?;
        let commands = commands(host, &marketplaces, &plugins, folder, programs);
        Ok(Self {
            refresh: Refresh::needed(Path::new(folder), host, programs),
            commented_settings: commented_settings.filter(|_| !commands.is_empty()),
            program,
            commands,
        })
    }

    /// One line for each change; none when the host is up to date.
    pub fn changes(&self) -> Vec<String> {
        let write = self
            .refresh
            .iter()
            .map(|refresh| format!("write the plugins to {}", refresh.folder.display()));
        let copy = self.commented_settings.iter().map(|settings| {
            format!(
                "copy the settings to {}, as their comments will be lost",
                backup_of(settings).display()
            )
        });
        let run = self
            .commands
            .iter()
            .map(|command| format!("run {}", self.program.command_line(command)));
        write.chain(copy).chain(run).collect()
    }

    pub fn apply(&self) -> Result<()> {
        if let Some(refresh) = &self.refresh {
            refresh.apply()?;
        }
        if let Some(settings) = &self.commented_settings {
            fs::copy(settings, backup_of(settings))
                .map_err(|error| Error::io("copy", settings, &error))?;
        }
        self.commands.iter().try_for_each(|command| self.program.run(command).map(drop))
    }
}

fn commands(
    host: &Host,
    marketplaces: &[Value],
    plugins: &[Value],
    folder: &str,
    programs: &Programs,
) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    let mut run = |words: &[&str]| {
        commands.push(["plugin"].iter().chain(words).map(|word| word.to_string()).collect())
    };

    let known = marketplaces.iter().find(|entry| entry["name"] == MARKETPLACE);
    let is_ours =
        known.and_then(host.marketplace_folder).is_some_and(|known| same_folder(known, folder));
    if !is_ours {
        if known.is_some() {
            run(&[&["marketplace", "remove", MARKETPLACE], host.removal_options].concat());
        }
        run(&["marketplace", "add", folder]);
    }
    for plugin in host.plugins {
        let id = format!("{}@{MARKETPLACE}", plugin.name);
        let installed =
            plugins.iter().find(|entry| is_ours && (host.plugin_id)(entry).as_ref() == Some(&id));
        // Installing also enables.
        if installed.is_none_or(|entry| entry["enabled"] == false) {
            run(&["install", &id]);
        }
        if installed.is_some_and(|entry| entry["version"] != render::version(plugin, programs)) {
            run(&["update", &id]);
        }
    }
    commands
}

fn same_folder(one: &str, other: &str) -> bool {
    let resolved = |path| fs::canonicalize(path).unwrap_or_else(|_| PathBuf::from(path));
    resolved(one) == resolved(other)
}

/// Copilot CLI replaces a settings file that it cannot parse, so no host command may meet one.
/// Returns the file if it is readable but more than plain JSON.
fn check_settings(host: &Host) -> Result<Option<PathBuf>> {
    let chosen = env::var_os(host.config_variable).filter(|folder| !folder.is_empty());
    let folder = chosen.map(PathBuf::from).or_else(|| Some(Home::user()?.join(host.config_dir)));
    let Some(path) = folder.map(|folder| folder.join("settings.json")).filter(|path| path.exists())
    else {
        return Ok(None);
    };
    let text = fs::read_to_string(&path).map_err(|error| Error::io("read", &path, &error))?;
    jsonc::check(&text).map_err(|error| {
        let message =
            format!("{} is not valid JSON ({error}), so it was left alone", path.display());
        Error::new(
            ErrorKind::Config,
            message,
            format!("Repair it, then run `ctxmgr setup --host {}`.", host.id),
        )
    })?;
    let is_plain = text.trim().is_empty() || serde_json::from_str::<Value>(&text).is_ok();
    Ok((!is_plain).then_some(path))
}

fn backup_of(settings: &Path) -> PathBuf {
    settings.with_extension("json.before-ctxmgr")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::hosts::HOSTS;
    use super::*;

    #[test]
    fn runs_only_the_commands_that_the_hosts_state_calls_for() {
        let host = &HOSTS[0];
        let programs = Programs { ctxmgr: "/bin/ctxmgr".into(), hook: "/bin/ctxmgr-hook".into() };
        let current = render::version(&host.plugins[0], &programs);
        let planned = |folder: &str, scope: &str, enabled: bool, version: &str| {
            let marketplace = json!({"name": "ctxmgr", "path": folder});
            let plugin = json!({"id": "contextmanager@ctxmgr", "scope": scope, "enabled": enabled, "version": version});
            let skills = json!({"id": "copilot@ctxmgr", "scope": "user", "version": render::version(&host.plugins[1], &programs)});
            let commands = commands(host, &[marketplace], &[plugin, skills], "/ours", &programs);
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
