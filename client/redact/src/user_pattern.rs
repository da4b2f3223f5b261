//! Applies the user's own regular expressions.

use std::fmt;
use std::ops::Range;

use regex::Regex;

/// A user pattern that can't be used.
#[derive(Debug)]
pub struct PatternError {
    /// The pattern's position in the list, from 0.
    pub index: usize,
    pub message: String,
}

impl fmt::Display for PatternError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "redaction pattern {}: {}", self.index + 1, self.message)
    }
}

impl std::error::Error for PatternError {}

/// One compiled pattern.
pub struct UserPattern {
    regex: Regex,
    secret_group: Option<usize>,
}

// A pattern may spell out the secret that it hides, so neither this nor an error quotes it.
impl fmt::Debug for UserPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("UserPattern").finish_non_exhaustive()
    }
}

impl UserPattern {
    /// Compiles a pattern, or says why it cannot be used.
    pub fn compile(source: &str) -> Result<Self, String> {
        let regex = Regex::new(source).map_err(|error| cause_without_pattern(&error))?;
        if regex.is_match("") {
            return Err("it matches the empty string; make it need at least one character".into());
        }
        let secret_group = regex.capture_names().position(|name| name == Some("secret"));
        Ok(Self { regex, secret_group })
    }

    /// Adds the range of each secret that it finds to `found`.
    pub fn find(&self, text: &str, found: &mut Vec<Range<usize>>) {
        match self.secret_group {
            None => found.extend(self.regex.find_iter(text).map(|hit| hit.range())),
            // An alternative that lacks the group is secret as a whole.
            Some(group) => found.extend(
                self.regex
                    .captures_iter(text)
                    .map(|hit| hit.get(group).unwrap_or(hit.get_match()).range()),
            ),
        }
    }
}

fn cause_without_pattern(error: &regex::Error) -> String {
    let report = error.to_string();
    report.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
}
