//! Hooks go first. Bulk work takes the writer only between them, and gives it up when one comes.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::system::lock;

/// Hooks come in bursts, so bulk work waits until there has been none for this long.
const IDLE_AFTER: Duration = Duration::from_millis(24);
const POLL: Duration = Duration::from_millis(8);
/// Bulk work waits no longer than this, however many hooks come.
const MAX_WAIT: Duration = Duration::from_millis(32);
/// Bulk work may keep the writer for this long, or a stream of hooks would all but stop it.
const MIN_TIME_SLICE: Duration = Duration::from_micros(2_500);
const RECENTLY: Duration = Duration::from_secs(2);

/// Tracks the hooks that are being answered, so that bulk work can yield to them.
#[derive(Default)]
pub struct WriterPriority {
    active_hooks: AtomicUsize,
    last_hook_ended: Mutex<Option<Instant>>,
}

/// A hook that is being answered.
pub struct HookGuard<'a>(&'a WriterPriority);

impl WriterPriority {
    /// Counts a hook as being answered until the guard is dropped.
    pub fn enter_hook(&self) -> HookGuard<'_> {
        self.active_hooks.fetch_add(1, Ordering::Relaxed);
        HookGuard(self)
    }

    fn has_hook(&self) -> bool {
        self.active_hooks.load(Ordering::Relaxed) > 0
    }

    /// Returns whether bulk work that took the writer at this time should now commit.
    pub fn should_yield(&self, began: Instant) -> bool {
        self.has_hook() && began.elapsed() >= MIN_TIME_SLICE
    }

    /// Returns whether a hook has run recently, in which case bulk work should take short steps.
    pub fn expects_hooks(&self) -> bool {
        self.had_hook_within(RECENTLY)
    }

    fn had_hook_within(&self, span: Duration) -> bool {
        let last_hook_ended = *lock(&self.last_hook_ended);
        self.has_hook() || last_hook_ended.is_some_and(|at| at.elapsed() < span)
    }

    /// Waits for a pause between hooks, but no longer than [`MAX_WAIT`].
    pub async fn wait_for_idle(&self) {
        // A long run of work has no other point at which it could be stopped.
        tokio::task::yield_now().await;
        let give_up = Instant::now() + MAX_WAIT;
        while self.had_hook_within(IDLE_AFTER) && Instant::now() < give_up {
            tokio::time::sleep(POLL).await;
        }
    }
}

impl Drop for HookGuard<'_> {
    fn drop(&mut self) {
        *lock(&self.0.last_hook_ended) = Some(Instant::now());
        self.0.active_hooks.fetch_sub(1, Ordering::Relaxed);
    }
}
