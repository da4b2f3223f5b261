//! `ctxmgr service`: has the system start the daemon at login.

#[cfg(any(target_os = "macos", all(test, unix)))]
mod launchd;
mod logon;
mod systemd;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command as Process;
use std::time::Duration;
use std::{env, fs, io};

use ctxmgr_core::service::Installed;
use ctxmgr_core::{Client, Error, ErrorKind, Home, Result, autostart, ids, process, text};
use serde::Serialize;

use crate::link::Timeouts;
use crate::output::{Report, layout};

/// Starting waits for a migration.
const MANAGER_TIMEOUT: Duration = Duration::from_secs(120);
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// The subcommands of `ctxmgr service`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Start the daemon now and at every login
    Install,
    /// Stop the service and remove it; the data stays
    Uninstall,
    /// Show whether the service is installed and running
    Status,
    /// What Windows runs at logon
    #[command(hide = true)]
    Launch { home: PathBuf },
}

/// One system's way of running a program for a user.
trait Manager {
    fn title(&self) -> &'static str;
    /// Fails, with the cause, unless this user has such a manager running.
    fn probe(&self) -> Result<()>;
    /// Fills in the file and the start command.
    fn locate(&self, service: &mut Installed) -> Result<()>;
    fn render(&self, service: &Installed) -> Result<String>;
    /// Enables the service whose file has been written, and starts it anew.
    fn activate(&self, service: &Installed) -> Result<()>;
    /// Stops and disables it, and removes its file.
    fn remove(&self, service: &Installed) -> Result<()>;
    fn is_enabled(&self, service: &Installed) -> bool;
    fn is_running(&self, service: &Installed) -> bool;
}

fn manager() -> &'static dyn Manager {
    match env::consts::OS {
        "windows" => &logon::Logon,
        #[cfg(target_os = "macos")]
        "macos" => &launchd::Launchd,
        _ => &systemd::Systemd,
    }
}

/// The state of the service, as `ctxmgr service status` shows it.
#[derive(Serialize)]
pub struct Status {
    pub manager: &'static str,
    pub available: bool,
    pub installed: bool,
    pub enabled: bool,
    pub running: bool,
    pub name: Option<String>,
    pub file: Option<PathBuf>,
    pub program: Option<PathBuf>,
}

/// Runs `ctxmgr service`.
pub fn run(command: Command, home: &Home) -> Result<Report> {
    let (changed, headline) = match command {
        Command::Launch { home } => {
            return autostart::start(&Home::at(home), Timeouts::LONG.start)
                .map(|()| Report::default());
        }
        Command::Status => (None, ""),
        Command::Install => match install(home)? {
            true => (Some(true), "The service is installed."),
            false => (Some(false), "The service was installed already."),
        },
        Command::Uninstall => match uninstall(home)? {
            true => (Some(true), "The service is removed. Hooks start the daemon when needed."),
            false => (Some(false), "No service was installed."),
        },
    };
    let status = status(home);
    let mut json = serde_json::to_value(&status).map_err(Error::internal)?;
    if let Some(changed) = changed {
        json["changed"] = changed.into();
    }
    Report::new(&json, layout::paragraphs([headline.to_owned(), describe(&status)]))
}

fn describe(status: &Status) -> String {
    let shown = |path: &Option<PathBuf>| path.iter().map(|p| p.display().to_string()).collect();
    let state = match status {
        Status { installed: false, .. } => "not installed; hooks start the daemon when needed",
        Status { available: false, .. } => "installed, but its manager cannot be reached",
        Status { enabled: false, .. } => "installed, but it does not start at login",
        Status { running: false, .. } => "installed and stopped; the next hook starts it",
        _ => "running",
    };
    let reach = if status.available { "" } else { " (not available here)" };
    layout::fields(&[
        ("Service", state.to_owned()),
        ("Manager", format!("{}{reach}", status.manager)),
        ("Name", status.name.clone().unwrap_or_default()),
        ("File", shown(&status.file)),
        ("Program", shown(&status.program)),
    ])
}

/// Asks the service manager about this home's service.
pub fn status(home: &Home) -> Status {
    let (manager, service, available) = (manager(), Installed::load(home), is_available());
    let reachable = service.as_ref().filter(|_| available);
    Status {
        manager: manager.title(),
        available,
        installed: service.is_some(),
        enabled: reachable.is_some_and(|service| manager.is_enabled(service)),
        running: reachable.is_some_and(|service| manager.is_running(service)),
        name: service.as_ref().map(|service| service.name.clone()),
        file: service.as_ref().and_then(|service| service.file.clone()),
        program: service.map(|service| service.program),
    }
}

/// Tells whether this system has a service manager that answers.
pub fn is_available() -> bool {
    manager().probe().is_ok()
}

/// Tells whether a service is installed for this home.
pub fn is_installed(home: &Home) -> bool {
    Installed::load(home).is_some()
}

/// Installs the service and waits until its daemon listens. Returns false if nothing had to change.
pub fn install(home: &Home) -> Result<bool> {
    install_with(home, environment(home)?)
}

/// Installs it again for these programs, with the variables that it was installed with.
pub fn repair(home: &Home) -> Result<bool> {
    match Installed::load(home) {
        Some(service) => install_with(home, service.environment),
        None => install(home),
    }
}

fn install_with(home: &Home, environment: BTreeMap<String, String>) -> Result<bool> {
    if ctxmgr_core::container::is_inside(home) {
        let message = "this home is mounted from outside the container";
        return Err(Error::new(ErrorKind::Config, message, "Install its service there."));
    }
    let manager = manager();
    manager.probe().map_err(|error| {
        let message = format!("{} is not available here: {}", manager.title(), error.message);
        let hint = "No service is needed: hooks start the daemon when it is down.";
        Error::new(ErrorKind::Config, message, hint)
    })?;
    home.ensure()?;
    let previous = Installed::load(home);
    let mut service = Installed {
        home: home.root().to_owned(),
        name: previous.as_ref().map_or_else(|| name(home), |previous| previous.name.clone()),
        program: autostart::sibling("ctxmgrd"),
        file: None,
        start: Vec::new(),
        environment,
    };
    if !service.program.is_file() {
        let message = format!("{} is missing", service.program.display());
        return Err(Error::not_found(message, "Install all three programs in one folder."));
    }
    manager.locate(&mut service)?;
    let definition = manager.render(&service)?;
    let is_written = |file: &PathBuf| fs::read_to_string(file).is_ok_and(|old| old == definition);
    if previous.as_ref() == Some(&service)
        && service.file.iter().all(is_written)
        && manager.is_enabled(&service)
        && manager.is_running(&service)
    {
        return Ok(false);
    }
    service.file.iter().try_for_each(|file| Home::write_file(file, &definition))?;
    service.save(home)?;
    let _ = fs::remove_file(home.start_failure());
    let started = manager
        .activate(&service)
        .map_err(|error| autostart::last_failure(home).unwrap_or(error))
        .and_then(|()| autostart::start(home, Timeouts::LONG.start));
    if started.is_err() && previous.is_none() {
        let _ = uninstall(home);
    }
    started.map(|()| true)
}

/// Removes the service. Returns false if none was installed.
pub fn uninstall(home: &Home) -> Result<bool> {
    let Some(service) = Installed::load(home) else { return Ok(false) };
    manager().remove(&service)?;
    remove_file(&home.service()).map(|()| true)
}

/// Each home has a service of its own.
fn name(home: &Home) -> String {
    if Home::user().is_some_and(|user| user.join(".contextmanager") == home.root()) {
        return "contextmanager".to_owned();
    }
    let key = ctxmgr_core::platform::path_key(home.root());
    format!("contextmanager-{}", &ids::digest(key)[..8])
}

/// A service inherits nothing from the shell. Clients need the last one to reach systemd.
fn environment(home: &Home) -> Result<BTreeMap<String, String>> {
    let names = ["PATH", "CONTEXTMANAGER_HTTP", "XDG_RUNTIME_DIR"];
    let given = |name: &str| Some((name.to_owned(), env::var(name).ok()?));
    let mut variables: BTreeMap<_, _> = names.into_iter().filter_map(given).collect();
    variables.insert("CONTEXTMANAGER_HOME".to_owned(), unicode(home.root())?.to_owned());
    if let Some(folder) = ctxmgr_core::model::folder() {
        variables.insert("CONTEXTMANAGER_MODEL_DIR".to_owned(), unicode(&folder)?.to_owned());
    }
    Ok(variables)
}

fn unicode(path: &Path) -> Result<&str> {
    path.to_str().filter(|text| !text.contains(char::is_control)).ok_or_else(|| {
        let message = format!("a service cannot name {path:?}, which is not printable Unicode");
        Error::invalid(message, "Choose another folder.")
    })
}

fn user_home() -> Result<PathBuf> {
    Home::user()
        .ok_or_else(|| Error::new(ErrorKind::Config, "this user has no home folder", "Set HOME."))
}

fn remove_file(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::io("remove", path, &error))
        }
        _ => Ok(()),
    }
}

fn is_listening(service: &Installed) -> bool {
    Client::new(Home::at(&service.home)).is_listening()
}

/// Runs a manager's command that changes something.
fn order(words: &[&str]) -> Result<()> {
    run_within(words, MANAGER_TIMEOUT).map(drop)
}

/// Runs a manager's command that only answers.
fn ask(words: &[&str]) -> Result<String> {
    run_within(words, PROBE_TIMEOUT)
}

fn run_within(words: &[&str], limit: Duration) -> Result<String> {
    let what = match process::finish(Process::new(words[0]).args(&words[1..]), limit) {
        Ok(ran) if ran.status.success() => return Ok(ran.stdout),
        Ok(ran) => format!("failed: {}", text::one_line(&(ran.stderr + &ran.stdout), 500)),
        Err(error) => format!("could not be run: {error}"),
    };
    let hint = "`ctxmgr logs` shows what the daemon said, and `ctxmgr doctor` checks the rest.";
    Err(Error::new(ErrorKind::Config, format!("`{}` {what}", words.join(" ")), hint))
}

#[cfg(test)]
fn sample(program: &str, home: &str) -> Installed {
    Installed {
        home: home.into(),
        name: "contextmanager-1".to_owned(),
        program: program.into(),
        file: None,
        start: Vec::new(),
        environment: [("CONTEXTMANAGER_HOME".to_owned(), home.to_owned())].into(),
    }
}
