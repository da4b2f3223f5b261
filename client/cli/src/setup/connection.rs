//! Finds out how each host is connected, for `ctxmgr doctor`.

use std::path::PathBuf;

use ctxmgr_core::hosts::{self, Host};
use ctxmgr_core::{Client, Error, Home, Result};

use super::edit::{Part, UserFile, undo};
use super::locate::{self, Installation};
use super::plan::Plan;
use super::probe;

/// How one host is connected to ContextManager.
pub struct Connection {
    /// The host's name, as given to `--host`.
    pub host: &'static str,
    pub label: &'static str,
    pub state: ConnectionState,
    /// What only the user can do.
    pub steps: Vec<String>,
    /// The files that `--hooks-only` wrote and that still have our hooks.
    pub project_files: Vec<PathBuf>,
}

/// The state of a host's plugin. It is also `Broken` when one of its project files cannot be read.
pub enum ConnectionState {
    NotInstalled,
    NotConnected,
    /// [`repair`] brings it up to date.
    Outdated,
    Broken(Error),
    Connected,
}

/// Inspects every host, and changes nothing. If the daemon runs, a connected host's hook is tried
/// as well.
pub fn connections(home: &Home) -> Vec<Connection> {
    let inspect = |host: &'static Host| {
        let (mut state, steps) =
            state(host, home).unwrap_or_else(|e| (ConnectionState::Broken(e), vec![]));
        let project_files = project_files(host, home).unwrap_or_else(|error| {
            // An outdated plugin comes first, since `doctor --fix` can mend that.
            if !matches!(state, ConnectionState::Outdated) {
                state = ConnectionState::Broken(error);
            }
            Vec::new()
        });
        Connection { host: host.name, label: host.label, state, steps, project_files }
    };
    locate::hosts().into_iter().map(inspect).collect()
}

/// Connects one host, or brings it up to date. Returns the steps left to the user.
pub fn repair(home: &Home, host: &str) -> Result<Vec<String>> {
    let host = hosts::named(host).ok_or_else(|| Error::internal(format!("no host is {host}")))?;
    let plan = Plan::plugin(host, &Installation::current(home)?)?;
    home.ensure()?;
    plan.apply(home).map(|()| plan.steps)
}

fn state(host: &'static Host, home: &Home) -> Result<(ConnectionState, Vec<String>)> {
    if !locate::is_installed(host) {
        return Ok((ConnectionState::NotInstalled, Vec::new()));
    }
    let plan = Plan::plugin(host, &Installation::current(home)?)?;
    if !plan.was_connected {
        return Ok((ConnectionState::NotConnected, Vec::new()));
    }
    if !plan.changes().is_empty() {
        return Ok((ConnectionState::Outdated, Vec::new()));
    }
    if Client::new(home.clone()).is_listening() {
        probe::hook_reaches_daemon(&plan, home)?;
    }
    Ok((ConnectionState::Connected, plan.steps))
}

fn project_files(host: &'static Host, home: &Home) -> Result<Vec<PathBuf>> {
    let records = undo::read(home).unwrap_or_default().into_iter();
    let part = Part::of_project(host);
    let files = records
        .filter(|(_, record)| record.host == host.name && record.part == Some(part))
        .map(|(path, _)| UserFile::open(host, part, &path))
        .collect::<Result<Vec<_>>>()?;
    Ok(files.into_iter().filter(UserFile::has_our_part).map(|file| file.path).collect())
}
