//! The lineage of a memory, and the merge of two copies of it.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::{details, ids};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::marks::{Counts, MARKED_DETAILS, OF_MEMORY, OF_TEXT};
use super::versions::Versions;
use super::{canonical, make_distinct};
use crate::analysis::plan;

/// Returns whether a memory is of use on another machine, which could not make it by itself.
pub fn travels(memory: &Memory) -> bool {
    let by_kind = match memory.kind {
        Kind::Commit | Kind::HostNote => false,
        Kind::Observation => memory.category == plan::CATEGORY || memory.has(details::DISAGREEING),
        _ => true,
    };
    (by_kind || memory.pinned) && !memory.has(details::CONFLICT)
}

/// Returns the digest of what a memory says, without its marks.
pub fn text_of(memory: &Memory) -> String {
    let mut details = memory.details.clone();
    details.retain(|name, _| !MARKED_DETAILS.contains(&name.as_str()));
    ids::digest(canonical(json!([memory.kind, memory.title, memory.content, details])))
}

/// Returns the digest of a memory's text, time and marks, which shows whether a file was edited.
pub fn state_of(memory: &Memory) -> String {
    let marks: Vec<_> = OF_MEMORY.iter().map(|mark| (mark.read)(memory)).collect();
    ids::digest(canonical(json!([text_of(memory), memory.updated, memory.wrong, marks])))
}

/// Returns the digest of the fields that a revision is made of. Flags and counts change without one.
pub fn wording_of(memory: &Memory) -> String {
    let Memory { title, content, category, tags, folder, source, confidence, files, .. } = memory;
    let fields = (title, content, category, tags, folder, source, confidence, files);
    ids::digest(canonical(json!([fields, memory.details])))
}

/// What a merge needs to know of a memory's past. It holds no text, and outlasts the memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lineage {
    /// How often the memory has been forgotten. A copy from an earlier epoch is void.
    #[serde(skip_serializing_if = "is_zero")]
    pub epoch: u64,
    /// How often its team file has been given up.
    #[serde(skip_serializing_if = "is_zero")]
    pub unshared: u64,
    pub texts: Versions,
    #[serde(skip_serializing_if = "Counts::is_empty")]
    marks: Counts,
    /// The [wordings](wording_of) of the revisions that were forgotten.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub erased: BTreeSet<String>,
    /// It is made again from its session's events, so only its last text counts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_derived: bool,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl Lineage {
    /// Returns the lineage that a memory's revisions imply. They are given oldest first.
    pub fn implied(history: &[Memory], current: &Memory) -> Self {
        let mut lineage = Self::default();
        history.iter().chain([current]).for_each(|revision| lineage.include(revision));
        lineage
    }

    /// Records a text as written, unless it is a head already.
    pub fn include(&mut self, memory: &Memory) {
        if !self.texts.is_head(&text_of(memory)) {
            self.write(memory);
        }
    }

    fn write(&mut self, memory: &Memory) {
        self.texts.write(&text_of(memory), memory.updated);
        self.is_derived |= memory.get(details::AUTOMATIC) == Some(true);
        self.trim();
    }

    fn trim(&mut self) {
        if self.is_derived {
            self.texts.keep_last();
        }
    }

    /// Records a change that was made here.
    pub fn note(&mut self, old: &Memory, new: &Memory) {
        if text_of(old) != text_of(new) {
            self.write(new);
        }
        self.marks.note(OF_MEMORY, old, new);
        self.marks.note(OF_TEXT, old, new);
    }

    /// Records that the memory was removed. A text that was written meanwhile elsewhere survives.
    pub fn note_removal(&mut self) {
        self.texts.replace_all();
        self.marks = Counts::default();
    }

    /// Records that the memory, which has been removed, was forgotten. No other copy survives.
    pub fn note_forgetting(&mut self) {
        if !self.is_derived {
            *self = Self { epoch: self.epoch.saturating_add(1), ..Self::default() };
        }
    }
}

/// One copy of a memory, with all that a merge needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Replica {
    pub lineage: Lineage,
    /// This is `None` once the memory has been removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<Memory>,
    /// The earlier revisions, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Memory>,
}

impl Replica {
    /// Returns the revisions whose text was written concurrently with the current one.
    pub fn rivals(&self) -> Vec<&Memory> {
        let heads = self.lineage.texts.heads();
        let Some(current) = self.current.as_ref().filter(|_| heads.len() > 1) else {
            return Vec::new();
        };
        let current = text_of(current);
        let others = heads.into_iter().filter(|(_, head)| *head != current);
        others.filter_map(|(_, head)| self.history.iter().rfind(|it| text_of(it) == head)).collect()
    }

    /// Returns the merge of two copies. Of concurrent texts the later is current, and the others are
    /// in the history.
    pub fn merge(&self, other: &Self) -> Self {
        match self.lineage.epoch.cmp(&other.lineage.epoch) {
            Ordering::Greater => return self.clone(),
            Ordering::Less => return other.clone(),
            Ordering::Equal => {}
        }
        let mut lineage = Lineage { marks: Counts::default(), ..self.lineage.clone() };
        lineage.texts.merge(&other.lineage.texts);
        lineage.erased.extend(other.lineage.erased.iter().cloned());
        lineage.unshared = lineage.unshared.max(other.lineage.unshared);
        lineage.is_derived |= other.lineage.is_derived;
        lineage.trim();

        let copies: Vec<(&Counts, &Memory)> = [self, other]
            .into_iter()
            .filter_map(|copy| Some((&copy.lineage.marks, copy.current.as_ref()?)))
            .collect();
        let mut history = joined(self.history.iter().chain(&other.history), &lineage);
        let at_hand = || copies.iter().map(|(_, copy)| *copy).chain(history.iter().rev());
        let heads = lineage.texts.heads();
        let head = heads.iter().find_map(|(_, head)| at_hand().find(|it| text_of(it) == *head));
        // Each side may have settled a conflict in favour of the other's text.
        let either = || copies.iter().map(|(_, copy)| *copy).max_by_key(|copy| text_of(copy));
        let Some(mut current) = head.or_else(|| either().filter(|_| copies.len() == 2)).cloned()
        else {
            return Self { lineage, ..Self::default() };
        };
        lineage.include(&current);

        let text = text_of(&current);
        let (same, others): (Vec<_>, Vec<_>) =
            copies.iter().copied().partition(|(_, copy)| text_of(copy) == text);
        lineage.marks.choose(OF_MEMORY, &copies, &mut current);
        lineage.marks.choose(OF_TEXT, &same, &mut current);
        // Captured text is replaced without a revision, so only a rival of it is kept.
        let is_missing = |lost: &&Memory| {
            let text = text_of(lost);
            (lost.kind.is_curated() || lineage.texts.is_head(&text))
                && history.iter().all(|kept| text_of(kept) != text)
        };
        let lost: Vec<_> = others.iter().map(|(_, copy)| *copy).filter(is_missing).collect();
        history = joined(history.iter().chain(lost), &lineage);
        history.retain(|revision| identity(revision) != identity(&current));

        let numbers = history.iter_mut().map(|revision| &mut revision.revision);
        let next = make_distinct(numbers, |number| number.saturating_add(1)).saturating_add(1);
        let own = same.iter().map(|(_, copy)| copy.revision);
        current.revision = own.fold(next.max(current.revision), i64::max);
        Self { lineage, current: Some(current), history }
    }
}

/// Returns what tells one revision from another. Its number may differ from copy to copy.
fn identity(revision: &Memory) -> (i64, String) {
    (revision.updated, wording_of(revision))
}

/// Returns each revision once and in order, without those that were forgotten.
fn joined<'a>(revisions: impl Iterator<Item = &'a Memory>, lineage: &Lineage) -> Vec<Memory> {
    let mut distinct: BTreeMap<_, &Memory> = BTreeMap::new();
    let rank = |revision: &Memory| (revision.revision, canonical(json!(revision)));
    for revision in revisions {
        let kept = distinct.entry(identity(revision)).or_insert(revision);
        if *kept != revision && rank(revision) > rank(kept) {
            *kept = revision;
        }
    }
    distinct.retain(|(_, wording), _| !lineage.erased.contains(wording));
    let mut history: Vec<Memory> = distinct.into_values().cloned().collect();
    history.sort_by_key(|revision| revision.revision);
    history
}
