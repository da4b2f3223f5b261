//! Reads the records that `export` writes, and shorter ones written by hand or by scripts.

pub(super) mod extras;
mod foreign;
mod history;
mod memory;
mod project;

use std::collections::HashSet;
use std::path::Path;

use ctxmgr_core::api::*;
use ctxmgr_core::event::Event;
use ctxmgr_core::{Error, text};
use serde_json::{Map, Value};

use super::{Operations, Scope, scope};
use crate::error::Result;
use crate::features::{identity, merging};
use crate::ingest::{self, Source};
use crate::policy::{Dating, Refusal};
use crate::store::sessions::{self, SessionRow};
use crate::store::{Tx, projects};
use extras::RecordOutcome;

type Fields = Map<String, Value>;

/// Imports records, and commits whenever a hook waits. Importing is repeatable, so a crash halfway
/// does no harm. A dry run is one transaction that is never committed.
pub async fn records(ops: &Operations, call: &Call, op: Import) -> Result<ImportReport> {
    let own_projects = op.records.iter().filter(|record| record["kind"] == "project");
    let siblings = own_projects.filter_map(|record| Some(record["id"].as_str()?.into())).collect();
    let (store, mut report) = (&ops.services.store, ImportReport::default());
    let mut tx = store.begin_in_background().await?;
    let mut scope = Scope::of(ops, &mut tx, call).await?;
    scope.dating = Dating::Own;
    for (index, value) in op.records.into_iter().enumerate() {
        if !op.dry_run {
            tx = store.yield_to_hooks(tx).await?;
        }
        // A record that is refused leaves nothing behind, not even a project that was made for it.
        tx.begin_step().await?;
        let outcome = record(&scope, &mut tx, value, &siblings, op.dry_run).await;
        match tx.end_step(outcome).await? {
            Ok(RecordOutcome::Stored(Outcome::Created)) => report.imported += 1,
            Ok(RecordOutcome::Stored(Outcome::Updated | Outcome::Superseded)) => report.merged += 1,
            Ok(RecordOutcome::Stored(Outcome::Unchanged)) => report.unchanged += 1,
            Ok(RecordOutcome::Skipped(reason)) => skip(&mut report, reason),
            Err(error) if error.is_forgotten() => report.forgotten += 1,
            Err(error) => report.rejected.push(Rejected { index, reason: error.0.message }),
        }
    }
    if !op.dry_run {
        merging::finish(&mut tx).await?;
        store.commit(tx).await?;
    }
    Ok(report)
}

/// Counts a record or event that was left out for a reason.
pub fn skip(report: &mut ImportReport, reason: &str) {
    *report.skipped.entry(reason.to_owned()).or_default() += 1;
}

fn invalid(message: impl Into<String>) -> Error {
    Error::invalid(message, "Correct that line and import the file again.")
}

fn parse<T: serde::de::DeserializeOwned>(record: Fields) -> Result<T> {
    Ok(from_json(&Value::Object(record))?)
}

async fn record(
    scope: &Scope<'_>,
    tx: &mut Tx,
    value: Value,
    siblings: &HashSet<String>,
    dry_run: bool,
) -> Result<RecordOutcome> {
    let Value::Object(mut record) = value else { return Err(invalid("not a JSON object").into()) };
    record.retain(|_, value| !value.is_null());
    let is_project = record
        .get("kind")
        .and_then(Value::as_str)
        .is_some_and(|kind| kind.trim().eq_ignore_ascii_case("project"));
    if let Some(Value::String(id)) = record.get(if is_project { "id" } else { "projectId" }) {
        scope.services.gate().check_project(id, 0)?;
    }
    let is_foreign = record.shift_remove("foreign").is_some();
    if is_foreign && let Some(outcome) = foreign::prepare(scope, tx, &mut record).await? {
        return Ok(outcome);
    }
    let kind =
        record.get("kind").and_then(Value::as_str).ok_or_else(|| invalid("`kind` is missing"))?;
    let outcome = match kind.trim().to_lowercase().as_str() {
        "injection" => return extras::injection(scope, tx, parse(record)?, dry_run).await,
        "instructions" => {
            let project = owner(tx, &record).await?;
            return extras::instructions_file(tx, project, parse(record)?).await;
        }
        "agent" => return foreign::agent(scope, tx, &record).await,
        "shared" => return extras::shared(tx, parse(record)?, dry_run).await,
        "project" => {
            // Without an id, the records after it can refer to it by its name only.
            if !is_foreign && record.contains_key("id") {
                project::identify(tx, &mut record, siblings).await?;
            }
            project::store(scope, tx, parse(record)?).await
        }
        "session" => session(scope, tx, record).await,
        "revision" => return history::revision(scope, tx, record, dry_run).await,
        "removal" => return history::removal(scope, tx, parse(record)?).await,
        "event" => event(scope, tx, record).await,
        _ => return memory::store(scope, tx, record).await,
    };
    outcome.map(RecordOutcome::Stored)
}

/// Returns the id of a record's project, which is created if its name is unknown.
async fn owner(tx: &mut Tx, record: &Fields) -> Result<Option<String>> {
    if let Some(id) = record.get("projectId").and_then(Value::as_str)
        && let Some(project) = projects::by_any_id(tx, id).await?
    {
        return Ok(Some(project.id));
    }
    let Some(name) = record.get("project") else { return Ok(None) };
    let name = name.as_str().ok_or_else(|| invalid("`project` is not text"))?;
    if let Some(project) = scope::by_id_or_name(tx, name).await? {
        return Ok(Some(project.id));
    }
    let path = Path::new(name);
    if path.is_absolute() {
        return identity::locate(tx, path).await?.settle(tx).await;
    }
    check_project_name("project", name)?;
    let project = identity::new_project(text::one_line(name, usize::MAX));
    projects::save(tx, &project).await?;
    Ok(Some(project.id))
}

async fn session(scope: &Scope<'_>, tx: &mut Tx, record: Fields) -> Result<Outcome> {
    let project_id = owner(tx, &record).await?;
    // The label comes back with the prompt that it copies, unless that has been forgotten.
    let mut session = SessionRow { project_id, label: String::new(), ..parse(record)? };
    session.snapshot_at = session.last_activity_at;
    check_name("id", &session.id)?;
    scope.services.gate().check(&session.descriptor())?;
    if sessions::get(tx, &session.id).await?.is_some() {
        return Ok(Outcome::Unchanged);
    }
    sessions::save(tx, &mut session).await?;
    if let Some(earlier) = &session.continues {
        sessions::note_takeover(tx, &session.id, earlier).await?;
    }
    sessions::mark_done(tx, &session.id, session.done_at).await?;
    if let Some(at) = session.uncaptured_until {
        sessions::note_uncaptured(tx, &session.id, at).await?;
    }
    Ok(Outcome::Created)
}

async fn event(scope: &Scope<'_>, tx: &mut Tx, mut record: Fields) -> Result<Outcome> {
    let project = owner(tx, &record).await?;
    record.remove("project");
    let is_processed = record.get("processed") == Some(&Value::Bool(true));
    let source = if is_processed { Source::Export } else { Source::Operation };
    let event = scope.services.settings().redactor.apply(Event { project, ..parse(record)? });
    match ingest::event(scope.services, tx, source, &event).await? {
        ingest::Outcome::Stored | ingest::Outcome::Noted => Ok(Outcome::Created),
        ingest::Outcome::Refused(refusal @ Refusal::Forgotten) => Err(refusal.into()),
        _ => Ok(Outcome::Unchanged),
    }
}
