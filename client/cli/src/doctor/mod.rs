//! `ctxmgr doctor`: finds what is wrong, and says how to put each thing right.

mod container;
mod daemon;
mod database;
mod files;
mod hosts;
mod installation;

use std::path::PathBuf;

use ctxmgr_core::api::{Caller, Reindex};
use ctxmgr_core::{Client, Error, ErrorKind, Home, Result, platform};
use serde::Serialize;
use serde_json::json;

use crate::link::Timeouts;
use crate::output::{Report, layout};
use crate::{service, setup};

/// The arguments of `ctxmgr doctor`.
#[derive(clap::Args)]
pub struct DoctorArgs {
    /// Apply the fixes that delete no data, download nothing and connect no new agent
    #[arg(long)]
    fix: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    Ok,
    /// Worth knowing, though capture and recall work.
    Warning,
    Fault,
}

#[derive(Serialize)]
struct Check {
    name: String,
    state: State,
    detail: String,
    fix: Option<String>,
    #[serde(rename = "fixable", serialize_with = "is_given")]
    remedy: Option<Remedy>,
}

fn is_given<S: serde::Serializer>(
    remedy: &Option<Remedy>,
    to: S,
) -> std::result::Result<S::Ok, S::Error> {
    to.serialize_bool(remedy.is_some())
}

/// In the order in which they are applied.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Remedy {
    MakePrivate(Vec<PathBuf>),
    InstallService,
    Restart,
    Start,
    Reindex,
    UpdatePlugin(&'static str),
}

impl Check {
    fn ok(name: &str, detail: impl Into<String>) -> Self {
        let (name, detail) = (name.to_owned(), detail.into());
        Self { name, state: State::Ok, detail, fix: None, remedy: None }
    }

    fn warning(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { state: State::Warning, fix: Some(fix.into()), ..Self::ok(name, detail) }
    }

    fn fault(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { state: State::Fault, ..Self::warning(name, detail, fix) }
    }

    fn failed(name: &str, error: &Error) -> Self {
        Self::fault(name, &error.message, &error.hint)
    }

    fn fixed_by(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }
}

impl Remedy {
    /// Returns what was done.
    fn apply(&self, home: &Home) -> Result<String> {
        let done = match self {
            Self::MakePrivate(paths) => {
                for path in paths {
                    platform::make_private(path).map_err(|e| Error::io("protect", path, &e))?;
                }
                Ok("set the permissions")
            }
            Self::InstallService => service::repair(home).map(|_| "installed the service again"),
            Self::Restart => {
                crate::daemon::stop(home)?;
                crate::daemon::start(home).map(|_| "restarted the daemon")
            }
            Self::Start => crate::daemon::start(home).map(|_| "started the daemon"),
            Self::Reindex => {
                let client = Client::new(home.clone()).with_timeout(Timeouts::ERASURE.total);
                client.run(&Caller::default(), &Reindex {}).map(|_| "rebuilt the indexes")
            }
            Self::UpdatePlugin(host) => {
                let steps = setup::repair(home, host)?.into_iter().map(|step| format!(". {step}"));
                return Ok(format!("updated the plugin of {host}{}", steps.collect::<String>()));
            }
        };
        done.map(str::to_owned)
    }
}

fn examine(home: &Home) -> Vec<Check> {
    let status = crate::daemon::ask(home, &ctxmgr_core::api::GetStatus {});
    let inspection = crate::maintenance::run(home, &["inspect".as_ref()]);
    let mut checks = vec![
        installation::programs(),
        daemon::process(home, &status),
        daemon::socket(home, &status),
        files::permissions(home),
        files::settings(home, status.as_ref().ok()),
        database::integrity(home, &inspection),
        daemon::backlog(home, status.as_ref().ok()),
        files::disk(home),
        installation::model(home, status.as_ref().ok()),
        daemon::learning(home, status.as_ref().ok()),
        daemon::sync(status.as_ref().ok()),
        installation::service(home, status.is_ok()),
    ];
    checks.extend(container::paths(home));
    checks.extend(hosts::all(home, inspection.as_ref().ok()));
    checks
}

/// Runs `ctxmgr doctor`.
pub fn run(args: DoctorArgs, home: &Home) -> Result<Report> {
    let mut checks = examine(home);
    let (mut tried, mut fixed, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    // One fix may uncover or cure another fault, so everything is examined again after each.
    while args.fix
        && let Some(remedy) = (checks.iter().filter_map(|check| check.remedy.clone()))
            .filter(|remedy| !tried.contains(remedy))
            .min()
    {
        match remedy.apply(home) {
            Ok(done) => fixed.push(done),
            Err(error) => warnings.push(format!("warning: a fix failed: {error}")),
        }
        tried.push(remedy);
        checks = examine(home);
    }
    let faults: Vec<&Check> = checks.iter().filter(|check| check.state == State::Fault).collect();
    let failure = (!faults.is_empty()).then(|| {
        let names: Vec<&str> = faults.iter().map(|check| check.name.as_str()).collect();
        let message = format!("{}: {}", layout::count(names.len(), "fault"), names.join(", "));
        let hint = match !args.fix && faults.iter().any(|check| check.remedy.is_some()) {
            true => "Each has its fix in the report; `ctxmgr doctor --fix` applies the safe ones.",
            false => "Each has its fix in the report.",
        };
        Error::new(ErrorKind::Config, message, hint)
    });
    let done = layout::section("Fixed", fixed.clone());
    let text = layout::paragraphs([done, describe(&checks)]);
    let report = json!({"ok": failure.is_none(), "checks": checks, "fixed": fixed});
    Ok(Report::new(&report, text)?.with_warnings(warnings).with_failure(failure))
}

fn describe(checks: &[Check]) -> String {
    let width = checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
    let lines = checks.iter().map(|Check { name, state, detail, fix, .. }| {
        let mark = match state {
            State::Ok => "ok",
            State::Warning => "warning",
            State::Fault => "FAULT",
        };
        let fix: String =
            fix.iter().map(|fix| format!("{:9}{:width$}  Fix: {fix}\n", "", "")).collect();
        format!("{mark:9}{name:width$}  {detail}\n{fix}")
    });
    lines.collect()
}
