//! The bytes of the `postings` table. Changing any of this needs a migration that empties it.
//!
//! Memories are grouped into blocks by their `seq`, and a memory's place in its block is its slot.
//! A row's key is a block and a term's hash, so no word is stored. Its list has a slot and a weight
//! for each memory with that term. The row of the hash 0 has a [`DocumentInfo`] for each slot
//! instead.

use std::ops::Range;

use ctxmgr_core::api::Kind;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::Result;
use crate::store::{Db, postings};

/// The number of low bits of a `seq` that give its slot.
pub const SLOT_BITS: u32 = 13;
/// The number of memories in a block.
pub const SLOTS: usize = 1 << SLOT_BITS;
/// The width of a term's hash. With a million terms, one in nine million shares its hash with
/// another.
pub const TERM_BITS: u32 = 43;
/// The reserved hash under which a block's [`DocumentInfo`]s are stored.
pub const ENTRIES: Term = 0;
/// A posting has two bytes for its slot and one for its weight.
pub const POSTING_BYTES: usize = 3;

/// The hash of a term.
pub type Term = u64;

/// Hashes a term. The result is never [`ENTRIES`].
pub fn hash(term: &str) -> Term {
    (xxh3_64(term.as_bytes()) >> (64 - TERM_BITS)).max(ENTRIES + 1)
}

/// Returns the row key of a term in a block.
pub fn key(block: i64, term: Term) -> i64 {
    (block << TERM_BITS) + term as i64
}

/// Returns the term of a row key.
pub fn term_of(key: i64) -> Term {
    key as Term & ((1 << TERM_BITS) - 1)
}

/// Returns the block of a row key.
pub fn block_of(key: i64) -> usize {
    (key >> TERM_BITS) as usize
}

/// Returns the `seq`s of a block's memories.
pub fn seqs(block: i64) -> Range<i64> {
    block << SLOT_BITS..(block + 1) << SLOT_BITS
}

/// Decodes a list into its slots and weights.
pub fn postings(list: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let posting = |&[low, high, weight]: &[u8; POSTING_BYTES]| {
        (usize::from(u16::from_le_bytes([low, high])) % SLOTS, weight)
    };
    list.as_chunks().0.iter().map(posting)
}

/// Appends one posting to a list.
pub fn push_posting(list: &mut Vec<u8>, slot: usize, weight: u8) {
    list.extend((slot as u16).to_le_bytes());
    list.push(weight);
}

/// What ranking and the common filters need of a memory: 16 bits of its length in terms, 8 of its
/// kind, 8 of flags, and 32 of its project's `seq`. All are 0 where there is no memory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DocumentInfo(pub [u8; 8]);

impl DocumentInfo {
    /// Packs the fields. A length that does not fit is capped.
    pub fn new(length: usize, kind: Kind, project: u32, global: bool, archived: bool) -> Self {
        let [low, high] = (length.min(u16::MAX.into()) as u16).to_le_bytes();
        let [a, b, c, d] = project.to_le_bytes();
        Self([
            low,
            high,
            kind.traits().code,
            u8::from(global) | u8::from(archived) << 1,
            a,
            b,
            c,
            d,
        ])
    }

    /// Returns whether the slot holds a memory.
    pub fn is_present(&self) -> bool {
        self.kind_code() != 0
    }

    /// Returns the number of terms, counting repeats.
    pub fn length(self) -> u16 {
        u64::from_le_bytes(self.0) as u16
    }

    /// Returns the stored code of the memory's kind.
    pub fn kind_code(self) -> u8 {
        self.0[2]
    }

    /// Returns whether every project sees the memory.
    pub fn is_global(self) -> bool {
        self.0[3] & 1 != 0
    }

    pub fn is_archived(self) -> bool {
        self.0[3] & 2 != 0
    }

    /// Returns the `seq` of the memory's project, or 0 if it has none.
    pub fn project(self) -> u32 {
        (u64::from_le_bytes(self.0) >> 32) as u32
    }
}

/// Reads the stored [`DocumentInfo`] of every memory, indexed by its `seq`.
pub async fn entries(db: &mut Db) -> Result<Vec<DocumentInfo>> {
    let mut entries = vec![DocumentInfo::default(); postings::last_seq(db).await? as usize + 1];
    let blocks = 0..entries.len().div_ceil(SLOTS) as i64;
    let keys: Vec<i64> = blocks.map(|block| key(block, ENTRIES)).collect();
    for (key, list) in postings::lists(db, &keys).await? {
        let block = entries[block_of(key) * SLOTS..].iter_mut();
        block.zip(list.as_chunks().0).for_each(|(to, from)| to.0 = *from);
    }
    Ok(entries)
}
