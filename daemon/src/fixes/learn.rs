//! Turns a failure, the changes after it and the pass that followed into a memory.

use std::collections::HashSet;
use std::path::Path;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::event::Body;
use ctxmgr_core::ids;
use ctxmgr_core::repository::Repository;
use ctxmgr_core::text::one_line;

use super::cause::{self, Cause};
use super::change::{self, Bearing};
use crate::app::App;
use crate::continuity::{Stored, checks};
use crate::fault::Result;
use crate::forget::Subject;
use crate::staleness;
use crate::store::sessions::SessionRow;
use crate::store::timeline::Entry;
use crate::store::{Db, Tx, cues, fixes, memories};

/// After this long, what was changed says little about the failure.
const LONGEST_ATTEMPT_MILLIS: i64 = 4 * 3_600_000;
/// The same goes for this many timeline entries.
const LONGEST_ATTEMPT: usize = 60;
/// With more changes that could be the fix, nobody knows which one is.
const MOST_CHANGES: usize = 4;

struct Change {
    bearing: Bearing,
    told: String,
    files: Vec<String>,
    event_id: String,
}

/// Looks back from a new timeline entry, if it is a pass.
pub fn learn(
    app: &App,
    tx: &mut Tx,
    session: &SessionRow,
    stored: &Stored<'_>,
    pass: &Entry,
) -> Result<()> {
    if !pass.kind.is_pass() || pass.key.is_empty() {
        return Ok(());
    }
    let since = pass.at.saturating_sub(LONGEST_ATTEMPT_MILLIS);
    let end = (pass.at, stored.seq);
    let mut met = HashSet::new();
    for failure in fixes::with_cause(tx, session.seq, since, pass.at)? {
        if failure.order() > end || !checks::settles(pass, &failure) {
            continue;
        }
        let event = fixes::event(tx, failure.event)?;
        let Body::ToolEnd(call) = &event.body else { continue };
        let Some(cause) = Cause::of(&call.output) else { continue };
        let Some(error) = cause.hash() else { continue };
        // What was changed before the error came again did not remove it.
        if !met.insert(error) {
            continue;
        }
        let attempt = fixes::between(tx, session.seq, (failure.order(), end), LONGEST_ATTEMPT)?;
        if attempt.len() == LONGEST_ATTEMPT
            || attempt.iter().any(|it| checks::settles(it, &failure))
        {
            continue;
        }
        let mut changes = changes(tx, &cause, &failure, &attempt)?;
        changes.extend(own_change(&cause, &failure, pass, &stored.event.id));
        if changes.iter().any(|change| change.bearing == Bearing::Named) {
            changes.retain(|change| change.bearing != Bearing::Configuration);
        }
        if !(1..=MOST_CHANGES).contains(&changes.len()) {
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
            ..describe(&failure, &cause, error, changes, sources)
        };
        if stored.event.is_past() {
            fix.branch.clone_from(&session.branch);
            staleness::tie_past(&app.settings(), folder, &mut fix);
        } else {
            staleness::tie_captured(&app.settings(), folder, &mut fix);
        }
        if !app.tombstones.cover(&Subject::memory(stored.project, &fix)) {
            store(tx, stored.project, fix)?;
        }
    }
    Ok(())
}

/// The changes that bear on the cause, up to the first run that got past it.
fn changes(db: &mut Db, cause: &Cause, failure: &Entry, attempt: &[Entry]) -> Result<Vec<Change>> {
    let is_past_it = |entry: &Entry| entry.key == failure.key && entry.kind.is_failure();
    let mut changes = Vec::new();
    for entry in attempt.iter().take_while(|entry| !is_past_it(entry)) {
        let event = fixes::event(db, entry.event)?;
        let Body::ToolEnd(call) = &event.body else { continue };
        let told = change::describe(entry, call);
        if let Some(bearing) = change::bearing(cause, entry, &told) {
            changes.push(Change { bearing, told, files: entry.files.clone(), event_id: event.id });
        }
    }
    Ok(changes)
}

/// The passing line may bring the remedy with it, as in `npm ci && npm test`.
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
    let details = [("errorHash", error_hash.into()), ("sourceEvents", sources.into())];
    Memory {
        id: ids::short(),
        kind: Kind::Fix,
        title: cause::title(cause),
        content: lines.join("\n"),
        files,
        details: details.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        ..Memory::default()
    }
}

/// A repeat replaces the text and keeps no history, so a fix holds nothing of events that it does
/// not list, and can be forgotten with those.
fn store(tx: &mut Tx, project: Option<&str>, fix: Memory) -> Result<()> {
    let error = fix.detail("errorHash").unwrap_or_default();
    match cues::fix_of(tx, project, error)? {
        None => memories::insert(tx, project, &fix).map(drop),
        Some(old) if old.memory.updated > fix.updated => Ok(()),
        Some(old) => {
            let mut memory = old.memory.clone();
            memory.details.extend(fix.details);
            (memory.title, memory.content) = (fix.title, fix.content);
            (memory.files, memory.ties) = (fix.files, fix.ties);
            (memory.origin, memory.session_id) = (fix.origin, fix.session_id);
            (memory.updated, memory.branch, memory.commit) = (fix.updated, fix.branch, fix.commit);
            memory.use_count += 1;
            memories::replace(tx, &old, &memory)
        }
    }
}
