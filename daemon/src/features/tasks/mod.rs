//! Reads a session as a series of tasks. They are worked out from its events whenever they are
//! read, so that they follow whatever is imported, rewound or forgotten.

pub mod handover;
pub mod recap;
pub mod received;
mod split;
mod turns;
pub mod work;

use std::collections::HashSet;

use ctxmgr_core::api::Commit;
use ctxmgr_core::text::one_line;

use crate::analysis::language::{Intent, Request, parts, repetition, reply};
use crate::error::Result;
use crate::store::Db;
use crate::store::sessions::SessionRow;
use crate::store::story::{self, Said};
pub use turns::{FromHost, Turn, request};

/// This many turns are enough to find the current task within a hook's wait.
pub const RECENT_TURNS: u32 = 150;
/// This many turns stand for the whole of a session.
pub const ALL_TURNS: u32 = 50_000;

/// A session's tasks, with what its host has said about it.
pub struct Story {
    /// The oldest task comes first.
    pub tasks: Vec<Task>,
    pub host: FromHost,
}

/// Reads a session's latest turns, and groups them into tasks. The prompts lack the sentences that
/// a person has since corrected.
pub async fn story(db: &mut Db, session: &SessionRow, max_turns: u32) -> Result<Story> {
    let (turns, host) = turns::read(db, session, max_turns).await?;
    let mut tasks = split::into_tasks(turns);
    for (from, until, words) in story::corrected(db, &session.id).await? {
        let sentences: Vec<String> = parts(&words).iter().map(|it| it.text.to_owned()).collect();
        let turns = tasks.iter_mut().flat_map(|task| &mut task.turns);
        for turn in turns.filter(|turn| turn.at <= until && from <= turn.until) {
            let left = repetition::without(&turn.request.text, &sentences);
            if left != turn.request.text.trim() {
                turn.request = Request::of(&left);
            }
        }
    }
    Ok(Story { tasks, host })
}

/// Reads a session's latest turns, without those that were taken back.
pub async fn turns(db: &mut Db, session: &SessionRow, max_turns: u32) -> Result<Vec<Turn>> {
    Ok(turns::read(db, session, max_turns).await?.0)
}

impl Story {
    /// Returns the task's goal. Where the person stated none, the host's title for the session
    /// stands in.
    pub fn goal(&self, task: &Task, chars: usize) -> Option<String> {
        let title = self.host.title.as_ref().filter(|_| self.tasks.len() == 1);
        let title = title.map(|title| one_line(title, chars));
        let stated = task.goal(chars);
        // A title says more than the start of a long prompt.
        let is_cut = chars < 200 && stated.as_ref().is_some_and(|goal| goal.contains('…'));
        if is_cut { title.or(stated) } else { stated.or(title) }
    }

    /// Returns something to list the task under, even if it has no goal.
    pub fn label(&self, task: &Task, chars: usize) -> String {
        let commit = task.commits().map(|commit| one_line(&commit.subject, chars)).next();
        let asked = task.turns.iter().map(|turn| turn.request.brief(chars));
        let mut labels = self.goal(task, chars).into_iter().chain(commit).chain(asked);
        labels.find(|label| !label.is_empty()).unwrap_or_else(|| "(no request recorded)".to_owned())
    }

    /// Returns the prompt that objected to the reply of this time, or had its subject changed.
    pub fn correction(&self, replied_at: i64) -> Option<&Request> {
        const NEXT_TURNS: usize = 2;
        let task = self.tasks.iter().rfind(|task| task.started_at() < replied_at)?;
        let mut later = task.turns.iter().filter(|turn| turn.at >= replied_at).take(NEXT_TURNS);
        let corrects = |turn: &&Turn| {
            matches!(turn.request.intent, Intent::Standalone | Intent::FollowUp)
                && (turn.request.is_objection() || !turn.files.is_empty())
        };
        later.find(corrects).map(|turn| &turn.request)
    }

    /// Returns where the task stands: the host's recap if that is the last word, or else the
    /// agent's.
    pub fn outcome(&self, task: &Task, chars: usize) -> String {
        let next = self.tasks.iter().map(Task::started_at).find(|at| *at > task.last().at);
        let span = task.last().at..next.unwrap_or(i64::MAX);
        if let Some((_, recap)) = self.host.recaps.iter().rfind(|(at, _)| span.contains(at)) {
            return reply::shorten(recap, chars);
        }
        let replies =
            || task.turns.iter().rev().filter_map(|turn| Some((turn, turn.reply.as_ref()?)));
        let is_work = |turn: &Turn| !turn.files.is_empty() && turn.request.intent != Intent::Chore;
        let telling = replies().find(|(turn, _)| is_work(turn)).or_else(|| replies().next());
        telling.map(|(_, text)| reply::gist(text, chars)).unwrap_or_default()
    }
}

/// A request with the discussion, follow-ups and chores that belong to it.
pub struct Task {
    /// There is at least one turn.
    pub turns: Vec<Turn>,
}

impl Task {
    /// Returns the latest turn.
    pub fn last(&self) -> &Turn {
        &self.turns[self.turns.len() - 1]
    }

    /// Returns the time of the first prompt.
    pub fn started_at(&self) -> i64 {
        self.turns[0].at
    }

    /// Returns when the last thing in it happened.
    pub fn ended_at(&self) -> i64 {
        self.last().until
    }

    /// Returns the plan that was accepted last, if any was.
    pub fn plan(&self) -> Option<&Said> {
        self.turns.iter().rev().find_map(|turn| turn.plan.as_ref())
    }

    /// Returns the changed files, the most recently changed first.
    pub fn files(&self) -> Vec<&String> {
        let mut seen = HashSet::new();
        let all = self.turns.iter().flat_map(|turn| &turn.files).rev();
        all.filter(|file| seen.insert(*file)).collect()
    }

    /// Returns its commits, the oldest first.
    pub fn commits(&self) -> impl Iterator<Item = &Commit> {
        self.turns.iter().flat_map(|turn| &turn.commits)
    }

    /// Returns the addresses of the pull requests that it opened.
    pub fn pull_requests(&self) -> impl Iterator<Item = &String> {
        self.turns.iter().flat_map(|turn| &turn.pull_requests)
    }

    /// Returns whether it changed a file, made a commit or opened a pull request.
    pub fn has_results(&self) -> bool {
        self.turns.iter().any(Turn::has_results)
    }

    /// Returns whether it has a commit, and changed nothing after that.
    pub fn is_committed(&self) -> bool {
        let last = |time: fn(&Turn) -> Option<i64>| self.turns.iter().filter_map(time).max();
        let committed = last(|turn| turn.committed_at);
        committed.is_some() && committed >= last(|turn| turn.changed_at)
    }

    /// Returns the indexes of the turns that state the goal: the request, and the one that turned
    /// talk about it into work.
    pub fn goal_turns(&self) -> Vec<usize> {
        let first_work = self.turns.iter().position(Turn::has_results);
        let lead = &self.turns[..first_work.map_or(self.turns.len(), |place| place + 1)];
        let says_what = |turn: &Turn| match turn.request.intent {
            Intent::Standalone | Intent::FollowUp | Intent::Chore => true,
            Intent::Paste => !turn.request.text.is_empty(),
            Intent::Steering | Intent::Command | Intent::Recap => false,
        };
        // After a bare command, a later "commit" is not what the task was about.
        let is_opener = |(place, turn): &(usize, &Turn)| {
            says_what(turn) && (turn.request.intent != Intent::Chore || *place == 0)
        };
        let Some((opener, _)) = lead.iter().enumerate().find(is_opener) else { return Vec::new() };
        let asks_for_work = |turn: &Turn| {
            !turn.request.is_question
                && matches!(turn.request.intent, Intent::Standalone | Intent::FollowUp)
        };
        // Of a discussion, only its last request is what was then taken up.
        let last_said =
            lead.iter().rposition(says_what).filter(|place| asks_for_work(&lead[*place]));
        // What directly follows a request for work only refines it.
        let refined = opener + usize::from(asks_for_work(&lead[opener]));
        [opener].into_iter().chain(last_said.filter(|place| *place > refined)).collect()
    }

    /// Returns the plan's title or else the request, within `chars`. It is `None` if no prompt
    /// states a goal.
    pub fn goal(&self, chars: usize) -> Option<String> {
        if let Some(plan) = self.plan() {
            return Some(one_line(&plan.title, chars));
        }
        let brief = |place: usize, chars| self.turns[place].request.brief(chars);
        match self.goal_turns()[..] {
            [] => None,
            [opener, order]
                if self.turns[order].request.intent == Intent::FollowUp
                    || !self.turns[opener].request.is_question =>
            {
                let order = brief(order, chars / 2);
                let room = chars - order.chars().count() - " Then: ".len();
                Some(format!("{} Then: {order}", brief(opener, room)))
            }
            [.., last] => Some(brief(last, chars)),
        }
    }

    /// Returns the prompts besides the goal that say something by themselves, with their times.
    pub fn instructions(&self, chars: usize) -> Vec<(i64, String)> {
        let planned = self.turns.iter().rposition(|turn| turn.plan.is_some());
        let stated = planned.map_or_else(|| self.goal_turns(), |_| Vec::new());
        let is_told = |(place, turn): &(usize, &Turn)| {
            !stated.contains(place)
                && planned.is_none_or(|planned| {
                    *place > planned || (*place == planned && !turn.is_plan_prompt())
                })
                && !matches!(turn.request.intent, Intent::Steering | Intent::Recap)
        };
        let told = self.turns.iter().enumerate().filter(is_told);
        let mut lines: Vec<_> =
            told.map(|(_, turn)| (turn.at, turn.request.brief(chars))).collect();
        lines.dedup_by(|later, earlier| later.1 == earlier.1);
        lines
    }

    /// Returns the user's answers to the agent's questions, with what a "yes" or a "2" stood for.
    pub fn decisions(&self) -> Vec<(i64, String)> {
        let mut decisions = Vec::new();
        let mut offered: Option<&str> = None;
        for turn in &self.turns {
            let meant = offered.and_then(|offered| match turn.request.choice() {
                Some(label) => Some(format!("Chose: {}", reply::option(offered, &label)?)),
                None if turn.request.is_assent() => {
                    Some(format!("Said yes to: {}", reply::closing(offered)?))
                }
                None => None,
            });
            decisions.extend(meant.map(|meant| (turn.at, one_line(&meant, 240))));
            decisions.extend(turn.answers.iter().map(|answer| (turn.at, one_line(answer, 700))));
            offered = turn.reply.as_deref();
        }
        decisions
    }
}
