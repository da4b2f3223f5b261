//! Timers for periodic work. They follow [`time::now`], so a test that moves it need not wait.

use std::time::{Duration, Instant};

use ctxmgr_core::time;

/// How often a clock that can be moved is read.
const POLL: Duration = Duration::from_millis(20);

/// Returns once this much time has passed.
pub async fn sleep(duration: Duration) {
    let Some(shift) = time::shift() else { return tokio::time::sleep(duration).await };
    let skipped = || Duration::from_millis(time::shift().unwrap_or(shift).abs_diff(shift));
    let started = Instant::now();
    while started.elapsed() + skipped() < duration {
        tokio::time::sleep(POLL).await;
    }
}

/// Returns the result of `work`, or `None` if this much time passes first.
pub async fn timeout<T>(duration: Duration, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        value = work => Some(value),
        () = sleep(duration) => None,
    }
}
