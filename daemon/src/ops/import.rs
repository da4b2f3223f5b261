//! Reads the records that `export` writes, and shorter ones written by hand or by scripts.

use std::collections::HashSet;
use std::iter::Enumerate;
use std::vec;

use ctxmgr_core::api::*;
use ctxmgr_core::event::Event;
use ctxmgr_core::{Error, ids, markdown, text, time};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::import_extras::{self, Fate};
use super::{Scope, import_foreign, import_project, save, scope};
use crate::app::App;
use crate::continuity::Derive;
use crate::fault::Result;
use crate::forget::{Class, Subject};
use crate::store::projects::{self, Checkout, ProjectRow};
use crate::store::sessions::{self, SessionRow};
use crate::store::turns::{self, Seen};
use crate::store::{Db, Reach, Stale, Tx, memories, queue};
use crate::{identity, ingest};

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
        let scope = Scope::of(app, &mut tx, call)?;
        while run.take_next(&scope, &mut tx).await? && !app.store.precedence.has_hook() {}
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

pub(super) fn parse<T: serde::de::DeserializeOwned>(record: Record) -> Result<T> {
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
    if is_foreign && let Some(fate) = import_foreign::prepare(scope, tx, &mut record).await? {
        return Ok(fate);
    }
    let kind =
        record.get("kind").and_then(Value::as_str).ok_or_else(|| invalid("`kind` is missing"))?;
    let outcome = match kind.trim().to_lowercase().as_str() {
        "injection" => return import_extras::injection(scope, tx, parse(record)?, dry_run),
        "instructions" => {
            let project = owner(tx, &record).await?;
            return import_extras::instructions_file(tx, project, parse(record)?);
        }
        "agent" => return import_foreign::agent(scope, tx, &record).await,
        "shared" => return import_extras::shared(tx, parse(record)?, dry_run),
        "project" => {
            // Without an id, the records after it can refer to it by its name only.
            if !is_foreign && record.contains_key("id") {
                import_project::identify(tx, &mut record, siblings).await?;
            }
            project(scope, tx, parse(record)?)
        }
        "session" => session(tx, record).await,
        "revision" => revision(tx, record, dry_run),
        "event" => event(scope, tx, record).await,
        _ => memory(scope, tx, record).await,
    };
    outcome.map(Fate::Stored)
}

/// The id of a record's project, which is created if its name is unknown.
pub(super) async fn owner(tx: &mut Tx, record: &Record) -> Result<Option<String>> {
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProjectRecord {
    #[serde(flatten)]
    project: Project,
    #[serde(default)]
    auto_named: bool,
    #[serde(default)]
    repositories: Vec<Checkout>,
}

fn project(scope: &Scope<'_>, tx: &mut Tx, record: ProjectRecord) -> Result<Outcome> {
    let ProjectRecord {
        project: Project { id, name, root_paths, profile },
        auto_named,
        repositories,
    } = record;
    check_project_name("name", &name)?;
    let existing = match projects::by_id(tx, Some(&id))? {
        None => projects::by_name(tx, &name)?,
        found => found,
    };
    let mut profile = profile;
    scope.app.tombstones.clear_profile(existing.as_ref().map_or(&id, |old| &old.id), &mut profile);
    let (row, outcome) = match existing {
        None => {
            let id = if id.is_empty() { ids::short() } else { id };
            (ProjectRow { id, name, auto_named, root_paths, profile }, Outcome::Created)
        }
        Some(old) => {
            let mut row =
                ProjectRow { profile: fill_defaults(&old.profile, &profile)?, ..old.clone() };
            row.root_paths
                .extend(root_paths.into_iter().filter(|root| !old.root_paths.contains(root)));
            let same = row.profile == old.profile && row.root_paths == old.root_paths;
            (row, if same { Outcome::Unchanged } else { Outcome::Updated })
        }
    };
    projects::save(tx, &row)?;
    let known = projects::checkouts(tx)?;
    for checkout in repositories {
        if !known
            .iter()
            .any(|old| old.common_dir == checkout.common_dir && old.worktree == checkout.worktree)
        {
            projects::save_checkout(tx, &Checkout { project_id: row.id.clone(), ..checkout })?;
        }
    }
    Ok(outcome)
}

/// What was set here stays; the import supplies the rest.
fn fill_defaults(here: &Profile, imported: &Profile) -> Result<Profile> {
    let (mut merged, imported, defaults) =
        (json!(here), json!(imported), json!(Profile::default()));
    for (key, value) in merged.as_object_mut().into_iter().flatten() {
        if *value == defaults[key] {
            *value = imported[key].clone();
        }
    }
    let mut merged: Profile = from_json(&merged)?;
    // These are left out of the JSON while they are empty.
    let Profile { folders, former_ids, kept, .. } = from_json(&imported)?;
    for (own, more) in [(&mut merged.folders, folders), (&mut merged.former_ids, former_ids)] {
        let new: Vec<String> = more.into_iter().filter(|item| !own.contains(item)).collect();
        own.extend(new);
    }
    merged.kept.extend(kept);
    Ok(merged)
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

/// Turns `created` and `updated` into milliseconds; each stands in for the other.
fn read_times(record: &mut Record, otherwise: i64) -> Result<()> {
    let read = |field: &str| {
        let parse = |value: &Value| value.as_i64().or_else(|| time::parse_rfc3339(value.as_str()?));
        let fault =
            || invalid(format!("`{field}` is not an RFC 3339 time such as 2026-03-01T09:00:00Z"));
        record.get(field).map(|value| parse(value).ok_or_else(fault)).transpose()
    };
    let (created, updated) = (read("created")?, read("updated")?);
    record.insert("created".into(), created.or(updated).unwrap_or(otherwise).into());
    record.insert("updated".into(), updated.or(created).unwrap_or(otherwise).into());
    Ok(())
}

async fn memory(scope: &Scope<'_>, tx: &mut Tx, mut record: Record) -> Result<Outcome> {
    let project = owner(tx, &record).await?;
    if project.is_none() && !record.contains_key("sessionId") {
        return Err(invalid("`project` is missing").into());
    }
    if let Some(missing) =
        ["title", "content"].into_iter().find(|field| !record.contains_key(*field))
    {
        return Err(invalid(format!("`{missing}` is missing")).into());
    }
    read_times(&mut record, scope.at)?;
    let mut memory: Memory = parse(record.clone())?;
    if memory.title.trim().is_empty() {
        require("content", &memory.content)?;
    } else {
        check_title("title", &memory.title)?;
    }
    check_memory_size(&memory)?;
    let old = match memory.id.as_str() {
        "" if memory.title.trim().is_empty() => None,
        "" => memories::namesake(tx, project.as_deref(), &memory)?,
        id => {
            check_name("id", id)?;
            memories::by_id(tx, &Reach::Everything, id)?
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
        memories::insert(tx, project.as_deref(), &memory)?;
        if let (Kind::Observation, Some(session_id), Some(prompt)) =
            (memory.kind, &memory.session_id, memory.detail::<String>("prompt"))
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
            )?;
        }
        return Ok(Outcome::Created);
    };
    if old.project_id != project {
        return Err(invalid(format!("the id `{}` is in use in another project", memory.id)).into());
    }
    let is_exported = record.contains_key("revision");
    // Fields that the record leaves out stay as they are.
    let mut merged: Record = from_json(&json!(old.memory))?;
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
    if is_late && memories::revisions(tx, old.seq)?.iter().any(is_its_text) {
        return Ok(Outcome::Unchanged);
    }
    save::revise(tx, &old, memory)
}

fn revision(tx: &mut Tx, mut record: Record, dry_run: bool) -> Result<Outcome> {
    record.remove("kind");
    read_times(&mut record, 0)?;
    let revision: Memory = parse(record)?;
    check_memory_size(&revision)?;
    let current = memories::by_id(tx, &Reach::Everything, &revision.id)?;
    // A dry run has not kept the memories of its earlier batches.
    if dry_run && current.is_none() {
        return Ok(Outcome::Created);
    }
    let current =
        current.ok_or_else(|| invalid(format!("there is no memory `{}`", revision.id)))?;
    let revision = Memory { kind: current.memory.kind, ..revision };
    let is_new = revision.revision < current.memory.revision
        && memories::keep_revision(tx, current.seq, &revision)?;
    Ok(if is_new { Outcome::Created } else { Outcome::Unchanged })
}
