//! Formats snapshots, tasks and decisions for people.

use ctxmgr_core::api::{Decision, SavedMemory, Snapshot, Task, Work};
use ctxmgr_core::{hosts, text, time};

use crate::output::layout;

const MOST_FILES: usize = 8;

/// Says how long ago an RFC 3339 time was.
pub fn age(timestamp: &str) -> String {
    time::parse_rfc3339(timestamp).map_or_else(|| timestamp.to_owned(), time::ago)
}

/// Formats an RFC 3339 time in this terminal's time zone.
pub fn local(timestamp: &str, pattern: &str) -> String {
    let at = time::parse_rfc3339(timestamp);
    at.map_or_else(|| timestamp.to_owned(), |at| time::format(at, pattern))
}

/// Formats a task's time and goal, then the fields in `first`, then its results.
pub fn task(task: &Task, first: &[(&str, String)]) -> String {
    let mut files = task.files[..task.files.len().min(MOST_FILES)].join(", ");
    if task.files.len() > MOST_FILES {
        files += &format!(" and {} more", task.files.len() - MOST_FILES);
    }
    let commits = task.commits.iter().map(|commit| format!("{} {}", commit.id, commit.subject));
    let commits: Vec<String> = commits.map(|line| line.trim().to_owned()).collect();
    let [began, ended] =
        [&task.started_at, &task.ended_at].map(|at| local(at, time::WEEKDAY_AND_DATE));
    let results = [
        ("Began", if began == ended { String::new() } else { began }),
        ("Outcome", format!("[{}] {}", task.status, task.outcome)),
        ("Files", files),
        ("Commits", commits.join("\n")),
        ("Pull requests", task.pull_requests.join("\n")),
    ];
    let fields = layout::fields(&[first, &results].concat());
    format!("{} {}\n{fields}", local(&task.ended_at, "%H:%M"), task.goal)
}

/// Returns a section for each day on which a task ended. The items must be sorted by time.
pub fn by_day<T>(
    items: &[T],
    task: fn(&T) -> &Task,
    describe: impl Fn(&T) -> String,
) -> Vec<String> {
    let day = |item: &T| local(&task(item).ended_at, time::WEEKDAY_AND_DATE);
    let days = items.chunk_by(|one, other| day(one) == day(other));
    days.map(|items| layout::section(&day(&items[0]), items.iter().map(&describe))).collect()
}

/// Formats a snapshot, with what has happened since.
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
        ("Plan", work.plan.clone()),
        ("Instructions", work.instructions.join("\n")),
        ("Done", work.done.join("\n")),
        ("Next", work.next_steps.join("\n")),
        ("Blockers", work.blockers.join("\n")),
        ("Files", work.key_files.join("\n")),
        ("Commands", work.commands.join("\n")),
        ("Decisions", work.decisions.join("\n")),
        ("Earlier tasks", work.earlier_tasks.join("\n")),
        ("Notes", work.notes.clone()),
    ])
}

/// Formats a decision on one line.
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

/// Formats a decision with all of its fields.
pub fn decision(decision: &Decision) -> String {
    if let Some(agent) = &decision.discussed_with {
        let session = decision.session_id.as_deref().unwrap_or_default();
        let source = format!("A conversation with {agent}, session {session}");
        let fields = layout::fields(&[("Settled", decision.why.clone()), ("Source", source)]);
        return layout::section(&decision_line(decision), fields.lines().map(str::to_owned));
    }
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

/// Names a memory that a session has saved.
pub fn saved(SavedMemory { id, kind, title }: &SavedMemory) -> String {
    format!("{kind} {id}: {}", ctxmgr_core::text::one_line(title, 60))
}
