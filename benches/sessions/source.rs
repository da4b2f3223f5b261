//! Reads a folder of transcripts, and the commits of their repository.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use ctxmgr_core::event::Event;
use serde::Deserialize;

use crate::support::{Run, World, json_lines};

#[derive(Deserialize)]
pub struct Commit {
    /// In seconds since the Unix epoch.
    pub time: i64,
    pub message: String,
    pub files: Vec<String>,
}

/// The file's text, unpacked if gzip has packed it.
fn text(path: &Path) -> String {
    Run::new(Command::new("gzip")).args(["--decompress", "--stdout", "--force"]).arg(path).ok()
}

/// In order of time, as if all sessions had run in `project`. A scratch home imports the
/// transcripts, so they may be those of any host.
pub fn events(folder: &Path, project: &Path) -> Vec<Event> {
    let (reader, transcripts) = (World::running(), folder.join("transcripts"));
    let files = fs::read_dir(&transcripts);
    for file in files.unwrap_or_else(|error| panic!("{}: {error}", transcripts.display())) {
        let file = file.unwrap();
        let name = file.file_name().to_string_lossy().into_owned();
        let unpacked = reader.file(name.trim_end_matches(".gz"), text(&file.path()));
        reader.ctxmgr(&["import"]).arg(unpacked).ok();
    }
    let escaped = |text: &str| serde_json::json!(text).to_string().trim_matches('"').to_owned();
    let mut first_folders = HashMap::new();
    let mut events: Vec<Event> = Vec::new();
    for mut record in reader.records("event") {
        record.as_object_mut().unwrap().remove("project");
        let cwd = escaped(record["cwd"].as_str().unwrap());
        let old: &String = first_folders.entry(record["sessionId"].to_string()).or_insert(cwd);
        let moved = record.to_string().replace(old, &escaped(&project.to_string_lossy()));
        events.push(serde_json::from_str(&moved).unwrap());
    }
    assert!(!events.is_empty(), "{} has no transcript", transcripts.display());
    events.sort_by_key(|event| event.at);
    events
}

/// Oldest first; none if the folder has no such file.
pub fn commits(folder: &Path) -> Vec<Commit> {
    let paths = ["commits.jsonl", "commits.jsonl.gz"].map(|name| folder.join(name));
    let lines = paths.iter().filter(|path| path.exists()).flat_map(|path| json_lines(&text(path)));
    let mut commits: Vec<Commit> =
        lines.map(|line| serde_json::from_value(line).unwrap()).collect();
    commits.sort_by_key(|commit| commit.time);
    commits
}
