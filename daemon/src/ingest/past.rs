//! Events replayed from a transcript. They meet the same checks as live ones and give the same
//! timeline, observations and fixes, but leave what is live alone.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;

use ctxmgr_core::api::ImportReport;
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::time;

use super::hooked::Hooked;
use super::{fingerprint, new_session};
use crate::app::App;
use crate::continuity::{Stored, handover, label, likenesses, remember, rewind, timeline};
use crate::corrections;
use crate::fault::Result;
use crate::forget::Subject;
use crate::identity::{self, Place, bind};
use crate::store::sessions::{self, SessionRow};
use crate::store::timeline::Entry;
use crate::store::{Tx, events, past, projects};

/// A rule in an older prompt is not put up for review.
const RULE_AGE: i64 = 7 * time::DAY;

pub const EXCLUDED: &str = "excluded by the settings";
const DISMISSED: &str = "in a dismissed session";
const OFF_THE_RECORD: &str = "from a time when its session may have been off the record";
const HOOKED: &str = "from a time when hooks reported its session";

/// Consecutive events of one session.
pub struct Stretch {
    pub session_id: String,
    pub branch: Option<String>,
    pub events: Vec<Redacted<Event>>,
    pub is_last: bool,
}

pub fn skip(skipped: &mut BTreeMap<String, u64>, reason: &str, count: usize) {
    *skipped.entry(reason.to_owned()).or_default() += count as u64;
}

pub async fn stretch(
    app: &App,
    tx: &mut Tx,
    stretch: Stretch,
    report: &mut ImportReport,
) -> Result<()> {
    let Stretch { session_id, branch, events, is_last } = stretch;
    let stored = sessions::get(tx, &session_id)?;
    let Some(mut session) = stored.or_else(|| events.first().map(|first| new_session(first)))
    else {
        return Ok(());
    };
    let mut hooked = Hooked::of(tx, &session)?;
    let folder = Some(Path::new(&session.cwd)).filter(|folder| folder.is_absolute());
    let place = match folder {
        Some(folder) if session.project_id.is_none() => Some(identity::locate(tx, folder).await?),
        _ => None,
    };
    let events = admit(app, tx, (&session, place.as_ref()), &mut hooked, events, report)?;
    if !events.is_empty() {
        let exclusions = &app.settings().exclusions;
        let is_excluded = |name: &OsStr| exclusions.has_project("", &name.to_string_lossy());
        if place.iter().flat_map(possible_roots).filter_map(Path::file_name).any(is_excluded) {
            skip(&mut report.skipped, EXCLUDED, events.len());
            return Ok(());
        }
        let project = match place {
            Some(place) if place.repository.is_some() => place.settle(tx).await?,
            place => place.and_then(|place| place.project_id),
        };
        let row = projects::by_id(tx, project.as_deref().or(session.project_id.as_deref()))?;
        if row.is_some_and(|row| exclusions.has_project(&row.id, &row.name)) {
            skip(&mut report.skipped, EXCLUDED, events.len());
            return Ok(());
        }
        extend(&mut session, &events, &branch);
        match project {
            Some(project) => bind(tx, &mut session, &project).map(drop)?,
            None => sessions::save(tx, &mut session)?,
        }
        store(app, tx, &SessionRow { branch, ..session.clone() }, &events)?;
        let label = session.label.clone();
        let times = events.iter().map(|event| event.at);
        let times = times.fold((i64::MAX, i64::MIN), |(from, to), at| (from.min(at), to.max(at)));
        rewind::apply(tx, &mut session, times)?;
        if session.label != label {
            sessions::save(tx, &mut session)?;
        }
        report.imported += events.len() as u64;
    }
    if session.seq != 0 && session.project_id.is_none() && session.dismissed_at.is_none() {
        report.unplaced = Some(session.cwd.clone());
    }
    if is_last && session.ended_at.is_some() && session.snapshot_at < session.last_activity_at {
        handover::store_snapshot(app, tx, &mut session)?;
        sessions::save(tx, &mut session)?;
    }
    Ok(())
}

/// Where a project that we do not have would be, or was. Any folder that is gone may have been it.
fn possible_roots(place: &Place) -> Vec<&Path> {
    let gone = place.folder.ancestors().take_while(|folder| !folder.exists());
    gone.chain(place.root()).filter(|_| place.project_id.is_none()).collect()
}

/// The events that are new and may be kept. The others are counted.
fn admit(
    app: &App,
    tx: &mut Tx,
    (session, place): (&SessionRow, Option<&Place>),
    hooked: &mut Hooked,
    events: Vec<Redacted<Event>>,
    report: &mut ImportReport,
) -> Result<Vec<Redacted<Event>>> {
    let project = session.project_id.as_deref().or(place.and_then(|at| at.project_id.as_deref()));
    let roots = place.map(possible_roots).unwrap_or_default();
    let is_forgotten = |event: &Event| {
        let tombstones = &app.tombstones;
        tombstones.reach(event.at)
            && (tombstones.cover(&Subject::event(project, event))
                || roots
                    .iter()
                    .any(|root| tombstones.took_place(&root.to_string_lossy(), event.at))
                || likenesses(event).iter().any(|like| tombstones.took_like(like, event.at)))
    };
    // Another import may have stored them since they were first looked for.
    let mut known: HashSet<String> = past::known(tx, events.iter().map(|event| &**event))?;
    let mut admitted = Vec::new();
    for event in events {
        if !known.insert(event.id.clone()) {
            report.unchanged += 1;
        } else if session.dismissed_at.is_some() {
            skip(&mut report.skipped, DISMISSED, 1);
        } else if is_forgotten(&event) {
            report.forgotten += 1;
        } else if hooked.absorb(tx, &event)? {
            skip(&mut report.skipped, HOOKED, 1);
        } else if session.uncaptured_until >= Some(event.at)
            && !matches!(event.body, Body::Rewind { .. })
        {
            skip(&mut report.skipped, OFF_THE_RECORD, 1);
        } else {
            admitted.push(event);
        }
    }
    Ok(admitted)
}

/// A session that no hook has reported is over, until one does.
fn extend(session: &mut SessionRow, events: &[Redacted<Event>], branch: &Option<String>) {
    for event in events {
        if event.at >= session.last_activity_at && branch.is_some() {
            session.branch.clone_from(branch);
        }
        session.note_source(&event.hook_source);
        session.started_at = session.started_at.min(event.at);
        session.last_activity_at = session.last_activity_at.max(event.at);
        if session.label.is_empty() {
            session.label = label(event).unwrap_or_default();
        }
    }
    if session.seq == 0 || session.ended_at.is_some() {
        session.ended_at = Some(session.last_activity_at);
    }
    // What is added may lie before the session's end, and still change its state.
    session.snapshot_at = session.snapshot_at.min(session.last_activity_at.saturating_sub(1));
    session.event_count += events.len() as i64;
}

fn store(app: &App, tx: &mut Tx, session: &SessionRow, events: &[Redacted<Event>]) -> Result<()> {
    let project = session.project_id.as_deref();
    let mut stored = Vec::new();
    for event in events {
        let seq = events::insert(tx, event, session.seq, project, &fingerprint(event))?;
        let entry = timeline::entry(session, event).map(|entry| Entry { event: seq, ..entry });
        if let Some(entry) = &entry {
            crate::store::timeline::insert(tx, seq, session.seq, project, entry)?;
        }
        stored.push((event, seq, entry));
    }
    for (event, seq, entry) in stored {
        remember(app, tx, session, &Stored { seq, project, event }, entry.as_ref())?;
        if time::now() - event.at < RULE_AGE {
            corrections::propose(tx, session, event)?;
        }
    }
    Ok(())
}
