//! Imports claude-mem's database. `ctxmgrd --maintain` reads its rows, as this program has no
//! SQLite.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ctxmgr_core::api::{ForeignRow, Work};
use ctxmgr_core::recovery::entries;
use ctxmgr_core::repository::Repository;
use ctxmgr_core::{Error, Result};
use serde_json::{Value, json};

use super::fields::{Fields, wording};
use super::{auto_memory, derived_id, destination, paragraphs, send};
use crate::import::sink::Sink;
use crate::import::summary::Place;
use crate::{maintenance, setup};

/// The name of claude-mem's database file.
pub const DATABASE: &str = "claude-mem.db";
const ORIGIN: &str = "claude-mem";
/// In this order, since a row's project is known from the first two. `:` picks columns.
const TABLES: [&str; 6] = [
    "tool_uses:project,cwd",
    "sdk_sessions",
    "observations",
    "session_summaries",
    "user_prompts",
    "pending_messages:id",
];

fn file(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(DATABASE) } else { path.to_owned() }
}

/// Tells whether `path` holds data in this format.
pub fn fits(path: &Path) -> bool {
    let mut start = [0; 16];
    let read = File::open(file(path)).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && (start == *b"SQLite format 3\0" || file(path).ends_with(DATABASE))
}

#[derive(Default)]
struct Reader {
    /// A working folder for each of its project names.
    folders: HashMap<String, String>,
    /// Our project for each.
    projects: HashMap<String, Value>,
    /// Our id and its project's name, for both ids that a session has there.
    sessions: HashMap<String, (String, String)>,
}

/// Reads the data at `path` into `sink`.
pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    let (file, mut reader, mut is_known) = (file(path), Reader::default(), false);
    maintenance::rows(&file, &TABLES, |ForeignRow { table, row, damage }| {
        let item = row["id"].as_i64().map_or(table.clone(), |id| format!("{table} row {id}"));
        let place = Place { item: Some(item), ..Place::file(&file) };
        is_known |= damage.is_some() || matches!(&*table, "sdk_sessions" | "observations");
        if let Some(damage) = damage {
            sink.reject(place.clone(), damage);
        }
        Fields::of(row, place).map_or(Ok(()), |row| reader.row(&table, row, sink))
    })?;
    let message = format!("{} is a SQLite database with no data of claude-mem", file.display());
    let hint = "For a backup of ContextManager, use `ctxmgr restore`.";
    is_known.then_some(()).ok_or_else(|| Error::invalid(message, hint))
}

impl Reader {
    fn row(&mut self, table: &str, mut row: Fields, sink: &mut Sink) -> Result<()> {
        let name = row.line("merged_into_project").or_else(|| row.line("project"));
        // Older versions have the second name of each.
        let own_id = row.line("memory_session_id").or_else(|| row.line("sdk_session_id"));
        let host_id = row.line("content_session_id").or_else(|| row.line("claude_session_id"));
        let at = row.time("created_at_epoch").or_else(|| row.time("created_at"));
        let record = match table {
            "tool_uses" => {
                self.folders.extend(name.zip(row.line("cwd")));
                sink.skip("raw tool calls, which its observations sum up", 1);
                return Ok(());
            }
            "sdk_sessions" => return self.session(row, name, [host_id, own_id], sink),
            "observations" => self.observation(&mut row, name.as_ref(), own_id.as_deref()),
            "session_summaries" => summary(&mut row),
            "user_prompts" => json!({
                "kind": "event", "type": "prompt", "processed": true, "at": at.unwrap_or(0),
                "text": row.text("prompt_text").unwrap_or_default(),
            }),
            _ => {
                sink.skip("events that claude-mem had not processed yet", 1);
                return Ok(());
            }
        };
        let key = own_id.or(host_id).unwrap_or_default();
        let (session, its_project) = self.sessions.get(&key).cloned().unzip();
        let session = session.unwrap_or_else(|| format!("{ORIGIN}-{key}"));
        let project = self.project(name.or(its_project), None, &row.place, sink)?;
        let id = derived_id(&[table, &row.line("id").unwrap_or_default(), &format!("{at:?}")]);
        let common = json!({"id": id, "sessionId": session, "origin": ORIGIN, "created": at});
        send(sink, &row.place, [common, record, project])
    }

    /// Under an id of its own, so that the transcript of the same session can be imported too.
    fn session(
        &mut self,
        mut row: Fields,
        name: Option<String>,
        ids: [Option<String>; 2],
        sink: &mut Sink,
    ) -> Result<()> {
        let project = self.project(name.clone(), ids[0].as_deref(), &row.place, sink)?;
        let id = format!("{ORIGIN}-{}", ids.iter().flatten().next().map_or("", String::as_str));
        for key in ids.into_iter().flatten() {
            self.sessions.insert(key, (id.clone(), name.clone().unwrap_or(ORIGIN.to_owned())));
        }
        let start = row.time("started_at_epoch").or_else(|| row.time("started_at"));
        let end = row.time("completed_at_epoch").or(start);
        let session = json!({
            "kind": "session", "id": id, "origin": ORIGIN,
            "startedAt": start, "lastActivityAt": end, "endedAt": end, "died": true,
        });
        send(sink, &row.place, [session, project])
    }

    /// claude-mem knows a project by its folder's name alone, so the folder is looked for.
    fn project(
        &mut self,
        name: Option<String>,
        session: Option<&str>,
        place: &Place,
        sink: &mut Sink,
    ) -> Result<Value> {
        let name = name.unwrap_or_else(|| ORIGIN.to_owned());
        if let Some(known) = destination::chosen(sink).or_else(|| self.projects.get(&name).cloned())
        {
            return Ok(known);
        }
        // A worktree's is `repository/worktree`.
        let repository = name.split('/').next().unwrap_or(&name);
        let recorded = self.folders.get(&name).cloned().or_else(|| transcript_folder(session?));
        let current = || {
            let top = Repository::around(Path::new("."))?.main_worktree().to_owned();
            top.ends_with(repository).then(|| top.display().to_string())
        };
        let folder = recorded.map(|folder| sink.remapped(&folder));
        let project = match folder.filter(|folder| destination::is_here(folder)).or_else(current) {
            Some(folder) => destination::at(&folder, sink, place)?,
            None => {
                destination::warn_if_no_local_root(repository, &[], sink);
                json!({"project": repository})
            }
        };
        self.projects.insert(name.clone(), project.clone());
        Ok(project)
    }

    fn observation(&self, row: &mut Fields, name: Option<&String>, session: Option<&str>) -> Value {
        let category = row.line("type").unwrap_or_default();
        let is_saved = session.is_some_and(|id| id.starts_with("manual-"));
        let (kind, category) = match &*category {
            _ if is_saved => ("card", "note"),
            "decision" => ("decision", ""),
            other => ("observation", other),
        };
        let facts: Vec<String> = row.list("facts").iter().map(|fact| format!("- {fact}")).collect();
        let subtitle = row.text("subtitle").filter(|subtitle| subtitle != "Manual memory");
        let parts = [subtitle, row.text("narrative"), row.text("text"), Some(facts.join("\n"))];
        let roots = Vec::from_iter(name.and_then(|name| self.folders.get(name)).cloned());
        let mut files = row.paths("files_modified", &roots);
        for file in row.paths("files_read", &roots) {
            files.extend((!files.contains(&file)).then_some(file));
        }
        let mut record = wording(row.text("title"), Some(paragraphs(parts)));
        (record["kind"], record["category"]) = (kind.into(), category.into());
        (record["tags"], record["files"]) = (row.list("concepts").into(), files.into());
        record
    }
}

fn summary(row: &mut Fields) -> Value {
    let mut labelled = |label: &str| row.text(label).map(|text| format!("{label}: {text}"));
    let notes = paragraphs([labelled("Investigated"), labelled("Learned"), row.text("notes")]);
    let work = Work {
        working_on: row.text("request").unwrap_or_default(),
        done: row.list("completed"),
        next_steps: row.list("next_steps"),
        key_files: [row.paths("files_edited", &[]), row.paths("files_read", &[])].concat(),
        notes,
        ..Work::default()
    };
    json!({"kind": "snapshot", "details": {"work": work}})
}

fn transcript_folder(session: &str) -> Option<String> {
    let is_plain = session.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let homes = setup::config_folders_of("claude-code").into_iter().filter(|_| is_plain);
    let mut projects = homes.flat_map(|home| entries(&home.join("projects")));
    projects.find_map(|project| auto_memory::folder_in(&project.join(format!("{session}.jsonl"))))
}
