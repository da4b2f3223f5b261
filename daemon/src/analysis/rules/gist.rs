//! What a rule asks for and what it forbids, apart from how it is worded.

use std::collections::HashSet;

use ctxmgr_core::api::ConventionCategory;
use rust_stemmers::{Algorithm, Stemmer};

use super::prose;
use crate::analysis::shell::listed;

const NEGATIONS: &str = "never not dont no avoid stop instead rather over without";
const FILLER: &str = "a an the we you i our your it this that these to of in on for with as is are \
    be do does and or than always ever only again please here now from going forward future \
    use uses using used prefer should must repo repository project codebase longer all any";

const TOPICS: [(ConventionCategory, &str); 4] = [
    (ConventionCategory::Testing, "test mock fixtur pytest jest vitest coverag assert"),
    (ConventionCategory::Naming, "name prefix suffix camelcas snake_cas kebab-cas pascalcas"),
    (
        ConventionCategory::Tooling,
        "npm pnpm yarn bun pip uv poetri cargo docker git commit push branch lint linter format ci",
    ),
    (ConventionCategory::Architecture, "layer modul servic depend packag import"),
];

/// The stems of a rule, each with whether the rule forbids it.
pub struct Gist(HashSet<(String, bool)>);

impl Gist {
    /// Reduces a rule to its stems, without filler words.
    pub fn of(rule: &str) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let mut stems = HashSet::new();
        for clause in prose::sentences(rule).into_iter().flat_map(|s| s.split([',', ';', '—'])) {
            let (mut forbidden, mut has_subject) = (false, false);
            for word in prose::words(clause) {
                if listed(NEGATIONS, &word) {
                    (forbidden, has_subject) = (true, false);
                } else if has_subject && listed("use always", &word) {
                    forbidden = false;
                } else if !listed(FILLER, &word) {
                    has_subject = true;
                    stems.insert((stemmer.stem(&word).into_owned(), forbidden));
                }
            }
        }
        Self(stems)
    }

    /// Returns whether the rule has nothing but filler words.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns whether `other` says nothing that this rule does not.
    pub fn includes(&self, other: &Self) -> bool {
        other.0.is_subset(&self.0)
    }

    /// Returns whether this rule has more than half of `other`, as a rewording of it would.
    pub fn mostly_includes(&self, other: &Self) -> bool {
        other.0.intersection(&self.0).count() * 2 > other.0.len()
    }

    /// Returns the category that the rule's words suggest.
    pub fn category(&self) -> ConventionCategory {
        let topic =
            TOPICS.iter().find(|(_, cues)| self.0.iter().any(|(stem, _)| listed(cues, stem)));
        match topic {
            Some((category, _)) => *category,
            None if self.0.iter().all(|(_, forbidden)| *forbidden) => ConventionCategory::Pitfalls,
            None => ConventionCategory::Patterns,
        }
    }
}

#[test]
fn a_rewording_is_known_and_a_reversal_is_new() {
    let known = Gist::of("Don't use npm, use pnpm");
    for same in ["We use pnpm here", "Never use npm", "Use pnpm instead of npm."] {
        assert!(known.includes(&Gist::of(same)), "{same}");
    }
    for new in ["Use npm, not pnpm", "Never use pnpm", "Always use pnpm workspaces"] {
        assert!(!known.includes(&Gist::of(new)), "{new}");
    }
}
