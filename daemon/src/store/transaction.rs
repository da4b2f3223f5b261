//! Write transactions, and the record of what each one changes.

use std::collections::HashSet;
use std::ops::{Deref, DerefMut};

use tokio::sync::OwnedMutexGuard;

use super::Db;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// Survives a crash of the daemon.
    Logged,
    /// Survives a power cut.
    Synced,
}

/// What a transaction has changed, as far as anything outside the database depends on it.
#[derive(Default)]
pub struct Changes {
    /// What every project's sessions are told at their start may be different.
    pub all_projects: bool,
    /// The same for these projects.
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
    /// Text was deleted that must not stay in the write-ahead log.
    pub erased: bool,
}

pub(super) struct Writer {
    pub db: Db,
    durability: Option<Durability>,
}

impl Writer {
    pub fn new(db: Db) -> Self {
        Self { db, durability: None }
    }
}

/// Exclusive use of the writer. Dropping it uncommitted rolls back.
pub struct Tx {
    writer: OwnedMutexGuard<Writer>,
    pub changes: Changes,
    memories_before_step: usize,
}

impl Tx {
    pub(super) fn begin(mut writer: OwnedMutexGuard<Writer>, wanted: Durability) -> Result<Self> {
        if writer.durability != Some(wanted) {
            writer.db.script(match wanted {
                Durability::Logged => "PRAGMA synchronous = NORMAL",
                Durability::Synced => "PRAGMA synchronous = FULL",
            })?;
            writer.durability = Some(wanted);
        }
        writer.db.run("BEGIN IMMEDIATE", [])?;
        Ok(Self { writer, changes: Changes::default(), memories_before_step: 0 })
    }

    /// The writer stays held, so files derived from this commit are written in commit order.
    pub fn commit(&mut self) -> Result<()> {
        self.run("COMMIT", []).map(drop)
    }

    /// Starts a step that [`Self::end_step`] keeps or undoes without affecting the others.
    pub fn begin_step(&mut self) -> Result<()> {
        self.memories_before_step = self.changes.memories.len();
        self.run("SAVEPOINT step", []).map(drop)
    }

    /// The inner error is the step's own; the outer one fails the whole transaction.
    pub fn end_step<T>(&mut self, outcome: Result<T>) -> Result<Result<T>> {
        match outcome {
            Err(fault) if fault.is_passing() => return Err(fault),
            Err(_) => {
                self.changes.memories.truncate(self.memories_before_step);
                self.script("ROLLBACK TO step; RELEASE step")?;
            }
            Ok(_) => self.run("RELEASE step", []).map(drop)?,
        }
        Ok(outcome)
    }
}

impl Deref for Tx {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.writer.db
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Db {
        &mut self.writer.db
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        // After some errors SQLite has rolled back by itself.
        if self.is_in_transaction() {
            let _ = self.run("ROLLBACK", []);
        }
    }
}
