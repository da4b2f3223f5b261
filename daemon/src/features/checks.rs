//! Works out which of a session's tests, builds and lints still fail.
//!
//! After files, packages or services have been changed, a failure is told as "failed before the
//! last edits, and has not been seen to pass since". It is dropped at the next commit, after three
//! more passes of its kind, or when the session ends on a reply that admits no failure. Checking
//! out other code drops it at once. Edits of Markdown do not count, and edits and commits made
//! outside an agent are not seen.

use std::path::Path;

use ctxmgr_core::text::one_line;

use crate::analysis::commands;
use crate::analysis::commands::ran::{Check, Effect, Outcome, Purpose};
use crate::error::Result;
use crate::store::sessions::SessionRow;
use crate::store::timeline::{self, Entry};
use crate::store::{Db, visits};

const MAX_LISTED: usize = 5;
/// After a change and this many passes of its kind, the work has moved on from a failure.
const PASSES_TO_MOVE_ON: usize = 3;

/// A failure that nothing has settled yet.
pub struct Open<'a> {
    entry: &'a Entry,
    /// Those of its checks that no pass has covered.
    checks: Vec<&'a Check>,
    /// The code has been changed since, so it may pass by now.
    pub is_dated: bool,
    /// The passes of its kind since that change.
    passes: usize,
}

impl<'a> Open<'a> {
    fn of(entry: &'a Entry) -> Option<Self> {
        let checks: Vec<_> = failed_checks(entry).collect();
        (!checks.is_empty()).then_some(Self { entry, checks, is_dated: false, passes: 0 })
    }

    /// Returns when it failed.
    pub fn at(&self) -> i64 {
        self.entry.at
    }

    /// Returns its check and its error on one line.
    pub fn describe(&self) -> String {
        let detail = one_line(&self.entry.detail.replace('\n', " | "), 300);
        let separator = if detail.is_empty() { "" } else { ": " };
        let state = match self.is_dated {
            true => "failed before the last edits, and has not been seen to pass since",
            false => "fails",
        };
        format!("{} {state}{separator}{detail}", name(self.entry))
    }

    /// Drops the checks that a later entry settles. Returns false once nothing is left that is
    /// known to have failed.
    fn survives(&mut self, later: &Entry) -> bool {
        let is_settled =
            |failure: &Check| later.ran.checks.iter().any(|pass| commands::settles(pass, failure));
        let clears_a_suspect =
            self.checks.iter().any(|it| it.outcome == Outcome::Suspect && is_settled(it));
        self.checks.retain(|check| !is_settled(check));
        !clears_a_suspect && !self.checks.is_empty()
    }

    /// Counts a later entry of its own session, and returns whether the work has moved on.
    fn is_left_behind(&mut self, later: &Entry) -> bool {
        let is_test = |check: &Check| check.purpose >= Purpose::Test;
        let is_alike = |pass: &Check| {
            pass.outcome == Outcome::Passed
                && pass.purpose != Purpose::Format
                && self.checks.iter().any(|failure| is_test(failure) == is_test(pass))
        };
        self.passes += usize::from(self.is_dated && later.ran.checks.iter().any(is_alike));
        self.passes >= PASSES_TO_MOVE_ON
    }
}

fn failed_checks(entry: &Entry) -> impl Iterator<Item = &Check> {
    entry.ran.checks.iter().filter(|check| check.outcome != Outcome::Passed)
}

/// Returns whether a later command shows that a failure is over: it is the same one, or covers its
/// checks.
pub fn settles(later: &Entry, failure: &Entry) -> bool {
    (later.kind.is_pass() && !later.key.is_empty() && later.key == failure.key)
        || Open::of(failure).is_some_and(|mut open| !open.survives(later))
}

/// Returns the checks among a session's `entries` that have failed and that no later run has
/// settled, here or on the same branch. Those that are known to fail come first, and then the
/// latest.
pub async fn failing<'a>(
    db: &mut Db,
    session: &SessionRow,
    entries: &'a [Entry],
) -> Result<Vec<Open<'a>>> {
    let mut open = follow(entries);
    if let Some(since) = open.iter().map(|open| open.entry.at).min() {
        for later in &runs_elsewhere(db, session, since).await? {
            open.retain_mut(|open| {
                // Another session may be in another worktree, so only its passes and commits count.
                let is_over = open.is_dated && later.ran.effects.contains(&Effect::Committed);
                later.order() < open.entry.order() || (!is_over && open.survives(later))
            });
        }
    }
    open.sort_by_key(|open| (open.is_dated, std::cmp::Reverse(open.entry.order())));
    open.truncate(MAX_LISTED);
    Ok(open)
}

/// Returns the runs since a time that are not among a session's entries but may settle its
/// failures, oldest first. A session that was rebound has worked in one checkout for several
/// projects, so the runs in each of those count.
async fn runs_elsewhere(db: &mut Db, session: &SessionRow, since: i64) -> Result<Vec<Entry>> {
    let mut runs = timeline::runs_nearby(db, session, since).await?;
    if session.moved {
        for other in visits::placements(db, session.seq).await? {
            if other.cwd == session.cwd && other.project_id != session.project_id {
                runs.extend(timeline::runs_nearby(db, &other, since).await?);
                if session.only_project.is_some() {
                    runs.extend(timeline::of_session(db, &other).await?);
                }
            }
        }
    }
    runs.sort_by_key(Entry::order);
    Ok(runs)
}

/// Returns the failures that are open at the end of one session's entries.
fn follow(entries: &[Entry]) -> Vec<Open<'_>> {
    let mut open: Vec<Open> = Vec::new();
    // The failures of code that is stashed. They come back with it.
    let mut stashed: Vec<Vec<Open>> = Vec::new();
    for entry in entries {
        let edits = entry.kind.is_file_change()
            && (entry.files.is_empty() || entry.files.iter().any(|file| can_matter(file, &open)));
        let effects = entry.ran.effects.iter().copied().chain(edits.then_some(Effect::Changed));
        open.retain_mut(|open| open.survives(entry) && !open.is_left_behind(entry));
        for effect in effects {
            match effect {
                Effect::Changed => open.iter_mut().for_each(|open| open.is_dated = true),
                Effect::Committed => open.retain(|open| !open.is_dated),
                Effect::Stashed => stashed.push(std::mem::take(&mut open)),
                Effect::Unstashed => open = stashed.pop().unwrap_or_default(),
                Effect::Replaced => open.clear(),
            }
        }
        if let Some(failure) = Open::of(entry).filter(|_| !entry.ran.by_subagent) {
            // A run that would have settled an earlier failure takes its place.
            let as_pass = |check: &&Check| Check { outcome: Outcome::Passed, ..(*check).clone() };
            let mut rerun = entry.clone();
            rerun.ran.checks = failure.checks.iter().map(as_pass).collect();
            open.retain_mut(|open| open.entry.key != entry.key && open.survives(&rerun));
            open.push(failure);
        }
    }
    open
}

/// Returns whether an edit of the file can change an outcome. Prose and files outside the checkout
/// cannot, unless a failure names them.
fn can_matter(file: &str, open: &[Open]) -> bool {
    let is_named = || open.iter().any(|open| open.entry.detail.contains(file));
    !(Path::new(file).is_absolute() || file.ends_with(".md")) || is_named()
}

/// Returns a failed command in backticks, with its folder if that is not the checkout's top.
pub fn name(failure: &Entry) -> String {
    let folder = failed_checks(failure).next().map_or("", |check| &check.folder);
    match failure.key.strip_prefix(folder).and_then(|rest| rest.strip_prefix(": ")) {
        Some(words) => format!("`{}` in {}", one_line(words, 120), one_line(folder, 80)),
        None => format!("`{}`", one_line(&failure.key, 120)),
    }
}
