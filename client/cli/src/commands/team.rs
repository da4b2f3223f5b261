//! Implements `ctxmgr team`.

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, ErrorKind, Result};

use super::Store;
use crate::output::{Report, layout};

/// The arguments of `ctxmgr team`.
#[derive(clap::Args)]
pub struct TeamArgs {
    /// A name, id or path [default: this folder's]
    #[arg(short, long, global = true)]
    project: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the shared memories, with any problem (the default)
    Status,
    /// Write a card, convention or decision to .contextmanager/cards
    Share { id: String },
    /// Delete a memory's file, and keep the memory for yourself
    Unshare { id: String },
    /// Approve the cards that are checked out, and follow them from now on
    Sync,
    /// Settle an edit on both sides; the other text stays in the history
    Resolve {
        id: String,
        /// mine or file
        #[arg(long)]
        keep: Side,
    },
    /// Stop reading and writing the cards, and archive those of others
    Off,
}

/// Runs `ctxmgr team`.
pub fn run(TeamArgs { project, command }: TeamArgs, store: &Store) -> Result<Report> {
    match command.unwrap_or(Command::Status) {
        Command::Share { id } => {
            let file = store.run(&ShareMemory { id, project })?;
            let mut text = match file.changed {
                true => format!("Wrote {}. Commit it to share it.", file.path),
                false => format!("{} is current.", file.path),
            };
            if file.mode != TeamMode::Following {
                text += "\n`ctxmgr team sync` brings in what others share.";
            }
            Report::new(&file, text)
        }
        Command::Unshare { id } => {
            let file = store.run(&UnshareMemory { id, project })?;
            let removal = match file.changed {
                true => format!(" Deleted {}; commit that. Git's history still has it.", file.path),
                false => String::new(),
            };
            Report::new(&file, format!("{} is now yours alone.{removal}", file.id))
        }
        Command::Resolve { id, keep } => {
            let file = store.run(&ResolveShared { id, project, keep })?;
            let TeamFile { id, path, .. } = &file;
            let text = format!("{id} and {path} agree. `ctxmgr card history {id}` has both texts.");
            Report::new(&file, text)
        }
        Command::Sync => {
            let report = store.run(&SyncTeam { project })?;
            let TeamChanges { added, updated, removed, written, problems, .. } = &report.changes;
            let counts = format!(
                "{added} added, {updated} updated, {removed} removed, {written} written; {} in use.",
                layout::count(report.cards.iter().filter(|card| card.present).count(), "card")
            );
            let failure = (!problems.is_empty()).then(|| {
                let (message, hint) = match problems.iter().any(|it| it.path == TEAM_FOLDER) {
                    true => ("the folder was not read".to_owned(), "The report says why."),
                    false => {
                        let files = layout::count(problems.len(), "file");
                        (format!("{files} left unsettled"), "The others were read.")
                    }
                };
                Error::new(ErrorKind::Conflict, message, hint)
            });
            Ok(shown(&report, counts)?.with_failure(failure))
        }
        Command::Status => {
            let report = store.run(&GetTeamStatus { project })?;
            let rows = report.cards.iter().map(|TeamCard { id, title, path, present }| {
                let file = if *present { path.clone() } else { "(not in use here)".to_owned() };
                [id.clone(), title.clone(), file]
            });
            let none = "No memory is shared. `ctxmgr team share ID` writes the first.";
            shown(&report, layout::table(["ID", "TITLE", "FILE"], rows, none))
        }
        Command::Off => {
            let report = store.run(&StopTeam { project })?;
            let archived = layout::count(report.changes.removed, "card");
            shown(&report, format!("Archived {archived} that came from others."))
        }
    }
}

fn shown(report: &TeamReport, body: String) -> Result<Report> {
    let (folder, changes) = (&report.folder, &report.changes);
    let state = match report.mode {
        TeamMode::Following if changes.unread == 0 => format!("Following {folder}."),
        TeamMode::Following => format!(
            "Following {folder}, except for {} that neither you nor the default branch wrote. \
             Read them, and run `ctxmgr team sync` to approve.",
            layout::count(changes.unread, "file")
        ),
        TeamMode::Off => "Team memory is off here. `ctxmgr team sync` turns it on.".to_owned(),
        TeamMode::Announcing if changes.unread == 0 => format!("Not following {folder}."),
        TeamMode::Announcing => format!(
            "Not following {folder}, which has {}. Run `ctxmgr team sync` if you trust it.",
            layout::count(changes.unread, "unread file")
        ),
    };
    let lines = |all: &[TeamProblem]| -> Vec<String> {
        all.iter().map(|TeamProblem { path, reason }| format!("{path}: {reason}")).collect()
    };
    let left_out = layout::section("Left out", lines(&changes.left_out));
    let problems = layout::section("Problems", lines(&changes.problems));
    Report::new(report, layout::paragraphs([state, body, left_out, problems]))
}
