//! Finds the transcripts of the agents' past sessions.

use std::fs;
use std::path::{Path, PathBuf};

use ctxmgr_core::hosts::transcript::import::importable;
use ctxmgr_core::{Home, Result};

use super::sink::Sink;
use super::summary::Place;
use super::transcript::{self, Source, Transcript};

/// The transcripts that were found, oldest first, and the folders that could not be listed.
#[derive(Default)]
pub struct Found {
    pub transcripts: Vec<Transcript>,
    unreadable: Vec<(PathBuf, String)>,
}

/// Finds the transcripts of the named hosts, or of all if none is named. It reads none of them.
pub fn find(hosts: &[String]) -> Found {
    let mut found = Found::default();
    for source @ (host, history) in importable() {
        if hosts.is_empty() || hosts.iter().any(|name| name == host.name) {
            for folder in host.config_folders() {
                history.patterns.iter().for_each(|pattern| found.walk(source, &folder, pattern));
            }
        }
    }
    // A subagent finishes before its parent, so a fix can name the edits that it made.
    found.transcripts.sort_by(|a, b| (a.modified, &a.path).cmp(&(b.modified, &b.path)));
    found
}

impl Found {
    fn walk(&mut self, source: Source, path: &Path, pattern: &str) {
        let (name, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        match name.split_once('*') {
            _ if name.is_empty() => self.transcripts.extend(Transcript::at(path, source)),
            None if name == ".." => self.walk(source, path.parent().unwrap_or(path), rest),
            None => self.walk(source, &path.join(name), rest),
            Some(_) if !path.is_dir() => {}
            Some((start, end)) => match fs::read_dir(path) {
                Err(error) => self.unreadable.push((path.to_owned(), error.to_string())),
                Ok(entries) => {
                    for entry in entries.flatten() {
                        let name = entry.file_name().to_string_lossy().into_owned();
                        // A daemon that was killed may have left its own model call behind.
                        let is_ours = name.starts_with(Home::LEARNING_SCRATCH);
                        if name.starts_with(start) && name.ends_with(end) && !is_ours {
                            self.walk(source, &entry.path(), rest);
                        }
                    }
                }
            },
        }
    }

    /// Returns the size of all the transcripts.
    pub fn bytes(&self) -> u64 {
        self.transcripts.iter().map(|transcript| transcript.bytes).sum()
    }

    /// Imports the transcripts, and reports the folders that could not be listed.
    pub fn read(self, sink: &mut Sink) -> Result<()> {
        for (folder, cause) in self.unreadable {
            sink.reject(Place::file(&folder), cause);
        }
        transcript::read_all(&self.transcripts, sink)
    }
}
