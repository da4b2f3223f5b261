//! Works out from a session's events where its work stands.

mod stored;
mod todos;

use std::collections::{HashMap, HashSet};

use ctxmgr_core::api::{self, Kind, Memory, Snapshot, Work};
use ctxmgr_core::text::one_line;
use ctxmgr_core::{details, hosts, ids, time};

use super::{Story, Task, Turn, received};
use crate::analysis::language::{Intent, reply};
use crate::analysis::plan;
use crate::error::Result;
use crate::features::{checks, tasks};
use crate::store::sessions::{self, SessionRow};
use crate::store::timeline::{self, Entry};
use crate::store::{Db, memories};
use crate::system::surroundings;
pub use stored::{from_memory, lines, to_memory};
use todos::{Todo, todos};

const MAX_INSTRUCTIONS: usize = 3;
const MAX_COMMANDS: usize = 3;
const MAX_FILES: usize = 20;
const MAX_LISTED: usize = 5;
const MAX_TODOS: usize = 15;
const GOAL_CHARS: usize = 500;
const PLAN_CHARS: usize = 1_500;
const REPLY_CHARS: usize = 400;

/// Where a session's work stands.
pub struct State {
    /// The agent's own snapshot with what happened after it, or else the automatic one.
    pub snapshot: Snapshot,
    /// The snapshot that is made from its events alone.
    pub automatic: Snapshot,
    /// It has done more than talk and look around.
    pub has_substance: bool,
    /// It has open todos or blockers, or was cut short.
    pub is_open: bool,
    /// It is open, and not marked as done.
    pub is_unfinished: bool,
    /// Somebody has marked it as done, which holds until the session is prompted again.
    pub is_marked_done: bool,
    /// Its tasks, if it ran on another machine and so has no story here.
    pub received_tasks: Vec<api::Task>,
    /// When each of the blockers that are failed checks last failed.
    pub failed_at: HashMap<String, i64>,
}

impl State {
    /// Returns whether there is nothing to tell.
    pub fn is_empty(&self) -> bool {
        self.snapshot.work == Work::default()
    }

    /// Returns each open item once, though the agent's snapshot and its events may both have it.
    fn open(&self, items: fn(&Work) -> &Vec<String>) -> impl Iterator<Item = &String> {
        let works = [&self.snapshot.work].into_iter().chain(&self.snapshot.since);
        let mut seen = HashSet::new();
        works.filter(|_| !self.is_marked_done).flat_map(items).filter(move |it| seen.insert(*it))
    }

    /// Returns what stands in the way now.
    pub fn blockers(&self) -> impl Iterator<Item = &String> {
        self.open(|work| &work.blockers)
    }

    /// Returns what is left to do.
    pub fn next_steps(&self) -> impl Iterator<Item = &String> {
        self.open(|work| &work.next_steps)
    }
}

/// Returns the id of a session's one automatic snapshot.
pub fn automatic_id(session_id: &str) -> String {
    format!("auto-{}", &ids::digest(session_id)[..12])
}

/// Returns whether a session's process has ended without a session-end event.
pub fn has_died(session: &SessionRow) -> bool {
    session.died
        || (session.ended_at.is_none()
            && session.process.as_deref().and_then(surroundings::process_runs) == Some(false))
}

/// Works out a session's state from its recent turns.
pub async fn state(db: &mut Db, session: &SessionRow) -> Result<State> {
    let story = tasks::story(db, session, tasks::RECENT_TURNS).await?;
    of_story(db, session, &story).await
}

/// Like [`state`], for a story that has been read already.
pub async fn of_story(db: &mut Db, session: &SessionRow, story: &Story) -> Result<State> {
    if let Some(state) = received::state(db, session).await? {
        return Ok(state);
    }
    let mut entries = timeline::of_session(db, session).await?;
    entries.retain(|entry| story.host.stands(entry.at));
    let decisions =
        memories::injectable_of_session(db, session, Kind::Decision, MAX_LISTED).await?;
    let snapshots = memories::injectable_of_session(db, session, Kind::Snapshot, 2).await?;
    let task = story.tasks.last();
    let mut failing = checks::failing(db, session, &entries).await?;
    // If the agent changed the code, reported no trouble and was let go, the failure is probably
    // over.
    let is_settled =
        |last: &Turn| last.is_answered && !last.reply.as_deref().is_some_and(reply::admits_failure);
    if session.ended_at.is_some() && task.map(Task::last).is_some_and(is_settled) {
        failing.retain(|failure| !failure.is_dated);
    }
    let failed_at = failing.iter().map(|failure| (failure.describe(), failure.at())).collect();
    let failing = failing.iter().map(checks::Open::describe).collect();
    let record = Record { story, entries, failing, decisions };
    let automatic = Snapshot {
        id: automatic_id(&session.id),
        session_id: session.id.clone(),
        timestamp: time::rfc3339(session.last_activity_at),
        automatic: true,
        agent: hosts::label(&session.origin).to_owned(),
        branch: session.branch.clone(),
        work: with_resumed(db, session, record.work(i64::MIN)).await?,
        key_decision_ids: record.decisions.iter().map(|decision| decision.id.clone()).collect(),
        since: None,
    };
    // An agent's snapshot is of the task in which it was saved.
    let is_current = |own: &Memory| {
        story.tasks.len() < 2 || task.is_some_and(|task| task.started_at() <= own.created)
    };
    let own =
        snapshots.iter().find(|memory| memory.id != automatic.id).filter(|own| is_current(own));
    let snapshot = own.map_or_else(
        || automatic.clone(),
        |own| {
            let since = Work { working_on: String::new(), ..record.work(own.created) };
            let mut snapshot = from_memory(own);
            fill_gaps(&mut snapshot.work, &automatic.work, &since);
            Snapshot { since: Some(since).filter(|since| *since != Work::default()), ..snapshot }
        },
    );

    let work = &automatic.work;
    let has_substance = own.is_some()
        || story.tasks.iter().any(|task| task.has_results() || task.plan().is_some())
        || [&work.next_steps, &work.blockers, &work.done].iter().any(|list| !list.is_empty());
    let is_open = |work: &Work| !work.next_steps.is_empty() || !work.blockers.is_empty();
    let is_cut_short = task.is_some_and(|task| {
        let has_begun = (task.has_results() && !task.is_committed()) || task.plan().is_some();
        !task.last().is_answered && (has_begun || has_died(session))
    });
    let is_marked_done =
        session.done_at.is_some() && session.done_at >= task.map(|task| task.last().at);
    let is_open = is_open(work) || is_open(&snapshot.work) || is_cut_short;
    Ok(State {
        snapshot,
        automatic,
        has_substance,
        is_open,
        is_unfinished: is_open && !is_marked_done,
        is_marked_done,
        received_tasks: Vec::new(),
        failed_at,
    })
}

/// Gives a session that resumed another's work, and has no goal of its own, that work's goal.
async fn with_resumed(db: &mut Db, session: &SessionRow, mut work: Work) -> Result<Work> {
    let Some(id) = session.continues.as_deref().filter(|_| work.working_on.is_empty()) else {
        return Ok(work);
    };
    let earlier = match sessions::get(db, id).await? {
        Some(earlier) if earlier.seq < session.seq => Some(Box::pin(state(db, &earlier)).await?),
        // Two sessions may have resumed each other, but a received state refers to no other.
        Some(later) => received::state(db, &later).await?,
        None => None,
    };
    if let Some(earlier) = earlier {
        let Work { working_on, plan, mut key_files, .. } = earlier.snapshot.work;
        key_files.retain(|file| !work.key_files.contains(file));
        work.key_files.extend(key_files);
        work.key_files.truncate(MAX_FILES);
        (work.working_on, work.plan) = (working_on, plan);
    }
    Ok(work)
}

/// Takes what an agent left out of its snapshot from the events before it.
fn fill_gaps(own: &mut Work, whole: &Work, since: &Work) {
    let asked =
        [&whole.working_on].into_iter().chain(&whole.instructions).filter(|text| !text.is_empty());
    if since.plan.is_empty() {
        own.plan.clone_from(&whole.plan);
    }
    for (field, known, later) in [
        (&mut own.instructions, &asked.cloned().collect(), &since.instructions),
        (&mut own.key_files, &whole.key_files, &since.key_files),
        (&mut own.commands, &whole.commands, &since.commands),
        (&mut own.decisions, &whole.decisions, &since.decisions),
    ] {
        if field.is_empty() {
            field.extend(known.iter().filter(|item| !later.contains(item)).cloned());
        }
    }
}

struct Record<'a> {
    story: &'a Story,
    entries: Vec<Entry>,
    failing: Vec<String>,
    decisions: Vec<Memory>,
}

/// Returns the last `most` of the lines that are dated after a time, oldest first.
fn latest(lines: Vec<(i64, String)>, after: i64, most: usize) -> Vec<String> {
    let later = lines.into_iter().filter(|(at, _)| *at > after);
    let mut texts: Vec<String> = later.map(|(_, text)| text).collect();
    texts.split_off(texts.len().saturating_sub(most))
}

impl Record<'_> {
    /// Returns what happened after a time. Open todos and failures hold whenever they began.
    fn work(&self, after: i64) -> Work {
        let tasks = &self.story.tasks;
        let mut work = tasks.last().map(|task| self.asked(task, after)).unwrap_or_default();
        let standing =
            self.decisions.iter().filter(|d| d.created > after && !d.has(details::REPLACED_BY));
        work.decisions
            .extend(standing.map(|d| one_line(&format!("{} ({})", d.title, d.content), 200)));

        // What was done for a task that is committed and left behind is no longer in hand.
        let left_behind = tasks.windows(2).rfind(|pair| pair[0].is_committed());
        let in_hand = left_behind.map_or(i64::MIN, |pair| pair[1].started_at());
        let todos = todos(&self.entries);
        let titles = |is_wanted: &dyn Fn(&Todo) -> bool| {
            let wanted = todos.iter().filter(|todo| todo.changed_at >= in_hand && is_wanted(todo));
            wanted.take(MAX_TODOS).map(|todo| one_line(&todo.title, 160)).collect()
        };
        let task_start = tasks.windows(2).last().map_or(i64::MIN, |pair| pair[1].started_at());
        let newest_first = || self.entries.iter().rev().filter(|entry| entry.at > after);
        let mut files_seen = HashSet::new();
        let changed = newest_first()
            .filter(|entry| entry.kind.is_file_change() && entry.at >= in_hand)
            .flat_map(|entry| &entry.files);
        let mut commands_seen = HashSet::new();
        let passed = newest_first()
            .filter(|entry| !entry.key.is_empty() && commands_seen.insert(&entry.key))
            .filter(|entry| entry.kind.is_pass() && !entry.ran.checks.is_empty());
        Work {
            done: titles(&|todo| {
                todo.is_done() && todo.changed_at > after && todo.changed_at >= task_start
            }),
            next_steps: titles(&Todo::is_open),
            blockers: self.failing.clone(),
            key_files: changed
                .filter(|file| files_seen.insert(*file))
                .take(MAX_FILES)
                .cloned()
                .collect(),
            commands: passed.take(MAX_COMMANDS).map(|entry| one_line(&entry.key, 120)).collect(),
            ..work
        }
    }

    /// Returns what the person and the agent said in the current task after a time.
    fn asked(&self, task: &Task, after: i64) -> Work {
        let story = self.story;
        let plan = task.plan().filter(|plan| plan.at > after);
        let earlier = story.tasks[..story.tasks.len() - 1].iter().filter(|task| task.has_results());
        let earlier = earlier.map(|task| {
            let fate = if task.is_committed() { " (committed)" } else { "" };
            (task.started_at(), format!("{}{fate}", story.label(task, 120)))
        });
        // An earlier reply counts only while the person has done no more than agree to it.
        let answered = task
            .turns
            .iter()
            .rfind(|turn| turn.is_answered || turn.request.intent != Intent::Steering);
        let replied = answered.and_then(|turn| Some((turn.until, turn.reply.as_ref()?)));
        let recap = story.host.recaps.last().filter(|(at, _)| *at >= task.last().at);
        let notes = match (recap, replied) {
            (Some((at, recap)), _) => {
                Some((*at, format!("Recap: {}", reply::shorten(recap, REPLY_CHARS))))
            }
            (None, Some((at, text))) => {
                Some((at, format!("Last reply: {}", reply::shorten(text, REPLY_CHARS))))
            }
            (None, None) => None,
        };
        Work {
            working_on: story.goal(task, GOAL_CHARS).unwrap_or_default(),
            plan: plan
                .map(|plan| {
                    format!("{} [whole: id {}]", plan::outline(&plan.content, PLAN_CHARS), plan.id)
                })
                .unwrap_or_default(),
            instructions: latest(task.instructions(300), after, MAX_INSTRUCTIONS),
            decisions: latest(task.decisions(), after, MAX_LISTED),
            earlier_tasks: latest(earlier.collect(), after, 2),
            notes: notes.filter(|(at, _)| *at > after).map(|(_, text)| text).unwrap_or_default(),
            ..Work::default()
        }
    }
}
