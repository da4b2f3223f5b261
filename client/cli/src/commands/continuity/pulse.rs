//! Implements `ctxmgr pulse`.

use ctxmgr_core::api::{GetPulse, Pulse, Session};
use ctxmgr_core::{Result, hosts, time};

use crate::output::{Report, layout};
use crate::store::Store;

/// The arguments of `ctxmgr pulse`.
#[derive(clap::Args)]
pub struct PulseArgs {
    /// A name, id or path [default: this folder's]
    #[arg(short, long)]
    project: Option<String>,
}

/// Runs `ctxmgr pulse`.
pub fn run(PulseArgs { project }: PulseArgs, store: &Store) -> Result<Report> {
    let pulse = store.run(&GetPulse { project })?;
    Report::new(&pulse, describe(&pulse))
}

fn describe(pulse: &Pulse) -> String {
    let headline = format!(
        "{}: {} in the last seven days, {} to review.\n",
        pulse.project.as_deref().unwrap_or("No project"),
        layout::count(pulse.sessions.len(), "session"),
        layout::count(pulse.pending_candidates, "card candidate"),
    );
    let alerts = pulse.alerts.iter().map(|it| format!("{} ({})", it.message, it.session_id));
    let blockers = pulse.blockers.iter().map(|it| format!("{} ({})", it.text, it.session_id));
    let hot_files = pulse
        .hot_files
        .iter()
        .map(|hot| format!("{}, {}", hot.file, layout::count(hot.edits, "edit")));
    let headings = ["SESSION", "AGENT", "BRANCH", "ACTIVE", "PROMPT"];
    layout::paragraphs([
        headline,
        layout::section("Alerts", alerts),
        layout::section("Blockers", blockers),
        layout::section("Hot files", hot_files),
        layout::table(headings, pulse.sessions.iter().map(row), ""),
    ])
}

fn row(session: &Session) -> [String; 5] {
    [
        session.session_id.clone(),
        hosts::label(&session.origin).to_owned(),
        session.branch.clone().unwrap_or_else(|| "-".to_owned()),
        time::ago(session.last_activity_at),
        session.label.clone(),
    ]
}
