//! Implements `ctxmgr sync`.

use std::path::{Path, PathBuf};
use std::process::{Command as Process, Stdio};

use clap::{Args, Subcommand};
use ctxmgr_core::api::{
    GetSyncKey, GetSyncStatus, GitEnvironment, StartSync, StopSync, SyncNow, SyncStatus, Synced,
    is_for_git,
};
use ctxmgr_core::{Error, ErrorKind, Result, time};

use crate::input;
use crate::link::Timeouts;
use crate::output::{self, Report, layout};
use crate::store::Store;

/// The arguments of `ctxmgr sync`, which syncs now if it has none.
#[derive(Args)]
pub struct SyncArgs {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Turn sync on. The first machine makes a key, and the others are given it
    Init {
        /// A git remote that you can push to, such as an empty private repository
        url: String,
        /// A file with what `ctxmgr sync key` printed, or - for standard input
        #[arg(long, value_name = "FILE")]
        key_file: Option<PathBuf>,
    },
    /// Print the key, which opens all that is synced
    Key,
    /// Show the remote, the machines and any problem
    Status,
    /// Turn sync off; the memories, the key and the remote stay
    Off,
}

/// Runs `ctxmgr sync`.
pub fn run(args: SyncArgs, store: &Store) -> Result<Report> {
    match args.command {
        None => {
            let now = SyncNow { environment: Some(environment()) };
            report(&store.run_with(&now, Timeouts::MODEL)?)
        }
        Some(Command::Init { url, key_file }) => {
            let key = key_file.as_deref().map(input::read_content).transpose()?;
            let start = StartSync { url: absolute(url)?, key, environment: environment() };
            let synced = match store.run_with(&start, Timeouts::MODEL) {
                Err(error)
                    if error.kind == ErrorKind::Unauthorized && logs_in(&error, &start.url) =>
                {
                    store.run_with(&start, Timeouts::MODEL)
                }
                outcome => outcome,
            };
            report(&synced?)
        }
        Some(Command::Key) => {
            let key = store.run(&GetSyncKey {})?;
            Report::new(&key, &key.key)
        }
        Some(Command::Status) => {
            let status = store.run(&GetSyncStatus {})?;
            Report::new(&status, describe(&status))
        }
        Some(Command::Off) => Report::new(
            &store.run(&StopSync {})?,
            "Sync is off. Your memories and the key stay here.",
        ),
    }
}

fn environment() -> GitEnvironment {
    let variables = std::env::vars_os();
    let texts = variables
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    texts.filter(|(name, _)| is_for_git(name)).collect()
}

/// Returns an address that means the same in the daemon's folder.
fn absolute(url: String) -> Result<String> {
    // Git takes an address for a path unless it has a colon before any slash.
    if url.trim().is_empty() || url.split('/').next().is_some_and(|start| start.contains(':')) {
        return Ok(url);
    }
    let path =
        std::path::absolute(&url).map_err(|error| Error::io("locate", Path::new(&url), &error))?;
    Ok(path.to_string_lossy().into_owned())
}

/// Lets git ask for a refused login in this terminal, and returns whether that worked. A host's key
/// and a helper's password are then remembered.
fn logs_in(refusal: &Error, url: &str) -> bool {
    if !output::is_terminal() || !refusal.message.contains("login") {
        return false;
    }
    let mut git = Process::new("git");
    git.args(["ls-remote", "--", url, "HEAD"]).stdout(Stdio::null());
    git.status().is_ok_and(|status| status.success())
}

fn report(synced: &Synced) -> Result<Report> {
    let Synced { received, sent, is_new_key, status } = synced;
    let taken = format!("Received {}", layout::count(received, "change"));
    let mut lines = vec![match (received, sent) {
        (0, false) => "Up to date.".to_owned(),
        (0, true) => "Sent this machine's changes.".to_owned(),
        (_, false) => format!("{taken}."),
        (_, true) => format!("{taken}, and updated the remote."),
    }];
    lines.extend(
        Some(conflicts(status))
            .filter(|text| !text.is_empty())
            .map(|it| format!("Conflicts: {it}")),
    );
    if *is_new_key {
        lines.push(
            "Sync is on, with a new key. `ctxmgr sync key` prints it; keep a copy, since nothing else \
             opens the remote.\nOn each other machine, run `ctxmgr sync init URL --key-file FILE`."
                .to_owned(),
        );
    }
    let (mut faults, notes): (Vec<_>, Vec<_>) =
        status.problems.iter().cloned().partition(|it| it.kind != ErrorKind::NewerDatabase);
    let failure = faults.pop();
    let warnings = faults.iter().chain(&notes).map(|problem| format!("warning: {problem}"));
    Ok(Report::new(synced, lines.join("\n"))?.with_warnings(warnings).with_failure(failure))
}

fn conflicts(status: &SyncStatus) -> String {
    match status.conflicts {
        0 => String::new(),
        count => format!("{count}; `ctxmgr review list --project '*'` shows both texts"),
    }
}

fn describe(status: &SyncStatus) -> String {
    let machines = status.machines.iter().map(|machine| {
        let own = if machine.is_this_one { " (this one)" } else { "" };
        format!("{}{own}, sent {}, {}", machine.name, time::ago(machine.sent_at), machine.reference)
    });
    layout::fields(&[
        ("Sync", output::sync::summary(status)),
        ("Machines", machines.collect::<Vec<_>>().join("\n")),
        ("Kept local", status.local_projects.join(", ")),
        ("Conflicts", conflicts(status)),
        ("Problem", output::sync::problems(status)),
    ])
}
