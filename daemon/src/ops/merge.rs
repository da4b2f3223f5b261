//! Makes one memory of several.

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, ErrorKind, details};

use super::Scope;
use super::memory::{self, quoted};
use super::undo::Recording;
use crate::analysis::language::disagreement;
use crate::error::Result;
use crate::features::{conclusions, disagreements, knowledge};
use crate::store::memories::{self, MemoryRow};
use crate::store::{Db, Tx, projects, team};

const SET_ASIDE_HINT: &str = "Leave it out, or bring it back into use first.";

/// Appends the text of other memories to one, and archives them. Fails if the target was captured,
/// if one is not in use, or if another may not go into it.
pub async fn merge(scope: &Scope<'_>, tx: &mut Tx, op: MergeMemories) -> Result<Found> {
    let project = op.project.as_deref();
    let target = memory::by_id_or_title(scope, tx, project, &op.into).await?;
    if !target.memory.kind.is_curated() {
        let message = format!("{} was captured, and takes no other text", quoted(&target.memory));
        return Err(Error::invalid(message, "Merge into a card or another saved memory.").into());
    }
    check_in_use(&target.memory, SET_ASIDE_HINT)?;
    let must_be_shared = !op.publish && is_shared(tx, &target).await?;
    let mut others: Vec<MemoryRow> = Vec::new();
    for name in &op.ids {
        let row = memory::by_id_or_title(scope, tx, project, name).await?;
        if row.seq == target.seq || others.iter().any(|other| other.seq == row.seq) {
            continue;
        }
        check_fits(&row, &target)?;
        others.iter().chain([&target]).try_for_each(|it| check_agrees(&row.memory, &it.memory))?;
        if must_be_shared && !is_shared(tx, &row).await? {
            return Err(would_publish(&target.memory).into());
        }
        others.push(row);
    }
    if others.is_empty() {
        return Err(Error::invalid("a merge needs two memories", "Name another one.").into());
    }
    let recording = Recording::begin(tx, ActionKind::Change);
    let mut merged = target.memory.clone();
    for other in &others {
        absorb(&mut merged, &other.memory);
        memories::amend(tx, other, |memory| (memory.archived, memory.draft) = (true, None)).await?;
        conclusions::reconsider(tx, &other.memory).await?;
    }
    check_memory_size(&merged)?;
    if let Some(project) = projects::by_id(tx, target.project_id.as_deref()).await? {
        merged = memory::reworded_by(scope.new_memory(&project), merged);
    }
    merged.updated = scope.at.max(target.memory.updated);
    scope.revise(tx, &target, merged).await?;
    recording.end(scope, tx, format!("Merged into {}", quoted(&target.memory))).await?;
    Ok(memories::by_seq(tx, target.seq).await?.unwrap_or(target).into())
}

/// Refuses a memory that is no longer told. A merge would have its text told again, or keep good
/// text from being told.
pub fn check_in_use(memory: &Memory, hint: &str) -> Result<()> {
    let mark = match memory {
        Memory { wrong: Some(_), .. } => "marked as wrong",
        Memory { muted: true, .. } => "muted",
        Memory { archived: true, .. } => "archived",
        _ if memory.has(details::REPLACED_BY) => "replaced by a later decision",
        _ => return Ok(()),
    };
    Err(Error::invalid(format!("{} is {mark}", quoted(memory)), hint).into())
}

fn check_fits(row: &MemoryRow, target: &MemoryRow) -> Result<()> {
    let (problem, hint) = if row.project_id != target.project_id {
        ("is in another project", "Merge within one project.")
    } else if row.memory.check().is_some() {
        ("is a rule, and its check would no longer hold", "Merge into the rule, or remove it.")
    } else if row.memory.is_global && !target.memory.is_global {
        ("is global, and other projects would lose it", "Merge into the global one.")
    } else {
        return check_in_use(&row.memory, SET_ASIDE_HINT);
    };
    Err(Error::invalid(format!("{} {problem}", quoted(&row.memory)), hint).into())
}

fn check_agrees(one: &Memory, other: &Memory) -> Result<()> {
    let titles = disagreement::titles([&one.title, &one.content], [&other.title, &other.content]);
    if titles == disagreement::Titles::Contrasting
        || !disagreement::between(&disagreements::claims(one), &disagreements::claims(other))
    {
        return Ok(());
    }
    let message = format!("{} disagrees with {}", quoted(one), quoted(other));
    let hint = "Correct or archive the one that no longer holds.";
    Err(Error::new(ErrorKind::Conflict, message, hint).into())
}

/// Returns whether a memory's text goes into a file of the repository.
pub async fn is_shared(db: &mut Db, row: &MemoryRow) -> Result<bool> {
    Ok(team::file_of(db, row.seq).await?.is_some())
}

/// Returns the refusal to put private text into a shared memory.
pub fn would_publish(shared: &Memory) -> Error {
    let message = format!("{} is shared, so the team would see this text", quoted(shared));
    let hint = "Merge into it and agree to that (`--publish`), or choose another card or title.";
    Error::new(ErrorKind::Conflict, message, hint)
}

fn absorb(merged: &mut Memory, other: &Memory) {
    if !merged.content.contains(other.content.trim()) {
        merged.content += &format!("\n\n## {}\n\n{}", other.title, other.content.trim());
    }
    knowledge::absorb_labels(merged, other);
    merged.pinned |= other.pinned;
    merged.selected |= other.selected;
}
