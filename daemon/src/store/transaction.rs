use std::collections::HashSet;
use std::ops::{Deref, DerefMut};

use sqlx::Executor;
use tokio::sync::OwnedMutexGuard;

use super::Db;
use crate::fault::Result;

#[derive(Clone, Copy)]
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

/// Exclusive use of the writer. Dropping it uncommitted rolls back.
pub struct Tx {
    writer: Option<OwnedMutexGuard<Db>>,
    open: bool,
    pub stale: Stale,
}

impl Tx {
    /// With `None`, the writer keeps the durability that it has.
    pub(super) async fn begin(
        writer: OwnedMutexGuard<Db>,
        durability: Option<Durability>,
    ) -> Result<Self> {
        let mut tx = Self { writer: Some(writer), open: true, stale: Stale::default() };
        tx.run(match durability {
            None => "BEGIN IMMEDIATE",
            Some(Durability::Logged) => "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
            Some(Durability::Synced) => "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
        })
        .await?;
        Ok(tx)
    }

    async fn run(&mut self, sql: &'static str) -> Result<()> {
        (&mut **self).execute(sql).await?;
        Ok(())
    }

    /// The writer stays held, so files derived from this commit are written in commit order.
    pub async fn commit(&mut self) -> Result<()> {
        self.run("COMMIT").await?;
        self.open = false;
        Ok(())
    }

    /// Starts work that [`Self::end_rehearsal`] undoes.
    pub async fn begin_rehearsal(&mut self) -> Result<()> {
        self.run("SAVEPOINT rehearsal").await
    }

    pub async fn end_rehearsal(&mut self) -> Result<()> {
        self.stale = Stale::default();
        self.run("ROLLBACK TO rehearsal; RELEASE rehearsal").await
    }

    /// Starts a step that [`Self::end_step`] keeps or undoes without affecting the others.
    pub async fn begin_step(&mut self) -> Result<()> {
        self.run("SAVEPOINT step").await
    }

    /// The inner error is the step's own fault; the outer one fails the whole transaction.
    pub async fn end_step<T>(&mut self, outcome: Result<T>) -> Result<ctxmgr_core::Result<T>> {
        match outcome {
            Err(fault) if fault.is_passing() => return Err(fault),
            Err(_) => self.run("ROLLBACK TO step; RELEASE step").await?,
            Ok(_) => self.run("RELEASE step").await?,
        }
        Ok(outcome.map_err(|fault| fault.0))
    }
}

impl Deref for Tx {
    type Target = Db;

    fn deref(&self) -> &Db {
        self.writer.as_ref().expect("the writer is held until drop")
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Db {
        self.writer.as_mut().expect("the writer is held until drop")
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        if let Some(mut writer) = self.writer.take().filter(|_| self.open) {
            // This fails only when SQLite has rolled back by itself.
            tokio::spawn(async move { drop((&mut *writer).execute("ROLLBACK").await) });
        }
    }
}
