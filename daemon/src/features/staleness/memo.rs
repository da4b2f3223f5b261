//! Remembers answers that took git to find, and finds them without holding up a hook.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{LazyLock, Mutex};

use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout_at};

use crate::system::lock;

const MAX_ANSWERS: usize = 4096;
static WORKERS: Semaphore = Semaphore::const_new(2);

/// A cache of answers that are found in the background, each only once.
pub struct Memo<T>(LazyLock<Mutex<HashMap<u64, watch::Receiver<Option<T>>>>>);

impl<T: Clone + Send + Sync + 'static> Memo<T> {
    /// Makes an empty cache, for use in a `static`.
    pub const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    /// Returns the answer to `question`, which holds all that the answer depends on. Returns `None`
    /// if there is none by the deadline; the work then goes on for the next caller.
    pub async fn get<F: Future<Output = T> + Send + 'static>(
        &self,
        question: impl Hash,
        deadline: Instant,
        find: impl FnOnce() -> F,
    ) -> Option<T> {
        let mut hasher = DefaultHasher::new();
        question.hash(&mut hasher);
        let mut answer = {
            let mut answers = lock(&self.0);
            if answers.len() >= MAX_ANSWERS {
                answers.clear();
            }
            let start = || {
                let ((sender, receiver), work) = (watch::channel(None), find());
                tokio::spawn(async move {
                    let _guard = WORKERS.acquire().await;
                    sender.send_replace(Some(work.await));
                });
                receiver
            };
            answers.entry(hasher.finish()).or_insert_with(start).clone()
        };
        if answer.borrow().is_none() {
            let _ = timeout_at(deadline, answer.changed()).await;
        }
        answer.borrow().clone()
    }
}
