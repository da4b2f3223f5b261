//! Chooses the API or the agent's program that the settings name as the model.

use std::{env, fs};

use ctxmgr_core::settings::{
    LEARNING_BACKEND, LEARNING_KEY_FILE, LEARNING_KEY_VARIABLE, LEARNING_MODEL, LEARNING_URL,
    Settings,
};
use ctxmgr_core::{Error, Home, Result, hosts, text};

use super::agent::Agent;
use super::api::{Api, Dialect};
use super::{Limits, Outcome, Question, Reply};
use crate::features::learning::error;

const ANTHROPIC_URL: &str = "https://api.anthropic.com";
const KEY_FILE_BYTES: u64 = 16 << 10;
/// These tokens are reserved for a chat template, and what a vendor adds to enforce a schema.
const API_ALLOWANCE: u64 = 1_000;
/// These tokens are reserved for an agent's own prompt and thinking.
const AGENT_ALLOWANCE: u64 = 16_000;

/// A model that can be asked. It is not `Debug`, because it holds the key.
pub enum Backend {
    Api(Api),
    Agent(Agent),
}

/// Returns the name of the chosen back end, if one is chosen.
pub fn backend_name(settings: &Settings) -> Option<String> {
    settings.text(&LEARNING_BACKEND).filter(|name| name != "none")
}

fn unset(what: &str, key: &str, example: &str) -> Error {
    error(format!("learning has no {what}"), format!("Run `ctxmgr config set {key} {example}`."))
}

impl Backend {
    /// Reads the key or finds the program, and calls nothing. Fails if the settings have a problem
    /// or are incomplete.
    pub fn chosen(settings: &Settings) -> Result<Self> {
        // The faulty line may be the cap, the address, an exclusion or a redaction pattern.
        if let Some(problem) = settings.problems.first() {
            let cause = settings.redactor.text(&problem.message);
            let message = format!("no model is called while the settings have a fault: {cause}");
            return Err(error(message, &problem.hint));
        }
        let (url, model) = (settings.text(&LEARNING_URL), settings.text(&LEARNING_MODEL));
        let host = match backend_name(settings).as_deref() {
            Some("openai-compatible") => {
                let example = "http://127.0.0.1:11434/v1";
                let url = url.ok_or_else(|| unset("address", LEARNING_URL.key, example))?;
                return Ok(Self::Api(Api::new(Dialect::OpenAi, &url, model, key(settings)?)?));
            }
            Some("anthropic") => {
                let model = model.ok_or_else(|| unset("model", LEARNING_MODEL.key, "NAME"))?;
                let key = key(settings)?;
                if key.is_none() && url.is_none() {
                    return Err(unset("key", LEARNING_KEY_FILE.key, "PATH"));
                }
                let url = url.as_deref().unwrap_or(ANTHROPIC_URL);
                return Ok(Self::Api(Api::new(Dialect::Anthropic, url, Some(model), key)?));
            }
            name => name.and_then(hosts::named),
        };
        let Some((host, steps)) = host.and_then(|host| Some((host, host.one_shot?))) else {
            let choices = LEARNING_BACKEND.expectation().replace("none, ", "");
            let hint = format!("Run `ctxmgr config set learning.backend NAME` with {choices}.");
            return Err(error("learning has no back end", hint));
        };
        Agent::find(host.program, steps, model).map(Self::Agent)
    }

    /// Returns the most that a call can cost. No tokenizer makes more tokens of a text than it has
    /// bytes.
    pub(super) fn max_tokens(&self, question: &Question, limits: &Limits) -> u64 {
        let (bytes, allowance) = match self {
            Self::Api(api) => (api.body(question, limits).to_string().len(), API_ALLOWANCE),
            Self::Agent(_) => (Agent::prompt(question).len(), AGENT_ALLOWANCE),
        };
        bytes as u64 + allowance + limits.output_tokens
    }

    /// Asks the model once.
    pub(super) async fn send(
        &mut self,
        home: &Home,
        question: &Question,
        limits: &Limits,
    ) -> Outcome<Reply> {
        match self {
            Self::Api(api) => api.send(question, limits).await,
            Self::Agent(agent) => agent.send(home, question, limits).await,
        }
    }

    /// Removes the key from a text. A server may echo it, and the redactor need not know its
    /// format.
    pub(super) fn without_key(&self, text: &str) -> String {
        match self {
            // A shorter one is a placeholder such as `ollama`, and also a word.
            Self::Api(Api { key: Some(key), .. }) if key.len() >= 8 => {
                text.replace(key, "[redacted]")
            }
            _ => text.to_owned(),
        }
    }
}

fn key(settings: &Settings) -> Result<Option<String>> {
    let (place, given) =
        match (settings.text(&LEARNING_KEY_FILE), settings.text(&LEARNING_KEY_VARIABLE)) {
            (Some(path), _) => ("`learning.keyFile`".to_owned(), key_file(&path)?),
            (None, Some(name)) => {
                let hint = "Only a `ctxmgrd` that you run yourself inherits your shell's \
                            variables. Put the key in a file and set `learning.keyFile`.";
                let missing = |_| error(format!("the daemon has no variable {name}"), hint);
                (name.clone(), env::var(&name).map_err(missing)?)
            }
            (None, None) => return Ok(None),
        };
    let key = given.trim();
    if key.is_empty() || !key.chars().all(|c| c.is_ascii_graphic()) {
        return Err(error(format!("{place} does not hold a key"), "Put the key alone in it."));
    }
    Ok(Some(key.to_owned()))
}

fn key_file(path: &str) -> Result<String> {
    let path = Home::expand(path);
    let read =
        fs::metadata(&path).and_then(|file| match file.is_file() && file.len() <= KEY_FILE_BYTES {
            true => fs::read(&path),
            false => Err(std::io::Error::other("it is not a small file")),
        });
    let unreadable = |cause| {
        error(format!("cannot read `learning.keyFile`: {cause}"), "Check its path and permissions.")
    };
    Ok(text::decode(&read.map_err(unreadable)?).into_owned())
}
