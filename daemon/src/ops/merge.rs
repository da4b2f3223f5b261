//! Makes one memory of several.

use ctxmgr_core::Error;
use ctxmgr_core::api::*;

use super::{Scope, memory};
use crate::error::Result;
use crate::features::knowledge;
use crate::store::memories::{self, MemoryRow};
use crate::store::{Tx, projects};

/// Appends the text of other memories to one. The others are archived and the earlier text becomes
/// a revision, so a merge can be undone. Fails if the target was captured, or if another is muted,
/// wrong, in another project or more widely visible.
pub async fn merge(scope: &Scope<'_>, tx: &mut Tx, op: MergeMemories) -> Result<Found> {
    let project = op.project.as_deref();
    let target = memory::by_id_or_title(scope, tx, project, &op.into).await?;
    if !target.memory.kind.is_curated() {
        let message = format!("`{}` was captured, and takes no other text", op.into);
        return Err(Error::invalid(message, "Merge into a card or another saved memory.").into());
    }
    check_trusted(&op.into, &target.memory)?;
    let mut others: Vec<MemoryRow> = Vec::new();
    for name in &op.ids {
        let row = memory::by_id_or_title(scope, tx, project, name).await?;
        if row.project_id != target.project_id {
            let message = format!("`{name}` is in another project than `{}`", op.into);
            return Err(Error::invalid(message, "Merge within one project.").into());
        }
        check_trusted(name, &row.memory)?;
        if row.memory.check().is_some() && row.seq != target.seq {
            let message = format!("`{name}` is a rule, and its check would no longer hold");
            return Err(Error::invalid(message, "Merge into the rule, or remove it.").into());
        }
        if row.memory.is_global && !target.memory.is_global {
            let message = format!("`{name}` is global, and other projects would lose it");
            return Err(Error::invalid(message, "Merge into the global one.").into());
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
        memories::amend(tx, other, |memory| (memory.archived, memory.draft) = (true, None)).await?;
    }
    check_memory_size(&merged)?;
    if let Some(project) = projects::by_id(tx, target.project_id.as_deref()).await? {
        merged = knowledge::with_provenance_of(scope.new_memory(&project), merged);
        scope.tie(&project, &mut merged).await;
    }
    merged.updated = scope.at.max(target.memory.updated);
    scope.revise(tx, &target, merged).await?;
    Ok(memories::by_seq(tx, target.seq).await?.unwrap_or(target).into())
}

/// Refuses a muted or wrong memory. A merge would have its text injected again, or keep good text
/// from being injected.
fn check_trusted(name: &str, memory: &Memory) -> Result<()> {
    let mark = match memory {
        Memory { wrong: Some(_), .. } => "marked as wrong",
        Memory { muted: true, .. } => "muted",
        _ => return Ok(()),
    };
    let hint = "Leave it out, or let it be injected again first.";
    Err(Error::invalid(format!("`{name}` is {mark}"), hint).into())
}

fn absorb(merged: &mut Memory, other: &Memory) {
    if !merged.content.contains(other.content.trim()) {
        merged.content += &format!("\n\n## {}\n\n{}", other.title, other.content.trim());
    }
    merged.tags = knowledge::tags(&[&merged.tags[..], &other.tags].concat());
    for file in &other.files {
        if !merged.files.contains(file) {
            merged.files.push(file.clone());
        }
    }
    merged.pinned |= other.pinned;
    merged.selected |= other.selected;
}
