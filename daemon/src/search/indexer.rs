//! Moves new memories into the search index, in the background and many at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};

use super::SearchEngine;
use super::index::{Batch, MAX_UNINDEXED, UnindexedCache};
use crate::error::Result;
use crate::store::{Db, postings};

/// Below these a search reads the unindexed memories faster than a batch would be worth.
const FEW_MEMORIES: usize = MAX_UNINDEXED / 2;
const FEW_TERMS: usize = 100_000;
/// While memories keep arriving, a batch waits for this many.
const MIN_BATCH_MEMORIES: usize = 2_000;
const PAUSE: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(5);

/// The state that searches share with the indexing task.
#[derive(Default)]
pub struct Indexer {
    pub unindexed_cache: UnindexedCache,
    wake: Notify,
    batch_done: watch::Sender<()>,
}

impl Indexer {
    /// Tells the indexing task that memories have changed.
    pub fn wake(&self) {
        self.wake.notify_one();
    }

    /// Returns how many memories a search would miss.
    pub async fn backlog(&self, db: &mut Db) -> Result<u64> {
        Ok(postings::unindexed_count(db).await?.saturating_sub(MAX_UNINDEXED) as u64)
    }

    /// Waits until a search would miss nothing, which matters after an import. A timeout is no
    /// error.
    pub async fn catch_up(&self, db: &mut Db, timeout: Duration) -> Result<()> {
        let (mut done, give_up) =
            (self.batch_done.subscribe(), tokio::time::Instant::now() + timeout);
        while self.backlog(db).await? > 0 {
            self.wake();
            if tokio::time::timeout_at(give_up, done.changed()).await.is_err() {
                break;
            }
        }
        Ok(())
    }
}

/// Indexes memories as they arrive. It reports errors, tries again and never returns.
pub async fn run(engine: Arc<SearchEngine>) {
    loop {
        match step(&engine).await {
            Ok(true) => {}
            Ok(false) => {
                engine.indexer.wake.notified().await;
                tokio::time::sleep(PAUSE).await;
            }
            Err(error) => {
                engine.services.report(&error);
                tokio::time::sleep(RETRY).await;
            }
        }
    }
}

/// Writes one batch. Returns false if none is needed.
async fn step(engine: &SearchEngine) -> Result<bool> {
    let store = &engine.services.store;
    let mut waiting = postings::unindexed_count(&mut *store.read_for_index().await?).await?;
    if waiting < FEW_MEMORIES
        && engine.indexer.unindexed_cache.prepare(&mut *store.read_for_index().await?).await?
            < FEW_TERMS
    {
        return Ok(false);
    }
    while waiting < MIN_BATCH_MEMORIES {
        tokio::time::sleep(PAUSE).await;
        let now = postings::unindexed_count(&mut *store.read_for_index().await?).await?;
        if std::mem::replace(&mut waiting, now) >= now {
            break;
        }
    }
    let Some(mut batch) = Batch::read(&mut *store.read_for_index().await?).await? else {
        return Ok(false);
    };
    loop {
        let mut tx = engine.services.store.begin_in_background().await?;
        let has_more = batch.write_some(&mut tx).await?;
        store.commit_unpublished(&mut tx).await?;
        if !has_more {
            engine.indexer.batch_done.send_replace(());
            return Ok(true);
        }
    }
}
