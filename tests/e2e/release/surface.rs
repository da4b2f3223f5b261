//! The public surface, as facts that a release may add to and never take away.

mod commands;
mod configuration;
mod http;
mod rust;
mod tools;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::day::Day;
use super::{read, releases, releases_folder};

/// Starts a fact that burdens callers: it may go, but nothing released may gain one.
const REQUIRES: &str = "requires ";

/// Pairs of a subject and something that is true of it.
#[derive(Default)]
pub struct Surface(BTreeSet<(String, String)>);

impl Surface {
    fn add(&mut self, subject: &str, fact: impl Into<String>) {
        self.0.insert((subject.to_owned(), fact.into()));
    }

    /// The path and type of everything in a JSON value.
    fn add_shape(&mut self, subject: &str, path: &str, value: &Value) {
        let kind = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                items.iter().for_each(|item| self.add_shape(subject, &format!("{path}[]"), item));
                "array"
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.add_shape(subject, &format!("{path}.{name}"), field);
                }
                "object"
            }
        };
        if !path.is_empty() {
            self.add(subject, format!("{path} {kind}"));
        }
    }

    fn has(&self, subject: &str, fact: &str) -> bool {
        // A null tells that a key is there, and nothing of its type.
        let key = fact.strip_suffix("null").filter(|key| key.ends_with(' '));
        let next = self.0.range((subject.to_owned(), key.unwrap_or(fact).to_owned())..).next();
        next.is_some_and(|(its_subject, its_fact)| {
            its_subject == subject && key.map_or(its_fact == fact, |key| its_fact.starts_with(key))
        })
    }

    fn filter(&self, keep: impl Fn(&str, &str) -> bool) -> Self {
        Self(self.0.iter().filter(|(subject, fact)| keep(subject, fact)).cloned().collect())
    }

    /// What would break a program that was written against `released`.
    fn breaks(&self, released: &Self) -> Self {
        let mut broken = released.filter(|of, it| !it.starts_with(REQUIRES) && !self.has(of, it));
        let burdens = self.filter(|of, it| {
            it.starts_with(REQUIRES) && released.has(of, "exists") && !released.has(of, it)
        });
        broken.0.extend(burdens.0);
        broken
    }
}

pub fn render(surface: &Surface) -> String {
    let (mut text, mut last) = (String::new(), "");
    for (subject, fact) in &surface.0 {
        if subject != last {
            text += &format!("{subject}\n");
        }
        text += &format!("  {fact}\n");
        last = subject;
    }
    text
}

fn parse(text: &str) -> Surface {
    let (mut surface, mut subject) = (Surface::default(), "");
    for line in text.lines() {
        match line.strip_prefix("  ") {
            Some(fact) => surface.add(subject, fact),
            None => subject = line,
        }
    }
    surface
}

pub fn present() -> Surface {
    let (mut surface, mut day) = (Surface::default(), Day::play());
    configuration::describe(&mut surface);
    rust::describe(&mut surface);
    http::describe(&mut surface, &day.world);
    tools::describe(&mut surface, &day);
    commands::describe(&mut surface, &mut day);
    surface
}

/// What has been added since the last release.
pub fn additions_file() -> PathBuf {
    releases_folder().join("unreleased-surface.txt")
}

#[test]
fn nothing_released_is_taken_away_and_additions_are_meant() {
    let (present, mut released) = (present(), Surface::default());
    for release in releases() {
        let promised = parse(&read(release.join("surface.txt")));
        let broken = render(&present.breaks(&promised));
        assert!(
            broken.is_empty(),
            "This is gone, changed or newly required since {}. Keep it working beside the new:\n{broken}",
            release.display()
        );
        released.0.extend(promised.0);
    }
    let added = render(&present.filter(|subject, fact| !released.has(subject, fact)));
    if std::env::var_os("CONTEXTMANAGER_TEST_ACCEPT").is_some() {
        fs::write(additions_file(), &added).unwrap();
    }
    assert!(
        added == read(additions_file()),
        "The next release would promise this for good:\n{added}\nTo accept it, run\n  \
         CONTEXTMANAGER_TEST_ACCEPT=1 cargo test --workspace --test e2e release::surface\n\
         and commit {}.",
        additions_file().display()
    );
}

#[test]
fn only_a_loss_or_a_new_requirement_is_a_break() {
    let released = parse("a\n  exists\n  requires x\n  .n number\n  .m null\n");
    let breaks = |present: &str| render(&parse(present).breaks(&released));
    assert_eq!(breaks("a\n  exists\n  .n number\n  .m string\nb\n  exists\n  requires y\n"), "");
    assert_eq!(breaks("a\n  exists\n  .n string\n  .more null\n"), "a\n  .m null\n  .n number\n");
    assert_eq!(breaks("a\n  exists\n  .n number\n  .m null\n  requires y\n"), "a\n  requires y\n");
}
