//! The bytes of the `postings` table. Changing any of this needs a migration that empties it.
//!
//! Memories are grouped into blocks by their `seq`, and a memory's place in its block is its slot.
//! A row's key is a block and a term's hash, so no word is stored. Its list has a slot and a weight
//! for each memory with that term. The row of the hash 0 has an [`DocumentInfo`] for each slot instead.

use std::ops::Range;

use ctxmgr_core::api::Kind;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::Result;
use crate::store::{Db, postings};

pub const SLOT_BITS: u32 = 13;
pub const SLOTS: usize = 1 << SLOT_BITS;
/// With a million terms, one in nine million shares its hash with another.
pub const TERM_BITS: u32 = 43;
pub const ENTRIES: Term = 0;
pub const POSTING_BYTES: usize = 3;

pub type Term = u64;

pub fn hash(term: &str) -> Term {
    (xxh3_64(term.as_bytes()) >> (64 - TERM_BITS)).max(ENTRIES + 1)
}

pub fn key(block: i64, term: Term) -> i64 {
    (block << TERM_BITS) + term as i64
}

pub fn term_of(key: i64) -> Term {
    key as Term & ((1 << TERM_BITS) - 1)
}

/// The block that a key is in.
pub fn block_of(key: i64) -> usize {
    (key >> TERM_BITS) as usize
}

/// The `seq`s of a block's memories.
pub fn seqs(block: i64) -> Range<i64> {
    block << SLOT_BITS..(block + 1) << SLOT_BITS
}

pub fn postings(list: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let posting = |&[low, high, weight]: &[u8; POSTING_BYTES]| {
        (usize::from(u16::from_le_bytes([low, high])) % SLOTS, weight)
    };
    list.as_chunks().0.iter().map(posting)
}

pub fn push_posting(list: &mut Vec<u8>, slot: usize, weight: u8) {
    list.extend((slot as u16).to_le_bytes());
    list.push(weight);
}

/// What ranking and the common filters need of a memory: 16 bits of its length in terms, 8 of its
/// kind, 8 of flags, and 32 of its project's `seq`. All are 0 where there is no memory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DocumentInfo(pub [u8; 8]);

impl DocumentInfo {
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

    pub fn is_present(&self) -> bool {
        self.kind_code() != 0
    }

    pub fn length(self) -> u16 {
        u64::from_le_bytes(self.0) as u16
    }

    pub fn kind_code(self) -> u8 {
        self.0[2]
    }

    pub fn is_global(self) -> bool {
        self.0[3] & 1 != 0
    }

    pub fn is_archived(self) -> bool {
        self.0[3] & 2 != 0
    }

    /// 0 without one.
    pub fn project(self) -> u32 {
        (u64::from_le_bytes(self.0) >> 32) as u32
    }
}

/// Every memory's entry, by its `seq`.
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
