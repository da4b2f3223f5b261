//! Defines [`Memory`], and the operations that save, read and change memories.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::lenient::{self, words};
use super::{check_limit, check_size, operation, require};
use crate::limits::{MEMORY_BYTES, TITLE_CHARS};
use crate::{Error, ErrorKind, Result};

words!(Kind {
    Card = "card",
    Convention = "convention",
    ToolHint = "tool-hint",
    WorkingNote = "working-note",
    Decision = "decision",
    Snapshot = "snapshot",
    Observation = "observation",
    Fix = "fix",
    Conclusion = "conclusion",
    Commit = "commit",
    HostNote = "host-note",
});

impl Kind {
    /// Written on purpose, as opposed to captured from a session.
    pub fn is_curated(self) -> bool {
        self.traits().role != crate::kinds::Role::Capture
    }
}

words!(Confidence { Confirmed = "confirmed", Observed = "observed", Inferred = "inferred" });

words!(ConventionCategory {
    Architecture = "architecture",
    Naming = "naming",
    Patterns = "patterns",
    Testing = "testing",
    Tooling = "tooling",
    Pitfalls = "pitfalls",
});

/// Anything that is remembered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memory {
    pub id: String,
    pub kind: Kind,
    pub title: String,
    pub content: String,
    pub category: String,
    #[serde(deserialize_with = "lenient::list")]
    pub tags: Vec<String>,
    /// A path such as `backend/payments`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub folder: String,
    pub source: String,
    pub created: i64,
    pub updated: i64,
    pub revision: i64,
    pub pinned: bool,
    pub selected: bool,
    pub archived: bool,
    /// Never injected, but still found.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub muted: bool,
    /// A person's verdict on this content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrong: Option<super::Wrong>,
    /// The check that a person on this machine has set to block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocking: Option<super::Check>,
    /// Listed in the knowledge index.
    pub include_in_context: bool,
    pub is_global: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Confidence>,
    /// How often it was saved; orders tool hints.
    pub use_count: i64,
    /// The files it is about.
    #[serde(deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The state of the code that it is about, when it was saved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ties: Vec<super::Tie>,
    /// The fields that only its kind has. [`crate::details`] gives their names and types.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub details: Map<String, Value>,
    /// Present while it waits for review as a card candidate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft: Option<super::Draft>,
    pub origin: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            id: String::new(),
            kind: Kind::Card,
            title: String::new(),
            content: String::new(),
            category: String::new(),
            tags: Vec::new(),
            folder: String::new(),
            source: String::new(),
            created: 0,
            updated: 0,
            revision: 1,
            pinned: false,
            selected: false,
            archived: false,
            muted: false,
            wrong: None,
            blocking: None,
            include_in_context: true,
            is_global: false,
            confidence: None,
            use_count: 1,
            files: Vec::new(),
            ties: Vec::new(),
            details: Map::new(),
            draft: None,
            origin: String::new(),
            session_id: None,
            branch: None,
            commit: None,
        }
    }
}

impl Memory {
    pub fn detail<T: serde::de::DeserializeOwned>(&self, key: &str) -> Option<T> {
        T::deserialize(self.details.get(key)?).ok()
    }
}

/// Refuses a title that is not acceptable, and names `field` in the error.
pub fn check_title(field: &str, title: &str) -> Result<()> {
    require(field, title)?;
    if title.chars().nth(TITLE_CHARS).is_some() {
        let message = format!("`{field}` is longer than {TITLE_CHARS} characters");
        return Err(Error::new(ErrorKind::TooLarge, message, "Move the detail into the content."));
    }
    Ok(())
}

/// Limits the longest text and everything beside it, so that no field is a way around the limit.
pub fn check_memory_size(arguments: &impl Serialize) -> Result<()> {
    fn lengths(value: &Value, found: &mut Vec<usize>) {
        match value {
            Value::String(text) => found.push(text.len()),
            Value::Array(items) => items.iter().for_each(|item| lengths(item, found)),
            Value::Object(fields) => fields.values().for_each(|field| lengths(field, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    lengths(&serde_json::to_value(arguments).map_err(Error::internal)?, &mut found);
    let longest = found.iter().copied().max().unwrap_or(0);
    check_size("the memory", longest.max(found.iter().sum::<usize>() - longest), MEMORY_BYTES)
}

words!(Outcome {
    Created = "created",
    Updated = "updated",
    Unchanged = "unchanged",
    // A late replay found a newer revision, and went into the history instead.
    Superseded = "superseded",
});

/// The outcome of saving a memory.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    pub id: String,
    pub outcome: Outcome,
    pub project_name: String,
    /// Earlier memories that say much the same, and may be the ones to update.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub similar: Vec<super::SimilarCard>,
    /// After an update of a shared memory, why its file does not have it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team_problem: Option<String>,
    /// For a rule, what it will do only once the user has approved that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub awaits_approval: Option<String>,
}

/// Saves a card. Saving an existing title updates that card; optional fields left out stay as they
/// are.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SaveCard {
    pub title: String,
    pub content: String,
    pub project: Option<String>,
    pub category: Option<String>,
    #[serde(default, deserialize_with = "lenient::optional_list")]
    pub tags: Option<Vec<String>>,
    pub source: Option<String>,
    #[serde(alias = "folderName")]
    pub folder: Option<String>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub flags: Flags,
}
operation!(SaveCard, "save-card" -> Saved, |this| {
    check_title("title", &this.title)?;
    require("content", &this.content)?;
    check_memory_size(this)
});

/// The switches of a memory that a save or an edit may set.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Flags {
    pub pinned: Option<bool>,
    pub selected: Option<bool>,
    pub archived: Option<bool>,
    pub is_global: Option<bool>,
    pub include_in_context: Option<bool>,
}

/// Saves a convention, which is a rule that the project follows.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LearnConvention {
    pub category: ConventionCategory,
    pub title: String,
    pub content: String,
    pub project: Option<String>,
    pub confidence: Option<Confidence>,
    pub learned_from: Option<String>,
    /// What breaks it
    pub check: Option<super::Check>,
    pub block: Option<bool>,
}
operation!(LearnConvention, "learn-convention" -> Saved, |this| {
    check_title("title", &this.title)?;
    require("content", &this.content)?;
    check_memory_size(this)
});

/// Saves a hint on how to use a tool in this project.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LearnToolHint {
    pub tool_name: String,
    pub pattern: String,
    pub example: String,
    pub anti_pattern: Option<String>,
    pub project: Option<String>,
}
operation!(LearnToolHint, "learn-tool-hint" -> Saved, |this| {
    check_title("toolName", &this.tool_name)?;
    require("pattern", &this.pattern)?;
    check_memory_size(this)
});

/// Saves an insight about some part of the code.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LearnWorkingNote {
    pub subject: String,
    pub insight: String,
    #[serde(default, deserialize_with = "lenient::optional_list")]
    pub related_files: Option<Vec<String>>,
    #[serde(default, deserialize_with = "lenient::optional_list")]
    pub related_symbols: Option<Vec<String>>,
    pub discovered_while: Option<String>,
    pub project: Option<String>,
}
operation!(LearnWorkingNote, "learn-working-note" -> Saved, |this| {
    check_title("subject", &this.subject)?;
    require("insight", &this.insight)?;
    check_memory_size(this)
});

/// Reads a memory of any kind. With both `id` and `title`, the id is tried first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetMemory {
    pub project: Option<String>,
    pub id: Option<String>,
    pub title: Option<String>,
}
operation!(GetMemory, "get-memory" -> Found, |this| match (&this.id, &this.title) {
    (None, None) => Err(Error::invalid("neither `id` nor `title` is given", "Give one of them.")),
    _ => Ok(()),
});

/// Finds the memory that a save under this title would update.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FindNamesake {
    pub project: Option<String>,
    pub kind: Kind,
    pub title: String,
    /// For a tool hint, whose `title` is its pattern.
    pub tool_name: Option<String>,
}
operation!(FindNamesake, "find-namesake" -> Namesake);

/// The result of [`FindNamesake`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Namesake {
    pub memory: Option<Memory>,
}

/// A whole memory, with its project.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Found {
    pub project_id: Option<String>,
    pub project_name: Option<String>,
    pub card: Memory,
    /// After an edit of a shared memory, why its file does not have it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team_problem: Option<String>,
    /// The file through which the team shares it, when it was asked for or browsed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team_file: Option<String>,
    /// Present when it was browsed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<super::Reach>,
    /// Present when it was asked for by id or title.
    #[serde(flatten)]
    pub validity: Option<super::Validity>,
}

/// Changes a memory. Fields left out stay as they are.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct EditMemory {
    pub id: String,
    pub project: Option<String>,
    pub title: Option<String>,
    pub content: Option<String>,
    pub category: Option<String>,
    #[serde(default, deserialize_with = "lenient::optional_list")]
    pub tags: Option<Vec<String>>,
    pub folder: Option<String>,
    pub source: Option<String>,
    pub confidence: Option<Confidence>,
    /// Starts from the text of this earlier revision.
    pub restore: Option<i64>,
    /// Refuses the edit if the memory is no longer at this revision.
    #[serde(rename = "basedOn")]
    pub based_on: Option<i64>,
    #[serde(flatten)]
    pub flags: Flags,
}
operation!(EditMemory, "edit-memory" -> Found, |this| {
    this.title.iter().try_for_each(|title| check_title("title", title))?;
    this.content.iter().try_for_each(|content| require("content", content))?;
    check_memory_size(this)
});

/// Deletes a memory with its history.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RemoveMemory {
    pub id: String,
    pub project: Option<String>,
}
operation!(RemoveMemory, "remove-memory" -> Found);

/// Lists a memory's revisions.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct MemoryHistory {
    pub id: String,
    pub project: Option<String>,
}
operation!(MemoryHistory, "memory-history" -> History);

/// The result of [`MemoryHistory`].
#[derive(Debug, Serialize, Deserialize)]
pub struct History {
    /// The current revision first.
    pub revisions: Vec<Memory>,
}

/// Lists memories, newest first, each with the start of its content. Without `kind`, it lists the
/// four kinds of knowledge.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListMemories {
    pub project: Option<String>,
    pub kind: Option<Kind>,
    pub folder: Option<String>,
    pub tag: Option<String>,
    /// Lists the archived ones in place of the others.
    pub archived: bool,
    pub limit: Option<u32>,
}
operation!(ListMemories, "list-memories" -> MemoryList, |this| check_limit(this.limit, 1000));

/// The result of [`ListMemories`].
#[derive(Debug, Serialize, Deserialize)]
pub struct MemoryList {
    pub total: i64,
    pub memories: Vec<Found>,
}
