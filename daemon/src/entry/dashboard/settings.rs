//! The page that edits `config.toml`.

use askama::Template;
use ctxmgr_core::Error;
use ctxmgr_core::api::{GetLearning, Learning};
use ctxmgr_core::settings::{self, Setting, Shape};
use serde_json::Value;

use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;

#[derive(Template)]
#[template(path = "dashboard/settings.html")]
struct Page<'a> {
    shell: Shell<'a>,
    groups: Vec<(String, Vec<Row>)>,
    problems: Vec<Error>,
    path: String,
    learning: Learning,
}

struct Row {
    setting: &'static Setting,
    value: String,
    is_set: bool,
}

/// Returns whether a setting chooses a program to run, a secret to read or where that is sent. A
/// browser's sign-in is too weak a proof for those.
fn needs_terminal(setting: &Setting) -> bool {
    use settings::{LEARNING_BACKEND, LEARNING_KEY_FILE, LEARNING_KEY_VARIABLE, LEARNING_URL};
    [LEARNING_BACKEND, LEARNING_URL, LEARNING_KEY_FILE, LEARNING_KEY_VARIABLE]
        .iter()
        .any(|guarded| guarded.key == setting.key)
}

/// Returns a value as it is typed, where a list has one entry on each line.
fn typed(value: &Value) -> String {
    match value {
        Value::Array(entries) => entries.iter().map(typed).collect::<Vec<_>>().join("\n"),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn group(setting: &Setting) -> String {
    match setting.key.split_once('.').map_or(setting.key, |(section, _)| section) {
        "intelligence" | "maxKnowledgeCardsInContext" => "Budgets".to_owned(),
        "redaction" | "capture" => "Privacy".to_owned(),
        "auto_learn" => "Learning".to_owned(),
        section => section.in_words(),
    }
}

/// Shows all settings in groups, with the problems of the file.
pub async fn page(request: PageRequest) -> Outcome {
    let current = request.app.services.settings();
    let mut groups: Vec<(String, Vec<Row>)> = Vec::new();
    for setting in settings::ALL {
        let is_set = current.line(setting).is_some();
        let row = Row { setting, value: typed(&current.value(setting)), is_set };
        match groups.iter_mut().find(|(name, _)| *name == group(setting)) {
            Some((_, rows)) => rows.push(row),
            None => groups.push((group(setting), vec![row])),
        }
    }
    let path = request.app.services.home.config().display().to_string();
    let shell = request.shell("/settings").await?;
    let learning = request.run(&GetLearning {}).await?;
    render(Page { shell, groups, problems: current.problems.clone(), path, learning })
}

/// Returns the change that a field asks for, in which `None` is the default. Fails if the setting is
/// unknown or needs a terminal.
fn change(
    request: &PageRequest,
    key: &str,
    given: &str,
) -> Outcome<(&'static str, Option<String>)> {
    let setting = settings::find(key).map_err(|error| request.fail(error))?;
    if needs_terminal(setting) {
        let message = format!("a page cannot change `{}`", setting.key);
        let hint = format!("Run `ctxmgr config set {} VALUE`.", setting.key);
        return Err(request.refuse(&message, &hint));
    }
    let value = match setting.shape {
        // A JSON list of strings is a TOML one too.
        Shape::Patterns | Shape::Globs | Shape::Names => {
            Value::from_iter(given.lines().map(str::trim).filter(|line| !line.is_empty()))
                .to_string()
        }
        _ => given.to_owned(),
    };
    Ok((setting.key, Some(value).filter(|_| !given.trim().is_empty())))
}

/// Resets one setting, or else saves all that were changed. If one is invalid, none is saved.
pub async fn save(request: PageRequest) -> Outcome {
    let reset = request.filled("reset");
    let changes: Vec<_> = match &reset {
        Some(key) => vec![change(&request, key, "")?],
        None => {
            let mut shown = request.all("was");
            let fields = request.all("key").zip(request.all("value"));
            let changed = fields.filter(|(_, value)| shown.next() != Some(*value));
            changed.map(|(key, value)| change(&request, key, value)).collect::<Outcome<_>>()?
        }
    };
    if changes.is_empty() {
        return Ok(request.done("Nothing was changed."));
    }
    settings::set_all(&request.app.services.home, &changes)
        .map_err(|error| request.fail(Error::invalid(error.message, error.hint)))?;
    let saved = format!("Saved {}.", changes.len().counted("setting", "settings"));
    Ok(request.done(if reset.is_some() { "Back to its default." } else { &saved }))
}
