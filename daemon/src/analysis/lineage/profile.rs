//! The lineage of a project's profile, and the merge of two copies of it.

use std::collections::BTreeMap;

use ctxmgr_core::api::{FormerText, Profile, ProfileField};
use ctxmgr_core::ids;
use serde::{Deserialize, Serialize};

use super::marks::{Counts, OF_PROFILE};
use super::versions::Versions;
use super::{canonical, make_distinct};

/// This many former texts are kept of each field, since every hook reads the profile.
pub const KEPT_TEXTS: usize = 20;
/// A former text has this origin if a merge has put it into the history.
const MERGED: &str = "merge";

/// What a merge needs to know of a project's past. It holds no text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProfileLineage {
    texts: BTreeMap<ProfileField, Versions>,
    marks: Counts,
    /// How often somebody has named the project.
    pub namings: u64,
}

impl ProfileLineage {
    /// Adds what a profile shows that is not on record. A text of unknown date is given `at`.
    pub fn including(mut self, profile: &Profile, at: i64) -> Self {
        for field in ProfileField::ALL {
            let (versions, mut at) = (self.texts.entry(field).or_default(), at);
            if versions.is_empty() {
                for former in profile.history.iter().filter(|former| former.field == field) {
                    versions.write(&ids::digest(&former.text), at);
                    at = former.replaced_at;
                }
            }
            let text = field.text(profile);
            let is_unset = text.is_empty() && versions.is_empty();
            if !is_unset && !versions.is_head(&ids::digest(&text)) {
                versions.write(&ids::digest(text), at);
            }
        }
        self.texts.retain(|_, versions| !versions.is_empty());
        self
    }

    /// Records a change that was made here.
    pub fn note(&mut self, old: &Profile, new: &Profile, at: i64) {
        for field in ProfileField::ALL.into_iter().filter(|it| it.text(old) != it.text(new)) {
            self.texts.entry(field).or_default().write(&ids::digest(field.text(new)), at);
        }
        self.marks.note(OF_PROFILE, old, new);
    }

    /// Records that a rival, which has this digest, has been turned down.
    pub fn settle(&mut self, field: ProfileField, rival: &str) {
        self.texts.entry(field).or_default().replace(rival);
    }

    /// Makes a text that was turned down a rival again. It counts as the earliest.
    pub fn reopen(&mut self, field: ProfileField, rival: &str) {
        self.texts.entry(field).or_default().write_beside(rival, 0);
    }

    /// Returns the former texts that were written concurrently with their field's current one.
    pub fn rivals<'a>(&self, profile: &'a Profile) -> Vec<&'a FormerText> {
        let mut rivals = Vec::new();
        for (field, versions) in &self.texts {
            for (_, head) in versions.heads() {
                let is_it = |it: &&FormerText| it.field == *field && ids::digest(&it.text) == head;
                let former = profile.history.iter().rfind(is_it);
                rivals.extend(former.filter(|former| former.text != field.text(profile)));
            }
        }
        rivals
    }

    /// Returns the merge of two copies of a profile. Of concurrent texts the later is current, and the
    /// others are in the history.
    pub fn merge(&self, ours: &Profile, other: &Self, theirs: &Profile) -> (Self, Profile) {
        let (mut lineage, mut merged) = (self.clone(), ours.clone());
        lineage.marks.choose(
            OF_PROFILE,
            &[(&self.marks, ours), (&other.marks, theirs)],
            &mut merged,
        );
        let mut history: Vec<FormerText> = [&ours.history[..], &theirs.history].concat();
        let last_number = history.iter().map(|former| former.number).max().unwrap_or_default();
        for (field, versions) in &other.texts {
            let (field, own) = (*field, lineage.texts.entry(*field).or_default());
            own.merge(versions);
            let formers = history.iter().filter(|it| it.field == field).map(|it| it.text.clone());
            let formers: Vec<String> = formers.collect();
            let currents = [field.text(ours), field.text(theirs)];
            let mut heads = own.heads().into_iter().filter_map(|(at, head)| {
                Some((at, currents.iter().chain(&formers).find(|text| ids::digest(text) == head)?))
            });
            let Some((_, current)) = heads.next() else { continue };
            if *current != currents[0] {
                field.set(&mut merged, current.clone());
            }
            for (at, text) in heads.filter(|(_, text)| !text.is_empty() && !formers.contains(text))
            {
                history.push(FormerText {
                    number: last_number.saturating_add(1),
                    field,
                    text: text.clone(),
                    replaced_at: at.max(0),
                    replaced_by: MERGED.to_owned(),
                });
            }
        }
        merged.history = joined(history);
        for (own, more) in
            [(&mut merged.folders, &theirs.folders), (&mut merged.former_ids, &theirs.former_ids)]
        {
            let new: Vec<String> =
                more.iter().filter(|item| !own.contains(item)).cloned().collect();
            own.extend(new);
        }
        for (name, value) in &theirs.kept {
            let own = merged.kept.entry(name).or_insert_with(|| value.clone());
            let size = |value: &serde_json::Value| {
                let text = canonical(value.clone());
                (text.len(), text)
            };
            if size(value) > size(own) {
                own.clone_from(value);
            }
        }
        (lineage.including(&merged, 0), merged)
    }
}

/// Returns each former text once and in order, and only the latest of each field.
fn joined(formers: Vec<FormerText>) -> Vec<FormerText> {
    let mut distinct = BTreeMap::new();
    for former in formers {
        let identity = (former.replaced_at, former.field, former.text.clone());
        let kept = distinct.entry(identity).or_insert_with(|| former.clone());
        kept.number = kept.number.max(former.number);
        kept.replaced_by = former.replaced_by.min(kept.replaced_by.clone());
    }
    let mut history: Vec<FormerText> = distinct.into_values().collect();
    history.sort_by_key(|former| former.number);
    for field in ProfileField::ALL {
        let count = history.iter().filter(|former| former.field == field).count();
        let mut surplus = 0..count.saturating_sub(KEPT_TEXTS);
        history.retain(|former| former.field != field || surplus.next().is_none());
    }
    make_distinct(history.iter_mut().map(|it| &mut it.number), |number| number.saturating_add(1));
    history
}
