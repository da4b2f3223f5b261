//! `ctxmgr setup`: connects the installed agents, through their own plugin commands.

mod hosts;
mod jsonc;
mod marketplace;
mod plan;
mod program;
mod quote;
mod render;
mod report;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use ctxmgr_core::{Client, Error, Home, Result, autostart};

use crate::{model, output};
use hosts::{HOSTS, Host};
use plan::Plan;
use program::Program;
use render::Programs;
use report::{Daemon, HostReport, Model, Outcome, Report};

const DAEMON_PATIENCE: Duration = Duration::from_secs(30);
const MODEL_QUESTION: &str = "Download the model too? Without it, recall works on words alone.";

#[derive(Debug, clap::Args)]
pub struct SetupArgs {
    /// Make the changes without asking
    #[arg(short, long)]
    yes: bool,
    /// Connect this agent only; may be repeated [default: every agent found]
    #[arg(long = "host", value_name = "HOST", value_parser = PossibleValuesParser::new(HOSTS.iter().map(|host| host.id)))]
    hosts: Vec<String>,
    /// Install no user service (this version installs none either way)
    #[arg(long)]
    no_service: bool,
    /// Download no embedding model
    #[arg(long)]
    no_model: bool,
}

/// `None` for a host that is not installed.
type Survey = (&'static Host, Option<Result<Plan>>);

pub fn run(args: SetupArgs, home: &Home, json: bool) -> Result<()> {
    if !args.yes && !io::stdin().is_terminal() {
        return Err(Error::invalid(
            "setup asks before it changes anything, and there is no terminal to ask on",
            "Run `ctxmgr setup --yes`.",
        ));
    }
    let marketplace = unicode(home.root().join("marketplace"))?;
    let surveys = survey(&args.hosts, &marketplace)?;
    let daemon = daemon_plan(home);

    let model = model_plan(&args);

    let preview = preview(&surveys, daemon, &model);
    let is_for_a_person = !(json && args.yes);
    if is_for_a_person && !preview.is_empty() {
        eprint!("Setup will make these changes.\n{preview}");
        if !args.yes {
            confirm()?;
        }
    }
    let is_declined = model == Model::Fetched && !args.yes && !output::confirm(MODEL_QUESTION);
    let model = if is_declined { Model::Skipped } else { model };

    // One host's failure does not keep the others, or the daemon, from working.
    home.ensure()?;
    let mut failures = Vec::new();
    let hosts = surveys.into_iter().map(|survey| connect(survey, &mut failures)).collect();
    let mut report = Report { marketplace, hosts, daemon, model };
    if daemon == Daemon::Started
        && let Err(error) = autostart::start(home, DAEMON_PATIENCE)
    {
        report.daemon = Daemon::Failed;
        failures.push(error);
    }
    // Recall works on words without it, so this does not fail setup.
    if report.model == Model::Fetched
        && let Err(error) = model::fetch(None)
    {
        report.model = Model::Failed { error };
    }
    finish(&report, failures, json)
}

fn survey(named: &[String], marketplace: &str) -> Result<Vec<Survey>> {
    let programs = Programs { ctxmgr: own_program("ctxmgr")?, hook: own_program("ctxmgr-hook")? };
    let chosen =
        HOSTS.iter().filter(|host| named.is_empty() || named.iter().any(|id| id == host.id));
    chosen
        .map(|host| match Program::find(host) {
            None if !named.is_empty() => Err(Error::not_found(
                format!("{} was not found: there is no `{}` on PATH", host.title, host.program),
                "Install it or add its folder to PATH, then run `ctxmgr setup` again.",
            )),
            found => Ok((host, found.map(|program| Plan::make(program, marketplace, &programs)))),
        })
        .collect()
}

fn own_program(name: &str) -> Result<String> {
    let path = autostart::sibling(name);
    if !path.is_file() {
        let hint = "Install all three binaries with install.sh.";
        return Err(Error::not_found(format!("{} is missing", path.display()), hint));
    }
    unicode(path)
}

fn unicode(path: PathBuf) -> Result<String> {
    path.into_os_string().into_string().map_err(|path| {
        let message =
            format!("{} is not valid Unicode, so a plugin cannot name it", path.display());
        Error::invalid(message, "Choose another folder.")
    })
}

fn daemon_plan(home: &Home) -> Daemon {
    if Client::new(home.clone()).is_listening() {
        Daemon::Running
    } else if autostart::enabled() {
        Daemon::Started
    } else {
        Daemon::AutostartOff
    }
}

fn model_plan(args: &SetupArgs) -> Model {
    if model::is_ready() {
        Model::Ready
    } else if args.no_model {
        Model::Skipped
    } else {
        Model::Fetched
    }
}

fn preview(surveys: &[Survey], daemon: Daemon, model: &Model) -> String {
    let mut text = String::new();
    for (host, plan) in surveys {
        for change in plan.iter().flatten().flat_map(Plan::changes) {
            text += &format!("  {}: {change}\n", host.title);
        }
    }
    if daemon == Daemon::Started {
        text += "  Daemon: start it\n";
    }
    if *model == Model::Fetched {
        text += &format!("  Embedding model: download it ({} MB)\n", model::megabytes());
    }
    text
}

fn confirm() -> Result<()> {
    if output::confirm("Go ahead?") {
        return Ok(());
    }
    Err(Error::invalid(
        "setup was cancelled, and nothing was changed",
        "Run `ctxmgr setup` when you are ready.",
    ))
}

fn connect((host, plan): Survey, failures: &mut Vec<Error>) -> HostReport {
    let applied = plan.map(|plan| plan.and_then(|plan| plan.apply().map(|()| plan.changes())));
    let (outcome, changes) = match applied {
        None => (Outcome::NotFound, Vec::new()),
        Some(Ok(changes)) if changes.is_empty() => (Outcome::Unchanged, changes),
        Some(Ok(changes)) => (Outcome::Changed, changes),
        Some(Err(error)) => {
            failures.push(error);
            (Outcome::Failed, Vec::new())
        }
    };
    HostReport { host: host.id, title: host.title, outcome, changes }
}

fn finish(report: &Report, failures: Vec<Error>, json: bool) -> Result<()> {
    let failure = failures
        .into_iter()
        .reduce(|earlier, next| Error { message: format!("{earlier}\n{}", next.message), ..next });
    let text = match (json, &failure) {
        (false, _) => report.to_string(),
        (true, None) => serde_json::to_string_pretty(report).map_err(Error::internal)?,
        // A script gets one document, and that is the error.
        (true, Some(error)) => return Err(error.clone()),
    };
    // The work is done, whether or not anyone still reads the output.
    let _ = writeln!(io::stdout(), "{text}");
    failure.map_or(Ok(()), Err)
}
