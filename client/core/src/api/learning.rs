//! Learning with a model. What it proposes is kept as an archived observation, which nothing
//! injects or finds, and waits for review like any candidate.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Kind, Memory, check_limit, lenient, operation};
use crate::Error;

/// The detail of a proposal that says what approving it makes.
pub const PROPOSED_KIND: &str = "proposedKind";
/// The detail that lists the observations from which a model inferred a memory.
pub const SOURCE_TURNS: &str = "sourceTurns";
/// The most candidates that one call to the model may distil.
pub const MOST_DISTILLED: usize = 20;

impl Memory {
    /// Returns the kind that a model proposed, or `None` if this is no proposal.
    pub fn proposed_kind(&self) -> Option<Kind> {
        self.detail(PROPOSED_KIND)
    }

    /// Returns the ids of the observations from which a model inferred this.
    pub fn source_turns(&self) -> Vec<String> {
        self.detail(SOURCE_TURNS).unwrap_or_default()
    }
}

/// Reads the state of learning with a model.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetLearning {}
operation!(GetLearning, "learning-status" -> Learning);

/// The result of [`GetLearning`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Learning {
    /// `auto_learn`. Distilling needs only a back end.
    pub enabled: bool,
    pub backend: Option<String>,
    pub model: Option<String>,
    /// Since midnight UTC, with what a running call has reserved.
    pub tokens_today: u64,
    pub daily_cap: u64,
    pub calls_today: u64,
    pub waiting_turns: u64,
    /// What is wrong with the settings, or else why the last call failed.
    pub last_error: Option<Error>,
}

/// Sends the next batch without waiting for it to fill.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LearnNow {}
operation!(LearnNow, "learn-now" -> Learned);

/// The result of [`LearnNow`].
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Learned {
    /// How many turns were sent.
    pub turns: usize,
    /// The new candidates.
    pub proposed: Vec<String>,
    /// Proposals that were known already.
    pub repeated: usize,
    /// Proposals that broke the schema.
    pub refused: usize,
    pub tokens: u64,
    pub waiting_turns: u64,
}

/// Has the model make a few card proposals of candidates; without `ids`, of the oldest.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Distil {
    pub project: Option<String>,
    #[serde(deserialize_with = "lenient::list")]
    pub ids: Vec<String>,
}
operation!(Distil, "distil" -> Distilled, |this| {
    if this.ids.len() > MOST_DISTILLED {
        let message = format!("at most {MOST_DISTILLED} candidates can be distilled at once");
        return Err(Error::invalid(message, "Name fewer."));
    }
    Ok(())
});

/// The result of [`Distil`].
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Distilled {
    /// The new candidates.
    pub proposed: Vec<String>,
    /// How many candidates they stand for. Rejecting a proposal brings its own back.
    pub replaced: usize,
    /// How many were sent.
    pub considered: usize,
    pub tokens: u64,
}

/// [`Distil`] for an agent, which cannot wait long and can do the work itself if no model does.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DistilQueue {
    pub project: Option<String>,
    #[serde(deserialize_with = "lenient::list")]
    pub ids: Vec<String>,
    pub limit: Option<u32>,
}
operation!(DistilQueue, "distil-queue" -> Value, |this| check_limit(this.limit, 1000));
