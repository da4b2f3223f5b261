//! Seeded prompts, replies, cards and tool calls, put together from the corpus.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use ctxmgr_core::ids;
use fastrand::Rng;
use serde_json::{Value, json};

use super::corpus::Corpus;

pub const TOOLS: [&str; 4] = ["Bash", "Grep", "Edit", "Read"];
pub const TAGS: [&str; 12] = [
    "api", "build", "cache", "deploy", "errors", "parsing", "release", "schema", "security",
    "speed", "testing", "threads",
];
const AREAS: [&str; 8] =
    ["billing", "cart", "catalogue", "checkout", "ledger", "search", "shipping", "users"];
const OPENINGS: [&str; 8] = [
    "How do we handle",
    "Why is it that",
    "What did we decide about",
    "Where in the code is",
    "Can you explain why",
    "Is there a test for",
    "What happens to the",
    "Do you remember if",
];
const FILES: usize = 400;
/// How many neighbouring sentences make a subject.
const SUBJECT: usize = 300;

pub struct Workload<'a> {
    corpus: &'a Corpus,
    random: RefCell<Rng>,
    /// The first sentence of the present subject.
    subject: Cell<usize>,
    asked: RefCell<HashSet<String>>,
}

/// A finished call of one of Claude Code's tools.
pub struct ToolUse {
    pub tool: &'static str,
    pub input: Value,
    pub output: String,
}

impl<'a> Workload<'a> {
    pub fn new(corpus: &'a Corpus) -> Self {
        let random = Rng::with_seed(0).into();
        Self { corpus, random, subject: Cell::new(0), asked: RefCell::default() }
    }

    /// Makes what follows independent of which sections ran before.
    pub fn seed(&self, purpose: &str, number: usize) {
        let fold = |seed: u64, byte: u8| seed.wrapping_mul(31).wrapping_add(byte.into());
        self.random.borrow_mut().seed(purpose.bytes().fold(number as u64, fold));
        self.change_subject();
    }

    pub fn number(&self, range: RangeInclusive<usize>) -> usize {
        self.random.borrow_mut().usize(range)
    }

    /// Low numbers are likelier, as short texts and favourite files are.
    fn skewed(&self, range: RangeInclusive<usize>) -> usize {
        self.number(*range.start()..=self.number(range))
    }

    fn one_of<'b, T>(&self, items: &'b [T]) -> &'b T {
        &items[self.number(0..=items.len() - 1)]
    }

    pub fn change_subject(&self) {
        self.subject.set(self.number(0..=self.corpus.sentences.len() - SUBJECT));
    }

    fn sentence(&self) -> &'a str {
        self.one_of(&self.corpus.sentences[self.subject.get()..][..SUBJECT]).as_str()
    }

    pub fn prose(&self, sentences: RangeInclusive<usize>) -> String {
        let mut text = self.sentence().to_owned();
        for n in 1..self.skewed(sentences) {
            text.extend([if n % 4 == 0 { "\n\n" } else { " " }, self.sentence()]);
        }
        text
    }

    pub fn code(&self, lines: RangeInclusive<usize>) -> String {
        let count = self.number(lines);
        self.corpus.code[self.number(0..=self.corpus.code.len() - count)..][..count].join("\n")
    }

    /// Up to `count` words in a row.
    fn phrase(&self, count: usize) -> String {
        let words: Vec<&str> = self.sentence().trim_end_matches('.').split_whitespace().collect();
        let start = self.number(0..=words.len().saturating_sub(count));
        words[start..words.len().min(start + count)].join(" ")
    }

    fn identifier(&self) -> String {
        let phrase = self.phrase(3).to_lowercase().replace(' ', "_");
        phrase.replace(|c: char| c != '_' && !c.is_ascii_alphanumeric(), "")
    }

    /// Of 8 to 15 words, on a subject of its own, and never the same twice.
    pub fn question(&self) -> String {
        loop {
            self.change_subject();
            let text = format!("{} {}?", self.one_of(&OPENINGS), self.phrase(self.number(4..=11)));
            let is_right_length = (8..=15).contains(&text.split(' ').count());
            if is_right_length && self.asked.borrow_mut().insert(text.clone()) {
                return text;
            }
        }
    }

    pub fn prompt(&self) -> String {
        format!("{} {}? {}", self.one_of(&OPENINGS), self.phrase(8), self.prose(1..=3))
    }

    pub fn reply(&self) -> String {
        let mut text = format!("{} See `{}`.", self.prose(2..=24), self.file());
        if self.number(1..=4) == 1 {
            text += &format!("\n\n```rust\n{}\n```", self.code(3..=15));
        }
        text
    }

    fn tags(&self) -> [&str; 2] {
        let first = self.skewed(0..=TAGS.len() - 2);
        [TAGS[first], TAGS[self.number(first + 1..=TAGS.len() - 1)]]
    }

    /// The arguments that save a card. The number keeps its title apart from all others.
    pub fn card(&self, number: usize) -> Value {
        json!({
            "title": format!("{} ({number})", self.phrase(6)),
            "content": self.reply(),
            "folder": format!("{}/{}", self.one_of(&AREAS), self.one_of(&TAGS)),
            "tags": self.tags(),
        })
    }

    /// The fields of a decision.
    pub fn decision(&self, number: usize) -> Value {
        json!({
            "title": format!("{} ({number})", self.phrase(10)),
            "content": self.prose(1..=5),
            "tags": self.tags(),
            "files": [self.file()],
        })
    }

    pub fn file(&self) -> String {
        source_path(self.skewed(0..=FILES - 1))
    }

    pub fn write_sources(&self, repository: &Path) {
        self.seed("sources", 0);
        for path in (0..FILES).map(|n| repository.join(source_path(n))) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, self.code(40..=300)).unwrap();
        }
    }

    pub fn any_tool(&self, cwd: &Path) -> ToolUse {
        self.tool(TOOLS[self.number(0..=TOOLS.len() - 1)], cwd)
    }

    pub fn tool(&self, tool: &'static str, cwd: &Path) -> ToolUse {
        let file = || cwd.join(self.file());
        let (input, output) = match tool {
            "Bash" => {
                let program = self.one_of(&["cargo test", "cargo check -p", "git log -S", "rg -n"]);
                let command = format!("{program} {}", self.identifier());
                (json!({"command": command, "description": self.phrase(5)}), self.code(1..=24))
            }
            "Grep" => (
                json!({"pattern": self.identifier(), "path": cwd, "output_mode": "content"}),
                self.code(1..=12),
            ),
            "Edit" => {
                let (old, new) = (self.code(1..=8), self.code(1..=12));
                (json!({"file_path": file(), "old_string": old, "new_string": new}), String::new())
            }
            _ => (json!({"file_path": file()}), self.code(1..=120)),
        };
        ToolUse { tool, input, output }
    }

    /// The tool's result as Claude Code reports it.
    pub fn response(&self, ToolUse { tool, input, output }: &ToolUse) -> Value {
        let file = &input["file_path"];
        match *tool {
            "Bash" => json!({"stdout": output, "stderr": "", "interrupted": false}),
            "Grep" => json!({"mode": "content", "numFiles": 3, "content": output}),
            "Edit" => {
                json!({"filePath": file, "originalFile": self.code(1..=200), "structuredPatch": []})
            }
            _ => json!({"type": "text", "file": {"filePath": file, "content": output}}),
        }
    }

    /// What a `PostToolUse` hook is given.
    pub fn tool_payload(&self, call: &ToolUse, session: &str, cwd: &Path) -> Value {
        json!({
            "session_id": session,
            "transcript_path": cwd.with_file_name(format!("transcripts/{session}.jsonl")),
            "cwd": cwd,
            "hook_event_name": "PostToolUse",
            "tool_name": call.tool,
            "tool_input": call.input,
            "tool_response": self.response(call),
            "tool_use_id": call_id(),
        })
    }
}

pub fn prompt_payload(prompt: &str, session: &str, cwd: &Path) -> Value {
    json!({"session_id": session, "cwd": cwd, "hook_event_name": "UserPromptSubmit", "prompt": prompt})
}

pub fn session_id() -> String {
    [4, 2, 2, 2, 6].map(ids::random_hex).join("-")
}

pub fn call_id() -> String {
    format!("toolu_{}", ids::random_hex(12))
}

fn source_path(number: usize) -> String {
    let (area, rest) = (AREAS[number % AREAS.len()], number / AREAS.len());
    format!("src/{area}/{}_{}.rs", TAGS[rest % TAGS.len()], rest / TAGS.len())
}
