//! Runs `ctxmgr uninstall`, which undoes what setup did.

use std::fs;
use std::path::PathBuf;

use ctxmgr_core::hosts::HOSTS;
use ctxmgr_core::hosts::install::Mechanism;
use ctxmgr_core::{Client, Error, Home, Result};
use serde::Serialize;

use super::plan::Plan;
use super::{consent, folder, locate, purge, report};
use crate::daemon;
use crate::output::Report;
use crate::service;

#[derive(Debug, clap::Args)]
pub struct UninstallArgs {
    /// Make the changes without asking
    #[arg(short, long)]
    yes: bool,
    /// Also delete everything that was remembered, the settings and the model
    #[arg(long)]
    purge: bool,
}

#[derive(Serialize)]
struct Uninstalled {
    changes: Vec<String>,
    home: String,
    purged: bool,
    /// What a purge left in the home, because it is not ours.
    kept: Vec<String>,
}

/// Plans the removal, asks for consent and carries it out. After any failure the data stays.
pub fn run(args: UninstallArgs, home: &Home, json: bool) -> Result<Report> {
    let consent = consent::Consent::new("uninstall", args.yes, json)?;
    let mut failures = Vec::new();
    let plans = locate::hosts().into_iter().map(|host| Plan::removal(host, home, &mut failures));
    let plans = plans.collect::<Result<Vec<_>>>()?;
    let purges = args.purge && purge::is_a_home(home);
    let shown = home.root().display().to_string();

    let mut changes: Vec<_> = plans.iter().flat_map(report::labelled_changes).collect();
    if service::is_installed(home) {
        changes.push("User service: stop and remove it".into());
    }
    if Client::new(home.clone()).is_listening() {
        changes.push("Daemon: stop it".into());
    }
    if purges {
        changes.push(format!("Data: delete all of it for good, from {shown}"));
    }
    if args.purge && !purge::model_files().is_empty() {
        changes.push("Embedding model: delete it".into());
    }
    consent.ask(&changes)?;

    for plan in &plans {
        failures.extend(plan.applying(home).filter_map(Result::err));
    }
    // A host that could not be disconnected still needs its plugin.
    if failures.is_empty() {
        failures.extend(remove_marketplace(home).err());
    }
    failures.extend(service::uninstall(home).err());
    failures.extend(daemon::stop(home).err());

    // The home says how to restore the files that failed, so it stays for the next try.
    let mut done = Uninstalled { changes, home: shown, purged: false, kept: Vec::new() };
    if args.purge && failures.is_empty() {
        purge::model()?;
        let kept: Vec<PathBuf> = if purges { purge::data(home)? } else { Vec::new() };
        done.kept = kept.iter().map(|path| path.display().to_string()).collect();
        done.purged = purges;
    }
    let text = describe(&done, args.purge, failures.is_empty());
    Ok(Report::new(&done, text)?.with_failure(report::joined(failures)))
}

fn remove_marketplace(home: &Home) -> Result<()> {
    let marketplace = locate::marketplace(home);
    for host in HOSTS {
        for path in folder::installed(host, &marketplace) {
            folder::remove(&path)?;
            folder::prune(&path, &home.installation());
        }
        if let Mechanism::Marketplace(commands) = &host.install.mechanism {
            let path = marketplace.join(commands.manifest.path);
            if fs::read_to_string(&path).is_ok_and(|text| text.contains("\"ctxmgr\"")) {
                fs::remove_file(&path).map_err(|error| Error::io("remove", &path, &error))?;
                folder::prune(&path, &home.installation());
            }
        }
    }
    Ok(())
}

fn describe(done: &Uninstalled, wanted_purge: bool, is_complete: bool) -> String {
    let home = &done.home;
    if !is_complete {
        return format!("Not everything could be undone. The data stays in {home}.");
    }
    let mut text =
        String::from("No agent is connected. Open sessions keep their hooks until they end.\n");
    text += &match (wanted_purge, done.purged) {
        (false, _) => format!("The data stays in {home}; `ctxmgr uninstall --purge` deletes it.\n"),
        (true, false) => format!("{home} holds no ContextManager data, so it was left alone.\n"),
        (true, true) => format!("The data in {home} is deleted.\n"),
    };
    for path in &done.kept {
        text += &format!("Kept, as it is not ours: {path}\n");
    }
    text + "The programs ctxmgr, ctxmgrd and ctxmgr-hook can now be removed."
}
