//! Makes one change to several memories, all or none.

use ctxmgr_core::api::*;

use super::undo::{self, Recording};
use super::{Scope, memory, merge, team, team_files, why};
use crate::error::Result;
use crate::store::Tx;
use crate::store::memories::MemoryRow;

/// Changes the memories. Fails without changing any if one is unknown or refuses the change.
pub async fn change(scope: &Scope<'_>, tx: &mut Tx, op: ChangeMemories) -> Result<Changed> {
    let rows = memory::by_ids(scope, tx, op.project.as_deref(), &op.ids).await?;
    let mut recording = Recording::begin(tx, ActionKind::Change);
    match op.change {
        Change::Share => recording.shared = share_all(scope, tx, &op, &rows).await?,
        Change::Unshare => {
            recording.removed_files = team_files::unshare_all(scope, tx, &rows).await?
        }
        _ => {
            for row in &rows {
                change_one(scope, tx, &op, &row.memory).await?;
            }
        }
    }
    let (verb, ids) = (verb(op.change), rows.iter().map(|row| row.memory.id.clone()).collect());
    let plural = if rows.len() == 1 { "memory" } else { "memories" };
    let summary = format!("{verb} {} {plural}", rows.len());
    let titles = rows.into_iter().map(|row| row.memory.title).collect();
    recording.end(scope, tx, undo::summary(verb, titles, "memories")).await?;
    Ok(Changed { ids, summary, team_problem: None })
}

fn verb(change: Change) -> &'static str {
    match change {
        Change::Pin => "Pinned",
        Change::Unpin => "Unpinned",
        Change::Select => "Selected",
        Change::Deselect => "Deselected",
        Change::Archive => "Archived",
        Change::Unarchive => "Unarchived",
        Change::Mute => "Muted",
        Change::Wrong => "Marked as wrong:",
        Change::Unmark => "Took the marks off",
        Change::Share => "Shared",
        Change::Unshare => "Unshared",
        Change::Move => "Moved",
        Change::Tag => "Tagged",
    }
}

async fn change_one(
    scope: &Scope<'_>,
    tx: &mut Tx,
    op: &ChangeMemories,
    old: &Memory,
) -> Result<()> {
    let (id, project, change) = (old.id.clone(), op.project.clone(), op.change);
    let mark = match change {
        Change::Mute => Some(Mark::Mute),
        Change::Wrong => Some(Mark::Wrong),
        Change::Unmark => Some(Mark::Restore),
        _ => None,
    };
    if let Some(mark) = mark {
        let note = (mark == Mark::Wrong && !op.text.trim().is_empty()).then(|| op.text.clone());
        let marking = MarkMemory { id, project, mark, note };
        marking.validate()?;
        return why::mark(scope, tx, marking).await.map(drop);
    }
    let switch = |on, off| (change == on || change == off).then_some(change == on);
    let edit = EditMemory {
        id,
        project,
        folder: (change == Change::Move).then(|| op.text.clone()),
        tags: (change == Change::Tag)
            .then(|| [&old.tags[..], std::slice::from_ref(&op.text)].concat()),
        flags: Flags {
            pinned: switch(Change::Pin, Change::Unpin),
            selected: switch(Change::Select, Change::Deselect),
            archived: switch(Change::Archive, Change::Unarchive),
            ..Flags::default()
        },
        ..EditMemory::default()
    };
    edit.validate()?;
    memory::apply(scope, tx, edit).await.map(drop)
}

/// Shares the memories that are not shared yet, and returns their ids.
async fn share_all(
    scope: &Scope<'_>,
    tx: &mut Tx,
    op: &ChangeMemories,
    rows: &[MemoryRow],
) -> Result<Vec<String>> {
    let (mut ids, mut written) = (Vec::new(), Vec::new());
    for row in rows {
        let was_shared = merge::is_shared(tx, row).await?;
        let sharing = ShareMemory { id: row.memory.id.clone(), project: op.project.clone() };
        match team::share(scope, tx, sharing).await {
            Ok(_) if was_shared => {}
            Ok(file) => {
                written.extend(file.changed.then(|| row.clone()));
                ids.push(file.id);
            }
            Err(refusal) => {
                // A rollback does not delete the files that were written.
                team_files::unshare_all(scope, tx, &written).await?;
                return Err(refusal);
            }
        }
    }
    Ok(ids)
}
