//! Finds and shows the tasks that sessions worked on.

use ctxmgr_core::api::*;
use ctxmgr_core::time;

use super::{Scope, sessions};
use crate::error::Result;
use crate::features::tasks::{self, handover, recap, work};
use crate::store::{Db, HistoryFilter, Tx, projects, steps, visits};

const INSTRUCTION_CHARS: usize = 200;

/// Returns the tasks that match a query, the latest first. Fails if a time bound is invalid.
pub async fn find(db: &mut Db, op: &QueryHistory, wanted: &HistoryFilter<'_>) -> Result<Vec<Task>> {
    let [since, until] = time::parse_bounds(op.since.as_deref(), op.until.as_deref())?;
    let keyword = wanted.keyword.to_lowercase();
    let keeps = |task: &Task| {
        let subjects = task.commits.iter().map(|commit| &commit.subject);
        let texts = [&task.goal, &task.outcome].into_iter().chain(&task.files).chain(subjects);
        let text = texts.map(|text| text.to_lowercase()).collect::<Vec<_>>().join(" ");
        let has_file = |part: &str| {
            task.files.iter().any(|file| file.to_lowercase().contains(&part.to_lowercase()))
        };
        keyword.split_whitespace().all(|word| text.contains(word))
            && wanted.file.is_none_or(has_file)
            && wanted.session_id.is_none_or(|id| id == task.session_id)
    };
    let wanted = recap::TaskFilter {
        visibility: wanted.visibility,
        span: (since.unwrap_or(i64::MIN), until.unwrap_or(i64::MAX)),
        limit: wanted.limit as usize,
        max_sessions: usize::MAX,
        max_turns: tasks::ALL_TURNS,
        keeps: &keeps,
    };
    recap::find(db, &wanted).await
}

/// Returns all tasks of a session, with its next steps and blockers.
pub async fn show(_: &Scope<'_>, db: &mut Db, op: ShowSession) -> Result<Story> {
    let session = sessions::find(db, &op.session_id).await?;
    let story = tasks::story(db, &session, tasks::ALL_TURNS).await?;
    let state = work::of_story(db, &session, &story).await?;
    let texts = |lines: Vec<(i64, String)>| lines.into_iter().map(|(_, text)| text).collect();
    let told = |(place, described): (usize, Task)| {
        let task = story.tasks.get(place);
        ToldTask {
            task: described,
            plan_id: task.and_then(tasks::Task::plan).map(|plan| plan.id.clone()),
            instructions: texts(
                task.map(|it| it.instructions(INSTRUCTION_CHARS)).unwrap_or_default(),
            ),
            decisions: texts(task.map(tasks::Task::decisions).unwrap_or_default()),
        }
    };
    let mut other_projects = Vec::new();
    for visit in visits::of(db, session.seq).await? {
        let id = Some(visit.project_id).filter(|id| Some(id) != session.project_id.as_ref());
        other_projects.extend(projects::by_id(db, id.as_deref()).await?.map(|it| it.name));
    }
    Ok(Story {
        tasks: recap::describe(&session, &story, &state)
            .into_iter()
            .enumerate()
            .map(told)
            .collect(),
        session: sessions::listed(db, &session.id).await?,
        title: story.host.title.clone(),
        next_steps: state.next_steps().cloned().collect(),
        blockers: state.blockers().cloned().collect(),
        marked_done: state.is_marked_done,
        other_projects,
        saved: steps::saved(db, &session.id).await?.iter().map(Into::into).collect(),
    })
}

/// Marks a session's work as done, or takes that mark off.
pub async fn mark_done(scope: &Scope<'_>, tx: &mut Tx, op: MarkDone) -> Result<MarkedDone> {
    let session = sessions::find(tx, &op.session_id).await?;
    // Its events may be dated by a clock that was ahead.
    let at = scope.at.max(session.last_activity_at);
    handover::mark_done(tx, &session.id, (!op.undo).then_some(at)).await?;
    Ok(MarkedDone { session_id: session.id, done: !op.undo })
}
