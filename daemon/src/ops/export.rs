//! Exports records in an order in which each refers only to earlier ones.

use std::collections::HashMap;

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, markdown, time};
use serde::Serialize;
use serde_json::{Value, json};

use super::Scope;
use super::import::extras::{InjectionRecord, InstructionsRecord, SharedRecord};
use crate::analysis::lineage::state_of;
use crate::error::Result;
use crate::store::instructions::{self, Kept};
use crate::store::{Db, agents, events, injections, memories, projects, replicas, sessions, team};

const SECTIONS: &[&str] = &[
    "project",
    "session",
    "memory",
    "revision",
    "removal",
    "event",
    "injection",
    "instructions",
    "shared",
    "agent",
];

/// Returns the page of records after the cursor. Fails if the cursor or the project is unknown.
pub async fn page(scope: &Scope<'_>, db: &mut Db, op: Export) -> Result<ExportPage> {
    let only = match op.project.as_deref() {
        None | Some(ALL_PROJECTS) => None,
        project => Some(scope.existing_project(db, project).await?.id),
    };
    let (mut section, mut after) = op.after.as_deref().map_or(Ok((0, 0)), parse_cursor)?;
    let total = match op.after {
        None => Some(events::export_size(db, only.as_deref()).await?),
        Some(_) => None,
    };
    while let Some(name) = SECTIONS.get(section) {
        let rows = section_page(db, name, only.as_deref(), after).await?;
        if let Some((last, _)) = rows.last() {
            let next = Some(format!("{section}:{last}"));
            return Ok(ExportPage {
                records: rows.into_iter().map(|row| row.1).collect(),
                next,
                total,
            });
        }
        (section, after) = (section + 1, 0);
    }
    Ok(ExportPage { records: Vec::new(), next: None, total })
}

fn parse_cursor(cursor: &str) -> ctxmgr_core::Result<(usize, i64)> {
    let parts = cursor.split_once(':');
    parts
        .and_then(|(section, after)| Some((section.parse().ok()?, after.parse().ok()?)))
        .ok_or_else(|| {
            Error::invalid("`after` is not from an export", "Pass the last page's `next`.")
        })
}

/// Returns the next records of a section, each with its position there.
async fn section_page(
    db: &mut Db,
    section: &str,
    only: Option<&str>,
    after: i64,
) -> Result<Vec<(i64, Value)>> {
    let all_projects = projects::all(db).await?;
    let names: HashMap<_, _> =
        all_projects.iter().map(|p| (p.id.clone(), p.name.clone())).collect();
    let in_project = |mut record: Value, id: Option<String>| {
        if let Some(id) = id {
            record["project"] = json!(names.get(&id));
            record["projectId"] = id.into();
        }
        record
    };
    let mut page = Vec::new();
    match section {
        "project" if after == 0 => {
            let checkouts = projects::checkouts(db).await?;
            for project in all_projects.into_iter().filter(|p| only.is_none_or(|id| id == p.id)) {
                let own: Vec<_> = checkouts.iter().filter(|c| c.project_id == project.id).collect();
                let (auto_named, profile) = (project.auto_named, project.profile.clone());
                let lineage = projects::lineage(db, &project).await?;
                let mut record = record("project", Project { profile, ..project.into() })?;
                record["autoNamed"] = auto_named.into();
                record["repositories"] = json!(own);
                record["lineage"] = json!(lineage);
                page.push((1, record));
            }
        }
        "session" => {
            for row in sessions::page(db, only, after).await? {
                page.push((row.seq, in_project(record("session", &row)?, row.project_id)));
            }
        }
        "memory" => {
            for row in memories::page(db, only, after).await? {
                let mut record = memory_record(row.memory.kind.as_str(), &row.memory)?;
                if replicas::is_travelling(db, &row.memory).await? {
                    let replica = replicas::of(db, &row).await?.replica;
                    record["lineage"] = json!(replica.lineage);
                    record["lineage"]["state"] = state_of(&row.memory).into();
                    if let rivals @ [_, ..] = &replica.rivals()[..] {
                        record["rivals"] = json!(rivals);
                    }
                }
                page.push((row.seq, in_project(record, row.project_id)));
            }
        }
        "revision" => {
            for (seq, revision) in memories::revision_page(db, only, after).await? {
                let mut record = memory_record("revision", &revision)?;
                record["inLineage"] = true.into();
                page.push((seq, record));
            }
        }
        "removal" => {
            for (place, removed) in (after + 1..).zip(replicas::removals(db, only, after).await?) {
                let record = json!({"kind": "removal", "digest": removed.digest, "lineage": removed.replica.lineage});
                page.push((place, record));
            }
        }
        "event" => {
            for mut row in events::page(db, only, after).await? {
                (row.event.project, row.event.process) = (None, None);
                let mut record = record("event", row.event)?;
                record["processed"] = true.into();
                page.push((row.seq, in_project(record, row.project_id)));
            }
        }
        "injection" => {
            for (seq, session_id, at, receipt) in injections::receipts(db, only, after).await? {
                let injection = InjectionRecord { session_id, at, receipt: receipt.0 };
                page.push((seq, record("injection", injection)?));
            }
        }
        "instructions" if after == 0 => {
            for Kept { path, project_id, created } in instructions::all(db).await? {
                if only.is_none_or(|id| id == project_id) {
                    let file = InstructionsRecord { path, made_by_us: created };
                    page.push((1, in_project(record("instructions", file)?, Some(project_id))));
                }
            }
        }
        "shared" => {
            for link in team::link_page(db, only, after).await? {
                let Some(row) = memories::by_seq(db, link.memory).await? else { continue };
                let wording = markdown::wording(&row.memory);
                let shared = SharedRecord { id: row.memory.id, wording, link };
                page.push((row.seq, in_project(record("shared", shared)?, row.project_id)));
            }
        }
        "agent" => {
            let mut after = after;
            while page.is_empty() {
                let rows = agents::page(db, after).await?;
                let Some(last) = rows.last() else { break };
                after = last.session.seq;
                for agent in rows.into_iter().filter(|agent| !agent.meta.is_empty()) {
                    let session = agent.session;
                    if only.is_none_or(|id| session.project_id.as_deref() == Some(id)) {
                        let record = json!({
                            "kind": "agent", "id": session.id, "startedAt": agent.registered_at,
                            "lastActivityAt": agent.meta_at, "meta": agent.meta,
                        });
                        page.push((session.seq, in_project(record, session.project_id)));
                    }
                }
            }
        }
        _ => {}
    }
    Ok(page)
}

fn record(kind: &str, fields: impl Serialize) -> Result<Value> {
    let mut record = serde_json::to_value(fields)?;
    if let Value::Object(fields) = &mut record {
        fields.shift_insert(0, "kind".to_owned(), kind.into());
    }
    Ok(record)
}

fn memory_record(kind: &str, memory: &Memory) -> Result<Value> {
    let mut record = record(kind, memory)?;
    record["created"] = time::rfc3339(memory.created).into();
    record["updated"] = time::rfc3339(memory.updated).into();
    Ok(record)
}
