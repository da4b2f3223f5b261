//! How each host is connected, for `ctxmgr doctor`.

use std::path::PathBuf;

use ctxmgr_core::hosts::{self, Host};
use ctxmgr_core::{Client, Error, Home, Result};

use super::edit::{Part, UserFile, ledger};
use super::locate::{self, Installation};
use super::plan::Plan;
use super::proof;

pub struct Wiring {
    /// As given to `--host`.
    pub host: &'static str,
    pub title: &'static str,
    pub state: WiringState,
    /// What only the user can do.
    pub steps: Vec<String>,
    /// The files that `--hooks-only` wrote and that still have our hooks.
    pub project_files: Vec<PathBuf>,
}

/// Of the host's plugin; also `Broken` when one of its project files cannot be read.
pub enum WiringState {
    NotInstalled,
    NotConnected,
    /// [`repair`] brings it up to date.
    Outdated,
    Broken(Error),
    Connected,
}

/// Changes nothing. If the daemon runs, a connected host's hook is tried as well.
pub fn wiring(home: &Home) -> Vec<Wiring> {
    let inspect = |host: &'static Host| {
        let (mut state, steps) =
            state(host, home).unwrap_or_else(|e| (WiringState::Broken(e), vec![]));
        let project_files = project_files(host, home).unwrap_or_else(|error| {
            // An outdated plugin comes first, since `doctor --fix` can mend that.
            if !matches!(state, WiringState::Outdated) {
                state = WiringState::Broken(error);
            }
            Vec::new()
        });
        Wiring { host: host.name, title: host.label, state, steps, project_files }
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

fn state(host: &'static Host, home: &Home) -> Result<(WiringState, Vec<String>)> {
    if !locate::is_installed(host) {
        return Ok((WiringState::NotInstalled, Vec::new()));
    }
    let plan = Plan::plugin(host, &Installation::current(home)?)?;
    if !plan.was_connected {
        return Ok((WiringState::NotConnected, Vec::new()));
    }
    if !plan.changes().is_empty() {
        return Ok((WiringState::Outdated, Vec::new()));
    }
    if Client::new(home.clone()).is_listening() {
        proof::hook_reaches_daemon(&plan, home)?;
    }
    Ok((WiringState::Connected, plan.steps))
}

fn project_files(host: &'static Host, home: &Home) -> Result<Vec<PathBuf>> {
    let records = ledger::read(home).unwrap_or_default().into_iter();
    let files = records
        .filter(|(_, record)| record.host == host.name && record.part == Part::ProjectHooks)
        .map(|(path, record)| UserFile::open(host, record.part, &path))
        .collect::<Result<Vec<_>>>()?;
    Ok(files.into_iter().filter(UserFile::has_our_part).map(|file| file.path).collect())
}
