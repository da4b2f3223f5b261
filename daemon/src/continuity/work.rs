//! Where a session's work stands, worked out from its events.

mod stored;
mod todos;

use ctxmgr_core::api::{EntryType, Kind, Memory, Snapshot, Work};
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::text::one_line;
use ctxmgr_core::{hosts, ids, platform, time};

use super::{checks, commands, users_words};
use crate::fault::Result;
use crate::recall;
use crate::store::sessions::SessionRow;
use crate::store::timeline::{self, Entry};
use crate::store::{Db, events, memories};
pub use stored::{from_memory, lines, to_memory};
use todos::{Todo, todos};

const MOST_INSTRUCTIONS: usize = 3;
const MOST_FILES: usize = 20;
const MOST_LISTED: usize = 5;
const MOST_TODOS: usize = 15;

pub struct State {
    /// The agent's own snapshot with what happened after it, or else the automatic one.
    pub snapshot: Snapshot,
    pub automatic: Snapshot,
    /// It has done more than talk and look around.
    pub has_substance: bool,
    pub is_unfinished: bool,
}

impl State {
    pub fn is_empty(&self) -> bool {
        self.snapshot.work == Work::default()
    }

    /// What stands in the way now.
    pub fn blockers(&self) -> impl Iterator<Item = &String> {
        let since = self.snapshot.since.iter().flat_map(|since| &since.blockers);
        self.snapshot.work.blockers.iter().chain(since)
    }
}

pub fn automatic_id(session_id: &str) -> String {
    format!("auto-{}", &ids::digest(session_id)[..12])
}

pub fn has_died(session: &SessionRow) -> bool {
    session.died
        || (session.ended_at.is_none()
            && session.process.as_deref().is_some_and(platform::has_ended))
}

pub fn state(db: &mut Db, session: &SessionRow) -> Result<State> {
    let entries = timeline::of_session(db, session.seq)?;
    let talk = events::first_and_latest_talk(db, session.seq)?;
    let decisions = memories::injectable_of_session(db, &session.id, Kind::Decision, MOST_LISTED)?;
    let replies = memories::injectable_of_session(db, &session.id, Kind::Observation, MOST_LISTED)?;
    let snapshots = memories::injectable_of_session(db, &session.id, Kind::Snapshot, 2)?;
    let record = Record {
        prompts: prompts(&talk),
        failing: checks::failing(db, session, &entries)?.iter().map(checks::describe).collect(),
        last_reply: replies.into_iter().find(|reply| !reply.details.contains_key("subagent")),
        entries,
        decisions,
    };
    let automatic = Snapshot {
        id: automatic_id(&session.id),
        session_id: session.id.clone(),
        timestamp: time::rfc3339(session.last_activity_at),
        automatic: true,
        agent: hosts::label(&session.origin).to_owned(),
        branch: session.branch.clone(),
        work: record.work(i64::MIN),
        key_decision_ids: record.decisions.iter().map(|decision| decision.id.clone()).collect(),
        since: None,
    };
    let own = snapshots.iter().find(|memory| memory.id != automatic.id);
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
        || [&work.key_files, &work.next_steps, &work.blockers, &work.done]
            .iter()
            .any(|list| !list.is_empty());
    let is_open = |work: &Work| !work.next_steps.is_empty() || !work.blockers.is_empty();
    let unanswered = talk.iter().rfind(|event| event.subagent.is_none()).is_some_and(
        |last| matches!(&last.body, Body::Prompt { text } if !users_words(text).is_empty()),
    );
    let is_unfinished = is_open(work)
        || is_open(&snapshot.work)
        || record.has_unproven_changes()
        || (unanswered && (has_substance || has_died(session)));
    Ok(State { snapshot, automatic, has_substance, is_unfinished })
}

/// What an agent left out of its snapshot is taken from the events before it.
fn fill_gaps(own: &mut Work, whole: &Work, since: &Work) {
    let asked =
        [&whole.working_on].into_iter().chain(&whole.instructions).filter(|text| !text.is_empty());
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

struct Record {
    prompts: Vec<(i64, String)>,
    entries: Vec<Entry>,
    failing: Vec<String>,
    decisions: Vec<Memory>,
    last_reply: Option<Memory>,
}

impl Record {
    /// What happened after a time. Open todos and failures hold whenever they began.
    fn work(&self, after: i64) -> Work {
        let newest_first = || self.entries.iter().rev().filter(|entry| entry.at > after);
        // Sessions often open with a question, and get their task after it.
        let opening = self
            .prompts
            .iter()
            .position(|(_, text)| !text.ends_with('?'))
            .filter(|at| *at < 5)
            .unwrap_or(0);
        let goal = self
            .prompts
            .first()
            .into_iter()
            .chain(self.prompts.get(opening).filter(|_| opening > 0));
        let goal: Vec<String> = goal.map(|(_, text)| one_line(text, 500)).collect();
        let later = self
            .prompts
            .iter()
            .skip(if after == i64::MIN { opening + 1 } else { 0 })
            .filter(|(at, _)| *at > after);
        let mut instructions: Vec<String> =
            later.rev().take(MOST_INSTRUCTIONS).map(|p| one_line(&p.1, 300)).collect();
        instructions.reverse();

        let mut commands_seen = std::collections::HashSet::new();
        let last_runs = newest_first()
            .filter(|entry| !entry.key.is_empty() && commands_seen.insert(&entry.key));
        let mut worked: Vec<&Entry> = last_runs
            .filter(|e| e.kind.is_pass() && !commands::only_looks(&e.summary))
            .take(50)
            .collect();
        worked.sort_by_key(|entry| entry.kind == EntryType::BashSuccess);

        let todos = todos(&self.entries);
        let titles = |wanted: fn(&Todo, i64) -> bool| {
            todos
                .iter()
                .filter(|todo| wanted(todo, after))
                .take(MOST_TODOS)
                .map(|todo| one_line(&todo.title, 160))
                .collect()
        };
        let mut files_seen = std::collections::HashSet::new();
        let changed = newest_first()
            .filter(|entry| entry.kind.is_file_change())
            .flat_map(|entry| &entry.files);
        let standing = self
            .decisions
            .iter()
            .filter(|d| d.created > after && !d.details.contains_key("replacedBy"));
        let reply = self.last_reply.iter().find(|reply| reply.created > after);
        Work {
            working_on: goal.join(" Then: "),
            instructions,
            done: titles(|todo, after| todo.is_done() && todo.changed_at > after),
            next_steps: titles(|todo, _| todo.is_open()),
            blockers: self.failing.clone(),
            key_files: changed
                .filter(|file| files_seen.insert(*file))
                .take(MOST_FILES)
                .cloned()
                .collect(),
            commands: worked
                .iter()
                .take(MOST_LISTED)
                .map(|entry| one_line(&entry.summary, 120))
                .collect(),
            decisions: standing
                .map(|d| one_line(&format!("{} ({})", d.title, d.content), 200))
                .collect(),
            notes: reply
                .map(|reply| format!("Last reply: {}", one_line(&reply.content, 240)))
                .unwrap_or_default(),
        }
    }

    /// Files were changed, and no test, build or commit followed.
    fn has_unproven_changes(&self) -> bool {
        let last_word = self.entries.iter().rev().find(|entry| match entry.kind {
            EntryType::TestPass | EntryType::BuildSuccess => true,
            EntryType::BashSuccess => commands::commits(&entry.summary),
            kind => kind.is_file_change(),
        });
        last_word.is_some_and(|entry| entry.kind.is_file_change())
    }
}

/// The user's prompts that say more than "go on", oldest first.
fn prompts(talk: &[Event]) -> Vec<(i64, String)> {
    let texts =
        talk.iter().filter(|event| event.subagent.is_none()).filter_map(|event| {
            match &event.body {
                Body::Prompt { text } => Some((event.at, users_words(text))),
                Body::Stop { turn, .. } => Some((event.at, users_words(&turn.prompt))),
                _ => None,
            }
        });
    let mut prompts: Vec<_> = texts.filter(|(_, text)| recall::has_subject(text)).collect();
    prompts.dedup_by(|later, earlier| later.1 == earlier.1);
    prompts
}
