//! Remembers answers that took git to find, and finds them without holding up a hook.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout_at};

use crate::system::git::Failure;
use crate::system::lock;

const MAX_ANSWERS: usize = 4096;
/// A question on which git has failed is asked again after this time.
const RETRY_AFTER: Duration = Duration::from_secs(60);
static WORKERS: Semaphore = Semaphore::const_new(2);

/// A cache of answers that are found in the background, each only once.
pub struct Memo<T>(LazyLock<Mutex<HashMap<u64, watch::Receiver<Option<T>>>>>);

impl<T: Clone + Send + Sync + 'static> Memo<T> {
    /// Makes an empty cache, for use in a `static`.
    pub const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    /// Returns the answer to `question`, which holds all that the answer depends on. Returns `None`
    /// if git has failed, or if there is no answer by the deadline, in which case the work goes on
    /// for the next caller.
    pub async fn get<F: Future<Output = Result<T, Failure>> + Send + 'static>(
        &'static self,
        question: impl Hash,
        deadline: Instant,
        find: impl FnOnce() -> F,
    ) -> Option<T> {
        let mut hasher = DefaultHasher::new();
        question.hash(&mut hasher);
        let key = hasher.finish();
        let mut answer = {
            let mut answers = lock(&self.0);
            if answers.len() >= MAX_ANSWERS {
                answers.clear();
            }
            let start = || {
                let ((sender, receiver), work) = (watch::channel(None), find());
                tokio::spawn(async move {
                    let worker = WORKERS.acquire().await;
                    let answer = work.await.ok();
                    let has_failed = answer.is_none();
                    sender.send_replace(answer);
                    drop((worker, sender));
                    if has_failed {
                        tokio::time::sleep(RETRY_AFTER).await;
                        lock(&self.0).remove(&key);
                    }
                });
                receiver
            };
            answers.entry(key).or_insert_with(start).clone()
        };
        if answer.borrow().is_none() {
            let _ = timeout_at(deadline, answer.changed()).await;
        }
        answer.borrow().clone()
    }
}
