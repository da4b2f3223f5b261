//! Commits live hook events in groups, and answers each with what its session should be told.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ctxmgr_core::api::{Captured, Delivery};
use ctxmgr_core::event::Event;
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::{Error, ErrorKind};
use tokio::sync::oneshot;

use super::app::App;
use crate::briefing;
use crate::error::{Result, catch_panic};
use crate::ingest::{self, Ingested, Outcome, Source};
use crate::services::Services;
use crate::store::Durability;
use crate::store::sessions::SessionRow;
use crate::system::lock;

/// A hook that may carry context waits this long for the queue to be read first.
const QUEUE_TIMEOUT: Duration = Duration::from_millis(50);

/// An event that has updated its session, with that session and whether it is being captured.
type Stored = Result<Option<(Redacted<Event>, SessionRow, bool)>>;
type Waiting = (Redacted<Event>, oneshot::Sender<Stored>);

/// Serves the requests of hooks.
pub struct HookHandler {
    app: Arc<App>,
    waiting: Mutex<Vec<Waiting>>,
    /// Whoever holds it commits for all that wait, so a lone hook needs no other thread.
    committing: tokio::sync::Mutex<()>,
}

impl HookHandler {
    /// Starts with no event waiting.
    pub fn new(app: Arc<App>) -> Self {
        Self { app, waiting: Mutex::default(), committing: Default::default() }
    }

    /// Stores an event, and returns what its hook is to print. Fails if the event is invalid or its
    /// group cannot be committed.
    pub async fn capture(&self, event: Event) -> Result<Captured> {
        let event = self.app.services.settings().redactor.apply(event);
        if briefing::is_opening(&event) {
            self.app.services.queue.catch_up(QUEUE_TIMEOUT).await;
        }
        let _hook = self.app.services.store.priority.enter_hook();
        match self.store(event).await? {
            Some((event, session, is_kept)) => {
                self.app.briefing.answer(&session, &event, is_kept).await
            }
            None => Ok(Captured::default()),
        }
    }

    async fn store(&self, event: Redacted<Event>) -> Stored {
        let (sender, mut stored) = oneshot::channel();
        lock(&self.waiting).push((event, sender));
        let _guard = self.committing.lock().await;
        if stored.is_empty() {
            let (events, senders): (Vec<_>, Vec<_>) = lock(&self.waiting).drain(..).unzip();
            // A panic costs this group alone, which its senders then queue.
            let outcomes = catch_panic(commit_group(&self.app.services, events)).await;
            let outcomes = outcomes.unwrap_or_else(|error| vec![Err(error); senders.len()]);
            for (sender, outcome) in senders.into_iter().zip(outcomes) {
                let _ = sender.send(outcome);
            }
        }
        let given_up =
            |_| Error::new(ErrorKind::NoAnswer, "the event was not stored", "Try again.");
        stored.try_recv().map_err(given_up)?
    }

    /// Records that a hook has printed what it was given.
    pub async fn confirm(&self, delivery: &Delivery) -> Result<()> {
        let _hook = self.app.services.store.priority.enter_hook();
        let mut tx = self.app.services.store.begin(Durability::Logged).await?;
        ingest::delivery(&self.app.services.gate(), &mut tx, delivery).await?;
        self.app.services.store.commit(tx).await
    }
}

async fn commit_group(services: &Services, events: Vec<Redacted<Event>>) -> Result<Vec<Stored>> {
    let mut tx = services.store.begin(Durability::Logged).await?;
    let Ingested { outcomes, sessions } =
        ingest::events(services, &mut tx, Source::Hook, &events).await?;
    services.store.commit(tx).await?;
    let stored = |(event, outcome): (Redacted<Event>, Outcome)| match outcome {
        Outcome::Invalid(error) => Err(error.into()),
        outcome => {
            let reached = sessions.get(&event.session_id).cloned().zip(outcome.reached_session());
            Ok(reached.map(|(session, is_kept)| (event, session, is_kept)))
        }
    };
    Ok(events.into_iter().zip(outcomes).map(stored).collect())
}
