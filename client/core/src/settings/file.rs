//! Reads and edits `config.toml`.

use std::{fs, io, ops::Range};

use serde_json::{Value, json};
use toml_edit::{Document, DocumentMut, Item, TableLike};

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

fn problem(line: usize, cause: impl std::fmt::Display) -> Error {
    let hint = "Correct it; `ctxmgr config check` checks the file.";
    Error::new(ErrorKind::Config, format!("config.toml line {line}: {cause}"), hint)
}

fn line_of(source: &str, span: Option<Range<usize>>) -> usize {
    let at = span.map_or(0, |span| span.start).min(source.trim_end().len());
    1 + memchr::memchr_iter(b'\n', &source.as_bytes()[..at]).count()
}

fn read(home: &Home) -> Result<Vec<u8>> {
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

fn checked(setting: &Setting, item: &Item) -> Result<Value> {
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

/// Sets a key, or with `None` returns it to its default. The rest of the file is kept as it is.
/// `value` is TOML; a list setting also takes one bare entry, and a text needs no quotes.
pub fn set(home: &Home, key: &str, value: Option<&str>) -> Result<()> {
    let setting = find(key)?;
    let value = value.map(|value| toml_value(setting, value)).transpose()?;
    let bytes = read(home)?;
    let source = text::decode(&bytes);
    let mut document = source
        .parse::<DocumentMut>()
        .map_err(|error| problem(line_of(&source, error.span()), error.message()))?;
    if !replace(document.as_table_mut(), "", setting, value.as_ref())
        && let Some(value) = value
    {
        insert(document.as_table_mut(), setting.key, value)?;
    }

    let mut edited = document.to_string();
    if source.contains("\r\n") {
        edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    let edited = text::encode(&edited, text::byte_order_mark(&bytes));
    home.ensure()?;
    // Dotfile managers make this file a link.
    Home::write_file(&crate::repository::real_path(&home.config()), edited)
}

fn toml_value(setting: &Setting, given: &str) -> Result<toml_edit::Value> {
    let value = match (given.trim().parse::<toml_edit::Value>(), &setting.shape) {
        (Ok(value), Shape::Number { .. }) => value,
        (parsed, Shape::Switch { .. } | Shape::Choice { .. } | Shape::Text { .. }) => {
            let word = parsed.ok().filter(|text| text.is_str()).unwrap_or_else(|| given.into());
            return Ok(match checked(setting, &Item::Value(word))? {
                Value::Bool(is_on) => is_on.into(),
                text => text.as_str().unwrap_or_default().into(),
            });
        }
        (Ok(list), _) if list.as_array().is_some_and(|list| list.iter().all(|e| e.is_str())) => {
            list
        }
        _ => toml_edit::Value::from_iter([given]),
    };
    let entries = checked(setting, &Item::Value(value.clone()))?;
    let entries: Vec<String> = serde_json::from_value(entries).unwrap_or_default();
    let fault = match setting.shape {
        Shape::Patterns => Redactor::new(&entries).err().map(|error| error.message),
        Shape::Globs => entries.iter().find_map(|pattern| exclusions::globs(pattern).err()),
        _ => None,
    };
    if let Some(cause) = fault {
        return Err(Error::new(
            ErrorKind::Config,
            format!("`{}`: {cause}", setting.key),
            "Correct the pattern.",
        ));
    }
    Ok(value)
}

/// Changes or removes the setting under each name that it has in the file. False if it has none.
fn replace(
    table: &mut dyn TableLike,
    prefix: &str,
    setting: &Setting,
    value: Option<&toml_edit::Value>,
) -> bool {
    let names: Vec<String> = table.iter().map(|(name, _)| name.to_owned()).collect();
    let mut found = false;
    for name in names {
        let (key, Some(item)) = (format!("{prefix}{name}"), table.get_mut(&name)) else { continue };
        if let Some(inner) = item.as_table_like_mut() {
            found |= replace(inner, &format!("{key}."), setting, value);
        } else if find(&key).is_ok_and(|named| named.key == setting.key) {
            found = true;
            match (value.cloned(), item.as_value_mut()) {
                (Some(mut value), Some(old)) => {
                    *value.decor_mut() = old.decor().clone();
                    *old = value;
                }
                (Some(value), None) => *item = Item::Value(value),
                (None, _) => drop(table.remove(&name)),
            }
        }
    }
    found
}

fn insert(table: &mut dyn TableLike, key: &str, value: toml_edit::Value) -> Result<()> {
    let Some((section, rest)) = key.split_once('.') else {
        table.insert(key, Item::Value(value));
        return Ok(());
    };
    let spelled = table.iter().map(|(name, _)| name).find(|name| is_same_word(name, section));
    let name = spelled.unwrap_or(section).to_owned();
    let inner = table.entry(&name).or_insert(toml_edit::table()).as_table_like_mut();
    let not_a_table = || {
        let message = format!("`{name}` in config.toml is not a table");
        Error::new(ErrorKind::Config, message, "Remove that line.")
    };
    insert(inner.ok_or_else(not_a_table)?, rest, value)
}

#[cfg(test)]
mod tests {
    use super::super::{MAX_CARDS, TIER1_TOKENS, TIER2_TOKENS};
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

    #[test]
    fn an_edit_keeps_comments_marks_and_line_ends() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let file =
            |n| format!("\u{FEFF}# mine\r\n[intelligence]\r\nTier2MaxTokens = {n} # low\r\n");
        fs::write(home.config(), file(150)).unwrap();
        set(&home, TIER2_TOKENS.key, Some("250")).unwrap();
        assert!(set(&home, TIER2_TOKENS.key, Some("5")).is_err());
        assert_eq!(fs::read_to_string(home.config()).unwrap(), file(250));
    }
}
