//! Takes the events of past sessions. What needs no writer is done first, since hooks wait for it.

use std::time::Instant;

use ctxmgr_core::api::{ImportPast, ImportReport, Rejected};
use ctxmgr_core::event::{Event, FROM_TRANSCRIPT};

use crate::app::App;
use crate::fault::Result;
use crate::ingest::past::{self, EXCLUDED, Stretch};
use crate::store;

/// After this many, an import looks whether a hook is waiting.
const LONG_STEP: usize = 24;
/// The same while hooks are about.
const SHORT_STEP: usize = 8;

pub async fn import(app: &App, op: ImportPast) -> Result<ImportReport> {
    let ImportPast { session_id, branch, events, is_last, dry_run } = op;
    let known = store::past::known(&mut *app.store.read().await?, events.iter())?;
    let (settings, mut report) = (app.settings(), ImportReport::default());
    let mut new = Vec::new();
    for (index, event) in events.into_iter().enumerate() {
        let (session_id, hook_source) = (session_id.clone(), FROM_TRANSCRIPT.into());
        let event = Event { session_id, hook_source, transcript: None, process: None, ..event };
        if let Err(error) = event.validate() {
            report.rejected.push(Rejected { index, reason: error.message });
        } else if known.contains(&event.id) {
            report.unchanged += 1;
        } else if settings.exclusions.has_event(&event) {
            past::skip(&mut report.skipped, EXCLUDED, 1);
        } else {
            new.push(settings.redactor.apply(settings.exclusions.trim(&event).unwrap_or(event)));
        }
    }
    let mut rest = new.into_iter();
    let mut is_done = rest.len() == 0 && !is_last;
    while !is_done {
        // The transcript stays, so what a power cut takes can be imported again.
        let mut tx = app.store.begin_in_background().await?;
        let began = Instant::now();
        loop {
            let step = if app.store.precedence.expects_hooks() { SHORT_STEP } else { LONG_STEP };
            let events = rest.by_ref().take(step).collect();
            is_done = rest.len() == 0;
            let (session_id, branch) = (session_id.clone(), branch.clone());
            let stretch = Stretch { session_id, branch, events, is_last: is_last && is_done };
            past::stretch(app, &mut tx, stretch, &mut report).await?;
            if is_done || (app.store.precedence.ends_turn(began) && !dry_run) {
                break;
            }
        }
        if !dry_run {
            app.commit(tx).await?;
        }
    }
    Ok(report)
}
