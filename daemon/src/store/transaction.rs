//! Write transactions, and the record of what each one changes.

use std::collections::HashSet;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Mutex, OwnedMappedMutexGuard, OwnedMutexGuard};

use super::Db;
use super::journal::Journal;
use super::sql::{Queries, params};
use crate::error::{DaemonError, Result};

/// Which failures a commit must survive.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// The commit survives a crash of the daemon.
    Logged,
    /// The commit survives a power cut.
    Synced,
}

/// What a transaction has changed, as far as anything outside the database depends on it.
#[derive(Default)]
pub struct Changes {
    /// What any session is told at its start, or whether it is dismissed, may be different.
    pub all_projects: bool,
    /// What these projects' sessions are told at their start may be different.
    pub projects: HashSet<String>,
    /// The memories whose text is new or gone, with what it is now.
    pub memories: Vec<(i64, String)>,
    /// The sessions whose model has lost its context.
    pub compacted: Vec<i64>,
    /// There is new mail, or an agent's state has changed in a way that bears on waking it.
    pub mail: bool,
    /// A transcript has lines that are to be read.
    pub transcripts: bool,
    /// A turn waits for the learning model.
    pub learning: bool,
    /// A session has turns to be read for conclusions.
    pub conclusions: bool,
    /// The memories that somebody has just saved or edited.
    pub saved: Vec<i64>,
    /// Saved knowledge has changed, and is due for a backup.
    pub knowledge: bool,
    /// Text was deleted that must not stay in the write-ahead log.
    pub erased: bool,
}

/// The one connection that writes, or `None` once it is closed.
pub(super) type Writer = Arc<Mutex<Option<Db>>>;

/// Waits for the writer, and fails if the store is closed.
pub(super) async fn acquire(writer: &Writer) -> Result<OwnedMappedMutexGuard<Option<Db>, Db>> {
    let guard = OwnedMutexGuard::try_map(writer.clone().lock_owned().await, Option::as_mut);
    Ok(guard.map_err(|_| sqlx::Error::PoolClosed)?)
}

/// Exclusive use of the writer. Dropping it uncommitted rolls back.
///
/// sqlx's own transactions are not used: they give the connection away at the commit, and lose
/// count when SQLite has rolled back by itself, as it does on a full disk.
pub struct Tx {
    /// This is `None` only while the transaction is being dropped.
    writer: Option<OwnedMappedMutexGuard<Option<Db>, Db>>,
    is_open: bool,
    pub changes: Changes,
    /// An agent has asked for what is being written, so it must not weaken a rule.
    pub is_for_agent: bool,
    /// Present while changes of memories are noted for an undo.
    pub journal: Option<Journal>,
    pub(super) began: Instant,
    memories_before_step: usize,
}

impl Tx {
    pub(super) async fn begin(
        writer: OwnedMappedMutexGuard<Option<Db>, Db>,
        durability: Durability,
    ) -> Result<Self> {
        let (writer, changes) = (Some(writer), Changes::default());
        let mut tx = Self {
            writer,
            is_open: true,
            changes,
            is_for_agent: false,
            journal: None,
            began: Instant::now(),
            memories_before_step: 0,
        };
        let begin = match durability {
            Durability::Logged => "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
            Durability::Synced => "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
        };
        tx.script(begin).await.map(|()| tx)
    }

    /// Commits without publishing anything. The writer stays held.
    pub async fn commit(&mut self) -> Result<()> {
        self.run("COMMIT", params![]).await?;
        self.is_open = false;
        Ok(())
    }

    /// Starts a step that [`Self::end_step`] keeps or undoes without affecting the others.
    pub async fn begin_step(&mut self) -> Result<()> {
        self.memories_before_step = self.changes.memories.len();
        self.run("SAVEPOINT step", params![]).await.map(drop)
    }

    /// Keeps the step if `outcome` is a success, and undoes it otherwise. The inner error is the
    /// step's own. The outer one is a storage failure, which fails the whole transaction.
    pub async fn end_step<T>(&mut self, outcome: Result<T>) -> Result<Result<T>> {
        self.journal = None;
        match outcome {
            Err(error) if error.is_transient() => return Err(error),
            Err(_) => {
                self.changes.memories.truncate(self.memories_before_step);
                self.script("ROLLBACK TO step; RELEASE step").await?;
            }
            Ok(_) => self.run("RELEASE step", params![]).await.map(drop)?,
        }
        Ok(outcome)
    }
}

impl Deref for Tx {
    type Target = Db;

    fn deref(&self) -> &Db {
        self.writer.as_ref().expect("it is held until drop")
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Db {
        self.writer.as_mut().expect("it is held until drop")
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        let Some(mut writer) = self.writer.take().filter(|_| self.is_open) else { return };
        // The task keeps the writer until it is done.
        tokio::spawn(async move {
            // After some errors SQLite has rolled back by itself.
            if let Err(DaemonError(error)) = writer.script("ROLLBACK").await
                && !error.message.contains("no transaction is active")
            {
                tracing::error!("cannot roll back: {}", error.message);
            }
        });
    }
}
