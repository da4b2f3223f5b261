//! The embedding model: from a text to its tokens' vectors, and from those to its embedding.

mod network;
mod onnx;
mod weights;

use std::io::{Read, Seek};
use std::path::Path;
use std::sync::Arc;

use ctxmgr_core::model::{TOKENIZER, WEIGHTS};
use kitoken::Kitoken;
use rten::ThreadPool;

use super::vectors::DIMENSIONS;
use network::Network;
use weights::Weights;

/// The model's vector for a text, scaled to unit length.
pub type Embedding = [f32; DIMENSIONS];
/// The cause of a failure to load or run the model.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

const START_TOKEN: u32 = 0;
const END_TOKEN: u32 = 2;
/// RoBERTa numbers a text's positions from here.
const FIRST_POSITION: usize = 2;
/// The mean vector of meaningless texts. All of the model's vectors lean that way, so that any two
/// have a cosine of 0.5 or more until it is taken off. A test computes it.
const CENTRE: &str = include_str!("centre.json");

/// Turns a text into the vectors of its tokens.
pub struct Reader {
    tokenizer: Kitoken,
    weights: Weights,
    /// What is added to a token's vector for each position.
    positions: Vec<f32>,
}

/// Turns the vectors of a text's tokens into its embedding.
pub struct Embedder {
    network: Network,
    centre: Vec<f32>,
}

/// Loads the model. Fails if a file is missing or has the wrong checksum.
pub fn load(folder: &Path) -> Result<(Reader, Embedder), Failure> {
    let (mut file, mut vocabulary) = (TOKENIZER.open_in(folder)?, Vec::new());
    file.rewind()?;
    file.read_to_end(&mut vocabulary)?;
    let tokenizer = Kitoken::from_tokenizers_slice(&vocabulary)?;
    drop(vocabulary);
    let mut weights = Weights::open(WEIGHTS.open_in(folder)?)?;
    let embedder =
        Embedder { network: Network::load(&mut weights)?, centre: serde_json::from_str(CENTRE)? };
    let segment = weights.row("embeddings.token_type_embeddings.weight", 0, DIMENSIONS)?;
    let positions = weights.tensor("embeddings.position_embeddings.weight")?;
    let positions = positions[FIRST_POSITION * DIMENSIONS..].iter().zip(segment.iter().cycle());
    let positions = positions.map(|(position, segment)| position + segment).collect();
    Ok((Reader { tokenizer, weights, positions }, embedder))
}

impl Reader {
    /// Returns the vectors of at most `most` tokens. A text that is too long keeps its start and its
    /// end.
    pub fn read(&mut self, text: &str, most: usize) -> Result<Vec<f32>, Failure> {
        let mut ids = self.tokenizer.encode(text, false)?;
        if ids.len() > most {
            ids.drain(most * 3 / 4..ids.len() - most / 4);
        }
        self.vectors(ids)
    }

    fn vectors(&mut self, ids: Vec<u32>) -> Result<Vec<f32>, Failure> {
        let mut vectors = Vec::with_capacity((ids.len() + 2) * DIMENSIONS);
        for id in [START_TOKEN].into_iter().chain(ids).chain([END_TOKEN]) {
            let table = "embeddings.word_embeddings.weight";
            vectors.extend(self.weights.row(table, id as usize, DIMENSIONS)?);
        }
        vectors.iter_mut().zip(&self.positions).for_each(|(value, position)| *value += position);
        Ok(vectors)
    }
}

impl Embedder {
    /// Runs the model on the pool's threads.
    pub fn embed(&self, pool: &Arc<ThreadPool>, tokens: Vec<f32>) -> Result<Embedding, Failure> {
        let raw = unit(&self.network.run(pool, tokens)?);
        Ok(unit(&raw.iter().zip(&self.centre).map(|(a, b)| a - b).collect::<Vec<_>>()))
    }
}

fn unit(values: &[f32]) -> Embedding {
    let length = values.iter().map(|it| it * it).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    std::array::from_fn(|at| values[at] / length)
}

#[cfg(test)]
mod tests;
