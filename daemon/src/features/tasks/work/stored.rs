//! Converts a snapshot to a memory, and back.

use ctxmgr_core::api::{Kind, Memory, Snapshot, Work};
use ctxmgr_core::text::one_line;
use ctxmgr_core::{details, hosts, time};

/// Returns one line for each part that is not empty, the most pressing first.
pub fn lines(work: &Work) -> Vec<String> {
    let parts = [
        ("Goal", work.working_on.clone()),
        ("Accepted plan", work.plan.clone()),
        ("Latest instructions", work.instructions.join(" / ")),
        ("Failing or blocked", work.blockers.join("; ")),
        ("To do", work.next_steps.join("; ")),
        ("Files", work.key_files.join(", ")),
        ("Decisions", work.decisions.join("; ")),
        ("Commands that worked", work.commands.join(" | ")),
        ("Done", work.done.join("; ")),
        ("Before this task", work.earlier_tasks.join("; ")),
        ("Notes", work.notes.clone()),
    ];
    parts
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(label, text)| format!("{label}: {text}"))
        .collect()
}

/// Returns the memory that stores a snapshot. `base` supplies the id, times and provenance.
pub fn to_memory(snapshot: &Snapshot, base: Memory) -> Memory {
    let title = Some(one_line(&snapshot.work.working_on, 120)).filter(|title| !title.is_empty());
    Memory {
        kind: Kind::Snapshot,
        title: title.unwrap_or_else(|| format!("{} session", snapshot.agent)),
        content: lines(&snapshot.work).join("\n"),
        files: snapshot.work.key_files.clone(),
        ..base
    }
    .with(details::AUTOMATIC, snapshot.automatic)
    .with(details::WORK, snapshot.work.clone())
    .with(details::KEY_DECISION_IDS, snapshot.key_decision_ids.clone())
}

/// Returns the snapshot that a memory stores.
pub fn from_memory(memory: &Memory) -> Snapshot {
    // An imported snapshot may have only a title and content.
    let plain = || Work {
        working_on: memory.title.clone(),
        notes: memory.content.clone(),
        ..Work::default()
    };
    Snapshot {
        id: memory.id.clone(),
        session_id: memory.session_id.clone().unwrap_or_default(),
        timestamp: time::rfc3339(memory.updated),
        automatic: memory.get(details::AUTOMATIC).unwrap_or_default(),
        agent: hosts::label(&memory.origin).to_owned(),
        branch: memory.branch.clone(),
        work: memory.get(details::WORK).unwrap_or_else(plain),
        key_decision_ids: memory.get(details::KEY_DECISION_IDS).unwrap_or_default(),
        since: None,
    }
}
