//! Every vector at four bits a dimension, which is enough to pick candidates for exact scoring.
//! Whole vectors would take twice the memory, and their scan twice the time.

use super::Embedding;
use super::vectors::{self, DIMENSIONS, Part, Spread, largest};

const HALF: usize = DIMENSIONS / 2;
/// The scale in 32 bits, then a byte for each pair of dimensions that lie half a vector apart.
const PART_BYTES: usize = 4 + HALF;
/// What a value of 0 is stored as.
const ZERO: u8 = 8;
const STEPS: f32 = 7.0;
const LANES: usize = 32;
/// This many vectors are enough for a steady mean.
const SAMPLE: usize = 512;

type Packed = [u8; PART_BYTES];

/// The quantized parts of each memory, indexed by its `seq`. A memory has none until it is
/// embedded.
#[derive(Default)]
pub struct Quantized(Vec<Box<[Packed]>>);

/// The outcome of a scan.
pub struct Scan {
    /// The `seq`s of the closest memories, best first.
    pub nearest: Vec<i64>,
    /// A scaled mean of the scanned vectors, which stands for what they have in common.
    pub common: Embedding,
    /// The spread of their scores, with what they have in common taken out.
    pub spread: Spread,
}

fn pack(part: Part) -> Packed {
    let mut packed = [0; PART_BYTES];
    packed[..4].copy_from_slice(&(part.scale() * 127.0 / STEPS).to_le_bytes());
    // The sum is never negative, so the cast rounds down.
    let level = |value: u8| (f32::from(value as i8) * STEPS / 127.0 + f32::from(ZERO) + 0.5) as u8;
    let (low, high) = part.values().split_at(HALF);
    for ((byte, low), high) in packed[4..].iter_mut().zip(low).zip(high) {
        *byte = level(*low) | level(*high) << 4;
    }
    packed
}

fn scale(packed: &Packed) -> f32 {
    f32::from_le_bytes(packed.as_chunks().0[0])
}

/// A vector in numbers so small that their products add up within 16 bits.
struct Probe {
    halves: [[i16; HALF]; 2],
    offset: i32,
    scale: f32,
}

impl Probe {
    fn new(values: &Embedding) -> Self {
        let scale = largest(values) / 127.0;
        let half =
            |start: usize| std::array::from_fn(|at| (values[start + at] / scale).round() as i16);
        let halves = [half(0), half(HALF)];
        let sum: i32 = halves.as_flattened().iter().map(|value| i32::from(*value)).sum();
        Self { halves, offset: sum * i32::from(ZERO), scale }
    }

    fn dot(&self, packed: &Packed) -> f32 {
        let mut sums = [0_i16; LANES];
        let [low, high] = self.halves.each_ref().map(|half| half.as_chunks::<LANES>().0);
        for ((bytes, low), high) in packed[4..].as_chunks::<LANES>().0.iter().zip(low).zip(high) {
            for lane in 0..LANES {
                let byte = i16::from(bytes[lane]);
                sums[lane] += (byte & 15) * low[lane] + (byte >> 4) * high[lane];
            }
        }
        let sum: i32 = sums.iter().map(|sum| i32::from(*sum)).sum();
        (sum - self.offset) as f32 * scale(packed) * self.scale
    }
}

impl Quantized {
    /// Replaces a memory's vectors with `parts`, which are in the database's format.
    pub fn set(&mut self, seq: i64, parts: &[u8]) {
        let seq = seq as usize;
        if seq >= self.0.len() && !parts.is_empty() {
            self.0.resize(seq + 1, Box::default());
        }
        if let Some(place) = self.0.get_mut(seq) {
            *place = vectors::parts(parts).map(pack).collect();
        }
    }

    /// Scores the memories that `among` marks, each by its closest part, and keeps the best
    /// `wanted`.
    pub fn scan(&self, query: &Embedding, among: &[bool], wanted: usize) -> Scan {
        let embedded = self.0.iter().zip(among).enumerate();
        let embedded = embedded.filter(|(_, (parts, is_among))| **is_among && !parts.is_empty());
        let seqs: Vec<u32> = embedded.map(|(seq, _)| seq as u32).collect();
        let common = self.common(&seqs);
        let probe = Probe::new(&std::array::from_fn(|at| query[at] - common[at]));
        let closest = |seq: &u32| {
            self.0[*seq as usize].iter().map(|part| probe.dot(part)).fold(f32::MIN, f32::max)
        };
        let scores: Vec<f32> = seqs.iter().map(closest).collect();
        let scored = seqs.iter().map(|seq| *seq as usize).zip(scores.iter().copied());
        let nearest = crate::search::top_k::of(scored, f32::MIN, wanted);
        Scan {
            nearest: nearest.into_iter().map(|(seq, _)| seq as i64).collect(),
            spread: Spread::of(scores.iter().map(|score| f64::from(*score)), scores.len()),
            common,
        }
    }

    fn common(&self, seqs: &[u32]) -> Embedding {
        let sample = seqs.iter().step_by(seqs.len() / SAMPLE + 1);
        // In a small project each memory is much of the mean, so the mean counts for less.
        let share = 0.5 / (sample.len() + 20) as f32;
        let mut common = [0.0; DIMENSIONS];
        let (low, high) = common.split_at_mut(HALF);
        for part in sample.map(|seq| &self.0[*seq as usize][0]) {
            let weighted = |level: u8| (f32::from(level) - f32::from(ZERO)) * scale(part) * share;
            for ((byte, low), high) in part[4..].iter().zip(&mut *low).zip(&mut *high) {
                *low += weighted(byte & 15);
                *high += weighted(byte >> 4);
            }
        }
        common
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::vectors::tests::{stored, unit};
    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn four_bits_keep_the_cosine(a in unit(), b in unit()) {
            let packed = pack(vectors::parts(&stored(&a)).next().unwrap());
            let exact: f32 = a.iter().zip(&b).map(|(a, b)| a * b).sum();
            prop_assert!((Probe::new(&b).dot(&packed) - exact).abs() < 0.02);
            prop_assert!((Probe::new(&a).dot(&packed) - 1.0).abs() < 0.02);
        }
    }

    #[test]
    fn the_largest_values_do_not_overflow() {
        let flat = [(DIMENSIONS as f32).sqrt().recip(); DIMENSIONS];
        let packed = pack(vectors::parts(&stored(&flat)).next().unwrap());
        assert!((Probe::new(&flat).dot(&packed) - 1.0).abs() < 1e-3);
    }
}
