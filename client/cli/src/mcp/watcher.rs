//! Tells subscribers which resources have changed.
//!
//! One plain thread polls while anything is subscribed; the process does not wait for it at exit.
//! It never starts the daemon, so that `ctxmgr stop` holds.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use ctxmgr_core::api::{AwaitChange, Caller};
use ctxmgr_core::{Client, Error, Home, Result};
use serde_json::Value;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::resources::Resource;
use crate::link;

/// Makes one notification of a burst of writes.
const DEBOUNCE: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(1);
/// Longer than the daemon holds a poll.
const POLL_TIMEOUT: Duration = Duration::from_secs(30);
const BASELINE_TIMEOUT: Duration = Duration::from_secs(1);

/// The subscriptions of one client, and what their resources held last.
pub struct Watcher {
    home: Home,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    caller: Caller,
    subscribers: Vec<Subscriber>,
    /// The content last seen at each URI. A resource that could not be read has none.
    seen: HashMap<&'static str, Value>,
    polling: bool,
    closed: bool,
}

struct Subscriber {
    resource: &'static Resource,
    updates: UnboundedSender<&'static str>,
}

impl State {
    fn watched(&mut self) -> Vec<&'static Resource> {
        self.subscribers.retain(|subscriber| !subscriber.updates.is_closed());
        let mut watched: Vec<_> = self.subscribers.iter().map(|each| each.resource).collect();
        watched.sort_by_key(|resource| resource.uri);
        watched.dedup_by_key(|resource| resource.uri);
        watched
    }
}

impl Watcher {
    /// Makes a watcher without subscriptions.
    pub fn new(home: Home, caller: Caller) -> Arc<Self> {
        Arc::new(Self { home, state: Mutex::new(State { caller, ..State::default() }) })
    }

    /// Reads the resources as this caller from now on. An editor names its folder only on request.
    pub fn read_as(&self, caller: Caller) {
        self.state().caller = caller;
    }

    /// Notes what the resources hold now. Call it before a subscription is acknowledged, or a
    /// change just after that could pass for the starting point. It blocks briefly.
    pub fn take_baseline(&self, resources: &[&'static Resource]) {
        let watched = self.state().watched();
        let mut reachable = true;
        for resource in resources.iter().filter(|new| watched.iter().all(|old| old.uri != new.uri))
        {
            self.state().seen.remove(resource.uri);
            match reachable.then(|| self.read(resource, BASELINE_TIMEOUT)) {
                Some(Ok(content)) => drop(self.state().seen.insert(resource.uri, content)),
                Some(Err(error)) => reachable = !link::is_unreachable(&error),
                None => {}
            }
        }
    }

    /// Yields the URI of each change until it is dropped, or the watcher is closed.
    pub fn subscribe(
        self: &Arc<Self>,
        resources: &[&'static Resource],
    ) -> Result<UnboundedReceiver<&'static str>> {
        let (updates, receiver) = mpsc::unbounded_channel();
        let mut state = self.state();
        if state.closed || resources.is_empty() {
            return Ok(receiver);
        }
        if !state.polling {
            let watcher = Arc::clone(self);
            thread::Builder::new().spawn(move || watcher.poll()).map_err(Error::internal)?;
            state.polling = true;
        }
        let subscriber = |&resource| Subscriber { resource, updates: updates.clone() };
        state.subscribers.extend(resources.iter().map(subscriber));
        Ok(receiver)
    }

    /// Ends every subscription.
    pub fn close(&self) {
        let mut state = self.state();
        state.closed = true;
        state.subscribers.clear();
    }

    fn poll(&self) {
        let client = Client::new(self.home.clone()).with_timeout(POLL_TIMEOUT);
        let mut version = None;
        while self.is_still_needed() {
            let answer = client.run(&Caller::default(), &AwaitChange { version });
            thread::sleep(DEBOUNCE);
            let latest = answer.and_then(|latest| {
                if version != Some(latest.version) {
                    self.announce_changes()?;
                }
                Ok(latest.version)
            });
            // Forgotten after a failure, because the next daemon counts versions afresh.
            version = latest.ok();
            if version.is_none() {
                thread::sleep(RETRY);
            }
        }
    }

    fn is_still_needed(&self) -> bool {
        let mut state = self.state();
        state.polling = !state.watched().is_empty();
        state.polling
    }

    fn announce_changes(&self) -> Result<()> {
        let watched = self.state().watched();
        for resource in watched {
            let content = match self.read(resource, POLL_TIMEOUT) {
                // Such as a folder that is no project yet; only a further change can mend that.
                Err(error) if error.kind.is_refusal() => continue,
                content => content?,
            };
            let mut state = self.state();
            if state.seen.get(resource.uri) != Some(&content) {
                state.seen.insert(resource.uri, content);
                for each in state.subscribers.iter().filter(|s| s.resource.uri == resource.uri) {
                    let _ = each.updates.send(resource.uri);
                }
            }
        }
        Ok(())
    }

    fn read(&self, resource: &Resource, timeout: Duration) -> Result<Value> {
        let client = Client::new(self.home.clone()).with_timeout(timeout);
        let caller = self.state().caller.clone();
        resource.read(caller, |call| client.call(call))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
