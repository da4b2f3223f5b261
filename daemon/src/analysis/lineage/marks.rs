//! The parts of a record besides its text. Each merges by itself, and its latest change holds.

use std::collections::BTreeMap;

use ctxmgr_core::api::{Memory, Profile};
use ctxmgr_core::details::{DISMISSED_AT, DONE_AT, REPLACED_BY};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::canonical;

/// One or more fields of a `T` that only make sense together.
pub struct Mark<T> {
    name: &'static str,
    pub read: fn(&T) -> Value,
    copy: fn(&T, &mut T),
}

macro_rules! mark {
    ($name:literal: $($field:ident),* $(; $($detail:ident),+)?) => {
        Mark {
            name: $name,
            read: |it| json!([$(it.$field,)* $($(it.details.get($detail.name)),+)?]),
            copy: |from, to| {
                $(to.$field.clone_from(&from.$field);)*
                $($(match from.details.get($detail.name) {
                    Some(value) => drop(to.details.insert($detail.name.to_owned(), value.clone())),
                    None => to.unset($detail),
                })+)?
            },
        }
    };
}

/// The details that [`OF_MEMORY`] merges. The others are part of a memory's text.
pub const MARKED_DETAILS: [&str; 3] = [REPLACED_BY.name, DONE_AT.name, DISMISSED_AT.name];

/// The marks that hold whatever a memory says.
pub const OF_MEMORY: &[Mark<Memory>] = &[
    mark!("category": category),
    mark!("tags": tags),
    mark!("folder": folder),
    mark!("pinned": pinned),
    mark!("selected": selected),
    mark!("archived": archived),
    mark!("muted": muted),
    mark!("listed": include_in_context),
    mark!("global": is_global),
    mark!("confidence": confidence),
    mark!("uses": use_count),
    mark!("replaced": ; REPLACED_BY),
    mark!("done": ; DONE_AT),
    mark!("dismissed": ; DISMISSED_AT),
];

/// The marks that are about one text, and go when it is replaced.
pub const OF_TEXT: &[Mark<Memory>] = &[
    mark!("provenance": updated, created, origin, session_id, branch, commit, source, files, ties),
    mark!("wrong": wrong),
    mark!("rule": blocking, draft),
];

/// The switches of a project.
pub const OF_PROFILE: &[Mark<Profile>] = &[
    mark!("context": context_enabled),
    mark!("fullContent": include_full_content),
    mark!("projectContext": include_project_context),
    mark!("oneShot": one_shot_mode),
];

/// How often each mark has been changed, by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts(BTreeMap<String, u64>);

impl Counts {
    /// Returns whether no mark has been changed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of<T>(&self, mark: &Mark<T>) -> u64 {
        self.0.get(mark.name).copied().unwrap_or_default()
    }

    /// Counts the marks that differ between two states.
    pub fn note<T>(&mut self, marks: &[Mark<T>], old: &T, new: &T) {
        for mark in marks.iter().filter(|mark| (mark.read)(old) != (mark.read)(new)) {
            self.0.insert(mark.name.to_owned(), self.of(mark).saturating_add(1));
        }
    }

    /// Gives `merged` each mark from the copy that has changed it most often, and takes that count.
    /// Among equals a mark that is set beats the default, and then the greater value holds.
    pub fn choose<T: Default>(
        &mut self,
        marks: &[Mark<T>],
        copies: &[(&Self, &T)],
        merged: &mut T,
    ) {
        let default = T::default();
        for mark in marks {
            let rank = |(counts, copy): &&(&Self, &T)| {
                let value = (mark.read)(copy);
                (counts.of(mark), value != (mark.read)(&default), canonical(value))
            };
            let Some((counts, copy)) = copies.iter().max_by_key(rank) else { continue };
            (mark.copy)(copy, merged);
            self.0.extend(Some((mark.name.to_owned(), counts.of(mark))).filter(|it| it.1 > 0));
        }
    }
}
