//! Decides which projects leave this machine, and which project here another machine's one is.

use std::collections::{BTreeSet, HashSet};

use ctxmgr_core::api::Profile;

use super::format::{Origin, ProjectRecord};
use crate::analysis::comparable;
use crate::error::Result;
use crate::features::{identity, merging};
use crate::policy::Gate;
use crate::store::projects::{self, Checkout, ProjectRow};
use crate::store::{Db, Tx};

/// All projects, with their clones.
pub struct Projects {
    pub synced: Vec<ProjectRow>,
    pub local: Vec<ProjectRow>,
    checkouts: Vec<Checkout>,
}

/// Returns a project's ids in the order that every machine gives them.
pub fn sorted_ids(project: &ProjectRow) -> Vec<String> {
    project.ids().into_iter().collect::<BTreeSet<_>>().into_iter().collect()
}

impl Projects {
    /// Reads the projects, and sorts them by the current settings.
    pub async fn read(gate: &Gate<'_>, db: &mut Db) -> Result<Self> {
        let is_local = |it: &ProjectRow| gate.keeps_local(&it.name, &it.ids(), &it.root_paths);
        let (local, synced) = projects::all(db).await?.into_iter().partition(is_local);
        Ok(Self { synced, local, checkouts: projects::checkouts(db).await? })
    }

    fn clones(&self, project: &ProjectRow) -> BTreeSet<Origin> {
        let known = |fact: &Option<String>| fact.clone().filter(|fact| !fact.is_empty());
        let own = self.checkouts.iter().filter(|checkout| checkout.project_id == project.id);
        let clones =
            own.map(|it| Origin { remote: known(&it.remote), root_commit: known(&it.root_commit) });
        clones.filter(|clone| clone.remote.is_some() || clone.root_commit.is_some()).collect()
    }

    /// Returns the records of the projects that leave, in order.
    pub async fn records(&self, db: &mut Db) -> Result<Vec<ProjectRecord>> {
        let mut records = Vec::new();
        for project in &self.synced {
            records.push(ProjectRecord {
                ids: sorted_ids(project),
                name: project.name.clone(),
                auto_named: project.auto_named,
                clones: self.clones(project),
                profile: Profile { former_ids: Vec::new(), ..project.profile.clone() },
                lineage: projects::lineage(db, project).await?,
            });
        }
        records.sort_by(|a, b| a.ids.cmp(&b.ids));
        Ok(records)
    }

    /// Returns the project here that a record describes. `theirs` are the ids of all of its sender's
    /// projects, which stay apart here as they are there.
    pub fn find(&self, record: &ProjectRecord, theirs: &HashSet<String>) -> Option<&ProjectRow> {
        let all = || self.synced.iter().chain(&self.local);
        let free = || all().filter(|it| it.ids().iter().all(|id| !theirs.contains(id)));
        let has_clone = |project: &ProjectRow, is_same: fn(&Origin, &Origin) -> bool| {
            self.clones(project).iter().any(|own| record.clones.iter().any(|it| is_same(own, it)))
        };
        let same_remote = |a: &Origin, b: &Origin| a.remote.is_some() && a.remote == b.remote;
        // Two remotes with one history are a fork, which is another project.
        let same_history = |a: &Origin, b: &Origin| {
            a.root_commit.is_some()
                && a.root_commit == b.root_commit
                && (a.remote.is_none() || b.remote.is_none())
        };
        let is_fork = |project: &ProjectRow| {
            let has_remote =
                |clones: &BTreeSet<Origin>| clones.iter().any(|it| it.remote.is_some());
            has_remote(&record.clones) && has_remote(&self.clones(project))
        };
        let only_named = |project: &ProjectRow| {
            comparable(&project.name) == comparable(&record.name)
                && self.clones(project).is_empty()
                && (record.clones.is_empty() || project.root_paths.is_empty())
        };
        all()
            .find(|it| it.ids().iter().any(|id| record.ids.contains(id)))
            .or_else(|| free().find(|it| has_clone(it, same_remote)))
            .or_else(|| free().find(|it| has_clone(it, same_history) && !is_fork(it)))
            .or_else(|| free().find(|it| only_named(it)))
    }

    /// Merges a record into the project that it describes, or else makes that. Returns the project as
    /// it is now, and whether it has changed.
    pub async fn store(
        &self,
        gate: &Gate<'_>,
        tx: &mut Tx,
        known: Option<&ProjectRow>,
        record: &ProjectRecord,
    ) -> Result<(ProjectRow, bool)> {
        let mut project = match known {
            Some(known) => known.clone(),
            None => {
                let mut new = identity::new_project(identity::free_name(tx, &record.name).await?);
                new.id = record.ids.first().cloned().unwrap_or(new.id);
                new.auto_named = true;
                projects::save(tx, &new).await.map(|()| new)?
            }
        };
        let is_renamed = rename(tx, &mut project, record).await?;
        let own = self.clones(&project);
        for Origin { remote, root_commit } in record.clones.difference(&own) {
            // The first session in a clone takes this for its own record.
            let (remote, root_commit) = (remote.clone(), root_commit.clone());
            let project_id = project.id.clone();
            let elsewhere = Checkout { project_id, remote, root_commit, ..Checkout::default() };
            projects::save_checkout(tx, &elsewhere).await?;
        }
        let profile = Profile { former_ids: record.ids.clone(), ..record.profile.clone() };
        merging::store_profile(gate, tx, &project, (&record.lineage, &profile)).await?;
        let now = projects::by_id(tx, Some(&project.id)).await?.unwrap_or(project.clone());
        let is_edited =
            Profile { former_ids: project.profile.former_ids.clone(), ..now.profile.clone() }
                != project.profile;
        Ok((now, known.is_none() || is_renamed || is_edited))
    }
}

/// Gives a project the name that somebody has chosen for it last, unless another has that here.
async fn rename(tx: &mut Tx, project: &mut ProjectRow, record: &ProjectRecord) -> Result<bool> {
    let mut lineage = projects::lineage(tx, project).await?;
    let ours = (!project.auto_named, lineage.namings, &project.name);
    if record.auto_named
        || (true, record.lineage.namings, &record.name) <= ours
        || projects::by_name(tx, &record.name).await?.is_some_and(|other| other.id != project.id)
    {
        return Ok(false);
    }
    (project.name, project.auto_named) = (record.name.clone(), false);
    lineage.namings = record.lineage.namings;
    projects::save(tx, project).await?;
    projects::save_lineage(tx, &project.id, &lineage).await.map(|()| true)
}
