//! Where the agents keep their transcripts.

use std::fs;
use std::path::{Path, PathBuf};

use ctxmgr_core::hosts::past::{DIALECTS, Dialect};
use ctxmgr_core::{Home, Result};

use super::sink::Sink;
use super::summary::Place;
use super::transcript::{self, Transcript};
use crate::setup;

/// From a host's own folder. `*` stands for any run of characters in one name.
fn patterns(host: &str) -> &'static [&'static str] {
    match host {
        "claude-code" => &[
            "projects/*/*.jsonl",
            "projects/*/*/subagents/*.jsonl",
            "projects/*/*/subagents/*/*/agent-*.jsonl",
        ],
        "copilot-cli" => &["session-state/*/events.jsonl", "session-state/*.jsonl"],
        "codex" => &["sessions/*/*/*/rollout-*.jsonl", "archived_sessions/rollout-*.jsonl"],
        "gemini-cli" => &["tmp/*/chats/*.jsonl", "tmp/*/chats/*.json", "tmp/*/chats/*/*.jsonl"],
        // A remote server's settings are beside the folder that an editor's are in.
        "vscode" => &["../User/workspaceStorage/*/GitHub.copilot-chat/transcripts/*.jsonl"],
        _ => &[],
    }
}

#[derive(Default)]
pub struct Found {
    pub transcripts: Vec<Transcript>,
    unreadable: Vec<(PathBuf, String)>,
}

/// Looks at names and sizes only. With no host named, every host's are found.
pub fn find(hosts: &[String]) -> Found {
    let mut found = Found::default();
    for dialect in DIALECTS {
        let name = dialect.host.name;
        if hosts.is_empty() || hosts.iter().any(|host| host == name) {
            for folder in setup::config_folders_of(name) {
                patterns(name).iter().for_each(|pattern| found.walk(dialect, &folder, pattern));
            }
        }
    }
    // A subagent finishes before its parent, so a fix can name the edits that it made.
    found.transcripts.sort_by(|a, b| (a.modified, &a.path).cmp(&(b.modified, &b.path)));
    found
}

impl Found {
    fn walk(&mut self, dialect: &'static Dialect, path: &Path, pattern: &str) {
        let (name, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        match name.split_once('*') {
            _ if name.is_empty() => self.transcripts.extend(Transcript::at(path, dialect)),
            None if name == ".." => self.walk(dialect, path.parent().unwrap_or(path), rest),
            None => self.walk(dialect, &path.join(name), rest),
            Some(_) if !path.is_dir() => {}
            Some((start, end)) => match fs::read_dir(path) {
                Err(error) => self.unreadable.push((path.to_owned(), error.to_string())),
                Ok(entries) => {
                    for entry in entries.flatten() {
                        let name = entry.file_name().to_string_lossy().into_owned();
                        // A daemon that was killed may have left its own model call behind.
                        let is_ours = name.starts_with(Home::LEARNING_SCRATCH);
                        if name.starts_with(start) && name.ends_with(end) && !is_ours {
                            self.walk(dialect, &entry.path(), rest);
                        }
                    }
                }
            },
        }
    }

    pub fn bytes(&self) -> u64 {
        self.transcripts.iter().map(|transcript| transcript.bytes).sum()
    }

    pub fn read(self, sink: &mut Sink) -> Result<()> {
        for (folder, cause) in self.unreadable {
            sink.reject(Place::file(&folder), cause);
        }
        transcript::read_all(&self.transcripts, sink)
    }
}
