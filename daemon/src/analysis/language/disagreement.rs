//! Finds sentences that say different things about the same subject.

use std::collections::HashSet;

use super::markdown::{Shape, parts};
use super::vocabulary::Words;
use crate::analysis::shell::listed;
use crate::analysis::terms;

/// Of a longer text, only this many sentences are compared.
const MAX_SENTENCES: usize = 24;
const NEGATIONS: &str = "not never no don't doesn't mustn't shouldn't cannot can't avoid stop";
/// These words change nothing of what a sentence claims.
const FILLER: &str = "a an the our my we i you it this that always must should do does will please \
    now actually also still here again from on at of for to in with as by is are be was has have \
    been and so only longer any more instead changed moved switched correction update new going \
    forward user agent decided agreed let's";
/// The word after one of these is a choice, where another word would only be another subject.
const CHOOSERS: &str = "use uses using prefer prefers with via is are be to";

/// A number before one of these names the subject, as in "Server 2 runs the billing".
const VERBS: &str = "is are was has have must should can will does says runs uses holds needs listens \
    handles serves covers checks takes gets goes means";

/// In a title, these tell versions of one thing apart.
const VERSIONS: &str = "old older newer current latest updated revised";
const PARTICIPLES: [(&str, &str); 9] = [
    ("built", "build"),
    ("given", "give"),
    ("held", "hold"),
    ("kept", "keep"),
    ("made", "make"),
    ("paid", "pay"),
    ("sent", "send"),
    ("taken", "take"),
    ("written", "write"),
];

fn present(word: &str) -> &str {
    PARTICIPLES.iter().find(|(past, _)| *past == word).map_or(word, |(_, present)| present)
}

/// One sentence, reduced to what it claims.
struct Claim {
    /// The stems of its words, each with whether it is what the sentence chooses.
    stems: Vec<(String, bool)>,
    /// The words that have digits.
    values: HashSet<String>,
    is_negated: bool,
}

impl Claim {
    fn of(sentence: &str) -> Self {
        let (mut stems, mut values, mut is_negated) = (Vec::new(), HashSet::new(), false);
        // What follows a contrast names the alternative, which is no part of the claim.
        let lower = sentence.to_lowercase();
        // An opening "No," answers the agent, and negates nothing.
        let lower = ["no, ", "no - ", "no — "].iter().fold(lower, |text, no| text.replace(no, ""));
        let contrasts = [", not ", " instead of ", " rather than ", " because ", ", since "];
        let end = contrasts.iter().filter_map(|contrast| lower.find(contrast)).min();
        let (words, mut previous) = (Words::of(&lower[..end.unwrap_or(lower.len())]), "");
        let mut has_verb = false;
        for (word, next) in words.iter().zip(words.iter().skip(1).chain([""])) {
            // Before the verb, a word such as `v2` names the subject too.
            let is_label =
                listed(VERBS, next) || (word.starts_with(char::is_alphabetic) && !has_verb);
            has_verb |= listed(CHOOSERS, word) || listed(VERBS, word);
            if word.contains(|c: char| c.is_ascii_digit()) && !is_label {
                values.insert(word.to_owned());
            } else if listed(NEGATIONS, word) {
                is_negated = true;
            } else if !listed(FILLER, word) {
                stems.push((terms::stem(present(word)), listed(CHOOSERS, previous)));
            }
            previous = if listed("a an the now always only", word) { previous } else { word };
        }
        Self { stems, values, is_negated }
    }

    /// Returns its stems that the other claim lacks.
    fn own<'a>(&'a self, other: &Self) -> Vec<&'a (String, bool)> {
        self.stems.iter().filter(|(stem, _)| other.stems.iter().all(|(it, _)| it != stem)).collect()
    }

    fn contradicts(&self, other: &Self) -> bool {
        let (own, others) = (self.own(other), other.own(self));
        let shared = self.stems.len() - own.len();
        let has_other_value =
            !self.values.is_subset(&other.values) && !other.values.is_subset(&self.values);
        match (&own[..], &others[..]) {
            _ if shared < 2 => false,
            ([], []) if self.is_negated != other.is_negated => !has_other_value,
            _ if self.is_negated || other.is_negated => false,
            // One of them may say a little more, as long as the other says nothing else.
            ([], more) | (more, []) => has_other_value && more.len() * 2 <= shared,
            ([(_, true)], [(_, true)]) => !has_other_value,
            _ => false,
        }
    }
}

fn claims(text: &str) -> Vec<Claim> {
    let prose =
        parts(text).into_iter().filter(|part| part.shape != Shape::Code && !part.is_question());
    prose.take(MAX_SENTENCES).map(|part| Claim::of(&part.plain())).collect()
}

/// How two titles bear on a disagreement between their texts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Titles {
    /// At most one says anything that the other memory does not.
    Alike,
    /// Each does, so they may be about different things.
    Unlike,
    /// They differ only in what they name, as "Python indent" and "YAML indent" do.
    Contrasting,
}

/// Compares two memories' titles. Each is given with its text.
pub fn titles(one: [&str; 2], other: [&str; 2]) -> Titles {
    let own = |title: &str, against: [&str; 2]| {
        let known: Vec<String> = Words::of(&against.join("\n")).iter().map(terms::stem).collect();
        let title = Words::of(title);
        let named = title.iter().filter(|word| !listed(FILLER, word) && !listed(VERSIONS, word));
        let (shared, own): (Vec<_>, Vec<_>) =
            named.map(terms::stem).partition(|it| known.contains(it));
        (own.len(), shared.len())
    };
    match (own(one[0], other), own(other[0], one)) {
        ((0, _), _) | (_, (0, _)) => Titles::Alike,
        ((1, shared), (1, as_many)) if shared == as_many && shared > 0 => Titles::Contrasting,
        _ => Titles::Unlike,
    }
}

/// Returns whether two texts give one thing different values, choices or verdicts.
pub fn between(one: &str, other: &str) -> bool {
    let (one, other) = (claims(one), claims(other));
    // A text that lists several values, such as steps or versions, contradicts no other such list.
    let is_listed = |claim: &Claim, own: &[Claim]| own.iter().any(|it| it.contradicts(claim));
    one.iter().any(|claim| {
        other.iter().any(|it| claim.contradicts(it) && !is_listed(it, &other))
            && !is_listed(claim, &one)
    })
}

#[test]
fn another_value_choice_or_verdict_disagrees_and_another_subject_does_not() {
    for (one, other, expected) in [
        (
            "The staging API listens on port 8080.",
            "Actually the staging API is now on port 9090.",
            true,
        ),
        ("We use pnpm for installs.", "Use yarn for installs, not pnpm.", true),
        ("Always squash feature commits.", "Never squash feature commits.", true),
        ("Refunds expire after 30 days.", "Refunds expire after 14 days now.", true),
        ("The staging API port is 8080.", "The production API port is 9090.", false),
        ("Worker 1 runs the nightly export.", "Worker 2 runs the nightly export.", false),
        ("API v1 returns 50 items a page.", "API v2 returns 200 items a page.", false),
        ("The client uses API v1.", "The client uses API v2.", true),
        ("Logs are kept for 30 days.", "We keep logs for 90 days.", true),
        ("No, archive carts after 30 days.", "We decided to archive carts after 14 days.", true),
        ("Tests for billing go in spec.", "Tests for checkout go in spec.", false),
        ("Refunds expire after 30 days.", "Refunds expire after 30 days, by law.", false),
        ("Never use npm for installs.", "Never use yarn for installs.", false),
        ("Never use npm for installs.", "Use pnpm for installs.", false),
        ("Stage 1 checks orders. Stage 2 checks orders.", "Stage 3 checks orders.", false),
    ] {
        assert_eq!(
            (between(one, other), between(other, one)),
            (expected, expected),
            "{one} {other}"
        );
    }
}
