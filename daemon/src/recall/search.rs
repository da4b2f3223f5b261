//! Finds the memories that answer to a text, by its words and its meaning.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use ctxmgr_core::api::Kind;

use super::fusion::{self, Fused};
use super::query::{self, Query};
use crate::app::App;
use crate::fault::Result;
use crate::meaning::vectors::Closeness;
use crate::staleness::{self, Assessment, Patience};
use crate::store::Db;
use crate::store::index::{Filter, View};
use crate::store::memories::{self, MemoryRow};
use crate::terms::{self, Form};

/// How long anyone but a hook waits for the model.
pub const UNHURRIED: Duration = Duration::from_secs(3);

const WORD_CANDIDATES: usize = 100;
/// Beyond those that are kept, since the first scan is coarse.
const MEANING_CANDIDATES: usize = 50;
/// Beyond the limit, since later steps may lift some and lower others.
const SPARE_CANDIDATES: usize = 20;
const MOST_MENDED: usize = 8;
/// A turn's share of the score of its session's best turn.
const SESSION_SHARE: f64 = 1.0 / 3.0;

pub struct Match {
    pub row: MemoryRow,
    /// As a share of the best.
    pub score: f64,
    /// `None` until the memory and the query are both embedded.
    pub closeness: Option<Closeness>,
    /// Filled by [`lower_doubtful`].
    pub assessment: Assessment,
}

pub struct Ranking {
    pub query: Query,
    /// Best first, and somewhat more than were asked for.
    pub matches: Vec<Match>,
    /// How many curated memories were searched; 0 without a model.
    pub searched: usize,
}

impl Match {
    /// The part of the content that the match is about.
    pub fn excerpt(&self, query: &Query, width: usize) -> String {
        query.excerpt(
            &self.row.memory.content,
            width,
            self.closeness.as_ref().map(|c| c.piece.clone()),
        )
    }
}

pub async fn search(
    app: &App,
    db: &mut Db,
    filter: &Filter<'_>,
    text: &str,
    limit: usize,
    patience: Duration,
) -> Result<Ranking> {
    let by_words = async {
        app.indexing.catch_up(db, patience).await?;
        View::with(db, &app.indexing.fresh, |view| {
            let (query, among) = (weigh(app, view, text)?, view.eligible(filter)?);
            let scores = view.matches(&among, &query.searched(), WORD_CANDIDATES)?;
            Ok((query, scores, among))
        })
    };
    let has_words = text.chars().any(char::is_alphanumeric);
    let by_meaning =
        async { if has_words { app.meaning.embed_query(text, patience).await } else { None } };
    let (embedding, by_words) = tokio::join!(by_meaning, by_words);
    let (query, scores, among) = by_words?;
    let by_words: Vec<i64> = scores.iter().map(|(seq, _)| *seq).collect();
    let nearest = limit + SPARE_CANDIDATES + MEANING_CANDIDATES;
    let compare = |query| app.meaning.compare(db, &query, (&among.passes, &by_words), nearest);
    let compared = embedding.map(compare).transpose()?;
    let searched = if app.meaning.is_expected() { among.counts } else { [0; 2] };
    let mut fused = fusion::fuse(&scores, compared.unwrap_or_default(), searched[0] + searched[1]);
    fused.truncate(limit + SPARE_CANDIDATES);

    let mut rows = memories::by_seqs(db, &fused.iter().map(|fused| fused.seq).collect::<Vec<_>>())?;
    let with_row = |Fused { seq, score, closeness }| {
        Some(Match { row: rows.remove(&seq)?, score, closeness, assessment: Assessment::default() })
    };
    let mut matches: Vec<Match> = fused.into_iter().filter_map(with_row).collect();
    lift_sessions(&mut matches);
    rank(&mut matches);
    Ok(Ranking { query, matches, searched: searched[0] })
}

/// Ranks again, with the stale and replaced lower.
pub async fn lower_doubtful(
    db: &mut Db,
    folder: Option<&Path>,
    patience: Patience,
    matches: &mut [Match],
) -> Result<()> {
    let rows = matches.iter().map(|found| &found.row).collect();
    let assessments = staleness::assess_all(db, folder, patience, rows).await?;
    for (found, assessment) in matches.iter_mut().zip(assessments) {
        found.score *= assessment.weight();
        found.assessment = assessment;
    }
    rank(matches);
    Ok(())
}

/// Orders by score, with what was marked wrong last, and makes each a share of the first.
fn rank(matches: &mut [Match]) {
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

/// An answer is often spread over the turns of one session.
fn lift_sessions(matches: &mut [Match]) {
    let mut best: HashMap<String, f64> = HashMap::new();
    for Match { row, score, .. } in matches {
        if let (Kind::Observation, Some(session)) = (row.memory.kind, &row.memory.session_id) {
            *score += SESSION_SHARE * (*best.entry(session.clone()).or_insert(*score) - *score);
        }
    }
}

/// Looks up how rare the terms are, and puts a known word in place of a mistyped one.
fn weigh(app: &App, view: &mut View, text: &str) -> Result<Query> {
    let mut terms = query::candidate_terms(text);
    let words: Vec<&str> = terms.iter().map(|term| term.text.as_str()).collect();
    let mut frequencies = view.frequencies(&words)?;

    let unknown = terms
        .iter()
        .enumerate()
        .filter(|(_, t)| t.form == Form::Word && !frequencies.contains_key(&t.text));
    let mut guesses = Vec::new();
    for (at, term) in unknown.take(MOST_MENDED) {
        let typed = terms::split_identifier(&text[term.span.clone()]);
        let near = typed
            .iter()
            .filter(|part| terms::stem(part) == term.text)
            .flat_map(|part| app.spelling.near(part));
        guesses.extend(near.map(|word| (at, terms::stem(&word))));
    }
    if !guesses.is_empty() {
        let stems: Vec<&str> = guesses.iter().map(|(_, stem)| stem.as_str()).collect();
        let found = view.frequencies(&stems)?;
        for (at, stem) in guesses.iter().filter(|(_, stem)| found.contains_key(stem)) {
            if terms[*at].form == Form::Word && terms.iter().all(|term| term.text != *stem) {
                (terms[*at].text, terms[*at].form) = (stem.clone(), Form::Mended);
            }
        }
        frequencies.extend(found);
    }
    Ok(Query::new(terms, &frequencies, view.count() as i64))
}
