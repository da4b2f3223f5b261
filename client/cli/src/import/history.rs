//! Finds the transcripts of the agents' past sessions.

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
    for source @ (host, _) in importable() {
        if hosts.is_empty() || hosts.iter().any(|name| name == host.name) {
            for folder in host.config_folders() {
                found.search(source, &folder);
            }
        }
    }
    // A subagent finishes before its parent, so a fix can name the edits that it made.
    found.transcripts.sort_by(|a, b| (a.modified, &a.path).cmp(&(b.modified, &b.path)));
    found
}

impl Found {
    /// Adds the transcripts that a host's patterns match from one of its folders.
    fn search(&mut self, source @ (_, history): Source, folder: &Path) {
        if folder.to_str().is_none() && folder.is_dir() {
            return self.unreadable.push((folder.to_owned(), "its path is not Unicode".to_owned()));
        }
        for pattern in history.patterns {
            // The host's own folder need not exist for a pattern to lead out of it.
            let (base, pattern) =
                folder.parent().zip(pattern.strip_prefix("../")).unwrap_or((folder, pattern));
            // A daemon that was killed may have left its own model call behind.
            let is_ours = |path: &Path| {
                let mut names = path.iter().skip(base.iter().count());
                names.any(|name| name.to_string_lossy().starts_with(Home::LEARNING_SCRATCH))
            };
            let pattern = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(pattern);
            for found in glob::glob(&pattern.to_string_lossy()).into_iter().flatten() {
                match found {
                    Ok(path) if !is_ours(&path) => {
                        self.transcripts.extend(Transcript::at(&path, source));
                    }
                    Err(error) if !is_ours(error.path()) => {
                        self.unreadable.push((error.path().to_owned(), error.error().to_string()));
                    }
                    _ => {}
                }
            }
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
