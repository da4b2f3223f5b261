//! Gathers, for each of the person's prompts, what the agent then said and did.

use std::ops::Range;

use ctxmgr_core::api::{Commit, EntryType};
use ctxmgr_core::event::{Body, Event, SummaryForm};
use ctxmgr_core::hosts::prompt;

use crate::analysis::boilerplate::without_recalled;
use crate::analysis::commands::published;
use crate::analysis::language::{Intent, Request, subject};
use crate::analysis::plan;
use crate::error::Result;
use crate::store::Db;
use crate::store::sessions::SessionRow;
use crate::store::story::{self, Said};

/// One prompt, with what the agent said and did until the next.
pub struct Turn {
    pub at: i64,
    /// When the last thing in it happened.
    pub until: i64,
    pub request: Request,
    /// The agent stopped by itself, and was not interrupted.
    pub is_answered: bool,
    pub reply: Option<String>,
    /// The plan that was accepted in it.
    pub plan: Option<Said>,
    /// The agent's questions, each with the person's answer.
    pub answers: Vec<String>,
    pub files: Vec<String>,
    /// The times of its first and its last change of a file.
    pub began_at: Option<i64>,
    pub changed_at: Option<i64>,
    pub commits: Vec<Commit>,
    pub committed_at: Option<i64>,
    pub pull_requests: Vec<String>,
}

impl Turn {
    /// Returns a turn in which nothing has happened yet.
    pub fn new(at: i64, request: Request) -> Self {
        let (reply, plan, changed_at, committed_at, is_answered) = Default::default();
        let (answers, files, began_at, commits, pull_requests) = Default::default();
        Self {
            at,
            until: at,
            request,
            is_answered,
            reply,
            plan,
            answers,
            files,
            began_at,
            changed_at,
            commits,
            committed_at,
            pull_requests,
        }
    }

    /// Returns whether it changed a file, made a commit or opened a pull request.
    pub fn has_results(&self) -> bool {
        !self.files.is_empty() || !self.commits.is_empty() || !self.pull_requests.is_empty()
    }

    /// Returns whether its prompt only hands over or accepts the plan.
    pub fn is_plan_prompt(&self) -> bool {
        self.plan.as_ref().is_some_and(|plan| plan.at == self.at)
    }
}

/// What the host, or its model, has said about a session.
#[derive(Default)]
pub struct FromHost {
    pub title: Option<String>,
    /// The host's recaps with their times, the oldest first.
    pub recaps: Vec<(i64, String)>,
    /// The summary of the latest compaction, if the host has reported it yet.
    pub compaction_summary: Option<String>,
    rewound: Vec<Range<i64>>,
}

impl FromHost {
    async fn read(db: &mut Db, session: &SessionRow) -> Result<Self> {
        // The summary and the start that follows a compaction come in either order.
        const SAME_COMPACTION_MILLIS: i64 = 5_000;
        let mut host = Self::default();
        for Event { at, body, .. } in story::from_host(db, session).await? {
            match body {
                Body::Summary { form: SummaryForm::Title, text } => host.title = Some(text),
                Body::Summary { form: SummaryForm::Recap, text } => host.recaps.push((at, text)),
                Body::Rewind { since } => host.rewound.push(since..at),
                Body::PostCompact { summary } => {
                    let is_latest = Some(at + SAME_COMPACTION_MILLIS) >= session.compacted_at;
                    host.compaction_summary = is_latest.then_some(summary);
                }
                _ => {}
            }
        }
        let mut recaps = std::mem::take(&mut host.recaps);
        recaps.retain(|(at, _)| host.stands(*at));
        Ok(Self { recaps, ..host })
    }

    /// Returns false for a time whose turn the person has taken back.
    pub fn stands(&self, at: i64) -> bool {
        !self.rewound.iter().any(|span| span.contains(&at))
    }
}

/// Returns what a prompt asks, if it is a person's and meant for the agent.
pub fn request(origin: &str, text: &str) -> Option<Request> {
    let prompt::Prompt { words, typed, .. } = prompt::read(origin, text);
    let own = without_recalled(if typed.is_empty() { &words } else { &typed });
    (!own.is_empty()).then(|| Request::of(&own))
}

/// Reads about `most` of a session's latest turns, without those that were taken back.
pub async fn read(db: &mut Db, session: &SessionRow, most: u32) -> Result<(Vec<Turn>, FromHost)> {
    let host = FromHost::read(db, session).await?;
    let talk = story::talk(db, session, 2 * most).await?;
    let is_whole = talk.len() < 2 * most as usize;
    let since = talk.first().filter(|_| !is_whole).map_or(i64::MIN, |first| first.at);
    // An agent may work before any person has spoken, such as on another agent's word.
    let unasked = Turn::new(since.max(session.started_at), Request::of(""));
    let mut turns = Turns(vec![Turn { is_answered: true, ..unasked }]);
    let mut previous = i64::MIN;
    for event in talk.iter().filter(|event| host.stands(event.at)) {
        turns.hear(event, previous);
        previous = event.at;
    }
    for said in story::said(db, session, since).await?.into_iter().filter(|s| host.stands(s.at)) {
        if said.category == plan::CATEGORY {
            let at = said.at;
            turns.at(at).plan = Some(said);
        } else {
            // A "Noted." to a notice does not displace the answer before it.
            let reply = &mut turns.ended_by(said.at).reply;
            if reply.is_none() || subject(&said.content).len() > 1 {
                *reply = Some(said.content);
            }
        }
    }
    for entry in story::entries(db, session, since).await?.into_iter().filter(|e| host.stands(e.at))
    {
        let turn = turns.at(entry.at);
        if entry.kind == EntryType::Decision {
            turn.answers.push(entry.summary);
        } else {
            turn.files.extend(entry.files);
            turn.began_at.get_or_insert(entry.at);
            turn.changed_at = Some(entry.at);
        }
    }
    for event in story::git_calls(db, session, since).await?.iter().filter(|e| host.stands(e.at)) {
        let Body::ToolEnd(call) = &event.body else { continue };
        let (turn, commits) = (turns.publishing(event.at), published::commits(call));
        turn.committed_at = (!commits.is_empty()).then_some(event.at).or(turn.committed_at);
        turn.commits.extend(commits);
        turn.pull_requests.extend(published::pull_request(call));
    }
    let mut turns = turns.0;
    if !turns[0].has_results() && turns[0].plan.is_none() {
        turns.remove(0);
    }
    Ok((turns, host))
}

/// A session's turns in order of time. There is always at least one.
struct Turns(Vec<Turn>);

impl Turns {
    fn hear(&mut self, event: &Event, previous: i64) {
        let (text, at) = match &event.body {
            Body::Prompt { text } => (text, event.at),
            // Some sources have no event for the prompt, and give it with the reply.
            Body::Stop { turn, .. } if self.0[self.0.len() - 1].is_answered => {
                (&turn.prompt, (previous + 1).max(self.0[0].at).min(event.at))
            }
            _ => (&String::new(), event.at),
        };
        let is_stop = matches!(event.body, Body::Stop { .. });
        let last = self.0.len() - 1;
        let parts = request(&event.origin, text).map(|whole| match whole.after_chore() {
            Some((chore, request)) => (Some(chore), request),
            None => (None, whole),
        });
        if let Some((chore, request)) = parts
            && (!is_stop || request.text != self.0[last].request.text)
        {
            self.0.extend(chore.map(|chore| Turn { is_answered: true, ..Turn::new(at, chore) }));
            self.0.push(Turn::new(at, request));
        }
        if is_stop {
            self.at(event.at).is_answered = true;
        }
    }

    /// Returns the turn in which something happened.
    fn at(&mut self, at: i64) -> &mut Turn {
        self.latest(at, |turn| turn.at <= at)
    }

    /// Returns the turn of a commit or a pull request. Of a chore and the request that came with
    /// it, the chore has those before the request's first change.
    fn publishing(&mut self, at: i64) -> &mut Turn {
        let place = self.0.partition_point(|turn| turn.at <= at).saturating_sub(1);
        match &self.0[..=place] {
            [.., chore, request]
                if chore.at == request.at
                    && chore.request.intent == Intent::Chore
                    && request.began_at.is_none_or(|began| at < began) =>
            {
                &mut self.0[place - 1]
            }
            _ => self.at(at),
        }
    }

    /// Returns the turn of a reply. The next prompt may have the same time.
    fn ended_by(&mut self, at: i64) -> &mut Turn {
        self.latest(at, |turn| turn.at < at || (turn.until == at && turn.is_answered))
    }

    fn latest(&mut self, at: i64, has_begun: impl Fn(&Turn) -> bool) -> &mut Turn {
        let place = self.0.partition_point(has_begun).saturating_sub(1);
        let turn = &mut self.0[place];
        turn.until = turn.until.max(at);
        turn
    }
}
