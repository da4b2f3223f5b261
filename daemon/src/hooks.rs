//! Live hook events: committed in groups, then answered with what their session should be told.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ctxmgr_core::api::{Captured, Delivery};
use ctxmgr_core::event::Event;
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::{Error, ErrorKind};
use tokio::sync::oneshot;

use crate::app::{App, lock};
use crate::continuity::briefing;
use crate::fault::{Result, contained};
use crate::ingest::{self, Ingested};
use crate::recall::{notice, tool_call};
use crate::store::Durability;

/// How long a hook that may carry context waits for the queue to be read first.
const QUEUE_PATIENCE: Duration = Duration::from_millis(50);

type Stored = Result<Option<Ingested>>;
type Waiting = (Arc<Redacted<Event>>, oneshot::Sender<Stored>);

pub struct Intake {
    app: Arc<App>,
    waiting: Mutex<Vec<Waiting>>,
    /// Whoever holds it commits for all that wait, so a lone hook needs no other thread.
    committing: tokio::sync::Mutex<()>,
}

impl Intake {
    pub fn new(app: Arc<App>) -> Self {
        Self { app, waiting: Mutex::default(), committing: Default::default() }
    }

    pub async fn capture(&self, event: Event) -> Result<Captured> {
        let event = Arc::new(self.app.settings().redactor.apply(event));
        if briefing::is_opening(&event) {
            self.app.queue.catch_up(QUEUE_PATIENCE).await;
        }
        let _guest = self.app.store.precedence.admit_hook();
        match self.store(event.clone()).await? {
            Some(Ingested { session, is_kept }) => {
                let mut captured = briefing::answer(&self.app, &session, &event).await?;
                tool_call::add_to(&mut captured, &self.app, &session, &event).await?;
                if is_kept {
                    crate::agents::add_to(&mut captured, &self.app, &session, &event).await?;
                }
                notice::add_to(&mut captured, &self.app, &session, &event).await?;
                // The shim may queue the receipt, and nothing of this event is to reach disk.
                if let (false, Some(receipt)) = (is_kept, &mut captured.receipt) {
                    receipt.drop_quotes();
                }
                Ok(captured)
            }
            None => Ok(Captured::default()),
        }
    }

    async fn store(&self, event: Arc<Redacted<Event>>) -> Stored {
        let (sender, mut stored) = oneshot::channel();
        lock(&self.waiting).push((event, sender));
        let _turn = self.committing.lock().await;
        if stored.is_empty() {
            let (events, senders): (Vec<_>, Vec<_>) = lock(&self.waiting).drain(..).unzip();
            // A panic costs this group alone, which its senders then queue.
            let outcomes = contained(commit_group(&self.app, events)).await;
            let outcomes = outcomes.unwrap_or_else(|fault| vec![Err(fault); senders.len()]);
            for (sender, outcome) in senders.into_iter().zip(outcomes) {
                let _ = sender.send(outcome);
            }
        }
        let given_up =
            |_| Error::new(ErrorKind::NoAnswer, "the event was not stored", "Try again.");
        stored.try_recv().map_err(given_up)?
    }

    pub async fn confirm(&self, delivery: &Delivery) -> Result<()> {
        let _guest = self.app.store.precedence.admit_hook();
        let mut tx = self.app.store.begin(Durability::Logged).await?;
        ingest::delivery(&mut tx, delivery)?;
        self.app.commit(tx).await
    }
}

async fn commit_group(app: &App, events: Vec<Arc<Redacted<Event>>>) -> Result<Vec<Stored>> {
    let mut tx = app.store.begin(Durability::Logged).await?;
    let mut outcomes = Vec::new();
    for event in &events {
        outcomes.push(match ingest::hook_event(app, &mut tx, event).await {
            // Only a refusal is known to have written nothing.
            Err(fault) if !fault.0.kind.is_refusal() => return Err(fault),
            outcome => outcome,
        });
    }
    app.commit(tx).await?;
    Ok(outcomes)
}
