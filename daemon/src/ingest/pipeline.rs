//! Takes the new events of one session through the steps of ingestion.

use std::borrow::Cow;
use std::path::Path;

use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::{off_record, time};

use super::duplicates::{self, Duplicates};
use super::{Outcome, Source, derive, moves, session};
use crate::analysis::events::label;
use crate::error::Result;
use crate::features::agents::registry;
use crate::features::identity::{self, Place};
use crate::features::observations::rewind;
use crate::features::transcripts;
use crate::policy::{Admitted, Gate, Provenance, Refusal};
use crate::services::Services;
use crate::store::events::{self, NewEvent};
use crate::store::projects::{self, ProjectRow};
use crate::store::sessions::{self, SessionRow};
use crate::store::visits::{self, Visit};
use crate::store::{Tx, turns};

type Verdict<'a> = std::result::Result<Admitted<Cow<'a, Event>>, Refusal>;

/// One session while its events are ingested. The session is read once and saved once.
pub struct Pipeline<'a> {
    services: &'a Services,
    gate: Gate<'a>,
    source: Source<'a>,
    session: SessionRow,
    /// The session as it was read.
    stored: SessionRow,
    /// The events come from the transcript of a session that ran off the record.
    is_off_record: bool,

    duplicates: Duplicates,
    /// The project and the folder that were last looked up.
    project: Option<ProjectRow>,
    place: Option<(&'a str, Place)>,
    /// Tool calls wait here and are written as one set, before any other event is taken.
    unwritten: Vec<NewEvent<'a>>,
    /// The earliest and latest times of the events that were stored.
    span: Option<(i64, i64)>,
}

impl<'a> Pipeline<'a> {
    /// Starts a pipeline for the session of this event, which need not be on record.
    pub async fn open(
        services: &'a Services,
        tx: &mut Tx,
        source: Source<'a>,
        first: &Event,
    ) -> Result<Self> {
        let session =
            sessions::get(tx, &first.session_id).await?.unwrap_or_else(|| session::new(first));
        Ok(Self {
            services,
            gate: services.gate(),
            source,
            duplicates: Duplicates::of(tx, &session, source).await?,
            is_off_record: source.is_past() && off_record::is_marked(&services.home, &session.id)?,
            stored: session.clone(),
            session,
            project: None,
            place: None,
            unwritten: Vec::new(),
            span: None,
        })
    }

    /// Ingests the session's next event, whose id is new.
    pub async fn take(&mut self, tx: &mut Tx, event: &'a Redacted<Event>) -> Result<Outcome> {
        let is_tool_call = matches!(event.body, Body::ToolStart(_) | Body::ToolEnd(_));
        if !is_tool_call || self.session.has_source_besides(&event.hook_source) {
            self.write(tx).await?;
        }
        let outcome = self.steps(tx, event).await?;
        if !is_tool_call {
            self.write(tx).await?;
        }
        // A turn that hooks were to leave out must not come in through its transcript.
        let is_talk = matches!(event.body, Body::Prompt { .. } | Body::Stop { .. });
        let is_left_out = matches!(outcome, Outcome::Refused(why) if why != Refusal::Forgotten);
        if is_talk && is_left_out && !self.source.is_past() {
            sessions::note_uncaptured(tx, &self.session.id, event.at).await?;
        }
        if let (Source::Hook | Source::Queue, Some(is_kept)) =
            (self.source, outcome.reached_session())
        {
            registry::follow(tx, &mut self.session, is_kept, event).await?;
        }
        Ok(outcome)
    }

    async fn steps(&mut self, tx: &mut Tx, event: &'a Redacted<Event>) -> Result<Outcome> {
        let mut verdict = self.admit(tx, event).await?;
        if let Body::Waiting { .. } = event.body {
            let is_of_an_agent = verdict.is_ok() && self.session.phase.is_some();
            return Ok(if is_of_an_agent { Outcome::Noted } else { Outcome::Ignored });
        }
        let fingerprint =
            duplicates::fingerprint(verdict.as_ref().map_or(event, |it| -> &Event { it }));
        if matches!(verdict, Ok(_) | Err(Refusal::OffTheRecord))
            && let Some(repeat) =
                self.duplicates.check(tx, &self.session, self.source, event, &fingerprint).await?
        {
            return Ok(repeat);
        }
        match verdict {
            // The session is followed all the same, so that it can be given context.
            Err(Refusal::ExcludedProject) if !self.source.is_past() => {}
            Err(refusal) => return Ok(Outcome::Refused(refusal)),
            Ok(_) => {}
        }
        let (is_new, named) = (self.session.seq == 0, self.named_project(tx, event).await?);
        let mut has_moved = false;
        // A session of an excluded project stays there, since its agent may quote from that.
        if verdict.is_ok() && !is_new {
            match self.follow_move(tx, event, named.as_deref()).await? {
                Ok(moved) => has_moved = moved,
                Err(refusal) => return Ok(Outcome::Refused(refusal)),
            }
        }
        if self.place(tx, event, named.as_deref()).await? || has_moved {
            // A project that has just been made may have a name that is excluded.
            verdict = self.admit(tx, event).await?;
        }
        session::advance(tx, &mut self.session, self.source, event, is_new).await?;
        let admitted = match verdict {
            Ok(admitted) => admitted,
            Err(refusal) => return Ok(Outcome::Refused(refusal)),
        };
        if self.source.is_live() && transcripts::tells_turns(event) {
            turns::request_transcript(tx, self.session.seq, event.transcript.as_deref()).await?;
            // The transcript gives this turn's stop event, with its text.
            if matches!(event.body, Body::Stop { .. }) {
                return Ok(Outcome::Noted);
            }
        }
        let session = &mut self.session;
        session.event_count += 1;
        session.note_source(&event.hook_source);
        if session.label.is_empty() {
            session.label = label(event).unwrap_or_default();
        }
        let (from, until) = self.span.unwrap_or((event.at, event.at));
        self.span = Some((from.min(event.at), until.max(event.at)));
        let project = named.or_else(|| session.project_id.clone());
        self.unwritten.push(NewEvent { event: admitted, project, fingerprint });
        Ok(Outcome::Stored)
    }

    /// Asks the gate, after looking up what it needs to know of the event.
    async fn admit(&mut self, tx: &mut Tx, event: &'a Redacted<Event>) -> Result<Verdict<'a>> {
        let (mut project, mut previous_talk) = (self.session.project_id.clone(), None);
        if self.gate.needs_context(event.at) {
            project = self.named_project(tx, event).await?.or(project);
            if project.is_none() && Path::new(&event.cwd).is_absolute() {
                if self.place.as_ref().is_none_or(|(cwd, _)| *cwd != event.cwd) {
                    self.place =
                        Some((&event.cwd, identity::locate(tx, Path::new(&event.cwd)).await?));
                }
                project = self.place.as_ref().and_then(|(_, place)| place.project_id.clone());
            }
            self.look_up(tx, project.as_deref()).await?;
            if self.gate.needs_turn(event) {
                let talk =
                    events::latest_talk_back_to(tx, self.session.seq, event.at, |_| true).await?;
                previous_talk = talk.first().map(|previous| previous.at);
            }
        }
        let row = self.project.as_ref().filter(|row| Some(&row.id) == project.as_ref());
        let place = self.place.as_ref().filter(|(cwd, _)| project.is_none() && *cwd == event.cwd);
        // An export has a session's dismissal ahead of the events that were captured before it.
        let is_restored = |since| self.source == Source::Export && time::precedes(event.at, since);
        let from = Provenance {
            folder: None,
            project: project.as_deref(),
            project_name: row.map(|row| row.name.as_str()),
            possible_roots: place.map(|(_, place)| place.possible_roots()).unwrap_or_default(),
            is_dismissed: self.session.dismissed_at.is_some_and(|since| !is_restored(since)),
            was_stored: self.source.has_stored(event),
            uncaptured_until: match self.is_off_record {
                true => Some(i64::MAX),
                false => self.session.uncaptured_until.filter(|_| self.source.is_past()),
            },
            ..self.session.provenance()
        };
        Ok(self.gate.event(event, &from, previous_talk))
    }

    /// Takes the session to the repository in which an event has happened, and returns whether that
    /// is another one. It stays where it is if the gate keeps the event out of that project.
    async fn follow_move(
        &mut self,
        tx: &mut Tx,
        event: &Event,
        named: Option<&str>,
    ) -> Result<std::result::Result<bool, Refusal>> {
        if let Some(project) = named {
            if self.source == Source::Export
                && self.session.project_id.as_ref().is_some_and(|own| own != project)
            {
                let (project_id, cwd) = (project.to_owned(), event.cwd.clone());
                let visit = Visit { project_id, cwd, branch: None, until: event.at };
                visits::save(tx, self.session.seq, &visit).await?;
                self.session.moved = true;
            }
            return Ok(Ok(false));
        }
        if self.source == Source::Export {
            return Ok(Ok(false));
        }
        let Some(to) = moves::destination(tx, &self.session, event).await? else {
            return Ok(Ok(false));
        };
        let project = projects::by_id(tx, to.place.project_id.as_deref()).await?;
        let there = Provenance {
            project: to.place.project_id.as_deref(),
            project_name: project.as_ref().map(|project| project.name.as_str()),
            possible_roots: to.place.possible_roots(),
            ..Provenance::default()
        };
        if let Err(refusal) =
            self.gate.check_roots(&there, event.at).and(self.gate.check_capture(&there))
        {
            return Ok(Err(refusal));
        }
        self.write(tx).await?;
        moves::follow(tx, &mut self.session, to).await.map(|()| Ok(true))
    }

    /// Makes `self.project` the project with this id. Returns false if there is none.
    async fn look_up(&mut self, tx: &mut Tx, id: Option<&str>) -> Result<bool> {
        if id.is_some() && self.project.as_ref().map(|row| row.id.as_str()) != id {
            self.project = projects::by_id(tx, id).await?;
        }
        Ok(id.is_some() && self.project.is_some())
    }

    /// Returns the project that the event's sender has named, if it exists.
    async fn named_project(&mut self, tx: &mut Tx, event: &Event) -> Result<Option<String>> {
        let exists = self.look_up(tx, event.project.as_deref()).await?;
        Ok(event.project.clone().filter(|_| exists))
    }

    /// Follows the session's branch, and looks for its project while it has none. That is done for
    /// the events that may come from another folder. Returns true if the session has been given a
    /// project.
    async fn place(&mut self, tx: &mut Tx, event: &Event, named: Option<&str>) -> Result<bool> {
        let is_first = self.session.seq == 0 || (self.source.is_past() && self.span.is_none());
        if !is_first && !matches!(event.body, Body::SessionStart { .. } | Body::Prompt { .. }) {
            return Ok(false);
        }
        session::follow_branch(&mut self.session, self.source, event);
        let folder = Path::new(&event.cwd);
        let project = match named {
            _ if self.session.project_id.is_some() => None,
            None if folder.is_absolute() => match identity::locate(tx, folder).await? {
                place if place.repository.is_some() => place.settle(tx).await?,
                place => place.project_id,
            },
            named => named.map(str::to_owned),
        };
        let Some(project) = project else { return Ok(false) };
        identity::bind(tx, &mut self.session, &project).await.map(|_| true)
    }

    /// Stores the events that wait, and derives from them.
    async fn write(&mut self, tx: &mut Tx) -> Result<()> {
        let events = std::mem::take(&mut self.unwritten);
        if events.is_empty() {
            return Ok(());
        }
        let stored = events::insert_all(tx, self.session.seq, &events).await?;
        derive::from_events(self.services, tx, self.source, &mut self.session, &stored).await
    }

    /// Writes what is left. Returns the session, unless nothing has put it on record.
    pub async fn close(mut self, tx: &mut Tx) -> Result<Option<SessionRow>> {
        self.write(tx).await?;
        if self.session.seq == 0 {
            return Ok(None);
        }
        // A transcript may bring turns whose rewind a hook has reported long before.
        if let Some(span) = self.span.filter(|_| self.source.is_past()) {
            rewind::apply(self.services, tx, &mut self.session, span).await?;
        }
        sessions::save_changes(tx, self.stored, &mut self.session).await?;
        Ok(Some(self.session))
    }
}
