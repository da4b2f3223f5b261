//! One agent at work: sessions through the real shim, saves and searches through its own proxy.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::dialect::{Dialect, Moment};
use super::ledger::{Kind, Ledger, Outcome, Write};
use super::stopwatch;
use crate::support::{HOOK, McpClient, Ran, Run, World};

const SAVE: &str = "contextmanager_save_card";
const SEARCH: &str = "contextmanager_search_knowledge";
/// Starts every mark, and no other word.
pub const MARK: &str = "zq";
const PROSE: [&str; 3] = [
    include_str!("../../../docs/architecture.md"),
    include_str!("../../../docs/operations.md"),
    include_str!("../../../docs/agents.md"),
];

pub struct Worker<'a> {
    world: &'a World,
    ledger: &'a Mutex<Ledger>,
    number: usize,
    dialect: Dialect,
    folder: PathBuf,
    proxy: McpClient,
    dice: Rng,
    session: String,
    marks: u32,
}

impl<'a> Worker<'a> {
    pub fn new(world: &'a World, ledger: &'a Mutex<Ledger>, number: usize, folder: &Path) -> Self {
        Self {
            world,
            ledger,
            number,
            dialect: Dialect::ALL[number % Dialect::ALL.len()],
            folder: folder.to_owned(),
            proxy: world.mcp(folder),
            dice: Rng::with_seed(super::seed().wrapping_mul(1000).wrapping_add(number as u64)),
            session: String::new(),
            marks: 0,
        }
    }

    /// Does the next thing, which is mostly a tool call.
    pub fn step(&mut self) {
        match self.dice.u32(0..100) {
            _ if self.session.is_empty() => self.call_tool(),
            0..2 => {
                self.hook(Moment::End);
                self.session.clear();
            }
            2..14 => drop(self.save()),
            14..26 => self.search(),
            26..42 => drop(self.hook(Moment::Prompt)),
            42..54 => drop(self.hook(Moment::Reply)),
            _ => self.call_tool(),
        }
    }

    /// Or starts the session to do it in.
    pub fn call_tool(&mut self) {
        self.hook(if self.session.is_empty() { Moment::Start } else { Moment::Tool });
    }

    /// `None` if this host has no such hook.
    pub fn hook(&mut self, moment: Moment) -> Option<Ran> {
        let event = self.dialect.event(moment)?;
        let (mark, payload) = self.payload(moment);
        let hook = self.world.hook(self.dialect.host(), event).into_command();
        let timed = stopwatch::run(hook, payload.as_bytes());
        self.ledger.lock().unwrap().judge_hook(self.dialect, event, &timed);
        let outcome = match timed.ran.stderr.as_str() {
            "" => Outcome::Acknowledged,
            cause => Outcome::Refused(cause.to_owned()),
        };
        self.note(mark, Kind::Event(moment), outcome);
        Some(timed.ran)
    }

    /// The tool's whole result.
    pub fn save(&mut self) -> Value {
        let (mark, card) = self.card();
        let result = self.proxy.try_call(SAVE, card);
        let outcome = match result["isError"].as_bool() {
            Some(true) => Outcome::Refused(result["content"].to_string()),
            _ => Outcome::Acknowledged,
        };
        self.note(mark, Kind::Card, outcome);
        result
    }

    /// Kills its proxy at a seeded moment of a save, and starts another.
    pub fn die_saving(&mut self) {
        let (mark, card) = self.card();
        let next = self.world.mcp(&self.folder);
        self.proxy.send_call(SAVE, card);
        std::thread::sleep(Duration::from_micros(self.dice.u64(..10_000)));
        self.proxy = next;
        self.note(mark, Kind::Card, Outcome::Unanswered);
    }

    /// A limit on file size has the system kill the shim part of the way through its queue line,
    /// which a signal from outside cannot be timed to do. True if the line was left torn.
    pub fn die_mid_line(&mut self) -> bool {
        let (mark, queue) = (self.mark(), self.world.home().queue());
        let text = format!("{mark} {}", "and so on ".repeat(6_000));
        let payload = self.dialect.payload(Moment::Prompt, "torn", &self.folder, &text);
        let limit = queue.metadata().unwrap().len() + self.dice.u64(10_000..50_000);
        let ran = Run::new(self.world.command("prlimit"))
            .args(["--core=0", &format!("--fsize={limit}")])
            .arg(self.world.program(HOOK))
            .args([self.dialect.host(), self.dialect.event(Moment::Prompt).unwrap()])
            .stdin(payload.to_string())
            .run();
        let is_torn = ran.code.is_none() && std::fs::read_to_string(queue).unwrap().contains(&mark);
        self.note(mark, Kind::Event(Moment::Prompt), Outcome::Unanswered);
        is_torn
    }

    pub fn leave(&mut self) {
        assert!(self.proxy.close().success());
    }

    /// It may fail, but it must be answered.
    fn search(&mut self) {
        let query = self.words(8);
        self.proxy.try_call(SEARCH, json!({"query": query}));
    }

    fn payload(&mut self, moment: Moment) -> (String, String) {
        // A start and an end hold no text, so the session's id is their mark.
        let mark = if moment == Moment::End { self.session.clone() } else { self.mark() };
        if moment == Moment::Start {
            self.session = mark.clone();
        }
        let text =
            format!("{mark} {}", self.words(if moment == Moment::Prompt { 30 } else { 300 }));
        (mark, self.dialect.payload(moment, &self.session, &self.folder, &text).to_string())
    }

    fn card(&mut self) -> (String, Value) {
        let mark = self.mark();
        let title = format!("{mark} {}", self.words(5));
        (mark, json!({"title": title, "content": self.words(120)}))
    }

    /// Of one length, so that none is part of another.
    fn mark(&mut self) -> String {
        self.marks += 1;
        format!("{MARK}{:02}n{:06}", self.number, self.marks)
    }

    /// A passage of the manual, without its punctuation.
    fn words(&mut self, most: usize) -> String {
        let page = PROSE[self.dice.usize(..PROSE.len())];
        let words: Vec<_> =
            page.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() > 1).collect();
        let start = self.dice.usize(..words.len() - most);
        words[start..][..self.dice.usize(most / 2..=most)].join(" ")
    }

    fn note(&self, mark: String, kind: Kind, outcome: Outcome) {
        self.ledger.lock().unwrap().writes.push(Write { mark, kind, outcome });
    }
}
