//! The open connections of one listener. When there are too many, those that keep the daemon
//! waiting make room; one whose request is being worked on is never closed.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use crate::system::lock;

/// A client has this long for a request's head, for its body, and for taking the answer.
pub const TIMEOUT: Duration = Duration::from_secs(10);
/// This extra time lets the daemon say why a request is refused.
const REFUSAL_TIME: Duration = Duration::from_secs(2);
/// Even in a full pool, a client has this long to send its request.
const GRACE: Duration = Duration::from_millis(100);
const UNREAD_BYTES: u64 = 64 << 20;

/// A bounded set of connections.
pub struct Pool {
    size: usize,
    free: Arc<Semaphore>,
    open: Mutex<Vec<Weak<Connection>>>,
}

/// One connection's slot in its pool, which is freed when this is dropped.
pub struct Connection {
    pool: Arc<Pool>,
    state: Mutex<State>,
    must_close: Notify,
    _slot: OwnedSemaphorePermit,
}

#[derive(Clone, Copy)]
struct State {
    /// Since when the daemon has waited for the client, or `None` while it works on a request.
    awaited_since: Option<Instant>,
    /// It has made a request that only the owner may make.
    is_authenticated: bool,
    /// The size of the last answer, which may still be in memory.
    answer_bytes: u64,
}

impl Pool {
    /// Makes a pool for up to `size` connections.
    pub fn new(size: usize) -> Arc<Self> {
        Arc::new(Self { size, free: Arc::new(Semaphore::new(size)), open: Mutex::default() })
    }

    /// Waits until there is room, and makes it if it can.
    pub async fn admit(self: &Arc<Self>) -> Arc<Connection> {
        let slot = loop {
            if self.free.available_permits() == 0 {
                self.close_slowest();
            }
            let slot = self.free.clone().acquire_owned();
            if let Ok(Ok(slot)) = tokio::time::timeout(GRACE / 10, slot).await {
                break slot;
            }
        };
        let state =
            State { awaited_since: Some(Instant::now()), is_authenticated: false, answer_bytes: 0 };
        let connection = Arc::new(Connection {
            pool: self.clone(),
            state: Mutex::new(state),
            must_close: Notify::new(),
            _slot: slot,
        });
        let mut open = lock(&self.open);
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&connection));
        connection
    }

    /// Returns the connections that the daemon waits for, the longest wait first.
    fn awaited(&self) -> Vec<(Arc<Connection>, State)> {
        let with_state = |connection: Arc<Connection>| {
            let state = *lock(&connection.state);
            state.awaited_since.map(|_| (connection, state))
        };
        let mut awaited: Vec<_> =
            lock(&self.open).iter().filter_map(Weak::upgrade).filter_map(with_state).collect();
        awaited.sort_by_key(|(_, state)| state.awaited_since);
        awaited
    }

    /// Closes the connection that has been waited for longest. Once half of the pool is
    /// unauthenticated, only such a connection is closed.
    fn close_slowest(&self) {
        let awaited = self.awaited();
        let anonymous = awaited.iter().filter(|(_, state)| !state.is_authenticated).count();
        let slowest =
            awaited.iter().find(|(_, state)| !state.is_authenticated || anonymous < self.size / 2);
        if let Some((connection, state)) = slowest
            && state.awaited_since.is_some_and(|since| since.elapsed() >= GRACE)
        {
            connection.must_close.notify_one();
        }
    }

    /// Closes the connections with the oldest unread answers, when those take too much memory. The
    /// newest answer always stays.
    fn drop_unread_answers(&self) {
        let mut newer_bytes = 0;
        for (connection, state) in self.awaited().iter().rev() {
            if newer_bytes > UNREAD_BYTES && state.answer_bytes > 0 {
                connection.must_close.notify_one();
            }
            newer_bytes += state.answer_bytes;
        }
    }
}

impl Connection {
    /// Notes that an authenticated request has begun, and its body is awaited.
    pub fn await_body(&self) {
        self.await_client(0);
    }

    /// Notes that the request has arrived. The connection is not closed until it is answered.
    pub fn begin_work(&self) {
        lock(&self.state).awaited_since = None;
    }

    /// Notes that an answer of this size waits for the client to take it.
    pub fn answer(&self, bytes: u64) {
        self.await_client(bytes);
        if bytes > UNREAD_BYTES / self.pool.size as u64 {
            self.pool.drop_unread_answers();
        }
    }

    fn await_client(&self, answer_bytes: u64) {
        *lock(&self.state) =
            State { awaited_since: Some(Instant::now()), is_authenticated: true, answer_bytes };
    }

    /// Returns when the connection is to be closed. Only the task that runs its requests may
    /// wait here, so that no work can begin between the verdict and the closing.
    pub async fn timed_out(&self) {
        let waited = || lock(&self.state).awaited_since.map(|since| since.elapsed());
        loop {
            let left = (TIMEOUT + REFUSAL_TIME).saturating_sub(waited().unwrap_or_default());
            let must_close = tokio::time::timeout(left, self.must_close.notified()).await.is_ok();
            if waited().is_some_and(|waited| must_close || waited >= TIMEOUT + REFUSAL_TIME) {
                return;
            }
        }
    }
}
