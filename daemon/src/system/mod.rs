//! What the daemon needs from the operating system.

pub mod clock;
pub mod git;
pub mod git_mirror;
pub mod heap;
pub mod logging;
pub mod position;
pub mod remote;
pub mod surroundings;
pub mod worklist;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex, also after a panic: one bad input must not stop the daemon.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
