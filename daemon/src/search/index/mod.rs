//! The search index. It holds nothing that cannot be rebuilt from the memories.
//!
//! `postings` has one row for each term of each block of memories, in the format of [`layout`].
//! A memory that is new, changed or gone is noted in `unindexed` by its own transaction. Its old
//! postings then no longer count, and a search reads its terms from the text, until a [`Batch`]
//! brings the block up to date. So a write is cheap, and found at once.
//!
//! It ranks exactly as FTS5's BM25 does, which a property test checks. FTS5 itself is not used
//! because it visits each match row by row, which is about nine times slower at 100,000 memories.

mod batch;
mod document;
mod layout;
#[cfg(test)]
mod tests;
mod view;

use crate::error::Result;
use crate::store::{Db, Tx, postings};
pub use batch::Batch;
use layout::{DocumentInfo, POSTING_BYTES};
pub use view::{MAX_UNINDEXED, UnindexedCache, View};

/// Erases the terms of what was deleted or changed.
pub async fn erase_outdated(tx: &mut Tx) -> Result<()> {
    tx.changes.erased = true;
    // New stamps keep a batch that is under way from putting any back.
    postings::restamp(tx).await?;
    let mut from = 0;
    while let Some(seq) = postings::first_unindexed(tx, from).await? {
        let block = seq >> layout::SLOT_BITS;
        let mut batch = Batch::erasing(tx, block).await?;
        while batch.write_some(tx).await? {}
        from = layout::seqs(block).end;
    }
    Ok(())
}

/// Rebuilds all that is derived from the memories, and returns their number. Until the commit,
/// searches go on with the old index.
pub async fn rebuild(tx: &mut Tx) -> Result<u64> {
    let count = postings::discard_derived(tx).await?;
    while let Some(mut batch) = Batch::read(tx).await? {
        while batch.write_some(tx).await? {}
    }
    Ok(count)
}

/// Describes any damage to the index that SQLite's own check cannot see.
pub async fn problem(db: &mut Db) -> Result<Option<String>> {
    let db = &mut *crate::store::snapshot(db).await?;
    let entries = layout::entries(db).await?;
    let is_missing = |seq: &i64| !entries.get(*seq as usize).is_some_and(DocumentInfo::is_present);
    if let missing @ 1.. = postings::indexed(db).await?.into_iter().filter(is_missing).count() {
        return Ok(Some(format!("the search index lacks {missing} of the memories")));
    }
    let mut is_sound = true;
    postings::scan(db, 0..i64::MAX, |(key, list)| {
        is_sound = layout::term_of(key) == layout::ENTRIES
            || (list.len() % POSTING_BYTES == 0
                && layout::postings(&list).all(|(_, weight)| weight > 0));
        is_sound
    })
    .await?;
    Ok((!is_sound).then(|| "the search index is damaged".to_owned()))
}
