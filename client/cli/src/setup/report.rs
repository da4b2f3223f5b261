//! What setup did, for people and for scripts.

use std::fmt;

use ctxmgr_core::Error;
use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub marketplace: String,
    pub hosts: Vec<HostReport>,
    pub daemon: Daemon,
    pub model: Model,
}

#[derive(Serialize)]
pub struct HostReport {
    pub host: &'static str,
    #[serde(skip)]
    pub title: &'static str,
    pub outcome: Outcome,
    pub changes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    NotFound,
    Unchanged,
    Changed,
    Failed,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Daemon {
    Running,
    Started,
    AutostartOff,
    Failed,
}

#[derive(PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Model {
    Ready,
    Fetched,
    Skipped,
    Failed { error: Error },
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for host in &self.hosts {
            let outcome = match host.outcome {
                Outcome::NotFound => "not found",
                Outcome::Unchanged => "already connected",
                Outcome::Changed => "connected, from its next session on",
                Outcome::Failed => "failed",
            };
            writeln!(f, "{}: {outcome}", host.title)?;
        }
        let daemon = match self.daemon {
            Daemon::Running => "running",
            Daemon::Started => "started",
            Daemon::AutostartOff => "not started, because CONTEXTMANAGER_AUTOSTART is 0",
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
        write!(f, "Daemon: {daemon}")?;
        if self.hosts.iter().all(|host| host.outcome == Outcome::NotFound) {
            write!(f, "\nRun `ctxmgr setup` again after installing one of these agents.")?;
        }
        Ok(())
    }
}
