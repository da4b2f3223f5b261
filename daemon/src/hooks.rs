//! Live hook events: committed in groups, then answered with what their session should be told.

use std::sync::Arc;
use std::time::Duration;

use ctxmgr_core::api::{Captured, Delivery};
use ctxmgr_core::event::Event;
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::{Error, ErrorKind};
use tokio::sync::{mpsc, oneshot};

use crate::app::App;
use crate::continuity::briefing;
use crate::fault::{Result, contained};
use crate::ingest::{self, Ingested};
use crate::recall::tool_call;
use crate::store::Durability;

const LARGEST_GROUP: usize = 128;
/// How long a hook that may carry context waits for the queue to be read first.
const QUEUE_PATIENCE: Duration = Duration::from_millis(50);

type Stored = Result<Option<Ingested>>;
type Waiting = (Arc<Redacted<Event>>, oneshot::Sender<Stored>);

#[derive(Clone)]
pub struct Intake {
    app: Arc<App>,
    waiting: mpsc::Sender<Waiting>,
}

impl Intake {
    pub fn start(app: Arc<App>) -> Self {
        let (waiting, receiver) = mpsc::channel(LARGEST_GROUP);
        tokio::spawn(commit_groups(app.clone(), receiver));
        Self { app, waiting }
    }

    pub async fn capture(&self, event: Event) -> Result<Captured> {
        let event = Arc::new(self.app.settings().redactor.apply(event));
        if briefing::is_opening(&event) {
            self.app.queue.catch_up(QUEUE_PATIENCE).await;
        }
        let (sender, stored) = oneshot::channel();
        let _ = self.waiting.send((event.clone(), sender)).await;
        let stopped = |_| Error::new(ErrorKind::NoAnswer, "the daemon is stopping", "Try again.");
        match stored.await.map_err(stopped)?? {
            Some(Ingested { session, is_kept }) => {
                let mut captured = briefing::answer(&self.app, &session, &event).await?;
                tool_call::add_to(&mut captured, &self.app, &session, &event).await?;
                if is_kept {
                    crate::agents::add_to(&mut captured, &self.app, &session, &event).await?;
                }
                // The shim may queue the receipt, and nothing of this event is to reach disk.
                if let (false, Some(receipt)) = (is_kept, &mut captured.receipt) {
                    receipt.drop_quotes();
                }
                Ok(captured)
            }
            None => Ok(Captured::default()),
        }
    }

    pub async fn confirm(&self, delivery: &Delivery) -> Result<()> {
        let mut tx = self.app.store.begin(Durability::Logged).await?;
        ingest::delivery(&mut tx, delivery).await?;
        self.app.commit(tx).await
    }
}

async fn commit_groups(app: Arc<App>, mut receiver: mpsc::Receiver<Waiting>) {
    let mut group = Vec::new();
    while receiver.recv_many(&mut group, LARGEST_GROUP).await > 0 {
        let (events, senders): (Vec<_>, Vec<_>) = group.drain(..).unzip();
        // A panic costs this group alone, which its senders then queue.
        let outcomes = contained(commit_group(app.clone(), events)).await;
        let outcomes = outcomes.unwrap_or_else(|fault| vec![Err(fault); senders.len()]);
        for (sender, outcome) in senders.into_iter().zip(outcomes) {
            let _ = sender.send(outcome);
        }
    }
}

async fn commit_group(app: Arc<App>, events: Vec<Arc<Redacted<Event>>>) -> Result<Vec<Stored>> {
    let mut tx = app.store.begin(Durability::Logged).await?;
    let mut outcomes = Vec::new();
    for event in &events {
        outcomes.push(match ingest::hook_event(&app, &mut tx, event).await {
            // Only a refusal is known to have written nothing.
            Err(fault) if !fault.0.kind.is_refusal() => return Err(fault),
            outcome => outcome,
        });
    }
    app.commit(tx).await?;
    Ok(outcomes)
}
