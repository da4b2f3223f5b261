//! Runs every detector over a text.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

use crate::span::{self, Span};
use crate::terminal::Screen;
use crate::user_pattern::{PatternError, UserPattern};
use crate::{assignment, blob, clip, dsn, json, private_key, private_span, rules, url};

/// A replacement changes its neighbours' context and can expose another secret, so passes repeat
/// until one finds nothing. The bound keeps the cost linear whatever the user's patterns do.
const MAX_PASSES: usize = 6;

/// The built-in rules and the user's patterns. Making one compiles only the user's patterns.
#[derive(Debug, Default)]
pub struct Redactor {
    user_patterns: Vec<UserPattern>,
}

impl Redactor {
    /// Compiles the user's patterns. Each pattern's whole match is replaced, or only its group
    /// named `secret` if it has one.
    pub fn new(user_patterns: &[String]) -> Result<Self, PatternError> {
        let compile = |(index, source): (usize, &String)| {
            UserPattern::compile(source).map_err(|message| PatternError { index, message })
        };
        let user_patterns = user_patterns.iter().enumerate().map(compile);
        Ok(Self { user_patterns: user_patterns.collect::<Result<_, _>>()? })
    }

    /// Removes `<private>` spans, then replaces secrets. Doing it again changes nothing.
    pub fn text(&self, text: &str) -> String {
        replace_until_clean(text, |text| self.secrets(text))
    }

    /// As [`text`](Self::text), in at most `limit` bytes: base64 becomes a marker, and a text that
    /// is still too long keeps its start and end around [`CUT_MARK`](crate::CUT_MARK).
    pub fn clipped(&self, text: &str, limit: usize) -> String {
        clip::clipped(self, text, limit)
    }

    /// Redacts every string and key, and replaces what is stored under a secret's name.
    pub fn json(&self, value: &mut Value) {
        json::redact(self, value);
    }

    /// As [`json`](Self::json), serialising to about `limit` bytes at most. The longest parts are
    /// cut first, so short fields stay whole.
    pub fn json_clipped(&self, value: &mut Value, limit: usize) {
        json::redact_clipped(self, value, limit);
    }

    /// Redacts like [`Self::text`], and also replaces long runs of base64.
    pub(crate) fn text_without_blobs(&self, text: &str) -> String {
        replace_until_clean(text, |text| self.secrets_and_blobs(text))
    }

    /// Finds the secrets and the long runs of base64 in one pass.
    pub(crate) fn secrets_and_blobs(&self, text: &str) -> Vec<Span> {
        let mut spans = self.secrets(text);
        spans.extend(blob::find(text));
        spans
    }

    fn secrets(&self, text: &str) -> Vec<Span> {
        let found = match Screen::of(text) {
            Some(screen) => self.secrets_on_screen(text, &screen),
            None => self.plain_secrets(text),
        };
        found.into_iter().map(Span::secret).collect()
    }

    fn secrets_on_screen(&self, text: &str, screen: &Screen) -> Vec<Range<usize>> {
        // A sequence can be all that parts a token from the word before it.
        let mut found = Vec::new();
        rules::find(text, &mut found);
        found = found.into_iter().filter_map(|range| screen.uninterrupted(range)).collect();
        // A user's pattern may itself spell out a sequence.
        self.user_patterns.iter().for_each(|pattern| pattern.find(text, &mut found));
        drop_replaced(text, &mut found);

        let shown = self.plain_secrets(&screen.text);
        found.extend(shown.into_iter().map(|range| screen.original_range(range)));
        for payload in screen.payloads() {
            let hidden = self.plain_secrets(&text[payload.clone()]);
            found.extend(hidden.iter().map(|at| payload.start + at.start..payload.start + at.end));
        }
        found
    }

    fn plain_secrets(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        rules::find(text, &mut found);
        private_key::find(text, &mut found);
        url::find_passwords(text, &mut found);
        dsn::find_passwords(text, &mut found);
        assignment::find(text, &mut found);
        self.user_patterns.iter().for_each(|pattern| pattern.find(text, &mut found));
        drop_replaced(text, &mut found);
        found
    }
}

fn drop_replaced(text: &str, found: &mut Vec<Range<usize>>) {
    found.retain(|range| !range.is_empty() && !span::is_already_replaced(text, range));
}

fn replace_until_clean(text: &str, find: impl Fn(&str) -> Vec<Span>) -> String {
    let mut text = private_span::remove(text);
    for _ in 0..MAX_PASSES {
        let spans = find(&text);
        if spans.is_empty() {
            break;
        }
        text = Cow::Owned(span::replace(&text, spans, 0..text.len()));
    }
    text.into_owned()
}
