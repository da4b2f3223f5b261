//! SQLite is called directly, since handing each statement to another thread costs more than most
//! statements do. A task that uses the store therefore has to be allowed to block.

use std::future::poll_fn;
use std::pin::pin;

use tokio::task::{JoinHandle, block_in_place};

/// While `work` runs, the runtime's other tasks move to another thread.
pub async fn allow<T>(work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    poll_fn(|context| block_in_place(|| work.as_mut().poll(context))).await
}

pub fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    tokio::spawn(allow(work))
}
