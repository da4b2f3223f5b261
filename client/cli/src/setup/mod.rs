//! Runs `ctxmgr setup`, which connects the agents, and `ctxmgr uninstall`, which disconnects them.
//! What differs between hosts is declared in `ctxmgr_core::hosts`.

mod connection;
mod consent;
mod edit;
mod folder;
mod history;
mod hook_command;
mod locate;
mod marketplace;
mod placed;
mod plan;
mod probe;
mod program;
mod purge;
mod quote;
mod render;
mod report;
mod script;
mod steps;
mod uninstall;

use std::time::Duration;

use clap::builder::PossibleValuesParser;
use ctxmgr_core::hosts::{self, Host};
use ctxmgr_core::{Client, Error, Home, Result, autostart};

use crate::output::{self, Report};
use crate::{model, service};
pub use connection::{Connection, ConnectionState, connections, repair};
use consent::Consent;
use locate::Installation;
use plan::Plan;
use report::{Daemon, HostReport, Model, Outcome, Service, Summary};
pub use uninstall::{UninstallArgs, run as uninstall};

const DAEMON_TIMEOUT: Duration = Duration::from_secs(30);
const MODEL_QUESTION: &str = "Download the model too? Without it, recall works on words alone.";

#[derive(Debug, clap::Args)]
pub struct SetupArgs {
    /// Make the changes without asking
    #[arg(short, long)]
    yes: bool,
    /// Connect this agent only; may be repeated [default: every agent found]
    #[arg(long = "host", value_name = "HOST", value_parser = PossibleValuesParser::new(locate::hosts().into_iter().map(|host| host.name)))]
    hosts: Vec<String>,
    /// Write this project's hook files, to commit for a team, in place of installing plugins
    #[arg(long)]
    hooks_only: bool,
    /// Install no user service
    #[arg(long)]
    no_service: bool,
    /// Download no embedding model
    #[arg(long)]
    no_model: bool,
    /// Leave the agents' permissions alone, so that they ask before each search
    #[arg(long)]
    no_permissions: bool,
    /// Import the agents' past sessions, which --yes alone does not
    #[arg(long)]
    import_history: bool,
}

/// A host with its plan, which is `None` if the host is not installed.
type HostPlan = (&'static Host, Option<Result<Plan>>);

/// Plans the changes, asks for consent, makes them, and reports on each. A host that fails does not
/// stop the others.
pub fn run(args: SetupArgs, home: &Home, json: bool) -> Result<Report> {
    let consent = Consent::new("setup", args.yes, json)?;
    let installation = Installation::current(home)?;
    let mut plans = plan_hosts(&args, &installation)?;
    let (mut daemon, mut model) = (daemon_plan(home), model_plan(&args));
    let mut service = service_plan(&args, home);
    consent.ask(&preview(&plans, daemon, &service, &model))?;
    for plan in plans.iter_mut().flat_map(|(_, plan)| plan.iter_mut().flatten()) {
        let question = format!("Let {} search your memory without asking?", plan.host.label);
        plan.keep_allowing_reads_if(|| args.yes || output::confirm(&question));
    }
    if model == Model::Fetched && !args.yes && !output::confirm(MODEL_QUESTION) {
        model = Model::Skipped;
    }

    // One host's failure does not keep the others, or the daemon, from working.
    home.ensure()?;
    let mut failures = Vec::new();
    let mut hosts: Vec<_> = plans.iter().map(|plan| connect(plan, home, &mut failures)).collect();
    // Hooks start the daemon without one, so this does not fail setup.
    if matches!(service, Service::Installed | Service::Unchanged) {
        service = match service::install(home) {
            Ok(true) => Service::Installed,
            Ok(false) => Service::Unchanged,
            Err(error) => Service::Failed { error },
        };
    }
    if daemon == Daemon::Started
        && let Err(error) = autostart::start(home, DAEMON_TIMEOUT)
    {
        daemon = Daemon::Failed;
        failures.push(error);
    }
    // Recall works on words without it, so this does not fail setup.
    if model == Model::Fetched
        && let Err(error) = model::fetch(None)
    {
        model = Model::Failed { error };
    }
    if matches!(daemon, Daemon::Running | Daemon::Started) {
        probe_hosts(&plans, &mut hosts, home, &mut failures);
    }
    let history = history::offer(&args, home, matches!(daemon, Daemon::Running | Daemon::Started));
    let summary = Summary {
        history,
        importable: crate::import::usual::find(home),
        marketplace: installation.marketplace,
        hosts,
        daemon,
        service,
        model,
    };
    Ok(Report::new(&summary, summary.to_string())?.with_failure(report::joined(failures)))
}

/// Returns the folders of the named host's own files, whether or not they exist.
pub fn config_folders_of(name: &str) -> Vec<std::path::PathBuf> {
    hosts::named(name).map(Host::config_folders).unwrap_or_default()
}

fn plan_hosts(args: &SetupArgs, installation: &Installation) -> Result<Vec<HostPlan>> {
    let project = args.hooks_only.then(locate::project).transpose()?;
    let mut plans = Vec::new();
    for host in locate::hosts() {
        let is_named = args.hosts.iter().any(|name| name == host.name);
        if !is_named && !args.hosts.is_empty() {
            continue;
        }
        let plan = match (&project, locate::is_installed(host)) {
            // A teammate may use a host that this machine does not have.
            (Some(project), found) if found || is_named => Some(Plan::project_hooks(host, project)),
            (None, true) if args.no_permissions => Some(Plan::plugin(host, installation)),
            (None, true) => Some(Plan::plugin(host, installation).and_then(Plan::allowing_reads)),
            _ if is_named => return Err(plan::not_found(host)),
            _ => None,
        };
        plans.push((host, plan));
    }
    Ok(plans)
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

fn service_plan(args: &SetupArgs, home: &Home) -> Service {
    // macOS keeps a launchd agent out of folders such as Documents. A daemon that a hook starts has
    // the terminal's access.
    let may_be_denied = cfg!(target_os = "macos") && !service::is_installed(home);
    if args.no_service || may_be_denied || !autostart::enabled() {
        Service::Skipped
    } else if !service::is_available() {
        Service::Unavailable
    } else if service::is_installed(home) {
        Service::Unchanged
    } else {
        Service::Installed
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

fn preview(plans: &[HostPlan], daemon: Daemon, service: &Service, model: &Model) -> Vec<String> {
    let plans = plans.iter().flat_map(|(_, plan)| plan.iter().flatten());
    let mut changes: Vec<_> = plans.flat_map(report::labelled_changes).collect();
    if *service == Service::Installed {
        changes.push("User service: install it, to start the daemon at login".into());
    }
    if daemon == Daemon::Started {
        changes.push("Daemon: start it".into());
    }
    if *model == Model::Fetched {
        changes.push(format!("Embedding model: download it ({} MB)", model::megabytes()));
    }
    changes
}

fn connect((host, plan): &HostPlan, home: &Home, failures: &mut Vec<Error>) -> HostReport {
    let applied = plan.as_ref().map(|plan| {
        let plan = plan.as_ref().map_err(Error::clone)?;
        plan.apply(home).map(|()| (plan.changes(), plan.steps.clone()))
    });
    let (outcome, (changes, steps)) = match applied {
        None => (Outcome::NotFound, Default::default()),
        Some(Ok(done)) if done.0.is_empty() => (Outcome::Unchanged, done),
        Some(Ok(done)) => (Outcome::Changed, done),
        Some(Err(error)) => {
            failures.push(error);
            (Outcome::Failed, Default::default())
        }
    };
    let (host, label) = (host.name, host.label);
    HostReport { host, label, outcome, changes, steps, hook_reached_daemon: None }
}

fn probe_hosts(
    plans: &[HostPlan],
    hosts: &mut [HostReport],
    home: &Home,
    failures: &mut Vec<Error>,
) {
    for ((_, plan), host) in plans.iter().zip(hosts) {
        if let (Some(Ok(plan)), Outcome::Changed | Outcome::Unchanged) = (plan, host.outcome) {
            let probe = probe::hook_reaches_daemon(plan, home);
            host.hook_reached_daemon = Some(probe.is_ok());
            failures.extend(probe.err());
        }
    }
}
