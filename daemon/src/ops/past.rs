//! Imports the events of past sessions. What needs no writer is done first, since hooks wait for
//! the writer.

use std::time::Instant;

use ctxmgr_core::api::{Call, ImportPast, ImportReport, Rejected};
use ctxmgr_core::event::{Event, FROM_TRANSCRIPT};
use ctxmgr_core::private::SessionRedactor;
use tokio::task::block_in_place;

use super::Operations;
use super::import::skip;
use crate::error::Result;
use crate::features::tasks::handover;
use crate::ingest::{self, Outcome, Source};
use crate::policy::Refusal;
use crate::services::Services;
use crate::store::{Tx, events, sessions};

/// After this many events, an import checks whether a hook is waiting.
const LONG_STEP: usize = 48;
/// It checks after this many while hooks are active.
const SHORT_STEP: usize = 8;

/// Ingests consecutive events of one session, in transactions that end when a hook waits.
pub async fn import(ops: &Operations, _: &Call, op: ImportPast) -> Result<ImportReport> {
    let ImportPast { session_id, branch, events, is_last, dry_run } = op;
    let (services, store) = (&*ops.services, &ops.services.store);
    let ids: Vec<&str> = events.iter().map(|event| event.id.as_str()).collect();
    let known = events::known(&mut *store.read().await?, &ids).await?;
    let mut report = ImportReport::default();
    let (mut indexes, mut new) = (Vec::new(), Vec::new());
    let settings = services.settings();
    let mut redactor = SessionRedactor::open(&services.home, &settings.redactor, &session_id)?;
    block_in_place(|| {
        for (index, event) in events.into_iter().enumerate() {
            if known.contains(&event.id) {
                report.unchanged += 1;
                continue;
            }
            let (session_id, hook_source) = (session_id.clone(), FROM_TRANSCRIPT.into());
            let event = Event {
                session_id,
                hook_source,
                transcript: None,
                project: None,
                process: None,
                ..event
            };
            indexes.push(index);
            new.push(redactor.event(event)?);
        }
        Result::Ok(())
    })?;
    if new.is_empty() && !is_last {
        return Ok(report);
    }

    let (source, mut done) = (Source::PastTranscript { branch: branch.as_deref() }, 0);
    // The transcript stays, so what a power cut takes can be imported again.
    let (mut tx, mut began) = (store.begin_in_background().await?, Instant::now());
    while done < new.len() {
        if store.priority.should_yield(began) && !dry_run {
            store.commit(tx).await?;
            (tx, began) = (store.begin_in_background().await?, Instant::now());
        }
        let step = if store.priority.expects_hooks() { SHORT_STEP } else { LONG_STEP };
        let events = &new[done..new.len().min(done + step)];
        for outcome in ingest::events(services, &mut tx, source, events).await?.outcomes {
            count(&mut report, indexes[done], outcome);
            done += 1;
        }
    }
    report.unplaced = finish(services, &mut tx, &session_id, is_last).await?;
    if !dry_run {
        store.commit(tx).await?;
    }
    Ok(report)
}

fn count(report: &mut ImportReport, index: usize, outcome: Outcome) {
    let reason = match outcome {
        Outcome::Stored => return report.imported += 1,
        Outcome::Duplicate | Outcome::Noted | Outcome::Ignored => return report.unchanged += 1,
        Outcome::Refused(Refusal::Forgotten) => return report.forgotten += 1,
        Outcome::Invalid(error) => {
            return report.rejected.push(Rejected { index, reason: error.message });
        }
        Outcome::Hooked => "from a time when hooks reported its session",
        Outcome::Refused(Refusal::ExcludedPath | Refusal::ExcludedProject) => {
            "excluded by the settings"
        }
        Outcome::Refused(Refusal::Dismissed) => "in a dismissed session",
        Outcome::Refused(Refusal::OffTheRecord) => {
            "from a time when its session may have been off the record"
        }
    };
    skip(report, reason);
}

/// Stores the snapshot of a session whose last events these were. Returns the session's folder if
/// that is in no project.
async fn finish(
    services: &Services,
    tx: &mut Tx,
    id: &str,
    is_last: bool,
) -> Result<Option<String>> {
    let Some(mut session) = sessions::get(tx, id).await? else { return Ok(None) };
    if is_last && session.ended_at.is_some() && session.snapshot_at < session.last_activity_at {
        handover::store_snapshot(services, tx, &mut session).await?;
        sessions::save(tx, &mut session).await?;
    }
    Ok((session.project_id.is_none() && session.dismissed_at.is_none()).then_some(session.cwd))
}
