use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::json_lines;

pub struct Set {
    pub name: String,
    pub documents: Vec<Value>,
    pub queries: Vec<Value>,
}

pub fn read(folder: &Path) -> Vec<Set> {
    let entries =
        fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    folders.retain(|folder| folder.join("corpus.jsonl").exists());
    folders.sort();
    assert!(!folders.is_empty(), "no subfolder of {} has a corpus.jsonl", folder.display());
    let set = |folder: &Path| {
        let lines = |file| json_lines(&fs::read_to_string(folder.join(file)).unwrap());
        let name = folder.file_name().unwrap().to_string_lossy().into_owned();
        Set { name, documents: lines("corpus.jsonl"), queries: lines("queries.jsonl") }
    };
    folders.iter().map(|folder| set(folder)).collect()
}

/// A turn of a conversation becomes an observation, and anything else a card.
pub fn record(document: &Value, project: &str, id: &str) -> Value {
    let has_zone = |time: &str| ctxmgr_core::time::parse_rfc3339(time).is_some();
    let created = document["time"]
        .as_str()
        .map(|time| if has_zone(time) { time.into() } else { format!("{time}Z") });
    json!({
        "kind": if document["session"].is_string() { "observation" } else { "card" },
        "project": project,
        "id": id,
        "title": document["title"],
        "content": document["text"],
        "sessionId": document["session"].as_str().map(|session| format!("{project} {session}")),
        "created": created,
    })
}

pub fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_else(|| panic!("no `{field}` in {value}"))
}
