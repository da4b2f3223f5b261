//! Merges another machine's records into the store, without what has been forgotten.

use std::collections::{HashMap, HashSet};
use std::ops::AddAssign;

use ctxmgr_core::api::{Memory, Outcome};

use super::format::{MemoryRecord, ProjectRecord};
use super::projects::Projects;
use crate::analysis::lineage::{Replica, wording_of};
use crate::error::Result;
use crate::features::merging;
use crate::features::tasks::received;
use crate::features::team::unlink;
use crate::policy::{Descriptor, Tombstone};
use crate::services::Services;
use crate::store::replicas::{self, Stored};
use crate::store::{Tx, team};

/// Only this many of the memories in one batch are compared with those that are like them.
const MAX_COMPARED: usize = 20;

/// What some records held that has not been taken over.
#[derive(Clone, Copy, Default)]
pub struct Remainder {
    /// They hold something that has been forgotten.
    pub has_forgotten: bool,
    /// They hold something that is not stored here, such as a project that is kept local.
    pub has_others: bool,
    /// The number of those that are left for a newer release.
    pub newer: u64,
}

impl AddAssign for Remainder {
    fn add_assign(&mut self, other: Self) {
        self.has_forgotten |= other.has_forgotten;
        self.has_others |= other.has_others;
        self.newer += other.newer;
    }
}

/// What one of the sender's projects is here.
struct Target {
    /// This is `None` if its records are not taken.
    id: Option<String>,
    /// All of its ids, by any of which a tombstone may name it.
    ids: Vec<String>,
}

/// The merge of one machine's records.
pub struct Incoming<'a> {
    services: &'a Services,
    /// The tombstones that the sender has not applied yet. Any other is older than its records.
    unapplied: Vec<&'a Tombstone>,
    targets: HashMap<String, Target>,
    local_ids: HashSet<String>,
    /// The number of records that have changed something.
    pub received: u64,
    /// The memories here that the sender has forgotten, as the digest of each id with its time.
    pub forgotten: Vec<(String, i64)>,
}

impl<'a> Incoming<'a> {
    /// Starts a merge.
    pub fn new(services: &'a Services, unapplied: Vec<&'a Tombstone>) -> Self {
        let (targets, local_ids) = Default::default();
        Self { services, unapplied, targets, local_ids, received: 0, forgotten: Vec::new() }
    }

    /// Merges the sender's projects, which its memories refer to.
    pub async fn projects(&mut self, records: Vec<ProjectRecord>) -> Result<Remainder> {
        let (gate, store) = (self.services.gate(), &self.services.store);
        let theirs = records.iter().flat_map(|record| record.ids.clone()).collect();
        let (mut remainder, mut tx) = (Remainder::default(), store.begin_in_background().await?);
        let local = Projects::read(&gate, &mut tx).await?.local;
        self.local_ids = local.into_iter().map(|project| project.id).collect();
        for mut record in records {
            tx = store.yield_to_hooks(tx).await?;
            let here = Projects::read(&gate, &mut tx).await?;
            let known = here.find(&record, &theirs);
            let ids = [record.ids.clone(), known.map(|it| it.ids()).unwrap_or_default()].concat();
            let mut is_erased = false;
            for (tombstone, id) in
                self.unapplied.iter().flat_map(|it| ids.iter().map(move |id| (it, id)))
            {
                remainder.has_forgotten |= tombstone.clear_profile(id, &mut record.profile) > 0;
                is_erased |= tombstone.erases_project(id);
            }
            let is_local = gate.keeps_local(&record.name, &ids, &[])
                || known.is_some_and(|known| self.local_ids.contains(&known.id));
            remainder.has_forgotten |= is_erased;
            remainder.has_others |= is_local;
            let mut id = None;
            if !is_local && !is_erased {
                let (project, has_changed) = here.store(&gate, &mut tx, known, &record).await?;
                self.received += u64::from(has_changed);
                id = Some(project.id);
            }
            self.targets
                .extend(record.ids.first().map(|first| (first.clone(), Target { id, ids })));
        }
        merging::finish(&mut tx).await?;
        store.commit(tx).await.map(|()| remainder)
    }

    /// Merges batches of memories, and returns what remains of each. With `only_known` it takes only
    /// the saved memories that are here already.
    pub async fn memories(
        &mut self,
        batches: Vec<Vec<MemoryRecord>>,
        only_known: bool,
    ) -> Result<Vec<Remainder>> {
        let store = &self.services.store;
        let (mut remainders, mut tx) = (Vec::new(), store.begin_in_background().await?);
        let mut changed = Vec::new();
        for records in batches {
            let mut remainder = Remainder::default();
            for record in records {
                tx = store.yield_to_hooks(tx).await?;
                let ours = replicas::by_digest(&mut tx, &record.digest).await?;
                if !only_known || (ours.row.is_some() && !ours.replica.lineage.is_derived) {
                    let received = self.received;
                    remainder += self.memory(&mut tx, &ours, record).await?;
                    changed.extend((self.received > received).then_some(ours.digest));
                }
            }
            remainders.push(remainder);
        }
        if changed.len() <= MAX_COMPARED {
            for digest in changed {
                let row = replicas::by_digest(&mut tx, &digest).await?.row;
                tx.changes
                    .saved
                    .extend(row.filter(|it| it.memory.kind.is_curated()).map(|it| it.seq));
            }
        }
        merging::finish(&mut tx).await?;
        store.commit(tx).await.map(|()| remainders)
    }

    async fn memory(
        &mut self,
        tx: &mut Tx,
        ours: &Stored,
        record: MemoryRecord,
    ) -> Result<Remainder> {
        let MemoryRecord { project, replica: mut theirs, .. } = record;
        let target = project.as_ref().and_then(|project| self.targets.get(project));
        let ids = target.map_or(&[][..], |target| &target.ids);
        let is_covered = |memory: &Memory| {
            let mut descriptors = ids.iter().map(|id| Descriptor::memory(Some(id), memory));
            let is_erased =
                |it: Descriptor| self.unapplied.iter().any(|tombstone| tombstone.covers(&it));
            !self.unapplied.is_empty() && descriptors.any(is_erased)
        };
        let is_void = theirs.lineage.epoch < ours.replica.lineage.epoch;
        if theirs.current.as_ref().is_some_and(|current| is_void || is_covered(current)) {
            return Ok(Remainder { has_forgotten: true, ..Remainder::default() });
        }
        let (erased, revisions) = (&ours.replica.lineage.erased, theirs.history.len());
        theirs.history.retain(|it| !is_covered(it) && !erased.contains(&wording_of(it)));
        let has_erased =
            |current: &Memory| !erased.is_empty() && erased.contains(&wording_of(current));
        let is_outdated =
            theirs.lineage.erased != *erased && theirs.current.as_ref().is_some_and(has_erased);
        let has_forgotten = theirs.history.len() < revisions || is_outdated;
        let mut remainder = Remainder { has_forgotten, ..Remainder::default() };

        let target_id = target.and_then(|target| target.id.clone());
        if (project.is_some() && target_id.is_none())
            || ours.project_id.as_ref().is_some_and(|id| self.local_ids.contains(id))
        {
            remainder.has_others = theirs.current.is_some();
            return Ok(remainder);
        }
        let merged = ours.replica.merge(&theirs);
        if let Some(row) = &ours.row {
            if merged.current.is_none() && merged.lineage.epoch > ours.replica.lineage.epoch {
                // Erasing it also takes it out of backups, and of what was derived from it.
                self.forgotten.push((ours.digest.clone(), row.memory.updated));
                return Ok(remainder);
            }
            if let Some(link) = team::link(tx, row.seq).await?.filter(|link| !link.unshared) {
                if theirs.lineage.unshared > ours.replica.lineage.unshared {
                    unlink(tx, link).await?;
                    let ours = replicas::by_digest(tx, &ours.digest).await?;
                    let merged = ours.replica.merge(&theirs);
                    self.store(tx, &ours, target_id.as_deref(), &merged).await?;
                }
                return Ok(remainder);
            }
        }
        self.store(tx, ours, target_id.as_deref(), &merged).await.map(|()| remainder)
    }

    async fn store(
        &mut self,
        tx: &mut Tx,
        ours: &Stored,
        project: Option<&str>,
        merged: &Replica,
    ) -> Result<()> {
        let outcome =
            merging::store_memory(&self.services.gate(), tx, ours, project, merged).await?;
        if outcome != Outcome::Unchanged {
            self.received += 1;
            if merged.lineage.is_derived {
                let (old, new) = (ours.replica.current.as_ref(), merged.current.as_ref());
                received::follow(tx, project, old, new).await?;
            }
        }
        Ok(())
    }
}
