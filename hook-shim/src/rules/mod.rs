//! Decides what the rules say to an event, from their file alone.

mod marks;
mod wording;

use std::path::Path;

use ctxmgr_calls::rules::{Progress, Rule, Rules, Timing};
use ctxmgr_core::api::{Given, Moment, Receipt, RuleHit};
use ctxmgr_core::event::{Body, Event, ToolCall};
use ctxmgr_core::hosts::{self, Host, payload::Payload};
use ctxmgr_core::{Home, Result, off_record};

use marks::Marks;

/// One answer names no more rules than this.
const MAX_NAMED: usize = 5;

/// What the rules add to a hook's reply.
#[derive(Default)]
pub struct Ruling {
    pub says: Option<(RuleHit, String)>,
    /// A line for the person.
    pub notice: Option<String>,
    pub receipt: Option<Receipt>,
}

/// Returns what the rules say to an event, which must not have been shortened yet. Fails if their
/// file cannot be read or a mark cannot be written.
pub fn apply(home: &Home, host: &Host, payload: &Payload, event: &Event) -> Result<Ruling> {
    let is_judged = matches!(
        event.body,
        Body::ToolStart(_) | Body::ToolEnd(_) | Body::Prompt { .. } | Body::Stop { .. }
    );
    let rules = if is_judged { Rules::load(home)? } else { Rules::default() };
    if rules.rules.is_empty() {
        return Ok(Ruling::default());
    }
    let can_continue = host.habits.mailbox.continue_turn.is_some() && !payload.is_final();
    let marks = Marks::of(home, event);
    let judge = Judge { home, host, event, rules: &rules, marks, can_continue };
    match &event.body {
        Body::ToolStart(call) => judge.before(call),
        Body::ToolEnd(call) => judge.after(call),
        // Some hosts submit our request at a stop as a prompt, which starts no new turn.
        Body::Prompt { text } if event.subagent.is_none() && !wording::is_request(text) => {
            judge.marks.begin_turn()?;
            judge.remind(judge.owed()?, Vec::new())
        }
        Body::Stop { .. } if event.subagent.is_none() => {
            judge.at_stop(payload.get(&["stop_hook_active"]).is_some_and(|is| is == true))
        }
        _ => Ok(Ruling::default()),
    }
}

struct Judge<'a> {
    home: &'a Home,
    host: &'a Host,
    event: &'a Event,
    rules: &'a Rules,
    marks: Marks<'a>,
    /// Whether a stop hook can have this turn go on.
    can_continue: bool,
}

impl<'a> Judge<'a> {
    fn broken_by(&self, call: &ToolCall, timing: Timing) -> Vec<&'a Rule> {
        self.rules.broken_by(call, Path::new(&self.event.cwd), timing)
    }

    fn before(&self, call: &ToolCall) -> Result<Ruling> {
        let (blocking, reminding): (Vec<_>, Vec<_>) =
            self.broken_by(call, Timing::Before).into_iter().partition(|rule| rule.blocks);
        match blocking.first() {
            Some(first) => {
                let notice = Some(wording::denial_notice(first));
                Ok(Ruling { notice, ..self.ruling(RuleHit::Denied, &blocking, &[]) })
            }
            None if self.host.habits.announces_calls => self.remind(reminding, Vec::new()),
            None => Ok(Ruling::default()),
        }
    }

    fn after(&self, call: &ToolCall) -> Result<Ruling> {
        let (mut broken, mut upcoming) = (self.owed()?, Vec::new());
        if !self.host.habits.announces_calls {
            broken.extend(self.broken_by(call, Timing::After));
        }
        for (rule, progress) in self.rules.progress(self.event, call) {
            match progress {
                Progress::Passed(place) => {
                    self.marks.note_pass(rule, place)?;
                    upcoming.retain(|other: &&Rule| other.id != rule.id);
                }
                // An agent that will not be asked at its stop is told while it can still act.
                Progress::Changed if self.marks.note_change(rule)? && !self.asks(rule) => {
                    upcoming.push(rule);
                }
                Progress::Changed => {}
            }
        }
        self.remind(broken, upcoming)
    }

    /// A turn is continued at most once, and never when a stop hook has just continued it.
    fn at_stop(&self, is_continued: bool) -> Result<Ruling> {
        let due: Vec<&Rule> = self.rules.rules.iter().filter(|it| self.marks.is_due(it)).collect();
        let (mut asking, settled): (Vec<&Rule>, Vec<&Rule>) =
            due.iter().partition(|rule| self.asks(rule) && !self.marks.was_asked(rule));
        if !asking.is_empty() && !is_continued && self.marks.claim_turn()? {
            asking.truncate(MAX_NAMED);
            asking.iter().try_for_each(|rule| self.marks.note_request(rule))?;
            return Ok(self.ruling(RuleHit::Asked, &asking, &[]));
        }
        settled.iter().try_for_each(|rule| self.marks.clear(rule))?;
        self.marks.owe(&settled.into_iter().filter(|rule| !self.asks(rule)).collect::<Vec<_>>())?;
        Ok(Ruling { notice: due.first().map(|it| wording::unmet_notice(it)), ..Ruling::default() })
    }

    /// Returns whether an unmet rule has the turn go on.
    fn asks(&self, rule: &Rule) -> bool {
        rule.blocks && self.can_continue
    }

    /// Takes the reminders that an earlier event could not carry.
    fn owed(&self) -> Result<Vec<&'a Rule>> {
        let ids = self.marks.take_owed()?;
        Ok(self.rules.rules.iter().filter(|rule| ids.contains(&rule.id)).collect())
    }

    fn remind(&self, mut broken: Vec<&Rule>, upcoming: Vec<&Rule>) -> Result<Ruling> {
        if (broken.is_empty() && upcoming.is_empty())
            || off_record::is_dismissed(self.home, &self.event.session_id)
        {
            return Ok(Ruling::default());
        }
        if !hosts::hears(self.event) {
            return self.marks.owe(&[broken, upcoming].concat()).map(|()| Ruling::default());
        }
        broken.sort_by_key(|rule| &rule.id);
        broken.dedup_by_key(|rule| &rule.id);
        Ok(self.ruling(RuleHit::Reminded, &broken, &upcoming))
    }

    /// Words an answer. The `upcoming` rules are told with it, but nothing has broken them yet.
    fn ruling(&self, hit: RuleHit, broken: &[&Rule], upcoming: &[&Rule]) -> Ruling {
        let named = broken.iter().map(|rule| (*rule, Some(hit)));
        let named: Vec<_> =
            named.chain(upcoming.iter().map(|it| (*it, None))).take(MAX_NAMED).collect();
        let text = wording::for_model(hit, named.iter().map(|(rule, _)| *rule));
        let given = |(rule, own): &(&Rule, Option<RuleHit>)| {
            let reason = format!("{}: {}", own.map_or("warned", RuleHit::as_str), rule.check);
            Given { hit: *own, ..Given::new(&rule.id, 2, &reason, &wording::line(rule)) }
        };
        let receipt = Receipt::new(self.event, &text, named.iter().map(given).collect());
        let receipt = Some(Receipt { moment: Moment::Rule, ..receipt });
        Ruling { says: Some((hit, text)), notice: None, receipt }
    }
}
