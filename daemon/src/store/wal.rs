//! Keeps the write-ahead log short, without making hooks wait for the disk.

use sqlx::{AssertSqlSafe, Executor};
use tokio::sync::{Mutex, Notify};

use super::sql::{Queries, params};
use super::transaction::acquire;
use super::{Db, Store};
use crate::error::Result;

/// Once bulk work has written this many pages, they are worth copying while it goes on.
const CHECKPOINT_PAGES: i64 = 1_000;
/// At this length bulk work stops to let the log start over.
const RESTART_PAGES: i64 = 6_000;
/// At this length any commit copies the log itself, and holds the writer until that is synced.
const MAX_PAGES: i64 = 8_000;
/// Writing over the file is much cheaper than cutting it and letting it grow again.
const KEPT_BYTES: i64 = 32 << 20;
const CHECKPOINT: &str = "PRAGMA wal_checkpoint(PASSIVE)";

/// The state with which checkpoints are scheduled.
#[derive(Default)]
pub(super) struct Wal {
    copying: Mutex<()>,
    grown: Notify,
    /// This is notified after each commit.
    pub written: Notify,
}

impl Wal {
    /// Sets the log's size limits on the writer's connection.
    pub async fn set_limits(writer: &mut Db) -> Result<()> {
        let sql = format!(
            "PRAGMA journal_size_limit = {KEPT_BYTES}; PRAGMA wal_autocheckpoint = {MAX_PAGES}"
        );
        Ok(writer.execute(AssertSqlSafe(sql)).await.map(drop)?)
    }

    /// Returns whether bulk work should [restart the log](Store::restart_log) before it goes on.
    pub async fn is_long(&self, writer: &mut Db) -> Result<bool> {
        let (_, pages, copied): (bool, i64, i64) =
            writer.first("PRAGMA wal_checkpoint(NOOP)", params![]).await?.unwrap_or_default();
        if pages - copied >= CHECKPOINT_PAGES {
            self.grown.notify_one();
        }
        Ok(pages >= RESTART_PAGES && pages > copied)
    }
}

impl Store {
    /// Returns when bulk work has written enough for a [checkpoint](Self::checkpoint).
    pub async fn log_has_grown(&self) {
        self.wal.grown.notified().await;
    }

    /// Returns when anything has been committed since the last call.
    pub async fn log_was_written(&self) {
        self.wal.written.notified().await;
    }

    /// Copies the log into the database without holding up the writer.
    pub async fn checkpoint(&self) -> Result<()> {
        let _guard = self.wal.copying.lock().await;
        self.read().await?.script(CHECKPOINT).await
    }

    /// Copies all of the log, which lets it start over. Hooks keep adding to it, so the last few
    /// pages have to be copied with the writer held.
    pub(super) async fn restart_log(&self) -> Result<()> {
        let _guard = self.wal.copying.lock().await;
        self.read().await?.script(CHECKPOINT).await?;
        self.priority.wait_for_idle().await;
        acquire(&self.writer).await?.script(CHECKPOINT).await
    }

    /// Empties the log, and with it the last copy of what was deleted. Returns false if a reader
    /// prevented that.
    pub async fn wipe_log(&self) -> Result<bool> {
        // SQLite waits for readers, but gives up at once if a checkpoint of ours is running.
        let _guard = self.wal.copying.lock().await;
        let sql = "PRAGMA wal_checkpoint(TRUNCATE)";
        let busy: bool = acquire(&self.writer).await?.value(sql, params![]).await?;
        Ok(!busy)
    }
}

#[cfg(test)]
mod tests {
    use ctxmgr_core::Home;

    use super::*;

    #[tokio::test]
    async fn bulk_work_starts_the_log_over_before_a_commit_would_have_to() -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let store = Store::open(&home).await?;
        for _ in 0..40 {
            let mut tx = store.begin_in_background().await?;
            tx.script("CREATE TABLE IF NOT EXISTS bulk (data)").await?;
            tx.script("INSERT INTO bulk VALUES (zeroblob(1 << 20))").await?;
            tx.commit().await?;
        }
        let pages_written: i64 = store.read().await?.value("PRAGMA page_count", params![]).await?;
        assert!(pages_written > MAX_PAGES);
        let longest = home.database().with_extension("db-wal").metadata().unwrap().len() / 4096;
        assert!(longest < RESTART_PAGES as u64 + 500, "{longest}");
        Ok(())
    }
}
