//! Writes queue lines while the daemon is down, and times their drain.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::Range;

use ctxmgr_core::event::{Body, Event, ToolCall, Turn};
use ctxmgr_core::ids;
use ctxmgr_core::queue::Entry;
use ctxmgr_core::time::{self, DAY};
use serde_json::{Value, json};

use super::measure::timed;
use super::options::Options;
use super::rig::Rig;
use super::table::{self, Target};
use super::workload::{self, ToolUse, Workload};
use crate::support::agent::merged;
use crate::support::stored::old_line;

pub const TARGET: Target = Target::AtLeast(10_000.0);
const ORIGIN: &str = "claude-code";
const HISTORY: i64 = 180 * DAY;
const EVENT_GAP: i64 = 5_000;
/// What the hook keeps of a file that was read.
const FILE_READ_BYTES: usize = 512;
/// What the old scripts keep of any result.
const OLD_RESULT_BYTES: usize = 2_000;

pub struct Backlog<'a> {
    rig: &'a Rig<'a>,
    work: &'a Workload<'a>,
    file: BufWriter<File>,
    session: String,
    at: i64,
    events: usize,
    /// Records to import once the events are drained.
    notes: Vec<Value>,
}

impl<'a> Backlog<'a> {
    pub fn new(rig: &'a Rig, work: &'a Workload) -> Self {
        let file = File::options().create(true).append(true).open(rig.world.home().queue());
        let (session, at) = (workload::session_id(), time::now() - 2 * DAY);
        Self {
            rig,
            work,
            file: BufWriter::new(file.unwrap()),
            session,
            at,
            events: 0,
            notes: Vec::new(),
        }
    }

    /// Half a year of sessions, which make these memories and ten events for each.
    pub fn history(mut self, memories: Range<usize>) -> Self {
        let (work, began) = (self.work, time::now() - HISTORY - DAY);
        let mut next = memories.start;
        while next < memories.end {
            self.session = workload::session_id();
            self.at = began + HISTORY / memories.len() as i64 * (next - memories.start) as i64;
            self.event(Body::SessionStart { source: "startup".into() });
            // The session's last memory is the snapshot that its end makes.
            let end = memories.end.min(next + work.number(20..=60));
            for number in next..end - 1 {
                if number.is_multiple_of(6) {
                    work.change_subject();
                }
                match number % 20 {
                    5 => self.explore_and_note("card", work.card(number)),
                    15 => self.explore_and_note("decision", work.decision(number)),
                    _ => self.turn(),
                }
            }
            self.event(Body::PreCompact { turns: Vec::new() });
            self.tools(7);
            self.event(Body::SessionEnd { reason: "other".into() });
            next = end;
        }
        self
    }

    fn turn(&mut self) {
        self.event(Body::Prompt { text: self.work.prompt() });
        self.tools(8);
        let turn = Turn { prompt: String::new(), response: self.work.reply() };
        self.event(Body::Stop { turn, tool_calls: Vec::new() });
    }

    fn explore_and_note(&mut self, kind: &str, fields: Value) {
        self.tools(10);
        let about = json!({"kind": kind, "project": self.rig.shop, "sessionId": self.session, "created": self.at});
        self.notes.push(merged(fields, about));
    }

    fn tools(&mut self, count: usize) {
        for _ in 0..count {
            let ToolUse { tool, input, mut output } = self.work.any_tool(&self.rig.shop);
            if tool == "Read" {
                output.truncate(output.floor_char_boundary(FILE_READ_BYTES));
            }
            let (tool, call_id) = (tool.to_owned(), Some(workload::call_id()));
            let failed = tool == "Bash" && self.work.number(1..=20) == 1;
            let call = ToolCall { tool, call_id, input, output, failed, ..ToolCall::default() };
            self.event(Body::ToolEnd(call));
        }
    }

    fn old_tools(&mut self, count: usize) {
        for _ in 0..count {
            let call = self.work.any_tool(&self.rig.shop);
            let mut result = self.work.response(&call).to_string();
            result.truncate(result.floor_char_boundary(OLD_RESULT_BYTES));
            (self.at, self.events) = (self.at + EVENT_GAP, self.events + 1);
            let fields = json!({
                "sessionId": self.session, "timestamp": self.at, "toolName": call.tool,
                "toolInput": call.input, "toolResponse": result,
            });
            self.file
                .write_all(old_line("PostToolUse", &self.rig.shop, fields).as_bytes())
                .unwrap();
        }
    }

    fn event(&mut self, body: Body) {
        (self.at, self.events) = (self.at + EVENT_GAP, self.events + 1);
        // The daemon keeps a row for each transcript that it was asked to read, even a missing one.
        let transcript = matches!(body, Body::PreCompact { .. })
            .then(|| format!("{}/{}.jsonl", self.rig.shop.display(), self.session));
        self.write(&Entry::Event(Event {
            id: ids::ordered(),
            at: self.at,
            origin: ORIGIN.into(),
            hook_source: "plugin".into(),
            session_id: self.session.clone(),
            subagent: None,
            cwd: self.rig.shop.display().to_string(),
            transcript,
            project: None,
            process: None,
            seat: None,
            body,
        }));
    }

    fn write(&mut self, entry: &Entry) {
        writeln!(self.file, "{}", serde_json::to_string(entry).unwrap()).unwrap();
    }

    /// Events a second, from starting the daemon without the model. It is left running.
    pub fn drain(self, stored_before: i64) -> f64 {
        // Or the kernel would write these lines out while the daemon is timed.
        self.file.into_inner().unwrap().sync_all().unwrap();
        let (took, ()) = timed(|| self.rig.start(None));
        let stored = self.rig.counts().events - stored_before;
        assert_eq!(stored, self.events as i64, "events stored");
        for records in self.notes.chunks(500) {
            assert_eq!(
                self.rig.operate("import", json!({"records": records}))["imported"],
                records.len()
            );
        }
        self.events as f64 / took.as_secs_f64()
    }
}

/// Removes drained queue files, which the daemon would do a minute later, amid some other figure.
pub fn remove_files(rig: &Rig) {
    for file in fs::read_dir(rig.world.home().root()).unwrap().map(Result::unwrap) {
        if file.file_name().to_string_lossy().starts_with("hook-queue.rotated-") {
            fs::remove_file(file.path()).unwrap();
        }
    }
}

pub fn report(options: &Options, work: &Workload) {
    const IN_A_SESSION: usize = 250;
    let sessions = (options.largest() / 500).max(4);
    let events = table::grouped((sessions * IN_A_SESSION) as f64);
    table::heading(&format!("A backlog of {events} tool events"));
    for (format, is_old) in [("our own lines", false), ("the old scripts' lines", true)] {
        let rig = Rig::new(options, work, None);
        let mut backlog = Backlog::new(&rig, work);
        for session in 0..sessions {
            backlog.session = workload::session_id();
            backlog.at = time::now() - DAY + session as i64 * 1_000;
            if is_old { backlog.old_tools(IN_A_SESSION) } else { backlog.tools(IN_A_SESSION) }
        }
        table::figure(&format!("Drain of {format}"), backlog.drain(0), "events/s", TARGET);
    }
}
