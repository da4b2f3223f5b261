//! Tracks the items on their way to a session. Two hooks that run at once must not both carry an
//! item, yet one that dies before printing must not use it up.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::compose::Item;
use crate::system::lock;

/// After this long a hook has printed and confirmed, or is gone.
const HOOK_LIFE: Duration = Duration::from_millis(250);

/// The items that hooks are carrying, by session and key.
#[derive(Default)]
pub struct Leases(Mutex<HashMap<(i64, String), Instant>>);

impl Leases {
    fn lock(&self) -> MutexGuard<'_, HashMap<(i64, String), Instant>> {
        lock(&self.0)
    }

    /// Keeps the items that no other hook is carrying, and marks them as carried.
    pub fn claim(&self, session: i64, items: &mut Vec<Item>) {
        let mut leases = self.lock();
        leases.retain(|_, since| since.elapsed() < HOOK_LIFE);
        items.retain(|item| !leases.contains_key(&(session, item.key.clone())));
        leases.extend(items.iter().map(|item| ((session, item.key.clone()), Instant::now())));
    }

    /// Returns whether any hook is carrying something to this session.
    pub fn holds(&self, session: i64) -> bool {
        self.lock().keys().any(|(holder, _)| *holder == session)
    }

    /// Ends a session's leases, so that its items can be given again after a compaction.
    pub fn release(&self, session: i64) {
        self.lock().retain(|(holder, _), _| *holder != session);
    }
}
