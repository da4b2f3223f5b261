//! Imports a memory. An exported one is merged as sync would merge it.

use ctxmgr_core::api::*;
use ctxmgr_core::{details, ids, markdown, time};
use serde::Deserialize;
use serde_json::{Value, json};

use super::extras::RecordOutcome;
use super::{Fields, invalid, owner, parse};
use crate::analysis::lineage::{Lineage, Replica, state_of, text_of};
use crate::error::Result;
use crate::features::{knowledge, merging};
use crate::ops::Scope;
use crate::policy::rules::{self, Author};
use crate::policy::{Dating, mark};
use crate::store::memories::{self, MemoryRow};
use crate::store::turns::{self, Seen};
use crate::store::{Tx, Visibility, replicas};

/// Why a record is left out if its memory is gone.
pub(super) const REMOVED: &str = "a memory that has been removed here";

/// What an export says of a memory's past.
#[derive(Deserialize)]
struct Past {
    lineage: Option<Lineage>,
    #[serde(default)]
    rivals: Vec<Memory>,
}

/// Turns `created` and `updated` into milliseconds; each stands in for the other. Returns how the
/// record is dated against tombstones.
pub(super) fn read_times(record: &mut Fields, otherwise: i64) -> Result<Dating> {
    let read = |field: &str| {
        let parse = |value: &Value| value.as_i64().or_else(|| time::parse_rfc3339(value.as_str()?));
        let malformed =
            || invalid(format!("`{field}` is not an RFC 3339 time such as 2026-03-01T09:00:00Z"));
        record.get(field).map(|value| parse(value).ok_or_else(malformed)).transpose()
    };
    let (created, updated) = (read("created")?, read("updated")?);
    record.insert("created".into(), created.or(updated).unwrap_or(otherwise).into());
    record.insert("updated".into(), updated.or(created).unwrap_or(otherwise).into());
    Ok(if created.or(updated).is_some() { Dating::Own } else { Dating::Unknown })
}

/// Creates a memory, or revises the one with its id or title. Fails if the record is invalid or
/// forgotten, or if its id is in use in another project.
pub(super) async fn store(
    scope: &Scope<'_>,
    tx: &mut Tx,
    mut record: Fields,
) -> Result<RecordOutcome> {
    let project = owner(tx, &record).await?;
    if project.is_none() && !record.contains_key("sessionId") {
        return Err(invalid("`project` is missing").into());
    }
    if let Some(missing) =
        ["title", "content"].into_iter().find(|field| !record.contains_key(*field))
    {
        return Err(invalid(format!("`{missing}` is missing")).into());
    }
    let dating = read_times(&mut record, scope.at)?;
    let memory: Memory = parse(record.clone())?;
    check(&memory)?;
    let old = match memory.id.as_str() {
        "" if memory.title.trim().is_empty() => None,
        "" => memories::namesake(tx, project.as_deref(), &memory).await?,
        id => {
            check_name("id", id)?;
            memories::by_id(tx, &Visibility::Everything, id).await?
        }
    };
    if old.as_ref().is_some_and(|old| old.project_id != project) {
        return Err(invalid(format!("the id `{}` is in use in another project", memory.id)).into());
    }
    let project = project.as_deref();
    let is_exported = !memory.id.is_empty() && record.contains_key("revision");
    let Past { lineage, rivals } = parse(record.clone())?;
    // The lineage does not hold for a line that somebody has edited since.
    let is_as_exported = record.get("lineage").is_some_and(|it| it["state"] == state_of(&memory));
    let outcome = match (lineage.filter(|_| is_exported && is_as_exported), old) {
        (Some(lineage), old) => {
            let theirs = Replica { lineage, current: Some(memory), history: rivals };
            return merge(scope, tx, project, old, theirs, dating).await;
        }
        (None, Some(old)) => revise(scope, tx, &old, record, dating).await?,
        (None, None) => {
            let memory = scope.services.gate().memory(project, new(memory, &record), dating)?;
            if is_exported && was_removed(tx, &memory).await? {
                return Ok(RecordOutcome::Skipped(REMOVED));
            }
            memories::insert(tx, project, &memory).await?;
            claim_turn(tx, project, &memory).await.map(|()| Outcome::Created)?
        }
    };
    Ok(RecordOutcome::Stored(outcome))
}

fn check(memory: &Memory) -> Result<()> {
    if memory.title.trim().is_empty() {
        require("content", &memory.content)?;
    } else {
        check_title("title", &memory.title)?;
    }
    check_memory_size(memory)?;
    if let Some(check) =
        memory.details.get(details::CHECK.name).filter(|_| memory.kind == Kind::Convention)
    {
        ctxmgr_calls::rules::validate(&from_json(check)?)?;
    }
    Ok(())
}

/// Fills in what the record of a new memory has left out.
fn new(mut memory: Memory, record: &Fields) -> Memory {
    if memory.id.is_empty() {
        memory.id = ids::short();
    }
    if !record.contains_key("origin") {
        memory.origin = "import".to_owned();
    }
    if !record.contains_key("category") && memory.kind == Kind::Card {
        memory.category = "note".to_owned();
    }
    rules::decided(None, memory, Author::Other)
}

/// Returns whether a memory has been removed here, after it had this text.
async fn was_removed(tx: &mut Tx, memory: &Memory) -> Result<bool> {
    let lineage = replicas::by_digest(tx, &mark(&memory.id)).await?.replica.lineage;
    Ok(lineage.texts.has(&text_of(memory)))
}

/// Keeps the session's transcript from giving an observation's turn a second time.
async fn claim_turn(tx: &mut Tx, project: Option<&str>, memory: &Memory) -> Result<()> {
    let (Kind::Observation, Some(session_id), Some(prompt)) =
        (memory.kind, &memory.session_id, memory.get(details::PROMPT))
    else {
        return Ok(());
    };
    let (reply, at) = (&memory.content, memory.created);
    let seen = Seen { prompt: &prompt, reply, session_id, project, at, recovered: false };
    turns::claim(tx, &seen).await.map(drop)
}

/// Returns an imported state of a memory, which cannot make a rule block or stop it from doing so.
fn without_authority(old: Option<&Memory>, new: Memory) -> Memory {
    let new = rules::decided(old, new, Author::Other);
    match old {
        Some(old) => rules::still_in_force(old, new),
        None => new,
    }
}

/// Merges a copy that has its lineage.
async fn merge(
    scope: &Scope<'_>,
    tx: &mut Tx,
    project: Option<&str>,
    old: Option<MemoryRow>,
    mut theirs: Replica,
    dating: Dating,
) -> Result<RecordOutcome> {
    let (gate, memory) = (scope.services.gate(), theirs.current.clone().unwrap_or_default());
    gate.memory(project, memory.clone(), dating)?;
    theirs.history.iter().try_for_each(check)?;
    theirs.history.retain(|rival| gate.memory(project, rival.clone(), dating).is_ok());
    theirs.lineage.include(&memory);
    let ours = match &old {
        Some(old) => replicas::of(tx, old).await?,
        None => replicas::by_digest(tx, &mark(&memory.id)).await?,
    };
    let mut merged = ours.replica.merge(&theirs);
    let Some(current) = merged.current.take() else {
        return Ok(RecordOutcome::Skipped(REMOVED));
    };
    merged.current = Some(without_authority(ours.replica.current.as_ref(), current));
    let outcome = merging::store_memory(&gate, tx, &ours, project, &merged).await?;
    if outcome == Outcome::Created {
        claim_turn(tx, project, &memory).await?;
    }
    Ok(RecordOutcome::Stored(outcome))
}

/// Applies a record without a lineage as an edit. Fields that it leaves out stay as they are.
async fn revise(
    scope: &Scope<'_>,
    tx: &mut Tx,
    old: &MemoryRow,
    record: Fields,
    dating: Dating,
) -> Result<Outcome> {
    let (is_exported, was_edited) =
        (record.contains_key("revision"), record.contains_key("lineage"));
    let mut merged: Fields = from_json(&json!(old.memory))?;
    merged.extend(record);
    let memory =
        Memory { id: old.memory.id.clone(), created: old.memory.created, ..parse(merged)? };
    // A mark does not move the time, so those made here since the export would be undone.
    if is_exported
        && memory.updated == old.memory.updated
        && markdown::wording(&memory) == markdown::wording(&old.memory)
    {
        return Ok(Outcome::Unchanged);
    }
    let (gate, ours) = (scope.services.gate(), replicas::of(tx, old).await?);
    let is_known = ours.replica.history.iter().any(|it| it.content == memory.content);
    if is_known && memory.updated < old.memory.updated {
        return Ok(Outcome::Unchanged);
    }
    let memory = without_authority(Some(&old.memory), memory);
    let is_rival = is_exported
        && !was_edited
        && memory.kind.is_curated()
        && memory.updated != old.memory.updated
        && !ours.replica.lineage.texts.has(&text_of(&memory));
    if !is_rival {
        return knowledge::revise(&gate, tx, old, memory, dating).await;
    }
    // The two texts count as concurrent, until a revision shows that one replaced the other.
    let mut theirs = Replica { lineage: ours.replica.lineage.clone(), ..Replica::default() };
    theirs.lineage.texts.write_beside(&text_of(&memory), memory.updated);
    let project = old.project_id.as_deref();
    theirs.current = Some((*gate.memory(project, memory.clone(), dating)?).clone());
    merging::store_memory(&gate, tx, &ours, project, &ours.replica.merge(&theirs)).await
}
