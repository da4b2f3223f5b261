//! The connections that only read, opened when needed.

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::sync::Mutex;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::sql::Access;
use super::{Db, LOCK_PATIENCE};
use crate::error::Result;
use crate::system::lock;

const MOST_SHARED: usize = 8;
/// Leaves some for the hooks, however many searches wait.
const MOST_PATIENT: usize = 5;
const MOST_IDLE: usize = 3;

/// Who reads, which decides whom they have to wait for.
#[derive(Clone, Copy)]
pub enum Lane {
    Brief,
    /// May keep its connection for seconds, while it waits for the indexer, the model or git.
    Patient,
    /// Searches keep their connections while they wait for it, so it must wait for none.
    Indexer,
}

pub struct Readers {
    file: PathBuf,
    idle: Mutex<Vec<Db>>,
    shared: Semaphore,
    patient: Semaphore,
}

/// Goes back to the others when dropped.
pub struct Reader<'a> {
    db: Option<Db>,
    readers: &'a Readers,
    _slots: [Option<SemaphorePermit<'a>>; 2],
}

impl Readers {
    pub fn new(file: PathBuf) -> Self {
        let (shared, patient) = (Semaphore::new(MOST_SHARED), Semaphore::new(MOST_PATIENT));
        Self { file, idle: Mutex::default(), shared, patient }
    }

    fn idle(&self) -> impl DerefMut<Target = Vec<Db>> {
        lock(&self.idle)
    }

    pub async fn take(&self, lane: Lane) -> Result<Reader<'_>> {
        // Neither is ever closed.
        let slots = match lane {
            Lane::Brief => [None, self.shared.acquire().await.ok()],
            Lane::Patient => [self.patient.acquire().await.ok(), self.shared.acquire().await.ok()],
            Lane::Indexer => [None, None],
        };
        let idle = self.idle().pop();
        Ok(Reader { db: Some(idle.map_or_else(|| self.open(), Ok)?), readers: self, _slots: slots })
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

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn searches_leave_connections_for_hooks_and_nobody_holds_up_the_indexer() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let readers = Readers::new(file.path().to_owned());
        let at_once = |lane| readers.take(lane).now_or_never().map(Result::unwrap);
        let all_free = |lane| (0..20).map_while(|_| at_once(lane)).collect::<Vec<_>>();
        let (searches, hooks) = (all_free(Lane::Patient), all_free(Lane::Brief));
        assert_eq!((searches.len(), hooks.len()), (5, 3));
        assert!(at_once(Lane::Indexer).is_some());
    }
}
