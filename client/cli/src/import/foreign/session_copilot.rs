//! Imports Session Copilot's `store.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ctxmgr_core::api::{Certainty, EntryType, Work};
use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Result, time};
use serde_json::{Value, json};

use super::fields::{Fields, wording};
use super::{derived_id, destination, json as document, send};
use crate::import::sink::Sink;
use crate::import::summary::Place;

/// The store's path, from a project's folder or the user's.
pub const STORE: &str = ".claude/copilot/store.json";
const ORIGIN: &str = "claude-code";
const LISTS: [&str; 4] = ["decisions", "snapshots", "timeline", "patterns"];

fn file(path: &Path) -> PathBuf {
    if path.is_dir() { path.join("store.json") } else { path.to_owned() }
}

/// Tells whether `path` holds data in this format.
pub fn fits(path: &Path) -> bool {
    let is_store = |top: Fields| top.has(&LISTS) || top.has(&["currentSessionId"]);
    real_path(&file(path)).ends_with(STORE) || document::opening(&file(path)).is_some_and(is_store)
}

/// A record with the fields that all have.
struct Record {
    list: &'static str,
    fields: Fields,
    session: String,
    at: i64,
}

/// Reads the data at `path` into `sink`.
pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    let file = file(path);
    let place = Place::file(&file);
    let Some(mut store) = Fields::of(document::read(&file, sink)?, place.clone()) else {
        sink.reject(place, "not a JSON object".to_owned());
        return Ok(());
    };
    let stated = store.line("projectPath");
    let project = project(&file, stated.as_deref(), sink)?;
    let roots = Vec::from_iter(stated);
    let current = store.line("currentSessionId");

    let mut spans: BTreeMap<String, Vec<i64>> = BTreeMap::new();
    for mut session in store.records("sessions", sink) {
        let times = [session.time("startedAt"), session.time("endedAt")];
        spans.insert(session.line("id").unwrap_or_default(), times.into_iter().flatten().collect());
        session.drop_rest(sink);
    }
    let modified = file.metadata().and_then(|file| file.modified()).map_or(0, time::millis);
    let unnamed = format!("copilot-{}", derived_id(&[&project.to_string()]));
    let mut entries = Vec::new();
    for list in LISTS {
        for mut fields in store.records(list, sink) {
            let session = fields.line("sessionId").or(current.clone()).unwrap_or(unnamed.clone());
            let times = spans.entry(session.clone()).or_default();
            let stated = fields.time("timestamp").or_else(|| fields.time("detectedAt"));
            let at = stated.or(times.first().copied()).unwrap_or(modified);
            times.push(at);
            entries.push(Record { list, fields, session, at });
        }
    }
    store.take("version");
    store.drop_rest(sink);

    for (id, times) in spans {
        let (first, last) = (times.iter().min(), times.iter().max().unwrap_or(&modified));
        let session = json!({
            "kind": "session", "id": id, "origin": ORIGIN, "cwd": roots.first(),
            "startedAt": first.unwrap_or(last), "lastActivityAt": last, "endedAt": last,
        });
        send(sink, &place, [session, project.clone()])?;
    }
    for Record { list, mut fields, session, at } in entries {
        let id = fields.line("id");
        let [own, more] = match list {
            "decisions" => decision(&mut fields, &roots, sink),
            "snapshots" => snapshot(&mut fields, &roots, sink),
            _ => event(&mut fields, list == "patterns", &roots, sink),
        };
        let id = id.unwrap_or_else(|| {
            derived_id(&[&session, &at.to_string(), &own.to_string(), &more.to_string()])
        });
        let time = if own["kind"] == "event" { json!({"at": at}) } else { json!({"created": at}) };
        let common = json!({"id": id, "sessionId": session, "origin": ORIGIN});
        send(sink, &fields.place, [common, time, own, more, project.clone()])?;
    }
    Ok(())
}

/// A project's own store belongs to the folder it is in, wherever that was when it was written.
fn project(file: &Path, stated: Option<&str>, sink: &mut Sink) -> Result<Value> {
    let real = real_path(file);
    let around = real.ancestors().nth(3).filter(|_| real.ends_with(STORE));
    let around = around.and_then(Path::to_str).filter(|root| destination::is_here(root));
    match (destination::chosen(sink), around.or(stated)) {
        (Some(chosen), _) => Ok(chosen),
        (None, Some(root)) => destination::at(root, sink, &Place::file(file)),
        (None, None) => Ok(destination::around(file, sink)),
    }
}

fn decision(fields: &mut Fields, roots: &[String], sink: &mut Sink) -> [Value; 2] {
    let mut record = wording(fields.text("what"), fields.text("why"));
    record["kind"] = "decision".into();
    record["tags"] = fields.tags("tags").into();
    record["files"] = fields.paths("files", roots).into();
    let rejected = [fields.list("alternativesRejected"), fields.list("alternatives")].concat();
    let certainty = fields.parsed("confidence", |word| word.parse::<Certainty>().ok());
    let details = json!({"alternativesRejected": rejected, "certainty": certainty});
    [record, fields.details(details, sink)]
}

fn snapshot(fields: &mut Fields, roots: &[String], sink: &mut Sink) -> [Value; 2] {
    let work = Work {
        working_on: fields.text("workingOn").unwrap_or_default(),
        done: fields.list("done"),
        next_steps: fields.list("nextSteps"),
        blockers: fields.list("blockers"),
        key_files: fields.paths("keyFiles", roots),
        notes: fields.text("notes").unwrap_or_default(),
        ..Work::default()
    };
    let details = json!({"work": work, "keyDecisionIds": fields.list("keyDecisionIds")});
    [json!({"kind": "snapshot"}), fields.details(details, sink)]
}

/// An old alert becomes a timeline entry, and is not raised again.
fn event(fields: &mut Fields, is_alert: bool, roots: &[String], sink: &mut Sink) -> [Value; 2] {
    let stated = fields.line("type").unwrap_or_default();
    let entry = stated.parse::<EntryType>().ok();
    let said = fields.text("summary").or_else(|| fields.text("message"));
    let summary = match said {
        Some(said) if is_alert => format!("Alert ({stated}): {said}"),
        Some(said) if entry.is_none() && !stated.is_empty() => format!("{stated}: {said}"),
        said => said.unwrap_or(stated),
    };
    let (files, detail) = (fields.paths("files", roots), fields.text("detail"));
    let rest = BTreeMap::from_iter(fields.rest(sink))
        .into_iter()
        .map(|(name, value)| format!("{name}: {value}"));
    let record = json!({
        "kind": "event", "type": "note", "entry": entry.unwrap_or(EntryType::Manual),
        "summary": summary, "detail": detail.into_iter().chain(rest).collect::<Vec<_>>().join("\n"),
        "files": files, "processed": true,
    });
    [record, Value::Null]
}
