//! Reads, edits and removes memories.

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, ErrorKind, details, text};

use super::Scope;
use super::save::{self, set};
use super::team_files;
use super::undo::{self, Recording};
use crate::analysis::comparable;
use crate::analysis::lineage::text_of;
use crate::error::Result;
use crate::features::learning::proposals;
use crate::features::{conclusions, disagreements, knowledge, staleness};
use crate::search::index;
use crate::store::memories::{self, MemoryRow};
use crate::store::{Db, Tx, Visibility, projects, team};

fn missing(name: &str) -> Error {
    let message = format!("no memory here is called `{}`", text::truncate(name, 200));
    Error::not_found(message, "Search for it, or give its project if it is in another one.")
}

/// Returns a memory's title as a message names it.
pub fn quoted(memory: &Memory) -> String {
    format!("“{}”", text::one_line(&memory.title, 60))
}

/// Returns `memory` under the name and date of `author`. It keeps its branch and commit, on which its
/// ties were made.
pub fn reworded_by(author: Memory, memory: Memory) -> Memory {
    let (branch, commit) = (memory.branch.clone(), memory.commit.clone());
    knowledge::with_provenance_of(Memory { branch, commit, ..author }, memory)
}

/// Returns the memories with these ids, each once. Fails if the caller cannot see one.
pub async fn by_ids(
    scope: &Scope<'_>,
    db: &mut Db,
    project: Option<&str>,
    ids: &[String],
) -> Result<Vec<MemoryRow>> {
    let (visibility, mut rows) = (scope.visibility(db, project).await?, Vec::<MemoryRow>::new());
    for id in ids {
        let row = memories::by_id(db, &visibility, id).await?.ok_or_else(|| missing(id))?;
        if rows.iter().all(|known| known.seq != row.seq) {
            rows.push(row);
        }
    }
    Ok(rows)
}

/// Returns the memory with this id, and fails if the caller can see none.
pub async fn by_id(
    scope: &Scope<'_>,
    db: &mut Db,
    project: Option<&str>,
    id: &str,
) -> Result<MemoryRow> {
    let visibility = scope.visibility(db, project).await?;
    Ok(memories::by_id(db, &visibility, id).await?.ok_or_else(|| missing(id))?)
}

/// Like [`by_id`], but tries the name as a title too.
pub async fn by_id_or_title(
    scope: &Scope<'_>,
    db: &mut Db,
    project: Option<&str>,
    name: &str,
) -> Result<MemoryRow> {
    let visibility = scope.visibility(db, project).await?;
    match memories::by_id(db, &visibility, name.trim()).await? {
        Some(row) => Ok(row),
        None => {
            Ok(memories::by_title(db, &visibility, name).await?.ok_or_else(|| missing(name))?)
        }
    }
}

/// Returns the memory with this id if the caller may read it, as it may a parent project's knowledge.
async fn readable(
    scope: &Scope<'_>,
    db: &mut Db,
    project: Option<&str>,
    id: &str,
) -> Result<Option<MemoryRow>> {
    let visibility = scope.visibility(db, project).await?;
    if let found @ Some(_) = memories::by_id(db, &visibility, id).await? {
        return Ok(found);
    }
    let parent = Visibility::Project(scope.parent_project(db, project).await?);
    Ok(memories::by_id(db, &parent, id).await?.filter(|row| row.memory.kind.is_curated()))
}

/// Returns a memory by id or else by title, with its validity. Fails if there is none.
pub async fn get(scope: &Scope<'_>, db: &mut Db, op: GetMemory) -> Result<Found> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    let mut found = None;
    if let Some(id) = &op.id {
        found = readable(scope, db, op.project.as_deref(), id.trim()).await?;
    }
    if let (None, Some(title)) = (&found, &op.title) {
        found = memories::by_title(db, &visibility, title).await?;
    }
    let row = found.ok_or_else(|| missing(&op.title.or(op.id).unwrap_or_default()))?;
    assessed(scope, db, row).await
}

async fn assessed(scope: &Scope<'_>, db: &mut Db, row: MemoryRow) -> Result<Found> {
    let assessment = staleness::assess(db, scope.folder.as_deref(), &row).await?;
    let team_file = team::file_of(db, row.seq).await?;
    Ok(Found { validity: Some(assessment.validity), team_file, ..row.into() })
}

/// Returns the memories with these ids, and the ids that were not found.
pub async fn fetch(scope: &Scope<'_>, db: &mut Db, op: FetchMemories) -> Result<Fetched> {
    let mut fetched = Fetched { memories: Vec::new(), missing: Vec::new() };
    for id in op.ids {
        match readable(scope, db, op.project.as_deref(), id.trim()).await? {
            Some(row) => fetched.memories.push(assessed(scope, db, row).await?),
            None => fetched.missing.push(id),
        }
    }
    Ok(fetched)
}

/// Lists the memories that pass the filters, with their total number.
pub async fn list(scope: &Scope<'_>, db: &mut Db, mut op: ListMemories) -> Result<MemoryList> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    op.folder = op.folder.as_deref().map(knowledge::folder);
    let (rows, total) = memories::list(db, &visibility, &op).await?;
    Ok(MemoryList { total, memories: rows.into_iter().map(Found::from).collect() })
}

/// Returns a memory's current text, followed by its earlier revisions.
pub async fn history(scope: &Scope<'_>, db: &mut Db, op: MemoryHistory) -> Result<History> {
    let row = by_id(scope, db, op.project.as_deref(), &op.id).await?;
    let earlier = memories::revisions(db, row.seq).await?;
    Ok(History { revisions: [row.memory].into_iter().chain(earlier).collect() })
}

/// Works like [`apply`], as an action that can be taken back.
pub async fn edit(scope: &Scope<'_>, tx: &mut Tx, op: EditMemory) -> Result<Found> {
    let recording = Recording::begin(tx, ActionKind::Change);
    let edited = apply(scope, tx, op).await?;
    recording.end(scope, tx, format!("Edited {}", quoted(&edited.card))).await?;
    Ok(edited)
}

/// Changes a memory or restores one of its revisions. Fails if the memory has changed since the
/// edit began, the revision is unknown, or the new title is taken.
pub async fn apply(scope: &Scope<'_>, tx: &mut Tx, op: EditMemory) -> Result<Found> {
    let old = by_id(scope, tx, op.project.as_deref(), &op.id).await?;
    if op.based_on.is_some_and(|revision| revision != old.memory.revision) {
        let message = format!("{} has been changed since this edit began", quoted(&old.memory));
        let hint = "Read it again, and make the edit on its current text.";
        return Err(Error::new(ErrorKind::Conflict, message, hint).into());
    }
    let mut memory = old.memory.clone();
    if let Some(number) = op.restore.filter(|number| *number != memory.revision) {
        let earlier =
            memories::revisions(tx, old.seq).await?.into_iter().find(|r| r.revision == number);
        let message = format!("there is no revision {number}");
        let unknown = || Error::not_found(message, "`ctxmgr card history` shows them.");
        memory = knowledge::with_text_of(earlier.ok_or_else(unknown)?, memory);
    }
    // Only giving the content says that it holds for the code as it is now.
    let (base, is_restated) = (memory.clone(), op.content.is_some());
    set(&mut memory.title, op.title.as_deref().map(knowledge::title));
    set(&mut memory.content, op.content);
    set(&mut memory.category, op.category.as_deref().map(knowledge::category));
    set(&mut memory.tags, op.tags.as_deref().map(knowledge::tags));
    set(&mut memory.folder, op.folder.as_deref().map(knowledge::folder));
    set(&mut memory.source, op.source);
    memory.confidence = op.confidence.or(memory.confidence);
    save::set_flags(&mut memory, op.flags);
    knowledge::follow_text(&base, &mut memory);

    if comparable(&memory.title) != comparable(&old.memory.title)
        && let Some(other) = memories::namesake(tx, old.project_id.as_deref(), &memory).await?
        && other.seq != old.seq
    {
        let message = format!("{} {} has that title already", other.memory.kind, other.memory.id);
        return Err(Error::new(
            ErrorKind::Conflict,
            message,
            "Edit that one, or choose another title.",
        )
        .into());
    }
    // Tagging, filing or pinning a memory leaves its author and its date alone.
    if is_restated || text_of(&memory) != text_of(&old.memory) {
        if let Some(project) = projects::by_id(tx, old.project_id.as_deref()).await? {
            let author = scope.new_memory(&project);
            if is_restated {
                memory = knowledge::with_provenance_of(author, memory);
                scope.tie(&project, &mut memory).await;
            } else {
                memory = reworded_by(author, memory);
            }
        }
        // An edit starts from the current text, so it is never late, whatever the clocks say.
        memory.updated = scope.at.max(old.memory.updated);
    }
    scope.revise(tx, &old, memory).await?;
    conclusions::reconsider(tx, &old.memory).await?;
    Ok(memories::by_seq(tx, old.seq).await?.unwrap_or(old).into())
}

/// Returns the memory that a save under this kind and title would update, if there is one.
pub async fn namesake(scope: &Scope<'_>, db: &mut Db, op: FindNamesake) -> Result<Namesake> {
    let project = scope.existing_project(db, op.project.as_deref()).await?;
    let mut new = Memory { kind: op.kind, title: op.title, ..Memory::default() };
    if let (Kind::ToolHint, Some(tool)) = (op.kind, op.tool_name) {
        new.set(details::TOOL_NAME, tool);
        new.set(details::PATTERN, new.title.clone());
    }
    Ok(Namesake {
        memory: memories::namesake(db, Some(&project.id), &new).await?.map(|row| row.memory),
    })
}

/// Deletes memories with their team files and the proposals drawn from them, all or none.
async fn take_out(scope: &Scope<'_>, tx: &mut Tx, rows: &[MemoryRow]) -> Result<()> {
    let mut recording = Recording::begin(tx, ActionKind::Change);
    for row in rows {
        recording.removed_files.extend(team_files::of(scope, tx, row).await?);
    }
    for row in rows {
        // It may have gone with an earlier one, as a question about it or a proposal from it.
        if memories::exists(tx, &row.memory.id).await? {
            delete(tx, row).await?;
        }
    }
    index::erase_outdated(tx).await?;
    // The files go last, since a rollback does not bring them back.
    team_files::remove_all(&recording.removed_files)?;
    let titles = rows.iter().map(|row| row.memory.title.clone()).collect();
    recording.end(scope, tx, undo::summary("Deleted", titles, "memories")).await
}

async fn delete(tx: &mut Tx, row: &MemoryRow) -> Result<()> {
    memories::remove(tx, row).await?;
    conclusions::reconsider(tx, &row.memory).await?;
    disagreements::drop_outdated(tx, row.project_id.as_deref()).await?;
    if row.memory.kind == Kind::Observation {
        let mut gone = proposals::drawn_from(tx, &[row.memory.id.clone()].into()).await?;
        for proposal in &gone {
            memories::remove(tx, proposal).await?;
        }
        gone.push(row.clone());
        proposals::restore_candidates(tx, &gone).await?;
    }
    Ok(())
}

/// Deletes a memory with its team file and the proposals drawn from it. Fails if it is unknown, or
/// its file has other text.
pub async fn remove(scope: &Scope<'_>, tx: &mut Tx, op: RemoveMemory) -> Result<Found> {
    let row = by_id(scope, tx, op.project.as_deref(), &op.id).await?;
    take_out(scope, tx, std::slice::from_ref(&row)).await?;
    Ok(row.into())
}

/// Deletes several memories like [`remove`]. If one is refused, none is deleted.
pub async fn remove_all(scope: &Scope<'_>, tx: &mut Tx, op: RemoveMemories) -> Result<Cleared> {
    let rows = by_ids(scope, tx, op.project.as_deref(), &op.ids).await?;
    take_out(scope, tx, &rows).await?;
    Ok(Cleared { removed: rows.len() as u64 })
}
