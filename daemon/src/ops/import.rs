//! Reads the records that `export` writes, and shorter ones written by hand or by scripts.

pub(super) mod extras;
mod foreign;
mod memory;
mod project;

use std::collections::HashSet;
use std::iter::Enumerate;
use std::time::Instant;
use std::vec;

use ctxmgr_core::api::*;
use ctxmgr_core::event::Event;
use ctxmgr_core::{Error, text};
use serde_json::{Map, Value};

use super::{Scope, scope};
use crate::app::App;
use crate::continuity::Derive;
use crate::fault::Result;
use crate::forget::{Class, Subject};
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, Reach, Stale, Tx, memories, projects, queue};
use crate::{identity, ingest};
use extras::Fate;
use memory::read_times;

type Record = Map<String, Value>;

/// In the caller's transaction, as a rehearsal needs.
pub async fn records(scope: &Scope<'_>, tx: &mut Tx, op: Import) -> Result<ImportReport> {
    let mut run = Run::new(op);
    if run.is_rehearsal {
        tx.begin_rehearsal()?;
    }
    while run.take_next(scope, tx).await? {}
    if run.is_rehearsal {
        tx.end_rehearsal()?;
    }
    Ok(run.report)
}

/// Commits whenever a hook waits. Importing is repeatable, so a crash halfway does no harm.
pub async fn between_hooks(app: &App, call: &Call, op: Import) -> Result<ImportReport> {
    let (mut run, mut stale) = (Run::new(op), Stale::default());
    loop {
        let mut tx = app.store.begin_in_background().await?;
        let began = Instant::now();
        let scope = Scope::of(app, &mut tx, call)?;
        while run.take_next(&scope, &mut tx).await? && !app.store.precedence.ends_turn(began) {}
        stale.everything |= std::mem::take(&mut tx.stale.everything);
        stale.projects.extend(tx.stale.projects.drain());
        if run.records.len() == 0 {
            // The cached contexts are written once, at the end.
            (tx.stale.everything, tx.stale.projects) = (stale.everything, stale.projects);
            queue::claim_call(&mut tx, &call.id)?;
            return app.commit(tx).await.map(|()| run.report);
        }
        app.commit(tx).await?;
    }
}

struct Run {
    records: Enumerate<vec::IntoIter<Value>>,
    /// The ids of the projects among them.
    siblings: HashSet<String>,
    is_rehearsal: bool,
    report: ImportReport,
}

impl Run {
    fn new(op: Import) -> Self {
        let own_projects = op.records.iter().filter(|record| record["kind"] == "project");
        let siblings =
            own_projects.filter_map(|record| Some(record["id"].as_str()?.into())).collect();
        let records = op.records.into_iter().enumerate();
        Self { records, siblings, is_rehearsal: op.dry_run, report: ImportReport::default() }
    }

    /// False if none was left.
    async fn take_next(&mut self, scope: &Scope<'_>, tx: &mut Tx) -> Result<bool> {
        let Some((index, value)) = self.records.next() else { return Ok(false) };
        tx.begin_step()?;
        let outcome = match is_forgotten(scope, tx, &value)? {
            true => Ok(Fate::Forgotten),
            false => record(scope, tx, value, &self.siblings, self.is_rehearsal).await,
        };
        let report = &mut self.report;
        match tx.end_step(outcome)? {
            Ok(Fate::Stored(Outcome::Created)) => report.imported += 1,
            Ok(Fate::Stored(Outcome::Updated | Outcome::Superseded)) => report.merged += 1,
            Ok(Fate::Stored(Outcome::Unchanged)) => report.unchanged += 1,
            Ok(Fate::Forgotten) => report.forgotten += 1,
            Ok(Fate::Skipped(reason)) => ingest::past::skip(&mut report.skipped, reason, 1),
            Err(error) => report.rejected.push(Rejected { index, reason: error.message }),
        }
        Ok(true)
    }
}

/// Asked before anything is created for the record. One that cannot be read is refused later.
fn is_forgotten(scope: &Scope<'_>, db: &mut Db, value: &Value) -> Result<bool> {
    let tombstones = &scope.app.tombstones;
    let Some(mut record) = value.as_object().filter(|_| tombstones.reach(0)).cloned() else {
        return Ok(false);
    };
    record.retain(|_, value| !value.is_null());
    let text = |key: &str| value[key].as_str().unwrap_or_default();
    let kind = text("kind").trim().to_lowercase();
    let project_id = text(if kind == "project" { "id" } else { "projectId" });
    if tombstones.took_project(project_id) || tombstones.took_place(project_id, 0) {
        return Ok(true);
    }
    let mut project = projects::by_any_id(db, text("projectId"))?;
    if project.is_none() {
        project = scope::by_id_or_name(db, text("project"))?;
    }
    let project = project.map(|project| project.id);
    let covered = |subject: Subject| tombstones.cover(&subject);
    Ok(match kind.as_str() {
        "project" | "old-agent" | "hook-line" | "injection" | "instructions" | "agent"
        | "shared" => false,
        "session" => parse(record)
            .is_ok_and(|row| covered(Subject::session(&SessionRow { project_id: project, ..row }))),
        "event" => {
            parse(record).is_ok_and(|event| covered(Subject::event(project.as_deref(), &event)))
        }
        _ => {
            let dated = record.contains_key("created") || record.contains_key("updated");
            let mut project = project;
            if kind == "revision" {
                record.remove("kind");
                project = memories::by_id(db, &Reach::Everything, text("id"))?
                    .and_then(|row| row.project_id);
            }
            let memory = read_times(&mut record, 0).and_then(|()| parse::<Memory>(record));
            memory.is_ok_and(|memory| {
                let subject = Subject::memory(project.as_deref(), &memory);
                // Without a date it is known by its id or words, and is of no age.
                covered(if dated {
                    subject
                } else {
                    Subject { class: Class::Knowledge, ..subject }
                })
            })
        }
    })
}

fn invalid(message: impl Into<String>) -> Error {
    Error::invalid(message, "Correct that line and import the file again.")
}

fn parse<T: serde::de::DeserializeOwned>(record: Record) -> Result<T> {
    Ok(from_json(&Value::Object(record))?)
}

async fn record(
    scope: &Scope<'_>,
    tx: &mut Tx,
    value: Value,
    siblings: &HashSet<String>,
    dry_run: bool,
) -> Result<Fate> {
    let Value::Object(mut record) = value else { return Err(invalid("not a JSON object").into()) };
    record.retain(|_, value| !value.is_null());
    let is_foreign = record.shift_remove("foreign").is_some();
    if is_foreign && let Some(fate) = foreign::prepare(scope, tx, &mut record).await? {
        return Ok(fate);
    }
    let kind =
        record.get("kind").and_then(Value::as_str).ok_or_else(|| invalid("`kind` is missing"))?;
    let outcome = match kind.trim().to_lowercase().as_str() {
        "injection" => return extras::injection(scope, tx, parse(record)?, dry_run),
        "instructions" => {
            let project = owner(tx, &record).await?;
            return extras::instructions_file(tx, project, parse(record)?);
        }
        "agent" => return foreign::agent(scope, tx, &record).await,
        "shared" => return extras::shared(tx, parse(record)?, dry_run),
        "project" => {
            // Without an id, the records after it can refer to it by its name only.
            if !is_foreign && record.contains_key("id") {
                project::identify(tx, &mut record, siblings).await?;
            }
            project::store(scope, tx, parse(record)?)
        }
        "session" => session(tx, record).await,
        "revision" => memory::revision(tx, record, dry_run),
        "event" => event(scope, tx, record).await,
        _ => memory::store(scope, tx, record).await,
    };
    outcome.map(Fate::Stored)
}

/// The id of a record's project, which is created if its name is unknown.
async fn owner(tx: &mut Tx, record: &Record) -> Result<Option<String>> {
    if let Some(id) = record.get("projectId").and_then(Value::as_str)
        && let Some(project) = projects::by_any_id(tx, id)?
    {
        return Ok(Some(project.id));
    }
    let Some(name) = record.get("project") else { return Ok(None) };
    let name = name.as_str().ok_or_else(|| invalid("`project` is not text"))?;
    if let Some(project) = scope::by_id_or_name(tx, name)? {
        return Ok(Some(project.id));
    }
    let path = std::path::Path::new(name);
    if path.is_absolute() {
        return identity::locate(tx, path).await?.settle(tx).await;
    }
    check_project_name("project", name)?;
    let project = identity::new_project(text::one_line(name, usize::MAX));
    projects::save(tx, &project)?;
    Ok(Some(project.id))
}

async fn session(tx: &mut Tx, record: Record) -> Result<Outcome> {
    let project_id = owner(tx, &record).await?;
    // The label comes back with the prompt that it copies, unless that has been forgotten.
    let mut session = SessionRow { project_id, label: String::new(), ..parse(record)? };
    session.snapshot_at = session.last_activity_at;
    check_name("id", &session.id)?;
    if sessions::get(tx, &session.id)?.is_some() {
        return Ok(Outcome::Unchanged);
    }
    sessions::save(tx, &mut session)?;
    if let Some(earlier) = &session.continues {
        sessions::note_takeover(tx, &session.id, earlier)?;
    }
    sessions::mark_done(tx, &session.id, session.done_at)?;
    if let Some(at) = session.uncaptured_until {
        sessions::note_uncaptured(tx, &session.id, at)?;
    }
    Ok(Outcome::Created)
}

async fn event(scope: &Scope<'_>, tx: &mut Tx, mut record: Record) -> Result<Outcome> {
    let project = owner(tx, &record).await?;
    record.remove("project");
    let depth = if record.get("processed") == Some(&Value::Bool(true)) {
        Derive::TimelineOnly
    } else {
        Derive::Everything
    };
    let event = scope.app.settings().redactor.apply(Event { project, ..parse(record)? });
    let stored = ingest::event(scope.app, tx, &event, depth).await?;
    Ok(if stored.is_some_and(|stored| stored.is_kept) {
        Outcome::Created
    } else {
        Outcome::Unchanged
    })
}
