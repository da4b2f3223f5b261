//! What a transcript tells of its session and no hook does: titles, recaps and rewinds.
//! Hooks and imports read it alike, and give each finding the same id.

pub(super) mod claude_code;
pub(super) mod codex;
pub(super) mod copilot;
pub(super) mod gemini_cli;
pub mod live;

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::transcript::{self, Speech};
use crate::event::{Body, SummaryForm};
use crate::ids;

/// Where one host writes these things.
pub struct Annals {
    /// False for most of the lines that have no entry, which then need no parsing.
    pub(super) may_tell: fn(&[u8]) -> bool,
    pub(super) entry: fn(&Value) -> Option<Entry>,
    /// A session's title, where that is in a file beside its transcript.
    pub(super) title_beside: fn(transcript: &Path, session_id: &str) -> Option<String>,
    /// The rewind that made the host begin this file.
    pub(super) opening_rewind: fn(transcript: &Path) -> Option<Finding>,
}

impl Annals {
    pub(super) const NONE: Self = Self {
        may_tell: |_| false,
        entry: |_| None,
        title_beside: |_, _| None,
        opening_rewind: |_| None,
    };
}

pub(super) enum Entry {
    Title(String),
    /// A title that the person gave, which outranks the model's.
    Name(String),
    Recap(String),
    /// A person's prompt. It takes back an earlier one that has the same `place`.
    Prompt {
        id: String,
        place: Option<String>,
    },
    /// Takes back the prompt with this id, and all after it.
    RewindTo(String),
    /// Takes back so many turns.
    RollBack(usize),
}

/// A summary or a rewind.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Finding {
    pub at: i64,
    pub body: Body,
    /// Whether `at` is the host's own, so that every reader finds the same.
    is_dated: bool,
}

impl Finding {
    fn rewind(since: i64, at: i64) -> Self {
        Self { at: at.max(since), body: Body::Rewind { since }, is_dated: true }
    }

    fn title(text: String, at: i64) -> Self {
        Self { at, body: Body::Summary { form: SummaryForm::Title, text }, is_dated: false }
    }

    pub fn id(&self, session_id: &str) -> String {
        let identity = |key: &str| ids::digest(format!("{session_id} {} {key}", self.body.name()));
        match &self.body {
            _ if self.is_dated => ids::ordered_at(self.at, &identity("")[..14]),
            Body::Summary { text, .. } => identity(text),
            Body::Rewind { since } => identity(&since.to_string()),
            _ => identity(""),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Asked {
    id: String,
    place: Option<String>,
    at: i64,
}

/// What must be remembered from line to line. Its stored form has none of the session's text.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Notebook {
    /// The latest that still stand, oldest first.
    prompts: Vec<Asked>,
    is_named: bool,
    /// Of the latest title.
    title_digest: String,
    /// With the time of the prompt that it followed.
    #[serde(skip)]
    new_title: Option<(String, Option<i64>)>,
    /// The start of a rewind whose line has no time.
    #[serde(skip)]
    rewound_since: Option<i64>,
}

const MOST_PROMPTS: usize = 200;
/// A first prompt lies within this much of a transcript's start.
const OPENING_BYTES: u64 = 1 << 20;

impl Notebook {
    /// Gives recaps and rewinds. Hosts repeat a title often, so that is kept for [`Self::close`].
    pub fn read(&mut self, annals: &Annals, line: &Value) -> Option<Finding> {
        let at = transcript::time_of(line);
        let asked_at = self.prompts.last().map(|asked| asked.at);
        match (annals.entry)(line)? {
            Entry::Title(_) if self.is_named => None,
            Entry::Title(title) => {
                self.entitle(title, asked_at);
                None
            }
            Entry::Name(name) => {
                self.is_named = true;
                self.entitle(name, asked_at);
                None
            }
            Entry::Recap(text) => {
                let body = Body::Summary { form: SummaryForm::Recap, text };
                Some(Finding { at: at?, body, is_dated: true })
            }
            Entry::Prompt { id, place } => self.ask(Asked { id, place, at: at? }),
            Entry::RewindTo(id) => {
                let since =
                    self.take_back(self.prompts.iter().position(|asked| asked.id == id)?)?;
                self.rewound_since = Some(self.rewound_since.map_or(since, |old| old.min(since)));
                None
            }
            Entry::RollBack(turns) => {
                let since = self.take_back(self.prompts.len().saturating_sub(turns))?;
                Some(Finding::rewind(since, at?))
            }
        }
    }

    /// What is left when the lines have been read up to `now`.
    pub fn close(&mut self, annals: &Annals, path: &Path, session: &str, now: i64) -> Vec<Finding> {
        if let Some(title) = (annals.title_beside)(path, session)
            && self.entitle(title, None)
        {
            self.new_title.take_if(|(title, _)| repeats_first_prompt(path, title));
        }
        let first = self.prompts.first().map(|asked| asked.at);
        let title = self.new_title.take().map(|(title, asked_at)| {
            Finding::title(title, asked_at.or(first).map_or(now, |at| at + 1))
        });
        self.undated_rewind(now).into_iter().chain(title).collect()
    }

    /// Whether the title is a new one.
    fn entitle(&mut self, title: String, asked_at: Option<i64>) -> bool {
        let digest = ids::digest(&title);
        let is_new = digest != self.title_digest;
        if is_new {
            (self.title_digest, self.new_title) = (digest, Some((title, asked_at)));
        }
        is_new
    }

    /// Leaves the title that has been read so far untold.
    pub fn pass_over_title(&mut self) {
        self.new_title = None;
    }

    fn ask(&mut self, asked: Asked) -> Option<Finding> {
        if self.prompts.iter().any(|earlier| earlier.id == asked.id) {
            return None;
        }
        let is_sibling = |earlier: &Asked| asked.place.is_some() && earlier.place == asked.place;
        let rewind = match self.prompts.iter().position(is_sibling) {
            Some(index) => self.take_back(index).map(|since| Finding::rewind(since, asked.at - 1)),
            None => self.undated_rewind(asked.at - 1),
        };
        if self.prompts.len() >= MOST_PROMPTS {
            self.prompts.remove(0);
        }
        self.prompts.push(asked);
        rewind
    }

    /// When the first of the prompts from `index` on was given.
    fn take_back(&mut self, index: usize) -> Option<i64> {
        self.prompts.drain(index..).next().map(|first| first.at)
    }

    fn undated_rewind(&mut self, at: i64) -> Option<Finding> {
        Some(Finding { is_dated: false, ..Finding::rewind(self.rewound_since.take()?, at) })
    }
}

/// Until a model or a person names a session, some hosts call it by the start of its first prompt.
fn repeats_first_prompt(path: &Path, title: &str) -> bool {
    let bytes = opening(path, OPENING_BYTES).unwrap_or_default();
    let mut said = bytes.split(|byte| *byte == b'\n').filter_map(transcript::utterance);
    let first = said.find_map(|said| match said.speech {
        Speech::Prompt(text) => Some(text),
        _ => None,
    });
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    first.is_some_and(|prompt| bare(&prompt).starts_with(bare(title).trim_end_matches(['.', '…'])))
}

/// The first bytes of an ordinary file.
pub(super) fn opening(path: &Path, most: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    transcript::open(path.to_str()?)?.take(most).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn words(value: &Value) -> Option<String> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(Into::into)
}
