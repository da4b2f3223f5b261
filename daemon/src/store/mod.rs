//! The database. No SQL is written outside this module.
//!
//! A row's `seq` is its integer key, and times are milliseconds since the epoch. Every query fails
//! if SQLite does, so the comments name only other failures.
//!
//! There is one writer, one reader for the indexer, and two pools of readers: one for hooks and
//! background work, and one for operations. A reader in either pool may wait for the indexer, which
//! is why the indexer has its own.
//!
//! Hooks go first. Imports, the queue, indexing and embedding take the writer between hooks, and an
//! import gives it up when one waits. An unbroken stream of hooks therefore slows an import several
//! times over. Forgetting, `reindex` and rewriting the file do keep the writer. A hook that has not
//! got it within two fifths of its wait is answered from the readers, without mail, and its shim
//! queues the event. The same happens while git is slow to describe a new repository.
//!
//! The write-ahead log is copied into the database beside the writer, and is emptied when the
//! daemon stops or something is erased.

pub mod activity;
pub mod agents;
pub mod alerts;
pub mod browse;
pub mod commits;
pub mod conclusions;
pub mod cues;
pub mod damaged;
pub mod deliveries;
mod displaced;
pub mod embeddings;
pub mod erase;
pub mod events;
pub mod files;
pub mod filter;
pub mod fixes;
pub mod foreign;
pub mod injections;
pub mod instructions;
pub mod journal;
pub mod knowledge;
pub mod learning;
pub mod memories;
pub mod messages;
mod migrate;
pub mod past;
pub mod postings;
mod priority;
pub mod projects;
pub mod pulse;
pub mod queue;
pub mod replicas;
pub mod rules;
pub mod sessions;
mod space;
pub(crate) mod sql;
pub mod steps;
pub mod story;
pub mod team;
pub mod timeline;
mod transaction;
pub mod turns;
pub mod visits;
mod wal;

use std::mem::take;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use ctxmgr_core::api::Counts;
use ctxmgr_core::{Home, recovery, time};
use futures_util::future::{BoxFuture, join_all};
use sqlx::pool::PoolConnection;
use sqlx::sqlite::SqlitePoolOptions;
use sqlx::{Sqlite, SqlitePool};
use tokio::sync::{Mutex, watch};

use crate::error::Result;
use priority::WriterPriority;
use sql::{Access, Queries, params};
pub use sql::{Db, snapshot};
pub use transaction::{Changes, Durability, Tx};
use transaction::{Writer, acquire};
use wal::Wal;

/// How long the daemon waits for a lock that another program holds.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// The number of read connections for hooks and background work.
const READERS: u32 = 4;
/// The number of read connections for operations, which may keep one while they wait for the
/// indexer, the model or git.
const LONG_READERS: u32 = 5;
/// A request waits for a reader as long as it would for the writer: until its caller gives up.
const READER_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
const READER_IDLE_TIMEOUT: Duration = Duration::from_secs(120);

/// Which projects a read may see.
#[derive(Clone, Debug, PartialEq)]
pub enum Visibility {
    Everything,
    /// The read sees one project and the global memories, or with `None` only the global ones.
    Project(Option<String>),
}

impl Visibility {
    /// Returns the values of `?1` and `?2` for a query that filters with [`is_visible`].
    pub fn binds(&self) -> (bool, Option<&str>) {
        match self {
            Self::Everything => (true, None),
            Self::Project(id) => (false, id.as_deref()),
        }
    }
}

/// The one project filter of every read of `memories m`.
macro_rules! is_visible {
    () => {
        "(?1 OR m.project_id = ?2 OR m.global)"
    };
}
use is_visible;

/// A filter on history, where words are matched as they are written, in any letter case.
pub struct HistoryFilter<'a> {
    pub visibility: &'a Visibility,
    pub session_id: Option<&'a str>,
    pub keyword: &'a str,
    pub file: Option<&'a str>,
    pub limit: u32,
}

impl HistoryFilter<'_> {
    fn file_pattern(&self) -> Option<String> {
        self.file.map(containing)
    }

    fn word_patterns(&self) -> Vec<String> {
        self.keyword.split_whitespace().take(32).map(containing).collect()
    }
}

/// Returns a GLOB pattern for any text that contains this one, in any letter case. LIKE would
/// ignore the case of ASCII letters only.
fn containing(text: &str) -> String {
    let class = |c: char| match c {
        ']' | '^' | '-' => c.to_string(),
        _ => format!("[{c}{}{}]", c.to_lowercase(), c.to_uppercase()),
    };
    format!("*{}*", text.replace('\0', "").chars().take(500).map(class).collect::<String>())
}

/// A receiver of commits. It is called while the writer is still held, and so in commit order.
pub trait Subscriber: Send + Sync {
    /// Handles a commit. `db` is the writer, with no transaction open.
    fn committed<'a>(&'a self, db: &'a mut Db, changes: Changes) -> BoxFuture<'a, ()>;
}

/// The open database, with its one writer and its readers.
pub struct Store {
    pub priority: WriterPriority,
    /// A number that changes with every published commit, and differs from an earlier daemon's.
    pub version: watch::Sender<u64>,
    subscriber: OnceLock<Weak<dyn Subscriber>>,
    writer: Writer,
    readers: SqlitePool,
    long_readers: SqlitePool,
    index_reader: SqlitePool,

    wal: Wal,
    file: displaced::OpenFile,
}

impl Store {
    /// Opens and migrates a home's database. A missing or damaged one is replaced by a new one with
    /// the knowledge of the newest backup. Fails if the file cannot be opened or its format is
    /// unusable.
    pub async fn open(home: &Home) -> Result<Self> {
        if recovery::was_emptied(home) {
            damaged::replace(home, "the database was missing or empty").await?;
        }
        let mut writer = match migrate::open(home, migrate::MIGRATIONS).await {
            // Capture goes on in a new one, and the user is told until they have restored.
            Err(error) if error.is_damage() => {
                damaged::replace(home, &error.0.message).await?;
                migrate::open(home, migrate::MIGRATIONS).await?
            }
            opened => opened?,
        };
        Wal::set_limits(&mut writer).await?;
        writer.script("PRAGMA cache_size = -4096").await?;
        // Not read-only, since checkpoints run on these too. Every commit empties a reader's cache,
        // so a large one would hold little of use.
        let reading = sql::options(&home.database(), Access::Write, LOCK_TIMEOUT)
            .pragma("query_only", "ON")
            .pragma("cache_size", "-768")
            .pragma("synchronous", "NORMAL");
        let pool = SqlitePoolOptions::new()
            .acquire_timeout(READER_TIMEOUT)
            .idle_timeout(READER_IDLE_TIMEOUT)
            .max_lifetime(None)
            .test_before_acquire(false);
        Ok(Self {
            writer: Arc::new(Mutex::new(Some(writer))),
            priority: WriterPriority::default(),
            version: watch::Sender::new(time::now() as u64 * 1000),
            subscriber: OnceLock::new(),
            readers: pool.clone().max_connections(READERS).connect_lazy_with(reading.clone()),
            index_reader: pool.clone().max_connections(1).connect_lazy_with(reading.clone()),
            long_readers: pool.max_connections(LONG_READERS).connect_lazy_with(reading),
            wal: Wal::default(),
            file: displaced::OpenFile::at(home.database())?,
        })
    }

    /// Waits for a connection for reads that take little time.
    pub async fn read(&self) -> Result<PoolConnection<Sqlite>> {
        Ok(self.readers.acquire().await?)
    }

    /// Waits for a connection that may be kept for seconds without holding up a hook.
    pub async fn read_long(&self) -> Result<PoolConnection<Sqlite>> {
        Ok(self.long_readers.acquire().await?)
    }

    /// Returns the indexer's own connection. The holders of all others may be waiting for it.
    pub async fn read_for_index(&self) -> Result<PoolConnection<Sqlite>> {
        Ok(self.index_reader.acquire().await?)
    }

    /// Waits for the writer, and begins a transaction.
    pub async fn begin(&self, durability: Durability) -> Result<Tx> {
        Tx::begin(acquire(&self.writer).await?, durability).await
    }

    /// Begins one of the many short transactions of bulk work, after letting hooks go first.
    pub async fn begin_in_background(&self) -> Result<Tx> {
        self.priority.wait_for_idle().await;
        let mut writer = acquire(&self.writer).await?;
        if !self.wal.is_long(&mut writer).await? {
            return Tx::begin(writer, Durability::Logged).await;
        }
        drop(writer);
        self.restart_log().await?;
        self.begin(Durability::Logged).await
    }

    /// Sets the one receiver of [`Changes`]. Later calls have no effect.
    pub fn subscribe(&self, subscriber: Weak<dyn Subscriber>) {
        self.subscriber.get_or_init(|| subscriber);
    }

    /// Commits, and publishes what the transaction has changed.
    pub async fn commit(&self, tx: Tx) -> Result<()> {
        self.commit_then(tx, || ()).await
    }

    /// Works like [`Self::commit`], and runs `then` before any other transaction can begin.
    pub async fn commit_then(&self, mut tx: Tx, then: impl FnOnce()) -> Result<()> {
        self.commit_unpublished(&mut tx).await?;
        then();
        self.version.send_modify(|version| *version += 1);
        let changes = take(&mut tx.changes);
        let erased = changes.erased;
        if let Some(subscriber) = self.subscriber.get().and_then(Weak::upgrade) {
            subscriber.committed(&mut tx, changes).await;
        }
        drop(tx);
        if erased && !self.wipe_log().await? {
            tracing::warn!("another program keeps erased text in the write-ahead log");
        }
        Ok(())
    }

    /// Commits background work if a hook waits for it, and returns the transaction to go on in. The
    /// cached contexts are written and the log is wiped once, at the last commit.
    pub async fn yield_to_hooks(&self, mut tx: Tx) -> Result<Tx> {
        if !self.priority.should_yield(tx.began) {
            return Ok(tx);
        }
        let Changes { all_projects, projects, erased, .. } = &mut tx.changes;
        let due = (take(all_projects), take(projects), take(erased));
        self.commit(tx).await?;
        let mut tx = self.begin_in_background().await?;
        (tx.changes.all_projects, tx.changes.projects, tx.changes.erased) = due;
        Ok(tx)
    }

    /// Commits derived data that nobody is shown. The writer is held until `tx` is dropped.
    pub async fn commit_unpublished(&self, tx: &mut Tx) -> Result<()> {
        self.check_file()?;
        if take(&mut tx.changes.knowledge) {
            knowledge::count_changes(tx, 1).await?;
        }
        tx.commit().await?;
        self.wal.written.notify_one();
        Ok(())
    }

    /// Returns whether anything holds the writer.
    pub fn is_writing(&self) -> bool {
        self.writer.try_lock().is_err()
    }

    /// Waits for the transactions that have begun.
    pub async fn wait_for_writer(&self) {
        drop(self.writer.lock().await);
    }

    /// Empties the log and closes the connections. The readers that are in use close when they end.
    pub async fn close(&self) -> Result<()> {
        let readers = join_all(
            [&self.readers, &self.long_readers, &self.index_reader].map(SqlitePool::close),
        );
        if tokio::time::timeout(LOCK_TIMEOUT, readers).await.is_err() {
            tracing::warn!("a request was still reading the database");
        }
        let wiped = self.wipe_log().await.map(drop);
        let writer = self.writer.lock().await.take().ok_or(sqlx::Error::PoolClosed)?;
        sql::close_after(wiped, writer).await
    }
}

/// The size of the database, as the status shows it.
pub struct Totals {
    pub counts: Counts,
    /// The number of queue lines that were set aside.
    pub set_aside: i64,
    pub last_event_at: Option<i64>,
}

/// Counts the projects, sessions, events and memories of the whole database.
pub async fn totals(db: &mut Db) -> Result<Totals> {
    let sql =
        "SELECT (SELECT count(*) FROM projects), count(*) FILTER (WHERE id NOT GLOB 'manual-*'),
                coalesce(sum(event_count), 0), (SELECT count(*) FROM memories),
                (SELECT count(*) FROM set_aside), max(last_activity_at)
         FROM sessions";
    let (projects, sessions, events, memories, set_aside, last_event_at) =
        db.first(sql, params![]).await?.unwrap_or_default();
    Ok(Totals { counts: Counts { projects, sessions, events, memories }, set_aside, last_event_at })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_indexer_reads_while_every_other_reader_is_in_use() -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Home::at(folder.path())).await?;
        let mut held = join_all((0..READERS).map(|_| store.read())).await;
        held.extend(join_all((0..LONG_READERS).map(|_| store.read_long())).await);
        assert!(held.iter().all(Result::is_ok));
        assert!(
            store.readers.try_acquire().is_none() && store.long_readers.try_acquire().is_none()
        );
        assert_eq!(totals(&mut *store.read_for_index().await?).await?.set_aside, 0);
        Ok(())
    }
}
