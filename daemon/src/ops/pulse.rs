//! Summarises the last week, in one project or across them.

use std::cmp::Reverse;

use ctxmgr_core::api::*;
use ctxmgr_core::time::{self, DAY};
use ctxmgr_core::{details, hosts};

use super::Scope;
use crate::error::Result;
use crate::features::rules;
use crate::features::tasks::work;
use crate::policy;
use crate::store::memories::{self, MemoryRow};
use crate::store::sessions::Filter;
use crate::store::{Db, Visibility, alerts, pulse, timeline};

/// The pulse covers this much time.
pub const PULSE_SPAN: i64 = 7 * DAY;
const MAX_HOT_FILES: usize = 10;
/// Of each project, the blockers of this many sessions are listed.
const MAX_BLOCKED_SESSIONS: usize = 10;
const MAX_QUESTIONS: usize = 30;

/// Returns the recent sessions, blockers, alerts and most edited files, and what review asks.
pub async fn get(scope: &Scope<'_>, db: &mut Db, op: GetPulse) -> Result<Pulse> {
    let since = time::now() - PULSE_SPAN;
    let (visibility, name) = if op.project.as_deref().map(str::trim) == Some(ALL_PROJECTS) {
        (Visibility::Everything, None)
    } else {
        let project = scope.project(db, op.project.as_deref()).await?;
        let (id, name) = project.map(|project| (project.id, project.name)).unzip();
        (Visibility::Project(id), name)
    };
    let waiting = pulse::questions(db, &visibility).await?;
    let mut found = Pulse {
        project: name,
        sessions: super::sessions::of_agents(db, Filter::new(&visibility, 20)).await?,
        hot_files: Vec::new(),
        blockers: Vec::new(),
        alerts: Vec::new(),
        pending_candidates: memories::in_review(db, &visibility, 1).await?.1,
        questions: waiting.into_iter().filter_map(question).collect(),
    };
    found.sessions.retain(|session| session.last_activity_at >= since);
    for (id, name) in pulse::active_projects(db, &visibility, since).await? {
        found.blockers.extend(blockers(db, Some((&id, &name)), since).await?);
        let project = (visibility == Visibility::Everything).then_some(name);
        let files = timeline::hot_files(db, &id, since).await?.into_iter();
        found.hot_files.extend(files.map(|file| HotFile { project: project.clone(), ..file }));
        found.alerts.extend(alerts::of_project(db, &id, since).await?);
    }
    if visibility == Visibility::Everything {
        found.blockers.extend(blockers(db, None, since).await?);
    }
    found.blockers.sort_by_key(|blocker| Reverse(time::parse_rfc3339(&blocker.timestamp)));
    found.alerts.sort_by_key(|alert| Reverse(time::parse_rfc3339(&alert.detected_at)));
    found.hot_files.sort_by_key(|file| Reverse(file.edits));
    found.hot_files.truncate(MAX_HOT_FILES);
    // The kinds are declared with the most pressing first.
    found.questions.sort_by_key(|question| question.kind as u8);
    found.questions.truncate(MAX_QUESTIONS);
    Ok(found)
}

/// Returns what blocks the work in the project with this id and name, or in no project, however many
/// calm sessions have come since.
async fn blockers(db: &mut Db, project: Option<(&str, &str)>, since: i64) -> Result<Vec<Blocker>> {
    let (id, name) = project.unzip();
    let (mut found, mut blocked) = (Vec::new(), 0);
    for session in pulse::troubled_sessions(db, id, since).await? {
        let state = work::state(db, &session).await?;
        let noted_at = || state.snapshot.timestamp.clone();
        found.extend(state.blockers().map(|text| Blocker {
            session_id: session.id.clone(),
            text: text.clone(),
            agent: hosts::label(&session.origin).to_owned(),
            project_name: name.map(str::to_owned),
            branch: session.branch.clone(),
            timestamp: state.failed_at.get(text).map_or_else(noted_at, |at| time::rfc3339(*at)),
        }));
        blocked += usize::from(state.blockers().next().is_some());
        if blocked == MAX_BLOCKED_SESSIONS {
            break;
        }
    }
    Ok(found)
}

fn question(MemoryRow { memory, project_name, .. }: MemoryRow) -> Option<OpenQuestion> {
    let kind = match memory.has(details::DISAGREEING) {
        true if memory.has(details::CONFLICT) => QuestionKind::Conflict,
        true => QuestionKind::Disagreement,
        false if policy::rules::is_proposal(&memory) => QuestionKind::Blocking,
        false if rules::becomes(&memory) == Kind::Convention => QuestionKind::ProposedRule,
        false => return None,
    };
    let (title, timestamp) = (memory.draft?.title, time::rfc3339(memory.updated));
    Some(OpenQuestion { id: memory.id, kind, title, project_name, timestamp })
}
