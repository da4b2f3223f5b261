//! Implements `ctxmgr backup`, `restore` and `reindex`.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use ctxmgr_calls::rules::Rules;
use ctxmgr_core::api::{Backup, Reindex, Restored};
use ctxmgr_core::{Client, Error, ErrorKind, Home, Result, autostart, hosts, recovery, time};
use serde_json::json;

use super::Store;
use crate::link::Timeouts;
use crate::maintenance;
use crate::output::{self, Report, layout};

/// The arguments of `ctxmgr backup`.
#[derive(clap::Args)]
pub struct BackupArgs {
    /// A new file, or a folder [default: `backups` in the home]
    path: Option<PathBuf>,
    /// List the backups in the home instead
    #[arg(long, conflicts_with = "path")]
    list: bool,
}

/// The arguments of `ctxmgr restore`.
#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A backup's path, or its name in `ctxmgr backup --list`
    #[arg(required_unless_present = "empty")]
    file: Option<PathBuf>,
    /// Begin with an empty store instead
    #[arg(long, conflicts_with = "file")]
    empty: bool,
    /// Do not ask first, as it does on a terminal
    #[arg(short, long)]
    yes: bool,
}

/// Runs `ctxmgr backup`.
pub fn backup(args: BackupArgs, home: &Home) -> Result<Report> {
    if args.list {
        return list(home);
    }
    if let Some(taken) = args.path.as_deref().filter(|path| path.exists() && !path.is_dir()) {
        let message = format!("{} exists, and a backup replaces nothing", taken.display());
        return Err(Error::new(ErrorKind::Conflict, message, "Choose another name."));
    }
    let mut backup: Backup = maintenance::run(home, &["backup".as_ref()])?;
    let mut note = "";
    if let Some(chosen) = args.path {
        let made = PathBuf::from(backup.path);
        let name = made.file_name().unwrap_or_default();
        let target = if chosen.is_dir() { chosen.join(name) } else { chosen };
        let copied = copy_out(&made, &target);
        let _ = fs::remove_file(&made);
        backup = recovery::describe(&copied.map_err(|error| Error::io("write", &target, &error))?);
        note = "\n`ctxmgr forget` does not reach a backup outside the home.";
    }
    Report::new(&backup, format!("Wrote {} ({}).{note}", backup.path, layout::size(backup.bytes)))
}

/// The target appears whole or not at all, and is private.
fn copy_out(backup: &Path, target: &Path) -> io::Result<PathBuf> {
    let target = std::path::absolute(target)?;
    // Resolved first, so that a missing folder's error does not name the temporary file.
    let folder = target.parent().unwrap_or(&target).canonicalize()?;
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut File::open(backup)?, &mut copy)?;
    copy.as_file().sync_all()?;
    copy.persist_noclobber(&target).map_err(|failure| failure.error)?;
    Ok(target)
}

fn list(home: &Home) -> Result<Report> {
    let files = recovery::backup_files(home);
    let backups: Vec<Backup> = files.iter().map(|file| recovery::describe(file)).collect();
    let rows = files.iter().zip(&backups).map(|(file, backup)| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        [name, time::ago(backup.at), layout::size(backup.bytes)]
    });
    let text = layout::table(["NAME", "MADE", "SIZE"], rows, "No backups.");
    Report::new(&json!({"backups": backups}), text)
}

/// Runs `ctxmgr restore`.
pub fn restore(args: RestoreArgs, home: &Home) -> Result<Report> {
    if hosts::is_in_agent_shell() && Rules::load(home)?.rules.iter().any(|rule| rule.blocks) {
        let message = "only the user can restore a database, since that may end their rules";
        return Err(Error::new(
            ErrorKind::Forbidden,
            message,
            "They can do so in a terminal of their own.",
        ));
    }
    let question = match args.file.as_deref().is_some_and(recovery::is_automatic) {
        true => "Add its saved knowledge to what is remembered?",
        false => "Replace everything that is remembered? The present database is kept.",
    };
    if !args.yes && io::stdin().is_terminal() && !output::confirm(question) {
        return Err(Error::invalid("cancelled, and nothing was changed", "`--yes` does not ask."));
    }
    let was_running = Client::new(home.clone()).is_listening();
    let outcome: Result<Restored> = match args.file {
        None => maintenance::run(home, &["empty".as_ref()]),
        Some(file) => {
            let named = home.backups().join(&file);
            let file = if !file.exists() && named.is_file() { named } else { file };
            maintenance::run(home, &["restore".as_ref(), file.as_ref()])
        }
    };
    let restarted = if was_running { autostart::start(home, Timeouts::LONG.start) } else { Ok(()) };
    let restored = outcome?;
    let text = layout::fields(&[
        ("Projects", restored.counts.projects.to_string()),
        ("Events", restored.counts.events.to_string()),
        ("Memories", restored.counts.memories.to_string()),
        ("Replaced database", restored.kept.clone().unwrap_or_default()),
    ]);
    Ok(Report::new(&restored, format!("Restored.\n{text}"))?.with_failure(restarted.err()))
}

/// Runs `ctxmgr reindex`.
pub fn reindex(store: &Store) -> Result<Report> {
    let done = store.run_with(&Reindex {}, Timeouts::ERASURE)?;
    let noun = if done.memories == 1 { "memory" } else { "memories" };
    let text = format!("Indexed {} {noun}. Embeddings follow in the background.", done.memories);
    Report::new(&done, text)
}
