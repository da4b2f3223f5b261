//! Implements `ctxmgr resume`.

use ctxmgr_core::Result;
use ctxmgr_core::api::{Resume, Resumption};

use super::view;
use crate::output::{Report, layout};
use crate::store::Store;

/// The arguments of `ctxmgr resume`.
#[derive(clap::Args)]
pub struct ResumeArgs {
    /// Its id, or the start of it [default: the likeliest work to continue]
    #[arg(long)]
    session: Option<String>,
    /// A name, id or path [default: this folder's]
    #[arg(short, long)]
    project: Option<String>,
}

/// Runs `ctxmgr resume`.
pub fn run(ResumeArgs { session, project }: ResumeArgs, store: &Store) -> Result<Report> {
    let resumption = store.run(&Resume { session_id: session, project, only_looking: true })?;
    Report::new(&resumption, describe(&resumption))
}

fn describe(resumption: &Resumption) -> String {
    let state = match &resumption.snapshot {
        None => "No work to resume.\n".to_owned(),
        Some(snapshot) if resumption.snapshot_stale => {
            format!("{}\nThis is over a day old; check it first.\n", view::snapshot(snapshot))
        }
        Some(snapshot) => view::snapshot(snapshot),
    };
    let decisions = resumption.recent_decisions.iter().map(view::decision_line);
    let alerts = resumption.pattern_alerts.iter().map(|alert| alert.message.clone());
    layout::paragraphs([
        state,
        layout::section("Recent decisions", decisions),
        layout::section("Alerts", alerts),
        layout::section("Other unfinished work", resumption.other_sessions.iter().cloned()),
        layout::section("Last finished tasks", resumption.finished_tasks.iter().cloned()),
    ])
}
