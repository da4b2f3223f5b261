//! The privacy gate: the only code that applies exclusions, dismissals and tombstones to input.

use std::borrow::Cow;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ctxmgr_core::Home;
use ctxmgr_core::api::{Call, Memory, Profile, Receipt};
use ctxmgr_core::event::{Body, Event, ToolCall, Turn};
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::repository::real_path;
use ctxmgr_core::settings::{LOCAL_PROJECTS, Settings};
use ctxmgr_core::{Error, ErrorKind, time};

use super::{Class, Descriptor, Tombstones};
use crate::analysis::commands::excerpt;
use crate::analysis::comparable;
use crate::analysis::events::content_keys;
use crate::error::DaemonError;

/// A reply or tool call may belong to a turn that began this long before it.
const LONGEST_TURN: i64 = 10 * time::MINUTE;

/// A value that the [`Gate`] has let through, and that has not changed since.
#[derive(Clone, Debug)]
pub struct Admitted<T>(T);

impl<T> Deref for Admitted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Why something may not be stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// It happened in, or names, a path in `capture.excludePaths`.
    ExcludedPath,
    /// Its project is in `capture.excludeProjects`. Such a session is still given context.
    ExcludedProject,
    /// Its session was dismissed.
    Dismissed,
    /// It comes from a transcript, and dates from a time when the session's hooks were kept out of
    /// capture.
    OffTheRecord,
    /// A tombstone covers it.
    Forgotten,
}

impl From<Refusal> for DaemonError {
    fn from(refusal: Refusal) -> Self {
        if refusal == Refusal::Forgotten {
            return Self::forgotten();
        }
        let message = "this session or folder is dismissed or excluded from capture";
        let hint = "Nothing was stored. See `ctxmgr session list` and `ctxmgr config list`.";
        Error::new(ErrorKind::Conflict, message, hint).into()
    }
}

type Verdict<T = ()> = Result<T, Refusal>;

/// Where something comes from. What is unknown is left empty.
#[derive(Clone, Default)]
pub struct Provenance<'a> {
    pub session: Option<&'a str>,
    pub folder: Option<&'a Path>,
    pub project: Option<&'a str>,
    pub project_name: Option<&'a str>,
    /// The folders that may have been its project's root or would become one. They are given only
    /// if it has no project.
    pub possible_roots: Vec<&'a Path>,
    pub is_dismissed: bool,
    /// The last time at which a turn of the session was kept out of capture.
    pub uncaptured_until: Option<i64>,
    /// It comes from one of our exports or queue lines, whose output stays as it was stored.
    pub was_stored: bool,
}

/// How a memory is dated against tombstones, which cover nothing that is newer than they are.
#[derive(Clone, Copy, PartialEq)]
pub enum Dating {
    /// The memory is dated by its last change.
    Own,
    /// Somebody is saving it right now, so it is new whatever the clock says.
    Now,
    /// It has no date, so rules about its id and words apply, but none about a session's history.
    Unknown,
    /// It is a team file, dated by its author, so a forgotten phrase applies whatever the date.
    Foreign,
}

/// Returns whether an entry of a list of projects is one's name or id, or a folder that holds it.
pub fn is_named(entry: &str, name: &str, ids: &[String], roots: &[String]) -> bool {
    let folder = Some(Home::expand(entry.trim())).filter(|it| it.is_absolute());
    let holds = |folder: PathBuf| roots.iter().any(|root| Path::new(root).starts_with(&folder));
    ids.iter().map(String::as_str).chain([name]).any(|it| comparable(it) == comparable(entry))
        || folder.map(|folder| real_path(&folder)).is_some_and(holds)
}

/// Decides what may be stored, under the current settings and tombstones.
pub struct Gate<'a> {
    settings: Arc<Settings>,
    tombstones: &'a Tombstones,
}

/// Returns whether an event belongs to the turn of an earlier prompt.
fn continues_turn(event: &Event) -> bool {
    match &event.body {
        Body::ToolStart(_) | Body::ToolEnd(_) => true,
        Body::Stop { turn, .. } => !event.hook_source.is_empty() || turn.prompt.is_empty(),
        _ => false,
    }
}

fn refuse_if(condition: bool, refusal: Refusal) -> Verdict {
    if condition { Err(refusal) } else { Ok(()) }
}

impl<'a> Gate<'a> {
    /// Makes a gate that keeps these settings for its lifetime, but sees tombstones added later.
    pub fn new(settings: Arc<Settings>, tombstones: &'a Tombstones) -> Self {
        Self { settings, tombstones }
    }

    /// Returns whether the verdict on something of this time can depend on its project or its turn.
    /// Usually it cannot, and the caller need not look those up.
    pub fn needs_context(&self, at: i64) -> bool {
        self.excludes_projects() || self.tombstones.any_since(at.saturating_sub(LONGEST_TURN))
    }

    /// Returns whether the verdict on this event can depend on when its turn began.
    pub fn needs_turn(&self, event: &Event) -> bool {
        continues_turn(event) && self.tombstones.any_since(event.at.saturating_sub(LONGEST_TURN))
    }

    /// Returns whether any project is kept out of capture.
    pub fn excludes_projects(&self) -> bool {
        self.settings.exclusions.names_projects()
    }

    /// Returns whether a file or folder is kept out of capture.
    pub fn excludes_path(&self, path: &Path) -> bool {
        self.settings.exclusions.has_path(path)
    }

    /// Returns whether a project is kept out of capture.
    pub fn excludes_project(&self, id: &str, name: &str) -> bool {
        self.settings.exclusions.has_project(id, name)
    }

    /// Returns whether a project must stay on this machine, by its name, its ids or its folders.
    pub fn keeps_local(&self, name: &str, ids: &[String], roots: &[String]) -> bool {
        self.settings.list(&LOCAL_PROJECTS).iter().any(|entry| is_named(entry, name, ids, roots))
            || ids.iter().any(|id| self.excludes_project(id, name))
            || roots.iter().any(|root| self.excludes_path(Path::new(root)))
    }

    /// Returns whether a tool call names a path that is kept out of capture.
    pub fn excludes_call(&self, cwd: &str, call: &ToolCall) -> bool {
        self.settings.exclusions.has_call(cwd, call)
    }

    /// Fails if the folder or project is excluded, or the session is dismissed.
    pub fn check_capture(&self, from: &Provenance) -> Verdict {
        refuse_if(from.folder.is_some_and(|it| self.excludes_path(it)), Refusal::ExcludedPath)?;
        refuse_if(from.is_dismissed, Refusal::Dismissed)?;
        let folders = from.possible_roots.iter().filter_map(|root| root.file_name()?.to_str());
        let mut names = from.project_name.into_iter().chain(folders);
        let id = from.project.unwrap_or_default();
        refuse_if(names.any(|name| self.excludes_project(id, name)), Refusal::ExcludedProject)
    }

    /// Fails if a tombstone covers the described item.
    pub fn check(&self, descriptor: &Descriptor) -> Verdict {
        refuse_if(self.tombstones.cover(descriptor), Refusal::Forgotten)
    }

    /// Fails if the project with this id was ever forgotten, or one with this name or root folder
    /// has been forgotten since a time.
    pub fn check_project(&self, name: &str, since: i64) -> Verdict {
        let is_gone = self.tombstones.project_is_forgotten(name)
            || self.tombstones.place_forgotten_since(name, since);
        refuse_if(is_gone, Refusal::Forgotten)
    }

    /// Fails if a project at one of the possible roots has been forgotten since a time.
    pub fn check_roots(&self, from: &Provenance, since: i64) -> Verdict {
        let mut roots = from.possible_roots.iter();
        roots.try_for_each(|root| self.check_project(&root.to_string_lossy(), since))
    }

    /// Returns a stored event with an excerpt of its tool output, unless it has no more than that.
    pub fn excerpt(stored: &Event) -> Option<Admitted<Event>> {
        excerpt::of_event(stored).map(Admitted)
    }

    /// Admits an event, without the excluded tool calls that it lists or the output that nothing
    /// reads. `previous_talk` is the time of the prompt or reply before it, if that was looked up.
    pub fn event<'e>(
        &self,
        event: &'e Redacted<Event>,
        from: &Provenance,
        previous_talk: Option<i64>,
    ) -> Verdict<Admitted<Cow<'e, Event>>> {
        refuse_if(self.settings.exclusions.has_event(event), Refusal::ExcludedPath)?;
        let whole =
            self.settings.exclusions.trim(event).map_or(Cow::Borrowed(&**event), Cow::Owned);
        let is_kept_whole = from.was_stored || self.settings.keeps_all_output();
        let short = (!is_kept_whole).then(|| excerpt::of_event(&whole)).flatten();
        if self.tombstones.any_since(event.at) {
            // What was erased may have been stored in either form.
            for form in short.iter().chain([&*whole]) {
                self.check(&Descriptor::event(from.project, form))?;
            }
            self.check_roots(from, event.at)?;
            // A hook and a transcript give one event different ids and times.
            let is_erased = |content_key: &String| {
                self.tombstones.content_forgotten_since(content_key, event.at)
            };
            refuse_if(content_keys(&whole).iter().any(is_erased), Refusal::Forgotten)?;
        }
        let event = short.map_or(whole, Cow::Owned);
        // Asked to forget a phrase, an agent names it in its tool calls and tends to repeat it in
        // its answer. That turn began before the forgetting, so it is covered too.
        if self.needs_turn(&event) {
            let at = event.at.saturating_sub(LONGEST_TURN).max(previous_talk.unwrap_or(i64::MIN));
            let part = Descriptor { at, ..Descriptor::event(from.project, &event) };
            refuse_if(self.tombstones.cover_phrase(&part), Refusal::Forgotten)?;
        }
        self.check_capture(from)?;
        // A rewind has no text to keep out.
        let has_text = !matches!(event.body, Body::Rewind { .. });
        let was_uncaptured = from.uncaptured_until >= Some(event.at);
        refuse_if(event.is_past() && has_text && was_uncaptured, Refusal::OffTheRecord)?;
        Ok(Admitted(event))
    }

    /// Admits a turn of a live session's transcript. The turn is dated by the time at which it
    /// began.
    pub fn transcript_turn(
        &self,
        turn: Redacted<Turn>,
        from: &Provenance,
        began: i64,
    ) -> Verdict<Admitted<Turn>> {
        self.check(&Descriptor::turn(from, &turn, began))?;
        self.check_capture(from)?;
        refuse_if(from.uncaptured_until >= Some(began), Refusal::OffTheRecord)?;
        Ok(Admitted(turn.into_inner()))
    }

    /// Admits a memory or a revision of one. Exclusions do not apply: a captured memory is made of
    /// admitted events, and knowledge may be saved anywhere.
    pub fn memory(
        &self,
        project: Option<&str>,
        memory: Memory,
        dating: Dating,
    ) -> Verdict<Admitted<Memory>> {
        if dating != Dating::Now && self.tombstones.any_since(i64::MIN) {
            let mut descriptor = Descriptor::memory(project, &memory);
            if dating != Dating::Own {
                descriptor.class = Class::Knowledge;
            }
            descriptor.at = if dating == Dating::Unknown { 0 } else { descriptor.at };
            self.check(&descriptor)?;
            let undated = Descriptor { at: 0, ..descriptor };
            let has_phrase = dating == Dating::Foreign && self.tombstones.cover_phrase(&undated);
            refuse_if(has_phrase, Refusal::Forgotten)?;
        }
        Ok(Admitted(memory))
    }

    /// Fails if a write that waited in the queue, or its project, has been forgotten since.
    pub fn check_queued_call(&self, call: &Call, from: &Provenance) -> Verdict {
        self.check_roots(from, call.at)?;
        self.check(&Descriptor::call(from.project, call))
    }

    /// Admits the text of a message between agents.
    pub fn message(&self, text: String, from: &Provenance) -> Verdict<Admitted<String>> {
        self.check_capture(from).map(|()| Admitted(text))
    }

    /// Admits the record of an injection, whose reasons may quote a prompt.
    pub fn receipt(
        &self,
        mut receipt: Receipt,
        from: &Provenance,
        at: i64,
    ) -> Verdict<Admitted<Receipt>> {
        let texts = receipt.items.iter().map(|item| item.reason.as_str()).collect();
        self.check(&Descriptor {
            id: Some(&receipt.event_id),
            texts,
            ..Descriptor::history(from, at)
        })?;
        // A notice may quote what has been forgotten since, in a form that no tombstone knows.
        if self.tombstones.any_since(at) {
            receipt.items.iter_mut().for_each(|item| item.text = None);
        }
        // The id of an imported memory may itself be text that was forgotten.
        receipt.items.retain(|item| !self.tombstones.text_is_forgotten(&item.id));
        Ok(Admitted(receipt))
    }

    /// Admits a queue line that is to be set aside. It has no time, so only its text is compared.
    pub fn unreadable_line(&self, line: Redacted<String>) -> Verdict<Admitted<String>> {
        refuse_if(self.tombstones.text_is_forgotten(&line), Refusal::Forgotten)?;
        Ok(Admitted(line.into_inner()))
    }

    /// Empties the fields of an imported profile that hold a forgotten phrase.
    pub fn clear_profile(&self, project: &str, profile: &mut Profile) {
        for tombstone in self.tombstones.all().iter() {
            tombstone.clear_profile(project, profile);
        }
    }

    /// Returns how often anything has been forgotten. Slow work checks that this has not changed
    /// before it stores its result.
    pub fn generation(&self) -> usize {
        self.tombstones.all().len()
    }
}
