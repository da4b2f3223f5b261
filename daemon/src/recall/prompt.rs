//! Tier 2: the few memories that fit a prompt, and none when nothing does.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::text::{self, estimate_tokens};

use super::compose::Item;
use super::query::{Query, has_subject};
use super::search::{self, Match};
use crate::app::App;
use crate::fault::Result;
use crate::staleness::Patience;
use crate::store::index::Filter;
use crate::store::sessions::SessionRow;
use crate::store::{Db, Reach};

const MOST_ITEMS: usize = 5;
const JUDGED_BYTES: usize = 1_000;
const EXCERPT_BYTES: std::ops::RangeInclusive<usize> = 40..=640;
const TITLE_CHARS: usize = 100;
/// Once the gate is open, how far below its bar and the best score a further item may be.
const COMPANION_SLACK: f64 = 0.27;
const COMPANION_EVIDENCE: f64 = 0.33;
const COMPANION_SCORE: f64 = 0.45;
const LONG_PROMPT_BYTES: usize = 1_000;

/// A prompt, and who is waiting for its answer.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    pub text: &'a str,
    pub session: Option<&'a SessionRow>,
    pub patience: Duration,
}

/// The evidence that opens the gate. The more memories there are, the closer the closest one comes
/// by chance. These numbers belong to this model.
fn bar(memories: usize) -> f64 {
    (0.31 + 0.057 * (memories.max(1) as f64).ln()).clamp(0.40, 0.66)
}

fn evidence(cosine: f64, coverage: f64) -> f64 {
    cosine + 0.5 * coverage
}

struct Judged {
    found: Match,
    cosine: Option<f64>,
    coverage: f64,
    is_close_in_words: bool,
    reason: String,
}

impl Judged {
    fn new(found: Match, query: &Query, prompt: &str) -> Self {
        let memory = &found.row.memory;
        let labels = [&memory.tags[..], &memory.files].concat().join(" ");
        let overlap = query
            .overlap(&memory.title, &format!("{} {labels}", found.excerpt(query, JUDGED_BYTES)));
        let mut words: Vec<&str> =
            overlap.shared.iter().take(6).map(|term| &prompt[term.span.clone()]).collect();
        words.dedup();
        let cosine = found.closeness.as_ref().map(|closeness| closeness.cosine);
        let by_words = (!words.is_empty()).then(|| format!("matches {}", words.join(", ")));
        let reasons: Vec<String> =
            by_words.into_iter().chain(cosine.map(|c| format!("similarity {c:.2}"))).collect();
        Self {
            cosine,
            coverage: overlap.coverage,
            is_close_in_words: overlap.is_close,
            reason: reasons.join("; "),
            found,
        }
    }

    /// Indexes [`search::Ranking::searched`]. Thousands of captured turns must not raise the bar
    /// for ten cards.
    fn class(&self) -> usize {
        usize::from(!self.found.row.memory.kind.is_curated())
    }
}

pub async fn close_matches(
    app: &App,
    db: &mut Db,
    reach: &Reach,
    folder: Option<&Path>,
    asked: Asked<'_>,
    tokens: usize,
) -> Result<Vec<Item>> {
    let prompt = focus(asked.text);
    if !has_subject(&prompt) {
        return Ok(Vec::new());
    }
    // A snapshot is one session's state, and reaches others only as a labelled offer.
    let kinds = Kind::ALL.iter().copied().filter(|kind| *kind != Kind::Snapshot).collect();
    let filter = Filter { kinds, ..Filter::new(reach) };
    let mut ranking = search::search(app, db, &filter, &prompt, MOST_ITEMS, asked.patience).await?;
    let is_in_context = |memory: &Memory| {
        let own = asked.session.filter(|session| memory.session_id.as_ref() == Some(&session.id));
        memory.kind == Kind::Observation
            && own.is_some_and(|own| own.compacted_at < Some(memory.created))
    };
    ranking.matches.retain(|Match { row, .. }| {
        row.memory.is_injectable()
            && !is_in_context(&row.memory)
            && !row.memory.details.contains_key("replacedBy")
    });
    // Earlier turns that asked the same thing must not crowd out the note that answers it.
    let curated = ranking.matches.iter().position(|found| found.row.memory.kind.is_curated());
    if let Some(place) = curated.filter(|place| *place >= MOST_ITEMS) {
        ranking.matches.swap(place, MOST_ITEMS - 1);
    }
    // Doubt only orders these: a stale memory with its warning is worth more than a poor match.
    ranking.matches.truncate(MOST_ITEMS);
    search::lower_doubtful(db, folder, Patience::Hook, &mut ranking.matches).await?;

    let best = ranking.matches.into_iter();
    let judged = best.map(|found| Judged::new(found, &ranking.query, &prompt)).collect();
    Ok(excerpts(&admit(judged, ranking.searched), &ranking.query, tokens))
}

fn admit(mut judged: Vec<Judged>, searched: [usize; 2]) -> Vec<Judged> {
    let open = [0, 1].map(|class| {
        let embedded =
            || judged.iter().filter(|each| each.class() == class && each.cosine.is_some());
        let cosine = embedded().filter_map(|each| each.cosine).fold(0.0, f64::max);
        evidence(cosine, embedded().map(|each| each.coverage).fold(0.0, f64::max))
            > bar(searched[class])
    });
    let best = [0, 1].map(|class| {
        judged.iter().find(|each| each.class() == class).map_or(0.0, |each| each.found.score)
    });
    judged.retain(|each| match each.cosine {
        None => each.is_close_in_words,
        Some(cosine) => {
            let least = COMPANION_EVIDENCE.max(bar(searched[each.class()]) - COMPANION_SLACK);
            open[each.class()]
                && evidence(cosine, each.coverage) > least
                && each.found.score > COMPANION_SCORE * best[each.class()]
        }
    });
    judged
}

/// Narrows the excerpts until all items fit. The best keeps twice the width of the others.
fn excerpts(judged: &[Judged], query: &Query, tokens: usize) -> Vec<Item> {
    // Narrowing starts from the widest excerpt, so that a long memory is searched once.
    let widest: Vec<(Memory, String)> = (judged.iter())
        .map(|each| {
            let memory = &each.found.row.memory;
            let head = Memory {
                title: text::truncate(&memory.title, TITLE_CHARS),
                content: String::new(),
                ..memory.clone()
            };
            (head, each.found.excerpt(query, *EXCERPT_BYTES.end()))
        })
        .collect();
    let mut width = *EXCERPT_BYTES.end();
    loop {
        let item = |(place, (memory, wide)): (usize, &(Memory, String))| {
            let excerpt = query.excerpt(wide, if place == 0 { 2 * width } else { width }, None);
            Item::memory(memory, &excerpt, 2, judged[place].reason.clone())
                .noted(judged[place].found.assessment.note())
        };
        let items: Vec<Item> = widest.iter().enumerate().map(item).collect();
        width = width * 4 / 5;
        if items.iter().map(|item| estimate_tokens(&item.text)).sum::<usize>() <= tokens
            || width < *EXCERPT_BYTES.start()
        {
            return items;
        }
    }
}

/// Of a long prompt, the sentences and first errors, without the log or code pasted around them.
fn focus(prompt: &str) -> String {
    const MOST_ERRORS: usize = 2;
    if prompt.len() <= LONG_PROMPT_BYTES {
        return prompt.to_owned();
    }
    let (mut seen, mut errors) = (HashSet::new(), 0);
    let is_telling = |line: &&str| {
        let is_plain = |word: &&str| {
            word.trim_matches(|c: char| c.is_ascii_punctuation()).chars().all(char::is_alphabetic)
        };
        let (words, plain) =
            (line.split_whitespace().count(), line.split_whitespace().filter(is_plain).count());
        let is_sentence =
            words >= 3 && plain * 4 >= words * 3 && line.starts_with(char::is_alphabetic);
        let is_error = || {
            ["error", "exception", "panic", "failed"]
                .iter()
                .any(|word| line.to_lowercase().contains(word))
        };
        let is_new = seen.insert(line.replace(|c: char| c.is_ascii_digit(), ""));
        let counts_as_error = is_new && !is_sentence && errors < MOST_ERRORS && is_error();
        errors += usize::from(counts_as_error);
        (is_new && is_sentence) || counts_as_error
    };
    let lines: Vec<&str> = prompt.lines().filter(is_telling).collect();
    if lines.is_empty() { prompt.to_owned() } else { lines.join("\n") }
}

#[test]
fn a_pasted_log_is_left_out_of_a_long_prompt() {
    let log: String = (0..80)
        .map(|n| format!("12:00:{n} INFO worker-{n} took {n}ms\n12:01:{n} ERROR pool={n} empty\n"))
        .collect();
    let prompt = format!("Why does checkout hang?\n{log}It began after the deploy.");
    assert_eq!(
        focus(&prompt),
        "Why does checkout hang?\n12:01:0 ERROR pool=0 empty\nIt began after the deploy."
    );
}
