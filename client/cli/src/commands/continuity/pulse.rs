//! Implements `ctxmgr pulse`.

use ctxmgr_core::api::{ALL_PROJECTS, GetPulse, Pulse, Session};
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
    let is_of_all = project.as_deref().map(str::trim) == Some(ALL_PROJECTS);
    let pulse = store.run(&GetPulse { project })?;
    let unnamed = if is_of_all { "All projects" } else { "No project" };
    Report::new(&pulse, describe(&pulse, pulse.project.as_deref().unwrap_or(unnamed)))
}

fn describe(pulse: &Pulse, place: &str) -> String {
    let headline = format!(
        "{place}: {} in the last seven days, {} to review.\n",
        layout::count(pulse.sessions.len(), "session"),
        layout::count(pulse.pending_candidates, "card candidate"),
    );
    let source = |agent: &str, project: &str, at: &str, session: &str| {
        let ago = time::ago(time::parse_rfc3339(at).unwrap_or_default());
        format!("{agent} in {project}, {ago}, session {session}")
    };
    let alerts = pulse.alerts.iter().map(|it| {
        let source = source(&it.agent, &it.project_name, &it.detected_at, &it.session_id);
        format!("{} ({source})", it.message)
    });
    let blockers = pulse.blockers.iter().map(|it| {
        let project = it.project_name.as_deref().unwrap_or("no project");
        let source = source(&it.agent, project, &it.timestamp, &it.session_id);
        format!("{} ({source})", it.text)
    });
    let questions = pulse.questions.iter().map(|it| format!("{} {}: {}", it.kind, it.id, it.title));
    let hot_files = pulse.hot_files.iter().map(|hot| {
        let project = hot.project.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        format!("{}{project}, {}", hot.file, layout::count(hot.edits, "edit"))
    });
    let headings = ["SESSION", "AGENT", "BRANCH", "ACTIVE", "PROMPT"];
    layout::paragraphs([
        headline,
        layout::section("Alerts", alerts),
        layout::section("Blockers", blockers),
        layout::section("To decide with `ctxmgr review`", questions),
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
