//! Brings one block's postings up to date, in steps short enough for a hook to wait behind one.
//!
//! Its memories stay in `unindexed` until the last step, so a crash between steps loses nothing.

use std::collections::BTreeMap;

use super::document::Analyst;
use super::layout::{self, ENTRIES, Entry, SLOT_BITS, SLOTS, TERM_BITS, Term};
use crate::fault::Result;
use crate::store::Db;
use crate::store::sql::params;

/// Bounds the memory that a batch takes, at eight bytes each.
const MOST_POSTINGS: usize = 300_000;
const STEP_ROWS: usize = 400;
const STEP_BYTES: usize = 96 << 10;
const END: Term = 1 << TERM_BITS;

pub struct Batch {
    block: i64,
    /// The memories whose old postings go.
    leaving: Vec<bool>,
    /// By slot: the stamp that a memory had when it was read, and its new entry.
    arriving: Vec<Option<(i64, Entry)>>,
    /// In order, each a term above a slot above a byte of weight.
    postings: Vec<u64>,
    /// The terms before this one are written.
    next: Term,
}

fn unpack(packed: u64) -> (Term, usize, u8) {
    (packed >> (SLOT_BITS + 8), (packed >> 8) as usize % SLOTS, packed as u8)
}

/// Slots and stamps.
fn unindexed(db: &mut Db, block: i64) -> Result<Vec<(usize, i64)>> {
    let sql = "SELECT memory - ?1, stamp FROM unindexed WHERE memory >= ?1 AND memory < ?1 + ?2";
    db.all(sql, params![block << SLOT_BITS, SLOTS])
}

impl Batch {
    fn empty(block: i64) -> Self {
        let (leaving, arriving) = (vec![false; SLOTS], vec![None; SLOTS]);
        Self { block, leaving, arriving, postings: Vec::new(), next: ENTRIES + 1 }
    }

    /// Reads the oldest unindexed memories of a block. That is the slow part, and needs no writer.
    pub fn read(db: &mut Db) -> Result<Option<Self>> {
        let oldest: Option<i64> = db.one("SELECT min(memory) FROM unindexed", [])?;
        let Some(block) = oldest.map(|seq| seq >> SLOT_BITS) else { return Ok(None) };
        let (mut batch, mut analyst) = (Self::empty(block), Analyst::default());
        // The stamps are read first, so a text that changes meanwhile is not taken for current.
        for (slot, stamp) in unindexed(db, block)? {
            let document = analyst.document(db, (block << SLOT_BITS) + slot as i64)?;
            (batch.leaving[slot], batch.arriving[slot]) = (true, Some((stamp, document.entry)));
            let packed = |(term, weight): (Term, u8)| {
                (term << SLOT_BITS | slot as u64) << 8 | u64::from(weight)
            };
            batch.postings.extend(document.terms().map(packed));
            if batch.postings.len() >= MOST_POSTINGS {
                break;
            }
        }
        batch.postings.sort_unstable();
        Ok(Some(batch))
    }

    /// One that takes a block's outdated postings out and puts none in.
    pub(super) fn erasing(db: &mut Db, block: i64) -> Result<Self> {
        let mut batch = Self::empty(block);
        unindexed(db, block)?.into_iter().for_each(|(slot, _)| batch.leaving[slot] = true);
        Ok(batch)
    }

    /// One step, within a transaction. False after the last.
    pub fn write_some(&mut self, db: &mut Db) -> Result<bool> {
        self.drop_changed(db)?;
        if self.next == END {
            return self.finish(db).map(|()| false);
        }
        let first = self.postings.partition_point(|packed| unpack(*packed).0 < self.next);
        let mut new = self.postings[first..].chunk_by(|a, b| unpack(*a).0 == unpack(*b).0);
        let mut until = new.nth(STEP_ROWS).map_or(END, |same| unpack(same[0]).0);
        // Each list as it is to be, and whether that is a change.
        let (mut lists, mut bytes) = (BTreeMap::<Term, (Vec<u8>, bool)>::new(), 0);
        let sql = "SELECT key, list FROM postings WHERE key >= ? AND key < ? ORDER BY key";
        db.each(sql, [self.next, until].map(|term| layout::key(self.block, term)), |row| {
            let (term, old) = (layout::term_of(row.get(0)?), layout::list(row)?);
            if lists.len() >= 4 * STEP_ROWS || bytes >= STEP_BYTES {
                until = term;
                return Ok(false);
            }
            let mut kept = Vec::with_capacity(old.len());
            (layout::postings(old).filter(|(slot, _)| !self.leaving[*slot]))
                .for_each(|(slot, weight)| layout::push_posting(&mut kept, slot, weight));
            bytes += old.len();
            let has_changed = kept.len() != old.len();
            lists.insert(term, (kept, has_changed));
            Ok(true)
        })?;
        let new = self.postings[first..].iter().copied().map(unpack);
        for (term, slot, weight) in new.take_while(|(term, ..)| *term < until) {
            if self.arriving[slot].is_some() {
                let (list, has_changed) = lists.entry(term).or_default();
                layout::push_posting(list, slot, weight);
                *has_changed = true;
            }
        }
        for (term, (list, _)) in lists.iter().filter(|(_, (_, has_changed))| *has_changed) {
            self.put(db, *term, list)?;
        }
        self.next = until;
        Ok(true)
    }

    /// A memory that has changed since it was read is left for another batch.
    fn drop_changed(&mut self, db: &mut Db) -> Result<()> {
        let is_arriving = |arriving: &Option<(i64, Entry)>| arriving.is_some();
        let Some(last) = self.arriving.iter().rposition(is_arriving) else { return Ok(()) };
        let sql = "SELECT memory - ?1, stamp FROM unindexed WHERE memory BETWEEN ?1 AND ?1 + ?2";
        let mut current = vec![None; SLOTS];
        db.each(sql, params![self.block << SLOT_BITS, last], |row| {
            let (slot, stamp): (usize, i64) = (row.get(0)?, row.get(1)?);
            current[slot] = self.arriving[slot].filter(|(read_at, _)| *read_at == stamp);
            Ok(true)
        })?;
        self.arriving = current;
        Ok(())
    }

    fn finish(&self, db: &mut Db) -> Result<()> {
        let mut entries = Vec::new();
        layout::read(db, self.block, ENTRIES, |list| entries = list.as_chunks().0.to_vec())?;
        entries.resize(SLOTS, Entry::default().0);
        for slot in (0..SLOTS).filter(|slot| self.leaving[*slot]) {
            entries[slot] = self.arriving[slot].unwrap_or_default().1.0;
            if self.arriving[slot].is_some() {
                let seq = (self.block << SLOT_BITS) + slot as i64;
                db.run("DELETE FROM unindexed WHERE memory = ?", [seq])?;
            }
        }
        let used = entries.iter().rposition(|entry| Entry(*entry).is_present());
        self.put(db, ENTRIES, entries[..used.map_or(0, |last| last + 1)].as_flattened())
    }

    fn put(&self, db: &mut Db, term: Term, list: &[u8]) -> Result<()> {
        let key = layout::key(self.block, term);
        match list {
            [] => db.run("DELETE FROM postings WHERE key = ?", [key]),
            _ => db.run("INSERT OR REPLACE INTO postings VALUES (?, ?)", params![key, list]),
        }
        .map(drop)
    }
}
