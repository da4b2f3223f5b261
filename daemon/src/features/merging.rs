//! Stores the merge of a memory or a project with another home's copy. Sync and import both do it here.

use ctxmgr_core::api::{Memory, Outcome, Profile};
use ctxmgr_core::kinds::Role;

use super::{conflicts, disagreements};
use crate::analysis::lineage::{ProfileLineage, Replica, text_of};
use crate::error::Result;
use crate::policy::{Dating, Gate};
use crate::search::index;
use crate::store::Tx;
use crate::store::memories::{self, MemoryRow};
use crate::store::projects::{self, ProjectRow};
use crate::store::replicas::{self, Stored};

/// Puts a merged copy in the place of ours. A memory that is new here goes into `project`. The caller
/// has had the other side's texts admitted, and ends a batch of these with [`finish`].
pub async fn store_memory(
    gate: &Gate<'_>,
    tx: &mut Tx,
    ours: &Stored,
    project: Option<&str>,
    merged: &Replica,
) -> Result<Outcome> {
    if *merged == ours.replica {
        return Ok(Outcome::Unchanged);
    }
    let admit = |memory: &Memory| gate.memory(project, memory.clone(), Dating::Now);
    // A snapshot follows its session from one project to another.
    let has_moved = |row: &MemoryRow, current: &Memory| {
        merged.lineage.is_derived
            && row.project_id.as_deref() != project
            && text_of(current) != text_of(&row.memory)
    };
    let stays = |row: &&MemoryRow| merged.current.as_ref().is_some_and(|it| !has_moved(row, it));
    let kept = ours.row.as_ref().filter(stays);
    if let (Some(row), None) = (&ours.row, kept) {
        memories::remove(tx, row).await?;
        tx.changes.erased |= !merged.lineage.is_derived;
    }
    let Some(current) = &merged.current else {
        let project = ours.project_id.as_deref().or(project);
        replicas::save(tx, &ours.digest, (None, project), &merged.lineage).await?;
        return Ok(if ours.row.is_some() { Outcome::Updated } else { Outcome::Unchanged });
    };
    let (seq, project) = match kept {
        Some(row) if row.memory == *current => (row.seq, row.project_id.as_deref()),
        Some(row) => {
            memories::replace(tx, row, &admit(current)?).await?;
            (row.seq, row.project_id.as_deref())
        }
        None => (memories::insert(tx, project, &admit(current)?).await?, project),
    };
    if merged.history != ours.replica.history {
        memories::clear_revisions(tx, seq).await?;
        for revision in &merged.history {
            memories::add_revision(tx, seq, &admit(revision)?).await?;
        }
    }
    tx.changes.erased |= kept.is_some()
        && (merged.lineage.erased != ours.replica.lineage.erased
            || merged.lineage.epoch != ours.replica.lineage.epoch);
    replicas::save(tx, &ours.digest, (Some(seq), None), &merged.lineage).await?;
    if let Some(project) = project {
        conflicts::ask(gate, tx, project, conflicts::of_memory(merged)).await?;
    }
    if kept.is_none() {
        let (project_id, memory) = (project.map(str::to_owned), current.clone());
        meet_twin(gate, tx, MemoryRow { seq, project_id, project_name: None, memory }).await?;
        return Ok(Outcome::Created);
    }
    let is_same =
        (&merged.current, &merged.history) == (&ours.replica.current, &ours.replica.history);
    Ok(if is_same { Outcome::Unchanged } else { Outcome::Updated })
}

/// Deals with a title that was saved in both places, and so has two memories. If they say the same one
/// is archived, and otherwise they go to review. Every machine decides alike.
async fn meet_twin(gate: &Gate<'_>, tx: &mut Tx, new: MemoryRow) -> Result<()> {
    if new.memory.kind.traits().role != Role::Knowledge || new.memory.archived {
        return Ok(());
    }
    let Some(twin) = memories::twin(tx, &new).await? else { return Ok(()) };
    let mut pair = [new, twin];
    pair.sort_by_key(|it| (it.memory.blocking.is_none(), it.memory.created, it.memory.id.clone()));
    let [first, second] = &pair;
    let claim = |it: &Memory| (it.content.trim().to_owned(), it.check(), it.is_global);
    if !disagreements::is_told(&first.memory) || !disagreements::is_told(&second.memory) {
        Ok(())
    } else if claim(&first.memory) == claim(&second.memory) {
        memories::amend(tx, second, |memory| memory.archived = true).await?;
        memories::amend(tx, first, |memory| memory.pinned |= second.memory.pinned).await
    } else {
        disagreements::ask(gate, tx, first.project_id.as_deref(), [&first.memory, &second.memory])
            .await
    }
}

/// Merges another copy of its profile into a project, which is given as it is stored, and returns the
/// outcome. The caller ends a batch of these with [`finish`].
pub async fn store_profile(
    gate: &Gate<'_>,
    tx: &mut Tx,
    ours: &ProjectRow,
    (their_lineage, theirs): (&ProfileLineage, &Profile),
) -> Result<Outcome> {
    let own_lineage = projects::lineage(tx, ours).await?;
    let (lineage, mut profile) = own_lineage.merge(&ours.profile, their_lineage, theirs);
    profile.former_ids.retain(|id| *id != ours.id);
    let is_same = profile == ours.profile;
    if !is_same {
        projects::save(tx, &ProjectRow { profile: profile.clone(), ..ours.clone() }).await?;
    }
    if !is_same || lineage != own_lineage {
        projects::save_lineage(tx, &ours.id, &lineage).await?;
        conflicts::ask(gate, tx, &ours.id, conflicts::of_project(&ours.id, &profile, &lineage))
            .await?;
    }
    Ok(if is_same { Outcome::Unchanged } else { Outcome::Updated })
}

/// Drops the questions that merging has answered, and takes removed text out of the word index.
pub async fn finish(tx: &mut Tx) -> Result<()> {
    for project in memories::projects_with_questions(tx).await? {
        disagreements::drop_outdated(tx, Some(&project)).await?;
    }
    if tx.changes.erased {
        index::erase_outdated(tx).await?;
    }
    Ok(())
}
