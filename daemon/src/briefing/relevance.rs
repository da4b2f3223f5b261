//! Decides which of the best matches are close enough to be told unasked.
//!
//! A match's evidence is its cosine, plus half the share of the prompt's words that it has.
//!
//! - A note needs from 0.40 among five notes to 0.66 among 500, since the closest of many is closer
//!   by chance.
//! - A conclusion or commit needs 0.70, counting the whole share of the prompt's rare words. A
//!   word that a tenth of all memories have counts for nothing. All talk in one project sounds
//!   alike.
//! - The best reply needs from 0.64 if the project has up to 50 later ones, to 0.86 with 450. The
//!   quoted sentences must have 30% of the prompt's words. Nobody chose to keep it, and later work
//!   outdates it.

use ctxmgr_core::api::Kind;
use ctxmgr_core::details;

use super::excerpt::{Quote, question};
use crate::analysis::language::{Request, is_chore_stem, subject};
use crate::search::Match;
use crate::search::query::{Overlap, Query};

/// A prompt is given no more memories than this.
pub const MAX_ITEMS: usize = 2;
const JUDGED_BYTES: usize = 1_000;
/// Once the best evidence passes the threshold, these say how far below it and the best score a
/// further note may be.
const COMPANION_SLACK: f64 = 0.27;
const COMPANION_EVIDENCE: f64 = 0.33;
const COMPANION_SCORE: f64 = 0.45;
/// The share of a prompt's words that the sentences of a reply must have themselves.
const REPLY_COVERAGE: f64 = 0.3;
/// The evidence that a conclusion or a commit must exceed.
const PRECEDENT_EVIDENCE: f64 = 0.7;
/// Past this many later replies, the threshold for a reply rises no further.
pub const MAX_LATER_REPLIES: usize = 450;
/// Excerpts that have this share of their words in common say the same.
const NEAR_COPY: f64 = 0.7;
/// In a title, these words say that a card is a rule, but not about what.
const KINDS_OF_RULE: &str = "checklist command convention etiquette guideline hygiene naming \
    policy process rule style workflow";

/// What a prompt could make use of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// A chore, for which only the user's rules about it count.
    Rules,
    /// A follow-up, whose background is in the session already.
    CloseNotes,
    /// A request within a task. What was said about other work would be taken for its own.
    Notes,
    /// A detailed request that opens a task, for which earlier decisions count too.
    Precedents,
    /// A request that stands by itself, for which captured replies count too.
    Anything,
}

impl Need {
    /// Returns the kinds to search for notes and replies.
    pub fn kinds(self) -> Vec<Kind> {
        let is_wanted = |kind: &Kind| match self {
            Self::Rules => kind.traits().is_guidance,
            Self::CloseNotes | Self::Notes | Self::Precedents => kind.is_curated(),
            Self::Anything => kind.is_curated() || *kind == Kind::Observation,
        };
        Kind::ALL.iter().copied().filter(is_wanted).collect()
    }
}

/// Returns the evidence that the best note must exceed. The more memories there are, the closer the
/// closest one comes by chance. These numbers belong to this embedding model.
fn threshold(memories: usize) -> f64 {
    (0.31 + 0.057 * (memories.max(1) as f64).ln()).clamp(0.40, 0.66)
}

/// Returns the threshold for a captured reply, which nobody chose to keep or keeps up to date. The
/// more work has been done since, the likelier it is to be outdated, or close by chance.
fn reply_threshold(later_replies: usize) -> f64 {
    0.64 + 0.1 * (later_replies.clamp(50, MAX_LATER_REPLIES) as f64 / 50.0).ln()
}

fn evidence(cosine: f64, coverage: f64) -> f64 {
    cosine + 0.5 * coverage
}

/// A match with its quote and the measures of how close it is to the prompt.
pub struct Scored {
    pub found: Match,
    pub quote: Quote,
    pub reason: String,
    cosine: Option<f64>,
    coverage: f64,
    is_close_in_words: bool,
}

impl Scored {
    /// Measures a match against the prompt, and words the reason for telling it.
    pub fn new(found: Match, quote: Quote, query: &Query, prompt: &str) -> Self {
        let memory = &found.row.memory;
        // A reply is judged by what would be told of it.
        let overlap = if memory.kind.is_curated() {
            let labels = [&memory.tags[..], &memory.files].concat().join(" ");
            query
                .overlap(&memory.title, &format!("{} {labels}", found.excerpt(query, JUDGED_BYTES)))
        } else {
            // An earlier request in the same words does not show that its reply fits this one.
            let is_answer = question(memory).is_none_or(|asked| asked.is_question);
            query.overlap(if is_answer { &quote.title } else { "" }, &quote.text)
        };
        let cosine = found.closeness.as_ref().map(|closeness| closeness.cosine);
        Self {
            cosine,
            coverage: overlap.coverage,
            is_close_in_words: overlap.is_close,
            reason: reason(&overlap, cosine, prompt),
            quote,
            found,
        }
    }

    /// Returns whether this is a rule for the chore. A card counts only if the chore is what its
    /// title is about, and it is as close as any note must be.
    fn is_rule_about(&self, chore: &Request, threshold: f64) -> bool {
        let memory = &self.found.row.memory;
        let is_asked = |stem: &String| is_chore_stem(stem) && chore.subject.contains(stem);
        let (mut title, general) = (subject(&memory.title), subject(KINDS_OF_RULE));
        title.retain(|stem| !general.contains(stem));
        match memory.kind {
            Kind::Card | Kind::HostNote => {
                title.iter().any(is_asked)
                    && self.cosine.is_none_or(|cosine| evidence(cosine, self.coverage) > threshold)
                    && title.iter().filter(|stem| is_chore_stem(stem)).count() * 2 > title.len()
            }
            _ => title.iter().chain(&subject(&self.quote.text)).any(is_asked),
        }
    }
}

/// Returns the notes that are close enough. `searched` counts notes alone, so that thousands of
/// captured turns do not raise the threshold for ten cards.
pub fn close_notes(
    mut notes: Vec<Scored>,
    need: Need,
    request: &Request,
    searched: usize,
) -> Vec<Scored> {
    match need {
        Need::Rules => notes.retain(|note| note.is_rule_about(request, threshold(searched))),
        _ => keep_close_notes(&mut notes, threshold(searched)),
    }
    notes.retain(|note| {
        need != Need::CloseNotes
            || note.is_close_in_words
            || note.found.row.memory.kind == Kind::Fix
    });
    notes
}

/// Returns whether a captured reply is close enough, given how many replies came after it.
pub fn is_close_reply(reply: &Scored, later_replies: usize) -> bool {
    reply.cosine.map_or(reply.is_close_in_words, |cosine| {
        reply.coverage >= REPLY_COVERAGE
            && evidence(cosine, reply.coverage) > reply_threshold(later_replies)
    })
}

/// Returns the reason for telling a conclusion or a commit, if it is close enough. All talk in one
/// project sounds alike, so only the words that are rare in it count.
pub fn close_precedent(found: &Match, query: &Query, prompt: &str) -> Option<String> {
    let memory = &found.row.memory;
    let opening = memory.get(details::PROMPT).unwrap_or_default();
    let overlap = query
        .overlap("", &[&memory.title, &opening, &memory.content].map(String::as_str).join("\n"));
    let cosine = found.closeness.as_ref().map(|closeness| closeness.cosine);
    let is_close = cosine
        .map_or(overlap.is_close, |cosine| cosine + overlap.rare_coverage > PRECEDENT_EVIDENCE);
    is_close.then(|| reason(&overlap, cosine, prompt))
}

fn reason(overlap: &Overlap, cosine: Option<f64>, prompt: &str) -> String {
    let mut words: Vec<&str> =
        overlap.shared.iter().take(6).map(|term| &prompt[term.span.clone()]).collect();
    words.dedup();
    let by_words = (!words.is_empty()).then(|| format!("matches {}", words.join(", ")));
    let reasons: Vec<String> =
        by_words.into_iter().chain(cosine.map(|c| format!("similarity {c:.2}"))).collect();
    reasons.join("; ")
}

/// Returns the first few, of which no two say the same.
pub fn few(close: Vec<Scored>) -> Vec<Scored> {
    let mut kept: Vec<Scored> = Vec::new();
    for each in close {
        if kept.len() < MAX_ITEMS && !kept.iter().any(|other| is_near_copy(other, &each)) {
            kept.push(each);
        }
    }
    kept
}

fn keep_close_notes(notes: &mut Vec<Scored>, threshold: f64) {
    let embedded = || notes.iter().filter(|note| note.cosine.is_some());
    let cosine = embedded().filter_map(|note| note.cosine).fold(0.0, f64::max);
    let is_passed =
        evidence(cosine, embedded().map(|note| note.coverage).fold(0.0, f64::max)) > threshold;
    let best = notes.first().map_or(0.0, |note| note.found.score);
    notes.retain(|note| match note.cosine {
        None => note.is_close_in_words,
        Some(cosine) => {
            is_passed
                && evidence(cosine, note.coverage)
                    > COMPANION_EVIDENCE.max(threshold - COMPANION_SLACK)
                && note.found.score > COMPANION_SCORE * best
        }
    });
}

fn is_near_copy(one: &Scored, other: &Scored) -> bool {
    let [one, other] = [one, other].map(|each| subject(&each.quote.text));
    let shared = other.iter().filter(|stem| one.contains(stem)).count();
    shared > 0 && shared as f64 >= NEAR_COPY * other.len() as f64
}
