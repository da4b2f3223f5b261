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
mod log;
pub mod memories;
pub mod messages;
mod migrate;
pub mod past;
mod precedence;
pub mod projects;
pub mod queue;
mod readers;
pub mod rules;
pub mod sessions;
mod sql;
pub mod story;
pub mod team;
pub mod timeline;
mod transaction;
pub mod turns;

use std::sync::Arc;
use std::time::Duration;

use ctxmgr_core::api::Counts;
use ctxmgr_core::{Home, recovery};
use tokio::sync::Mutex;

use crate::fault::Result;
use log::Log;
use precedence::Precedence;
pub use readers::Lane;
use readers::{Reader, Readers};
pub use sql::Db;
use transaction::Writer;
pub use transaction::{Durability, Stale, Tx};

/// How long the daemon waits for a lock that another program holds.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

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

pub struct Store {
    pub precedence: Precedence,
    writer: Arc<Mutex<Writer>>,
    readers: Readers,
    log: Log,
}

impl Store {
    pub fn open(home: &Home) -> Result<Self> {
        if recovery::was_emptied(home) {
            let folder = damaged::set_aside(home)?;
            tracing::error!("the database was empty; it was set aside in {}", folder.display());
        }
        let mut writer = match migrate::open(home, migrate::MIGRATIONS) {
            // Capture goes on in a new one, and the user is told until they have restored.
            Err(fault) if fault.is_damage() => {
                let folder = damaged::set_aside(home)?;
                tracing::error!("{}; it was set aside in {}", fault.0.message, folder.display());
                migrate::open(home, migrate::MIGRATIONS)?
            }
            opened => opened?,
        };
        Log::set_limits(&mut writer)?;
        writer.script("PRAGMA cache_size = -4096")?;
        Ok(Self {
            writer: Arc::new(Mutex::new(Writer::new(writer))),
            precedence: Precedence::default(),
            readers: Readers::new(home.database()),
            log: Log::default(),
        })
    }

    pub async fn read(&self) -> Result<Reader<'_>> {
        self.read_in(Lane::Brief).await
    }

    pub async fn read_in(&self, lane: Lane) -> Result<Reader<'_>> {
        self.readers.take(lane).await
    }

    pub async fn begin(&self, durability: Durability) -> Result<Tx> {
        Tx::begin(self.writer.clone().lock_owned().await, durability)
    }

    /// For one of the many short transactions of bulk work.
    pub async fn begin_in_background(&self) -> Result<Tx> {
        self.precedence.lull().await;
        let mut writer = self.writer.clone().lock_owned().await;
        if !self.log.is_long(&mut writer.db)? {
            return Tx::begin(writer, Durability::Logged);
        }
        drop(writer);
        self.restart_log().await?;
        self.begin(Durability::Logged).await
    }

    /// Waits for the transactions that have begun.
    pub async fn settle(&self) {
        drop(self.writer.lock().await);
    }

    pub async fn close(&self) -> Result<()> {
        self.readers.close_idle();
        self.wipe_log().await.map(drop)
    }
}

pub struct Totals {
    pub counts: Counts,
    pub set_aside: i64,
    pub last_event_at: Option<i64>,
}

pub fn totals(db: &mut Db) -> Result<Totals> {
    let sql =
        "SELECT (SELECT count(*) FROM projects), count(*) FILTER (WHERE id NOT GLOB 'manual-*'),
                coalesce(sum(event_count), 0), (SELECT count(*) FROM memories),
                (SELECT count(*) FROM set_aside), max(last_activity_at)
         FROM sessions";
    let (projects, sessions, events, memories, set_aside, last_event_at) = db.one(sql, [])?;
    Ok(Totals { counts: Counts { projects, sessions, events, memories }, set_aside, last_event_at })
}

/// The form in which names and titles are compared: case, spacing and composition ignored.
pub fn comparable(text: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase().nfc().collect()
}
