//! `ctxmgr import`: recognises what a path holds and streams it to the daemon in bounded batches.

mod foreign;
mod format;
#[cfg(all(test, unix))]
mod fuzz;
pub mod history;
mod records;
mod remap;
mod sink;
mod summary;
mod transcript;

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use ctxmgr_core::Result;
use ctxmgr_core::hosts::transcript::import::importable;

use crate::output::Report;
use crate::store::Store;
pub use foreign::usual;
use remap::Remap;
use sink::Sink;
pub use summary::Summary;

/// The arguments of `ctxmgr import`.
#[derive(clap::Args)]
pub struct ImportArgs {
    /// A file or folder, whose format is recognised, or `-` for an export on standard input
    #[arg(required_unless_present = "history", conflicts_with = "history")]
    path: Option<PathBuf>,
    /// Find and read the agents' transcripts of past sessions
    #[arg(long)]
    history: bool,
    /// With --history, this agent's only; may be repeated
    #[arg(long = "host", value_name = "HOST", conflicts_with = "path", value_parser = PossibleValuesParser::new(importable().map(|(host, _)| host.name)))]
    hosts: Vec<String>,
    /// The project for a source that is not divided into projects, such as notes
    #[arg(short, long, requires = "path")]
    project: Option<String>,
    /// Count what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Read paths under OLD as being under NEW; may be repeated
    #[arg(long, value_name = "OLD=NEW")]
    remap: Vec<Remap>,
}

/// Runs `ctxmgr import`.
pub fn run(args: ImportArgs, store: &Store) -> Result<Report> {
    let ImportArgs { path, hosts, dry_run, remap, project, .. } = args;
    let mut sink = Sink::new(store, dry_run, remap);
    sink.project = project;
    let outcome = match path {
        Some(path) => format::recognise(&path)(&path, &mut sink),
        None => history::find(&hosts).read(&mut sink),
    };
    sink.finish(outcome)
}

/// Does the work of `ctxmgr import --history`, for setup.
pub fn past_sessions(found: history::Found, store: &Store) -> Result<Summary> {
    let mut sink = Sink::new(store, false, Vec::new());
    found.read(&mut sink).map(|()| sink.into_summary())
}
