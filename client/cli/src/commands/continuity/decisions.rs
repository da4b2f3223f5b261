//! Implements `ctxmgr decisions`.

use ctxmgr_core::Result;
use ctxmgr_core::api::{Certainty, LogDecision, Records};
use serde_json::json;

use super::{Filter, view};
use crate::input;
use crate::output::Report;
use crate::store::Store;

/// The arguments of `ctxmgr decisions`.
#[derive(clap::Args)]
pub struct DecisionsArgs {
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
    /// List decisions, newest first (the default)
    List(Filter),
    /// Log a decision
    Add(Add),
}

#[derive(clap::Args)]
struct Add {
    /// What was decided
    what: String,
    /// The reason
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    why: String,
    /// An option that was rejected; may be repeated
    #[arg(long = "alternative", value_name = "TEXT", allow_hyphen_values = true)]
    alternatives: Vec<String>,
    /// high, medium or low
    #[arg(long)]
    confidence: Option<Certainty>,
    /// May be repeated, or separated by commas
    #[arg(short, long = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// A file that it concerns; may be repeated
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<String>,
    /// The decision that this one overturns
    #[arg(long, value_name = "ID")]
    replaces: Option<String>,
}

/// Runs `ctxmgr decisions`.
pub fn run(args: DecisionsArgs, store: &Store) -> Result<Report> {
    if args.command.is_some() {
        args.filter.must_be_empty()?;
    }
    let filter = match args.command {
        Some(Command::Add(decision)) => return add(decision, args.project, store),
        Some(Command::List(filter)) => filter,
        None => args.filter,
    };
    let decisions = store.run(&filter.query(Records::Decisions, args.project))?.decisions;
    let described: Vec<String> = decisions.iter().map(view::decision).collect();
    let text = if decisions.is_empty() { "No decisions.".to_owned() } else { described.join("\n") };
    Report::new(&json!({"decisions": decisions}), text)
}

fn add(args: Add, project: Option<String>, store: &Store) -> Result<Report> {
    let decision = LogDecision {
        what: args.what,
        why: args.why,
        alternatives_rejected: args.alternatives,
        confidence: args.confidence,
        tags: input::list(args.tags).unwrap_or_default(),
        files: args.files,
        replaces: args.replaces,
        project,
    };
    store.save(&decision, |logged| match &logged.decision.replaces {
        Some(old) => format!("Logged decision {}, which replaces {old}.", logged.decision.id),
        None => format!("Logged decision {}.", logged.decision.id),
    })
}
