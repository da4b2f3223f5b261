//! Gives the space of deleted records back to the file system.

use super::sql::{Queries, params};
use super::transaction::acquire;
use super::{Db, Store};
use crate::error::Result;

/// Less free space than this is not worth rewriting a file for.
const LITTLE_BYTES: i64 = 1 << 20;

/// Rewrites a database once a quarter of it is free, which costs at most three times what was
/// deleted. A smaller share is left for new records.
pub async fn vacuum_if_sparse(db: &mut Db) -> Result<()> {
    let sql = "SELECT freelist_count * 4 >= page_count AND freelist_count * page_size >= ?
               FROM pragma_freelist_count, pragma_page_count, pragma_page_size";
    if db.value(sql, params![LITTLE_BYTES]).await? { vacuum(db).await } else { Ok(()) }
}

/// Rewrites a database without its free space. No transaction may be open on the connection.
async fn vacuum(db: &mut Db) -> Result<()> {
    // The temporary copy is as large as all that stays, which may be too much for memory.
    let rewritten = db.script("PRAGMA temp_store = FILE; VACUUM").await;
    db.script("PRAGMA temp_store = MEMORY").await.and(rewritten)
}

impl Store {
    /// Rewrites the database without its free space, holding the writer meanwhile. The file shrinks
    /// when the log is next [emptied](Self::wipe_log).
    pub async fn vacuum(&self) -> Result<()> {
        vacuum(&mut *acquire(&self.writer).await?).await
    }

    /// Works like [`Self::vacuum`] if much of the file is free.
    pub async fn vacuum_if_sparse(&self) -> Result<()> {
        vacuum_if_sparse(&mut *acquire(&self.writer).await?).await
    }
}
