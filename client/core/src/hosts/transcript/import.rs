//! Turns a whole transcript into the events that hooks would have sent. It pairs calls with their
//! results and prompts with their replies, and gives each event an id that a second import repeats.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde_json::Value;

use super::delegation::{self, Delegation, UNNAMED};
use super::line::time_of;
use super::metadata::{MetadataEvent, Tracker};
use super::{Item, Message};
use crate::event::{Body, Event, FROM_TRANSCRIPT, ToolCall, Turn};
use crate::hosts::{HOSTS, Host, prompt};
use crate::{ids, text, time};

/// How one host's past sessions are found and read.
pub struct History {
    /// Where its transcripts are, from the host's own folder. `*` matches within one name.
    pub patterns: &'static [&'static str],
    /// The name of a transcript that is in a folder named after its session. Any other transcript
    /// is itself named after its session.
    pub fixed_name: Option<&'static str>,
    pub project_file: Option<ProjectFile>,
    /// Whether a line shows that the transcript is this host's.
    pub recognises: fn(&Value) -> bool,
    /// The quick test for any item. A line that fails it need not be parsed.
    pub may_have_items: fn(line: &[u8]) -> bool,
    /// For transcripts that are SQLite databases: the tables to read, each as `name` or
    /// `name:column,column`. A row is a line, with its `table`, of the session in its `session_id`
    /// or else its `id`.
    pub tables: &'static [&'static str],
    /// The column that holds a JSON object, in those tables that have it.
    pub json_column: Option<&'static str>,
    /// Makes the reader for one file, or for one session of a database.
    pub reader: fn() -> Box<dyn Reader>,
}

impl History {
    /// A history in which nothing is found. A host overrides the parts that it has.
    pub(crate) const PLAIN: Self = Self {
        patterns: &[],
        fixed_name: None,
        project_file: None,
        recognises: |_| false,
        may_have_items: |_| true,
        tables: &[],
        json_column: None,
        reader: || Box::new(PlainReader),
    };
}

/// A file that names the project, for transcripts that do not. It is one or two folders above the
/// transcript's own.
#[derive(Clone, Copy)]
pub enum ProjectFile {
    /// The file with this name holds the project's path.
    Path(&'static str),
    /// The file holds JSON, with the project's `file:` URL under a key.
    Url { name: &'static str, key: &'static str },
}

/// Returns the hosts whose past sessions can be imported.
pub fn importable() -> impl Iterator<Item = (&'static Host, &'static History)> {
    HOSTS.iter().filter_map(|host| Some((*host, host.transcript.history.as_ref()?)))
}

/// Passes the items of one file to an [`Importer`]. A host overrides the methods if a line's
/// meaning depends on other lines, as it does for the copies at the start of a fork.
pub trait Reader {
    /// Reads the next line.
    fn line(&mut self, mut line: Value, importer: &mut Importer) {
        for item in (importer.host.transcript.parse)(&mut line) {
            importer.apply(item, time_of(&line));
        }
    }

    /// Passes on whatever was held back. It is called after the last line.
    fn end(&mut self, _: &mut Importer) {}
}

/// The reader for a host whose lines each stand alone.
pub(crate) struct PlainReader;

impl Reader for PlainReader {}

/// Where the current line belongs. The file's path gives a first guess, which its lines correct.
#[derive(Clone, Debug, Default)]
pub struct Location {
    pub session_id: String,
    pub subagent: Option<String>,
    pub cwd: String,
    pub branch: Option<String>,
    /// The name of the file's folder.
    pub folder: String,
    pub file: PathBuf,
}

/// An event, and the branch that was checked out.
type BranchEvent = (Event, Option<String>);

#[derive(Default)]
struct PendingTurn {
    prompt: String,
    /// The stop event for the latest reply, which is dropped if the agent goes on working.
    stop: Option<BranchEvent>,
}

/// Builds the events of one transcript from its items.
pub struct Importer {
    host: &'static Host,
    pub(crate) here: Location,
    /// The finished events, for the caller to take.
    pub events: Vec<BranchEvent>,
    /// How many prompts and calls were skipped as copies from another session.
    pub copies: u64,
    /// Whether a fork copied the current line from its parent session.
    pub(crate) is_copy: bool,
    /// Whether the current line is a subagent's, though the host does not mark it so.
    is_delegated: bool,
    delegation: Delegation,
    pub(crate) metadata: Tracker,
    /// The location of the latest event that was not a subagent's.
    last_own: Option<Location>,
    /// It differs from line to line, so that it orders events and tells them apart.
    clock: i64,
    undated: i64,
    /// The calls that have begun, by their ids.
    calls: HashMap<String, ToolCall>,
    /// The current turn of the session and of each subagent.
    turns: BTreeMap<Option<String>, PendingTurn>,
}

impl Importer {
    /// Starts an import. `undated` is the time to use if the transcript's lines have none.
    pub fn new(host: &'static Host, here: Location, undated: i64) -> Self {
        Self {
            host,
            here,
            events: Vec::new(),
            copies: 0,
            is_copy: false,
            is_delegated: false,
            delegation: Delegation::default(),
            metadata: Tracker::default(),
            last_own: None,
            clock: 0,
            undated,
            calls: HashMap::new(),
            turns: BTreeMap::new(),
        }
    }

    /// Applies one item of a line that was written at `at`.
    pub(crate) fn apply(&mut self, item: Item, at: Option<i64>) {
        match item {
            Item::Session(id) => self.here.session_id = id,
            Item::Subagent(id) => self.here.subagent = id,
            Item::Folder(cwd) => self.here.cwd = cwd,
            Item::Branch(branch) => self.here.branch = branch,
            Item::Time(at) => {
                let next = self.clock + 1;
                self.clock = at.filter(|at| !(next - 1_000..next).contains(at)).unwrap_or(next);
                self.is_delegated = self.delegation.is_running();
            }
            Item::Message(message) => {
                self.is_delegated = self.delegation.track(&message);
                self.add_message(message);
            }
            Item::AgentPrompt(text) => {
                self.is_delegated = self.delegation.track(&Message::Prompt(text.clone()));
                self.add_message(Message::Prompt(prompt::as_agents(&text)));
            }
            Item::HiddenPrompt(text) => self.add_message(Message::Prompt(text)),
            Item::QueuedPrompt(text) => {
                self.turn().prompt.clone_from(&text);
                self.push_at(at, Body::Prompt { text });
            }
            // What was said before an interruption was not a reply.
            Item::Interruption(_) => self.add_message(Message::Working),
            Item::LocalCommand(_) | Item::TurnEnd => self.end_turn(),
            Item::Plan(plan) => match &mut self.turn().stop {
                Some((Event { body: Body::Stop { turn, .. }, .. }, _)) => {
                    turn.response = prompt::with_plan(&turn.response, &plan);
                }
                _ => self.add_message(Message::Reply(prompt::with_plan("", &plan))),
            },
            Item::SubagentTask(digest) => self.delegation.tasks.push(digest),
            Item::ToolCall(call) => self.calls.extend(call.call_id.clone().map(|id| (id, call))),
            Item::ToolResult(id, complete) => {
                let Some(call) = complete(id.and_then(|id| self.calls.remove(&id))) else { return };
                // Some hosts store a call that a rule has denied like one that failed.
                if call.failed && call.output.starts_with(text::DENIAL) {
                    return;
                }
                // The call that runs a subagent is the session's own.
                self.is_delegated &= delegation::task_in(self.host.framing, &call).is_none();
                let id = call.call_id.clone().unwrap_or_default();
                self.push(Body::ToolEnd(call), &id);
            }
            Item::Compaction(summary) => {
                self.push_at(at, Body::PreCompact { turns: Vec::new() });
                self.push_at(at, Body::PostCompact { summary: summary.trim().to_owned() });
            }
            Item::Metadata(_) if self.is_copy || self.here.subagent.is_some() => {}
            Item::Metadata(metadata) => {
                if let Some(found) = self.metadata.track(metadata, at) {
                    self.push_metadata(found);
                }
            }
        }
    }

    /// Finishes the turns that are still open, and adds the session's title.
    pub fn end(&mut self) {
        let open = std::mem::take(&mut self.turns);
        self.events.extend(open.into_values().rev().filter_map(|turn| turn.stop));
        // A file without events makes no session, and a subagent's says nothing of its parent.
        let Some(here) = self.last_own.take() else { return };
        (self.here, self.is_copy, self.is_delegated) = (here, false, false);
        let Location { file, session_id, .. } = &self.here;
        let left = self.metadata.finish(self.host.transcript, file, session_id, self.now());
        left.into_iter().for_each(|found| self.push_metadata(found));
    }

    /// Adds a title, recap or rewind, with the id that a hook would have given it.
    pub(crate) fn push_metadata(&mut self, found: MetadataEvent) {
        if matches!(found.body, Body::Rewind { .. }) {
            self.end_turn();
        }
        let id = found.id(&self.here.session_id);
        let (event, branch) = self.event(found.body, "");
        self.events.push((Event { id, at: found.at, ..event }, branch));
    }

    fn add_message(&mut self, message: Message) {
        match message {
            Message::Prompt(text) => {
                self.end_turn();
                self.turn().prompt.clone_from(&text);
                self.push(Body::Prompt { text }, "");
            }
            Message::Reply(_) if self.is_copy => {}
            // The reply carries its prompt, so that it is kept out whenever the prompt is.
            Message::Reply(response) => {
                let turn = Turn { prompt: self.turn().prompt.clone(), response };
                let stop = self.event(Body::Stop { turn, tool_calls: Vec::new() }, "");
                let open = self.turn();
                if open.stop.as_ref().is_none_or(|(said, _)| said.body != stop.0.body) {
                    open.stop = Some(stop);
                }
                if self.is_delegated {
                    self.end_turn();
                }
            }
            Message::Working => self.turn().stop = None,
        }
    }

    fn end_turn(&mut self) {
        let stop = self.turn().stop.take();
        self.events.extend(stop);
    }

    /// Adds an event at a line's own time. Moving the clock for good would change later ids.
    fn push_at(&mut self, at: Option<i64>, body: Body) {
        let clock = self.clock;
        self.clock = at.unwrap_or(clock);
        self.push(body, "aside");
        self.clock = clock;
    }

    fn push(&mut self, body: Body, call_id: &str) {
        if self.is_copy {
            self.copies += 1;
            return;
        }
        if self.here.subagent.is_none() {
            self.last_own = Some(self.here.clone());
        }
        self.events.push(self.event(body, call_id));
    }

    /// Makes an event. Its id has no text in it, so it stays the same and gives no secret away.
    fn event(&self, body: Body, call_id: &str) -> BranchEvent {
        let Location { session_id, subagent, cwd, branch, .. } = self.here.clone();
        let agent = subagent.as_deref().unwrap_or_default();
        let identity = ids::digest(format!("{session_id} {agent} {} {call_id}", body.name()));
        let mut event = Event {
            id: ids::ordered_at(self.clock, &identity[..14]),
            at: self.now(),
            origin: self.host.origin.to_owned(),
            hook_source: FROM_TRANSCRIPT.to_owned(),
            session_id,
            subagent: self.agent(),
            cwd,
            transcript: None,
            project: None,
            process: None,
            seat: None,
            body,
        };
        event.shorten();
        (event, branch)
    }

    fn now(&self) -> i64 {
        if self.clock < time::DAY { self.undated + self.clock } else { self.clock }
    }

    fn agent(&self) -> Option<String> {
        self.here.subagent.clone().or(self.is_delegated.then(|| UNNAMED.to_owned()))
    }

    fn turn(&mut self) -> &mut PendingTurn {
        self.turns.entry(self.agent()).or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    type Source = (&'static Host, &'static History);

    const RECORDINGS: [&str; 4] = [
        include_str!("../../../../../tests/fixtures/history/claude-code.jsonl"),
        include_str!("../../../../../tests/fixtures/history/codex.jsonl"),
        include_str!("../../../../../tests/fixtures/history/copilot-cli.jsonl"),
        include_str!("../../../../../tests/fixtures/history/gemini-cli.jsonl"),
    ];

    fn event_ids(lines: &[Value], (host, history): Source) -> Vec<String> {
        let mut importer = Importer::new(host, Location::default(), 0);
        let mut reader = (history.reader)();
        lines.iter().for_each(|line| reader.line(line.clone(), &mut importer));
        reader.end(&mut importer);
        importer.end();
        importer.events.into_iter().map(|(event, _)| event.id).collect()
    }

    fn parsed(recording: &str) -> (Vec<Value>, Source) {
        let lines: Vec<Value> =
            recording.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let fitting = |line| importable().find(|(_, history)| (history.recognises)(line));
        let source = lines.iter().find_map(fitting).unwrap();
        (lines, source)
    }

    /// Replaces the `nth` value in a tree.
    fn spoil(value: &mut Value, nth: &mut usize, with: &Value) {
        *nth = nth.wrapping_sub(1);
        match value {
            _ if *nth == 0 => *value = with.clone(),
            Value::Array(items) => items.iter_mut().for_each(|item| spoil(item, nth, with)),
            Value::Object(fields) => fields.values_mut().for_each(|field| spoil(field, nth, with)),
            _ => {}
        }
    }

    #[test]
    fn a_transcript_cut_at_any_line_gives_only_events_of_the_whole() {
        for (lines, source) in RECORDINGS.map(parsed) {
            let whole = event_ids(&lines, source);
            assert!(whole.len() > 8, "{}: {whole:?}", source.0.name);
            for cut in 0..lines.len() {
                assert!(event_ids(&lines[..cut], source).iter().all(|id| whole.contains(id)));
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn a_field_of_the_wrong_type_costs_a_few_events_at_most(
            host in 0..4usize, line in 0..200usize, mut nth in 1..25usize, with in 0..4usize,
        ) {
            let (mut lines, source) = parsed(RECORDINGS[host]);
            let before = event_ids(&lines, source).len();
            let (line, with) = (line % lines.len(), &serde_json::json!([null, 7, "x", [1]])[with]);
            spoil(&mut lines[line], &mut nth, with);
            prop_assert!(event_ids(&lines, source).len() + 2 >= before);
        }
    }
}
