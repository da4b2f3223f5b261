//! Defines candidates: substantial replies and stated rules that wait for a decision. A candidate
//! has the id of the observation that it came from.

use serde::{Deserialize, Serialize};

use super::lenient::{self, words};
use super::{Check, Found, Kind, LearnConvention, LearnToolHint, Operation, SaveCard, Saved};
use super::{check_limit, check_memory_size, check_title, operation, require};
use crate::Error;

/// The card that an observation would become.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Draft {
    pub title: String,
    /// Once edited; until then it is the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    pub category: String,
    pub tags: Vec<String>,
    pub evidence: Vec<Evidence>,
}

/// A tool call that supports a candidate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Evidence {
    pub tool_name: String,
    pub input: String,
    pub output: String,
}

/// A reply, rule or proposal that waits for review.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    pub id: String,
    /// What approving it makes.
    pub kind: Kind,
    pub project_name: Option<String>,
    pub participant: String,
    pub created_at: i64,
    pub prompt: String,
    pub suggested_title: String,
    pub suggested_category: String,
    pub suggested_content: String,
    pub tags: Vec<String>,
    pub tool_calls: Vec<Evidence>,
    /// Cards that it might be merged into.
    pub similar_cards: Vec<SimilarCard>,
    /// Proposed by a model, as opposed to said in a session.
    #[serde(default)]
    pub inferred: bool,
    /// The observations from which it was inferred.
    #[serde(default)]
    pub source_turns: Vec<String>,
    /// For a stated rule, a check that its words plainly have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggested_check: Option<Check>,
    /// It is a saved rule, and asks whether that should block.
    #[serde(default)]
    pub is_saved_rule: bool,
    /// Present if it asks which of two texts holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
}

/// Two texts of which only one may hold. An approval keeps the newer.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    /// They are concurrent edits of one record, and not two memories.
    pub is_conflict: bool,
    pub newer: Alternative,
    pub older: Alternative,
}

/// One of the texts of a [`Question`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Alternative {
    /// The memory that has it. A project's own text has none.
    pub id: Option<String>,
    pub title: String,
    pub content: String,
    pub written_at: Option<i64>,
}

/// A card that resembles the memory at hand.
#[derive(Debug, Serialize, Deserialize)]
pub struct SimilarCard {
    pub id: String,
    pub title: String,
}

/// Lists candidates. Newest first. Those named in `ids`, or all with `full`, come whole; otherwise
/// each has the start of its content, and no evidence or similar cards.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListCandidates {
    pub project: Option<String>,
    #[serde(deserialize_with = "lenient::list")]
    pub ids: Vec<String>,
    pub full: bool,
    pub limit: Option<u32>,
}
operation!(ListCandidates, "list-candidates" -> CandidateList, |this| check_limit(this.limit, 1000));

/// The result of [`ListCandidates`].
#[derive(Debug, Serialize, Deserialize)]
pub struct CandidateList {
    pub total: i64,
    pub candidates: Vec<Candidate>,
}

words!(Verdict {
    // Makes one card of all the candidates named.
    Approve = "approve",
    Edit = "edit",
    // Appends them to the card `into`.
    Merge = "merge",
    Reject = "reject",
    // Empties the project's review without judging any text, and takes no ids.
    Clear = "clear",
    // Answers a question in favour of its older text.
    KeepOlder = "keep-older",
});

words!(Enforce { Remind = "remind", Block = "block" });

/// Gives a verdict on candidates. The card fields override the suggested ones. The observations
/// stay searchable, but one that was approved, merged, reworded or rejected is muted.
#[derive(Debug, Serialize, Deserialize)]
pub struct Review {
    pub verdict: Verdict,
    #[serde(default, deserialize_with = "lenient::list")]
    pub ids: Vec<String>,
    pub project: Option<String>,
    /// A card's id or title.
    pub into: Option<String>,
    pub title: Option<String>,
    pub content: Option<String>,
    pub category: Option<String>,
    #[serde(default, deserialize_with = "lenient::optional_list")]
    pub tags: Option<Vec<String>>,
    /// Gives an approved rule its suggested check, which then reminds or blocks.
    pub enforce: Option<Enforce>,
    /// An approval makes a memory of each candidate, and `enforce` applies to those with a check.
    #[serde(default)]
    pub each: bool,
    /// The text takes the place of the card's, which stays in the history.
    #[serde(default)]
    pub replace: bool,
    /// Lets the text go into a card that the team shares.
    #[serde(default)]
    pub publish: bool,
}
operation!(Review, "review" -> Reviewed, |this| {
    if this.ids.is_empty() != (this.verdict == Verdict::Clear) {
        let message = "clear takes no candidate ids, and every other verdict needs one";
        return Err(Error::invalid(message, "`ctxmgr review list` shows the candidates."));
    }
    if this.enforce.is_some() && this.verdict != Verdict::Approve {
        return Err(Error::invalid("only an approval can give a rule its check", "Approve it, or leave the check out."));
    }
    if this.verdict == Verdict::Merge {
        super::browse::check_merge_target(this.into.as_deref().unwrap_or_default())?;
    }
    this.title.iter().try_for_each(|title| check_title("title", title))?;
    this.content.iter().try_for_each(|content| require("content", content))?;
    check_memory_size(this)
});

/// The result of [`Review`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Reviewed {
    pub count: usize,
    /// What a person should know of the outcome, such as that a text was replaced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// The card that an approval or merge wrote.
    pub card: Option<Saved>,
    /// What an approval made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// Why the memory's team file does not have its text.
    #[serde(default, rename = "teamProblem", skip_serializing_if = "Option::is_none")]
    pub team_problem: Option<String>,
}

/// Reads whole memories of any kind, by id.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FetchMemories {
    pub project: Option<String>,
    #[serde(deserialize_with = "lenient::list")]
    pub ids: Vec<String>,
}
operation!(FetchMemories, "fetch-memories" -> Fetched, |this| match this.ids.len() {
    1..=50 => Ok(()),
    _ => Err(Error::invalid("1 to 50 ids are needed", "Search gives the ids.")),
});

/// The result of [`FetchMemories`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Fetched {
    pub memories: Vec<Found>,
    pub missing: Vec<String>,
}

/// Saves what a finished task taught, all or nothing. The summary goes on the timeline.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Retrospect {
    pub project: Option<String>,
    pub task_summary: Option<String>,
    pub new_conventions: Vec<LearnConvention>,
    pub new_tool_hints: Vec<LearnToolHint>,
    pub knowledge_cards: Vec<SaveCard>,
}
operation!(Retrospect, "retrospect" -> Retrospected, |this| {
    if this.new_conventions.len() + this.new_tool_hints.len() + this.knowledge_cards.len() == 0 {
        require("taskSummary", this.task_summary.as_deref().unwrap_or_default())?;
    }
    this.new_conventions.iter().try_for_each(Operation::validate)?;
    this.new_tool_hints.iter().try_for_each(Operation::validate)?;
    this.knowledge_cards.iter().try_for_each(Operation::validate)
});

/// The result of [`Retrospect`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Retrospected {
    pub saved: Vec<Saved>,
}
