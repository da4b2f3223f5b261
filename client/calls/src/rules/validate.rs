//! Refuses a check that could not be applied, or would catch nothing or everything.

use ctxmgr_core::api::{Check, check_size};
use ctxmgr_core::redact::{BLOB_MARK, PRIVATE_MARK, SECRET_MARK};
use ctxmgr_core::{Error, Result};

use super::{Rule, command, text};

const PATTERN_BYTES: usize = 500;
const MAX_PATTERNS: usize = 20;

fn refuse(message: impl Into<String>, hint: &str) -> Result<()> {
    Err(Error::invalid(message, hint))
}

/// Fails with the first fault of a check.
pub fn validate(check: &Check) -> Result<()> {
    let kinds = [!check.command.is_empty(), check.text.is_some(), check.before_stop.is_some()];
    let kinds = kinds.into_iter().filter(|is_given| *is_given).count();
    if kinds > 1 || (!check.command.is_empty() && !check.path.is_empty()) {
        let message =
            "a check looks at a command, at an edit or at a stop, and this one mixes them";
        return refuse(message, "Add a rule for each. A path may go with a text or with a stop.");
    }
    match check.patterns().count() {
        0 => refuse("the check is empty", "Give a command, a path, a text or a command to pass.")?,
        1..=MAX_PATTERNS => {}
        _ => refuse(format!("a check has {MAX_PATTERNS} patterns at most"), "Split the rule.")?,
    }
    check.patterns().try_for_each(|pattern| any_pattern(pattern))?;
    check.command.iter().try_for_each(|pattern| one_command(pattern))?;
    check.path.iter().try_for_each(|pattern| glob(pattern))?;
    check.text.iter().try_for_each(|pattern| expression(pattern))?;
    let stop = Rule { check: check.clone(), ..Rule::default() };
    match &check.before_stop {
        Some(line) if stop.required().is_empty() => {
            refuse(format!("`{line}` runs no program"), "Give a command such as `make lint`.")
        }
        _ => Ok(()),
    }
}

fn any_pattern(pattern: &str) -> Result<()> {
    check_size("a pattern", pattern.len(), PATTERN_BYTES)?;
    if pattern.trim().is_empty() {
        return refuse("a pattern of the check is empty", "Fill it in or leave it out.");
    } else if pattern.contains(char::is_control) {
        let hint = "Write it on one line. In a text, `\\n` and `\\t` stand for those characters.";
        return refuse("a pattern has a line break or a control character", hint);
    } else if [SECRET_MARK, PRIVATE_MARK, BLOB_MARK].iter().any(|mark| pattern.contains(mark)) {
        let message =
            format!("a pattern seems to hold a secret, and would be stored as `{pattern}`");
        return refuse(message, "Describe the secret's form, or leave its value out.");
    }
    Ok(())
}

fn one_command(pattern: &str) -> Result<()> {
    match command::parse(pattern)[..] {
        [ref only] if !only.words[0].starts_with('-') => Ok(()),
        [] | [_] => refuse(format!("`{pattern}` runs no program"), "Start it with the program."),
        _ => refuse(
            format!("`{pattern}` is several commands"),
            "A check looks at one command. Name the one that must never run.",
        ),
    }
}

fn glob(pattern: &str) -> Result<()> {
    if pattern.starts_with('!') || pattern.split(['/', '\\']).any(|name| name == "..") {
        let message = format!("the path `{pattern}` starts with `!` or has `..`");
        return refuse(message, "Name the files themselves, from the project's root.");
    }
    let checked = fast_glob::validate(pattern.replace('\\', "/"));
    checked.or_else(|error| {
        refuse(format!("the path `{pattern}` is not valid: {error}"), "Correct it.")
    })
}

fn expression(pattern: &str) -> Result<()> {
    match text::compile(pattern) {
        Ok(compiled) if compiled.is_match("") => refuse(
            format!("the text `{pattern}` matches every edit"),
            "Have it match one character at least.",
        ),
        Ok(_) => Ok(()),
        Err(error) => {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            let hint =
                "It is a regular expression without look-around, in which `\\(` is a bracket.";
            refuse(format!("the text `{pattern}` is not valid: {cause}"), hint)
        }
    }
}
