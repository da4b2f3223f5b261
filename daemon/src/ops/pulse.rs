//! Summarises the last week, in one project or across them.

use ctxmgr_core::api::*;
use ctxmgr_core::time::{self, DAY};

use super::Scope;
use crate::error::Result;
use crate::features::tasks::handover;
use crate::store::sessions::{self, Filter};
use crate::store::{Db, Visibility, alerts, memories, projects, timeline};

/// The pulse covers this much time.
pub const PULSE_SPAN: i64 = 7 * DAY;
const MAX_PROJECTS: u32 = 10;
const MAX_HOT_FILES: usize = 10;

/// Returns the recent sessions, blockers, alerts and most edited files.
pub async fn get(scope: &Scope<'_>, db: &mut Db, op: GetPulse) -> Result<Pulse> {
    let since = time::now() - PULSE_SPAN;
    let (visibility, name, ids) = if op.project.as_deref().map(str::trim) == Some(ALL_PROJECTS) {
        (Visibility::Everything, None, sessions::active_projects(db, since, MAX_PROJECTS).await?)
    } else {
        let project = scope.project(db, op.project.as_deref()).await?;
        let (id, name) = project.map(|project| (project.id, project.name)).unzip();
        (Visibility::Project(id.clone()), name, id.into_iter().collect())
    };
    let mut pulse = Pulse {
        project: name,
        sessions: super::sessions::of_agents(db, Filter::new(&visibility, 20)).await?,
        hot_files: Vec::new(),
        blockers: Vec::new(),
        alerts: Vec::new(),
        pending_candidates: memories::in_review(db, &visibility, 1).await?.1,
    };
    pulse.sessions.retain(|session| session.last_activity_at >= since);
    for id in ids {
        for (session, state) in handover::others(db, &id, None, since).await? {
            let blocker =
                |text: &String| Blocker { session_id: session.id.clone(), text: text.clone() };
            pulse.blockers.extend(state.blockers().map(blocker));
        }
        let project =
            projects::by_id(db, Some(&id)).await?.filter(|_| visibility == Visibility::Everything);
        let project = project.map(|project| project.name);
        let files = timeline::hot_files(db, &id, since).await?.into_iter();
        pulse.hot_files.extend(files.map(|file| HotFile { project: project.clone(), ..file }));
        pulse.alerts.extend(alerts::of_project(db, &id, since).await?);
    }
    pulse.hot_files.sort_by_key(|file| std::cmp::Reverse(file.edits));
    pulse.hot_files.truncate(MAX_HOT_FILES);
    Ok(pulse)
}
