//! Finds a host's program and runs its commands.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use ctxmgr_core::hosts::Host;
use ctxmgr_core::process::{self, Finished};
use ctxmgr_core::{Error, ErrorKind, Home, Result, text};
use serde_json::Value;

use super::quote;

/// How long a host's command or hook may run.
pub const TIME_LIMIT: Duration = Duration::from_secs(120);

/// The installed executable of a host.
pub struct Program {
    pub host: &'static Host,
    path: PathBuf,
    /// A variable that it is run with, or without if the value is empty.
    variable: Option<(&'static str, String)>,
}

impl Program {
    /// Returns `None` if the host's program is not installed.
    pub fn find(host: &'static Host) -> Option<Self> {
        let path = process::find_agent(host.program)?;
        Some(Self { host, path, variable: None })
    }

    /// Has it run with this value of a variable, or without the variable if the value is empty.
    pub fn with_variable(self, name: &'static str, value: String) -> Self {
        Self { variable: Some((name, value)), ..self }
    }

    /// Returns the command as a person would type it.
    pub fn command_line(&self, arguments: &[impl AsRef<str>]) -> String {
        quote::command_line(
            [self.host.program].into_iter().chain(arguments.iter().map(AsRef::as_ref)),
        )
    }

    /// Runs a command and returns what it printed. Fails unless it succeeds in time.
    pub fn run(&self, arguments: &[impl AsRef<str>]) -> Result<String> {
        let mut command = Command::new(&self.path);
        command.args(arguments.iter().map(AsRef::as_ref));
        if let Some((name, value)) = &self.variable {
            match value.as_str() {
                "" => command.env_remove(name),
                value => command.env(name, value),
            };
        }
        // Inside a repository a host would also read, and might edit, that project's settings.
        command.current_dir(Home::user().as_deref().unwrap_or(Path::new("/")));
        match process::finish(&mut command, TIME_LIMIT) {
            Ok(Finished { status, stdout, .. }) if status.success() => Ok(stdout),
            Ok(Finished { status, stdout, stderr }) => {
                let said = text::truncate(format!("{stderr}{stdout}").trim(), 1000);
                Err(self.failure(arguments, &format!("failed ({status}): {said}")))
            }
            Err(error) => Err(self.failure(arguments, &format!("could not be run: {error}"))),
        }
    }

    /// Runs a command that prints a JSON array, bare or as the field `key`.
    pub fn list(&self, arguments: &[&str], key: &str) -> Result<Vec<Value>> {
        serde_json::from_str(&self.run(arguments)?)
            .and_then(|printed: Value| {
                serde_json::from_value(printed.get(key).unwrap_or(&printed).clone())
            })
            .map_err(|error| self.failure(arguments, &format!("printed no JSON list ({error})")))
    }

    fn failure(&self, arguments: &[impl AsRef<str>], what: &str) -> Error {
        let Host { label, name, .. } = self.host;
        let hint = format!(
            "Check that {} is an up-to-date {label} and that this command works, then run `ctxmgr setup --host {name}`.",
            self.path.display()
        );
        Error::new(ErrorKind::Config, format!("`{}` {what}", self.command_line(arguments)), hint)
    }
}
