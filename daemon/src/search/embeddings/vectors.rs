//! Embeddings as bytes, and how close a query comes to one.

use std::ops::Range;

use super::Embedding;

/// The length of the model's vectors.
pub const DIMENSIONS: usize = 384;
/// A part holds its start, end and scale as 32 bits each, and then one signed byte a dimension.
const PART_BYTES: usize = 12 + DIMENSIONS;

const WHOLE_BYTES: usize = 1_000;
const FINE_BYTES: usize = 500;
/// No paragraph shorter than this gets its own piece, so a heading stays with what follows it.
const SHORTEST_BYTES: usize = 80;

/// Splits a text into the pieces that are embedded one by one, ending each at a break if it can. A
/// fact is lost in a piece that is mostly about something else, so `fine` gives each paragraph its
/// own. Captured turns are too many for that.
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

/// Appends the embedding of one piece to `parts`, in the database's format.
pub fn append_part(parts: &mut Vec<u8>, piece: &Range<usize>, embedding: &Embedding) {
    let scale = largest(embedding) / 127.0;
    parts.extend([piece.start, piece.end].iter().flat_map(|at| (*at as u32).to_le_bytes()));
    parts.extend(scale.to_le_bytes());
    parts.extend(embedding.map(|value| (value / scale).round() as i8 as u8));
}

/// Returns the largest absolute value, which is never 0 and so can be divided by.
pub fn largest(values: &Embedding) -> f32 {
    values.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()))
}

/// The stored embedding of one piece of a memory.
pub struct Part<'a>(&'a [u8; PART_BYTES]);

impl Part<'_> {
    fn word(&self, index: usize) -> u32 {
        u32::from_le_bytes(self.0.as_chunks().0[index])
    }

    /// Returns the vector as signed bytes, one for each dimension.
    pub fn values(&self) -> &[u8] {
        &self.0[12..]
    }

    /// Returns the factor that turns the bytes back into the vector's values.
    pub fn scale(&self) -> f32 {
        f32::from_bits(self.word(2))
    }

    fn dot(&self, probe: &Probe) -> f32 {
        let products = self
            .values()
            .iter()
            .zip(&probe.values)
            .map(|(a, b)| i32::from(*a as i8) * i32::from(*b));
        products.sum::<i32>() as f32 * self.scale() * probe.scale
    }
}

/// Splits a memory's stored embedding into its parts.
pub fn parts(bytes: &[u8]) -> impl Iterator<Item = Part<'_>> {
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

/// How close a memory's closest piece is to a query.
#[derive(Clone, Debug)]
pub struct Closeness {
    pub cosine: f64,
    /// The cosine, less what the memory has in common with all the others. A text that is a
    /// little like everything would otherwise turn up for every query.
    pub distinct: f64,
    /// The piece's byte range in the content.
    pub piece: Range<usize>,
}

/// The mean and standard deviation of a set of scores.
#[derive(Clone, Copy, Default)]
pub struct Spread {
    pub mean: f64,
    pub deviation: f64,
}

impl Spread {
    /// Computes the spread of `count` values, of which those not given are 0.
    pub fn of(values: impl Iterator<Item = f64>, count: usize) -> Self {
        let (sum, squares) =
            values.fold((0.0, 0.0), |(sum, squares), value| (sum + value, squares + value * value));
        let mean = sum / count.max(1) as f64;
        Self { mean, deviation: (squares / count.max(1) as f64 - mean * mean).max(0.0).sqrt() }
    }
}

/// The result of comparing a query with the embedded memories.
#[derive(Default)]
pub struct Compared {
    /// The `seq` and closeness of each candidate.
    pub close: Vec<(i64, Closeness)>,
    /// The spread of [`Closeness::distinct`] over all memories that were compared.
    pub spread: Spread,
}

/// Compares a query with whole vectors.
pub struct Comparison {
    query: Probe,
    common: Probe,
}

impl Comparison {
    /// Prepares a query. `common` is what the searched memories have in common.
    pub fn new(query: &Embedding, common: &Embedding) -> Self {
        Self { query: Probe::new(query), common: Probe::new(common) }
    }

    /// Returns the closeness of a memory's closest part, or `None` if it has no parts.
    pub fn closeness(&self, stored: &[u8]) -> Option<Closeness> {
        let scored = parts(stored).map(|part| (part.dot(&self.query), part));
        let (cosine, part) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Closeness {
            cosine: cosine.into(),
            distinct: (cosine - part.dot(&self.common)).into(),
            piece: part.word(0) as usize..part.word(1) as usize,
        })
    }
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    pub fn unit() -> impl Strategy<Value = Embedding> {
        prop::collection::vec(-1.0f32..1.0, DIMENSIONS).prop_map(|values| {
            let length = values.iter().map(|value| value * value).sum::<f32>().sqrt();
            std::array::from_fn(|at| values[at] / length)
        })
    }

    pub fn stored(embedding: &Embedding) -> Vec<u8> {
        let mut parts = Vec::new();
        append_part(&mut parts, &(3..9), embedding);
        parts
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn pieces_cover_the_whole_text(text in "[a .\né退]{0,2500}", fine: bool) {
            let pieces = pieces(&text, fine);
            prop_assert!(pieces.iter().all(|piece| piece.len() <= WHOLE_BYTES));
            let joined: String = pieces.into_iter().map(|piece| &text[piece]).collect();
            prop_assert_eq!(joined, text.clone());
        }

        #[test]
        fn bytes_keep_the_cosine(a in unit(), b in unit()) {
            let found = Comparison::new(&b, &[0.0; DIMENSIONS]).closeness(&stored(&a)).unwrap();
            let exact: f32 = a.iter().zip(&b).map(|(a, b)| a * b).sum();
            prop_assert_eq!(found.piece, 3..9);
            prop_assert!((found.cosine - f64::from(exact)).abs() < 0.002);
        }
    }
}
