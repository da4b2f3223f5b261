//! Defines the record of what sessions were given and why, and a person's verdict on it.

use serde::{Deserialize, Serialize};

use super::lenient::words;
use super::{Found, Kind, Memory, RuleHit, check_size, operation, require};
use crate::event::{Body, Event};
use crate::{Error, text};

const NOTE_BYTES: usize = 2_000;

words!(Moment {
    Start = "start",
    Compaction = "compaction",
    Prompt = "prompt",
    File = "file",
    Failure = "failure",
    Tool = "tool",
    Rule = "rule",
});

/// Describes one injection. The shim returns it once it has printed that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    /// The event that was answered.
    pub event_id: String,
    pub moment: Moment,
    /// Served by the shim while the daemon was down.
    pub cached: bool,
    /// Of the whole text, so a little more than the items' sum.
    pub tokens: u32,
    pub items: Vec<Given>,
}

/// One item of an injection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Given {
    pub id: String,
    pub tier: u8,
    pub reason: String,
    pub tokens: u32,
    /// What a rule did, if the item was given because it was broken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hit: Option<RuleHit>,
    /// The revision of the memory that was given, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<i64>,
    /// The words of an item that is no memory, until something that they may quote is forgotten.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl Given {
    /// Describes an item. Of `text`, only its estimated number of tokens is kept.
    pub fn new(id: &str, tier: u8, reason: &str, text: &str) -> Self {
        let tokens = text::estimate_tokens(text) as u32;
        let (id, reason) = (id.to_owned(), reason.to_owned());
        Self { id, tier, reason, tokens, hit: None, revision: None, text: None }
    }
}

impl Receipt {
    /// Describes the injection of `text` in answer to `event`.
    pub fn new(event: &Event, text: &str, items: Vec<Given>) -> Self {
        let moment = match &event.body {
            Body::SessionStart { source } if source == "compact" => Moment::Compaction,
            Body::SessionStart { .. } => Moment::Start,
            Body::Prompt { .. } => Moment::Prompt,
            Body::ToolStart(_) => Moment::File,
            Body::ToolEnd(call) if call.failed => Moment::Failure,
            _ => Moment::Tool,
        };
        let tokens = text::estimate_tokens(text) as u32;
        Self { event_id: event.id.clone(), moment, cached: false, tokens, items }
    }

    /// Removes the reasons that quote the event, for an event that is not stored.
    pub fn drop_quotes(&mut self) {
        for item in self.items.iter_mut().filter(|item| item.tier > 1 && item.hit.is_none()) {
            "matches what was not captured".clone_into(&mut item.reason);
        }
    }
}

/// Lists what a session was given. The default is the project's latest session.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Explain {
    pub project: Option<String>,
    pub session_id: Option<String>,
}
operation!(Explain, "why" -> Explanation);

/// The result of [`Explain`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub session_id: String,
    pub origin: String,
    pub tokens: u64,
    /// Oldest first.
    pub injections: Vec<Injected>,
}

/// One injection into a session.
#[derive(Debug, Serialize, Deserialize)]
pub struct Injected {
    pub at: i64,
    pub moment: Moment,
    pub cached: bool,
    pub tokens: u32,
    pub items: Vec<Explained>,
}

/// An item with its memory as that is now. Text of our own making has no kind or title.
#[derive(Debug, Serialize, Deserialize)]
pub struct Explained {
    #[serde(flatten)]
    pub given: Given,
    pub kind: Option<Kind>,
    pub title: Option<String>,
    pub muted: bool,
    pub wrong: Option<Wrong>,
    /// The memory has been edited since it was given.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changed: bool,
    /// What a changed memory said when it was given, unless that revision has been erased.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<EarlierText>,
}

impl Explained {
    /// Returns the title under which a memory was given, if that is known.
    pub fn title_as_given(&self) -> Option<&str> {
        let earlier = self.earlier.as_ref().map(|earlier| earlier.title.as_str());
        earlier.or(self.title.as_deref().filter(|_| !self.changed))
    }
}

/// The text of a memory before it was edited.
#[derive(Debug, Serialize, Deserialize)]
pub struct EarlierText {
    pub title: String,
    pub content: String,
}

/// A person's note that a memory is wrong.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Wrong {
    pub at: i64,
    pub note: String,
}

words!(Mark { Mute = "mute", Wrong = "wrong", Restore = "restore" });

/// Mutes a memory, marks it wrong, or takes both marks back.
#[derive(Debug, Serialize, Deserialize)]
pub struct MarkMemory {
    pub id: String,
    pub project: Option<String>,
    pub mark: Mark,
    pub note: Option<String>,
}
operation!(MarkMemory, "mark-memory" -> Found, |this| {
    require("id", &this.id)?;
    match &this.note {
        Some(_) if this.mark != Mark::Wrong => {
            Err(Error::invalid("only the mark `wrong` takes a note", "Leave `note` out."))
        }
        note => check_size("`note`", note.as_ref().map_or(0, String::len), NOTE_BYTES),
    }
});

/// The detail of an observation that holds a rule which a person stated.
pub const PROPOSED_RULE: &str = "proposedRule";

impl Memory {
    /// Tells whether a session may be given it unasked. Every way of injecting must ask this.
    pub fn is_injectable(&self) -> bool {
        let is_proposal = self.is_proposed_rule()
            || self.proposed_kind().is_some()
            || self.has(crate::details::DISAGREEING);
        !(self.archived || self.muted || self.wrong.is_some() || is_proposal)
    }

    /// A convention candidate, waiting or decided. Approving it makes another memory.
    pub fn is_proposed_rule(&self) -> bool {
        self.details.contains_key(PROPOSED_RULE)
    }
}
