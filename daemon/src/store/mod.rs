//! The database. No SQL is written outside this module.

pub mod activity;
pub mod agents;
pub mod alerts;
pub mod browse;
pub mod cues;
pub mod damaged;
pub mod deliveries;
pub mod embeddings;
pub mod erase;
pub mod events;
pub mod files;
pub mod fixes;
pub mod foreign;
pub mod index;
pub mod injections;
pub mod instructions;
pub mod learning;
pub mod memories;
pub mod messages;
mod migrate;
pub mod past;
pub mod projects;
pub mod queue;
pub mod rules;
pub mod sessions;
pub mod team;
pub mod timeline;
mod transaction;
pub mod turns;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ctxmgr_core::api::Counts;
use ctxmgr_core::{Home, recovery};
use sqlx::pool::PoolConnection;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Sqlite, SqlitePool};
use tokio::sync::Mutex;

use crate::fault::Result;
pub use transaction::{Durability, Stale, Tx};

pub type Db = sqlx::SqliteConnection;

/// Which projects a read may see.
#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    Everything,
    /// One project and the global memories; with `None`, those alone.
    Project(Option<String>),
}

impl Reach {
    /// For `?1` and `?2` in a query that filters with [`within_reach`].
    fn binds(&self) -> (bool, Option<&str>) {
        match self {
            Self::Everything => (true, None),
            Self::Project(id) => (false, id.as_deref()),
        }
    }
}

/// The one project filter of every read of `memories m`.
macro_rules! within_reach {
    () => {
        "(?1 OR m.project_id = ?2 OR m.global)"
    };
}
use within_reach;

/// A filter on history, where words are matched as they are written, in any letter case.
pub struct Wanted<'a> {
    pub reach: &'a Reach,
    pub session_id: Option<&'a str>,
    pub keyword: &'a str,
    pub file: Option<&'a str>,
    pub limit: u32,
}

impl Wanted<'_> {
    fn file_pattern(&self) -> Option<String> {
        self.file.map(containing)
    }

    fn word_patterns(&self) -> Vec<String> {
        self.keyword.split_whitespace().take(32).map(containing).collect()
    }
}

/// A GLOB pattern, since LIKE ignores the case of ASCII letters only.
fn containing(text: &str) -> String {
    let class = |c: char| match c {
        ']' | '^' | '-' => c.to_string(),
        _ => format!("[{c}{}{}]", c.to_lowercase(), c.to_uppercase()),
    };
    format!("*{}*", text.replace('\0', "").chars().take(500).map(class).collect::<String>())
}

/// SQLite otherwise parses and plans most queries again whenever their values are bound.
async fn keep_plans(db: &mut Db) -> sqlx::Result<()> {
    use libsqlite3_sys::{SQLITE_DBCONFIG_ENABLE_QPSG, sqlite3_db_config};
    let mut handle = db.lock_handle().await?;
    let (db, unread) = (handle.as_raw_handle().as_ptr(), std::ptr::null_mut::<i32>());
    // SAFETY: the handle is open and locked, and this option takes an int and a pointer or null.
    #[allow(unsafe_code)]
    unsafe {
        sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_QPSG, 1, unread);
    }
    Ok(())
}

pub struct Store {
    writer: Arc<Mutex<Db>>,
    /// Whether the writer may still be set to sync every commit.
    may_sync: AtomicBool,
    readers: SqlitePool,
    checkpointing: Mutex<()>,
}

impl Store {
    pub async fn open(home: &Home) -> Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(home.database())
            .busy_timeout(Duration::from_secs(2))
            .synchronous(SqliteSynchronous::Normal)
            .pragma("secure_delete", "ON")
            .pragma("temp_store", "MEMORY")
            .pragma("journal_size_limit", "1048576")
            // A backstop: `checkpoint` usually runs first, off the path of any answer.
            .pragma("wal_autocheckpoint", "8000")
            .disable_statement_logging();
        // SQLite takes an empty file for a new database, but a backup shows that there was one.
        let is_empty = home.database().metadata().is_ok_and(|file| file.len() == 0);
        if is_empty && recovery::restore_command(home).is_some() {
            let folder = damaged::set_aside(home)?;
            tracing::error!("the database was empty; it was set aside in {}", folder.display());
        }
        let mut writer = match migrate::open(home, &options, migrate::MIGRATIONS).await {
            // Capture goes on in a new one, and the user is told until they have restored.
            Err(fault) if fault.is_damage() => {
                let folder = damaged::set_aside(home)?;
                tracing::error!("{}; it was set aside in {}", fault.0.message, folder.display());
                migrate::open(home, &options, migrate::MIGRATIONS).await?
            }
            opened => opened?,
        };
        keep_plans(&mut writer).await?;
        let readers = SqlitePoolOptions::new()
            .max_connections(3)
            .idle_timeout(None)
            .max_lifetime(None)
            .test_before_acquire(false)
            .after_connect(|db, _| Box::pin(keep_plans(db)))
            // Every commit empties a reader's cache, so a large one would hold little of use.
            .connect_lazy_with(options.pragma("query_only", "ON").pragma("cache_size", "-768"));
        Ok(Self {
            writer: Arc::new(Mutex::new(writer)),
            may_sync: AtomicBool::new(true),
            readers,
            checkpointing: Mutex::default(),
        })
    }

    pub async fn read(&self) -> Result<PoolConnection<Sqlite>> {
        Ok(self.readers.acquire().await?)
    }

    pub async fn begin(&self, durability: Durability) -> Result<Tx> {
        let writer = self.writer.clone().lock_owned().await;
        let is_synced = matches!(durability, Durability::Synced);
        let may_sync = self.may_sync.fetch_or(is_synced, Ordering::Relaxed);
        let tx = Tx::begin(writer, (is_synced || may_sync).then_some(durability)).await?;
        self.may_sync.store(is_synced, Ordering::Relaxed);
        Ok(tx)
    }

    /// Waits for the transactions that have begun.
    pub async fn settle(&self) {
        drop(self.writer.lock().await);
    }

    /// Copies the write-ahead log into the database without holding up the writer.
    pub async fn checkpoint(&self) -> Result<()> {
        let _turn = self.checkpointing.lock().await;
        sqlx::query("PRAGMA wal_checkpoint(PASSIVE)").execute(&mut *self.read().await?).await?;
        Ok(())
    }

    /// Empties the write-ahead log, and with it the last copy of what was deleted.
    pub async fn wipe_log(&self) -> Result<bool> {
        // SQLite waits for readers, but gives up at once if a checkpoint of ours is running.
        let _turn = self.checkpointing.lock().await;
        let mut writer = self.writer.lock().await;
        let checkpoint = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)");
        let busy: bool = checkpoint.fetch_one(&mut *writer).await?;
        Ok(!busy)
    }

    pub async fn close(&self) -> Result<()> {
        self.readers.close().await;
        self.wipe_log().await?;
        Ok(self.writer.lock().await.clear_cached_statements().await?)
    }
}

pub struct Totals {
    pub counts: Counts,
    pub set_aside: i64,
    pub last_event_at: Option<i64>,
}

pub async fn totals(db: &mut Db) -> Result<Totals> {
    let (projects, sessions, events, memories, set_aside, last_event_at) = sqlx::query_as(
        "SELECT (SELECT count(*) FROM projects), count(*), coalesce(sum(event_count), 0),
                (SELECT count(*) FROM memories), (SELECT count(*) FROM set_aside),
                max(last_activity_at)
         FROM sessions",
    )
    .fetch_one(db)
    .await?;
    Ok(Totals { counts: Counts { projects, sessions, events, memories }, set_aside, last_event_at })
}

/// The form in which names and titles are compared: case, spacing and composition ignored.
pub fn comparable(text: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase().nfc().collect()
}
