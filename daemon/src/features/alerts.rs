//! Raises alerts when a session repeats a failure, keeps editing one file or runs long without a
//! snapshot. Every alert is shown in the pulse, and the agent is interrupted only when it is stuck.

use std::collections::HashMap;

use ctxmgr_core::api::AlertType;
use ctxmgr_core::settings::{CHURN_ALERT, FAILURE_ALERT, LONG_SESSION_ALERT, Settings};
use ctxmgr_core::text::one_line;
use ctxmgr_core::time;

use super::checks;
use crate::analysis::commands;
use crate::error::Result;
use crate::store::Db;
use crate::store::alerts::{self, Repeated};
use crate::store::sessions::SessionRow;
use crate::store::timeline::{self, Entry};

/// A pass clears the alerts of failures that are no older than this.
const ALERT_LIFE: i64 = 7 * time::DAY;

/// Raises and clears alerts after new entries of a session, all of which are stored already.
/// A count raises an alert as it reaches its threshold, so never twice.
pub async fn review(
    db: &mut Db,
    settings: &Settings,
    session: &mut SessionRow,
    entries: &[&Entry],
) -> Result<()> {
    let times = || entries.iter().map(|entry| entry.at);
    let Some((first, last)) = times().min().zip(times().max()) else { return Ok(()) };
    let mut changes = changes_before(db, session, entries).await?;
    // Read once for all passes, and again only after a failure may have raised another.
    let mut open = None;
    for entry in entries {
        if entry.kind.is_pass() || !entry.ran.checks.is_empty() {
            let known = match open.take() {
                Some(known) => known,
                None => {
                    alerts::failures_near(db, session, (first.saturating_sub(ALERT_LIFE), last))
                        .await?
                }
            };
            open = Some(clear_settled(db, session, entry, known).await?);
        }
        if entry.kind.is_failure()
            && !commands::only_looks(&entry.summary)
            && repeated_failure(db, settings.number(&FAILURE_ALERT), session, entry).await?
        {
            open = None;
        }
        for file in changed_files(entry) {
            let count = changes.entry(file.clone()).or_default();
            *count += 1;
            if *count == settings.number(&CHURN_ALERT) {
                let message = format!(
                    "{} has been edited {count} times in this session.",
                    one_line(file, 100)
                );
                alerts::raise(db, entry.event, (AlertType::FileChurn, file), &message, false)
                    .await?;
            }
        }
        session.entries_since_snapshot += 1;
        let count = session.entries_since_snapshot as usize;
        if count == settings.number(&LONG_SESSION_ALERT) {
            let message = format!(
                "{count} events without a snapshot; consider saving one with copilot.snapshot."
            );
            alerts::raise(db, entry.event, (AlertType::LongSession, ""), &message, false).await?;
        }
    }
    Ok(())
}

fn changed_files(entry: &Entry) -> &[String] {
    if entry.kind.is_file_change() { &entry.files } else { &[] }
}

/// Returns how often the session had changed each of the entries' files before them.
async fn changes_before(
    db: &mut Db,
    session: &SessionRow,
    entries: &[&Entry],
) -> Result<HashMap<String, usize>> {
    let files: Vec<&String> = entries.iter().copied().flat_map(changed_files).collect();
    if files.is_empty() {
        return Ok(HashMap::new());
    }
    let mut counts = timeline::change_counts(db, session.seq, &files).await?;
    for file in files {
        counts.entry(file.clone()).and_modify(|count| *count = count.saturating_sub(1));
    }
    Ok(counts)
}

/// Removes the alerts whose failure this entry shows to be over, and returns the others.
async fn clear_settled(
    db: &mut Db,
    session: &mut SessionRow,
    entry: &Entry,
    open: Vec<Repeated>,
) -> Result<Vec<Repeated>> {
    let recent = entry.at.saturating_sub(ALERT_LIFE)..=entry.at;
    let (settled, others): (Vec<_>, Vec<_>) = open.into_iter().partition(|repeated| {
        recent.contains(&repeated.failure.at) && checks::settles(entry, &repeated.failure)
    });
    for repeated in settled {
        alerts::remove(db, repeated.alert).await?;
        session.owed_alerts = !alerts::undelivered(db, session.seq).await?.is_empty();
    }
    Ok(others)
}

/// Returns whether the failure has raised an alert.
async fn repeated_failure(
    db: &mut Db,
    threshold: usize,
    session: &mut SessionRow,
    entry: &Entry,
) -> Result<bool> {
    // One more than the threshold tells reaching it from being past it.
    let mut failures = timeline::failures(db, session.seq, entry, threshold + 1).await?;
    let Some(oldest) = failures.last().filter(|_| (1..=failures.len()).contains(&threshold)) else {
        return Ok(false);
    };
    let mut later = timeline::runs(db, session.seq, &entry.key, oldest.at).await?;
    later.retain(|run| run.event <= entry.event);
    later.extend(timeline::runs_nearby(db, session, oldest.at).await?);
    let is_settled = |failure: &Entry| {
        later.iter().any(|run| run.order() > failure.order() && checks::settles(run, failure))
    };
    failures.truncate(failures.iter().position(is_settled).unwrap_or(failures.len()));

    let error = entry.ran.error_hash;
    let alike = failures.iter().take_while(|it| error.is_some() && it.ran.error_hash == error);
    let is_stuck = alike.count() == threshold;
    if !is_stuck && failures.len() != threshold {
        return Ok(false);
    }
    for earlier in
        alerts::failures_near(db, session, (entry.at.saturating_sub(ALERT_LIFE), entry.at)).await?
    {
        if earlier.session == session.seq && earlier.failure.key == entry.key {
            alerts::remove(db, earlier.alert).await?;
        }
    }
    let manner = if is_stuck { " with the same error; consider another approach" } else { "" };
    let message = format!("{} has failed {threshold} times{manner}.", checks::name(entry));
    alerts::raise(db, entry.event, (AlertType::RepeatedFailure, &entry.key), &message, is_stuck)
        .await?;
    session.owed_alerts |= is_stuck;
    Ok(true)
}
