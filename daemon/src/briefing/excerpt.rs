//! Chooses the whole sentences of a memory that best answer a prompt.

use std::ops::Range;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::details;
use ctxmgr_core::text::truncate;

use crate::analysis::language::reply::{self, Says};
use crate::analysis::language::{self, Intent, Part, Request, Shape};
use crate::search::query::{Query, TermSet};

const TITLE_CHARS: usize = 100;
const MAX_SKIPPED: usize = 3;
const LONGEST_CODE: usize = 160;
/// Lying in the piece that is closest in meaning is worth this share of the query.
const CLOSEST_PIECE: f64 = 0.15;
const PRONOUNS: [&str; 8] = ["This ", "It ", "That ", "These ", "They ", "It's ", "That's ", "So "];

struct Quotable<'a> {
    part: Part<'a>,
    terms: TermSet,
    /// It says something that the prompt does not.
    is_informative: bool,
}

impl Quotable<'_> {
    /// Returns whether it makes little sense without the part before it.
    fn leans_back(&self) -> bool {
        self.part.shape == Shape::Code
            || PRONOUNS.iter().any(|word| self.part.text.starts_with(word))
    }
}

/// What is told of a memory.
pub struct Quote {
    /// The title is empty for a reply that makes sense without its prompt.
    pub title: String,
    pub text: String,
}

impl Quote {
    /// Quotes about `width` bytes at most. Returns `None` if a reply holds no lasting fact.
    pub fn of(
        memory: &Memory,
        query: &Query,
        closest: Option<Range<usize>>,
        width: usize,
    ) -> Option<Self> {
        let text = sentences(memory, query, closest, width)?;
        // A reply's title is its prompt, which is told only if the sentences need it to make sense.
        let is_needed = |asked: &Request| {
            asked.intent == Intent::Standalone
                && asked.text.chars().count() <= TITLE_CHARS
                && query.share(query.found_in(&asked.text) & !query.found_in(&text)) > 0.3
        };
        let title = match question(memory) {
            None => truncate(&memory.title, TITLE_CHARS),
            Some(asked) if is_needed(&asked) => format!("On \"{}\"", asked.brief(TITLE_CHARS)),
            Some(_) => String::new(),
        };
        Some(Self { title, text })
    }
}

/// Returns the prompt that a captured reply answered, or `None` for other memories.
pub fn question(memory: &Memory) -> Option<Request> {
    let prompt = memory.get(details::PROMPT).filter(|_| memory.kind == Kind::Observation)?;
    Some(Request::of(&prompt))
}

fn sentences(
    memory: &Memory,
    query: &Query,
    closest: Option<Range<usize>>,
    width: usize,
) -> Option<String> {
    let (text, is_reply) = (&memory.content, memory.kind == Kind::Observation);
    if !is_reply && text.len() <= width {
        return Some(text.trim().to_owned());
    }
    let parts = match is_reply {
        true => reply::read(text),
        false => language::parts(text).into_iter().map(|part| (part, Says::Fact)).collect(),
    };
    let parts: Vec<Option<Quotable>> =
        parts.into_iter().map(|part| quotable(part, query, is_reply)).collect();
    let in_title = query.found_in(&memory.title);
    let mut best: Option<(f64, Vec<&Quotable>)> = None;
    for start in 0..parts.len() {
        let Some(run) = run_from(&parts, start, width) else { continue };
        let terms = run.iter().fold(0, |terms, each| terms | each.terms);
        let is_closest =
            |piece: &Range<usize>| run.iter().any(|each| piece.contains(&each.part.span.start));
        // The answer to the question in the title is most often the first thing said.
        let lead = if best.is_none() { query.share(in_title & !terms) / 2.0 } else { 0.0 };
        let nearness = if closest.as_ref().is_some_and(is_closest) { CLOSEST_PIECE } else { 0.0 };
        let length: usize = run.iter().map(|each| each.part.text.len()).sum();
        // A stray line that has the right words seldom holds the answer.
        let fullness = 0.7 + 0.3 * (2.0 * length as f64 / width as f64).min(1.0);
        let score = (query.share(terms) + lead + nearness) * fullness;
        if best.as_ref().is_none_or(|(best, _)| score > *best + 1e-6) {
            best = Some((score, run));
        }
    }
    match best {
        Some((_, run)) => Some(join(text, &run)),
        // A note may have no sentence that is short enough.
        None => (!is_reply).then(|| query.excerpt(text, width, closest)),
    }
}

fn quotable<'a>(
    (part, says): (Part<'a>, Says),
    query: &Query,
    is_reply: bool,
) -> Option<Quotable<'a>> {
    let is_clutter = part.shape == Shape::TableRow
        || (part.shape == Shape::Code && part.text.len() > LONGEST_CODE);
    if says != Says::Fact || (is_reply && is_clutter) {
        return None;
    }
    let mut is_new = language::subject(part.text).iter().any(|stem| !query.has(stem));
    let mut numbers =
        part.text.split(|c: char| !c.is_ascii_digit()).skip(usize::from(part.shape == Shape::Item));
    is_new |= numbers.any(|number| !number.is_empty() && !query.has(number));
    let is_informative = !is_reply || (is_new && (part.shape == Shape::Code || !part.is_lead_in()));
    Some(Quotable { terms: query.found_in(part.text), is_informative, part })
}

/// Returns the parts from `start` on that fit and belong together, after the line that introduces
/// them.
fn run_from<'a>(
    parts: &'a [Option<Quotable<'a>>],
    start: usize,
    width: usize,
) -> Option<Vec<&'a Quotable<'a>>> {
    let first = parts[start].as_ref()?;
    let follows_fact = start > 0
        && parts[start - 1].as_ref().is_some_and(|before| before.part.text.len() < width / 2);
    if first.leans_back() && (follows_fact || (first.part.shape == Shape::Code && start > 0)) {
        return None;
    }
    let mut run = Vec::new();
    if first.part.shape == Shape::Item {
        let mut earlier = parts[..start].iter().rev().take(30).flatten();
        let lead_in = earlier.find(|each| each.part.starts_line && each.part.shape != Shape::Item);
        run.extend(lead_in.filter(|each| each.part.is_lead_in()));
    }
    let mut length: usize = run.iter().map(|each| each.part.text.len()).sum();
    let mut skipped = 0;
    for (place, each) in parts[start..].iter().enumerate() {
        let Some(each) = each else {
            // What introduced the part that is left out goes with it.
            run.pop_if(|last| last.part.is_lead_in() && last.part.shape != Shape::Heading);
            skipped += 1;
            continue;
        };
        length += each.part.text.len() + 1;
        let has_ended = place > 1 && each.part.shape == Shape::Heading && length > width / 2;
        let is_detached = skipped > MAX_SKIPPED
            || (parts[start + place - usize::from(place > 0)].is_none() && each.leans_back());
        if length > width || has_ended || is_detached {
            break;
        }
        // A heading whose section is left out goes too.
        if each.part.is_lead_in() && place > 0 && parts[start + place - 1].is_none() {
            while run.pop_if(|last| last.part.is_lead_in()).is_some() {}
        }
        run.push(each);
    }
    while run.pop_if(|last| last.part.is_lead_in()).is_some() {}
    run.iter().any(|each| each.is_informative).then_some(run)
}

fn join(source: &str, run: &[&Quotable]) -> String {
    let (mut text, mut end) = (String::new(), 0);
    for Quotable { part, .. } in run {
        let gap = &source[std::mem::replace(&mut end, part.span.end)..part.span.start];
        text += match part.shape {
            _ if text.is_empty() => "",
            Shape::Sentence if !gap.contains('\n') => " ",
            _ => "\n",
        };
        text += &match part.shape {
            Shape::Code => part.text.to_owned(),
            Shape::Heading => format!("{}:", part.plain().trim_end_matches(':')),
            Shape::Item => format!("* {}", part.plain()),
            Shape::Sentence | Shape::TableRow => part.plain(),
        };
    }
    text
}
