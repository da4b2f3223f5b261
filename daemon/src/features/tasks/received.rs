//! Describes a session for the machines that lack its events, and reads that description there.
//!
//! It is a detail of the session's automatic snapshot, so it is synced and forgotten with that.

use ctxmgr_core::api::{Handover, Memory, Task};
use ctxmgr_core::{details, time};

use super::work::{self, State};
use super::{Story, recap};
use crate::error::Result;
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, Tx, Visibility, erase, memories};

const MAX_TASKS: usize = 30;
const MAX_FILES: usize = 20;

/// Returns what another machine needs of a session.
pub fn describe(session: &SessionRow, story: &Story, state: &State) -> Handover {
    let mut tasks = recap::by_own_turns(session, story);
    tasks.drain(..tasks.len().saturating_sub(MAX_TASKS));
    tasks.iter_mut().for_each(|task| task.files.truncate(MAX_FILES));
    Handover {
        started_at: session.started_at,
        prompted_at: story.tasks.last().map(|task| task.last().at),
        ended_at: session.ended_at,
        died: session.died,
        continues: session.continues.clone(),
        own: Some(state.snapshot.clone()).filter(|own| *own != state.automatic),
        has_substance: state.has_substance,
        is_open: state.is_open,
        tasks,
    }
}

/// Returns the state of a session that ran on another machine, or `None` for any other.
pub async fn state(db: &mut Db, session: &SessionRow) -> Result<Option<State>> {
    if session.event_count > 0 {
        return Ok(None);
    }
    let row =
        memories::by_id(db, &Visibility::Everything, &work::automatic_id(&session.id)).await?;
    let Some((handover, memory)) =
        row.and_then(|row| Some((row.memory.get(details::HANDOVER)?, row.memory)))
    else {
        return Ok(None);
    };
    let automatic = work::from_memory(&memory);
    let is_marked_done = session.done_at.is_some() && session.done_at >= handover.prompted_at;
    let local = |at: String| time::parse_rfc3339(&at).map_or(at, time::local_rfc3339);
    let in_this_zone = |task: Task| Task {
        started_at: local(task.started_at),
        ended_at: local(task.ended_at),
        ..task
    };
    Ok(Some(State {
        snapshot: handover.own.unwrap_or_else(|| automatic.clone()),
        automatic,
        has_substance: handover.has_substance,
        is_open: handover.is_open,
        is_unfinished: handover.is_open && !is_marked_done,
        is_marked_done,
        received_tasks: handover.tasks.into_iter().map(in_this_zone).collect(),
        failed_at: Default::default(),
    }))
}

/// Brings a session into line with its automatic snapshot, which another machine has changed from
/// `old` to `new`. A session that ran here only takes the marks that it is done or dismissed.
pub async fn follow(
    tx: &mut Tx,
    project: Option<&str>,
    old: Option<&Memory>,
    new: Option<&Memory>,
) -> Result<()> {
    let Some(id) = new.or(old).and_then(|snapshot| snapshot.session_id.as_deref()) else {
        return Ok(());
    };
    let known = sessions::get(tx, id).await?;
    let ran_here = known.as_ref().is_some_and(|session| session.event_count > 0);
    let Some(snapshot) = new else {
        return match known.filter(|session| !ran_here && session.dismissed_at.is_none()) {
            Some(session) => erase::session(tx, session.seq).await,
            None => Ok(()),
        };
    };
    if let Some(handover) = snapshot.get(details::HANDOVER).filter(|_| !ran_here) {
        let mut session = SessionRow {
            id: id.to_owned(),
            project_id: project.map(str::to_owned),
            origin: snapshot.origin.clone(),
            label: handover.tasks.first().map(|task| task.goal.clone()).unwrap_or_default(),
            branch: snapshot.branch.clone(),
            started_at: handover.started_at,
            last_activity_at: snapshot.updated,
            snapshot_at: snapshot.updated,
            ended_at: handover.ended_at,
            died: handover.died,
            ..known.unwrap_or_default()
        };
        sessions::save(tx, &mut session).await?;
        if let Some(earlier) = &handover.continues {
            sessions::note_takeover(tx, id, earlier).await?;
        }
    }
    let dismissed_at = snapshot.get(details::DISMISSED_AT);
    if dismissed_at != old.and_then(|old| old.get(details::DISMISSED_AT))
        && let Some(session) = sessions::get(tx, id).await?
    {
        tx.changes.all_projects = true;
        sessions::save(tx, &mut SessionRow { dismissed_at, ..session }).await?;
    }
    sessions::mark_done(tx, id, snapshot.get(details::DONE_AT)).await
}
