//! The connections that only read, opened when needed.

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use tokio::sync::{Semaphore, SemaphorePermit};

use super::sql::Access;
use super::{Db, LOCK_PATIENCE};
use crate::fault::Result;

/// Enough that a few slow searches leave some for the hooks.
const MOST_OPEN: usize = 8;
const MOST_IDLE: usize = 3;

pub struct Readers {
    file: PathBuf,
    idle: Mutex<Vec<Db>>,
    slots: Semaphore,
}

/// Goes back to the others when dropped.
pub struct Reader<'a> {
    db: Option<Db>,
    readers: &'a Readers,
    _slot: SemaphorePermit<'a>,
}

impl Readers {
    pub fn new(file: PathBuf) -> Self {
        Self { file, idle: Mutex::default(), slots: Semaphore::new(MOST_OPEN) }
    }

    fn idle(&self) -> impl DerefMut<Target = Vec<Db>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn take(&self) -> Result<Reader<'_>> {
        let slot = self.slots.acquire().await.map_err(ctxmgr_core::Error::internal)?;
        let idle = self.idle().pop();
        Ok(Reader { db: Some(idle.map_or_else(|| self.open(), Ok)?), readers: self, _slot: slot })
    }

    fn open(&self) -> Result<Db> {
        // Not read-only, since checkpoints run on these too.
        let mut db = Db::open(&self.file, Access::Write, LOCK_PATIENCE)?;
        // Every commit empties a reader's cache, so a large one would hold little of use.
        db.script("PRAGMA query_only = ON; PRAGMA cache_size = -768; PRAGMA synchronous = NORMAL")?;
        Ok(db)
    }

    pub fn close_idle(&self) {
        self.idle().clear();
    }
}

impl Deref for Reader<'_> {
    type Target = Db;

    fn deref(&self) -> &Db {
        self.db.as_ref().expect("it is held until drop")
    }
}

impl DerefMut for Reader<'_> {
    fn deref_mut(&mut self) -> &mut Db {
        self.db.as_mut().expect("it is held until drop")
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        let mut idle = self.readers.idle();
        if idle.len() < MOST_IDLE {
            // A panic may have left it in a transaction.
            idle.extend(self.db.take().filter(|db| !db.is_in_transaction()));
        }
    }
}
