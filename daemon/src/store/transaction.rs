use std::collections::HashSet;
use std::ops::{Deref, DerefMut};

use tokio::sync::OwnedMutexGuard;

use super::Db;
use crate::fault::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// Survives a crash of the daemon.
    Logged,
    /// Survives a power cut.
    Synced,
}

/// What a transaction has outdated outside the database: cached contexts and loaded vectors.
#[derive(Default)]
pub struct Stale {
    pub everything: bool,
    pub projects: HashSet<String>,
    /// The memories whose text is new or gone, with what it is now.
    pub memories: Vec<(i64, String)>,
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
    pub stale: Stale,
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
        Ok(Self { writer, stale: Stale::default() })
    }

    /// The writer stays held, so files derived from this commit are written in commit order.
    pub fn commit(&mut self) -> Result<()> {
        self.run("COMMIT", []).map(drop)
    }

    /// Undoes all that this transaction has done.
    pub fn start_over(&mut self) -> Result<()> {
        self.stale = Stale::default();
        self.script("ROLLBACK; BEGIN IMMEDIATE")
    }

    /// Starts work that [`Self::end_rehearsal`] undoes.
    pub fn begin_rehearsal(&mut self) -> Result<()> {
        self.script("SAVEPOINT rehearsal")
    }

    pub fn end_rehearsal(&mut self) -> Result<()> {
        self.stale = Stale::default();
        self.script("ROLLBACK TO rehearsal; RELEASE rehearsal")
    }

    /// Starts a step that [`Self::end_step`] keeps or undoes without affecting the others.
    pub fn begin_step(&mut self) -> Result<()> {
        self.run("SAVEPOINT step", []).map(drop)
    }

    /// The inner error is the step's own fault; the outer one fails the whole transaction.
    pub fn end_step<T>(&mut self, outcome: Result<T>) -> Result<ctxmgr_core::Result<T>> {
        match outcome {
            Err(fault) if fault.is_passing() => return Err(fault),
            Err(_) => self.script("ROLLBACK TO step; RELEASE step")?,
            Ok(_) => self.run("RELEASE step", []).map(drop)?,
        }
        Ok(outcome.map_err(|fault| fault.0))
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
