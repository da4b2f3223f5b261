//! Follows a session's titles, recaps and rewinds from line to line. Hooks and imports both use it,
//! and so give each of these the same id.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::turns::MessageLine;
use super::{Format, Message, Metadata, file};
use crate::event::{Body, SummaryForm};
use crate::ids;

/// A rewind can return to this many of the latest prompts.
pub(super) const MOST_PROMPTS: usize = 200;
/// A first prompt lies within this much of a transcript's start.
const OPENING_BYTES: u64 = 1 << 20;

/// A title, recap or rewind that is to become an event.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MetadataEvent {
    pub at: i64,
    pub body: Body,
    /// Whether `at` is the host's own, so that every reader finds the same.
    is_dated: bool,
}

impl MetadataEvent {
    /// Makes a rewind that happened at `at`, and took back everything from `since` on.
    pub fn rewind(since: i64, at: i64) -> Self {
        Self { at: at.max(since), body: Body::Rewind { since }, is_dated: true }
    }

    fn title(text: String, at: i64) -> Self {
        Self { at, body: Body::Summary { form: SummaryForm::Title, text }, is_dated: false }
    }

    /// Returns an id that is the same for every reader, so that the event is stored once.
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
struct PromptRecord {
    id: String,
    #[serde(rename = "place")]
    parent: Option<String>,
    at: i64,
}

/// What must be remembered from line to line. Its stored form has none of the session's text.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tracker {
    /// The latest prompts that have not been taken back, oldest first.
    prompts: Vec<PromptRecord>,
    /// Whether the person has given the session a title.
    is_named: bool,
    /// The digest of the latest title.
    title_digest: String,
    /// A title that has not been reported, with the time of the prompt that it followed.
    #[serde(skip)]
    new_title: Option<(String, Option<i64>)>,
    /// The start of a rewind whose line has no time.
    #[serde(skip)]
    rewound_since: Option<i64>,
}

impl Tracker {
    /// Notes the metadata of a line written at `at`, and returns the recap or rewind that it shows.
    /// Hosts repeat a title often, so that is kept for [`Self::finish`].
    pub fn track(&mut self, metadata: Metadata, at: Option<i64>) -> Option<MetadataEvent> {
        let prompted_at = self.prompts.last().map(|prompt| prompt.at);
        match metadata {
            Metadata::Title(_) if self.is_named => None,
            Metadata::Title(title) => {
                self.set_title(title, prompted_at);
                None
            }
            Metadata::CustomTitle(name) => {
                self.is_named = true;
                self.set_title(name, prompted_at);
                None
            }
            Metadata::Recap(text) => {
                let body = Body::Summary { form: SummaryForm::Recap, text };
                Some(MetadataEvent { at: at?, body, is_dated: true })
            }
            Metadata::Prompt { id, parent } => {
                self.add_prompt(PromptRecord { id, parent, at: at? })
            }
            Metadata::RewindTo(id) => {
                let since =
                    self.take_back(self.prompts.iter().position(|prompt| prompt.id == id)?)?;
                self.rewound_since = Some(self.rewound_since.map_or(since, |old| old.min(since)));
                None
            }
            Metadata::RollBack(turns) => {
                let since = self.take_back(self.prompts.len().saturating_sub(turns))?;
                Some(MetadataEvent::rewind(since, at?))
            }
        }
    }

    /// Returns the title and any rewind that are still unreported, once all lines up to `now` are
    /// read.
    pub fn finish(
        &mut self,
        format: &Format,
        path: &Path,
        session: &str,
        now: i64,
    ) -> Vec<MetadataEvent> {
        if let Some(title) = (format.external_title)(path, session)
            && self.set_title(title, None)
        {
            self.new_title.take_if(|(title, _)| repeats_first_prompt(path, title));
        }
        let first = self.prompts.first().map(|prompt| prompt.at);
        let title = self.new_title.take().map(|(title, prompted_at)| {
            MetadataEvent::title(title, prompted_at.or(first).map_or(now, |at| at + 1))
        });
        self.undated_rewind(now).into_iter().chain(title).collect()
    }

    /// Notes a title, and returns whether it is a new one.
    fn set_title(&mut self, title: String, prompted_at: Option<i64>) -> bool {
        let digest = ids::digest(&title);
        let is_new = digest != self.title_digest;
        if is_new {
            (self.title_digest, self.new_title) = (digest, Some((title, prompted_at)));
        }
        is_new
    }

    /// Keeps the title that has been read so far from being reported.
    pub fn discard_title(&mut self) {
        self.new_title = None;
    }

    fn add_prompt(&mut self, prompt: PromptRecord) -> Option<MetadataEvent> {
        if self.prompts.iter().any(|earlier| earlier.id == prompt.id) {
            return None;
        }
        let is_sibling =
            |earlier: &PromptRecord| prompt.parent.is_some() && earlier.parent == prompt.parent;
        let rewind = match self.prompts.iter().position(is_sibling) {
            Some(index) => {
                self.take_back(index).map(|since| MetadataEvent::rewind(since, prompt.at - 1))
            }
            None => self.undated_rewind(prompt.at - 1),
        };
        if self.prompts.len() >= MOST_PROMPTS {
            self.prompts.remove(0);
        }
        self.prompts.push(prompt);
        rewind
    }

    /// Drops the prompts from `index` on, and returns when the first of them was given.
    fn take_back(&mut self, index: usize) -> Option<i64> {
        self.prompts.drain(index..).next().map(|first| first.at)
    }

    fn undated_rewind(&mut self, at: i64) -> Option<MetadataEvent> {
        Some(MetadataEvent {
            is_dated: false,
            ..MetadataEvent::rewind(self.rewound_since.take()?, at)
        })
    }
}

/// Whether a title is the start of the first prompt, which some hosts use until they have a title.
fn repeats_first_prompt(path: &Path, title: &str) -> bool {
    let bytes = file::head(path, OPENING_BYTES).unwrap_or_default();
    let mut lines = bytes.split(|byte| *byte == b'\n').filter_map(MessageLine::parse);
    let first = lines.find_map(|line| match line.message {
        Message::Prompt(text) => Some(text),
        _ => None,
    });
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    first.is_some_and(|prompt| bare(&prompt).starts_with(bare(title).trim_end_matches(['.', '…'])))
}
