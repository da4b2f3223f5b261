//! Snapshots and decisions as people read them.

use ctxmgr_core::api::{Decision, Snapshot, Work};
use ctxmgr_core::{hosts, text, time};

use crate::output::layout;

pub fn age(timestamp: &str) -> String {
    time::parse_rfc3339(timestamp).map_or_else(|| timestamp.to_owned(), time::ago)
}

pub fn snapshot(snapshot: &Snapshot) -> String {
    let how = if snapshot.automatic { "Built from the events of" } else { "Saved by" };
    let branch = snapshot.branch.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
    let (agent, age) = (hosts::label(&snapshot.agent), age(&snapshot.timestamp));
    let origin = format!("{how} {agent}{branch}, {age} (session {})\n", snapshot.session_id);
    let since = snapshot.since.as_ref().map(|since| format!("Since then\n{}", work(since)));
    layout::paragraphs([origin + &work(&snapshot.work), since.unwrap_or_default()])
}

fn work(work: &Work) -> String {
    layout::fields(&[
        ("Working on", work.working_on.clone()),
        ("Instructions", work.instructions.join("\n")),
        ("Done", work.done.join("\n")),
        ("Next", work.next_steps.join("\n")),
        ("Blockers", work.blockers.join("\n")),
        ("Files", work.key_files.join("\n")),
        ("Commands", work.commands.join("\n")),
        ("Decisions", work.decisions.join("\n")),
        ("Notes", work.notes.clone()),
    ])
}

pub fn decision_line(decision: &Decision) -> String {
    let replaced = decision.replaced_by.as_ref().map(|id| format!("[replaced by {id}] "));
    let what = text::one_line(&decision.what, 300);
    format!(
        "{}{what} ({}, {})",
        replaced.unwrap_or_default(),
        decision.id,
        age(&decision.timestamp)
    )
}

pub fn decision(decision: &Decision) -> String {
    let fields = layout::fields(&[
        ("Why", decision.why.clone()),
        ("Rejected", decision.alternatives_rejected.join("\n")),
        ("Confidence", decision.confidence.to_string()),
        ("Replaces", decision.replaces.clone().unwrap_or_default()),
        ("Files", decision.files.join("\n")),
        ("Tags", decision.tags.join(", ")),
    ]);
    layout::section(&decision_line(decision), fields.lines().map(str::to_owned))
}
