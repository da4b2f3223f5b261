//! Notices when a session is going in circles.

use ctxmgr_core::api::{AlertType, EntryType};
use ctxmgr_core::settings::{CHURN_ALERT, FAILURE_ALERT, LONG_SESSION_ALERT, Settings};
use ctxmgr_core::text::one_line;

use super::commands;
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
    let mut raised = Vec::new();
    if entry.kind.is_pass() {
        for (alert, key) in alerts::failures_near(db, session, &entry.key, entry.at)? {
            if commands::settles((entry.kind, &entry.key), &key) {
                alerts::remove(db, alert)?;
                session.owed_alerts = !alerts::untold(db, session.seq)?.is_empty();
            }
        }
    }
    if entry.kind.is_failure() {
        let settled_at = super::checks::last_pass(db, session, &entry.key, session.started_at)?;
        let count = timeline::failures_since(db, session.seq, &entry.key, settled_at)?;
        if count == settings.number(&FAILURE_ALERT) {
            let command = one_line(&entry.key, 100);
            let message =
                format!("`{command}` has failed {count} times; consider another approach.");
            raised.push((AlertType::RepeatedFailure, entry.key.as_str(), message));
        }
    }
    if matches!(entry.kind, EntryType::FileEdit | EntryType::FileWrite) {
        for file in &entry.files {
            let count = timeline::changes_of(db, session.seq, file)?;
            if count == settings.number(&CHURN_ALERT) {
                let message = format!(
                    "{} has been edited {count} times in this session.",
                    one_line(file, 100)
                );
                raised.push((AlertType::FileChurn, file, message));
            }
        }
    }
    session.entries_since_snapshot += 1;
    let count = session.entries_since_snapshot as usize;
    if count == settings.number(&LONG_SESSION_ALERT) {
        let message = format!(
            "{count} events without a snapshot; consider saving one with copilot.snapshot."
        );
        raised.push((AlertType::LongSession, "", message));
    }
    for (kind, key, message) in raised {
        alerts::raise(db, event, kind, key, &message)?;
        session.owed_alerts = true;
    }
    Ok(())
}
