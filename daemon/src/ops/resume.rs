//! Tells a session where its own work, or another session's, stands.

use ctxmgr_core::Error;
use ctxmgr_core::api::*;
use ctxmgr_core::time::{self, DAY};

use super::pulse::PULSE_SPAN;
use super::{Scope, history, sessions};
use crate::error::Result;
use crate::features::tasks::work::{self, State};
use crate::features::tasks::{handover, recap};
use crate::store::sessions::SessionRow;
use crate::store::{self, Db, Durability, HistoryFilter, Visibility, alerts, memories};

/// Returns the state of the named session, or else of the caller's or the likeliest other one.
/// Unless the caller is only looking, it is recorded as continuing that session. Fails if the named
/// session is not in the project.
pub async fn resume(scope: &Scope<'_>, db: &mut Db, op: Resume) -> Result<Resumption> {
    let project = scope.project(db, op.project.as_deref()).await?.map(|project| project.id);
    let visibility = Visibility::Project(project.clone());
    let current = scope.session.as_ref().filter(|session| session.project_id == project);
    let current_id = current.map(|session| session.id.as_str());
    let others = match &project {
        Some(project) => handover::others(db, project, current_id, 0).await?,
        None => Vec::new(),
    };
    let asked_for = match op.session_id.as_deref().filter(|id| !id.is_empty()) {
        Some(id) => Some(sessions::find(db, id).await?),
        None => None,
    };
    if let Some(session) =
        asked_for.as_ref().filter(|s| project.is_some() && s.project_id != project)
    {
        let message = format!("session `{}` is not in this project", session.id);
        return Err(Error::not_found(message, "Give its project too.").into());
    }
    let direct = match asked_for.as_ref().or(current) {
        Some(session) => {
            // Another session is told only of the work in its own project.
            let is_own = Some(session.id.as_str()) == current_id;
            let session = if is_own { session.clone() } else { session.clone().confined() };
            let state = work::state(db, &session).await?;
            Some((session, state))
        }
        None => None,
    };
    let direct = direct.filter(|(_, state)| !state.is_empty());
    let is_meant = |(session, state): &&(SessionRow, State)| {
        asked_for.is_some() || state.has_substance || session.compacted_at.is_some()
    };
    let branch = current.and_then(|session| session.branch.as_ref());
    let likeliest =
        others.iter().filter(|_| asked_for.is_none()).rev().max_by_key(|(session, state)| {
            let is_recent = time::now() - session.last_activity_at < PULSE_SPAN;
            let is_open = state.is_unfinished && is_recent;
            (is_open, is_open && session.branch.as_ref() == branch, state.has_substance)
        });
    let chosen = direct.iter().find(is_meant).or(likeliest).or(direct.as_ref());
    let chosen_id = chosen.map(|(session, _)| session.id.as_str());
    let is_own = chosen_id.is_some() && chosen_id == current_id;

    if let (Some(id), Some(earlier), false) = (current_id, chosen_id, is_own || op.only_looking) {
        let mut tx = scope.services.store.begin(Durability::Logged).await?;
        store::sessions::note_takeover(&mut tx, id, earlier).await?;
        scope.services.store.commit(tx).await?;
    }

    let mut snapshot = chosen.map(|(_, state)| state.snapshot.clone());
    if snapshot.is_none() && asked_for.is_none() {
        // An imported snapshot may have no session here.
        let wanted = HistoryFilter {
            visibility: &visibility,
            session_id: None,
            keyword: "",
            file: None,
            limit: 1,
        };
        snapshot =
            memories::find(db, Kind::Snapshot, &wanted).await?.first().map(work::from_memory);
    }
    let age = snapshot
        .as_ref()
        .and_then(|s| time::parse_rfc3339(&s.timestamp))
        .map(|at| time::now() - at);
    let summary = |(session, state): &(SessionRow, State)| handover::summary(session, state);
    let also_open = others
        .iter()
        .filter(|(session, state)| state.is_unfinished && Some(session.id.as_str()) != chosen_id);
    let message = match &snapshot {
        None => "There is no earlier work to resume here.".to_owned(),
        Some(_) if is_own => "This is this session's own state.".to_owned(),
        Some(other) if chosen.is_some_and(|(_, state)| !state.received_tasks.is_empty()) => {
            format!(
                "This is the work of a session on another machine ({}, session {}). What it has not \
             committed and pushed is not in the files here, so check them before you go on.",
                other.agent, other.session_id
            )
        }
        Some(other) => format!(
            "This is another session's work ({}, session {}). Check it against the files \
             before you go on.",
            other.agent, other.session_id
        ),
    };
    Ok(Resumption {
        current_session_id: scope.session_id.clone(),
        snapshot_is_own: is_own,
        snapshot_age: age.map(|age| format!("{} ago", time::span(age))),
        snapshot_stale: age > Some(DAY),
        snapshot,
        recent_decisions: history::recent_decisions(db, &visibility, 10).await?,
        previous_session_summary: chosen.filter(|_| !is_own).or(others.first()).map(summary),
        other_sessions: also_open.take(5).map(summary).collect(),
        finished_tasks: recap::finished(db, project.as_deref(), None).await?,
        pattern_alerts: alerts::of_project(
            db,
            project.as_deref().unwrap_or_default(),
            time::now() - PULSE_SPAN,
        )
        .await?,
        message,
    })
}
