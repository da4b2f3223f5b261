//! Combines the word scores and the embedding scores into one ranking.

use std::collections::HashMap;

use super::embeddings::vectors::{Closeness, Compared, Spread};

const EMBEDDING_WEIGHT: f64 = 0.7;
/// However rare a word, the best word match scores no more standard deviations than this.
const MAX_DEVIATIONS: f64 = 10.0;
/// A few memories say little about the spread of cosines.
const MIN_SPREAD: f64 = 0.05;
/// Below this, a memory that shares no word with the query has nothing to do with it.
const MIN_COSINE: f64 = 0.25;

/// A memory with its combined score.
#[derive(Clone, Debug)]
pub struct Fused {
    pub seq: i64,
    pub score: f64,
    pub closeness: Option<Closeness>,
}

/// Returns the combined ranking, best first. Each score is measured in standard deviations from the
/// rest of the `total` memories, so the method by which a memory stands out counts for most.
pub fn fuse(by_words: &[(i64, f64)], by_embedding: Compared, total: usize) -> Vec<Fused> {
    let best = by_words.iter().map(|(_, score)| *score).fold(f64::MIN_POSITIVE, f64::max);
    let shares = by_words.iter().map(|(_, score)| score / best);
    let deviation =
        Spread::of(shares, total.max(by_words.len())).deviation.max(1.0 / MAX_DEVIATIONS);
    let mut words: HashMap<i64, f64> =
        by_words.iter().map(|(seq, score)| (*seq, score / best / deviation)).collect();

    let Spread { mean, deviation: spread } = by_embedding.spread;
    let mut fused = Vec::new();
    for (seq, closeness) in by_embedding.close {
        let by_words = words.remove(&seq);
        if by_words.is_some() || closeness.cosine >= MIN_COSINE {
            let by_embedding = (closeness.distinct - mean) / spread.max(MIN_SPREAD);
            let score = (1.0 - EMBEDDING_WEIGHT) * by_words.unwrap_or(0.0)
                + EMBEDDING_WEIGHT * by_embedding;
            fused.push(Fused { seq, score: score.max(0.01), closeness: Some(closeness) });
        }
    }
    // A memory that is not embedded yet is assumed to score about as well there as by its words.
    let unembedded_weight = 1.0 - EMBEDDING_WEIGHT / 2.0;
    fused.extend(words.into_iter().map(|(seq, score)| Fused {
        seq,
        score: score * unembedded_weight,
        closeness: None,
    }));
    fused.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.seq.cmp(&a.seq)));
    fused
}

#[test]
fn the_side_that_stands_out_decides() {
    let close = |cosine: f64| Closeness { cosine, distinct: cosine, piece: 0..0 };
    let order = |by_words: &[(i64, f64)], cosines: [f64; 2]| {
        let rest = (3..50).map(|seq| (seq, close(0.1)));
        let close: Vec<_> =
            [(1, close(cosines[0])), (2, close(cosines[1]))].into_iter().chain(rest).collect();
        let spread = Spread::of(close.iter().map(|(_, each)| each.distinct), close.len());
        let by_embedding = Compared { close, spread };
        fuse(by_words, by_embedding, 50).iter().map(|fused| fused.seq).collect::<Vec<_>>()
    };
    assert_eq!(order(&[(1, 9.0), (2, 1.0)], [0.30, 0.35]), [1, 2]);
    assert_eq!(order(&[(1, 9.0), (2, 8.0)], [0.15, 0.70]), [2, 1]);
    assert_eq!(order(&[], [0.15, 0.70]), [2]);
}
