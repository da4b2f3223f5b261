//! The index as of one moment, and ranking by BM25.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ctxmgr_core::api::Kind;

use super::document::{Analyzer, Document};
use super::layout::{self, DocumentInfo, POSTING_BYTES, SLOTS, Term};
use crate::error::Result;
use crate::store::filter::Filter;
use crate::store::{Db, postings, projects};
use crate::system::lock;

/// A search reads no more unindexed memories than this, the newest.
pub const MAX_UNINDEXED: usize = 512;
/// Of a longer query, only this many terms are counted exactly.
const MAX_COUNTED: usize = 40;
/// BM25's parameter for how fast repeats of a term stop adding to the score.
const K1: f32 = 1.2;
/// BM25's parameter for how much a long document is penalised.
const B: f32 = 0.75;

/// The terms of unindexed memories, by their stamps, so that each text is read once.
#[derive(Default)]
pub struct UnindexedCache(Mutex<HashMap<i64, Arc<Document>>>);

impl UnindexedCache {
    async fn documents(&self, db: &mut Db) -> Result<Vec<(usize, Arc<Document>)>> {
        let newest = postings::unindexed(db, 0..i64::MAX, MAX_UNINDEXED).await?;
        let cached = |(seq, stamp): &(i64, i64)| Some((*seq, lock(&self.0).get(stamp)?.clone()));
        let mut documents: HashMap<i64, Arc<Document>> = newest.iter().filter_map(cached).collect();
        let unread: Vec<i64> =
            newest.iter().map(|it| it.0).filter(|seq| !documents.contains_key(seq)).collect();
        if !unread.is_empty() {
            Analyzer::default()
                .read(db, &unread, |seq, document| {
                    documents.insert(seq, Arc::new(document));
                    true
                })
                .await?;
        }
        *lock(&self.0) =
            newest.iter().map(|(seq, stamp)| (*stamp, documents[seq].clone())).collect();
        Ok(documents.into_iter().map(|(seq, document)| (seq as usize, document)).collect())
    }

    /// Fills the cache ahead of a search, and returns the number of terms in it.
    pub async fn prepare(&self, db: &mut Db) -> Result<usize> {
        let documents = self.documents(&mut *crate::store::snapshot(db).await?).await?;
        Ok(documents.iter().map(|(_, document)| document.terms().len()).sum())
    }
}

/// The index as of one moment. All of its reads must go through one
/// [snapshot](crate::store::snapshot).
pub struct View {
    /// The lists of the terms that have been looked up, by key.
    lists: HashMap<i64, Vec<u8>>,
    /// The length, kind and project of each memory, indexed by `seq`.
    entries: Vec<DocumentInfo>,
    /// For each `seq`, whether the memory's rows in `postings` are current.
    is_stored: Vec<bool>,
    unindexed: Vec<(usize, Arc<Document>)>,
    count: usize,
    mean_length: f32,
}

/// The memories that pass a filter.
pub struct Eligible {
    /// For each `seq`, whether the memory passes.
    pub passes: Vec<bool>,
    /// How many are curated, and how many captured.
    pub counts: [usize; 2],
}

impl View {
    /// Reads what ranking needs of every memory.
    pub async fn open(db: &mut Db, cache: &UnindexedCache) -> Result<Self> {
        let (mut entries, mut unindexed) = (layout::entries(db).await?, cache.documents(db).await?);
        unindexed.retain(|(seq, _)| *seq < entries.len());
        let mut is_stored: Vec<bool> = entries.iter().map(DocumentInfo::is_present).collect();
        for (seq, document) in &unindexed {
            (entries[*seq], is_stored[*seq]) = (document.info, false);
        }
        let count = entries.iter().filter(|info| info.is_present()).count();
        let length: u64 = entries.iter().map(|info| u64::from(info.length())).sum();
        let mean_length = length.max(1) as f32 / count.max(1) as f32;
        Ok(Self { lists: HashMap::new(), entries, is_stored, unindexed, count, mean_length })
    }

    /// Returns how many memories there are, in all projects.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Gives the `seq` and weight of each memory with a term that has been looked up.
    fn each_with(&self, term: Term, mut take: impl FnMut(usize, u8, DocumentInfo)) {
        let blocks = self.is_stored.chunks(SLOTS).zip(self.entries.chunks(SLOTS));
        for (block, (is_stored, entries)) in blocks.enumerate() {
            let Some(list) = self.lists.get(&layout::key(block as i64, term)) else { continue };
            for (slot, weight) in layout::postings(list) {
                if is_stored.get(slot) == Some(&true) {
                    take(block * SLOTS + slot, weight, entries[slot]);
                }
            }
        }
        for (seq, document) in &self.unindexed {
            document.weight(term).into_iter().for_each(|weight| take(*seq, weight, document.info));
        }
    }

    /// Looks terms up, and returns in how many memories each occurs, leaving out those in none. Of a
    /// long query's commonest terms that is an estimate, and they match nothing.
    pub async fn frequencies(
        &mut self,
        db: &mut Db,
        terms: &[&str],
    ) -> Result<HashMap<String, i64>> {
        let mut frequencies = self.estimate_commonest(db, terms).await?;
        let counted: Vec<&str> =
            terms.iter().copied().filter(|it| !frequencies.contains_key(*it)).collect();
        let mut keys = Vec::new();
        for block in 0..self.entries.len().div_ceil(SLOTS) as i64 {
            keys.extend(counted.iter().map(|term| layout::key(block, layout::hash(term))));
        }
        self.lists.extend(postings::lists(db, &keys).await?);
        for term in counted {
            let mut count = 0;
            self.each_with(layout::hash(term), |_, _, _| count += 1);
            frequencies.extend((count > 0).then(|| (term.to_string(), count)));
        }
        Ok(frequencies)
    }

    /// Estimates, from the fullest block alone, the frequencies of all but the [`MAX_COUNTED`] rarest
    /// terms. Only the rarest are searched, and the others' lists are the longest to read.
    async fn estimate_commonest(
        &self,
        db: &mut Db,
        terms: &[&str],
    ) -> Result<HashMap<String, i64>> {
        if terms.len() <= MAX_COUNTED || self.entries.len() <= SLOTS {
            return Ok(HashMap::new());
        }
        let stored =
            self.is_stored.chunks(SLOTS).map(|block| block.iter().filter(|is| **is).count());
        let (sampled, block) = stored.zip(0..).max().unwrap_or_default();
        let keys: Vec<i64> =
            terms.iter().map(|term| layout::key(block, layout::hash(term))).collect();
        let lists: HashMap<i64, Vec<u8>> = postings::lists(db, &keys).await?.into_iter().collect();
        let count = |key| lists.get(key).map_or(0, |list| list.len() / POSTING_BYTES);
        let mut counts: Vec<(usize, &str)> =
            keys.iter().map(count).zip(terms.iter().copied()).collect();
        counts.sort_unstable();
        let common = counts.into_iter().skip(MAX_COUNTED).filter(|(count, _)| *count > 0);
        let estimate = |count: usize| (count * self.count / sampled.max(1)).min(self.count) as i64;
        Ok(common.map(|(count, term)| (term.to_owned(), estimate(count))).collect())
    }

    /// Returns the memories that pass a filter.
    pub async fn eligible(&self, db: &mut Db, filter: &Filter<'_>) -> Result<Eligible> {
        let (everything, project) = filter.visibility.binds();
        let (project, by_fields) =
            (projects::number(db, project).await?, filter.by_fields(db).await?);
        let parent = match filter.parent {
            None => None,
            parent => projects::number(db, parent).await?,
        };
        let (mut is_wanted, mut is_captured) = ([false; 256], [false; 256]);
        for kind in Kind::ALL {
            let code = usize::from(kind.traits().code);
            is_wanted[code] = filter.kinds.is_empty() || filter.kinds.contains(kind);
            is_captured[code] = !kind.is_curated();
        }
        let passes = |info: &DocumentInfo| {
            let kind = usize::from(info.kind_code());
            let is_inherited = (Some(info.project()) == parent) & !is_captured[kind];
            is_wanted[kind]
                & (everything | info.is_global() | (Some(info.project()) == project) | is_inherited)
                & (filter.among.is_some() | !info.is_archived())
        };
        let mut passes: Vec<bool> = self.entries.iter().map(passes).collect();
        for only in [filter.among, by_fields.as_deref()].into_iter().flatten() {
            let before = std::mem::replace(&mut passes, vec![false; self.entries.len()]);
            for seq in only.iter().map(|seq| *seq as usize).filter(|seq| *seq < before.len()) {
                passes[seq] = before[seq];
            }
        }
        let mut counts = [0; 2];
        for (info, passes) in self.entries.iter().zip(&passes) {
            counts[usize::from(is_captured[usize::from(info.kind_code())])] += usize::from(*passes);
        }
        Ok(Eligible { passes, counts })
    }

    /// Returns the memories with any of the terms, and their scores, best first. Each term must
    /// have been looked up with [`Self::frequencies`], and is given with its frequency.
    pub fn matches(
        &self,
        among: &Eligible,
        terms: &[(&str, i64)],
        limit: usize,
    ) -> Vec<(i64, f64)> {
        let mut scores = vec![0.0_f32; self.entries.len()];
        let per_term = K1 * B / self.mean_length;
        for (term, frequency) in terms {
            let others = self.count as f32 - *frequency as f32;
            let idf = ((others + 0.5) / (*frequency as f32 + 0.5)).ln().max(1e-6);
            self.each_with(layout::hash(term), |seq, weight, info| {
                let damping = K1 * (1.0 - B) + per_term * f32::from(info.length());
                let weight = f32::from(weight);
                scores[seq] += idf * weight * (K1 + 1.0) / (weight + damping);
            });
        }
        let found = scores.iter().zip(&among.passes).enumerate();
        let found = found.map(|(seq, (score, passes))| (seq, if *passes { *score } else { 0.0 }));
        let best = crate::search::top_k::of(found, 0.0, limit);
        best.into_iter().map(|(seq, score)| (seq as i64, score.into())).collect()
    }
}
