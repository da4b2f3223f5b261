//! The search index. It holds nothing that cannot be rebuilt from the memories.
//!
//! `postings` has one row for each term of each block of memories, in the format of [`layout`].
//! A memory that is new, changed or gone is noted in `unindexed` by its own transaction. Its old
//! postings then no longer count, and a search reads its terms from the text, until a [`Batch`]
//! brings the block up to date. So a write is cheap, and found at once.

mod batch;
mod document;
mod filter;
mod layout;
#[cfg(test)]
mod tests;
mod view;

pub use batch::Batch;
pub use filter::Filter;
pub use view::{Fresh, MOST_FRESH, View};

use super::{Db, Tx, embeddings, memories};
use crate::fault::Result;
use layout::{Entry, POSTING_BYTES};

pub fn unindexed_count(db: &mut Db) -> Result<usize> {
    db.one::<u64>("SELECT count(*) FROM unindexed", []).map(|count| count as usize)
}

/// Erases the terms of what was deleted or changed.
pub fn erase_outdated(tx: &mut Tx) -> Result<()> {
    // New stamps keep a batch that is under way from putting any back.
    tx.run("UPDATE unindexed SET stamp = random()", [])?;
    let sql = "SELECT DISTINCT memory >> ? FROM unindexed";
    for block in tx.all(sql, [layout::SLOT_BITS])? {
        let mut batch = Batch::erasing(tx, block)?;
        while batch.write_some(tx)? {}
    }
    Ok(())
}

/// Has everything that is derived from the memories made anew, and counts them.
pub fn rebuild(tx: &mut Tx) -> Result<u64> {
    tx.script(
        "REINDEX;
         DELETE FROM postings;
         DELETE FROM unindexed; INSERT INTO unindexed SELECT seq, random() FROM memories;
         DELETE FROM cues; INSERT OR IGNORE INTO cues SELECT cue, memory FROM derived_cues;
         DELETE FROM labels; INSERT OR IGNORE INTO labels SELECT * FROM derived_labels;
         DELETE FROM embeddings;",
    )?;
    let (mut after, mut count) = (0, 0);
    while let rows @ [.., last] = &memories::page(tx, None, after)?[..] {
        (after, count) = (last.seq, count + rows.len() as u64);
        for row in rows {
            embeddings::request(tx, row.seq, &row.memory)?;
        }
    }
    Ok(count)
}

/// What SQLite's own check cannot see.
pub(super) fn problem(db: &mut Db) -> Result<Option<String>> {
    db.snapshot(|db| {
        let entries = layout::entries(db)?;
        let sql = "SELECT seq FROM memories WHERE seq NOT IN (SELECT memory FROM unindexed)";
        let is_missing = |seq: &i64| !entries.get(*seq as usize).is_some_and(Entry::is_present);
        if let missing @ 1.. = db.all(sql, [])?.into_iter().filter(is_missing).count() {
            return Ok(Some(format!("the search index lacks {missing} of the memories")));
        }
        let mut is_sound = true;
        db.each("SELECT key, list FROM postings", [], |row| {
            let list = layout::list(row)?;
            is_sound = layout::term_of(row.get(0)?) == layout::ENTRIES
                || (list.len() % POSTING_BYTES == 0
                    && layout::postings(list).all(|(_, weight)| weight > 0));
            Ok(is_sound)
        })?;
        Ok((!is_sound).then(|| "the search index is damaged".to_owned()))
    })
}
