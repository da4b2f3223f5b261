//! Handles what is particular to other tools' records. They have no revisions, so a repeat is
//! harder to tell, and their ids and projects may collide with ours.

use std::collections::HashSet;
use std::path::Path;

use ctxmgr_core::api::{Memory, Outcome, Work, check_name, from_json};
use ctxmgr_core::hosts::payload::Payload;
use ctxmgr_core::queue::Entry;
use ctxmgr_core::{Error, ids, text};
use serde_json::{Map, Value, json};

use super::extras::RecordOutcome;
use super::{Fields, owner, parse};
use crate::error::Result;
use crate::features::tasks::work;
use crate::features::{identity, staleness};
use crate::ingest::{self, Source, legacy};
use crate::ops::{Scope, replay};
use crate::policy::Descriptor;
use crate::store::agents::{self, AgentRow, Phase};
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, Tx, Visibility, memories, projects, queue};

const EXCLUDED: &str = "captures from excluded projects or paths";
const UNCHANGED: Option<RecordOutcome> = Some(RecordOutcome::Stored(Outcome::Unchanged));

fn string<'a>(record: &'a Fields, key: &str) -> &'a str {
    record.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// Returns the outcome of a record that is dealt with here. Otherwise it adjusts the record for the
/// ordinary import, and returns `None`.
pub async fn prepare(
    scope: &Scope<'_>,
    tx: &mut Tx,
    record: &mut Fields,
) -> Result<Option<RecordOutcome>> {
    let kind = string(record, "kind").to_owned();
    if kind == "project" {
        return super::project::identify(tx, record, &HashSet::new()).await.map(|()| None);
    }
    let project = owner(tx, record).await?;
    let is_capture = matches!(&*kind, "observation" | "snapshot" | "event" | "old-agent");
    if is_capture && is_excluded(scope, tx, project.as_deref(), record).await? {
        return Ok(Some(RecordOutcome::Skipped(EXCLUDED)));
    }
    match &*kind {
        "session" => bind(tx, string(record, "id"), project).await,
        "old-agent" => agent(scope, tx, record).await.map(Some),
        "hook-line" => hook_line(scope, tx, record).await.map(Some),
        "event" => Ok(None),
        _ if is_capture => memory(tx, project, record).await,
        _ => {
            let outcome = memory(tx, project.clone(), record).await?;
            if outcome.is_none() {
                tie(scope, tx, project.as_deref(), record).await?;
            }
            Ok(outcome)
        }
    }
}

async fn is_excluded(
    scope: &Scope<'_>,
    db: &mut Db,
    project: Option<&str>,
    record: &Fields,
) -> Result<bool> {
    let gate = scope.services.gate();
    let project = projects::by_id(db, project).await?;
    let roots = project.iter().flat_map(|project| &project.root_paths).map(String::as_str);
    let root = Path::new(roots.clone().next().unwrap_or("/"));
    let files = record.get("files").and_then(Value::as_array).into_iter().flatten();
    let folders = ["cwd", "workdir"].map(|key| string(record, key));
    let paths = roots.take(1).chain(folders).chain(files.filter_map(Value::as_str));
    Ok(paths.filter(|path| !path.is_empty()).any(|path| gate.excludes_path(&root.join(path)))
        || project
            .as_ref()
            .is_some_and(|project| gate.excludes_project(&project.id, &project.name)))
}

/// Binds a session that has no project. The old scripts' queue may have reported the session, but
/// not its binding.
async fn bind(tx: &mut Tx, id: &str, project: Option<String>) -> Result<Option<RecordOutcome>> {
    let waiting = sessions::get(tx, id).await?.filter(|session| session.project_id.is_none());
    let (Some(mut session), Some(project)) = (waiting, project) else { return Ok(None) };
    if session.dismissed_at.is_some() {
        return Ok(UNCHANGED);
    }
    identity::bind(tx, &mut session, &project).await?;
    Ok(Some(RecordOutcome::Stored(Outcome::Updated)))
}

/// Gives a memory another id if its own is in use in another project, and recognises a repeat.
async fn memory(
    tx: &mut Tx,
    project: Option<String>,
    record: &mut Fields,
) -> Result<Option<RecordOutcome>> {
    let work = record.get("details").and_then(|details| from_json::<Work>(&details["work"]).ok());
    if let Some(work) = work.filter(|_| string(record, "kind") == "snapshot") {
        record.insert("title".into(), text::one_line(&work.working_on, 120).into());
        record.insert("content".into(), work::lines(&work).join("\n").into());
    }
    let mut old = memories::by_id(tx, &Visibility::Everything, string(record, "id")).await?;
    if let Some(project) =
        project.filter(|own| old.as_ref().is_some_and(|old| old.project_id.as_ref() != Some(own)))
    {
        let id = ids::digest(format!("{project}\n{}", string(record, "id")))[..12].to_owned();
        old = memories::by_id(tx, &Visibility::Everything, &id).await?;
        record.insert("id".into(), id.into());
    }
    let Some(old) = old else { return Ok(None) };
    let is_its_text = |memory: &Memory| {
        let memory = json!({
            "title": memory.title, "content": memory.content, "tags": memory.tags,
            "category": memory.category, "folder": memory.folder,
        });
        record.iter().all(|(key, given)| memory.get(key).is_none_or(|own| own == given))
    };
    let stated = ["updated", "created"].iter().find_map(|key| record.get(*key)?.as_i64());
    // An earlier text comes back if the source went back to it, and nobody has edited it here.
    let is_unedited =
        old.memory.origin == record.get("origin").and_then(Value::as_str).unwrap_or("import");
    let is_repeat = match is_its_text(&old.memory) {
        true => stated.is_none_or(|stated| stated <= old.memory.updated),
        false if is_unedited && stated > Some(old.memory.updated) => false,
        false => memories::revisions(tx, old.seq).await?.iter().any(is_its_text),
    };
    Ok(if is_repeat { UNCHANGED } else { None })
}

/// Ties a memory to its files as they are now, since the other tool kept no comparable hashes.
async fn tie(
    scope: &Scope<'_>,
    db: &mut Db,
    project: Option<&str>,
    record: &mut Fields,
) -> Result<()> {
    let roots = projects::by_id(db, project).await?.map(|project| project.root_paths);
    let root = roots.iter().flatten().map(Path::new).find(|root| root.is_dir());
    // One that cannot be read is refused later.
    if let (Some(root), Ok(mut memory)) = (root, parse::<Memory>(record.clone())) {
        staleness::tie_captured(&scope.services.gate(), root, &mut memory);
        if !memory.ties.is_empty() {
            record.insert("ties".into(), json!(memory.ties));
        }
    }
    Ok(())
}

/// Imports an entry of the old registry or of an export, as an agent that has stopped. Fails if it
/// is malformed or has been forgotten.
pub async fn agent(scope: &Scope<'_>, tx: &mut Tx, record: &Fields) -> Result<RecordOutcome> {
    let mut given: SessionRow = parse(record.clone())?;
    check_name("id", &given.id)?;
    if Path::new(&given.cwd).is_absolute() {
        given.project_id = identity::locate(tx, Path::new(&given.cwd)).await?.project_id;
    }
    let known = sessions::get(tx, &given.id).await?;
    let meta = record.get("meta").and_then(Value::as_object).cloned().unwrap_or_default();
    let (at, whole) = (given.last_activity_at, json!(meta).to_string());
    let session = known.as_ref().unwrap_or(&given);
    scope.services.gate().check(&Descriptor { at, texts: vec![&whole], ..session.descriptor() })?;
    let old = agents::get(tx, &given.id).await?;
    let is_new = old.is_none();
    let mut agent = match (old, known) {
        (Some(old), _) if old.meta_at >= at => {
            return Ok(RecordOutcome::Stored(Outcome::Unchanged));
        }
        (Some(old), _) => old,
        (None, Some(session)) => AgentRow::new(&session, given.started_at),
        (None, None) => {
            given.snapshot_at = at;
            sessions::save(tx, &mut given).await?;
            AgentRow::new(&given, given.started_at)
        }
    };
    for (key, value) in meta {
        // The old tool allowed anything under the keys that mean something here.
        if agent.merge(Map::from_iter([(key.clone(), value.clone())]), None).is_err() {
            agent.merge(Map::from_iter([(format!("old-{key}"), value)]), None)?;
        }
    }
    // Its pane may be anybody's by now.
    agent.declared_terminal.take_if(|_| is_new);
    agent.meta_at = at;
    if is_new || !agent.is_live() {
        agent.enter(Phase::Stopped);
    }
    agents::save(tx, &agent).await?;
    Ok(RecordOutcome::Stored(if is_new { Outcome::Created } else { Outcome::Updated }))
}

/// Imports a line of the old tool's queue, which it held for a session without a project.
async fn hook_line(scope: &Scope<'_>, tx: &mut Tx, record: &Fields) -> Result<RecordOutcome> {
    let id = string(record, "id").to_owned();
    let entry = legacy::parse(&Payload(record.clone()), id);
    let redactor = &scope.services.settings().redactor;
    let is_new = match entry.map_err(|reason| Error::invalid(reason, "Correct that record."))? {
        Entry::Event(event) => {
            match ingest::event(scope.services, tx, Source::HeldCapture, &redactor.apply(event))
                .await?
            {
                ingest::Outcome::Refused(_) => {
                    return Ok(RecordOutcome::Skipped(
                        "held captures that are dismissed, excluded or forgotten",
                    ));
                }
                outcome => outcome != ingest::Outcome::Duplicate,
            }
        }
        Entry::Call(call) if !queue::has_call(tx, &call.id).await? => {
            Box::pin(replay(scope.ops, tx, &redactor.apply(call))).await?;
            true
        }
        _ => false,
    };
    Ok(RecordOutcome::Stored(if is_new { Outcome::Created } else { Outcome::Unchanged }))
}
