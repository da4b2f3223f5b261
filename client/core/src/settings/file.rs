//! Reads `config.toml`.

use std::{fs, io, ops::Range};

use serde_json::{Value, json};
use toml_edit::{Document, Item, TableLike};

use super::exclusions::{self, Exclusions};
use super::{
    Chosen, EXCLUDED_PATHS, EXCLUDED_PROJECTS, REDACTION_PATTERNS, Setting, Settings, Shape, find,
    is_same_word,
};
use crate::container::Views;
use crate::redact::Redactor;
use crate::{Error, ErrorKind, Home, Result, text};

const MAX_BYTES: u64 = 256 << 10;
const MAX_SKIPPED_LINES: usize = 20;

pub(super) fn problem(line: usize, cause: impl std::fmt::Display) -> Error {
    let hint = "Correct it; `ctxmgr config check` checks the file.";
    Error::new(ErrorKind::Config, format!("config.toml line {line}: {cause}"), hint)
}

pub(super) fn line_of(source: &str, span: Option<Range<usize>>) -> usize {
    let at = span.map_or(0, |span| span.start).min(source.trim_end().len());
    1 + memchr::memchr_iter(b'\n', &source.as_bytes()[..at]).count()
}

pub(super) fn read(home: &Home) -> Result<Vec<u8>> {
    let path = home.config();
    match fs::metadata(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Ok(file) if file.len() > MAX_BYTES => Err(problem(1, "the file is larger than 256 KiB")),
        _ => fs::read(&path).map_err(|error| Error::io("read", &path, &error)),
    }
}

/// Reads the settings. It never fails: faults are listed in the result, and defaults stand in.
pub fn load(home: &Home) -> Settings {
    match read(home) {
        Ok(bytes) if bytes.is_empty() => Settings::default(),
        Ok(bytes) => {
            let mut settings = parse(&text::decode(&bytes));
            settings.exclusions.views = Views::of(home);
            settings
        }
        Err(error) => Settings {
            problems: vec![error.clone()],
            privacy_problem: Some(error),
            ..Settings::default()
        },
    }
}

fn parse(source: &str) -> Settings {
    let mut settings = Settings::default();
    let mut lines: Vec<&str> = source.lines().collect();
    // A syntax error may be noticed lines after the entry that it has swallowed.
    let code: String = source.lines().filter(|it| !it.trim_start().starts_with('#')).collect();
    for _ in 0..MAX_SKIPPED_LINES {
        let source = lines.join("\n");
        match Document::parse(source.as_str()) {
            Ok(document) => {
                let line_ends: Vec<_> = memchr::memchr_iter(b'\n', source.as_bytes()).collect();
                collect(document.as_table(), "", &line_ends, &mut settings);
                break;
            }
            Err(error) => {
                let line = line_of(&source, error.span());
                let content = std::mem::take(&mut lines[line - 1]);
                let key = content.split_once('=').map(|(key, _)| format!("`{}`: ", key.trim()));
                let cause = text::one_line(&(key.unwrap_or_default() + error.message()), 200);
                settings.add_problem(problem(line, cause), &code);
            }
        }
    }
    let paths = settings.list(&EXCLUDED_PATHS);
    for cause in paths.iter().filter_map(|pattern| exclusions::globs(pattern).err()) {
        let line = settings.line(&EXCLUDED_PATHS).unwrap_or(1);
        let key = EXCLUDED_PATHS.key;
        settings.add_problem(problem(line, format!("`{key}`: {cause}")), key);
    }
    settings.exclusions = Exclusions::new(settings.list(&EXCLUDED_PROJECTS), &paths);
    let mut patterns = settings.list(&REDACTION_PATTERNS);
    settings.redactor = loop {
        match Redactor::new(&patterns) {
            Ok(redactor) => break redactor,
            Err(error) => {
                let line = settings.line(&REDACTION_PATTERNS).unwrap_or(1);
                let cause = format!("`{}`: {}", REDACTION_PATTERNS.key, error.message);
                settings.add_problem(problem(line, cause), REDACTION_PATTERNS.key);
                patterns.remove(error.index);
            }
        }
    };
    settings
}

fn collect(table: &dyn TableLike, prefix: &str, line_ends: &[usize], settings: &mut Settings) {
    for (name, item) in table.iter() {
        let key = format!("{prefix}{name}");
        if let Some(inner) = item.as_table_like() {
            collect(inner, &format!("{key}."), line_ends, settings);
            continue;
        }
        let start = table.key(name).and_then(|key| key.span()).map_or(0, |span| span.start);
        let line = 1 + line_ends.partition_point(|end| *end < start);
        match find(&key).and_then(|setting| Ok((setting.key, checked(setting, item)?))) {
            Ok((key, value)) => settings.chosen.push(Chosen { key, value, line }),
            Err(error) => settings.add_problem(problem(line, error.message), &key),
        }
    }
}

pub(super) fn checked(setting: &Setting, item: &Item) -> Result<Value> {
    let value = match setting.shape {
        Shape::Number { min, max, .. } => {
            item.as_integer().filter(|number| (min..=max).contains(number)).map(Value::from)
        }
        Shape::Switch { .. } => item.as_bool().or_else(|| switch(item.as_str()?)).map(Value::from),
        Shape::Choice { options, .. } => item.as_str().and_then(|given| {
            options
                .iter()
                .copied()
                .find(|option| is_same_word(option, given.trim()))
                .map(Value::from)
        }),
        Shape::Text { accepts, .. } => item
            .as_str()
            .map(str::trim)
            .filter(|text| text.is_empty() || accepts(text))
            .map(Value::from),
        Shape::Patterns | Shape::Globs | Shape::Names => match item.as_array() {
            Some(list) => list.iter().map(|entry| entry.as_str().map(Value::from)).collect(),
            None => item.as_str().map(|only| json!([only])),
        },
    };
    value.ok_or_else(|| {
        let message = format!("`{}` must be {}", setting.key, setting.expectation());
        Error::new(ErrorKind::Config, message, "`ctxmgr config list` shows the settings.")
    })
}

fn switch(word: &str) -> Option<bool> {
    match &*word.trim().to_ascii_lowercase() {
        "true" | "on" | "yes" | "1" => Some(true),
        "false" | "off" | "no" | "0" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::{MAX_CARDS, TIER1_TOKENS};
    use super::*;

    #[test]
    fn faults_name_key_and_line_and_spare_other_settings() {
        let settings = parse(
            "maxKnowledgeCardsInContext = 99\nbroken = = 1\n[Intelligence]\ntier1maxtokens = 200\n\
             tier3 = 1\n[redaction]\npatterns = ['(', 'ACME-\\d+']\n",
        );
        let messages: Vec<_> = settings.problems.iter().map(|p| p.message.as_str()).collect();
        let expected = [
            "config.toml line 2: `broken`",
            "config.toml line 1: `maxKnowledgeCardsInContext` must be a whole number from 1 to 20",
            "config.toml line 5: `Intelligence.tier3` is not a setting",
            "config.toml line 7: `redaction.patterns`",
        ];
        assert_eq!(messages.len(), expected.len(), "{messages:?}");
        assert!(messages.iter().zip(expected).all(|(m, e)| m.starts_with(e)), "{messages:?}");
        assert_eq!((settings.number(&TIER1_TOKENS), settings.number(&MAX_CARDS)), (200, 10));
        assert_eq!(settings.redactor.text("see ACME-12"), "see [redacted]");
    }
}
