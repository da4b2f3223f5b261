//! Splits a session's turns into discussions of one subject each, and words what each has settled.

use std::collections::HashSet;

use ctxmgr_core::text::one_line;
use ctxmgr_core::time::HOUR;

use crate::analysis::language::reply::{self, Says};
use crate::analysis::language::{
    Intent, Request, Shape, Words, decision, is_chore_stem, parts, subject,
};
use crate::analysis::rules::stated;
use crate::features::tasks::Turn;

/// A line with the person's own words starts with this.
pub const USER: &str = "User: ";
/// The line with the agent's closing account starts with this.
pub const AGENT: &str = "Agent: ";

const PAUSE: i64 = 2 * HOUR;
/// A prompt with fewer words of subject is too short to open another discussion.
const MIN_OPENING_SUBJECT: usize = 4;
/// A turn goes on with a discussion if its words are this similar to those of the two turns before
/// it, by their cosine.
const COHESION: f64 = 0.11;
const MAX_STATEMENTS: usize = 12;
const STATEMENT_BYTES: usize = 800;
const ACCOUNT_BYTES: usize = 900;
/// A sentence with one of these is only an idea, unless the person agrees to it.
const IDEAS: &str = "option, alternatively, alternative, recommend, suggest, consider, could, might, \
    i'd, we'd, maybe, perhaps";

/// In a reply with one of these, a list holds ways to do one thing, and not things to do.
const ALTERNATIVES: &str = "option, options, approach, approaches, alternatives, ways, either";

/// Consecutive turns about one subject. There is at least one.
pub struct Discussion<'a>(pub &'a [Turn]);

/// Splits turns wherever the subject changes.
pub fn split(turns: &[Turn]) -> Vec<Discussion<'_>> {
    let words = |turn: &Turn| -> HashSet<String> {
        let replied = turn.reply.iter().flat_map(|reply| subject(reply));
        turn.request.subject.iter().cloned().chain(replied).collect()
    };
    let (words, mut start): (Vec<_>, usize) = (turns.iter().map(words).collect(), 0);
    let mut discussions = Vec::new();
    for place in 1..turns.len() {
        let recent: HashSet<&String> =
            words[start.max(place.saturating_sub(2))..place].iter().flatten().collect();
        let shared = words[place].iter().filter(|stem| recent.contains(stem)).count();
        let cohesion = shared as f64 / ((recent.len() * words[place].len()).max(1) as f64).sqrt();
        if cohesion < needed_cohesion(&turns[place - 1], &turns[place]) {
            discussions.push(Discussion(&turns[std::mem::replace(&mut start, place)..place]));
        }
    }
    discussions.extend((start < turns.len()).then(|| Discussion(&turns[start..])));
    discussions
}

/// Returns how much a turn must have in common with those before it to go on with their discussion.
/// A correction often brings words of its own, so it needs little.
fn needed_cohesion(previous: &Turn, turn: &Turn) -> f64 {
    let (request, reply) = (&turn.request, previous.reply.as_deref());
    let is_over = turn.at - previous.until > PAUSE || !previous.commits.is_empty();
    let is_reaction = || {
        reply.is_some_and(decision::asks_for_decision)
            || (reply.is_some() && !request.is_question && decision::is_decisive(request, reply))
    };
    match request.intent {
        _ if request.is_switch() || turn.plan.is_some() => f64::INFINITY,
        _ if request.is_objection() => 0.0,
        Intent::Standalone if is_over => 3.0 * COHESION,
        Intent::Standalone if !is_reaction() => COHESION,
        _ if request.subject.len() < MIN_OPENING_SUBJECT => 0.0,
        Intent::Paste => COHESION,
        _ => COHESION / 2.0,
    }
}

impl Discussion<'_> {
    /// Returns the request that says what it is about. That is the first, unless it is a bare "go on"
    /// or asks for a look at the work at hand, and so resembles every other such request.
    pub fn opening(&self) -> &Request {
        let first = &self.0[0].request;
        if !first.is_about_work_at_hand() && first.subject.len() >= 2 {
            return first;
        }
        let settles = |pair: &&[Turn]| statement(&pair[1], pair[0].reply.as_deref()).is_some();
        self.0.windows(2).find(settles).map_or(first, |pair| &pair[1].request)
    }

    /// Returns the lines of its conclusion: the person's decisive words in order, and then the
    /// agent's closing account. There are none if the person has settled nothing.
    pub fn conclusion(&self) -> Vec<String> {
        let mut settled: Vec<(usize, String)> = Vec::new();
        for (place, turn) in self.0.iter().enumerate() {
            let before = self.0[..place].last().map(|it| it.reply.as_deref().unwrap_or_default());
            let said = statement(turn, before).into_iter().chain(turn.answers.iter().cloned());
            settled.extend(said.map(|said| (place, said)));
        }
        let Some((last, _)) = settled.last() else { return Vec::new() };
        let texts = settled.iter().map(|(_, said)| said).chain([&self.0[0].request.text]);
        let topic: HashSet<String> = texts.flat_map(|text| subject(text)).collect();
        let account = self.account(*last, &topic);
        settled.drain(..settled.len().saturating_sub(MAX_STATEMENTS));
        let lines = settled.into_iter().map(|(_, said)| format!("{USER}{said}"));
        lines.chain(account.map(|account| format!("{AGENT}{account}"))).collect()
    }

    /// Returns the best of what the agent has said since the person's last decisive words. What it
    /// said before them may be what they reject, so that counts only if they agree.
    fn account(&self, last_decisive: usize, topic: &HashSet<String>) -> Option<String> {
        let agrees = |turn: &Turn| {
            Words::of(&turn.request.text)
                .starts_with("yes, yep, right, exactly, agreed, correct, good, great, ok, okay")
                && !Words::of(&turn.request.text).has("but, except, instead, not, actually")
        };
        let is_unanswered = self.0[last_decisive..].iter().all(|turn| turn.reply.is_none());
        let first = last_decisive
            - usize::from(last_decisive > 0 && is_unanswered && agrees(&self.0[last_decisive]));
        let accounts = (first..self.0.len()).filter_map(|place| {
            let (turn, next) = (&self.0[place], self.0.get(place + 1));
            let is_doubted = next.is_some_and(|next| next.request.is_objection());
            let reply = turn
                .reply
                .as_deref()
                .filter(|_| turn.request.intent != Intent::Chore && !is_doubted)?;
            Some(best_passages(reply, topic, next.is_some_and(agrees)))
        });
        let (shared, account) = accounts.max_by_key(|(shared, _)| *shared)?;
        (shared >= 2).then_some(account)
    }
}

/// Returns what the person has settled in a turn, in their own words where they gave any.
fn statement(turn: &Turn, reply: Option<&str>) -> Option<String> {
    let request = &turn.request;
    let states_rule = || {
        !decision::is_review_comment(&request.text) && !stated::stated_in(&request.text).is_empty()
    };
    if decision::is_decisive(request, reply) || states_rule() {
        return Some(whole_sentences(&request.text));
    }
    let reply = reply?;
    let chosen = match request.choice() {
        Some(label) if Words::of(reply).has(ALTERNATIVES) => {
            format!("(chose) {}", reply::option(reply, &label)?)
        }
        None if request.is_assent() && decision::asks_for_decision(reply) => {
            format!("(said yes to) {}", reply::closing(reply).filter(|it| !it.contains("```"))?)
        }
        _ => return None,
    };
    let topics = subject(&chosen).into_iter().filter(|stem| !is_chore_stem(stem)).count();
    (topics > MIN_OPENING_SUBJECT + 2).then(|| one_line(&chosen, STATEMENT_BYTES))
}

/// Returns a prompt on one line. A long one loses whole sentences from its end.
fn whole_sentences(prompt: &str) -> String {
    let mut kept = String::new();
    for part in parts(prompt) {
        if !kept.is_empty() && kept.len() + part.text.len() > STATEMENT_BYTES {
            return kept + "…";
        }
        kept += &one_line(part.text, STATEMENT_BYTES);
        kept.push(' ');
    }
    kept.trim_end().to_owned()
}

/// Returns the paragraphs of a reply that say most about the topic, and how many of its words they
/// have.
fn best_passages(reply: &str, topic: &HashSet<String>, is_agreed: bool) -> (usize, String) {
    let mut paragraphs: Vec<String> = Vec::new();
    for (part, says) in reply::read(reply) {
        if part.starts_line || paragraphs.is_empty() {
            paragraphs.push(String::new());
        }
        let is_idea = says == Says::Suggestion
            && !is_agreed
            && (part.shape == Shape::Item || Words::of(part.text).has(IDEAS));
        let is_prose = matches!(part.shape, Shape::Sentence | Shape::Item) && !part.is_lead_in();
        let paragraph =
            paragraphs.last_mut().filter(|it| it.len() + part.text.len() <= ACCOUNT_BYTES);
        if let Some(paragraph) = paragraph
            .filter(|_| is_prose && !is_idea && matches!(says, Says::Fact | Says::Suggestion))
        {
            *paragraph += &part.plain();
            paragraph.push(' ');
        }
    }
    let shared = |text: &str| subject(text).iter().filter(|stem| topic.contains(*stem)).count();
    let mut ranked: Vec<(usize, usize)> = paragraphs.iter().map(|it| shared(it)).zip(0..).collect();
    ranked.sort_unstable_by(|a, b| b.cmp(a));
    let (mut room, mut chosen) = (ACCOUNT_BYTES + 1, Vec::new());
    for (_, place) in ranked.into_iter().filter(|(shared, _)| *shared > 0) {
        if let Some(left) = room.checked_sub(paragraphs[place].len()) {
            room = left;
            chosen.push(place);
        }
    }
    chosen.sort_unstable();
    let text: String = chosen.into_iter().map(|place| paragraphs[place].as_str()).collect();
    (shared(&text), text.trim_end().to_owned())
}
