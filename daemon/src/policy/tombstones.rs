//! The record of what was forgotten. It is kept in `tombstones.jsonl`, outside the database, so
//! that it outlasts a restore.

use std::collections::BTreeSet;
use std::fs;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use ctxmgr_core::api::Profile;
use ctxmgr_core::{Error, Home, ids, platform, queue, time};
use serde::{Deserialize, Serialize};

use super::{Class, Descriptor, PhraseHash};

/// Returns the digest that stands for an id, a name or a text in a tombstone.
pub fn mark(text: &str) -> String {
    ids::digest(text)
}

/// Returns the digest of a forgotten project's name or root folder, ignoring case.
pub fn place_mark(place: &str) -> String {
    mark(&format!("place\n{}", place.to_lowercase()))
}

/// Returns the marks of an item's id and wording. The wording's includes the project, since the
/// same words may well be worth keeping in another one.
fn marks_of(descriptor: &Descriptor) -> impl Iterator<Item = String> {
    let project = descriptor.project.unwrap_or_default();
    let wording = descriptor.wording.as_ref().map(|words| mark(&format!("{project}\n{words}")));
    descriptor.id.map(mark).into_iter().chain(wording)
}

/// A set of conditions, which covers the items that meet them all. Ids are held as [`mark`]s.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rule {
    pub class: Class,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub spares_decisions: bool,
    pub from: Option<i64>,
    /// Nothing later is covered, so forgetting never blocks new work.
    pub until: Option<i64>,
    pub project: Option<String>,
    pub session: Option<String>,
    pub id: Option<String>,
    /// A phrase that one of the item's texts must contain.
    pub needle: Option<PhraseHash>,
}

impl Rule {
    /// Returns whether the item meets every condition that is set.
    pub fn covers(&self, descriptor: &Descriptor) -> bool {
        let meets = |wanted: &Option<String>, given: Option<&str>| {
            wanted.as_ref().is_none_or(|wanted| given.is_some_and(|given| mark(given) == *wanted))
        };
        // A phrase is also erased from what belongs to no project yet.
        let anywhere = self.needle.is_some() && descriptor.project.is_none();
        descriptor.class <= self.class
            && !(self.spares_decisions && descriptor.is_decision)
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

    /// Returns the same rule for captured text alone.
    pub fn sparing_saved(self) -> Self {
        let class = if self.class == Class::Talk { Class::Talk } else { Class::History };
        Self { class, spares_decisions: true, ..self }
    }

    /// Returns whether the rule selects by project or age alone.
    pub fn is_broad(&self) -> bool {
        self.session.is_none() && self.id.is_none() && self.needle.is_none()
    }

    /// Returns whether the rule is limited to the project that has these ids.
    pub fn names(&self, project: &[String]) -> bool {
        self.project.as_ref().is_some_and(|named| project.iter().any(|id| mark(id) == *named))
    }
}

/// The record of one `forget` operation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tombstone {
    pub id: String,
    /// When it was made. It covers nothing later.
    pub at: i64,
    pub rules: Vec<Rule>,
    /// The [`mark`]s of the ids and wordings of what was erased.
    pub marks: BTreeSet<String>,
    /// The projects in which other machines are to apply it, as [`mark`]s. One that
    /// [is exact](Self::is_exact) needs none.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub shared: BTreeSet<String>,
    /// If it came from another machine, the only projects that it covers here, as [`mark`]s. That of
    /// the empty id stands for what is in no project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<BTreeSet<String>>,
}

impl Tombstone {
    /// Returns whether it selects one memory, event or session by its id.
    pub fn is_exact(&self) -> bool {
        self.rules.first().is_some_and(|rule| rule.id.is_some() || rule.session.is_some())
    }

    /// Returns whether it cleared this machine alone of a project or of its old history. Other
    /// machines then keep their copies.
    pub fn is_local(&self, project: Option<&str>) -> bool {
        self.rules.first().is_some_and(Rule::is_broad)
            && self.limit.is_none()
            && !self.shared.contains(&mark(project.unwrap_or_default()))
    }

    fn reaches(&self, project: Option<&str>) -> bool {
        self.limit.as_ref().is_none_or(|limit| limit.contains(&mark(project.unwrap_or_default())))
    }

    /// Returns whether it erases the whole of this project, and so the project itself.
    pub fn erases_project(&self, id: &str) -> bool {
        let erases = |rule: &Rule| {
            rule.is_broad() && rule.class == Class::Knowledge && rule.project == Some(mark(id))
        };
        self.reaches(Some(id)) && self.rules.iter().any(erases)
    }

    /// Makes the rules that name a project by one of its ids name it by all of them.
    pub fn widen(&mut self, project: &[String]) {
        let naming: Vec<Rule> = self.rules.iter().filter(|it| it.names(project)).cloned().collect();
        for (rule, id) in naming.iter().flat_map(|rule| project.iter().map(move |id| (rule, id))) {
            let rule = Rule { project: Some(mark(id)), ..rule.clone() };
            if !self.rules.contains(&rule) {
                self.rules.push(rule);
            }
        }
    }

    /// Returns whether the item is no newer than this tombstone, and matches a rule or a mark.
    pub fn covers(&self, descriptor: &Descriptor) -> bool {
        self.covers_by(descriptor, |_| true)
    }

    /// Works like [`Self::covers`], for input. Current work may seem older than the tombstone
    /// because the clock was put back. It is then refused only if its id or words match.
    fn refuses(&self, descriptor: &Descriptor) -> bool {
        self.covers_by(descriptor, |rule| {
            rule.id.is_some() || rule.needle.is_some() || !self.is_after_clock_reset(descriptor.at)
        })
    }

    fn covers_by(&self, descriptor: &Descriptor, counts: impl Fn(&Rule) -> bool) -> bool {
        let marked = || marks_of(descriptor).any(|mark| self.marks.contains(&mark));
        let applies = |rule: &Rule| rule.covers(descriptor) && counts(rule);
        descriptor.at <= self.at
            && self.reaches(descriptor.project)
            && (self.rules.iter().any(applies) || marked())
    }

    /// Returns whether `at` is recent, and precedes this tombstone only because the clock was put
    /// back.
    fn is_after_clock_reset(&self, at: i64) -> bool {
        at < self.at && !time::precedes(at, self.at) && time::since(at) < 10 * time::MINUTE
    }

    /// Empties the fields that hold a forgotten phrase, and counts them.
    pub fn clear_profile(&self, project: &str, profile: &mut Profile) -> u64 {
        let Profile {
            description, goals, conventions, custom_instruction, key_files, folders, ..
        } = profile;
        let is_covered = |texts: Vec<&str>| {
            self.covers(&Descriptor { project: Some(project), texts, ..Descriptor::default() })
        };
        let mut cleared = 0;
        for field in [description, goals, conventions, custom_instruction]
            .into_iter()
            .chain(key_files.iter_mut())
            .chain(folders.iter_mut())
        {
            if !field.is_empty() && is_covered(vec![field.as_str()]) {
                field.clear();
                cleared += 1;
            }
        }
        let former = profile.history.len();
        profile.history.retain(|former| !is_covered(vec![&former.text]));
        cleared += (former - profile.history.len()) as u64;
        key_files.retain(|file| !file.is_empty());
        folders.retain(|folder| !folder.is_empty());
        let mut stays = |name: &str, value: &serde_json::Value| {
            let mut texts = vec![name];
            super::collect_strings(value, &mut texts);
            let goes = is_covered(texts);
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

    /// Adds the marks of an item's id and wording, so that it is recognised if it returns.
    pub fn remember(&mut self, descriptor: &Descriptor) {
        self.marks.extend(marks_of(descriptor));
    }
}

/// All tombstones of a home, held in memory.
pub struct Tombstones(RwLock<Vec<Tombstone>>);

impl Tombstones {
    /// Reads the file, and fails if it exists but cannot be read. A line that a crash cut short is
    /// skipped, since that `forget` never took effect.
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

    /// Returns the tombstones, oldest first. None can be added while the guard is held.
    pub fn all(&self) -> RwLockReadGuard<'_, Vec<Tombstone>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn cover(&self, descriptor: &Descriptor) -> bool {
        self.all().iter().any(|tombstone| tombstone.refuses(descriptor))
    }

    /// Returns whether exactly this text was erased. That identifies a set-aside line, which has no
    /// time of its own.
    pub(super) fn text_is_forgotten(&self, text: &str) -> bool {
        let line = mark(text);
        self.all().iter().any(|tombstone| tombstone.marks.contains(&line))
    }

    /// Returns whether a forgotten phrase covers the item. Other rules and marks are ignored.
    pub(super) fn cover_phrase(&self, descriptor: &Descriptor) -> bool {
        let all = self.all();
        let mut rules = all
            .iter()
            .filter(|it| descriptor.at <= it.at && it.reaches(descriptor.project))
            .flat_map(|tombstone| &tombstone.rules);
        rules.any(|rule| rule.needle.is_some() && rule.covers(descriptor))
    }

    /// Returns whether any tombstone is new enough to cover an item of this time. For a live event
    /// none is.
    pub(super) fn any_since(&self, at: i64) -> bool {
        self.all().iter().any(|tombstone| at <= tombstone.at)
    }

    /// Returns whether a project with this name or root folder has been forgotten since a time.
    pub(super) fn place_forgotten_since(&self, place: &str, since: i64) -> bool {
        let place = place_mark(place);
        self.all().iter().any(|tombstone| {
            since <= tombstone.at
                && !tombstone.is_after_clock_reset(since)
                && tombstone.marks.contains(&place)
        })
    }

    /// Returns whether an event with this [content key](crate::analysis::events::content_keys) has
    /// been erased since a time.
    pub(super) fn content_forgotten_since(&self, content_key: &str, since: i64) -> bool {
        let key = mark(content_key);
        self.all().iter().any(|tombstone| since <= tombstone.at && tombstone.marks.contains(&key))
    }

    pub(super) fn project_is_forgotten(&self, id: &str) -> bool {
        self.all().iter().any(|tombstone| tombstone.erases_project(id))
    }

    /// Appends a tombstone to the file and syncs it. If that fails, the tombstone is not applied.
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
