//! Turns a failure, the changes after it and the pass that followed into a memory.

use std::collections::HashSet;
use std::path::Path;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::event::Body;
use ctxmgr_core::ids;
use ctxmgr_core::repository::Repository;
use ctxmgr_core::text::one_line;

use super::change;
use super::signature::{self, Signature};
use crate::app::App;
use crate::continuity::{Stored, commands};
use crate::fault::Result;
use crate::forget::Subject;
use crate::staleness;
use crate::store::sessions::SessionRow;
use crate::store::timeline::Entry;
use crate::store::{Db, Tx, cues, fixes, memories};

/// After this long, what was changed says little about the failure.
pub const LONGEST_ATTEMPT_MILLIS: i64 = 4 * 3_600_000;
const MOST_FAILURES: usize = 8;
const MOST_CHANGES: usize = 5;
const MOST_ERROR_LINES: usize = 3;

/// Looks back from a new timeline entry, if it is a pass.
pub fn learn(
    app: &App,
    tx: &mut Tx,
    session: &SessionRow,
    stored: &Stored<'_>,
    pass: &Entry,
) -> Result<()> {
    if !pass.kind.is_pass() || pass.key.is_empty() || commands::only_looks(&pass.summary) {
        return Ok(());
    }
    let since = pass.at.saturating_sub(LONGEST_ATTEMPT_MILLIS);
    let entries = fixes::attempts(tx, session.seq, &pass.key, since, stored.seq)?;
    let mut learned = HashSet::new();
    for at in mended(&entries, pass) {
        let (failure, event) = (&entries[at], fixes::event(tx, entries[at].event)?);
        let Body::ToolEnd(call) = &event.body else { continue };
        let Some(error) = signature::of(&failure.key, &call.output) else { continue };
        if !learned.insert(error.hash) {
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
            ..describe(tx, failure, &error, &entries[at..], sources)?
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

/// The positions of the failures that this pass is the first to settle, oldest first. A command
/// that failed after the last change passed by chance, so none of its failures count.
fn mended(entries: &[Entry], pass: &Entry) -> Vec<usize> {
    let settles = |pass: &Entry, failure: &Entry| {
        pass.kind.is_pass() && commands::settles((pass.kind, &pass.key), &failure.key)
    };
    let Some(last_change) = entries.iter().rposition(change::is_change) else { return Vec::new() };
    let is_mended = |at: &usize| {
        let failure = &entries[*at];
        failure.kind.is_failure()
            && settles(pass, failure)
            && !entries[*at..].iter().any(|later| settles(later, failure))
            && !entries[last_change..].iter().any(|later| later.key == failure.key)
    };
    let mut found: Vec<usize> = (0..last_change).filter(is_mended).collect();
    found.split_off(found.len().saturating_sub(MOST_FAILURES))
}

fn describe(
    db: &mut Db,
    failure: &Entry,
    error: &Signature,
    later: &[Entry],
    mut sources: Vec<String>,
) -> Result<Memory> {
    let changes: Vec<&Entry> = later.iter().filter(|entry| change::is_change(entry)).collect();
    let (earlier, shown) = changes.split_at(changes.len().saturating_sub(MOST_CHANGES));
    let mut lines = vec![format!("`{}` passed after:", one_line(&failure.key, 120))];
    if !earlier.is_empty() {
        lines.push(format!("({} earlier changes)", earlier.len()));
    }
    let mut files: Vec<String> = Vec::new();
    for entry in shown {
        let event = fixes::event(db, entry.event)?;
        if let Body::ToolEnd(call) = &event.body {
            lines.push(change::describe(entry, call));
        }
        files.retain(|file| !entry.files.contains(file));
        files.extend(entry.files.iter().cloned());
        sources.push(event.id);
    }
    let rest = error.lines.iter().skip(1).take(MOST_ERROR_LINES);
    let rest: Vec<String> = rest.map(|line| one_line(line, 100)).collect();
    if !rest.is_empty() {
        lines.push(format!("The error went on: {}", rest.join(" | ")));
    }
    let details = [("errorHash", error.hash.into()), ("sourceEvents", sources.into())];
    Ok(Memory {
        id: ids::short(),
        kind: Kind::Fix,
        title: format!("Fix for \"{}\"", one_line(&error.lines[0], 140)),
        content: lines.join("\n"),
        files,
        details: details.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        ..Memory::default()
    })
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
