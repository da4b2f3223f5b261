//! Embeddings as bytes, and the scan that compares a query with them.

use std::ops::Range;

use super::encoder::Embedding;

pub const DIMENSIONS: usize = 384;
/// Start, end and scale as 32 bits each, then one signed byte for each dimension.
const PART_BYTES: usize = 12 + DIMENSIONS;

const WHOLE_BYTES: usize = 1_000;
const FINE_BYTES: usize = 500;
/// A heading stays with what follows it.
const SHORTEST_BYTES: usize = 80;
/// Enough for a steady mean.
const SAMPLE: usize = 512;

/// The stretches of a text that are embedded one by one, ending at a break where there is one.
/// A fact is lost in a piece that is mostly about something else, so `fine` gives each paragraph
/// its own. Captured turns are too many for that.
pub fn pieces(text: &str, fine: bool) -> Vec<Range<usize>> {
    let longest = if fine { FINE_BYTES } else { WHOLE_BYTES };
    let mut pieces = Vec::new();
    let mut start = 0;
    while text.len() > WHOLE_BYTES && text.len() - start > 2 * SHORTEST_BYTES {
        let window = &text[start..text.floor_char_boundary(start + longest)];
        let mut paragraphs = window.match_indices("\n\n").chain(window.match_indices("\n\r\n"));
        let paragraph = paragraphs
            .find(|(at, _)| fine && *at >= SHORTEST_BYTES)
            .map(|(at, mark)| at + mark.len());
        let after = |mark: &&str| {
            window.rfind(mark).filter(|at| *at > longest / 4).map(|at| at + mark.len())
        };
        let elsewhere = || match text.len() - start > longest {
            true => ["\n\n", "\n", ". ", "。", " "].iter().find_map(after),
            false => None,
        };
        let end = start + paragraph.or_else(elsewhere).unwrap_or(window.len());
        if end == text.len() {
            break;
        }
        pieces.push(start..end);
        start = end;
    }
    pieces.push(start..text.len());
    pieces
}

pub fn append_part(parts: &mut Vec<u8>, piece: &Range<usize>, embedding: &Embedding) {
    let scale = largest(embedding) / 127.0;
    parts.extend([piece.start, piece.end].iter().flat_map(|at| (*at as u32).to_le_bytes()));
    parts.extend(scale.to_le_bytes());
    parts.extend(embedding.map(|value| (value / scale).round() as i8 as u8));
}

fn largest(values: &Embedding) -> f32 {
    values.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()))
}

struct Part<'a>(&'a [u8; PART_BYTES]);

impl Part<'_> {
    fn word(&self, index: usize) -> u32 {
        u32::from_le_bytes(self.0.as_chunks().0[index])
    }

    fn scale(&self) -> f32 {
        f32::from_bits(self.word(2))
    }

    fn dot(&self, probe: &Probe) -> f32 {
        let products = self.0[12..]
            .iter()
            .zip(&probe.values)
            .map(|(a, b)| i32::from(*a as i8) * i32::from(*b));
        products.sum::<i32>() as f32 * self.scale() * probe.scale
    }
}

fn parts(bytes: &[u8]) -> impl Iterator<Item = Part<'_>> {
    bytes.as_chunks().0.iter().map(Part)
}

/// A vector in whole numbers, whose products the compiler can add up in any order.
struct Probe {
    values: [i16; DIMENSIONS],
    scale: f32,
}

impl Probe {
    fn new(values: &Embedding) -> Self {
        let scale = largest(values) / 8_191.0;
        Self { values: values.map(|value| (value / scale).round() as i16), scale }
    }
}

#[derive(Clone, Debug)]
pub struct Closeness {
    pub cosine: f64,
    /// The cosine, less what the memory has in common with all the others. A text that is a
    /// little like everything would otherwise turn up for every query.
    pub distinct: f64,
    /// Where in the content.
    pub piece: Range<usize>,
}

#[derive(Clone, Copy, Default)]
pub struct Spread {
    pub mean: f64,
    pub deviation: f64,
}

impl Spread {
    /// Of `count` values, of which those not given are 0.
    pub fn of(values: impl Iterator<Item = f64>, count: usize) -> Self {
        let (sum, squares) =
            values.fold((0.0, 0.0), |(sum, squares), value| (sum + value, squares + value * value));
        let mean = sum / count.max(1) as f64;
        Self { mean, deviation: (squares / count.max(1) as f64 - mean * mean).max(0.0).sqrt() }
    }
}

#[derive(Default)]
pub struct Compared {
    pub close: Vec<(i64, Closeness)>,
    /// Of [`Closeness::distinct`], over all that were compared.
    pub spread: Spread,
}

/// Each memory's parts, by its `seq`. Empty while it is not embedded.
#[derive(Default)]
pub struct Vectors(Vec<Box<[u8]>>);

impl Vectors {
    pub fn set(&mut self, seq: i64, parts: Vec<u8>) {
        let seq = seq as usize;
        if seq >= self.0.len() && !parts.is_empty() {
            self.0.resize(seq + 1, Box::default());
        }
        if let Some(place) = self.0.get_mut(seq) {
            *place = parts.into();
        }
    }

    /// Compares the memories that `among` marks, each at its closest part. Returns the `nearest`
    /// of them and those in `also`, as far as they are embedded.
    pub fn compare(
        &self,
        query: &Embedding,
        among: &[bool],
        nearest: usize,
        also: &[i64],
    ) -> Compared {
        let is_compared =
            |seq: &u32| among[*seq as usize] && self.0[*seq as usize].len() >= PART_BYTES;
        let seqs: Vec<u32> =
            (0..self.0.len().min(among.len()) as u32).filter(is_compared).collect();
        let common = self.common(&seqs);
        let difference = Probe::new(&std::array::from_fn(|at| query[at] - common[at]));
        let query = Probe::new(query);
        let distinct = self.scan(&seqs, &query, &difference);

        let scored = seqs.iter().map(|seq| *seq as usize).zip(distinct.iter().copied());
        let nearest = crate::best::of(scored, f32::MIN, nearest).into_iter();
        let mut chosen: Vec<i64> =
            nearest.map(|(seq, _)| seq as i64).chain(also.iter().copied()).collect();
        chosen.sort_unstable();
        chosen.dedup();
        let described = |seq: i64| {
            let part = closest(self.0.get(seq as usize)?, &query)?;
            let (cosine, distinct) = (part.dot(&query).into(), part.dot(&difference).into());
            Some((
                seq,
                Closeness { cosine, distinct, piece: part.word(0) as usize..part.word(1) as usize },
            ))
        };
        Compared {
            close: chosen.into_iter().filter_map(described).collect(),
            spread: Spread::of(distinct.iter().map(|value| f64::from(*value)), distinct.len()),
        }
    }

    /// What these memories have in common, going by a sample.
    fn common(&self, seqs: &[u32]) -> Embedding {
        let sample = seqs.iter().step_by(seqs.len() / SAMPLE + 1);
        // In a small project each memory is much of the mean, so the mean counts for less.
        let share = 0.5 / (sample.len() + 20) as f32;
        let mut common = [0.0; DIMENSIONS];
        for part in sample.filter_map(|seq| parts(&self.0[*seq as usize]).next()) {
            let weight = part.scale() * share;
            (common.iter_mut().zip(&part.0[12..]))
                .for_each(|(sum, value)| *sum += f32::from(*value as i8) * weight);
        }
        common
    }

    fn scan(&self, seqs: &[u32], query: &Probe, difference: &Probe) -> Vec<f32> {
        let distinct = |seq: &u32| {
            closest(&self.0[*seq as usize], query).map_or(0.0, |part| part.dot(difference))
        };
        seqs.iter().map(distinct).collect()
    }
}

fn closest<'a>(bytes: &'a [u8], query: &Probe) -> Option<Part<'a>> {
    if bytes.len() == PART_BYTES {
        return parts(bytes).next();
    }
    let scored = parts(bytes).map(|part| (part.dot(query), part));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, part)| part)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn unit(values: Vec<f32>) -> Embedding {
        let length = values.iter().map(|value| value * value).sum::<f32>().sqrt();
        std::array::from_fn(|at| values[at] / length)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn pieces_cover_the_whole_text(text in "[a .\né退]{0,2500}", fine: bool) {
            let pieces = pieces(&text, fine);
            prop_assert!(pieces.iter().all(|piece| piece.len() <= WHOLE_BYTES));
            prop_assert_eq!(pieces.into_iter().map(|piece| &text[piece]).collect::<String>(), text.clone());
        }

        #[test]
        fn bytes_keep_the_cosine(pair in prop::collection::vec(-1.0f32..1.0, 2 * DIMENSIONS)) {
            let (a, b) = (unit(pair[..DIMENSIONS].to_vec()), unit(pair[DIMENSIONS..].to_vec()));
            let mut parts = Vec::new();
            append_part(&mut parts, &(3..9), &a);
            let mut vectors = Vectors::default();
            vectors.set(1, parts);
            let found = vectors.compare(&b, &[true; 3], 5, &[2]).close;
            let exact: f32 = a.iter().zip(&b).map(|(a, b)| a * b).sum();
            prop_assert_eq!((found.len(), found[0].1.piece.clone()), (1, 3..9));
            prop_assert!((found[0].1.cosine - f64::from(exact)).abs() < 0.002);
        }
    }
}
