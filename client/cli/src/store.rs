//! Runs the daemon's operations on behalf of the person at the terminal.

use ctxmgr_core::api::{Call, Caller, Operation, PreviewContext};
use ctxmgr_core::{Error, Home, Result, hosts, off_record};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::link::{self, Timeouts, Written};
use crate::output::Report;

/// A handle on the daemon's store. Its calls start the daemon if that is down.
pub struct Store {
    home: Home,
    caller: Caller,
}

impl Store {
    /// Makes a handle whose default project is that of the current folder.
    pub fn new(home: Home) -> Self {
        let cwd = std::env::current_dir().ok().map(|folder| folder.to_string_lossy().into_owned());
        let (origin, in_agent_shell) = ("cli".to_owned(), hosts::is_in_agent_shell());
        Self { home, caller: Caller { origin, cwd, in_agent_shell, ..Caller::default() } }
    }

    /// Returns the home folder.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Validates and runs an operation, within the usual timeouts.
    pub fn run<O: Operation>(&self, operation: &O) -> Result<O::Output> {
        self.run_with(operation, Timeouts::LONG)
    }

    /// Validates and runs an operation, within the given timeouts.
    pub fn run_with<O: Operation>(&self, operation: &O, timeouts: Timeouts) -> Result<O::Output> {
        typed(link::call(&self.home, &self.call_for(operation)?, timeouts)?)
    }

    /// Runs an operation that stores the given text and is never queued. Fails off the record.
    pub fn write<O: Operation>(&self, operation: &O) -> Result<O::Output> {
        off_record::allow_saving()?;
        self.run(operation)
    }

    /// Runs a write, or queues it and says so.
    pub fn save<O: Operation>(
        &self,
        operation: &O,
        describe: impl FnOnce(&O::Output) -> String,
    ) -> Result<Report> {
        match link::write(&self.home, self.call_for(operation)?)? {
            Written::Queued(queued) => Report::new(&queued, &queued.message),
            Written::Stored(output) => {
                let output = typed(output)?;
                Report::new(&output, describe(&output))
            }
        }
    }

    /// Adds a warning to the report of a change, if not all that sessions should be told fits now.
    pub fn warn_unless_it_fits(&self, project: Option<String>, report: Report) -> Report {
        let warnings = match self.run(&PreviewContext { project, prompt: String::new() }) {
            Ok(context) => context.warnings,
            Err(error) => vec![format!("cannot check that it fits: {}", error.message)],
        };
        report.with_warnings(warnings.iter().map(|warning| format!("warning: {warning}")))
    }

    fn call_for<O: Operation>(&self, operation: &O) -> Result<Call> {
        operation.validate()?;
        let args = serde_json::to_value(operation).map_err(Error::internal)?;
        Ok(Call::new(O::NAME, self.caller.clone(), args))
    }
}

fn typed<T: DeserializeOwned>(output: Value) -> Result<T> {
    serde_json::from_value(output).map_err(Error::internal)
}
