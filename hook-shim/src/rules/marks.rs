//! Keeps what the rules must remember of a session, as small files in `plugin-sessions/`.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use ctxmgr_calls::rules::Rule;
use ctxmgr_core::event::Event;
use ctxmgr_core::{Error, Home, Result, ids, platform};

/// The marks of one event's session.
pub struct Marks<'a> {
    home: &'a Home,
    event: &'a Event,
}

/// Returns whether a change to a mark was made. It is not if it fails for the `expected` cause.
fn was_made(path: &Path, outcome: io::Result<()>, expected: ErrorKind) -> Result<bool> {
    match outcome {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == expected => Ok(false),
        Err(error) => Err(Error::io("change", path, &error)),
    }
}

fn remove(path: &Path) -> Result<bool> {
    was_made(path, fs::remove_file(path), ErrorKind::NotFound)
}

impl<'a> Marks<'a> {
    /// Makes a handle. Nothing is read or written yet.
    pub fn of(home: &'a Home, event: &'a Event) -> Self {
        Self { home, event }
    }

    fn path(&self, name: &str) -> PathBuf {
        let digest = ids::digest(format!("{} {name}", self.event.session_id));
        self.home.plugin_sessions().join(format!("{digest}.rule.briefed"))
    }

    fn open(&self, path: &Path, options: &fs::OpenOptions) -> io::Result<fs::File> {
        platform::create_private_dirs(&self.home.plugin_sessions())?;
        options.open(path)
    }

    /// Of several hooks that create a mark at once, this is true for one.
    fn create(&self, path: &Path) -> Result<bool> {
        let created = self.open(path, platform::private_file().write(true).create_new(true));
        was_made(path, created.map(drop), ErrorKind::AlreadyExists)
    }

    fn due_path(&self, rule: &Rule, place: usize) -> PathBuf {
        self.path(&format!("due {} {place}", rule.id))
    }

    /// Returns a mark for each of the commands that a rule wants to pass.
    fn due_paths(&self, rule: &Rule) -> Vec<PathBuf> {
        (0..rule.required().len()).map(|place| self.due_path(rule, place)).collect()
    }

    /// Makes all of a rule's commands due. Returns false if they were already.
    pub fn note_change(&self, rule: &Rule) -> Result<bool> {
        remove(&self.request_path(rule))?;
        self.due_paths(rule).iter().try_fold(false, |is_new, path| Ok(self.create(path)? || is_new))
    }

    /// Notes that one of a rule's commands has passed.
    pub fn note_pass(&self, rule: &Rule, place: usize) -> Result<()> {
        remove(&self.due_path(rule, place)).map(drop)
    }

    /// Returns whether a file has changed since one of a rule's commands last passed.
    pub fn is_due(&self, rule: &Rule) -> bool {
        self.due_paths(rule).iter().any(|path| path.exists())
    }

    fn request_path(&self, rule: &Rule) -> PathBuf {
        self.path(&format!("asked {}", rule.id))
    }

    /// Notes that the agent has been asked to follow a rule.
    pub fn note_request(&self, rule: &Rule) -> Result<()> {
        self.create(&self.request_path(rule)).map(drop)
    }

    /// Returns whether the agent has been asked to follow a rule since the last change.
    pub fn was_asked(&self, rule: &Rule) -> bool {
        self.request_path(rule).exists()
    }

    /// Leaves a rule alone until the next change.
    pub fn clear(&self, rule: &Rule) -> Result<()> {
        self.due_paths(rule).iter().try_for_each(|path| remove(path).map(drop))
    }

    /// Returns true only the first time in a turn.
    pub fn claim_turn(&self) -> Result<bool> {
        self.create(&self.path("asked"))
    }

    /// Notes that a new turn has begun.
    pub fn begin_turn(&self) -> Result<()> {
        remove(&self.path("asked")).map(drop)
    }

    /// A subagent has a context of its own, and so its own reminders.
    fn owed_path(&self) -> PathBuf {
        self.path(&format!("owed {:?}", self.event.subagent))
    }

    /// Keeps reminders for the next event that can carry them.
    pub fn owe(&self, rules: &[&Rule]) -> Result<()> {
        if rules.is_empty() {
            return Ok(());
        }
        let (path, ids) = (self.owed_path(), rules.iter().map(|it| format!("{}\n", it.id)));
        let file = self.open(&path, platform::private_file().append(true).create(true));
        let written = file.and_then(|mut file| file.write_all(ids.collect::<String>().as_bytes()));
        written.map_err(|error| Error::io("write", &path, &error))
    }

    /// Returns the ids of the rules that are owed, which then no longer are.
    pub fn take_owed(&self) -> Result<Vec<String>> {
        let (path, mut ids) = (self.owed_path(), Vec::new());
        let read = fs::read_to_string(&path).map(|text| ids.extend(text.lines().map(Into::into)));
        let is_taken = was_made(&path, read, ErrorKind::NotFound)? && remove(&path)?;
        Ok(if is_taken { ids } else { Vec::new() })
    }
}
