//! Notices two saved memories that disagree. The newer is told in place of the older, and the pair
//! waits in review. Neither is changed unless a person decides so.

use std::collections::HashMap;
use std::time::Duration;

use ctxmgr_core::api::{Draft, Kind, Memory};
use ctxmgr_core::text::{one_line, truncate};
use ctxmgr_core::{details, ids, time};

use super::{conflicts, rules};
use crate::analysis::language::disagreement::{self, Titles};
use crate::error::Result;
use crate::policy::{Dating, Gate};
use crate::search::{self, SearchEngine};
use crate::store::filter::Filter;
use crate::store::memories::{self, MemoryRow};
use crate::store::{Db, Durability, Tx, Visibility};

const COMPARED_KINDS: [Kind; 4] = [Kind::Card, Kind::Convention, Kind::WorkingNote, Kind::Decision];
const MAX_COMPARED: usize = 5;
const QUOTED_CHARS: usize = 500;

/// Returns what a memory claims. A decision's claim is in its title.
pub fn claims(memory: &Memory) -> String {
    match memory.kind {
        Kind::Decision | Kind::Commit => format!("{}\n\n{}", memory.title, memory.content),
        _ => memory.content.clone(),
    }
}

fn titles([one, other]: [&Memory; 2]) -> Titles {
    disagreement::titles([&one.title, &one.content], [&other.title, &other.content])
}

/// Returns whether a later memory may be told in place of an earlier one that it contradicts. The
/// title of a saved memory may limit it to a subject that its text does not name.
fn may_override(later: &Memory, earlier: &Memory) -> bool {
    let has_own_title = |memory: &Memory| memory.kind.is_curated() && memory.kind != Kind::Decision;
    !has_own_title(later) || !has_own_title(earlier) || titles([later, earlier]) == Titles::Alike
}

/// Returns whether a memory may be told, and has not been replaced.
pub fn is_told(memory: &Memory) -> bool {
    memory.is_injectable() && !memory.has(details::REPLACED_BY)
}

/// Compares a memory that has just been saved with those that are like it, and brings the review of
/// its project up to date.
pub async fn check(engine: &SearchEngine, seq: i64) -> Result<()> {
    let (services, mut db) = (&engine.services, engine.services.store.read_long().await?);
    let Some(saved) = memories::by_seq(&mut db, seq).await? else { return Ok(()) };
    let (project, mut others) = (saved.project_id.as_deref(), Vec::new());
    if COMPARED_KINDS.contains(&saved.memory.kind) && is_told(&saved.memory) {
        let visibility = Visibility::Project(saved.project_id.clone());
        let filter = Filter { kinds: COMPARED_KINDS.into(), ..Filter::new(&visibility) };
        let text = claims(&saved.memory);
        let ranking =
            search::search(engine, &mut db, &filter, &text, MAX_COMPARED, Duration::ZERO).await?;
        others.extend(
            ranking.matches.into_iter().map(|found| found.row).take(MAX_COMPARED + 1).filter(
                |row| {
                    row.seq != seq
                        && row.project_id == saved.project_id
                        && is_told(&row.memory)
                        && (saved.memory.kind == Kind::Decision
                            || titles([&saved.memory, &row.memory]) != Titles::Contrasting)
                        && disagreement::between(&text, &claims(&row.memory))
                },
            ),
        );
    }
    drop(db);
    let mut tx = services.store.begin(Durability::Logged).await?;
    if memories::by_seq(&mut tx, seq).await?.is_none_or(|now| now.memory != saved.memory) {
        return Ok(());
    }
    rules::withdraw_saved(&mut tx, &saved).await?;
    for other in &others {
        ask(&services.gate(), &mut tx, project, [&other.memory, &saved.memory]).await?;
    }
    drop_outdated(&mut tx, project).await?;
    services.store.commit(tx).await
}

/// Puts a pair into a project's review, unless it has been there.
pub async fn ask(
    gate: &Gate<'_>,
    tx: &mut Tx,
    project: Option<&str>,
    mut pair: [&Memory; 2],
) -> Result<()> {
    pair.sort_by_key(|memory| memory.updated);
    if let Ok(question) = gate.memory(project, question(pair), Dating::Own)
        && !memories::exists(tx, &question.id).await?
    {
        memories::insert(tx, project, &question).await?;
        tx.changes.projects.extend(project.map(str::to_owned));
    }
    Ok(())
}

fn question([older, newer]: [&Memory; 2]) -> Memory {
    let versions = [older, newer].map(|memory| (memory.id.clone(), memory.revision));
    let quote = |memory: &Memory| {
        let text = truncate(&claims(memory), QUOTED_CHARS);
        format!("{} {}, {}: {text}", memory.kind, memory.id, time::date(memory.updated))
    };
    let title = format!(
        "\"{}\" disagrees with \"{}\"",
        one_line(&newer.title, 60),
        one_line(&older.title, 60)
    );
    let content = format!(
        "Approve to archive the older one, or reject if both hold.\n\nNewer: {}\n\nOlder: {}",
        quote(newer),
        quote(older)
    );
    let memory = Memory {
        id: ids::digest(format!("{versions:?}"))[..12].to_owned(),
        kind: Kind::Observation,
        draft: Some(Draft {
            title: title.clone(),
            category: "note".to_owned(),
            ..Draft::default()
        }),
        title,
        content,
        created: newer.updated,
        updated: newer.updated,
        origin: newer.origin.clone(),
        ..Memory::default()
    };
    memory.with(details::DISAGREEING, versions)
}

/// Returns the older and the newer memory of a question, if both are still told as they were.
pub async fn pair(db: &mut Db, question: &Memory) -> Result<Option<[MemoryRow; 2]>> {
    let mut rows = Vec::new();
    for (id, revision) in question.get(details::DISAGREEING).into_iter().flatten() {
        let row = memories::by_id(db, &Visibility::Everything, &id).await?;
        rows.extend(row.filter(|row| row.memory.revision == revision && is_told(&row.memory)));
    }
    Ok(rows.try_into().ok())
}

/// Deletes a project's questions about memories that have since been changed or removed.
pub async fn drop_outdated(tx: &mut Tx, project: Option<&str>) -> Result<()> {
    for row in memories::disagreements(tx, project).await? {
        let is_open = match row.memory.has(details::CONFLICT) {
            true => conflicts::is_open(tx, &row.memory).await?,
            false => pair(tx, &row.memory).await?.is_some(),
        };
        if !is_open {
            memories::remove(tx, &row).await?;
        }
    }
    Ok(())
}

/// Returns, by the id of each older memory whose pair waits in review, the newer one.
pub async fn overriding(db: &mut Db, project: Option<&str>) -> Result<HashMap<String, MemoryRow>> {
    let mut newer_of = HashMap::new();
    for row in
        memories::disagreements(db, project).await?.iter().filter(|row| row.memory.draft.is_some())
    {
        let pair = pair(db, &row.memory).await?;
        let pair = pair.filter(|[older, newer]| may_override(&newer.memory, &older.memory));
        newer_of.extend(pair.map(|[older, newer]| (older.memory.id, newer)));
    }
    Ok(newer_of)
}

/// Archives one memory of a pair. The other takes over its pin.
pub async fn settle(tx: &mut Tx, kept: &MemoryRow, dropped: &MemoryRow) -> Result<()> {
    memories::amend(tx, dropped, |memory| memory.archived = true).await?;
    memories::amend(tx, kept, |memory| memory.pinned |= dropped.memory.pinned).await
}
