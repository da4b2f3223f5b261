//! Moves new memories into the search index, in the background and many at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};

use crate::app::App;
use crate::fault::Result;
use crate::store::index::{self, Batch, Fresh, MOST_FRESH};
use crate::store::{Db, Lane};

/// Below these a search reads the unindexed memories faster than a batch would be worth.
const FEW_MEMORIES: usize = MOST_FRESH / 2;
const FEW_TERMS: usize = 100_000;
/// While memories pour in, a batch waits for this many.
const WORTHWHILE: usize = 2_000;
const PAUSE: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Indexing {
    pub fresh: Fresh,
    wake: Notify,
    batch_done: watch::Sender<()>,
}

impl Indexing {
    pub fn wake(&self) {
        self.wake.notify_one();
    }

    /// How many memories a search would miss.
    pub fn backlog(&self, db: &mut Db) -> Result<u64> {
        Ok(index::unindexed_count(db)?.saturating_sub(MOST_FRESH) as u64)
    }

    /// Waits until a search would miss nothing, as after an import.
    pub async fn catch_up(&self, db: &mut Db, patience: Duration) -> Result<()> {
        let (mut done, give_up) =
            (self.batch_done.subscribe(), tokio::time::Instant::now() + patience);
        while self.backlog(db)? > 0 {
            self.wake();
            if tokio::time::timeout_at(give_up, done.changed()).await.is_err() {
                break;
            }
        }
        Ok(())
    }
}

pub async fn run(app: Arc<App>) {
    loop {
        match step(&app).await {
            Ok(true) => {}
            Ok(false) => {
                app.indexing.wake.notified().await;
                tokio::time::sleep(PAUSE).await;
            }
            Err(fault) => {
                app.report(&fault);
                tokio::time::sleep(RETRY).await;
            }
        }
    }
}

/// False when there is nothing to do.
async fn step(app: &App) -> Result<bool> {
    let read = async || app.store.read_in(Lane::Indexer).await;
    let count = async || index::unindexed_count(&mut *read().await?);
    let mut waiting = count().await?;
    if waiting < FEW_MEMORIES && app.indexing.fresh.prepare(&mut *read().await?)? < FEW_TERMS {
        return Ok(false);
    }
    while waiting < WORTHWHILE {
        tokio::time::sleep(PAUSE).await;
        if std::mem::replace(&mut waiting, count().await?) >= waiting {
            break;
        }
    }
    let Some(mut batch) = Batch::read(&mut *read().await?)? else { return Ok(false) };
    loop {
        let mut tx = app.store.begin_in_background().await?;
        let has_more = batch.write_some(&mut tx)?;
        tx.commit()?;
        if !has_more {
            app.committed.notify_one();
            app.indexing.batch_done.send_replace(());
            return Ok(true);
        }
    }
}
