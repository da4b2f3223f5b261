//! Passes tombstones on to other machines, and applies theirs.
//!
//! One that selects by project, age or phrase must not erase what its author could not see. It reaches
//! only the machines that had joined by then, and only the projects that both of them sync.

use std::collections::BTreeSet;

use ctxmgr_core::{ids, time};

use super::backups;
use super::purge::apply_tombstones;
use crate::error::Result;
use crate::policy::{Tombstone, mark};
use crate::services::Services;
use crate::store::erase::{self, Reach};
use crate::store::projects::ProjectRow;
use crate::store::{Db, Durability};

/// Returns whether a tombstone is about a project that is kept local.
pub fn is_about(tombstone: &Tombstone, local: &[ProjectRow]) -> bool {
    let selector = tombstone.rules.first();
    local.iter().any(|project| selector.is_some_and(|rule| rule.names(&project.ids())))
}

/// Returns the marks of all ids of some projects.
pub fn marks<'a>(projects: impl IntoIterator<Item = &'a ProjectRow>) -> BTreeSet<String> {
    projects.into_iter().flat_map(ProjectRow::ids).map(|id| mark(&id)).collect()
}

/// Returns the tombstones that other machines are to apply, ordered by id. One that has not taken
/// effect here yet is left out, since what is sent with it must be free of what it covers.
pub async fn to_send(
    services: &Services,
    db: &mut Db,
    local: &[ProjectRow],
) -> Result<Vec<Tombstone>> {
    let applied = erase::applied_tombstones(db).await?;
    let is_sent = |it: &&Tombstone| {
        (it.is_exact() || !it.shared.is_empty()) && !is_about(it, local) && applied.contains(&it.id)
    };
    let as_sent = |it: &Tombstone| Tombstone {
        limit: (!it.is_exact()).then(|| it.shared.clone()),
        ..it.clone()
    };
    let mut sent: Vec<_> = services.tombstones.all().iter().filter(is_sent).map(as_sent).collect();
    sent.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(sent)
}

/// Finds the records that a tombstone can cover, so that the writer is not held to read all others.
async fn reach(db: &mut Db, tombstone: &Tombstone, projects: &[ProjectRow]) -> Result<Reach> {
    let Some(rule) = tombstone.rules.first() else { return Ok(Reach::default()) };
    let mut reach = Reach { until: rule.until, ..Reach::default() };
    // An empty id selects nothing.
    if let Some(wanted) = &rule.id {
        let found = erase::find_record(db, |id| mark(id) == *wanted).await?;
        reach.id = Some(found.unwrap_or_default());
    }
    let with_session = if rule.id.is_some() { &tombstone.rules[..] } else { &tombstone.rules[..1] };
    if let Some(wanted) = with_session.iter().find_map(|rule| rule.session.as_ref()) {
        let found = erase::find_session(db, |id| mark(id) == *wanted).await?;
        reach.session = Some(found.unwrap_or_default());
    }
    if rule.project.is_some() && rule.needle.is_none() {
        let is_named = |it: &&ProjectRow| tombstone.rules.iter().any(|rule| rule.names(&it.ids()));
        reach.project =
            Some(projects.iter().find(is_named).map(|it| it.id.clone()).unwrap_or_default());
    }
    Ok(reach)
}

/// Erases what another machine's tombstone covers from the database, the queue and the backups.
/// `projects` are those that sync. `is_earlier` says that it was made before this machine joined.
pub async fn adopt(
    services: &Services,
    mut tombstone: Tombstone,
    projects: &[ProjectRow],
    is_earlier: bool,
) -> Result<()> {
    projects.iter().for_each(|project| tombstone.widen(&project.ids()));
    let is_reached =
        |it: &&ProjectRow| tombstone.is_exact() || !marks([*it]).is_disjoint(&tombstone.shared);
    let mut limit = marks(projects.iter().filter(is_reached));
    limit.extend(tombstone.rules.first().filter(|rule| !rule.is_broad()).map(|_| mark("")));
    if is_earlier && !tombstone.is_exact() {
        limit.clear();
    }
    tombstone.limit = Some(limit);
    // A clock that was ahead must not keep out what is yet to be done here.
    tombstone.at = tombstone.at.min(time::now());
    let reach = reach(&mut *services.store.read_long().await?, &tombstone, projects).await?;
    apply(services, tombstone, &reach).await
}

/// Erases the memories that were forgotten elsewhere, but are dated too late for that tombstone. Each
/// is given as the digest of its id, with its time.
pub async fn erase_copies(services: &Services, copies: &[(String, i64)]) -> Result<()> {
    let tombstone = Tombstone {
        id: ids::ordered(),
        at: copies.iter().map(|(_, at)| *at).fold(time::now(), i64::max),
        marks: copies.iter().map(|(digest, _)| digest.clone()).collect(),
        ..Tombstone::default()
    };
    apply(services, tombstone, &Reach::default()).await
}

async fn apply(services: &Services, tombstone: Tombstone, reach: &Reach) -> Result<()> {
    let _backups = backups::lock(&services.home).await?;
    let _queue = services.queue.scrub().await?;
    let mut tx = services.store.begin(Durability::Synced).await?;
    let is_known = services.tombstones.all().iter().any(|known| known.id == tombstone.id);
    if !is_known {
        services.tombstones.add(&services.home, tombstone)?;
    }
    let reach = Some(reach).filter(|_| !is_known);
    apply_tombstones(services, &mut tx, reach, false).await?;
    // What is gone from the database cannot be looked up there, and may still be in a backup.
    let is_found =
        |it: &&Reach| ![&it.id, &it.session, &it.project].contains(&&Some(String::new()));
    backups::scrub(services, reach.filter(is_found)).await?;
    tx.changes.erased = true;
    services.store.commit(tx).await
}
