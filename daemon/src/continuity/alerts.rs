//! Notices when a session is going in circles. Every alert is shown in the pulse, and the agent is
//! interrupted only when it is stuck.

use ctxmgr_core::api::AlertType;
use ctxmgr_core::settings::{CHURN_ALERT, FAILURE_ALERT, LONG_SESSION_ALERT, Settings};
use ctxmgr_core::text::one_line;

use super::{checks, commands};
use crate::fault::Result;
use crate::store::sessions::SessionRow;
use crate::store::timeline::{self, Entry};
use crate::store::{Db, alerts};

/// Raises and clears alerts after a new entry. A count raises one as it reaches its threshold,
/// so never twice.
pub fn review(
    db: &mut Db,
    settings: &Settings,
    session: &mut SessionRow,
    event: i64,
    entry: &Entry,
) -> Result<()> {
    if entry.kind.is_pass() || !entry.ran.checks.is_empty() {
        for repeated in alerts::failures_near(db, session, entry.at)? {
            if checks::settles(entry, &repeated.failure) {
                alerts::remove(db, repeated.alert)?;
                session.owed_alerts = !alerts::untold(db, session.seq)?.is_empty();
            }
        }
    }
    if entry.kind.is_failure() && !commands::only_looks(&entry.summary) {
        repeated_failure(db, settings.number(&FAILURE_ALERT), session, event, entry)?;
    }
    for file in entry.files.iter().filter(|_| entry.kind.is_file_change()) {
        let count = timeline::changes_of(db, session.seq, file)?;
        if count == settings.number(&CHURN_ALERT) {
            let message =
                format!("{} has been edited {count} times in this session.", one_line(file, 100));
            alerts::raise(db, event, (AlertType::FileChurn, file), &message, false)?;
        }
    }
    session.entries_since_snapshot += 1;
    let count = session.entries_since_snapshot as usize;
    if count == settings.number(&LONG_SESSION_ALERT) {
        let message = format!(
            "{count} events without a snapshot; consider saving one with copilot.snapshot."
        );
        alerts::raise(db, event, (AlertType::LongSession, ""), &message, false)?;
    }
    Ok(())
}

fn repeated_failure(
    db: &mut Db,
    threshold: usize,
    session: &mut SessionRow,
    event: i64,
    entry: &Entry,
) -> Result<()> {
    // One more than the threshold tells reaching it from being past it.
    let mut failures = timeline::failures(db, session.seq, &entry.key, threshold + 1)?;
    let Some(oldest) = failures.last().filter(|_| (1..=failures.len()).contains(&threshold)) else {
        return Ok(());
    };
    let mut later = timeline::runs(db, session.seq, &entry.key, oldest.at)?;
    later.extend(timeline::runs_nearby(db, session, oldest.at)?);
    let is_settled = |failure: &Entry| {
        later.iter().any(|run| run.order() > failure.order() && checks::settles(run, failure))
    };
    failures.truncate(failures.iter().position(is_settled).unwrap_or(failures.len()));

    let error = entry.ran.error_hash;
    let alike = failures.iter().take_while(|it| error.is_some() && it.ran.error_hash == error);
    let is_stuck = alike.count() == threshold;
    if !is_stuck && failures.len() != threshold {
        return Ok(());
    }
    for earlier in alerts::failures_near(db, session, entry.at)? {
        if earlier.session == session.seq && earlier.failure.key == entry.key {
            alerts::remove(db, earlier.alert)?;
        }
    }
    let manner = if is_stuck { " with the same error; consider another approach" } else { "" };
    let message = format!("{} has failed {threshold} times{manner}.", checks::name(entry));
    alerts::raise(db, event, (AlertType::RepeatedFailure, &entry.key), &message, is_stuck)?;
    session.owed_alerts |= is_stuck;
    Ok(())
}
