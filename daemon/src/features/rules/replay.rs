//! Replays stored events against rules, with the code that the shim applies them with.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use ctxmgr_calls::rules::{Progress, Projects, Rule, Rules, Timing};
use ctxmgr_core::api::{Caught, RuleHit, RuleTested, RulesTested};
use ctxmgr_core::event::{Body, Event, ToolCall};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::{Home, context_cache};

use super::{describe, describe_call};
use crate::error::Result;
use crate::store::{self, Db, events};

/// Only this many of the latest events are read, so that a test takes seconds at most.
const MAX_EVENTS: u32 = 100_000;

struct Replay<'a> {
    rules: &'a Rules,
    limit: usize,
    tested: RulesTested,
    /// For each session, the commands that are due, as a rule's id and a place in that rule.
    due: HashMap<String, HashSet<(&'a str, usize)>>,
}

/// Returns what each rule would have caught in a project's history, or in that of all, with its
/// latest `limit` calls.
pub async fn run(
    home: &Home,
    db: &mut Db,
    project: Option<&str>,
    rules: Vec<Rule>,
    limit: usize,
) -> Result<RulesTested> {
    let untested = |Rule { id, words, check, .. }: &Rule| RuleTested {
        id: id.clone(),
        words: words.clone(),
        check: check.clone(),
        total: 0,
        caught: Vec::new(),
    };
    let tested = RulesTested { calls: 0, since: None, rules: rules.iter().map(untested).collect() };
    let rules =
        Rules { rules, projects: Projects::new(&context_cache::read_index(home), Vec::new()) };
    let mut replay = Replay { rules: &rules, limit, tested, due: HashMap::new() };
    let denied: HashSet<String> = store::rules::denied_events(db).await?.into_iter().collect();
    let mut after = store::rules::before_latest_events(db, project, MAX_EVENTS).await?;
    while let rows @ [.., last] = &events::page(db, project, after).await?[..] {
        after = last.seq;
        for event in rows.iter().map(|row| &row.event) {
            match &event.body {
                // A denied call has no end.
                Body::ToolStart(call) if denied.contains(&event.id) => replay.call(event, call),
                Body::ToolEnd(call) => replay.finished(event, call),
                Body::Stop { tool_calls, .. } => {
                    tool_calls.iter().for_each(|call| replay.finished(event, call));
                    replay.stop(event);
                }
                _ => {}
            }
        }
    }
    replay.tested.rules.iter_mut().for_each(|rule| keep_latest(&mut rule.caught, limit));
    Ok(replay.tested)
}

fn keep_latest(caught: &mut Vec<Caught>, limit: usize) {
    caught.sort_by_key(|it| std::cmp::Reverse(it.at));
    caught.truncate(limit);
}

impl Replay<'_> {
    fn call(&mut self, event: &Event, call: &ToolCall) {
        if !matches!(
            activity::action(call),
            Some(Action::Shell(_) | Action::Write(_) | Action::Edit(_))
        ) {
            return;
        }
        self.tested.calls += 1;
        self.tested.since = Some(self.tested.since.map_or(event.at, |since| since.min(event.at)));
        for rule in self.rules.broken_by(call, Path::new(&event.cwd), Timing::After) {
            self.catch(rule, RuleHit::Denied, event, describe_call(call, &event.cwd));
        }
    }

    fn finished(&mut self, event: &Event, call: &ToolCall) {
        self.call(event, call);
        for (rule, progress) in self.rules.progress(event, call) {
            let due = self.due.entry(event.session_id.clone()).or_default();
            match progress {
                Progress::Changed => {
                    due.extend((0..rule.required().len()).map(|at| (&*rule.id, at)))
                }
                Progress::Passed(place) => drop(due.remove(&(&*rule.id, place))),
            }
        }
    }

    fn stop(&mut self, event: &Event) {
        let Some(due) =
            event.subagent.is_none().then(|| self.due.remove(&event.session_id)).flatten()
        else {
            return;
        };
        for rule in self.rules.rules.iter().filter(|rule| due.iter().any(|it| it.0 == rule.id)) {
            self.catch(rule, RuleHit::Asked, event, describe(event));
        }
    }

    /// Counts a hit, which is `if_blocking` for a rule that blocks and otherwise a reminder.
    fn catch(&mut self, rule: &Rule, if_blocking: RuleHit, event: &Event, call: String) {
        let Some(tested) = self.tested.rules.iter_mut().find(|it| it.id == rule.id) else { return };
        tested.total += 1;
        tested.caught.push(Caught {
            at: event.at,
            session_id: event.session_id.clone(),
            origin: event.origin.clone(),
            hit: if rule.blocks { if_blocking } else { RuleHit::Reminded },
            call,
        });
        if tested.caught.len() > 2 * self.limit {
            keep_latest(&mut tested.caught, self.limit);
        }
    }
}
