//! Implements `ctxmgr timeline`.

use ctxmgr_core::Result;
use ctxmgr_core::api::{EntryType, LogEntry, Records, TimelineEntry};
use serde_json::json;

use super::{Filter, view};
use crate::output::{Report, layout};
use crate::store::Store;

/// The arguments of `ctxmgr timeline`.
#[derive(clap::Args)]
pub struct TimelineArgs {
    /// A name, id or path [default: this folder's]
    #[arg(short, long, global = true)]
    project: Option<String>,
    #[command(flatten)]
    filter: Filter,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List events, newest first (the default)
    List(Filter),
    /// Record an event
    Add(Add),
}

#[derive(clap::Args)]
struct Add {
    /// What happened
    summary: String,
    /// Such as test_pass or build_failure [default: manual]
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<EntryType>,
    /// More about it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    detail: Option<String>,
    /// A file that it concerns; may be repeated
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<String>,
}

/// Runs `ctxmgr timeline`.
pub fn run(args: TimelineArgs, store: &Store) -> Result<Report> {
    if args.command.is_some() {
        args.filter.must_be_empty()?;
    }
    let filter = match args.command {
        Some(Command::Add(event)) => return add(event, args.project, store),
        Some(Command::List(filter)) => filter,
        None => args.filter,
    };
    let events = store.run(&filter.query(Records::Timeline, args.project))?.timeline;
    let headings = ["WHEN", "SESSION", "TYPE", "SUMMARY"];
    let table = layout::table(headings, events.iter().map(row), "No events.");
    Report::new(&json!({"events": events}), table)
}

fn add(args: Add, project: Option<String>, store: &Store) -> Result<Report> {
    let entry = LogEntry {
        kind: args.kind.map(|kind| kind.to_string()),
        summary: Some(args.summary),
        detail: args.detail,
        files: args.files,
        project,
        ..LogEntry::default()
    };
    store
        .save(&entry, |logged| format!("Recorded {} event {}.", logged.event.kind, logged.event.id))
}

fn row(entry: &TimelineEntry) -> [String; 4] {
    let session = entry.session_id.clone();
    [view::age(&entry.timestamp), session, entry.kind.to_string(), entry.summary.clone()]
}
