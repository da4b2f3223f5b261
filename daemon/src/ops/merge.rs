//! Making one memory of several.

use ctxmgr_core::Error;
use ctxmgr_core::api::*;

use super::{Scope, knowledge, save};
use crate::fault::Result;
use crate::store::memories::{self, MemoryRow};
use crate::store::{Tx, projects};

/// The others are archived and the earlier text is a revision, so a merge can be undone.
pub async fn merge(scope: &Scope<'_>, tx: &mut Tx, op: MergeMemories) -> Result<Found> {
    let project = op.project.as_deref();
    let target = knowledge::by_id_or_title(scope, tx, project, &op.into).await?;
    if !target.memory.kind.is_curated() {
        let message = format!("`{}` was captured, and takes no other text", op.into);
        return Err(Error::invalid(message, "Merge into a card or another saved memory.").into());
    }
    let mut others: Vec<MemoryRow> = Vec::new();
    for name in &op.ids {
        let row = knowledge::by_id_or_title(scope, tx, project, name).await?;
        if row.project_id != target.project_id {
            let message = format!("`{name}` is in another project than `{}`", op.into);
            return Err(Error::invalid(message, "Merge within one project.").into());
        }
        if row.seq != target.seq && others.iter().all(|other| other.seq != row.seq) {
            others.push(row);
        }
    }
    if others.is_empty() {
        return Err(Error::invalid("a merge needs two memories", "Name another one.").into());
    }
    let mut merged = Memory { archived: false, ..target.memory.clone() };
    for other in &others {
        absorb(&mut merged, &other.memory);
        let archived = Memory { archived: true, draft: None, ..other.memory.clone() };
        memories::replace(tx, other, &archived).await?;
    }
    check_memory_size(&merged)?;
    if let Some(project) = projects::by_id(tx, target.project_id.as_deref()).await? {
        merged = save::with_provenance_of(scope.new_memory(&project), merged);
        scope.tie(&project, &mut merged).await;
    }
    merged.updated = scope.at.max(target.memory.updated);
    save::revise(tx, &target, merged).await?;
    Ok(memories::by_seq(tx, target.seq).await?.unwrap_or(target).into())
}

fn absorb(merged: &mut Memory, other: &Memory) {
    if !merged.content.contains(other.content.trim()) {
        merged.content += &format!("\n\n## {}\n\n{}", other.title, other.content.trim());
    }
    merged.tags = save::tags(&[&merged.tags[..], &other.tags].concat());
    for file in &other.files {
        if !merged.files.contains(file) {
            merged.files.push(file.clone());
        }
    }
    merged.pinned |= other.pinned;
    merged.selected |= other.selected;
}
