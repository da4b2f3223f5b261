//! Changes settings in `config.toml`, and leaves the rest of the file as the user wrote it.

use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};

use super::file::{checked, line_of, problem, read};
use super::{Setting, Shape, comments, exclusions, find, is_same_word};
use crate::redact::Redactor;
use crate::{Error, ErrorKind, Home, Result, ids, text};

/// Writes one setting, or with `None` removes it. Fails if the key or the value is invalid.
pub fn set(home: &Home, key: &str, value: Option<&str>) -> Result<()> {
    set_all(home, &[(key, value.map(str::to_owned))])
}

/// Works like [`set`] for several settings. If one is invalid, the file is not changed.
pub fn set_all(home: &Home, changes: &[(&str, Option<String>)]) -> Result<()> {
    let bytes = read(home)?;
    let source = text::decode(&bytes);
    let plain = source.replace("\r\n", "\n");
    let mut document = (plain.parse::<DocumentMut>())
        .map_err(|error| problem(line_of(&plain, error.span()), error.message()))?;
    let mut left = Vec::new();
    for (key, value) in changes {
        let setting = find(key)?;
        let value = value.as_ref().map(|value| toml_value(setting, value)).transpose()?;
        if !replace((document.as_table_mut(), false), "", (setting, value.as_ref()), &mut left)
            && let Some(value) = value
        {
            insert(document.as_table_mut(), setting.key, value)?;
        }
    }
    let rendered = document.to_string();
    let lines = rendered.split_inclusive('\n').map(|line| {
        let removed = left.iter().find(|(placeholder, _)| line.contains(placeholder));
        removed.map_or(line, |(_, comments)| comments)
    });
    let mut edited: String = lines.collect();
    if source.contains("\r\n") {
        edited = edited.replace('\n', "\r\n");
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
/// The comments of a removed line are added to `left`, and a placeholder keeps their place.
fn replace(
    (table, is_inline): (&mut dyn TableLike, bool),
    prefix: &str,
    (setting, value): (&Setting, Option<&toml_edit::Value>),
    left: &mut Vec<(String, String)>,
) -> bool {
    let names: Vec<String> = table.iter().map(|(name, _)| name.to_owned()).collect();
    let mut found = false;
    for name in names {
        let (key, Some(item)) = (format!("{prefix}{name}"), table.get_mut(&name)) else { continue };
        let is_inner_inline = is_inline || item.is_inline_table();
        if let Some(inner) = item.as_table_like_mut() {
            found |= replace((inner, is_inner_inline), &format!("{key}."), (setting, value), left);
        } else if find(&key).is_ok_and(|named| named.key == setting.key) {
            found = true;
            match (value, item.as_value_mut()) {
                (Some(value), Some(old)) => *old = comments::carried_over(old, value.clone()),
                (Some(value), None) => *item = Item::Value(value.clone()),
                (None, Some(old)) if !is_inline => {
                    let placeholder = ids::random_hex(16);
                    left.push((placeholder.clone(), comments::within_and_after(old)));
                    *old = placeholder.into();
                }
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
    use std::fs;

    use super::super::TIER2_TOKENS;
    use super::*;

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

    #[test]
    fn no_change_to_a_list_loses_a_comment() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let file = "[capture]\n# Above.\nexcludePaths = [\n    # First.\n    'a#1', # Of a.\n    \
                    # Second.\n    'b' # Of b.\n    # Last.\n] # After.\ncommits = false\n";
        for (value, expected) in [
            (None, "# First.\n# Of a.\n# Second.\n# Of b.\n# Last.\n# After.\n"),
            (
                Some(r#"["b", "c"]"#),
                "excludePaths = [\n    # Second.\n    \"b\", # Of b.\n    \"c\",\n    # First.\n    \
                 # Of a.\n    # Last.\n] # After.\n",
            ),
        ] {
            fs::write(home.config(), file).unwrap();
            set(&home, "capture.excludePaths", value).unwrap();
            let edited = fs::read_to_string(home.config()).unwrap();
            assert_eq!(edited, format!("[capture]\n# Above.\n{expected}commits = false\n"));
        }
    }

    #[test]
    fn a_dotted_or_inline_setting_is_removed_alone() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        for (file, expected) in [
            ("# Why.\ncapture.commits = false # Noisy.\n", "# Why.\n# Noisy.\n"),
            (
                "capture = { commits = false, hostNotes = false }\n",
                "capture = { hostNotes = false }\n",
            ),
        ] {
            fs::write(home.config(), file).unwrap();
            set(&home, "capture.commits", None).unwrap();
            assert_eq!(fs::read_to_string(home.config()).unwrap(), expected);
        }
    }
}
