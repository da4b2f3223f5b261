//! Lists sessions, binds them to projects and dismisses them.

use ctxmgr_core::Error;
use ctxmgr_core::api::*;
use ctxmgr_core::details::DISMISSED_AT;

use super::Scope;
use super::scope::MANUAL_SESSION;
use crate::error::Result;
use crate::features::identity;
use crate::features::tasks::{self, handover, recap, work};
use crate::store::sessions::{self, Filter, SessionRow};
use crate::store::{Db, Tx, Visibility, projects, visits};

/// Lists the sessions that pass the filters, the most recently active first.
pub async fn list(scope: &Scope<'_>, db: &mut Db, op: ListSessions) -> Result<SessionList> {
    let visibility = &scope.visibility(db, op.project.as_deref()).await?;
    let filter = Filter {
        unbound: op.project.is_none(),
        status: op.status,
        id: op.only_session.as_deref(),
        origin: op.origin.as_deref(),
        offset: op.offset,
        ..Filter::new(visibility, op.limit.unwrap_or(25))
    };
    let sessions = if filter.id.is_some() {
        sessions::list(db, filter).await?
    } else {
        of_agents(db, filter).await?
    };
    let mut tasks = Vec::new();
    for session in sessions.iter().filter(|_| op.with_tasks) {
        tasks.extend(latest_tasks(db, &session.session_id, visibility).await?);
    }
    Ok(SessionList { storage_dir: scope.storage_dir(), count: sessions.len(), sessions, tasks })
}

/// Returns the tasks of a session's recent turns, as one project or all see them, the latest first.
async fn latest_tasks(db: &mut Db, id: &str, visibility: &Visibility) -> Result<Vec<Task>> {
    let mut session = find(db, id).await?;
    if let (true, Visibility::Project(project)) = (session.moved, visibility) {
        let mut placements = visits::placements(db, session.seq).await?.into_iter();
        session = placements.find(|placed| placed.project_id == *project).unwrap_or(session);
    }
    let story = tasks::story(db, &session, tasks::RECENT_TURNS).await?;
    let state = work::of_story(db, &session, &story).await?;
    Ok(recap::describe(&session, &story, &state).into_iter().rev().collect())
}

/// Lists sessions without each project's manual session, which is no agent's.
pub async fn of_agents(db: &mut Db, filter: Filter<'_>) -> Result<Vec<Session>> {
    let (skipped, wanted) = (filter.offset, filter.limit);
    let manual = projects::all(db).await?.len() as u32;
    let limit = skipped.saturating_add(wanted).saturating_add(manual);
    let mut sessions = sessions::list(db, Filter { offset: 0, limit, ..filter }).await?;
    sessions.retain(|session| !session.session_id.starts_with(MANUAL_SESSION));
    Ok(sessions.into_iter().skip(skipped as usize).take(wanted as usize).collect())
}

/// Binds a session to a project, moves its held events there and undoes a dismissal. What it has
/// done in another project stays there, as when it changes repository.
pub async fn bind(scope: &Scope<'_>, tx: &mut Tx, op: BindSession) -> Result<SessionChange> {
    let id = find(tx, &op.session_id).await?.id;
    let project = scope.project_to_write(tx, Some(&op.project)).await?;
    // Making the project may have changed the session.
    let mut session = SessionRow { dismissed_at: None, ..find(tx, &id).await? };
    tx.changes.all_projects = true;
    handover::mark_snapshot(tx, &id, DISMISSED_AT, None).await?;
    let former = projects::by_id(tx, session.project_id.as_deref()).await?;
    let left = former.filter(|former| former.id != project.id && session.event_count > 0);
    if left.is_some() {
        visits::leave(tx, &mut session).await?;
    }
    let moved = identity::bind(tx, &mut session, &project.id).await?;
    Ok(SessionChange { left: left.map(|project| project.name), ..change(tx, &id, moved).await? })
}

/// Keeps a session out of capture from now on.
pub async fn dismiss(scope: &Scope<'_>, tx: &mut Tx, op: DismissSession) -> Result<SessionChange> {
    let mut session = find(tx, &op.session_id).await?;
    session.dismissed_at.get_or_insert(scope.at);
    tx.changes.all_projects = true;
    sessions::save(tx, &mut session).await?;
    handover::mark_snapshot(tx, &session.id, DISMISSED_AT, session.dismissed_at).await?;
    change(tx, &session.id, 0).await
}

fn unknown(id: &str) -> Error {
    Error::not_found(format!("there is no session `{id}`"), "`ctxmgr session list` shows them.")
}

/// Finds a session by its id or the start of it. Fails if none or several fit.
pub async fn find(db: &mut Db, id: &str) -> Result<SessionRow> {
    check_name("sessionId", id)?;
    if let Some(session) = sessions::get(db, id).await? {
        return Ok(session);
    }
    let mut matches = sessions::with_prefix(db, id).await?;
    if matches.len() > 1 {
        return Err(Error::invalid(
            format!("several sessions start with `{id}`"),
            "Give more of the id.",
        )
        .into());
    }
    Ok(matches.pop().ok_or_else(|| unknown(id))?)
}

/// Returns a session as lists show it, and fails if there is none with this id.
pub async fn listed(db: &mut Db, id: &str) -> Result<Session> {
    let filter = Filter { id: Some(id), ..Filter::new(&Visibility::Everything, 1) };
    Ok(sessions::list(db, filter).await?.pop().ok_or_else(|| unknown(id))?)
}

async fn change(db: &mut Db, id: &str, moved_captures: u64) -> Result<SessionChange> {
    Ok(SessionChange { session: listed(db, id).await?, moved_captures, left: None })
}
