//! Finds where one task ends and the next begins.
//!
//! A task is over when it is committed, after a pause of two hours, or when a prompt says so, as
//! with "next" or "forget that". A subject is new when it has three words or more, and under 60% of
//! them have come up in the task's prompts and last two replies. What came of a prompt corrects
//! this afterwards: a short aside that changed nothing, or a small request in the same uncommitted
//! files, joins the task before it. A discussion of two or more turns that leads to work in other
//! files becomes a task of its own.

use ctxmgr_core::time::HOUR;

use super::{Task, Turn};
use crate::analysis::language::Intent;

/// After this long, a request that stands by itself is new whatever its words.
const PAUSE: i64 = 2 * HOUR;
/// A request with fewer words of subject is a small change to the work in hand.
const MIN_SUBJECT: usize = 3;
/// A request with this many sets out a piece of work, even in the same files.
const AMPLE_SUBJECT: usize = 12;
const LONGEST_ASIDE: usize = 2;
/// From this share of known words, a request goes on with the task.
const FAMILIAR: f64 = 0.6;
/// From this share it may go on with the task, and what it leads to decides.
const RELATED: f64 = 0.3;

/// Groups a session's turns into tasks, and drops those in which nothing was asked or done.
pub fn into_tasks(turns: Vec<Turn>) -> Vec<Task> {
    let mut runs: Vec<Task> = Vec::new();
    for turn in turns {
        match runs.last_mut() {
            Some(task) if !opens(task, &turn) => task.turns.push(turn),
            _ => runs.push(Task { turns: vec![turn] }),
        }
    }
    // Only what came of a prompt shows whether it left the work in hand.
    let mut tasks: Vec<Task> = Vec::new();
    for run in runs {
        match tasks.last_mut() {
            Some(task) if belongs(task, &run) => task.turns.extend(run.turns),
            _ => tasks.push(run),
        }
    }
    let tasks: Vec<Task> = tasks.into_iter().flat_map(split_at_digressions).collect();
    let last = tasks.len().saturating_sub(1);
    let is_kept = |(place, task): &(usize, Task)| {
        let asks = |turn: &Turn| !matches!(turn.request.intent, Intent::Steering | Intent::Recap);
        // A prompt that was interrupted and replaced is no task.
        let was_taken_up = *place == last || task.turns.iter().any(|turn| turn.is_answered);
        task.has_results() || task.plan().is_some() || (was_taken_up && task.turns.iter().any(asks))
    };
    tasks.into_iter().enumerate().filter(is_kept).map(|(_, task)| task).collect()
}

fn is_over(task: &Task, next: &Turn) -> bool {
    task.is_committed() || next.at - task.ended_at() > PAUSE
}

fn is_ample(turn: &Turn) -> bool {
    !turn.request.is_question && turn.request.subject.len() >= AMPLE_SUBJECT
}

fn opens(task: &Task, turn: &Turn) -> bool {
    let request = &turn.request;
    let is_new = || request.subject.len() >= MIN_SUBJECT && familiarity(task, turn) < FAMILIAR;
    let has_goal = || task.has_results() || task.plan().is_some() || !task.goal_turns().is_empty();
    match request.intent {
        _ if turn.plan.is_some() => task.has_results(),
        Intent::Standalone | Intent::FollowUp if request.is_switch() => true,
        Intent::Standalone => is_over(task, turn) || (has_goal() && (is_ample(turn) || is_new())),
        Intent::FollowUp => is_over(task, turn) && is_new(),
        Intent::Command | Intent::Paste => is_over(task, turn),
        Intent::Steering | Intent::Chore | Intent::Recap => false,
    }
}

/// Returns the share of the prompt's subject that has come up in the task's prompts or latest
/// replies.
fn familiarity(task: &Task, turn: &Turn) -> f64 {
    let replies = task.turns.iter().rev().filter_map(|turn| turn.reply.as_ref()).take(2);
    let replies: String = replies.map(|reply| reply.to_lowercase()).collect();
    let is_known = |stem: &&String| {
        // The stem of "retry" is "retri".
        replies.contains(stem.strip_suffix('i').unwrap_or(stem))
            || task.turns.iter().any(|earlier| earlier.request.subject.contains(stem))
    };
    let subject = &turn.request.subject;
    subject.iter().filter(is_known).count() as f64 / subject.len().max(1) as f64
}

/// Returns whether a run of turns was only an aside, or went on with work that is not committed.
fn belongs(task: &Task, run: &Task) -> bool {
    let opener = &run.turns[0];
    if is_over(task, opener) || is_ample(opener) || opener.request.is_switch() {
        return false;
    }
    let is_related = familiarity(task, opener) >= RELATED;
    if !task.has_results() {
        return is_related && task.plan().is_none();
    }
    let (own, changed) = (task.files(), run.files());
    let is_slight = opener.request.is_question || is_related;
    if changed.is_empty() {
        // In another language, a chore or a thank-you shows only in leaving nothing to answer.
        let is_closed = |reply: &str| !reply.contains(['?', '？']);
        let is_routine =
            !opener.request.is_english() && opener.reply.as_deref().is_some_and(is_closed);
        return (is_slight || is_routine)
            && run.turns.len() <= LONGEST_ASIDE
            && run.plan().is_none();
    }
    let is_in_same_files =
        changed.iter().filter(|file| own.contains(file)).count() * 2 >= changed.len();
    is_in_same_files
        && run.plan().is_none()
        && (is_slight || opener.request.subject.len() < AMPLE_SUBJECT / 2)
}

/// Makes a task of its own of a discussion that leads to work in other files, however it began.
fn split_at_digressions(task: Task) -> Vec<Task> {
    let is_talk = |turn: &Turn| {
        !turn.has_results() && matches!(turn.request.intent, Intent::Standalone | Intent::FollowUp)
    };
    let (mut tasks, mut turns) = (Vec::new(), Vec::<Turn>::new());
    for turn in task.turns {
        if let Some(worked) = turns.iter().rposition(Turn::has_results) {
            let is_known = |file| turns.iter().any(|earlier| earlier.files.contains(file));
            let is_elsewhere = !turn.files.is_empty() && !turn.files.iter().any(is_known);
            let talk: Vec<usize> =
                (worked..turns.len()).filter(|at| is_talk(&turns[*at])).collect();
            let is_planned = turns.iter().any(|earlier| earlier.plan.is_some());
            if is_elsewhere && !is_planned && talk.len() >= LONGEST_ASIDE {
                let digression = turns.split_off(talk[0]);
                tasks.push(Task { turns: std::mem::replace(&mut turns, digression) });
            }
        }
        turns.push(turn);
    }
    tasks.push(Task { turns });
    tasks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::analysis::language::Request;

    const GOAL: &str = "Add rate limiting to the login endpoint";
    const FOLLOW_UPS: [&str; 8] = [
        "yes",
        "do option 2",
        "also cover the empty password case",
        "rename the struct",
        "make it configurable per tenant and region",
        "run the tests",
        "Where does the session cookie expire?",
        "error: expected `;`\n --> src/login.rs:3:1",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn follow_ups_never_displace_the_goal(
            picks in prop::collection::vec(0..FOLLOW_UPS.len(), 0..12),
        ) {
            let prompts = [GOAL].into_iter().chain(picks.iter().map(|pick| FOLLOW_UPS[*pick]));
            let turn = |(at, prompt): (usize, &str)| {
                let request = Request::of(prompt);
                let files =
                    if request.is_question { Vec::new() } else { vec!["login.rs".to_owned()] };
                Turn { files, is_answered: true, ..Turn::new(at as i64, request) }
            };
            let mut turns: Vec<Turn> = prompts.enumerate().map(turn).collect();
            turns.push(turn((99, "go on")));
            let count = turns.len();
            let tasks = into_tasks(turns);
            let goals: Vec<_> = tasks.iter().map(|task| task.goal(200)).collect();
            prop_assert_eq!(goals, [Some(GOAL.to_owned())]);
            prop_assert_eq!(tasks[0].turns.len(), count);
        }
    }
}
