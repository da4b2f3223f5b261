//! Writes and queries decisions, snapshots and timeline entries.

use ctxmgr_core::api::*;
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::payload::readable;
use ctxmgr_core::{Error, ErrorKind, details, hosts, ids, text, time};

use super::{Scope, memory, sessions, tasks};
use crate::error::Result;
use crate::features::knowledge;
use crate::features::tasks::work;
use crate::ingest::{self, Source};
use crate::store::{self, Db, HistoryFilter, Tx, Visibility, alerts, memories, timeline};

const SNAPSHOT_DECISIONS: usize = 5;

fn decision(memory: Memory) -> Decision {
    Decision {
        timestamp: time::rfc3339(memory.created),
        what: memory.get(details::WHAT).unwrap_or_else(|| memory.title.clone()),
        alternatives_rejected: memory.get(details::ALTERNATIVES_REJECTED).unwrap_or_default(),
        confidence: memory.get(details::CERTAINTY).unwrap_or(Certainty::Medium),
        replaces: memory.get(details::REPLACES),
        replaced_by: memory.get(details::REPLACED_BY),
        discussed_with: (memory.kind == Kind::Conclusion)
            .then(|| hosts::label(&memory.origin).to_owned()),
        id: memory.id,
        session_id: memory.session_id,
        why: memory.content,
        tags: memory.tags,
        files: memory.files,
    }
}

/// Stores a decision, and marks the one that it replaces. Fails if that is no decision or has been
/// replaced already.
pub async fn log_decision(
    scope: &Scope<'_>,
    tx: &mut Tx,
    op: LogDecision,
) -> Result<DecisionLogged> {
    let project = scope.project_to_write(tx, op.project.as_deref()).await?;
    let session = scope.session_to_write(tx, &project).await?;
    let title = knowledge::title(&op.what);
    let replaces = op.replaces.as_deref().map(str::trim).filter(|id| !id.is_empty());
    let what = (title != op.what.trim()).then_some(op.what);
    let mut memory = Memory {
        kind: Kind::Decision,
        title,
        content: op.why,
        tags: knowledge::tags(&op.tags),
        files: op.files,
        session_id: Some(session.id),
        ..scope.new_memory(&project)
    }
    .with(details::WHAT, what)
    .with(details::ALTERNATIVES_REJECTED, op.alternatives_rejected)
    .with(details::CERTAINTY, op.confidence)
    .with(details::REPLACES, replaces.map(str::to_owned));
    scope.tie(&project, &mut memory).await;
    if let Some(id) = replaces {
        let old = memory::by_id(scope, tx, Some(&project.id), id).await?;
        if !matches!(old.memory.kind, Kind::Decision | Kind::Conclusion) {
            return Err(Error::invalid(
                format!("`{id}` is a {}", old.memory.kind),
                "Give a decision's id.",
            )
            .into());
        }
        if let Some(newer) = old.memory.get(details::REPLACED_BY) {
            let message = format!("`{id}` has been replaced by `{newer}` already");
            return Err(Error::new(ErrorKind::Conflict, message, "Replace that one.").into());
        }
        memories::amend(tx, &old, |old| old.set(details::REPLACED_BY, memory.id.clone())).await?;
    }
    let memory = scope.insert(tx, &project, memory).await?;
    Ok(DecisionLogged { ok: true, decision: decision(Memory::clone(&memory)), similar: Vec::new() })
}

/// Stores an agent's own snapshot of its work, and clears its session's long-session alert.
pub async fn save_snapshot(
    scope: &Scope<'_>,
    tx: &mut Tx,
    op: SaveSnapshot,
) -> Result<SnapshotSaved> {
    let project = scope.project_to_write(tx, op.project.as_deref()).await?;
    let mut session = scope.session_to_write(tx, &project).await?;
    let decisions =
        memories::of_session(tx, &session.id, Kind::Decision, SNAPSHOT_DECISIONS).await?;
    let SaveSnapshot { working_on, done, next_steps, blockers, key_files, notes, project: _ } = op;
    let notes = notes.unwrap_or_default();
    let snapshot = Snapshot {
        agent: hosts::label(&session.origin).to_owned(),
        work: Work { working_on, done, next_steps, blockers, key_files, notes, ..Work::default() },
        key_decision_ids: decisions.into_iter().rev().map(|decision| decision.id).collect(),
        ..Snapshot::default()
    };
    let base = Memory { session_id: Some(session.id.clone()), ..scope.new_memory(&project) };
    let memory = work::to_memory(&snapshot, base);
    let memory = scope.insert(tx, &project, memory).await?;
    session.entries_since_snapshot = 0;
    store::sessions::save(tx, &mut session).await?;
    alerts::clear_long_session(tx, session.seq).await?;
    Ok(SnapshotSaved { ok: true, snapshot: work::from_memory(&memory) })
}

/// Adds a note to the caller's timeline. Fails if the privacy gate refuses it.
pub async fn log_entry(scope: &Scope<'_>, tx: &mut Tx, op: LogEntry) -> Result<EntryLogged> {
    let project = scope.project_to_write(tx, op.project.as_deref()).await?;
    let session = scope.session_to_write(tx, &project).await?;
    let given_type = op.kind.unwrap_or_default();
    let known_type = given_type.parse::<EntryType>().ok();
    let metadata =
        |keys: &[&str]| keys.iter().find_map(|key| op.metadata[key].as_str().map(str::to_owned));
    let summary = op.summary.filter(|summary| !summary.trim().is_empty());
    let summary =
        match summary.or_else(|| metadata(&["summary", "command", "message", "description"])) {
            // A type of the caller's own is kept as a label.
            Some(summary) if known_type.is_none() && !given_type.is_empty() => {
                format!("{given_type}: {summary}")
            }
            summary => summary.unwrap_or(given_type),
        };
    let details = [op.detail.unwrap_or_default(), readable(&op.metadata)];
    let detail = details.join("\n").trim().to_owned();
    let listed = op.metadata["files"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|file| file.as_str().map(Into::into));
    let files = op
        .files
        .into_iter()
        .chain(listed)
        .chain(metadata(&["file", "path", "filePath", "files"]))
        .collect();
    let event = scope.services.settings().redactor.apply(Event {
        id: ids::ordered(),
        at: scope.at,
        origin: session.origin,
        hook_source: String::new(),
        session_id: session.id,
        subagent: None,
        cwd: session.cwd,
        transcript: None,
        project: Some(project.id),
        process: None,
        seat: None,
        body: Body::Note { entry: known_type.unwrap_or(EntryType::Manual), summary, detail, files },
    });
    if let ingest::Outcome::Refused(refusal) =
        ingest::event(scope.services, tx, Source::Operation, &event).await?
    {
        return Err(refusal.into());
    }
    let Event {
        id, session_id, at, body: Body::Note { entry: kind, summary, detail, files }, ..
    } = event.into_inner()
    else {
        unreachable!("redaction keeps an event's type")
    };
    let event = TimelineEntry {
        id,
        session_id,
        timestamp: time::rfc3339(at),
        kind,
        summary,
        detail,
        files,
    };
    Ok(EntryLogged { ok: true, event })
}

/// Returns the latest decisions.
pub async fn recent_decisions(
    db: &mut Db,
    visibility: &Visibility,
    limit: u32,
) -> Result<Vec<Decision>> {
    let wanted = HistoryFilter { visibility, session_id: None, keyword: "", file: None, limit };
    Ok(memories::find(db, Kind::Decision, &wanted).await?.into_iter().map(decision).collect())
}

/// Finds timeline entries, snapshots and decisions, or tasks if those or a time span are asked for.
pub async fn query(scope: &Scope<'_>, db: &mut Db, op: QueryHistory) -> Result<HistoryMatches> {
    let session_id = match op.session_id.as_deref().filter(|id| !id.is_empty()) {
        Some(id) => match sessions::find(db, id).await {
            Err(error) if error.0.kind == ErrorKind::NotFound => Some(id.to_owned()),
            found => Some(found?.id),
        },
        None => scope.session.as_ref().filter(|_| op.own_session).map(|session| session.id.clone()),
    };
    let wanted = HistoryFilter {
        visibility: &scope.visibility(db, op.project.as_deref()).await?,
        session_id: session_id.as_deref(),
        keyword: op.keyword.as_deref().unwrap_or_default(),
        file: op.file.as_deref().filter(|file| !file.is_empty()),
        limit: op.limit.unwrap_or(20),
    };
    if op.kind == Some(Records::Tasks) || op.since.is_some() || op.until.is_some() {
        let tasks = Some(tasks::find(db, &op, &wanted).await?);
        return Ok(HistoryMatches { tasks, ..HistoryMatches::default() });
    }
    let wants = |records| op.kind.is_none_or(|kind| kind == Records::All || kind == records);
    let decisions = memories::find(db, Kind::Decision, &wanted).await?;
    let snapshots = memories::find(db, Kind::Snapshot, &wanted).await?;
    let mut matches = HistoryMatches::default();
    if wants(Records::Timeline) {
        let saved =
            snapshots.iter().filter(|snapshot| snapshot.get(details::AUTOMATIC) != Some(true));
        let mut entries: Vec<_> = decisions.iter().chain(saved).map(as_entry).collect();
        entries.extend(timeline::find(db, &wanted).await?);
        entries.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        matches.timeline =
            entries.into_iter().take(wanted.limit as usize).map(|entry| entry.1).collect();
    }
    if wants(Records::Snapshots) {
        matches.snapshots = snapshots.iter().map(work::from_memory).collect();
    }
    if wants(Records::Decisions) {
        let mut all = memories::find(db, Kind::Conclusion, &wanted).await?;
        all.retain(|memory| memory.wrong.is_none());
        all.extend(decisions);
        all.sort_by_key(|memory| std::cmp::Reverse(memory.updated));
        matches.decisions = all.into_iter().take(wanted.limit as usize).map(decision).collect();
    }
    Ok(matches)
}

fn as_entry(memory: &Memory) -> (i64, TimelineEntry) {
    let entry = TimelineEntry {
        id: memory.id.clone(),
        session_id: memory.session_id.clone().unwrap_or_default(),
        timestamp: time::rfc3339(memory.created),
        kind: if memory.kind == Kind::Decision { EntryType::Decision } else { EntryType::Snapshot },
        summary: text::one_line(&memory.title, 300),
        detail: String::new(),
        files: memory.files.clone(),
    };
    (memory.created, entry)
}
