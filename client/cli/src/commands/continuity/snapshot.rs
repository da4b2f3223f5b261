//! Implements `ctxmgr snapshot`.

use ctxmgr_core::Result;
use ctxmgr_core::api::{Resume, SaveSnapshot};
use serde_json::json;

use super::view;
use crate::output::Report;
use crate::store::Store;

/// The arguments of `ctxmgr snapshot`.
#[derive(clap::Args)]
pub struct SnapshotArgs {
    /// What is being worked on; without it, the latest snapshot is shown
    working_on: Option<String>,
    /// Something finished; may be repeated
    #[arg(long, value_name = "TEXT", requires = "working_on", allow_hyphen_values = true)]
    done: Vec<String>,
    /// A next step; may be repeated
    #[arg(long, value_name = "TEXT", requires = "working_on", allow_hyphen_values = true)]
    next: Vec<String>,
    /// Something in the way; may be repeated
    #[arg(long, value_name = "TEXT", requires = "working_on", allow_hyphen_values = true)]
    blocker: Vec<String>,
    /// A file that matters; may be repeated
    #[arg(long, value_name = "PATH", requires = "working_on")]
    file: Vec<String>,
    /// Anything else that the next session should know
    #[arg(long, value_name = "TEXT", requires = "working_on", allow_hyphen_values = true)]
    notes: Option<String>,
    /// A name, id or path [default: this folder's]
    #[arg(short, long)]
    project: Option<String>,
}

/// Runs `ctxmgr snapshot`.
pub fn run(args: SnapshotArgs, store: &Store) -> Result<Report> {
    let Some(working_on) = args.working_on else {
        let snapshot = store
            .run(&Resume { session_id: None, project: args.project, only_looking: true })?
            .snapshot;
        let text = snapshot.as_ref().map_or_else(|| "No snapshot.".to_owned(), view::snapshot);
        return Report::new(&json!({"snapshot": snapshot}), text);
    };
    let snapshot = SaveSnapshot {
        working_on,
        done: args.done,
        next_steps: args.next,
        blockers: args.blocker,
        key_files: args.file,
        notes: args.notes,
        project: args.project,
    };
    store.save(&snapshot, |saved| format!("Saved snapshot {}.", saved.snapshot.id))
}
