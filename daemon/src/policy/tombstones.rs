//! `tombstones.jsonl`, kept outside the database so that it outlasts a restore.

use std::collections::HashSet;
use std::fs;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use ctxmgr_core::api::Profile;
use ctxmgr_core::{Error, Home, ids, platform, queue, time};
use serde::{Deserialize, Serialize};

use super::{Class, Descriptor, PhraseHash};

/// How an id, a name or a text appears in a tombstone.
pub fn mark(text: &str) -> String {
    ids::digest(text)
}

/// For a forgotten project's name or root folder.
pub fn place_mark(place: &str) -> String {
    mark(&format!("place\n{}", place.to_lowercase()))
}

/// Covers what meets all of its conditions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rule {
    pub class: Class,
    pub from: Option<i64>,
    /// Nothing later is covered, so forgetting never blocks new work.
    pub until: Option<i64>,
    pub project: Option<String>,
    pub session: Option<String>,
    pub id: Option<String>,
    pub needle: Option<PhraseHash>,
}

impl Rule {
    pub fn covers(&self, descriptor: &Descriptor) -> bool {
        let meets = |wanted: &Option<String>, given: Option<&str>| {
            wanted.as_ref().is_none_or(|wanted| given.is_some_and(|given| mark(given) == *wanted))
        };
        // A phrase is also erased from what belongs to no project yet.
        let anywhere = self.needle.is_some() && descriptor.project.is_none();
        descriptor.class <= self.class
            && self.from.is_none_or(|from| descriptor.at >= from)
            && self.until.is_none_or(|until| descriptor.at <= until)
            && meets(&self.id, descriptor.id)
            && meets(&self.session, descriptor.session)
            && (anywhere || meets(&self.project, descriptor.project))
            && self
                .needle
                .as_ref()
                .is_none_or(|needle| descriptor.texts.iter().any(|text| needle.is_in(text)))
    }

    /// Whether it is about a whole project, and so about the project itself.
    pub fn takes_project(&self, id: &str) -> bool {
        let unconditional = self.session.is_none() && self.id.is_none() && self.needle.is_none();
        unconditional && self.class == Class::Knowledge && self.project == Some(mark(id))
    }
}

/// The trace of one act of forgetting.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tombstone {
    pub id: String,
    pub at: i64,
    pub rules: Vec<Rule>,
    /// Of the ids and wordings of what was erased.
    pub marks: HashSet<String>,
}

impl Tombstone {
    pub fn covers(&self, descriptor: &Descriptor) -> bool {
        self.covers_by(descriptor, |_| true)
    }

    /// What is done now is new, even if it seems older because the clock was put back. Only what
    /// is known by its id or words is then kept out.
    fn keeps_out(&self, descriptor: &Descriptor) -> bool {
        self.covers_by(descriptor, |rule| {
            rule.id.is_some()
                || rule.needle.is_some()
                || !self.is_older_than_it_seems(descriptor.at)
        })
    }

    fn covers_by(&self, descriptor: &Descriptor, counts: impl Fn(&Rule) -> bool) -> bool {
        let is_marked = |text: &str| self.marks.contains(&mark(text));
        let marked = || {
            // The same words may well be worth keeping in another project.
            let wording = descriptor
                .wording
                .as_ref()
                .map(|words| format!("{}\n{words}", descriptor.project.unwrap_or_default()));
            descriptor.id.is_some_and(is_marked) || wording.is_some_and(|words| is_marked(&words))
        };
        let applies = |rule: &Rule| rule.covers(descriptor) && counts(rule);
        descriptor.at <= self.at && (self.rules.iter().any(applies) || marked())
    }

    /// Whether `at` is of the present, and this lies ahead only because the clock was put back.
    fn is_older_than_it_seems(&self, at: i64) -> bool {
        at < self.at && !time::precedes(at, self.at) && time::since(at) < 10 * time::MINUTE
    }

    /// Empties the fields that hold a forgotten phrase, and counts them.
    pub fn clear_profile(&self, project: &str, profile: &mut Profile) -> u64 {
        let Profile {
            description, goals, conventions, custom_instruction, key_files, folders, ..
        } = profile;
        let mut cleared = 0;
        for field in [description, goals, conventions, custom_instruction]
            .into_iter()
            .chain(key_files.iter_mut())
            .chain(folders.iter_mut())
        {
            let descriptor = Descriptor {
                project: Some(project),
                texts: vec![field],
                ..Descriptor::new(Class::Knowledge, 0)
            };
            if !field.is_empty() && self.covers(&descriptor) {
                field.clear();
                cleared += 1;
            }
        }
        key_files.retain(|file| !file.is_empty());
        folders.retain(|folder| !folder.is_empty());
        let mut stays = |name: &str, value: &serde_json::Value| {
            let mut texts = vec![name];
            super::collect_strings(value, &mut texts);
            let descriptor = Descriptor {
                project: Some(project),
                texts,
                ..Descriptor::new(Class::Knowledge, 0)
            };
            let goes = self.covers(&descriptor);
            cleared += u64::from(goes);
            !goes
        };
        profile.kept.retain(|name, value| {
            if let Some(items) = value.as_array_mut() {
                items.retain(|item| stays("", item));
            }
            stays(name, value)
        });
        cleared
    }

    pub fn remember(&mut self, descriptor: &Descriptor) {
        self.marks.extend(descriptor.id.map(mark));
        let wording = descriptor
            .wording
            .iter()
            .map(|words| format!("{}\n{words}", descriptor.project.unwrap_or_default()));
        self.marks.extend(wording.map(|words| mark(&words)));
    }
}

pub struct Tombstones(RwLock<Vec<Tombstone>>);

impl Tombstones {
    /// A line that a crash tore belongs to a forget that never happened.
    pub fn load(home: &Home) -> ctxmgr_core::Result<Self> {
        let bytes = match fs::read(home.tombstones()) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                return Err(Error::io("read", &home.tombstones(), &error));
            }
            read => read.unwrap_or_default(),
        };
        let text = ctxmgr_core::text::decode(&bytes);
        Ok(Self(RwLock::new(
            text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
        )))
    }

    pub fn all(&self) -> RwLockReadGuard<'_, Vec<Tombstone>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn cover(&self, descriptor: &Descriptor) -> bool {
        self.all().iter().any(|tombstone| tombstone.keeps_out(descriptor))
    }

    /// For a set-aside line, which has no time of its own and is known by its text.
    pub(super) fn text_is_forgotten(&self, text: &str) -> bool {
        let line = mark(text);
        self.all().iter().any(|tombstone| tombstone.marks.contains(&line))
    }

    /// By a forgotten phrase, whatever else was forgotten.
    pub(super) fn cover_phrase(&self, descriptor: &Descriptor) -> bool {
        let all = self.all();
        let mut rules = all
            .iter()
            .filter(|tombstone| descriptor.at <= tombstone.at)
            .flat_map(|tombstone| &tombstone.rules);
        rules.any(|rule| rule.needle.is_some() && rule.covers(descriptor))
    }

    /// Whether anything as old as this can be covered. Live events never are.
    pub(super) fn any_since(&self, at: i64) -> bool {
        self.all().iter().any(|tombstone| at <= tombstone.at)
    }

    /// Whether a project with this name or root folder has been forgotten since a time.
    pub(super) fn place_forgotten_since(&self, place: &str, since: i64) -> bool {
        let place = place_mark(place);
        self.all().iter().any(|tombstone| {
            since <= tombstone.at
                && !tombstone.is_older_than_it_seems(since)
                && tombstone.marks.contains(&place)
        })
    }

    /// Whether an event with this [likeness](crate::analysis::events::content_keys) was erased after a time.
    pub(super) fn content_forgotten_since(&self, content_key: &str, since: i64) -> bool {
        let like = mark(content_key);
        self.all().iter().any(|tombstone| since <= tombstone.at && tombstone.marks.contains(&like))
    }

    pub(super) fn project_is_forgotten(&self, id: &str) -> bool {
        self.all().iter().flat_map(|tombstone| &tombstone.rules).any(|rule| rule.takes_project(id))
    }

    pub fn add(&self, home: &Home, tombstone: Tombstone) -> ctxmgr_core::Result<()> {
        let path = home.tombstones();
        let write = || {
            let mut file =
                platform::private_file().read(true).append(true).create(true).open(&path)?;
            queue::append_line(&mut file, &tombstone)?;
            file.sync_all()
        };
        write().map_err(|error| Error::io("append to", &path, &error))?;
        self.0.write().unwrap_or_else(PoisonError::into_inner).push(tombstone);
        Ok(())
    }
}
