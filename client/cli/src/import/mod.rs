//! `ctxmgr import`: recognises what a path holds and streams it to the daemon in bounded batches.

mod format;
mod records;
mod remap;
mod sink;
mod summary;

use std::path::PathBuf;

use ctxmgr_core::Result;

use crate::commands::Store;
use crate::output::Report;
use remap::Remap;
use sink::Sink;

#[derive(clap::Args)]
pub struct ImportArgs {
    /// A file or folder, whose format is recognised, or `-` for an export on standard input
    path: PathBuf,
    /// Count what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Read paths under OLD as being under NEW; may be repeated
    #[arg(long, value_name = "OLD=NEW")]
    remap: Vec<Remap>,
}

pub fn run(ImportArgs { path, dry_run, remap }: ImportArgs, store: &Store) -> Result<Report> {
    let mut sink = Sink::new(store, dry_run, remap);
    let outcome = format::recognise(&path)(&path, &mut sink);
    sink.finish(outcome)
}
