//! The memories that say much the same as a given text.

use ctxmgr_core::api::{Kind, Memory, SimilarCard};
use ctxmgr_core::{details, text};

use super::{REQUEST_TIMEOUT, SearchEngine};
use crate::error::Result;
use crate::search;
use crate::store::filter::Filter;
use crate::store::{Db, Visibility};

const MAX_SIMILAR: usize = 3;
const COMPARED_CHARS: usize = 500;
const MIN_COSINE: f64 = 0.65;
const MIN_SHARED_WORDS: f64 = 0.5;

/// Returns the few other memories of these kinds that are close to `memory`, by their words or by
/// their embeddings.
pub async fn to(
    engine: &SearchEngine,
    db: &mut Db,
    project: Option<String>,
    memory: &Memory,
    kinds: &[Kind],
) -> Result<Vec<SimilarCard>> {
    let (visibility, text) = (
        Visibility::Project(project),
        text::truncate(&format!("{}: {}", memory.title, memory.content), COMPARED_CHARS),
    );
    let filter = Filter { kinds: kinds.to_vec(), ..Filter::new(&visibility) };
    let ranking = search::search(engine, db, &filter, &text, MAX_SIMILAR, REQUEST_TIMEOUT).await?;
    let others = ranking.matches.iter().filter(|found| {
        found.row.memory.id != memory.id && !found.row.memory.has(details::REPLACED_BY)
    });
    let similar = others.take(MAX_SIMILAR).filter(|found| {
        let overlap = ranking
            .query
            .overlap(&found.row.memory.title, &found.excerpt(&ranking.query, 2 * COMPARED_CHARS));
        let by_words = overlap.of_query >= MIN_SHARED_WORDS && overlap.shared.len() >= 3;
        by_words || found.closeness.as_ref().is_some_and(|closeness| closeness.cosine >= MIN_COSINE)
    });
    let named = similar.map(|found| &found.row.memory);
    Ok(named
        .map(|memory| SimilarCard { id: memory.id.clone(), title: memory.title.clone() })
        .collect())
}
