//! Defines the settings of `config.toml`, and holds their current values.

mod comments;
mod edit;
mod exclusions;
mod file;
mod learning;

use serde_json::{Value, json};

use crate::redact::Redactor;
use crate::{Error, ErrorKind, Result};
pub use edit::{set, set_all};
pub use exclusions::Exclusions;
pub use file::load;
pub use learning::*;

/// The type of a setting, with its default and its range.
pub enum Shape {
    Number {
        default: i64,
        min: i64,
        max: i64,
    },
    Switch {
        default: bool,
    },
    Choice {
        default: &'static str,
        options: &'static [&'static str],
    },
    /// Empty by default. `expected` completes "must be …".
    Text {
        expected: &'static str,
        accepts: fn(&str) -> bool,
    },
    Patterns,
    Globs,
    Names,
}

/// The definition of one setting.
pub struct Setting {
    pub key: &'static str,
    pub shape: Shape,
    pub description: &'static str,
}

/// The setting `intelligence.tier1MaxTokens`.
pub const TIER1_TOKENS: Setting = Setting {
    key: "intelligence.tier1MaxTokens",
    shape: Shape::Number { default: 400, min: 100, max: 1000 },
    description: "Budget for what every session is told",
};
/// The setting `intelligence.tier2MaxTokens`.
pub const TIER2_TOKENS: Setting = Setting {
    key: "intelligence.tier2MaxTokens",
    shape: Shape::Number { default: 400, min: 100, max: 1000 },
    description: "Budget for close matches to one prompt",
};
/// The setting `maxKnowledgeCardsInContext`.
pub const MAX_CARDS: Setting = Setting {
    key: "maxKnowledgeCardsInContext",
    shape: Shape::Number { default: 10, min: 1, max: 20 },
    description: "Most cards in one injection",
};
/// The setting `notices.show`.
pub const SHOW_NOTICES: Setting = Setting {
    key: "notices.show",
    shape: Shape::Switch { default: true },
    description: "Show the person a line when memory is recalled or saved",
};
/// The setting `redaction.patterns`.
pub const REDACTION_PATTERNS: Setting = Setting {
    key: "redaction.patterns",
    shape: Shape::Patterns,
    description: "Regular expressions for more secrets to remove",
};

/// The setting `alerts.repeatedFailures`.
pub const FAILURE_ALERT: Setting = Setting {
    key: "alerts.repeatedFailures",
    shape: Shape::Number { default: 3, min: 0, max: 1000 },
    description: "Failures of one command that raise an alert; 0 for never",
};
/// The setting `alerts.fileEdits`.
pub const CHURN_ALERT: Setting = Setting {
    key: "alerts.fileEdits",
    shape: Shape::Number { default: 5, min: 0, max: 1000 },
    description: "Edits of one file that raise an alert; 0 for never",
};
/// The setting `alerts.eventsWithoutSnapshot`.
pub const LONG_SESSION_ALERT: Setting = Setting {
    key: "alerts.eventsWithoutSnapshot",
    shape: Shape::Number { default: 100, min: 0, max: 100_000 },
    description: "Timeline entries without a snapshot that raise an alert; 0 for never",
};
/// The setting `agents.maxHops`.
pub const MAX_HOPS: Setting = Setting {
    key: "agents.maxHops",
    shape: Shape::Number { default: 20, min: 1, max: 1000 },
    description: "Messages that agents may pass in a row before a person must speak",
};
/// The setting `capture.excludeProjects`.
pub const EXCLUDED_PROJECTS: Setting = Setting {
    key: "capture.excludeProjects",
    shape: Shape::Names,
    description: "Projects whose sessions are not captured",
};
/// The setting `capture.excludePaths`.
pub const EXCLUDED_PATHS: Setting = Setting {
    key: "capture.excludePaths",
    shape: Shape::Globs,
    description: "Folders and files that are kept out of capture",
};

/// The setting `capture.toolOutput`.
pub const TOOL_OUTPUT: Setting = Setting {
    key: "capture.toolOutput",
    shape: Shape::Choice { default: "excerpts", options: &["excerpts", "all"] },
    description: "Keep only errors, summaries and ids from tools' output, or all of it",
};

/// The setting `capture.commits`.
pub const READ_COMMITS: Setting = Setting {
    key: "capture.commits",
    shape: Shape::Switch { default: true },
    description: "Remember the commit messages that give a reason",
};
/// The setting `capture.hostNotes`.
pub const READ_HOST_NOTES: Setting = Setting {
    key: "capture.hostNotes",
    shape: Shape::Switch { default: true },
    description: "Give each host's own memory and rules files to the other hosts",
};
/// The setting `sync.localProjects`.
pub const LOCAL_PROJECTS: Setting = Setting {
    key: "sync.localProjects",
    shape: Shape::Names,
    description: "Projects that sync neither sends nor receives, by name or folder",
};

/// Every setting, in the order in which they are listed.
pub const ALL: &[Setting] = &[
    TIER1_TOKENS,
    TIER2_TOKENS,
    MAX_CARDS,
    SHOW_NOTICES,
    REDACTION_PATTERNS,
    FAILURE_ALERT,
    CHURN_ALERT,
    LONG_SESSION_ALERT,
    MAX_HOPS,
    EXCLUDED_PROJECTS,
    EXCLUDED_PATHS,
    TOOL_OUTPUT,
    READ_COMMITS,
    READ_HOST_NOTES,
    LOCAL_PROJECTS,
    AUTO_LEARN,
    LEARNING_BACKEND,
    LEARNING_URL,
    LEARNING_MODEL,
    LEARNING_KEY_FILE,
    LEARNING_KEY_VARIABLE,
    LEARNING_DAILY_TOKENS,
    LEARNING_OUTPUT_TOKENS,
    LEARNING_TIMEOUT,
    LEARNING_BATCH,
];

/// Letter case, `_` and `-` make no difference to a key or a choice.
fn is_same_word(one: &str, other: &str) -> bool {
    let letters = |word: &str| word.replace(['_', '-'], "").to_ascii_lowercase();
    letters(one) == letters(other)
}

/// Finds a setting by its key, ignoring letter case, `_` and `-`.
pub fn find(key: &str) -> Result<&'static Setting> {
    ALL.iter().find(|setting| is_same_word(setting.key, key)).ok_or_else(|| {
        let hint = "`ctxmgr config list` shows the settings.";
        Error::new(ErrorKind::Config, format!("`{key}` is not a setting"), hint)
    })
}

impl Setting {
    /// Returns the value that holds unless the file sets one.
    pub fn default_value(&self) -> Value {
        match self.shape {
            Shape::Number { default, .. } => json!(default),
            Shape::Switch { default } => json!(default),
            Shape::Choice { default, .. } => json!(default),
            Shape::Text { .. } => json!(""),
            Shape::Patterns | Shape::Globs | Shape::Names => json!([]),
        }
    }

    /// Describes the valid values, in words that complete "must be …".
    pub fn expectation(&self) -> String {
        match self.shape {
            Shape::Number { min, max, .. } => format!("a whole number from {min} to {max}"),
            Shape::Switch { .. } => "true or false".to_owned(),
            Shape::Choice { options, .. } => format!("one of {}", options.join(", ")),
            Shape::Text { expected, .. } => expected.to_owned(),
            Shape::Patterns => "a list of regular expressions".to_owned(),
            Shape::Globs => "a list of paths or globs".to_owned(),
            Shape::Names => "a list of names".to_owned(),
        }
    }
}

/// The values that a home's file gives. A faulty line costs only its own setting. If that may be
/// one that keeps things out of the store, [capture is paused](Self::allow_capture).
#[derive(Default)]
pub struct Settings {
    chosen: Vec<Chosen>,
    /// Each names its line, and its key where there is one.
    pub problems: Vec<Error>,
    /// The first problem that may have switched off an exclusion or a redaction pattern.
    privacy_problem: Option<Error>,
    pub redactor: Redactor,
    pub exclusions: Exclusions,
}

struct Chosen {
    key: &'static str,
    value: Value,
    line: usize,
}

const PAUSED: &str = "capture is paused until this is corrected: ";

/// Returns whether an error is that of [`Settings::allow_capture`].
pub fn is_pause(error: &Error) -> bool {
    error.message.starts_with(PAUSED)
}

impl Settings {
    /// Fails while a fault in the file may have switched off an exclusion or a redaction pattern.
    /// No new text may be stored then.
    pub fn allow_capture(&self) -> Result<()> {
        let Some(problem) = &self.privacy_problem else { return Ok(()) };
        Err(Error { message: format!("{PAUSED}{}", problem.message), ..problem.clone() })
    }

    /// Records a problem with the part of the file that `subject` quotes.
    fn add_problem(&mut self, problem: Error, subject: &str) {
        let subject = subject.to_lowercase();
        // Parts of the names, since a misspelt key is one way to lose a setting.
        if ["exclu", "redact", "pattern", "paths"].iter().any(|word| subject.contains(word)) {
            self.privacy_problem.get_or_insert_with(|| problem.clone());
        }
        self.problems.push(problem);
    }

    fn chosen(&self, setting: &Setting) -> Option<&Chosen> {
        self.chosen.iter().find(|chosen| chosen.key == setting.key)
    }

    /// Returns a setting's value, or its default.
    pub fn value(&self, setting: &Setting) -> Value {
        self.chosen(setting).map_or_else(|| setting.default_value(), |chosen| chosen.value.clone())
    }

    /// Returns the line that sets it, or `None` when the default applies.
    pub fn line(&self, setting: &Setting) -> Option<usize> {
        self.chosen(setting).map(|chosen| chosen.line)
    }

    /// Returns the value of a numeric setting.
    pub fn number(&self, setting: &Setting) -> usize {
        self.value(setting).as_u64().unwrap_or_default() as usize
    }

    /// Returns the value of a switch.
    pub fn is_on(&self, setting: &Setting) -> bool {
        self.value(setting) == true
    }

    /// Returns the value of a text setting, or `None` when it is empty.
    pub fn text(&self, setting: &Setting) -> Option<String> {
        self.value(setting).as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    /// Returns whether tools' output is stored whole, and not only in excerpts.
    pub fn keeps_all_output(&self) -> bool {
        self.value(&TOOL_OUTPUT) == "all"
    }

    /// Returns the value of a list setting.
    pub fn list(&self, setting: &Setting) -> Vec<String> {
        serde_json::from_value(self.value(setting)).unwrap_or_default()
    }
}
