//! Tells which texts of one record are current, and which have been replaced, without a clock.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Every text that a record has had, by digest. Two copies merge to the same result in any order.
///
/// This is a multi-value register. A text's count is a Lamport time, odd while the text is a *head*
/// and even once it has been replaced. More than one head means that edits were concurrent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Versions(BTreeMap<String, Version>);

/// A text's count, and the time at which it was written. The time only chooses among heads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Version(u64, i64);

impl Version {
    fn is_head(self) -> bool {
        self.0 % 2 == 1
    }
}

impl Versions {
    /// Returns whether no text has been written.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns whether a text has been written, be it replaced or not.
    pub fn has(&self, text: &str) -> bool {
        self.0.contains_key(text)
    }

    /// Returns whether a text has been written and not replaced.
    pub fn is_head(&self, text: &str) -> bool {
        self.0.get(text).is_some_and(|version| version.is_head())
    }

    /// Returns the heads with their times, the latest first.
    pub fn heads(&self) -> Vec<(i64, &str)> {
        let heads = self.0.iter().filter(|(_, version)| version.is_head());
        let mut heads: Vec<_> = heads.map(|(text, version)| (version.1, text.as_str())).collect();
        heads.sort_unstable_by(|a, b| b.cmp(a));
        heads
    }

    /// Marks every head as replaced, and returns the count that they now have.
    pub fn replace_all(&mut self) -> u64 {
        let highest = self.0.values().map(|version| version.0).max().unwrap_or_default();
        let count = highest.saturating_add(1) & !1;
        self.0.values_mut().filter(|it| it.is_head()).for_each(|head| head.0 = count);
        count
    }

    /// Makes a text the only head.
    pub fn write(&mut self, text: &str, at: i64) {
        let count = self.replace_all();
        self.0.insert(text.to_owned(), Version(count | 1, at));
    }

    /// Makes a text a head beside the others.
    pub fn write_beside(&mut self, text: &str, at: i64) {
        let version = self.0.entry(text.to_owned()).or_default();
        *version = Version(version.0 | 1, at);
    }

    /// Marks one head as replaced.
    pub fn replace(&mut self, text: &str) {
        if let Some(head) = self.0.get_mut(text).filter(|version| version.is_head()) {
            head.0 = head.0.saturating_add(1);
        }
    }

    /// Adds what another copy knows.
    pub fn merge(&mut self, other: &Self) {
        for (text, theirs) in &other.0 {
            let ours = self.0.entry(text.clone()).or_insert(*theirs);
            *ours = (*ours).max(*theirs);
        }
    }

    /// Drops all but the last write, which makes this a last-writer-wins register.
    pub fn keep_last(&mut self) {
        let last = std::mem::take(&mut self.0).into_iter().max_by_key(|(_, version)| *version);
        self.0.extend(last);
    }
}
