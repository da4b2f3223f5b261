//! Commits live hook events in groups, and answers each with what its session should be told.
//!
//! A hook does not wait out long work such as forgetting. It is then answered from what is stored,
//! and queues its event.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ctxmgr_core::api::{Captured, Delivery};
use ctxmgr_core::client::hook_wait;
use ctxmgr_core::event::Event;
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::{Error, ErrorKind};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout, timeout_at};

use super::app::App;
use crate::briefing::{self, Hook};
use crate::error::{Result, catch_panic};
use crate::features::identity;
use crate::ingest::{self, Ingested, Outcome, Source};
use crate::services::Services;
use crate::store::sessions::SessionRow;
use crate::store::{Durability, Tx};
use crate::system::lock;

/// A hook that may carry context waits this long for the queue to be read first.
const QUEUE_TIMEOUT: Duration = Duration::from_millis(50);
/// A new session's first hook waits this long for git to describe a repository that is known.
const REFRESH_TIMEOUT: Duration = Duration::from_millis(40);
/// A sender that cannot queue its event waits for the commit, however long that takes.
const UNLIMITED: Duration = Duration::from_secs(24 * 60 * 60);

/// An event that has updated its session, with that session and whether it is being captured.
type Stored = Result<Option<(Redacted<Event>, SessionRow, bool)>>;
type Waiting = (Redacted<Event>, oneshot::Sender<Stored>);

/// Serves the requests of hooks.
pub struct HookHandler {
    app: Arc<App>,
    waiting: Mutex<Vec<Waiting>>,
    /// Whoever holds it commits for all that wait, so a lone hook needs no other thread.
    committing: tokio::sync::Mutex<()>,
    /// A hook has given up on the writer, which has not been seen free since.
    is_stalled: AtomicBool,
}

impl HookHandler {
    /// Starts with no event waiting.
    pub fn new(app: Arc<App>) -> Self {
        let (waiting, committing, is_stalled) = Default::default();
        Self { app, waiting, committing, is_stalled }
    }

    /// Stores an event, and returns what its hook is to print. A sender that says how long it waits
    /// may be left to queue the event instead. Fails if the event is invalid or its group cannot be
    /// committed.
    pub async fn capture(&self, event: Event, wait: Option<Duration>) -> Result<Captured> {
        let services = &self.app.services;
        // The rest of its time is for recall.
        let deadline = Instant::now() + wait.unwrap_or(UNLIMITED).min(UNLIMITED) * 2 / 5;
        let (can_queue, wait) = (wait.is_some(), wait.unwrap_or_else(hook_wait));
        let event = services.redact(event)?;
        if !services.store.is_writing() {
            self.is_stalled.store(false, Ordering::Relaxed);
        } else if can_queue && self.is_stalled.load(Ordering::Relaxed) {
            return self.defer(&event, wait).await;
        }
        let is_opening = briefing::is_opening(&event);
        if is_opening {
            let described = identity::describe_if_new(services, Path::new(&event.cwd));
            match timeout_at(deadline, described).await {
                Ok(described) => described?,
                Err(_) => return self.defer(&event, wait).await,
            }
            services.queue.catch_up(QUEUE_TIMEOUT).await;
        }
        let _hook = services.store.priority.enter_hook();
        let stored = match self.store(event, deadline).await {
            Ok(stored) => stored?,
            Err(event) => {
                self.is_stalled.store(true, Ordering::Relaxed);
                return self.defer(&event, wait).await;
            }
        };
        let Some((event, session, is_kept)) = stored else { return Ok(Captured::default()) };
        if is_opening && session.event_count <= 1 {
            let refresh = tokio::spawn(identity::refresh(services.clone(), event.cwd.clone()));
            // It goes on by itself if git is slow.
            drop(timeout(REFRESH_TIMEOUT, refresh).await);
        }
        self.app.briefing.answer(Hook { session: &session, event: &event, wait }, is_kept).await
    }

    /// Commits an event with those that wait beside it. Gives the event back if the writer is not
    /// free by the deadline.
    async fn store(
        &self,
        event: Redacted<Event>,
        deadline: Instant,
    ) -> std::result::Result<Stored, Redacted<Event>> {
        let (id, (sender, mut stored)) = (event.id.clone(), oneshot::channel());
        lock(&self.waiting).push((event, sender));
        let turn = async {
            let guard = self.committing.lock().await;
            let is_waiting = stored.is_empty();
            let begin = self.app.services.store.begin(Durability::Logged);
            if is_waiting { Some((guard, begin.await)) } else { None }
        };
        match timeout_at(deadline, turn).await {
            Ok(Some((_guard, tx))) => self.commit_waiting(tx).await,
            Ok(None) => {}
            Err(_) => {
                let mut waiting = lock(&self.waiting);
                if let Some(place) = waiting.iter().position(|(event, _)| event.id == id) {
                    return Err(waiting.remove(place).0);
                }
            }
        }
        let given_up = Error::new(ErrorKind::NoAnswer, "the event was not stored", "Try again.");
        Ok((&mut stored).await.unwrap_or(Err(given_up.into())))
    }

    async fn commit_waiting(&self, tx: Result<Tx>) {
        let (events, senders): (Vec<_>, Vec<_>) = lock(&self.waiting).drain(..).unzip();
        // A panic costs this group alone, which its senders then queue.
        let committed = async { commit_group(&self.app.services, tx?, events).await };
        let outcomes = catch_panic(committed).await;
        let outcomes = outcomes.unwrap_or_else(|error| vec![Err(error); senders.len()]);
        for (sender, outcome) in senders.into_iter().zip(outcomes) {
            let _ = sender.send(outcome);
        }
    }

    /// Answers without the writer, and leaves it to the sender to queue the event.
    async fn defer(&self, event: &Redacted<Event>, wait: Duration) -> Result<Captured> {
        event.validate()?;
        let captured = match ingest::presumed_session(&self.app.services, event).await? {
            Some(session) => {
                self.app.briefing.answer_unstored(Hook { session: &session, event, wait }).await?
            }
            None => Captured::default(),
        };
        Ok(Captured { deferred: true, ..captured })
    }

    /// Records that a hook has printed what it was given.
    pub async fn confirm(&self, delivery: &Delivery) -> Result<()> {
        let _hook = self.app.services.store.priority.enter_hook();
        let mut tx = self.app.services.store.begin(Durability::Logged).await?;
        ingest::delivery(&self.app.services.gate(), &mut tx, delivery).await?;
        self.app.services.store.commit(tx).await
    }
}

async fn commit_group(
    services: &Services,
    mut tx: Tx,
    events: Vec<Redacted<Event>>,
) -> Result<Vec<Stored>> {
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
