//! The one way in for events, whatever their source.
//!
//! Each event is admitted by the privacy gate, checked for being a duplicate, placed in its session
//! and project, and stored. Timeline entries, memories and alerts are then derived from it.

mod backfill;
mod delivery;
mod derive;
mod duplicates;
pub mod legacy;
pub mod live_transcripts;
mod moves;
mod pipeline;
mod session;

use std::collections::HashMap;

use ctxmgr_core::Error;
use ctxmgr_core::event::Event;
use ctxmgr_core::redact::Redacted;

use crate::error::Result;
use crate::policy::Refusal;
use crate::services::Services;
use crate::store::sessions::SessionRow;
use crate::store::{Tx, events};
pub use backfill::backfill;
pub use delivery::delivery;
use pipeline::Pipeline;
pub use session::presumed as presumed_session;

/// The source of an event. All sources meet the same privacy gate.
#[derive(Clone, Copy, PartialEq)]
pub enum Source<'a> {
    /// A hook sent it, so it also says what its agent is doing.
    Hook,
    /// A hook or one of ContextManager 2's scripts queued it.
    Queue,
    /// An operation made it, or it is in an import file that has nothing derived from it.
    Operation,
    /// It is the end of a turn, read from the transcript of a live session.
    LiveTranscript,
    /// ContextManager 2 held it for a session without a project. Its queue may have had it too.
    HeldCapture,
    /// It is in one of our exports, which brings its own memories and is no cause for alerts.
    Export,
    /// It is replayed from a past session on this branch. What is live is left alone.
    PastTranscript { branch: Option<&'a str> },
}

impl Source<'_> {
    fn is_past(self) -> bool {
        matches!(self, Self::PastTranscript { .. })
    }

    /// Returns whether one of our programs has stored the event before, and chose then how much of
    /// its output to keep. The old scripts' lines name no hook file.
    fn has_stored(self, event: &Event) -> bool {
        self == Self::Export || (self == Self::Queue && !event.hook_source.is_empty())
    }

    fn is_live(self) -> bool {
        !self.is_past() && self != Self::Export
    }
}

/// What became of one event.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Stored,
    /// It changed its session or agent, and has nothing to store.
    Noted,
    /// It reports the state of an agent that is not followed.
    Ignored,
    /// It is stored already.
    Duplicate,
    /// It is from a transcript, at a time for which hooks have reported the session.
    Hooked,
    /// The privacy gate has refused it.
    Refused(Refusal),
    /// It failed validation.
    Invalid(Error),
}

impl Outcome {
    /// Returns `Some` if the event has updated its session, with whether that session is being
    /// captured.
    pub fn reached_session(&self) -> Option<bool> {
        match self {
            Self::Stored | Self::Noted => Some(true),
            Self::Refused(Refusal::ExcludedProject) => Some(false),
            _ => None,
        }
    }
}

/// The result of [`events`].
#[derive(Default)]
pub struct Ingested {
    /// There is one outcome for each event, in their order.
    pub outcomes: Vec<Outcome>,
    /// The events' sessions as they are now, by id. Those that are not on record are missing.
    pub sessions: HashMap<String, SessionRow>,
}

/// Ingests events within the caller's transaction. Each session's are taken together and in order,
/// so that they can be written in sets. Fails while capture is paused.
pub async fn events(
    services: &Services,
    tx: &mut Tx,
    source: Source<'_>,
    events: &[Redacted<Event>],
) -> Result<Ingested> {
    services.settings().allow_capture()?;
    let ids: Vec<&str> = events.iter().map(|event| event.id.as_str()).collect();
    let mut known = events::known(tx, &ids).await?;
    let mut ingested =
        Ingested { outcomes: vec![Outcome::Duplicate; events.len()], ..Ingested::default() };
    let (mut groups, mut group_of) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (index, event) in events.iter().enumerate() {
        if let Err(error) = event.validate() {
            ingested.outcomes[index] = Outcome::Invalid(error);
        } else if known.insert(event.id.clone()) {
            let group = *group_of.entry(&event.session_id).or_insert(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push(index);
        }
    }
    for group in groups {
        let mut pipeline = Pipeline::open(services, tx, source, &events[group[0]]).await?;
        for index in group {
            ingested.outcomes[index] = pipeline.take(tx, &events[index]).await?;
        }
        ingested
            .sessions
            .extend(pipeline.close(tx).await?.map(|session| (session.id.clone(), session)));
    }
    Ok(ingested)
}

/// Ingests one event, and fails if it is invalid.
pub async fn event(
    services: &Services,
    tx: &mut Tx,
    source: Source<'_>,
    event: &Redacted<Event>,
) -> Result<Outcome> {
    match events(services, tx, source, std::slice::from_ref(event)).await?.outcomes.remove(0) {
        Outcome::Invalid(error) => Err(error.into()),
        outcome => Ok(outcome),
    }
}
