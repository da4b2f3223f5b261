//! Keeps what a person has marked `<private>` out of the rest of that session, where the agent may
//! repeat it without the tags. Each such session has a file of hashes, which needs no daemon.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{fs, mem};

use serde_json::Value;

use crate::api::Call;
use crate::event::{Body, Event, Turn};
use crate::hosts::mcp;
use crate::redact::{PrivateWords, Redact, Redacted, Redactor};
use crate::{Error, Home, Result, ids, platform, recovery, time};

/// Where the session is uncertain, the words of all that have had a private span this lately count.
const LATELY: i64 = time::DAY;

/// Redacts the texts of one session.
pub struct SessionRedactor<'a> {
    redactor: &'a Redactor,
    file: PathBuf,
    words: PrivateWords,
}

fn read(file: &Path) -> Result<String> {
    match fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(Error::io("read", file, &error)),
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
    }
}

/// Returns the hashes of all sessions that have had a private span lately.
fn recent_lines(home: &Home) -> Result<String> {
    let is_recent = |file: &PathBuf| {
        let changed = file.metadata().and_then(|file| file.modified());
        changed.is_ok_and(|at| time::since(time::millis(at)) < LATELY)
    };
    recovery::entries(&home.private_words())
        .into_iter()
        .filter(is_recent)
        .map(|it| read(&it))
        .collect()
}

/// Redacts one event. Fails if its session's hashes cannot be read or added to.
pub fn redact_event(home: &Home, redactor: &Redactor, event: Event) -> Result<Redacted<Event>> {
    let mut session = SessionRedactor::open(home, redactor, &event.session_id)?;
    // A fork has its parent's context under a new id, and no hook names that parent.
    if matches!(&event.body, Body::SessionStart { source } if source == "fork") {
        session.append(&recent_lines(home)?)?;
    }
    session.event(event)
}

/// Redacts a call. An agent's host does not always say which session it comes from.
pub fn redact_call(home: &Home, redactor: &Redactor, call: Call) -> Result<Redacted<Call>> {
    let id = call.caller.session_id.as_deref().unwrap_or_default();
    let mut session = SessionRedactor::open(home, redactor, id)?;
    if mcp::is_agent(&call.caller.origin) {
        session.words.read(&recent_lines(home)?);
    }
    Ok(session.apply(call, Call::hide))
}

/// Hides private words in the strings of a JSON value. Its keys stay, since they give it its meaning.
pub(crate) fn hide_in(value: &mut Value, words: &PrivateWords) {
    match value {
        Value::String(text) => words.hide(text),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_in(item, words)),
        Value::Object(fields) => fields.values_mut().for_each(|field| hide_in(field, words)),
        _ => {}
    }
}

impl<'a> SessionRedactor<'a> {
    /// Reads the hashes of a session's private words. Fails if they exist but cannot be read.
    pub fn open(home: &Home, redactor: &'a Redactor, session_id: &str) -> Result<Self> {
        let (file, mut words) =
            (home.private_words().join(ids::digest(session_id)), PrivateWords::default());
        words.read(&read(&file)?);
        Ok(Self { redactor, file, words })
    }

    /// Redacts the session's next event. Fails if a new private span cannot be noted.
    pub fn event(&mut self, event: Event) -> Result<Redacted<Event>> {
        match &event.body {
            Body::Prompt { text } => self.learn(text)?,
            Body::Stop { turn, .. } => self.learn(&turn.prompt)?,
            Body::PreCompact { turns } => turns.iter().try_for_each(|it| self.learn(&it.prompt))?,
            _ => {}
        }
        Ok(self.apply(event, Event::hide))
    }

    /// Redacts a turn of the session. Fails if a new private span cannot be noted.
    pub fn turn(&mut self, turn: &mut Turn) -> Result<Redacted<Turn>> {
        self.learn(&turn.prompt)?;
        Ok(self.apply(mem::take(turn), |Turn { prompt, response }, words| {
            words.hide(prompt);
            words.hide(response);
        }))
    }

    /// Secrets are looked for first, since a private word may be the name that gives one away.
    fn apply<T: Redact>(&self, value: T, hide: fn(&mut T, &PrivateWords)) -> Redacted<T> {
        let redacted = self.redactor.apply(value);
        if self.words.is_empty() {
            return redacted;
        }
        let mut value = redacted.into_inner();
        hide(&mut value, &self.words);
        self.redactor.apply(value)
    }

    fn learn(&mut self, prompt: &str) -> Result<()> {
        let lines = self.words.learn(prompt);
        self.append(&lines)
    }

    fn append(&self, lines: &str) -> Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let write = || {
            self.file.parent().map_or(Ok(()), platform::create_private_dirs)?;
            let mut file = platform::private_file().append(true).create(true).open(&self.file)?;
            // The first line break ends a line that a crash has torn.
            file.write_all(format!("\n{lines}").as_bytes())
        };
        write().map_err(|error| Error::io("write", &self.file, &error))
    }
}
