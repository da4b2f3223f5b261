//! Takes the events of past sessions. What needs no writer is done first, since hooks wait for it.

use ctxmgr_core::api::{ImportPast, ImportReport, Rejected};
use ctxmgr_core::event::{Event, FROM_TRANSCRIPT};

use crate::app::App;
use crate::fault::Result;
use crate::ingest::past::{self, EXCLUDED, Stretch};
use crate::store::{self, Durability};

pub async fn import(app: &App, op: ImportPast) -> Result<ImportReport> {
    let ImportPast { session_id, branch, events, is_last, dry_run } = op;
    let known = store::past::known(&mut *app.store.read().await?, events.iter()).await?;
    let (settings, mut report) = (app.settings(), ImportReport::default());
    let mut stretch = Stretch { session_id, branch, events: Vec::new(), is_last };
    tokio::task::block_in_place(|| {
        for (index, event) in events.into_iter().enumerate() {
            let (session_id, hook_source) = (stretch.session_id.clone(), FROM_TRANSCRIPT.into());
            let event = Event { session_id, hook_source, transcript: None, process: None, ..event };
            if let Err(error) = event.validate() {
                report.rejected.push(Rejected { index, reason: error.message });
            } else if known.contains(&event.id) {
                report.unchanged += 1;
            } else if settings.exclusions.has_event(&event) {
                past::skip(&mut report.skipped, EXCLUDED, 1);
            } else {
                let event = settings.exclusions.trim(&event).unwrap_or(event);
                stretch.events.push(settings.redactor.apply(event));
            }
        }
    });
    if stretch.events.is_empty() && !is_last {
        return Ok(report);
    }
    // The transcript stays, so what a power cut takes can be imported again.
    let mut tx = app.store.begin(Durability::Logged).await?;
    past::stretch(app, &mut tx, stretch, &mut report).await?;
    if !dry_run {
        app.commit(tx).await?;
    }
    Ok(report)
}
