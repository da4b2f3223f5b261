//! Short ways to put things into a world's store and queue, and to see what they hold.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use ctxmgr_core::api::{Call, Caller};
use serde_json::{Value, json};

use super::World;
use super::agent::merged;

impl World {
    /// Runs an operation that must succeed, for a caller in `folder`.
    #[track_caller]
    pub fn operate(&self, folder: &Path, operation: &str, args: Value) -> Value {
        let caller = Caller { cwd: Some(folder.display().to_string()), ..Caller::default() };
        self.client().call(&Call::new(operation, caller, args)).unwrap()
    }

    /// Saves a card with any further fields, and returns its id.
    #[track_caller]
    pub fn save_card(&self, folder: &Path, title: &str, content: &str, more: Value) -> String {
        let card = merged(json!({"title": title, "content": content}), more);
        self.operate(folder, "save-card", card)["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn import_records(&self, records: impl IntoIterator<Item = Value>) {
        let lines: String = records.into_iter().map(|record| format!("{record}\n")).collect();
        self.ctxmgr(&["import", "-"]).stdin(lines).ok();
    }

    /// The titles that a search from `folder` finds, best first.
    #[track_caller]
    pub fn titles_found(&self, folder: &Path, query: &str) -> Vec<String> {
        let found = self.ctxmgr(&["search", "--json", "--", query]).dir(folder).json();
        column(found["results"].as_array().unwrap(), "title")
    }

    /// Every event, once the queue is drained.
    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        self.wait_until_drained();
        self.records("event")
    }

    #[track_caller]
    pub fn lines_set_aside(&self) -> Vec<Value> {
        self.wait_until_drained();
        let listed = self.operate(&self.user_home(), "list-set-aside", json!({}));
        listed["lines"].as_array().unwrap().clone()
    }

    /// Appends as the old scripts do, without a lock.
    pub fn append_to_queue(&self, bytes: impl AsRef<[u8]>) {
        self.home().ensure().unwrap();
        let queue = File::options().create(true).append(true).open(self.home().queue());
        queue.unwrap().write_all(bytes.as_ref()).unwrap();
    }

    /// Gives the queued events times that do not depend on how fast this machine ran the hooks.
    pub fn set_queued_times(&self, times: &[i64]) {
        let queue = std::fs::read_to_string(self.home().queue()).unwrap();
        let lines = super::json_lines(&queue).into_iter().zip(times).map(|(mut line, at)| {
            line["event"]["at"] = (1_800_000_000_000 + at).into();
            format!("{line}\n")
        });
        std::fs::write(self.home().queue(), lines.collect::<String>()).unwrap();
    }

    /// The first column of a statement's rows. The daemon must be stopped.
    pub fn sql(&self, statement: &str) -> Vec<String> {
        super::Database::open(&self.home().database()).run(statement)
    }
}

/// A queue line of the old scripts, with its line end.
pub fn old_line(hook_type: &str, cwd: &Path, fields: Value) -> String {
    let common = json!({
        "hookType": hook_type,
        "sessionId": "old",
        "timestamp": ctxmgr_core::time::now(),
        "cwd": cwd,
        "origin": "vscode-extension",
    });
    format!("{}\n", merged(common, fields))
}

/// One text field of every record; empty where it is missing.
pub fn column(records: &[Value], field: &str) -> Vec<String> {
    records.iter().map(|record| record[field].as_str().unwrap_or_default().to_owned()).collect()
}

pub fn sorted(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut items: Vec<String> = items.into_iter().collect();
    items.sort();
    items
}

/// Fails unless every field of `expected` has that value in `actual`.
#[track_caller]
pub fn assert_fields(actual: &Value, expected: Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&actual[field], value, "`{field}` of {actual}");
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[track_caller]
pub fn assert_omits(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` in:\n{text}");
    }
}

impl World {
    /// Makes a database of the first released format, with a project `p1` and the given rows.
    pub fn old_database(&self, rows: &str) {
        self.home().ensure().unwrap();
        std::fs::write(self.home().database(), "").unwrap();
        self.sql("PRAGMA journal_mode = WAL");
        self.sql(include_str!("../../../daemon/src/store/migrations/0013_schema.sql"));
        self.sql("INSERT INTO projects VALUES (1, 'p1', 'old', 'old', 0, '[]', '{}')");
        self.sql(&format!("BEGIN; {rows}; PRAGMA user_version = 13; COMMIT"));
    }
}
