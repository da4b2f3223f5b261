//! The index as of one moment, and ranking by BM25.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use ctxmgr_core::api::Kind;

use super::Filter;
use super::document::{Analyst, Document};
use super::layout::{self, Entry, SLOTS, Term};
use crate::fault::Result;
use crate::store::Db;

/// A search reads no more unindexed memories than this, the newest.
pub const MOST_FRESH: usize = 512;
const SATURATION: f32 = 1.2;
const LENGTH_SHARE: f32 = 0.75;

/// The terms of unindexed memories, by their stamps, so that each text is read once.
#[derive(Default)]
pub struct Fresh(Mutex<HashMap<i64, Arc<Document>>>);

impl Fresh {
    fn documents(&self, db: &mut Db) -> Result<Vec<(usize, Arc<Document>)>> {
        let sql = "SELECT memory, stamp FROM unindexed ORDER BY memory DESC LIMIT ?";
        let newest: Vec<(usize, i64)> = db.all(sql, [MOST_FRESH])?;
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut documents, mut analyst) = (Vec::new(), Analyst::default());
        for (seq, stamp) in &newest {
            let found = known().get(stamp).cloned();
            let read = || analyst.document(db, *seq as i64).map(Arc::new);
            documents.push((*seq, found.map_or_else(read, Ok)?));
        }
        let stamps = newest.iter().map(|(_, stamp)| *stamp);
        *known() = stamps.zip(documents.iter().map(|(_, document)| document.clone())).collect();
        Ok(documents)
    }

    /// Reads them ahead of a search, and counts their terms.
    pub fn prepare(&self, db: &mut Db) -> Result<usize> {
        let documents = db.snapshot(|db| self.documents(db))?;
        Ok(documents.iter().map(|(_, document)| document.terms().len()).sum())
    }
}

pub struct View<'a> {
    db: &'a mut Db,
    /// By `seq`, as is `is_stored`: whether a memory's rows in `postings` hold.
    entries: Vec<Entry>,
    is_stored: Vec<bool>,
    fresh: Vec<(usize, Arc<Document>)>,
    count: usize,
    mean_length: f32,
}

/// The memories that pass a filter.
pub struct Eligible {
    /// By `seq`.
    pub passes: Vec<bool>,
    /// How many are curated, and how many captured.
    pub counts: [usize; 2],
}

impl View<'_> {
    pub fn with<T>(
        db: &mut Db,
        fresh: &Fresh,
        read: impl FnOnce(&mut View) -> Result<T>,
    ) -> Result<T> {
        db.snapshot(|db| {
            let (mut entries, mut fresh) = (layout::entries(db)?, fresh.documents(db)?);
            fresh.retain(|(seq, _)| *seq < entries.len());
            let mut is_stored: Vec<bool> = entries.iter().map(Entry::is_present).collect();
            for (seq, document) in &fresh {
                (entries[*seq], is_stored[*seq]) = (document.entry, false);
            }
            let count = entries.iter().filter(|entry| entry.is_present()).count();
            let length: u64 = entries.iter().map(|entry| u64::from(entry.length())).sum();
            let mean_length = length.max(1) as f32 / count.max(1) as f32;
            read(&mut View { db, entries, is_stored, fresh, count, mean_length })
        })
    }

    /// How many memories there are, in all projects.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Gives the `seq` and weight of each memory with a term.
    fn each_with(&mut self, term: Term, mut take: impl FnMut(usize, u8, Entry)) -> Result<()> {
        let blocks = self.is_stored.chunks(SLOTS).zip(self.entries.chunks(SLOTS));
        for (block, (is_stored, entries)) in blocks.enumerate() {
            layout::read(self.db, block as i64, term, |list| {
                for (slot, weight) in layout::postings(list) {
                    if is_stored.get(slot) == Some(&true) {
                        take(block * SLOTS + slot, weight, entries[slot]);
                    }
                }
            })?;
        }
        for (seq, document) in &self.fresh {
            document.weight(term).into_iter().for_each(|weight| take(*seq, weight, document.entry));
        }
        Ok(())
    }

    /// In how many memories each term occurs, leaving out those in none.
    pub fn frequencies(&mut self, terms: &[&str]) -> Result<HashMap<String, i64>> {
        let mut frequencies = HashMap::new();
        for term in terms {
            let mut count = 0;
            self.each_with(layout::hash(term), |_, _, _| count += 1)?;
            frequencies.extend((count > 0).then(|| (term.to_string(), count)));
        }
        Ok(frequencies)
    }

    pub fn eligible(&mut self, filter: &Filter) -> Result<Eligible> {
        let passes = filter.apply(self.db, &self.entries)?;
        let captured = [Kind::Observation, Kind::Snapshot].map(layout::code);
        let count = |is_counted: fn(bool) -> bool| {
            let entries = self.entries.iter().zip(&passes);
            entries
                .filter(|(entry, passes)| {
                    **passes & is_counted(captured.contains(&entry.kind_code()))
                })
                .count()
        };
        Ok(Eligible {
            counts: [count(|is_captured| !is_captured), count(|is_captured| is_captured)],
            passes,
        })
    }

    /// The memories with any of the terms, each given with its frequency, and their scores. Best first.
    pub fn matches(
        &mut self,
        among: &Eligible,
        terms: &[(&str, i64)],
        limit: usize,
    ) -> Result<Vec<(i64, f64)>> {
        let mut scores = vec![0.0_f32; self.entries.len()];
        let per_term = SATURATION * LENGTH_SHARE / self.mean_length;
        for (term, frequency) in terms {
            let others = self.count as f32 - *frequency as f32;
            let rarity = ((others + 0.5) / (*frequency as f32 + 0.5)).ln().max(1e-6);
            self.each_with(layout::hash(term), |seq, weight, entry| {
                let damping =
                    SATURATION * (1.0 - LENGTH_SHARE) + per_term * f32::from(entry.length());
                let weight = f32::from(weight);
                scores[seq] += rarity * weight * (SATURATION + 1.0) / (weight + damping);
            })?;
        }
        let found = scores.iter().zip(&among.passes).enumerate();
        let found = found.map(|(seq, (score, passes))| (seq, if *passes { *score } else { 0.0 }));
        let best = crate::best::of(found, 0.0, limit);
        Ok(best.into_iter().map(|(seq, score)| (seq as i64, score.into())).collect())
    }
}
