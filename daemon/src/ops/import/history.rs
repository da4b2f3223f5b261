//! Imports what has happened to a memory: an earlier revision, or its removal.

use ctxmgr_core::api::*;
use serde::Deserialize;

use super::extras::RecordOutcome;
use super::memory::{REMOVED, read_times};
use super::{Fields, invalid, parse};
use crate::analysis::lineage::{Lineage, Replica, text_of};
use crate::error::Result;
use crate::features::merging;
use crate::ops::Scope;
use crate::policy::mark;
use crate::policy::rules::{self, Author};
use crate::store::{Tx, Visibility, memories, replicas, team};

/// Adds an earlier revision to a memory's history. Fails if the memory is not here, or the revision
/// is invalid or forgotten.
pub(super) async fn revision(
    scope: &Scope<'_>,
    tx: &mut Tx,
    mut record: Fields,
    dry_run: bool,
) -> Result<RecordOutcome> {
    record.remove("kind");
    let (dating, is_in_lineage) = (read_times(&mut record, 0)?, record.contains_key("inLineage"));
    let revision: Memory = parse(record)?;
    check_memory_size(&revision)?;
    let current = memories::by_id(tx, &Visibility::Everything, &revision.id).await?;
    let project = current.as_ref().and_then(|row| row.project_id.as_deref());
    let kind = current.as_ref().map_or(revision.kind, |row| row.memory.kind);
    let gate = scope.services.gate();
    let revision = gate.memory(project, Memory { kind, ..revision }, dating)?;
    let Some(current) = &current else {
        return match replicas::by_digest(tx, &mark(&revision.id)).await?.replica {
            replica if replica != Replica::default() => Ok(RecordOutcome::Skipped(REMOVED)),
            // A dry run has not kept the memories of its earlier batches.
            _ if dry_run => Ok(RecordOutcome::Stored(Outcome::Created)),
            _ => Err(invalid(format!("there is no memory `{}`", revision.id)).into()),
        };
    };
    let ours = replicas::of(tx, current).await?;
    let mut theirs = ours.replica.clone();
    theirs.history.push((*revision).clone());
    // Without a lineage, this is how an export says that it has replaced a text.
    let (text, heads) = (text_of(&revision), ours.replica.lineage.texts.heads());
    if !is_in_lineage && heads.len() > 1 && heads.iter().any(|(_, head)| *head == text) {
        theirs.lineage.texts.replace(&text);
    }
    let merged = ours.replica.merge(&theirs);
    merging::store_memory(&gate, tx, &ours, project, &merged).await?;
    let is_new = merged.history.len() > ours.replica.history.len();
    Ok(RecordOutcome::Stored(if is_new { Outcome::Created } else { Outcome::Unchanged }))
}

/// An exported removal.
#[derive(Deserialize)]
pub(super) struct Removal {
    /// The digest of the memory's id.
    digest: String,
    lineage: Lineage,
}

/// Removes a memory that another home has removed, unless it has been edited here since. A rule and
/// a shared memory stay, as does everything when an agent imports.
pub(super) async fn removal(scope: &Scope<'_>, tx: &mut Tx, op: Removal) -> Result<RecordOutcome> {
    check_name("digest", &op.digest)?;
    while replicas::catch_up(tx).await? {}
    let ours = replicas::by_digest(tx, &op.digest).await?;
    let merged = ours.replica.merge(&Replica { lineage: op.lineage, ..Replica::default() });
    if let Some(row) = ours.row.as_ref().filter(|_| merged.current.is_none())
        && (scope.author != Author::Person
            || rules::is_guarded(&row.memory)
            || team::link(tx, row.seq).await?.is_some())
    {
        return Ok(RecordOutcome::Skipped("a removal that only the user can make here"));
    }
    let outcome = merging::store_memory(&scope.services.gate(), tx, &ours, None, &merged).await?;
    Ok(RecordOutcome::Stored(outcome))
}
