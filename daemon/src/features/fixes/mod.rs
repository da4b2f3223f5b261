//! Turns a failure, the changes after it and the pass that followed into a memory.
//!
//! The error must name a cause in the set-up, and a change counts if it can remove that cause. An edit
//! of a configuration file can remove any, unless only another change has a name from the error.
//! An edit of code counts only if it has the name of the setting or
//! service. With no such change, or more than four, nothing is kept. Failed assertions, compile
//! errors and lines such as `[build failed]` name no cause and leave no fix. A stored fix for such
//! an error can be searched, but is never injected.

mod change;

use std::collections::HashSet;
use std::path::Path;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::event::Body;
use ctxmgr_core::repository::Repository;
use ctxmgr_core::text::one_line;
use ctxmgr_core::{details, ids};

use super::{checks, staleness};
use crate::analysis::errors::cause::{self, Cause};
use crate::error::Result;
use crate::policy::{Dating, Gate};
use crate::services::Services;
use crate::store::events::StoredEvent;
use crate::store::sessions::SessionRow;
use crate::store::timeline::Entry;
use crate::store::{Db, Tx, cues, fixes, memories};
use change::Bearing;

/// After this long, what was changed says little about the failure.
const LONGEST_ATTEMPT_MILLIS: i64 = 4 * 3_600_000;
/// The same goes for this many timeline entries.
const LONGEST_ATTEMPT: usize = 60;
/// With more changes that could be the fix, nobody knows which one is.
const MAX_CHANGES: usize = 4;

/// A pass is compared with no more of the failures before it.
const MAX_FAILURES: usize = 16;

struct Change {
    bearing: Bearing,
    told: String,
    files: Vec<String>,
    event_id: String,
}

/// Stores a fix for each failure that one of a session's new timeline entries shows to be over. The
/// entries are stored already.
pub async fn learn(
    services: &Services,
    tx: &mut Tx,
    session: &SessionRow,
    entries: &[(&StoredEvent<'_>, Entry)],
) -> Result<()> {
    let passes: Vec<_> =
        entries.iter().filter(|(_, it)| it.kind.is_pass() && !it.key.is_empty()).collect();
    let times = || passes.iter().map(|(_, pass)| pass.at);
    let Some((first, last)) = times().min().zip(times().max()) else { return Ok(()) };
    let span = (first.saturating_sub(LONGEST_ATTEMPT_MILLIS), last);
    let failures = fixes::with_cause(tx, session.seq, span, MAX_FAILURES + entries.len()).await?;
    for (stored, pass) in passes {
        let recent = pass.at.saturating_sub(LONGEST_ATTEMPT_MILLIS)..=pass.at;
        let is_earlier = |it: &&Entry| it.event < pass.event && recent.contains(&it.at);
        let earlier: Vec<&Entry> = failures.iter().filter(is_earlier).take(MAX_FAILURES).collect();
        learn_from(services, tx, session, (stored, pass), earlier).await?;
    }
    Ok(())
}

/// Stores a fix for each of the failures, newest first, that this pass has settled.
async fn learn_from(
    services: &Services,
    tx: &mut Tx,
    session: &SessionRow,
    (stored, pass): (&StoredEvent<'_>, &Entry),
    failures: Vec<&Entry>,
) -> Result<()> {
    let end = pass.order();
    let mut met = HashSet::new();
    for failure in failures {
        if !checks::settles(pass, failure) {
            continue;
        }
        let event = fixes::event(tx, failure.event).await?;
        let Body::ToolEnd(call) = &event.body else { continue };
        let Some(cause) = Cause::of(&call.output) else { continue };
        let Some(error) = cause.hash() else { continue };
        // What was changed before the error came again did not remove it.
        if !met.insert(error) {
            continue;
        }
        let attempt =
            fixes::between(tx, session.seq, (failure.order(), end), LONGEST_ATTEMPT).await?;
        if attempt.len() == LONGEST_ATTEMPT || attempt.iter().any(|it| checks::settles(it, failure))
        {
            continue;
        }
        let mut changes = changes(tx, &cause, failure, &attempt).await?;
        changes.extend(own_change(&cause, failure, pass, &stored.event.id));
        if changes.iter().any(|change| change.bearing == Bearing::Named) {
            changes.retain(|change| change.bearing != Bearing::Configuration);
        }
        if !(1..=MAX_CHANGES).contains(&changes.len()) {
            continue;
        }
        let sources = vec![event.id.clone(), stored.event.id.clone()];
        let folder = Path::new(&stored.event.cwd);
        let repository = Repository::around(folder);
        let mut fix = Memory {
            created: pass.at,
            updated: pass.at,
            origin: session.origin.clone(),
            session_id: Some(session.id.clone()),
            branch: repository.as_ref().and_then(Repository::branch),
            commit: repository.as_ref().and_then(Repository::commit),
            ..describe(failure, &cause, error, changes, sources)
        };
        if stored.event.is_past() {
            fix.branch.clone_from(&session.branch);
            staleness::tie_past(&services.gate(), folder, &mut fix);
        } else {
            staleness::tie_captured(&services.gate(), folder, &mut fix);
        }
        store(&services.gate(), tx, stored.project, fix).await?;
    }
    Ok(())
}

/// Returns the changes that bear on the cause, up to the first run that got past it.
async fn changes(
    db: &mut Db,
    cause: &Cause,
    failure: &Entry,
    attempt: &[Entry],
) -> Result<Vec<Change>> {
    let is_past_it = |entry: &Entry| entry.key == failure.key && entry.kind.is_failure();
    let mut changes = Vec::new();
    for entry in attempt.iter().take_while(|entry| !is_past_it(entry)) {
        let event = fixes::event(db, entry.event).await?;
        let Body::ToolEnd(call) = &event.body else { continue };
        let told = change::describe(entry, call);
        if let Some(bearing) = change::bearing(cause, entry, &told) {
            changes.push(Change { bearing, told, files: entry.files.clone(), event_id: event.id });
        }
    }
    Ok(changes)
}

/// Returns the remedy that the passing line itself brings, as in `npm ci && npm test`.
fn own_change(cause: &Cause, failure: &Entry, pass: &Entry, event_id: &str) -> Option<Change> {
    let bearing = change::command_bearing(cause, &pass.summary)?;
    let is_new = change::command_bearing(cause, &failure.summary) != Some(bearing);
    let told = format!("Ran it as `{}`", one_line(&pass.summary, 160));
    is_new.then(|| Change { bearing, told, files: Vec::new(), event_id: event_id.to_owned() })
}

fn describe(
    failure: &Entry,
    cause: &Cause,
    error_hash: u64,
    changes: Vec<Change>,
    mut sources: Vec<String>,
) -> Memory {
    let mut lines = vec![format!("{} passed after:", checks::name(failure))];
    let mut files: Vec<String> = Vec::new();
    for change in changes {
        lines.push(change.told);
        files.retain(|file| !change.files.contains(file));
        files.extend(change.files);
        if !sources.contains(&change.event_id) {
            sources.push(change.event_id);
        }
    }

    Memory {
        id: ids::short(),
        kind: Kind::Fix,
        title: cause::title(cause),
        content: lines.join("\n"),
        files,
        ..Memory::default()
    }
    .with(details::ERROR_HASH, error_hash)
    .with(details::SOURCE_EVENTS, sources)
}

/// Stores a fix under its error. A repeat replaces the text and keeps no history, so a fix holds
/// nothing of events that it does not list, and can be forgotten with those.
async fn store(gate: &Gate<'_>, tx: &mut Tx, project: Option<&str>, fix: Memory) -> Result<()> {
    let Ok(fix) = gate.memory(project, fix, Dating::Own) else { return Ok(()) };
    let error = fix.get(details::ERROR_HASH).unwrap_or_default();
    match cues::fix_of(tx, project, error).await? {
        None => memories::insert(tx, project, &fix).await.map(drop),
        Some(old) if old.memory.updated > fix.updated => Ok(()),
        Some(old) => {
            let (mut memory, fix) = (old.memory.clone(), Memory::clone(&fix));
            memory.details.extend(fix.details);
            (memory.title, memory.content) = (fix.title, fix.content);
            (memory.files, memory.ties) = (fix.files, fix.ties);
            (memory.origin, memory.session_id) = (fix.origin, fix.session_id);
            (memory.updated, memory.branch, memory.commit) = (fix.updated, fix.branch, fix.commit);
            memory.use_count += 1;
            match gate.memory(project, memory, Dating::Own) {
                Ok(memory) => memories::replace(tx, &old, &memory).await,
                Err(_) => Ok(()),
            }
        }
    }
}
