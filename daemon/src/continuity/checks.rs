//! Which of a session's tests, builds and lints still fail.

use ctxmgr_core::api::EntryType;
use ctxmgr_core::text::one_line;

use super::commands;
use crate::fault::Result;
use crate::store::Db;
use crate::store::sessions::SessionRow;
use crate::store::timeline::{self, Entry};

const MOST_LISTED: usize = 5;

/// When a command that failed last passed: here, or in another session on the same branch.
pub fn last_pass(
    db: &mut Db,
    session: &SessionRow,
    key: &str,
    since: i64,
) -> Result<Option<(i64, i64)>> {
    let passes = timeline::passes_like(db, session, key, since)?;
    Ok(passes
        .into_iter()
        .find(|pass| commands::settles((pass.kind, &pass.key), key))
        .map(|pass| pass.order()))
}

/// The failures among `entries` that no later run has settled, the most pressing first.
pub fn failing(db: &mut Db, session: &SessionRow, entries: &[Entry]) -> Result<Vec<Entry>> {
    const MOST_CHECKED: usize = 20;
    let mut seen = std::collections::HashSet::new();
    let last_runs = entries.iter().rev().filter(|entry| seen.insert(&entry.key));
    let mut failures: Vec<&Entry> = last_runs
        .filter(|e| e.kind.is_failure() && !commands::only_looks(&e.summary))
        .take(MOST_CHECKED)
        .collect();
    failures.sort_by_key(|entry| entry.kind == EntryType::BashFailure);
    let mut failing = Vec::new();
    for failure in failures {
        if failing.len() < MOST_LISTED
            && last_pass(db, session, &failure.key, failure.at)? < Some(failure.order())
        {
            failing.push(failure.clone());
        }
    }
    Ok(failing)
}

/// The command and its error, on one line.
pub fn describe(failure: &Entry) -> String {
    let detail = one_line(&failure.detail.replace('\n', " | "), 300);
    let separator = if detail.is_empty() { "" } else { ": " };
    format!("`{}` fails{separator}{detail}", one_line(&failure.summary, 120))
}
