//! The fields that only some kinds of memory have, each with its name and type.
//!
//! They are stored and sent in [`Memory::details`]. That is an open map, so that an import keeps
//! the fields of other tools and later releases.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::api::{self, Certainty, Check, Conflict, Draft, Handover, Kind, Memory, Work};

/// The name of a field whose value is a `T`.
pub struct Detail<T> {
    pub name: &'static str,
    value: PhantomData<fn() -> T>,
}

impl<T> Detail<T> {
    const fn named(name: &'static str) -> Self {
        Self { name, value: PhantomData }
    }
}

// Tool hints.

/// The tool that a hint is about.
pub const TOOL_NAME: Detail<String> = Detail::named("toolName");
/// How the tool should be used. With the tool, it identifies the hint.
pub const PATTERN: Detail<String> = Detail::named("pattern");
/// A use that worked.
pub const EXAMPLE: Detail<String> = Detail::named("example");
/// A use to avoid.
pub const ANTI_PATTERN: Detail<String> = Detail::named("antiPattern");

// Conventions.

/// What breaks it.
pub const CHECK: Detail<Check> = Detail::named("check");
/// Its author wants the check to block. Only [`Memory::blocking`] makes it do so.
pub const BLOCK: Detail<bool> = Detail::named("block");

// Working notes and cards.

/// The functions and types that it is about.
pub const RELATED_SYMBOLS: Detail<Vec<String>> = Detail::named("relatedSymbols");
/// The task during which it was found.
pub const DISCOVERED_WHILE: Detail<String> = Detail::named("discoveredWhile");

// Decisions.

/// What was decided, where the title had to be cut.
pub const WHAT: Detail<String> = Detail::named("what");
/// What was considered and not chosen.
pub const ALTERNATIVES_REJECTED: Detail<Vec<String>> = Detail::named("alternativesRejected");
/// How sure its author was.
pub const CERTAINTY: Detail<Certainty> = Detail::named("certainty");
/// The id of the decision that this one replaces.
pub const REPLACES: Detail<String> = Detail::named("replaces");
/// The id of the decision that has replaced this one.
pub const REPLACED_BY: Detail<String> = Detail::named("replacedBy");

// Snapshots.

/// Whether it was made from events, and not saved by an agent.
pub const AUTOMATIC: Detail<bool> = Detail::named("automatic");
/// Where the work stood.
pub const WORK: Detail<Work> = Detail::named("work");
/// The latest decisions of its session.
pub const KEY_DECISION_IDS: Detail<Vec<String>> = Detail::named("keyDecisionIds");
/// What another machine needs to offer its session's work. Only an automatic snapshot has it.
pub const HANDOVER: Detail<Handover> = Detail::named("handover");
/// When its session's work was marked as done.
pub const DONE_AT: Detail<i64> = Detail::named("doneAt");
/// When its session was dismissed.
pub const DISMISSED_AT: Detail<i64> = Detail::named("dismissedAt");

// Fixes.

/// Identifies the error that it removed.
pub const ERROR_HASH: Detail<u64> = Detail::named("errorHash");
/// The ids of the events that it was made from.
pub const SOURCE_EVENTS: Detail<Vec<String>> = Detail::named("sourceEvents");

// Observations and conclusions.

/// What the person asked.
pub const PROMPT: Detail<String> = Detail::named("prompt");
/// When its turn began.
pub const STARTED_AT: Detail<i64> = Detail::named("startedAt");
/// The subagent whose reply it is.
pub const SUBAGENT: Detail<String> = Detail::named("subagent");
/// Roughly how many tokens the whole turn took.
pub const DISCOVERY_TOKENS: Detail<usize> = Detail::named("discoveryTokens");
/// Roughly how many tokens it takes to read.
pub const READ_TOKENS: Detail<usize> = Detail::named("readTokens");
/// It was archived because the person took its turn back.
pub const REWOUND: Detail<bool> = Detail::named("rewound");

// Hosts' notes.

/// The origins of the hosts that load it by themselves.
pub const LOADED_BY: Detail<Vec<String>> = Detail::named("loadedBy");

// Review.

/// It asks about two saved memories that disagree. These are their ids and revisions, older first.
pub const DISAGREEING: Detail<[(String, i64); 2]> = Detail::named("disagreeing");
/// It asks about two texts of one record, which [`DISAGREEING`] names twice.
pub const CONFLICT: Detail<Conflict> = Detail::named("conflict");
/// It is a rule from a prompt, and would become a convention.
pub const PROPOSED_RULE: Detail<bool> = Detail::named(api::PROPOSED_RULE);
/// It is a model's proposal for a memory of this kind.
pub const PROPOSED_KIND: Detail<Kind> = Detail::named(api::PROPOSED_KIND);
/// The observations from which a model inferred it.
pub const SOURCE_TURNS: Detail<Vec<String>> = Detail::named(api::SOURCE_TURNS);
/// Its draft, while a model's proposal stands for it in review.
pub const SHELVED_DRAFT: Detail<Draft> = Detail::named("shelvedDraft");

impl Memory {
    /// The field's value. `None` if it is absent, or an import gave it another type.
    pub fn get<T: DeserializeOwned>(&self, detail: Detail<T>) -> Option<T> {
        self.detail(detail.name)
    }

    /// Whether the field is present.
    pub fn has<T>(&self, detail: Detail<T>) -> bool {
        self.details.contains_key(detail.name)
    }

    /// Gives the field a value. With `None` it stays as it is.
    pub fn set<T: Serialize>(&mut self, detail: Detail<T>, value: impl Into<Option<T>>) {
        let value = value.into().map(|value| serde_json::json!(value));
        self.details.extend(value.map(|value| (detail.name.to_owned(), value)));
    }

    /// Like [`Self::set`], for building a memory in one expression.
    pub fn with<T: Serialize>(mut self, detail: Detail<T>, value: impl Into<Option<T>>) -> Self {
        self.set(detail, value);
        self
    }

    /// Removes the field.
    pub fn unset<T>(&mut self, detail: Detail<T>) {
        self.details.shift_remove(detail.name);
    }
}
