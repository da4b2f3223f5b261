//! Reports what setup did, for people and for scripts.

use std::fmt;

use ctxmgr_core::Error;
use serde::Serialize;

use super::history::History;
use super::plan::Plan;
use crate::import::usual;

/// All that `ctxmgr setup` reports.
#[derive(Serialize)]
pub struct Summary {
    pub marketplace: String,
    pub hosts: Vec<HostReport>,
    pub daemon: Daemon,
    pub service: Service,
    pub model: Model,
    pub history: History,
    /// Other tools' data, which is only pointed out.
    pub importable: Vec<usual::Source>,
}

/// What setup did for one host.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HostReport {
    pub host: &'static str,
    #[serde(skip)]
    pub label: &'static str,
    pub outcome: Outcome,
    pub changes: Vec<String>,
    /// What only the user can do.
    pub steps: Vec<String>,
    /// It is `None` if no hook could be tried.
    pub hook_reached_daemon: Option<bool>,
}

/// What became of one host.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    NotFound,
    Unchanged,
    Changed,
    Failed,
}

/// What became of the daemon.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Daemon {
    Running,
    Started,
    AutostartOff,
    Failed,
}

/// What became of the user service.
#[derive(PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Service {
    Installed,
    Unchanged,
    Skipped,
    Unavailable,
    Failed { error: Error },
}

/// What became of the embedding model.
#[derive(PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Model {
    Ready,
    Fetched,
    Skipped,
    Failed { error: Error },
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for host in &self.hosts {
            let outcome = match host.outcome {
                Outcome::NotFound => "not found",
                Outcome::Unchanged => "already connected",
                Outcome::Changed => "connected, from its next session on",
                Outcome::Failed => "failed",
            };
            let probe = match host.hook_reached_daemon {
                Some(true) => "; a test hook reached the daemon",
                Some(false) => "; a test hook did not reach the daemon",
                None => "",
            };
            writeln!(f, "{}: {outcome}{probe}", host.label)?;
        }
        let daemon = match self.daemon {
            Daemon::Running => "running",
            Daemon::Started => "started",
            Daemon::AutostartOff => {
                "not started, because CONTEXTMANAGER_AUTOSTART is 0, so no hook was tried"
            }
            Daemon::Failed => "failed to start",
        };
        match &self.model {
            Model::Ready => writeln!(f, "Model: already there"),
            Model::Fetched => writeln!(f, "Model: downloaded"),
            Model::Skipped => writeln!(f, "Model: not downloaded; `ctxmgr model fetch` gets it"),
            Model::Failed { error } => {
                writeln!(f, "Model: missing, so recall works on words alone: {error}")
            }
        }?;
        match &self.service {
            Service::Installed => writeln!(f, "Service: installed"),
            Service::Unchanged => writeln!(f, "Service: already installed"),
            Service::Skipped => writeln!(f, "Service: skipped"),
            Service::Unavailable => {
                writeln!(f, "Service: no service manager here, so hooks start the daemon")
            }
            Service::Failed { error } => {
                writeln!(f, "Service: not installed, so hooks start the daemon: {error}")
            }
        }?;
        for usual::Source { tool, path } in &self.importable {
            let command = super::quote::command_line(["ctxmgr", "import", path]);
            writeln!(f, "Data of {tool}: `{command}` brings it in")?;
        }
        write!(f, "{}Daemon: {daemon}", self.history)?;
        if self.hosts.iter().all(|host| host.outcome == Outcome::NotFound) {
            write!(f, "\nRun `ctxmgr setup` again after installing one of these agents.")?;
            write!(f, "\n`--hooks-only --host NAME` writes a team's hooks for one that you lack.")?;
        }
        if self.hosts.iter().any(|host| !host.steps.is_empty()) {
            write!(f, "\n\nLeft for you to do:")?;
        }
        for host in &self.hosts {
            host.steps.iter().try_for_each(|step| write!(f, "\n  {}: {step}", host.label))?;
        }
        Ok(())
    }
}

/// Describes each change of a plan, after the host's label.
pub fn labelled_changes(plan: &Plan) -> Vec<String> {
    plan.changes().iter().map(|change| format!("{}: {change}", plan.host.label)).collect()
}

/// Combines failures into one error, which has all their messages.
pub fn joined(failures: Vec<Error>) -> Option<Error> {
    let join =
        |earlier, next: Error| Error { message: format!("{earlier}\n{}", next.message), ..next };
    failures.into_iter().reduce(join)
}
