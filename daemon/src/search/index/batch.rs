//! Brings one block's postings up to date, in steps short enough for a hook to wait behind one.
//!
//! Its memories stay in `unindexed` until the last step, so a crash between steps loses nothing.

use std::collections::BTreeMap;

use super::document::Analyzer;
use super::layout::{self, DocumentInfo, ENTRIES, SLOT_BITS, SLOTS, TERM_BITS, Term};
use crate::error::Result;
use crate::store::{Db, postings};

/// Bounds the memory that a batch takes, at eight bytes each.
const MAX_POSTINGS: usize = 300_000;
const STEP_ROWS: usize = 400;
const STEP_BYTES: usize = 96 << 10;
const END: Term = 1 << TERM_BITS;

/// An update of one block's postings, which is written step by step.
pub struct Batch {
    block: i64,
    /// For each slot, whether the memory's old postings are to be removed.
    removed: Vec<bool>,
    /// For each slot, the stamp that the memory had when it was read, and its new [`DocumentInfo`].
    added: Vec<Option<(i64, DocumentInfo)>>,
    /// The new postings, sorted. Each is packed as `term << 21 | slot << 8 | weight`.
    postings: Vec<u64>,
    /// The terms before this one are written.
    next: Term,
}

fn unpack(packed: u64) -> (Term, usize, u8) {
    (packed >> (SLOT_BITS + 8), (packed >> 8) as usize % SLOTS, packed as u8)
}

impl Batch {
    fn empty(block: i64) -> Self {
        let (removed, added) = (vec![false; SLOTS], vec![None; SLOTS]);
        Self { block, removed, added, postings: Vec::new(), next: ENTRIES + 1 }
    }

    async fn unindexed(&self, db: &mut Db) -> Result<Vec<(i64, i64)>> {
        postings::unindexed(db, layout::seqs(self.block), SLOTS).await
    }

    /// Reads the oldest unindexed memories of a block, or returns `None` if all are indexed. This
    /// is the slow part, and needs no writer.
    pub async fn read(db: &mut Db) -> Result<Option<Self>> {
        let Some(oldest) = postings::first_unindexed(db, 0).await? else { return Ok(None) };
        let mut batch = Self::empty(oldest >> SLOT_BITS);
        // The stamps are read first, so a text that changes meanwhile is not taken for current.
        let stamps: BTreeMap<i64, i64> = batch.unindexed(db).await?.into_iter().collect();
        let seqs: Vec<i64> = stamps.keys().copied().collect();
        Analyzer::default()
            .read(db, &seqs, |seq, document| {
                let slot = seq as usize % SLOTS;
                (batch.removed[slot], batch.added[slot]) =
                    (true, Some((stamps[&seq], document.info)));
                let packed = |(term, weight): (Term, u8)| {
                    (term << SLOT_BITS | slot as u64) << 8 | u64::from(weight)
                };
                batch.postings.extend(document.terms().map(packed));
                batch.postings.len() < MAX_POSTINGS
            })
            .await?;
        batch.postings.sort_unstable();
        Ok(Some(batch))
    }

    /// Makes a batch that removes a block's outdated postings and adds none.
    pub(super) async fn erasing(db: &mut Db, block: i64) -> Result<Self> {
        let mut batch = Self::empty(block);
        for (seq, _) in batch.unindexed(db).await? {
            batch.removed[seq as usize % SLOTS] = true;
        }
        Ok(batch)
    }

    /// Writes one step, within the caller's transaction. Returns false after the last step.
    pub async fn write_some(&mut self, db: &mut Db) -> Result<bool> {
        self.drop_changed(db).await?;
        if self.next == END {
            return self.finish(db).await.map(|()| false);
        }
        let first = self.postings.partition_point(|packed| unpack(*packed).0 < self.next);
        let new =
            self.postings[first..].chunk_by(|a, b| unpack(*a).0 == unpack(*b).0).nth(STEP_ROWS);
        let mut until = new.map_or(END, |same| unpack(same[0]).0);
        // Each list as it is to be, and whether that is a change.
        let (mut lists, mut bytes) = (BTreeMap::<Term, (Vec<u8>, bool)>::new(), 0);
        let keys = layout::key(self.block, self.next)..layout::key(self.block, until);
        postings::scan(db, keys, |(key, old)| {
            let term = layout::term_of(key);
            if lists.len() >= 4 * STEP_ROWS || bytes >= STEP_BYTES {
                until = term;
                return false;
            }
            let mut kept = Vec::with_capacity(old.len());
            (layout::postings(&old).filter(|(slot, _)| !self.removed[*slot]))
                .for_each(|(slot, weight)| layout::push_posting(&mut kept, slot, weight));
            bytes += old.len();
            let has_changed = kept.len() != old.len();
            lists.insert(term, (kept, has_changed));
            true
        })
        .await?;
        let new = self.postings[first..].iter().copied().map(unpack);
        for (term, slot, weight) in new.take_while(|(term, ..)| *term < until) {
            if self.added[slot].is_some() {
                let (list, has_changed) = lists.entry(term).or_default();
                layout::push_posting(list, slot, weight);
                *has_changed = true;
            }
        }
        let changed = lists.into_iter().filter(|(_, (_, has_changed))| *has_changed);
        let changed =
            changed.map(|(term, (list, _))| (layout::key(self.block, term), list)).collect();
        postings::save(db, changed).await?;
        self.next = until;
        Ok(true)
    }

    /// Leaves each memory that has changed since it was read for another batch.
    async fn drop_changed(&mut self, db: &mut Db) -> Result<()> {
        let is_added = |added: &Option<(i64, DocumentInfo)>| added.is_some();
        let Some(last) = self.added.iter().rposition(is_added) else { return Ok(()) };
        let first = self.block << SLOT_BITS;
        let mut current = vec![None; SLOTS];
        for (seq, stamp) in postings::unindexed(db, first..first + last as i64 + 1, SLOTS).await? {
            let slot = seq as usize % SLOTS;
            current[slot] = self.added[slot].filter(|(old_stamp, _)| *old_stamp == stamp);
        }
        self.added = current;
        Ok(())
    }

    async fn finish(&self, db: &mut Db) -> Result<()> {
        let key = layout::key(self.block, ENTRIES);
        let (_, list) = postings::lists(db, &[key]).await?.pop().unwrap_or_default();
        let (mut entries, mut indexed) = (list.as_chunks().0.to_vec(), Vec::new());
        entries.resize(SLOTS, DocumentInfo::default().0);
        for slot in (0..SLOTS).filter(|slot| self.removed[*slot]) {
            entries[slot] = self.added[slot].unwrap_or_default().1.0;
            indexed.extend(self.added[slot].map(|_| (self.block << SLOT_BITS) + slot as i64));
        }
        postings::mark_indexed(db, &indexed).await?;
        let used = entries.iter().rposition(|info| DocumentInfo(*info).is_present());
        entries.truncate(used.map_or(0, |last| last + 1));
        postings::save(db, vec![(key, entries.into_flattened())]).await
    }
}
