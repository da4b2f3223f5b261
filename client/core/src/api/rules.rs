//! Defines rules, which are conventions with a check, and the operations on them.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::lenient::{self, words};
use super::{Memory, Outcome, check_limit, check_size, operation, require};
use crate::details;

const WORDS_BYTES: usize = 2_000;

/// What breaks a rule.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Check {
    /// Commands that must not be run.
    #[serde(deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// Files that must not be edited, or to which the next two are limited.
    #[serde(deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<String>,
    /// A regular expression that an edit must not add.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// A command that must have passed since the last change when a turn ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before_stop: Option<String>,
}

/// A schema is sent with every model request, so this one leaves the lists and comments out.
impl JsonSchema for Check {
    fn schema_name() -> Cow<'static, str> {
        "Check".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let text = json_schema!({"type": "string"});
        json_schema!({
            "type": "object",
            "properties": {"command": text, "path": text, "text": text, "beforeStop": text},
        })
    }
}

impl Check {
    /// Returns the check unless it has no part.
    pub fn filled(self) -> Option<Self> {
        (self != Self::default()).then_some(self)
    }

    /// Returns the text of each part.
    pub fn patterns(&self) -> impl Iterator<Item = &String> {
        self.command.iter().chain(&self.path).chain(&self.text).chain(&self.before_stop)
    }
}

/// Says what breaks the rule, as in "running `npm install`".
impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let any = |patterns: &[String]| format!("`{}`", patterns.join("` or `"));
        match (&self.before_stop, &self.text) {
            (Some(command), _) => write!(f, "finishing before `{command}` has passed")?,
            (_, Some(text)) => write!(f, "adding `{text}`")?,
            _ if self.path.is_empty() => return write!(f, "running {}", any(&self.command)),
            _ => return write!(f, "editing {}", any(&self.path)),
        }
        match (&self.path[..], &self.before_stop) {
            ([], _) => Ok(()),
            (paths, Some(_)) => write!(f, " on changes to {}", any(paths)),
            (paths, None) => write!(f, " to {}", any(paths)),
        }
    }
}

words!(RuleEffect { Blocks = "blocks", Reminds = "reminds", ToldOnly = "told-only", Off = "off" });

impl RuleEffect {
    /// Returns the words that people are shown.
    pub fn label(self) -> &'static str {
        if self == Self::ToldOnly { "told only" } else { self.as_str() }
    }
}

impl Memory {
    /// Returns the check that hooks apply. The one that a person has set to block holds until a
    /// person changes it, whatever the memory has come to say.
    pub fn check(&self) -> Option<Check> {
        self.blocking.clone().or_else(|| self.get(details::CHECK))
    }

    /// Returns the check that the memory asks to block with.
    pub fn asks_to_block(&self) -> Option<Check> {
        self.get(details::CHECK).filter(|_| self.get(details::BLOCK) == Some(true))
    }

    /// Returns what it does as a rule.
    pub fn effect(&self) -> RuleEffect {
        match () {
            () if !self.is_injectable() => RuleEffect::Off,
            () if self.blocking.is_some() => RuleEffect::Blocks,
            () if self.check().is_some() => RuleEffect::Reminds,
            () => RuleEffect::ToldOnly,
        }
    }

    /// Returns a rule's words. A title that only repeats the start of the content is left out.
    pub fn words(&self) -> String {
        let content = crate::text::one_line(&self.content, WORDS_BYTES);
        if self.repeats_title(&content) {
            return content;
        }
        let joint = if self.title.ends_with(['.', '!', ':']) { "" } else { ":" };
        format!("{}{joint} {content}", self.title)
    }

    /// Returns whether a text starts with the whole of the title.
    pub fn repeats_title(&self, text: &str) -> bool {
        let title = self.title.trim_end_matches('…');
        let rest = text.trim_start().strip_prefix(title);
        rest.is_some_and(|rest| title != self.title || !rest.starts_with([' ', ',']))
    }
}

words!(RuleHit { Denied = "denied", Reminded = "reminded", Asked = "asked" });

/// Saves a rule. The same words update it, and it keeps its block and, if none is given, its check.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AddRule {
    pub project: Option<String>,
    pub words: String,
    pub check: Option<Check>,
    pub block: bool,
    /// It holds in every project.
    pub global: bool,
}
operation!(AddRule, "add-rule" -> RuleSaved, |this| {
    require("words", &this.words)?;
    check_size("the rule", this.words.len(), WORDS_BYTES)
});

/// Changes a rule, which is named by its id or its words. Fields left out stay as they are.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangeRule {
    pub project: Option<String>,
    pub id: String,
    pub check: Option<Check>,
    pub block: Option<bool>,
}
operation!(ChangeRule, "change-rule" -> RuleSaved, |this| require("id", &this.id));

/// Deletes a rule, which is named by its id or its words, with its history.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RemoveRule {
    pub project: Option<String>,
    pub id: String,
}
operation!(RemoveRule, "remove-rule" -> Rule, |this| require("id", &this.id));

/// A rule as it is after a change.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RuleSaved {
    #[serde(flatten)]
    pub rule: Rule,
    pub outcome: Outcome,
    /// The check that it had before, if that was another.
    pub replaced: Option<Check>,
    /// For a shared rule, why its file does not have the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team_problem: Option<String>,
}

/// Lists the conventions that are not archived, those that block first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListRules {
    pub project: Option<String>,
    /// Lists only the rule with this id or these words.
    pub id: Option<String>,
}
operation!(ListRules, "list-rules" -> RuleList);

/// The result of [`ListRules`].
#[derive(Debug, Serialize, Deserialize)]
pub struct RuleList {
    pub rules: Vec<Rule>,
}

/// A convention, with what it does and has done.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub id: String,
    pub project_name: Option<String>,
    pub global: bool,
    pub words: String,
    pub check: Option<Check>,
    pub effect: RuleEffect,
    /// The change that waits in review, as in "block running `npm install`".
    pub proposal: Option<String>,
    /// For a rule that is told only, a check that its words plainly have.
    pub suggested_check: Option<Check>,
    pub hits: i64,
    /// Newest first.
    pub latest_hits: Vec<Caught>,
}

/// A call or a stop that broke a rule.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Caught {
    pub at: i64,
    pub session_id: String,
    pub origin: String,
    pub hit: RuleHit,
    /// The command or the files. It is empty if the call was not captured.
    pub call: String,
}

/// Replays stored history against one rule, a check that is not saved, or else every rule.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TestRules {
    pub project: Option<String>,
    pub id: Option<String>,
    pub check: Option<Check>,
    /// The most calls to list for each rule.
    pub limit: Option<u32>,
}
operation!(TestRules, "test-rules" -> RulesTested, |this| check_limit(this.limit, 1000));

/// The result of [`TestRules`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RulesTested {
    /// How many commands and edits were replayed.
    pub calls: u64,
    /// When the first of them was made.
    pub since: Option<i64>,
    pub rules: Vec<RuleTested>,
}

/// What one rule would have caught.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RuleTested {
    /// This and the words are empty for a check that is not saved.
    pub id: String,
    pub words: String,
    pub check: Check,
    pub total: u64,
    /// Newest first.
    pub caught: Vec<Caught>,
}
