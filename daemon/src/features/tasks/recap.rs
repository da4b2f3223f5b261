//! Answers "what happened?" with the tasks of many sessions.

use ctxmgr_core::api::{self, TaskStatus};
use ctxmgr_core::text::{one_line, truncate};
use ctxmgr_core::{hosts, time};

use super::work::{self, State};
use super::{Story, Task};
use crate::error::Result;
use crate::features::tasks;
use crate::store::sessions::SessionRow;
use crate::store::story::{self, Named};
use crate::store::{Db, Visibility};

/// The length to which a goal is cut.
pub const GOAL_CHARS: usize = 160;
const OUTCOME_CHARS: usize = 200;
const FINISHED_AT_START: usize = 3;

/// A hook cannot wait for more sessions to be read.
const SESSIONS_FOR_A_HOOK: usize = 20;
/// The span that leaves no task out.
pub const ALL_TIME: (i64, i64) = (i64::MIN, i64::MAX);

/// Which tasks to find, and how much may be read to find them.
pub struct TaskFilter<'a> {
    pub visibility: &'a Visibility,
    pub span: (i64, i64),
    pub limit: usize,
    pub max_sessions: usize,
    pub max_turns: u32,
    /// A task is returned only if this accepts it.
    pub keeps: &'a (dyn Fn(&api::Task) -> bool + Sync),
}

impl<'a> TaskFilter<'a> {
    /// Asks for the latest tasks, of no more sessions than a hook has time for.
    pub fn for_a_hook(
        visibility: &'a Visibility,
        limit: usize,
        keeps: &'a (dyn Fn(&api::Task) -> bool + Sync),
    ) -> Self {
        let (max_sessions, max_turns) = (SESSIONS_FOR_A_HOOK, tasks::RECENT_TURNS);
        Self { visibility, span: ALL_TIME, limit, max_sessions, max_turns, keeps }
    }
}

/// Returns the tasks that were worked on within the span, the latest first.
pub async fn find(db: &mut Db, wanted: &TaskFilter<'_>) -> Result<Vec<api::Task>> {
    let (since, until) = wanted.span;
    let (mut found, mut read): (Vec<(i64, api::Task)>, usize) = (Vec::new(), 0);
    let mut with_tasks = 0;
    'pages: while let page @ [_, ..] =
        &story::sessions(db, wanted.visibility, wanted.span, read).await?[..]
    {
        for Named { session, project_name } in page {
            let is_too_old =
                found.get(wanted.limit - 1).is_some_and(|(at, _)| *at > session.last_activity_at);
            // A session that was only opened is quick to read, and must not hide those before it.
            if is_too_old || with_tasks.max(read / 10) == wanted.max_sessions {
                break 'pages;
            }
            read += 1;
            let story = tasks::story(db, session, wanted.max_turns).await?;
            if story.tasks.is_empty() && session.event_count > 0 {
                continue;
            }
            let described = describe(session, &story, &work::of_story(db, session, &story).await?);
            with_tasks += usize::from(!described.is_empty());
            for (place, described) in described.into_iter().enumerate().rev() {
                let spans = spans(story.tasks.get(place), &described);
                let is_within = spans.iter().any(|(from, to)| *from <= until && *to >= since);
                if is_within && (wanted.keeps)(&described) {
                    let ended_at = spans.last().map_or(0, |(_, to)| *to);
                    found.push((
                        ended_at,
                        api::Task { project_name: project_name.clone(), ..described },
                    ));
                }
            }
            found.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
            found.truncate(wanted.limit);
        }
    }
    Ok(found.into_iter().map(|(_, task)| task).collect())
}

/// Returns when a task was worked on: in each of its turns, or throughout if those are not known.
fn spans(task: Option<&Task>, described: &api::Task) -> Vec<(i64, i64)> {
    let [from, to] = [&described.started_at, &described.ended_at].map(|at| time::parse_rfc3339(at));
    match task {
        Some(task) => task.turns.iter().map(|turn| (turn.at, turn.until)).collect(),
        None => from.zip(to).into_iter().collect(),
    }
}

/// Describes each of a session's tasks as the API shows it.
pub fn describe(session: &SessionRow, story: &Story, state: &State) -> Vec<api::Task> {
    let mut tasks = [by_own_turns(session, story), state.received_tasks.clone()].concat();
    if let Some(last) = tasks.last_mut() {
        last.status = match last.status {
            _ if state.is_unfinished => TaskStatus::Unfinished,
            TaskStatus::Committed => TaskStatus::Committed,
            _ if state.is_marked_done => TaskStatus::MarkedDone,
            status => status,
        };
    }
    tasks
}

/// Describes the story's tasks, each with the status that its own turns give it.
pub(super) fn by_own_turns(session: &SessionRow, story: &Story) -> Vec<api::Task> {
    let described = |task: &Task| api::Task {
        goal: story.label(task, GOAL_CHARS),
        status: match task.has_results() {
            _ if task.is_committed() => TaskStatus::Committed,
            true => TaskStatus::Changed,
            false => TaskStatus::Answered,
        },
        outcome: story.outcome(task, OUTCOME_CHARS),
        started_at: time::local_rfc3339(task.started_at()),
        ended_at: time::local_rfc3339(task.ended_at()),
        agent: hosts::label(&session.origin).to_owned(),
        session_id: session.id.clone(),
        project_name: None,
        branch: session.branch.clone(),
        files: task.files().into_iter().cloned().collect(),
        commits: task.commits().cloned().collect(),
        pull_requests: task.pull_requests().cloned().collect(),
    };
    story.tasks.iter().map(described).collect()
}

/// Says in one line when a task was done, by whom, what it was and what came of it.
pub fn line(task: &api::Task, chars: usize) -> String {
    let day = |at: &String| time::parse_rfc3339(at).map(|at| time::format(at, "%a %Y-%m-%d"));
    let mut days: Vec<String> =
        [&task.started_at, &task.ended_at].into_iter().filter_map(day).collect();
    days.dedup();
    let branch = task.branch.as_ref().filter(|name| *name != "main" && *name != "master");
    let branch = branch.map(|name| format!(" on {}", truncate(name, 60))).unwrap_or_default();
    let left = match task.commits.last() {
        Some(commit) => format!("{} {}", commit.id, one_line(&commit.subject, 60)),
        None => file_names(&task.files),
    };
    let address = task.pull_requests.last().map(|address| truncate(address, 120));
    let results = format!("{} {left} {}", task.status, address.unwrap_or_default());
    // A commit's subject says what was done.
    let outcome = Some(&task.outcome).filter(|text| !text.is_empty() && task.commits.is_empty());
    let outcome = outcome.map(|text| format!(" → {}", one_line(text, chars))).unwrap_or_default();
    format!(
        "{}, {}{branch}: {}{outcome} [{}]",
        days.join(" to "),
        task.agent,
        one_line(&task.goal, chars),
        one_line(&results, usize::MAX)
    )
}

/// Returns the names of the first few files, without their folders.
pub fn file_names(paths: &[String]) -> String {
    let name = |path: &String| truncate(path.rsplit(['/', '\\']).next().unwrap_or(path), 60);
    let mut names: Vec<String> = paths.iter().take(2).map(name).collect();
    names.dedup();
    names.join(", ")
}

/// Returns a line for each of the last tasks that changed something and are not left open.
pub async fn finished(
    db: &mut Db,
    project: Option<&str>,
    except: Option<&str>,
) -> Result<Vec<String>> {
    let keeps = |task: &api::Task| {
        !matches!(task.status, TaskStatus::Unfinished | TaskStatus::Answered)
            && Some(task.session_id.as_str()) != except
    };
    let visibility = Visibility::Project(project.map(str::to_owned));
    let tasks = find(db, &TaskFilter::for_a_hook(&visibility, FINISHED_AT_START, &keeps)).await?;
    Ok(tasks.iter().map(|task| line(task, 90)).collect())
}
