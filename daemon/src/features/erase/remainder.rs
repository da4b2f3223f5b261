//! Notes what a purge leaves although its selectors come close, so that the answer can say so.

use std::collections::BTreeSet;

use ctxmgr_core::api::{Kind, SavedMemory};

use crate::policy::{Class, Descriptor, Rule};
use crate::store::memories::MemoryRow;

/// What a purge has passed over. The default notes nothing.
#[derive(Default)]
pub struct Remainder {
    /// The rule as a person would get it, where an agent has asked.
    requested: Option<Rule>,
    /// The same session or phrase, in any project and any kind of record.
    widened: Option<Rule>,
    /// Saved memories that were selected, but that an agent may not erase.
    pub spared: Vec<MemoryRow>,
    /// A project's own texts or a memory's history were selected, which an agent may not erase.
    pub has_spared_fields: bool,
    /// The saved memories that the selected session made.
    pub saved_by_session: Vec<SavedMemory>,
    /// The ids of the other projects that hold the phrase.
    pub other_projects: BTreeSet<String>,
}

impl Remainder {
    /// Starts to note what comes close to the rule that the selectors give.
    pub fn of(requested: &Rule) -> Self {
        let is_widened = requested.needle.is_some() || requested.session.is_some();
        let widened = Rule { class: Class::Knowledge, project: None, ..requested.clone() };
        Self {
            requested: Some(requested.clone()),
            widened: is_widened.then_some(widened),
            ..Self::default()
        }
    }

    fn was_requested(&self, descriptor: &Descriptor) -> bool {
        self.requested.as_ref().is_some_and(|rule| rule.covers(descriptor))
    }

    /// Notes a memory that stays.
    pub(super) fn pass_memory(&mut self, row: &MemoryRow, descriptor: &Descriptor) {
        let is_of_session = |rule: &Rule| rule.needle.is_none() && rule.covers(descriptor);
        if self.was_requested(descriptor) {
            self.spared.push(row.clone());
        } else if self.widened.as_ref().is_some_and(is_of_session) {
            // An automatic snapshot is rebuilt from what is left.
            let is_saved = row.memory.kind != Kind::Snapshot;
            self.saved_by_session.extend(is_saved.then(|| SavedMemory::from(&row.memory)));
        } else {
            self.pass(descriptor);
        }
    }

    /// Notes a project's profile, or a memory's revision, that stays.
    pub(super) fn pass_fields(&mut self, descriptor: &Descriptor) {
        let by_phrase = self.requested.as_ref().is_some_and(|rule| rule.needle.is_some());
        self.has_spared_fields |= by_phrase && self.was_requested(descriptor);
    }

    /// Notes any other record that stays.
    pub(super) fn pass(&mut self, descriptor: &Descriptor) {
        let has_phrase = |rule: &Rule| rule.needle.is_some() && rule.covers(descriptor);
        if let Some(project) = descriptor.project
            && !self.other_projects.contains(project)
            && !self.was_requested(descriptor)
            && self.widened.as_ref().is_some_and(has_phrase)
        {
            self.other_projects.insert(project.to_owned());
        }
    }
}
