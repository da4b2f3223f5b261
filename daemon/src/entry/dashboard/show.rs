//! Formats values for the templates.

use ctxmgr_core::api::Kind;
use ctxmgr_core::{hosts, text, time};

/// Returns a path with a query of the fields that are not empty.
pub fn address<'a>(path: &str, fields: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    match query.extend_pairs(fields.filter(|field| !field.1.is_empty())).finish() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}

/// Formats a count.
pub trait Number: ToString {
    /// Returns the digits with a comma between thousands.
    fn grouped(&self) -> String {
        let mut digits = self.to_string();
        for at in (1..digits.len()).rev().skip(2).step_by(3) {
            digits.insert(at, ',');
        }
        digits
    }

    /// Returns the count followed by the singular or the plural.
    fn counted(&self, one: &str, many: &str) -> String {
        format!("{} {}", self.grouped(), if self.to_string() == "1" { one } else { many })
    }
}

impl Number for i64 {}
impl Number for u32 {}
impl Number for u64 {}
impl Number for usize {}

/// Formats a time that is given in milliseconds or as RFC 3339 text.
pub trait Time {
    /// Returns the milliseconds since the Unix epoch.
    fn millis(&self) -> i64;

    /// Formats it in the daemon's time zone, with `strftime` directives.
    fn local(&self, pattern: &str) -> String {
        time::format(self.millis(), pattern)
    }

    /// Returns its age, or its date if it is a month old or more.
    fn ago(&self) -> String {
        match time::now().saturating_sub(self.millis()) {
            ..time::MINUTE => "just now".to_owned(),
            age if age < 30 * time::DAY => time::ago(self.millis()),
            _ => self.local("%-d %b %Y"),
        }
    }

    /// Returns the date, the time and the time zone.
    fn in_full(&self) -> String {
        self.local("%a %-d %b %Y, %H:%M:%S %Z")
    }
}

impl Time for i64 {
    fn millis(&self) -> i64 {
        *self
    }
}

impl Time for String {
    fn millis(&self) -> i64 {
        time::parse_rfc3339(self).unwrap_or_default()
    }
}

/// Formats names and ids.
pub trait Text: AsRef<str> {
    /// Returns the name by which people know this origin.
    fn host(&self) -> &str {
        match hosts::label(self.as_ref()) {
            "cli" => "Command line",
            "dashboard" => "Dashboard",
            "" => "Unknown",
            label => label,
        }
    }

    /// Returns a name such as `tool-hint`, `test_fail` or `errorHash` as people write it.
    fn in_words(&self) -> String {
        let mut words = String::new();
        for letter in self.as_ref().chars() {
            match letter {
                _ if words.is_empty() => words.extend(letter.to_uppercase()),
                '-' | '_' => words.push(' '),
                'A'..='Z' => words.extend([' ', letter.to_ascii_lowercase()]),
                _ => words.push(letter),
            }
        }
        words
    }

    /// Returns the start of an id.
    fn shortened(&self) -> String {
        text::truncate(self.as_ref(), 14)
    }
}

impl<T: AsRef<str> + ?Sized> Text for T {}

/// Returns the plural of a kind, as a heading.
pub fn plural(kind: &Kind) -> String {
    let ending = if *kind == Kind::Fix { "es" } else { "s" };
    kind.as_str().in_words() + ending
}

#[test]
fn numbers_and_names_read_well() {
    assert_eq!(
        [7, 999, 1_000, 1_234_567_i64].map(|n| n.grouped()),
        ["7", "999", "1,000", "1,234,567"]
    );
    assert_eq!(["tool-hint", "errorHash"].map(|name| name.in_words()), ["Tool hint", "Error hash"]);
}
