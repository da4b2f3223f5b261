//! Imports a memory and its earlier revisions.

use ctxmgr_core::api::*;
use ctxmgr_core::{details, ids, markdown, time};
use serde_json::{Value, json};

use super::{Fields, invalid, owner, parse};
use crate::error::Result;
use crate::features::knowledge;
use crate::ops::Scope;
use crate::policy::Dating;
use crate::policy::rules::{self, Author};
use crate::store::turns::{self, Seen};
use crate::store::{Tx, Visibility, memories};

/// Turns `created` and `updated` into milliseconds; each stands in for the other. Returns how the
/// record is dated against tombstones.
fn read_times(record: &mut Fields, otherwise: i64) -> Result<Dating> {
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
pub(super) async fn store(scope: &Scope<'_>, tx: &mut Tx, mut record: Fields) -> Result<Outcome> {
    let project = owner(tx, &record).await?;
    if project.is_none() && !record.contains_key("sessionId") {
        return Err(invalid("`project` is missing").into());
    }
    if let Some(missing) =
        ["title", "content"].into_iter().find(|field| !record.contains_key(*field))
    {
        return Err(invalid(format!("`{missing}` is missing")).into());
    }
    let (gate, dating) = (scope.services.gate(), read_times(&mut record, scope.at)?);
    let mut memory: Memory = parse(record.clone())?;
    if memory.title.trim().is_empty() {
        require("content", &memory.content)?;
    } else {
        check_title("title", &memory.title)?;
    }
    check_memory_size(&memory)?;
    if let Some(check) =
        memory.details.get(details::CHECK.name).filter(|_| memory.kind == Kind::Convention)
    {
        ctxmgr_calls::rules::validate(&from_json(check)?)?;
    }
    let old = match memory.id.as_str() {
        "" if memory.title.trim().is_empty() => None,
        "" => memories::namesake(tx, project.as_deref(), &memory).await?,
        id => {
            check_name("id", id)?;
            memories::by_id(tx, &Visibility::Everything, id).await?
        }
    };
    let Some(old) = old else {
        if memory.id.is_empty() {
            memory.id = ids::short();
        }
        if !record.contains_key("origin") {
            memory.origin = "import".to_owned();
        }
        if !record.contains_key("category") && memory.kind == Kind::Card {
            memory.category = "note".to_owned();
        }
        let memory =
            gate.memory(project.as_deref(), rules::decided(None, memory, Author::Other), dating)?;
        memories::insert(tx, project.as_deref(), &memory).await?;
        if let (Kind::Observation, Some(session_id), Some(prompt)) =
            (memory.kind, &memory.session_id, memory.get(details::PROMPT))
        {
            // So that the session's transcript does not give the turn a second time.
            let (project, at) = (project.as_deref(), memory.created);
            turns::claim(
                tx,
                &Seen {
                    prompt: &prompt,
                    reply: &memory.content,
                    session_id,
                    project,
                    at,
                    recovered: false,
                },
            )
            .await?;
        }
        return Ok(Outcome::Created);
    };
    if old.project_id != project {
        return Err(invalid(format!("the id `{}` is in use in another project", memory.id)).into());
    }
    let is_exported = record.contains_key("revision");
    // Fields that the record leaves out stay as they are.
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
    let is_late = memory.updated < old.memory.updated;
    let is_its_text = |revision: &Memory| revision.content == memory.content;
    if is_late && memories::revisions(tx, old.seq).await?.iter().any(is_its_text) {
        return Ok(Outcome::Unchanged);
    }
    let memory = rules::decided(Some(&old.memory), memory, Author::Other);
    knowledge::revise(&gate, tx, &old, rules::still_in_force(&old.memory, memory), dating).await
}

/// Adds an earlier revision to a memory's history. Fails if the memory is not here, or the revision
/// is invalid or forgotten.
pub(super) async fn revision(
    scope: &Scope<'_>,
    tx: &mut Tx,
    mut record: Fields,
    dry_run: bool,
) -> Result<Outcome> {
    record.remove("kind");
    let dating = read_times(&mut record, 0)?;
    let revision: Memory = parse(record)?;
    check_memory_size(&revision)?;
    let current = memories::by_id(tx, &Visibility::Everything, &revision.id).await?;
    let project = current.as_ref().and_then(|row| row.project_id.as_deref());
    let kind = current.as_ref().map_or(revision.kind, |row| row.memory.kind);
    let revision = scope.services.gate().memory(project, Memory { kind, ..revision }, dating)?;
    // A dry run has not kept the memories of its earlier batches.
    if dry_run && current.is_none() {
        return Ok(Outcome::Created);
    }
    let current =
        current.ok_or_else(|| invalid(format!("there is no memory `{}`", revision.id)))?;

    let is_new = revision.revision < current.memory.revision
        && memories::add_revision(tx, current.seq, &revision).await?;
    Ok(if is_new { Outcome::Created } else { Outcome::Unchanged })
}
