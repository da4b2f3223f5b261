//! Defines the settings of learning with a model. None can hold a key: they say where one is.

use std::path::Path;

use super::{Setting, Shape};
use crate::hosts::HOSTS;
use crate::redact::Redactor;

/// The setting `auto_learn`.
pub const AUTO_LEARN: Setting = Setting {
    key: "auto_learn",
    shape: Shape::Switch { default: false },
    description: "Send finished turns to a model, which proposes what to remember",
};
/// The setting `learning.backend`.
pub const LEARNING_BACKEND: Setting = Setting {
    key: "learning.backend",
    shape: Shape::Choice { default: "none", options: BACKENDS.0.split_at(BACKENDS.1).0 },
    description: "The API or agent that learning and distilling call",
};
/// The setting `learning.url`.
pub const LEARNING_URL: Setting = Setting {
    key: "learning.url",
    shape: Shape::Text {
        expected: "an http:// or https:// address without a user, password or query",
        accepts: is_plain_url,
    },
    description: "The API's address, such as http://127.0.0.1:11434/v1",
};
/// The setting `learning.model`.
pub const LEARNING_MODEL: Setting = Setting {
    key: "learning.model",
    shape: Shape::Text { expected: "a model's name", accepts: is_model_name },
    description: "The model to ask; an agent has its own default",
};
/// The setting `learning.keyFile`.
pub const LEARNING_KEY_FILE: Setting = Setting {
    key: "learning.keyFile",
    shape: Shape::Text {
        expected: "the full path of a file that holds the key, not the key itself",
        accepts: |path| path.starts_with("~/") || Path::new(path).is_absolute(),
    },
    description: "A file that holds the API's key",
};
/// The setting `learning.keyVariable`.
pub const LEARNING_KEY_VARIABLE: Setting = Setting {
    key: "learning.keyVariable",
    shape: Shape::Text {
        expected: "the upper-case name of a variable that holds the key, not the key itself",
        accepts: is_variable_name,
    },
    description: "A variable of the daemon that holds the API's key, if no file does",
};
/// The setting `learning.dailyTokens`.
pub const LEARNING_DAILY_TOKENS: Setting = Setting {
    key: "learning.dailyTokens",
    shape: Shape::Number { default: 200_000, min: 0, max: 1_000_000_000 },
    description: "Most tokens in and out in one day (UTC)",
};
/// The setting `learning.maxOutputTokens`.
pub const LEARNING_OUTPUT_TOKENS: Setting = Setting {
    key: "learning.maxOutputTokens",
    shape: Shape::Number { default: 4096, min: 256, max: 32_000 },
    description: "Most tokens in one answer, with the model's thinking",
};
/// The setting `learning.timeoutSeconds`.
pub const LEARNING_TIMEOUT: Setting = Setting {
    key: "learning.timeoutSeconds",
    shape: Shape::Number { default: 120, min: 1, max: 600 },
    description: "How long one call may take",
};
/// The setting `learning.batchSize`.
pub const LEARNING_BATCH: Setting = Setting {
    key: "learning.batchSize",
    shape: Shape::Number { default: 8, min: 1, max: 50 },
    description: "Most turns in one call",
};

/// The names of the APIs and of each host that can serve as a model, and how many these are.
static BACKENDS: ([&str; 3 + HOSTS.len()], usize) = {
    let mut names = ["none"; 3 + HOSTS.len()];
    (names[1], names[2]) = ("openai-compatible", "anthropic");
    let (mut count, mut rest) = (3, HOSTS);
    while let [host, others @ ..] = rest {
        if host.one_shot.is_some() {
            names[count] = host.name;
            count += 1;
        }
        rest = others;
    }
    (names, count)
};

fn holds_no_secret(text: &str) -> bool {
    Redactor::default().text(text) == text
}

fn is_plain_url(url: &str) -> bool {
    url.split_once("://").is_some_and(|(scheme, rest)| {
        ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
            && rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '[')
            && rest.chars().all(|c| c.is_ascii_graphic() && !"@?#".contains(c))
            && holds_no_secret(url)
    })
}

/// It becomes an argument of an agent's program.
fn is_model_name(name: &str) -> bool {
    name.len() <= 200
        && !name.starts_with('-')
        && !name.contains(char::is_control)
        && holds_no_secret(name)
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        && holds_no_secret(name)
}
