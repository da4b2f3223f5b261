//! Keeps a session's state when it stops, and finds the sessions whose work is unfinished.

use ctxmgr_core::api::{Memory, Snapshot};
use ctxmgr_core::details;
use ctxmgr_core::text::{one_line, truncate};
use ctxmgr_core::time::{self, MINUTE};

use super::work::{self, State};
use super::{recap, received};
use crate::error::Result;
use crate::features::tasks;
use crate::policy::Dating;
use crate::services::Services;
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, Durability, Tx, Visibility, memories, turns};
use ctxmgr_core::details::Detail;

/// A session that is silent for this long may have died unnoticed.
const QUIET: i64 = 10 * MINUTE;

const SESSIONS_CONSIDERED: usize = 10;
/// Sessions that were only opened must not hide those before them.
const SESSIONS_READ: u32 = 100;

/// Writes the session's one automatic snapshot. The caller saves the session.
pub async fn store_snapshot(
    services: &Services,
    tx: &mut Tx,
    session: &mut SessionRow,
) -> Result<()> {
    session.snapshot_at = session.last_activity_at;
    if received::state(tx, session).await?.is_some() {
        return Ok(());
    }
    let confined = session.clone().confined();
    let story = tasks::story(tx, &confined, tasks::RECENT_TURNS).await?;
    let state = work::of_story(tx, &confined, &story).await?;
    let snapshot = &state.automatic;
    let old = memories::by_id(tx, &Visibility::Everything, &snapshot.id).await?;
    let base = Memory {
        id: snapshot.id.clone(),
        created: old.as_ref().map_or(session.last_activity_at, |old| old.memory.created),
        updated: session.last_activity_at,
        origin: session.origin.clone(),
        session_id: Some(session.id.clone()),
        branch: session.branch.clone(),
        ..Memory::default()
    };
    let memory = work::to_memory(snapshot, base)
        .with(details::HANDOVER, received::describe(session, &story, &state))
        .with(details::DONE_AT, session.done_at)
        .with(details::DISMISSED_AT, session.dismissed_at);
    let project = session.project_id.as_deref();
    let admitted = services.gate().memory(project, memory, Dating::Own).ok();
    let Some(memory) = admitted.filter(|memory| !memory.content.is_empty()) else { return Ok(()) };
    match old {
        Some(old) if old.project_id == session.project_id && old.memory == *memory => return Ok(()),
        Some(old) if old.project_id == session.project_id => {
            return memories::replace(tx, &old, &memory).await;
        }
        Some(old) => memories::remove(tx, &old).await?,
        None => {}
    }
    memories::insert(tx, project, &memory).await.map(drop)
}

/// Stores the snapshot of a session that has ended or died, and has its transcript read once more.
/// The caller saves the session.
pub async fn finish_session(
    services: &Services,
    tx: &mut Tx,
    session: &mut SessionRow,
) -> Result<()> {
    // The last reply may not have been on disk yet when its turn stopped.
    turns::request_transcript(tx, session.seq, None).await?;
    store_snapshot(services, tx, session).await
}

/// Stores the snapshots of sessions that have died or fallen silent without reporting an end.
pub async fn sweep(services: &Services) -> Result<()> {
    let is_due = |session: &SessionRow| {
        let unsaved = session.snapshot_at < session.last_activity_at;
        work::has_died(session) || (unsaved && time::since(session.last_activity_at) >= QUIET)
    };
    let open = sessions::to_watch(&mut *services.store.read().await?).await?;
    for id in open.into_iter().filter(is_due).map(|session| session.id) {
        let mut tx = services.store.begin(Durability::Logged).await?;
        if let Some(mut session) = sessions::get(&mut tx, &id).await?.filter(is_due) {
            session.died = work::has_died(&session);
            session.process.take_if(|_| session.died);
            finish_session(services, &mut tx, &mut session).await?;
            sessions::save(&mut tx, &mut session).await?;
        }
        services.store.commit(tx).await?;
    }
    Ok(())
}

/// Brings the snapshots of running sessions up to date, and gives a hand-over to any since a time
/// that lacks one.
pub async fn refresh(services: &Services, since: i64) -> Result<()> {
    let due = sessions::without_handover(&mut *services.store.read_long().await?, since).await?;
    for id in due {
        let mut tx = services.store.begin_in_background().await?;
        if let Some(mut session) = sessions::get(&mut tx, &id).await? {
            store_snapshot(services, &mut tx, &mut session).await?;
            sessions::save(&mut tx, &mut session).await?;
        }
        services.store.commit(tx).await?;
    }
    Ok(())
}

/// Sets or clears the time at which a session's work was marked as done, in its snapshot too.
pub async fn mark_done(tx: &mut Tx, session_id: &str, at: Option<i64>) -> Result<()> {
    mark_snapshot(tx, session_id, details::DONE_AT, at).await?;
    sessions::mark_done(tx, session_id, at).await
}

/// Sets or clears a time in a session's automatic snapshot, by which other machines learn of it.
pub async fn mark_snapshot(
    tx: &mut Tx,
    session_id: &str,
    detail: Detail<i64>,
    at: Option<i64>,
) -> Result<()> {
    let id = work::automatic_id(session_id);
    if let Some(snapshot) = memories::by_id(tx, &Visibility::Everything, &id).await? {
        let mark = |memory: &mut Memory| {
            memory.details.shift_remove(detail.name);
            memory.set(detail, at);
        };
        memories::amend(tx, &snapshot, mark).await?;
    }
    Ok(())
}

/// Returns the words that name a snapshot's branch, to follow its agent.
pub fn on_branch(snapshot: &Snapshot) -> String {
    snapshot.branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default()
}

/// Returns the project's other sessions that have anything to tell, most recently active first.
pub async fn others(
    db: &mut Db,
    project: &str,
    except: Option<&str>,
    since: i64,
) -> Result<Vec<(SessionRow, State)>> {
    let mut found = Vec::new();
    for session in sessions::recent(db, project, since, SESSIONS_READ).await? {
        if found.len() < SESSIONS_CONSIDERED && Some(session.id.as_str()) != except {
            let state = work::state(db, &session).await?;
            found.extend((!state.is_empty()).then_some((session, state)));
        }
    }
    // Work that a later session took over and went on with is now that session's to finish.
    for place in 0..found.len() {
        let earlier = &found[place].0;
        let is_taken_over = found[..place].iter().any(|(later, state)| {
            later.continues.as_ref() == Some(&earlier.id) && state.has_substance
        });
        found[place].1.is_unfinished &= !is_taken_over;
    }
    Ok(found)
}

/// Says in one line whose work it is and where it stands.
pub fn summary(session: &SessionRow, state: &State) -> String {
    let snapshot = &state.snapshot;
    let fate = match session.ended_at {
        _ if work::has_died(session) => "died",
        Some(_) => "ended",
        None => "last active",
    };
    let ago = time::ago(session.last_activity_at);
    let id = truncate(&session.id, 40);
    let place = if state.received_tasks.is_empty() { "" } else { " on another machine" };
    let mut line =
        format!("{}{}, {fate}{place} {ago} (session {id}):", snapshot.agent, on_branch(snapshot));
    let works = || std::iter::once(&snapshot.work).chain(&snapshot.since);
    let parts = [
        ("", Some(snapshot.work.working_on.clone())),
        ("Latest: ", works().flat_map(|work| &work.instructions).last().cloned()),
        ("Blocked: ", state.blockers().next().cloned()),
        ("Next: ", state.next_steps().next().cloned()),
        ("Changed: ", Some(recap::file_names(&state.automatic.work.key_files))),
    ];
    for (label, text) in parts {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            let text = one_line(&text, 110);
            line += &format!(
                " {label}{text}{}",
                if text.ends_with(['.', '?', '!', '…']) { "" } else { "." }
            );
        }
    }
    line
}
