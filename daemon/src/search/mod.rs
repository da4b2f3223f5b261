//! Finds the memories that match a text, by its words and by its embedding.
//!
//! 1. The word index ranks by BM25 over any of the rarest 32 terms. A title counts double, and the
//!    turns next to an observation half.
//! 2. The query is compared with every vector in the project, at four bits a dimension. The
//!    nearest, and the best by words, are then compared at eight. Half of a memory's similarity to
//!    the project's mean is taken off, so that a text that is a little like everything does not
//!    always turn up.
//! 3. Both scores are measured in standard deviations and added, 0.4 for words and 0.6 for meaning.
//! 4. An observation moves a third of the way towards the best one of its session.

pub mod embeddings;
mod fusion;
pub mod index;
pub mod indexer;
pub mod query;
pub mod similar;
mod spelling;
mod top_k;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use ctxmgr_core::api::{Kind, Validity};

use crate::analysis::inflection::Signs;
use crate::analysis::terms::{self, Form, Term};
use crate::error::Result;
use crate::services::Services;
use crate::store::Db;
use crate::store::filter::Filter;
use crate::store::memories::{self, MemoryRow};
use embeddings::Embeddings;
use embeddings::vectors::Closeness;
use fusion::Fused;
use index::View;
use indexer::Indexer;
use query::{Inflected, Query};
use spelling::Spelling;

/// How long anyone but a hook waits for the model.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

const WORD_CANDIDATES: usize = 100;
/// This many more are compared than are kept, since the first scan uses quantized vectors.
const EMBEDDING_CANDIDATES: usize = 50;
/// This many are kept beyond the limit, since later steps may raise some scores and lower others.
const SPARE_CANDIDATES: usize = 20;
const MAX_CORRECTED: usize = 8;
const MAX_INFLECTED: usize = 24;
/// A turn's score moves this far towards that of its session's best turn.
const SESSION_SHARE: f64 = 1.0 / 3.0;

/// The in-memory state of search: the indexer, the embedding model and the known words.
pub struct SearchEngine {
    pub services: Arc<Services>,
    pub indexer: Indexer,
    pub embeddings: Embeddings,
    spelling: Spelling,
}

impl SearchEngine {
    /// Makes the engine. The caller starts [`indexer::run`] and [`embeddings::run`].
    pub fn new(services: Arc<Services>) -> Self {
        Self {
            services,
            indexer: Indexer::default(),
            embeddings: Embeddings::new(),
            spelling: Spelling::default(),
        }
    }

    /// Takes note of memories whose text is new or gone. The caller must hold the writer.
    pub fn memories_changed(&self, memories: &[(i64, String)]) {
        self.indexer.wake();
        for (seq, text) in memories {
            self.embeddings.outdate(*seq);
            self.spelling.learn(text);
        }
    }

    /// Reads the words of all memories, for correcting a mistyped one.
    pub async fn learn_spelling(&self) -> Result<()> {
        let mut after = 0;
        loop {
            let texts = memories::text_page(&mut *self.services.store.read().await?, after).await?;
            let Some((last, _)) = texts.last() else { return Ok(()) };
            after = *last;
            texts.iter().for_each(|(_, text)| self.spelling.learn(text));
            self.services.store.priority.wait_for_idle().await;
        }
    }
}

/// A memory that a search has found.
pub struct Match {
    pub row: MemoryRow,
    /// The score, as a fraction of the best match's.
    pub score: f64,
    /// This is `None` until the memory and the query are both embedded.
    pub closeness: Option<Closeness>,
    /// Whether it still fits the code. A search leaves this for the staleness check to fill in.
    pub validity: Validity,
    /// What to warn a reader of, from the same check.
    pub caution: Option<String>,
}

/// The result of a search.
pub struct Ranking {
    pub query: Query,
    /// The matches, best first. There may be somewhat more than were asked for.
    pub matches: Vec<Match>,
    /// How many curated memories were searched, or 0 without a model.
    pub searched: usize,
}

impl Match {
    /// Returns about `width` bytes of the content that best match the query.
    pub fn excerpt(&self, query: &Query, width: usize) -> String {
        query.excerpt(
            &self.row.memory.content,
            width,
            self.closeness.as_ref().map(|c| c.piece.clone()),
        )
    }
}

/// Ranks the memories that pass a filter against a text. It waits up to `timeout` for the indexer
/// and the model, and then ranks with what it has, which with no time is words alone. Fails only if the database does.
pub async fn search(
    engine: &SearchEngine,
    db: &mut Db,
    filter: &Filter<'_>,
    text: &str,
    limit: usize,
    timeout: Duration,
) -> Result<Ranking> {
    let by_words = async {
        engine.indexer.catch_up(db, timeout).await?;
        let db = &mut *crate::store::snapshot(db).await?;
        let mut view = View::open(db, &engine.indexer.unindexed_cache).await?;
        let (query, among) =
            (weigh(engine, db, &mut view, text).await?, view.eligible(db, filter).await?);
        let scores = view.matches(&among, &query.searched(), WORD_CANDIDATES);
        Result::Ok((query, scores, among))
    };
    let has_words = !timeout.is_zero() && text.chars().any(char::is_alphanumeric);
    let by_embedding =
        async { if has_words { engine.embeddings.embed_query(text, timeout).await } else { None } };
    let (embedding, by_words) = tokio::join!(by_embedding, by_words);
    let (query, scores, among) = by_words?;
    let by_words: Vec<i64> = scores.iter().map(|(seq, _)| *seq).collect();
    let nearest = limit + SPARE_CANDIDATES + EMBEDDING_CANDIDATES;
    let compared = match embedding {
        Some(query) => {
            Some(engine.embeddings.compare(db, &query, (&among.passes, &by_words), nearest).await?)
        }
        None => None,
    };
    let searched = if engine.embeddings.is_expected() { among.counts } else { [0; 2] };
    let mut fused = fusion::fuse(&scores, compared.unwrap_or_default(), searched[0] + searched[1]);
    fused.truncate(limit + SPARE_CANDIDATES);

    let mut rows =
        memories::by_seqs(db, &fused.iter().map(|fused| fused.seq).collect::<Vec<_>>()).await?;
    let with_row = |Fused { seq, score, closeness }| {
        Some(Match {
            row: rows.remove(&seq)?,
            score,
            closeness,
            validity: Validity::default(),
            caution: None,
        })
    };
    let mut matches: Vec<Match> = fused.into_iter().filter_map(with_row).collect();
    lift_sessions(&mut matches);
    rank(&mut matches);
    Ok(Ranking { query, matches, searched: searched[0] })
}

/// Sorts by score, with what was marked wrong last, and makes each score a fraction of the first.
pub fn rank(matches: &mut [Match]) {
    let is_wrong = |found: &Match| found.row.memory.wrong.is_some();
    matches.sort_by(|a, b| {
        let newer = b.row.memory.updated.cmp(&a.row.memory.updated);
        is_wrong(a).cmp(&is_wrong(b)).then(b.score.total_cmp(&a.score)).then(newer)
    });
    let best = matches.first().map_or(1.0, |best| best.score.max(f64::MIN_POSITIVE));
    let mut ceiling = 1.0_f64;
    for found in matches {
        ceiling = ceiling.min(found.score / best);
        found.score = ceiling;
    }
}

/// Raises the other turns of a well-matching session, since an answer is often spread over several.
fn lift_sessions(matches: &mut [Match]) {
    let mut best: HashMap<String, f64> = HashMap::new();
    for Match { row, score, .. } in matches {
        if let (Kind::Observation, Some(session)) = (row.memory.kind, &row.memory.session_id) {
            *score += SESSION_SHARE * (*best.entry(session.clone()).or_insert(*score) - *score);
        }
    }
}

/// Looks up how rare the terms are, and puts a known word in place of a mistyped one.
async fn weigh(engine: &SearchEngine, db: &mut Db, view: &mut View, text: &str) -> Result<Query> {
    let mut terms = query::candidate_terms(text);
    let words: Vec<&str> = terms.iter().map(|term| term.text.as_str()).collect();
    let mut frequencies = view.frequencies(db, &words).await?;

    let inflected = inflections(db, view, text, &terms).await?;
    let is_known =
        |term: &Term| frequencies.contains_key(&term.text) || inflected.contains_key(&term.text);
    let unknown = terms.iter().enumerate().filter(|(_, t)| t.form == Form::Word && !is_known(t));
    let mut guesses = Vec::new();
    for (at, term) in unknown.take(MAX_CORRECTED) {
        let typed = terms::split_identifier(&text[term.span.clone()]);
        let near = typed
            .iter()
            .filter(|part| terms::stem(part) == term.text)
            .flat_map(|part| engine.spelling.near(part));
        guesses.extend(near.map(|word| (at, terms::stem(&word))));
    }
    if !guesses.is_empty() {
        let stems: Vec<&str> = guesses.iter().map(|(_, stem)| stem.as_str()).collect();
        let found = view.frequencies(db, &stems).await?;
        for (at, stem) in guesses.iter().filter(|(_, stem)| found.contains_key(stem)) {
            if terms[*at].form == Form::Word && terms.iter().all(|term| term.text != *stem) {
                (terms[*at].text, terms[*at].form) = (stem.clone(), Form::Corrected);
            }
        }
        frequencies.extend(found);
    }
    Ok(Query::new(terms, &frequencies, inflected, view.count() as i64))
}

/// Finds, for each term's word, its most frequent stem in any other language.
async fn inflections(
    db: &mut Db,
    view: &mut View,
    text: &str,
    terms: &[Term],
) -> Result<HashMap<String, Inflected>> {
    let mut stems = Vec::new();
    for language in Signs::in_text(text).searched() {
        let words = terms.iter().filter(|term| term.form == Form::Word).take(MAX_INFLECTED);
        stems.extend(
            words.filter_map(|term| {
                Some((term, language, language.term(&text[term.span.clone()])?))
            }),
        );
    }
    let mut found = HashMap::<String, Inflected>::new();
    if stems.is_empty() {
        return Ok(found);
    }
    let looked_up: Vec<&str> = stems.iter().map(|(_, _, stem)| stem.as_str()).collect();
    let frequencies = view.frequencies(db, &looked_up).await?;
    for (term, language, stem) in stems {
        let frequency = frequencies.get(&stem).copied().unwrap_or_default();
        if frequency > found.get(&term.text).map_or(0, |best| best.frequency) {
            found.insert(term.text.clone(), Inflected { language, term: stem, frequency });
        }
    }
    Ok(found)
}
