//! Hooks go first. Bulk work takes the writer only between them, and gives it up when one comes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Hooks come in bursts, so bulk work waits until there has been none for this long.
const QUIET: Duration = Duration::from_millis(8);
/// It gets a turn this often whatever happens.
const LONGEST_WAIT: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Precedence {
    present: AtomicUsize,
    last_left: Mutex<Option<Instant>>,
}

/// A hook that is being answered.
pub struct Guest<'a>(&'a Precedence);

impl Precedence {
    pub fn admit_hook(&self) -> Guest<'_> {
        self.present.fetch_add(1, Ordering::Relaxed);
        Guest(self)
    }

    pub fn has_hook(&self) -> bool {
        self.present.load(Ordering::Relaxed) > 0
    }

    pub async fn lull(&self) {
        // A long run of work has no other point at which it could be stopped.
        tokio::task::yield_now().await;
        let give_up = Instant::now() + LONGEST_WAIT;
        let is_busy = || {
            let last_left = *self.last_left.lock().unwrap_or_else(PoisonError::into_inner);
            self.has_hook() || last_left.is_some_and(|at| at.elapsed() < QUIET)
        };
        while is_busy() && Instant::now() < give_up {
            tokio::time::sleep(QUIET).await;
        }
    }
}

impl Drop for Guest<'_> {
    fn drop(&mut self) {
        *self.0.last_left.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
        self.0.present.fetch_sub(1, Ordering::Relaxed);
    }
}
