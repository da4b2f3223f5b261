//! Tells the words that name a subject from those that any talk with an agent has.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::analysis::terms::{self, Form};

/// People steer an agent with these, whatever the subject.
const STEERING: &str = "actually agree agreed ah ahead alright already alternative anything \
    approach approved awesome better cheers choice continue cool correct done else everything \
    exactly explain fine first get give go good got great happen hello help hey hi hm hmm instead \
    k keep know last latter former let lgtm like look make maybe mean need next nice nope nothing \
    oh ok okay one option perfect please pls plz proceed question quick rather really rest right \
    second see seem show something sorry sound still stop sure tell thank thanks thing think \
    third three thx try two understand use wait want way well whatever work wrong y yeah yep yes \
    yet yup";

/// These verbs say that something is to be done, but not to what.
pub const GENERAL_VERBS: &str = "add address apply begin change check create delete do double \
    finish fix handle implement open put redo remove resolve revert run start take undo update \
    write";

/// With these, a person asks for something.
pub const ASKS: &str = "can you, could you, would you, will you, can we, could we, shall we, \
    should we, let's, lets, please, i want, i'd like, i would like, i need, we need, we should, \
    help me";

/// These words name the routine around any piece of work.
const CHORES: &str = "amend branch build cherry ci comment commit conflict description diff draft \
    fmt force format formatter git github lint linter main master merge message mr origin pr pull \
    push rebase remote request review squash stash suite test typecheck upstream";

fn stems(list: &str) -> HashSet<String> {
    list.split_whitespace().map(terms::stem).collect()
}

/// Returns whether a stem only directs an agent, as "continue" or "thanks" do.
pub fn is_steering_stem(stem: &str) -> bool {
    static STEMS: LazyLock<HashSet<String>> = LazyLock::new(|| stems(STEERING));
    STEMS.contains(stem)
}

/// Returns whether a stem names routine work, as "commit" or "lint" do.
pub fn is_chore_stem(stem: &str) -> bool {
    static STEMS: LazyLock<HashSet<String>> = LazyLock::new(|| stems(CHORES));
    STEMS.contains(stem)
}

/// Returns the distinct stems that say what a text is about, in order.
pub fn subject(text: &str) -> Vec<String> {
    static VERBS: LazyLock<HashSet<String>> = LazyLock::new(|| stems(GENERAL_VERBS));
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    terms::scan(text, |term| {
        // The number or letter of an option names nothing by itself.
        let is_label = term.text.len() == 1 || term.text.bytes().all(|byte| byte.is_ascii_digit());
        if term.form == Form::Word
            && !is_label
            && !is_steering_stem(&term.text)
            && !VERBS.contains(&term.text)
            && seen.insert(term.text.clone())
        {
            found.push(term.text);
        }
    });
    found
}

/// A text's words in lower case, to be compared with lists of cues.
pub struct Words(String);

impl Words {
    /// Splits a text into words, dropping all punctuation but inner apostrophes and underscores.
    pub fn of(text: &str) -> Self {
        let lower = text.to_lowercase().replace('’', "'");
        let words = lower.split(|c: char| !c.is_alphanumeric() && c != '\'' && c != '_');
        let words: Vec<&str> =
            words.map(|word| word.trim_matches('\'')).filter(|word| !word.is_empty()).collect();
        Self(format!(" {} ", words.join(" ")))
    }

    /// Returns the words in order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    /// Returns whether any of the comma-separated phrases occurs as whole words.
    pub fn has(&self, phrases: &str) -> bool {
        phrases.split(',').map(str::trim).any(|phrase| {
            let mut found = self.0.match_indices(phrase);
            found.any(|(at, _)| {
                self.0[..at].ends_with(' ') && self.0[at + phrase.len()..].starts_with(' ')
            })
        })
    }

    /// Returns whether the text starts with any of the comma-separated phrases.
    pub fn starts_with(&self, phrases: &str) -> bool {
        self.after(phrases).is_some()
    }

    /// Returns the words that are left after removing these phrases from the start, repeatedly.
    pub fn without_leading(&self, phrases: &str) -> Self {
        let mut words = Self(self.0.clone());
        while let Some(rest) = words.after(phrases) {
            words = Self(rest.to_owned());
        }
        words
    }

    fn after(&self, phrases: &str) -> Option<&str> {
        let mut rests =
            phrases.split(',').filter_map(|phrase| self.0[1..].strip_prefix(phrase.trim()));
        rests.find(|rest| rest.starts_with(' '))
    }
}
