//! A query's terms, weighted by inverse document frequency, and how well a text matches them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::analysis::inflection::Language;
use crate::analysis::language::is_steering_stem;
use crate::analysis::terms::{self, Form, Term};

/// A longer query keeps the terms at its start and end, which say what a pasted log is about.
const MAX_LOOKED_UP: usize = TermSet::BITS as usize;
const MAX_SEARCHED: usize = 32;
const SHORT_QUERY_WEIGHT: f64 = 10.0;
const SHORT_QUERY_RARITY: f64 = 6.0;

/// Some of a query's terms, as one bit each.
pub type TermSet = u128;

/// The weighted terms of a query, rarest first.
#[derive(Default)]
pub struct Query {
    terms: Vec<Weighted>,
}

/// What a memory's words have in common with a query's.
pub struct Overlap<'a> {
    /// The terms that both have, rarest first.
    pub shared: Vec<&'a Term>,
    /// The shared terms' fraction of the query's weight.
    pub of_query: f64,
    /// That fraction, discounted for a short query, which is easily covered by chance.
    pub coverage: f64,
    /// The same, where a word that a tenth of all memories have counts for nothing.
    pub rare_coverage: f64,
    /// The memory may be injected on its words alone, because it covers much of the query or the
    /// query covers its title.
    pub is_close: bool,
}

struct Weighted {
    term: Term,
    weight: f64,
    /// In how many memories it occurs, if in any.
    frequency: Option<i64>,
    inflected: Option<Inflected>,
}

/// The term under which memories in another language have any form of a query's word.
pub struct Inflected {
    pub language: &'static Language,
    pub term: String,
    /// In how many memories it occurs.
    pub frequency: i64,
}

/// Returns the terms of a text that are to be looked up, and no more than a [`TermSet`] holds.
pub fn candidate_terms(text: &str) -> Vec<Term> {
    let mut terms = terms::for_query(text);
    if terms.len() > MAX_LOOKED_UP {
        terms.drain(MAX_LOOKED_UP / 2..terms.len() - MAX_LOOKED_UP / 2);
    }
    terms
}

impl Query {
    /// Weights terms by how few of all `memories` have them. `inflected` is keyed by their text.
    pub fn new(
        terms: Vec<Term>,
        frequencies: &HashMap<String, i64>,
        mut inflected: HashMap<String, Inflected>,
        memories: i64,
    ) -> Self {
        // A handful of memories says little about which words are rare.
        const ASSUMED_MEMORIES: i64 = 200;
        let weigh = |term: Term| {
            let count = frequencies.get(&term.text).copied();
            let inflected = inflected.remove(&term.text);
            let most = count.max(inflected.as_ref().map(|it| it.frequency));
            let idf = (memories + ASSUMED_MEMORIES) as f64 / most.unwrap_or(1) as f64;
            Weighted { weight: idf.ln(), frequency: count, inflected, term }
        };
        let mut terms: Vec<Weighted> = terms.into_iter().map(weigh).collect();
        terms.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        Self { terms }
    }

    /// Returns the rarest terms that occur in any memory, with their frequencies.
    pub fn searched(&self) -> Vec<(&str, i64)> {
        let indexed = self.terms.iter().flat_map(|each| {
            let inflected = each.inflected.as_ref().map(|it| (&*it.term, it.frequency));
            each.frequency.map(|count| (&*each.term.text, count)).into_iter().chain(inflected)
        });
        indexed.take(MAX_SEARCHED).collect()
    }

    /// Gives every term of a text to `emit`. Another form of one of the query's words is given as
    /// that word's term.
    fn scan(&self, text: &str, mut emit: impl FnMut(Term)) {
        let inflected =
            self.terms.iter().filter_map(|each| Some((each.inflected.as_ref()?, &each.term)));
        let inflected: Vec<_> = inflected.collect();
        let mut languages: Vec<&Language> = Vec::new();
        for (each, _) in &inflected {
            if !languages.iter().any(|known| std::ptr::eq(*known, each.language)) {
                languages.push(each.language);
            }
        }
        terms::scan(text, |mut term| {
            let mut stems = languages.iter().filter_map(|it| it.term(&text[term.span.clone()]));
            let asked = stems.find_map(|stem| inflected.iter().find(|(it, _)| it.term == stem));
            if let Some((_, asked)) = asked.filter(|_| !self.has(&term.text)) {
                term.text.clone_from(&asked.text);
            }
            emit(term);
        });
    }

    /// Returns about `width` bytes of `text`, from where most of the query's weight is. If no place
    /// has much of it, they come from `piece`, whose embedding is closest to the query's.
    pub fn excerpt(&self, text: &str, width: usize, piece: Option<Range<usize>>) -> String {
        if text.len() <= width {
            return text.trim().to_owned();
        }
        let (weight, mut core) = self.densest(text, width * 3 / 4);
        let closest = piece.and_then(|piece| Some((piece.start, text.get(piece)?)));
        if let Some((offset, piece)) = closest.filter(|_| weight < self.weight() / 2.0) {
            let within = self.densest(piece, width * 3 / 4).1;
            core = offset + within.start..offset + within.end;
            if piece.len() <= width {
                core = offset..offset + piece.len();
            }
        }
        let start = core
            .start
            .saturating_sub((width / 4).min(width.saturating_sub(core.len())))
            .min(text.len() - width);
        let start = text.floor_char_boundary(start);
        let end = text.ceil_char_boundary((start + width).max(core.end));
        // Step inwards to whole words where the script has any.
        let first_space = text[start..core.start.max(start)].find(char::is_whitespace);
        let start = if start == 0 { 0 } else { start + first_space.unwrap_or(0) };
        let from = core.end.max(start);
        let last_space = text[from..end].rfind(char::is_whitespace).filter(|_| end < text.len());
        let end = last_space.map_or(end, |space| from + space);
        let mark = |cut: bool| if cut { "…" } else { "" };
        format!("{}{}{}", mark(start > 0), text[start..end].trim(), mark(end < text.len()))
    }

    /// Returns whether a stem is one of the query's terms.
    pub fn has(&self, stem: &str) -> bool {
        self.terms.iter().any(|each| each.term.text == stem)
    }

    /// Returns the query's terms that occur in a text.
    pub fn found_in(&self, text: &str) -> TermSet {
        let mut found = 0;
        self.scan(text, |term| {
            let place = self.terms.iter().position(|each| each.term.text == term.text);
            found |= place.map_or(0, |place| 1 << place);
        });
        found
    }

    /// Returns the fraction of the query's weight that these terms have.
    pub fn share(&self, terms: TermSet) -> f64 {
        let chosen = self.terms.iter().enumerate().filter(|(place, _)| terms & (1 << place) != 0);
        chosen.map(|(_, each)| each.weight).sum::<f64>() / self.weight().max(f64::MIN_POSITIVE)
    }

    fn weight(&self) -> f64 {
        self.terms.iter().map(|weighted| weighted.weight).sum()
    }

    fn densest(&self, text: &str, width: usize) -> (f64, Range<usize>) {
        let positions: HashMap<&str, usize> =
            self.terms.iter().enumerate().map(|(n, weighted)| (&*weighted.term.text, n)).collect();
        let mut hits = Vec::new();
        self.scan(text, |term| hits.extend(positions.get(&*term.text).map(|&n| (n, term.span))));

        let mut counts = vec![0; self.terms.len()];
        let (mut first, mut weight, mut best) = (0, 0.0, (0.0, 0..0));
        for (last, (n, span)) in hits.iter().enumerate() {
            counts[*n] += 1;
            weight += if counts[*n] == 1 { self.terms[*n].weight } else { 0.0 };
            while first < last && span.end.saturating_sub(hits[first].1.start) > width {
                let dropped = hits[first].0;
                counts[dropped] -= 1;
                weight -= if counts[dropped] == 0 { self.terms[dropped].weight } else { 0.0 };
                first += 1;
            }
            if weight > best.0 + 1e-6 {
                best = (weight, hits[first].1.start..span.end);
            }
        }
        best
    }

    /// Compares the query's subject words with those of a memory's title and excerpt.
    pub fn overlap(&self, title: &str, excerpt: &str) -> Overlap<'_> {
        let words = |text: &str| {
            let mut found = HashSet::new();
            self.scan(text, |term| found.extend(is_subject(&term).then_some(term.text)));
            found
        };
        let (in_title, in_excerpt) = (words(title), words(excerpt));
        let asked = || self.terms.iter().filter(|weighted| is_subject(&weighted.term));
        let shared: Vec<&Weighted> = asked()
            .filter(|w| in_title.contains(&w.term.text) || in_excerpt.contains(&w.term.text))
            .collect();
        let weight = shared.iter().map(|w| w.weight).sum::<f64>();
        let all = asked().map(|w| w.weight).sum::<f64>();
        let of_query = weight / all.max(f64::MIN_POSITIVE);
        let named = shared.iter().filter(|w| in_title.contains(&w.term.text)).count();
        let of_title = named as f64 / in_title.len().max(1) as f64;
        let is_close = match shared.len() {
            0 => false,
            1 => of_title >= 0.5 && of_query * of_title >= 0.45,
            2 | 3 => of_query >= 0.45 || (named >= 2 && of_title > 0.6),
            _ => of_query >= 0.3 || (named >= 2 && of_title >= 0.5),
        };
        let rarity = |each: &Weighted| (each.weight - std::f64::consts::LN_10).max(0.0);
        let rare_coverage = shared.iter().copied().map(rarity).sum::<f64>()
            / (asked().map(rarity).sum::<f64>() + SHORT_QUERY_RARITY);
        let shared = shared.into_iter().map(|weighted| &weighted.term).collect();
        Overlap {
            shared,
            of_query,
            coverage: weight / (all + SHORT_QUERY_WEIGHT),
            rare_coverage,
            is_close,
        }
    }
}

fn is_subject(term: &Term) -> bool {
    matches!(term.form, Form::Word | Form::Corrected) && !is_steering_stem(&term.text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn query(text: &str) -> Query {
        Query::new(candidate_terms(text), &HashMap::new(), HashMap::new(), 0)
    }

    #[test]
    fn the_excerpt_is_where_the_words_meet() {
        let filler = "lorem ipsum ".repeat(40);
        let text = format!("refunds {filler}refunds round down per line {filler}");
        let excerpt = query("how do refunds round?").excerpt(&text, 60, None);
        assert_eq!(excerpt, "…lorem ipsum refunds round down per line lorem ipsum…");
    }

    #[test]
    fn a_close_match_needs_more_than_a_shared_word() {
        let card = "Failed card charges are retried three times. Sure to work.";
        for (prompt, close) in [
            ("add logging around the payment retry loop in the checkout service", true),
            ("how often is a failed charge tried?", true),
            ("draw a birthday card with balloons", false),
            ("sure, make it work", false),
        ] {
            let query = query(prompt);
            assert_eq!(query.overlap("Payment retries", card).is_close, close, "{prompt}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn an_excerpt_is_part_of_its_text(text in "[ab é退款\n]{0,200}", width in 1..90usize) {
            let excerpt = query("ab 退款").excerpt(&text, width, Some(width..2 * width));
            prop_assert!(text.contains(excerpt.trim_matches('…')));
        }
    }
}
