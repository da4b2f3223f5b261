//! Implements `ctxmgr config`, which works on the file and needs no daemon.

use ctxmgr_core::settings::{self, Setting, Settings};
use ctxmgr_core::{Error, ErrorKind, Home, Result};
use serde_json::{Value, json};

use crate::output::{Report, layout};

/// The subcommands of `ctxmgr config`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Show every setting, its value and where that comes from
    List,
    /// Print one value
    Get { key: String },
    /// Change a setting, keeping the rest of the file as it is
    Set {
        key: String,
        /// A number, true or false, a text, a TOML list, or a list's only entry
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Return a setting to its default
    Unset { key: String },
    /// Report the faults in config.toml, by line and key
    Check,
    /// Print the path of config.toml
    Path,
}

/// Runs `ctxmgr config`.
pub fn run(command: Command, home: &Home) -> Result<Report> {
    match command {
        Command::List => list(home),
        Command::Get { key } => show(home, &key, |_, value| value.to_string()),
        Command::Set { key, value } => change(home, &key, Some(&value)),
        Command::Unset { key } => change(home, &key, None),
        Command::Check => check(home),
        Command::Path => {
            let path = path(home);
            Report::new(&json!({"path": path}), path.as_str())
        }
    }
}

fn path(home: &Home) -> String {
    home.config().display().to_string()
}

fn entry(current: &Settings, setting: &Setting) -> Value {
    let line = current.line(setting);
    json!({
        "key": setting.key,
        "value": current.value(setting),
        "default": setting.default_value(),
        "origin": if line.is_some() { "file" } else { "default" },
        "line": line,
        "description": setting.description,
    })
}

fn warnings(current: &Settings) -> impl Iterator<Item = String> {
    current.problems.iter().map(|problem| format!("warning: {}", problem.message))
}

fn list(home: &Home) -> Result<Report> {
    let current = settings::load(home);
    let rows = settings::ALL.iter().map(|setting| {
        let origin = current.line(setting).map(|line| format!("config.toml line {line}"));
        [
            setting.key.to_owned(),
            current.value(setting).to_string(),
            origin.unwrap_or_else(|| "default".to_owned()),
            setting.description.to_owned(),
        ]
    });
    let text = layout::table(["KEY", "VALUE", "ORIGIN", "MEANING"], rows, "");
    let entries: Vec<Value> = settings::ALL.iter().map(|each| entry(&current, each)).collect();
    let json = json!({"path": path(home), "settings": entries, "problems": current.problems});
    Ok(Report::new(&json, text)?.with_warnings(warnings(&current)))
}

fn show(home: &Home, key: &str, text: fn(&str, Value) -> String) -> Result<Report> {
    let setting = settings::find(key)?;
    let current = settings::load(home);
    let report = Report::new(&entry(&current, setting), text(setting.key, current.value(setting)))?;
    Ok(report.with_warnings(warnings(&current)))
}

fn change(home: &Home, key: &str, value: Option<&str>) -> Result<Report> {
    settings::set(home, key, value)?;
    show(home, key, |key, value| format!("{key} = {value}"))
}

fn check(home: &Home) -> Result<Report> {
    let (path, problems) = (path(home), settings::load(home).problems);
    let json = json!({"path": path, "problems": problems});
    if problems.is_empty() {
        let verdict = if home.config().exists() {
            "is valid"
        } else {
            "does not exist, so the defaults apply"
        };
        return Report::new(&json, format!("{path} {verdict}."));
    }
    let message = format!("{path} has {}", layout::count(problems.len(), "fault"));
    let hint = "Correct the lines named; `ctxmgr config list` shows the settings.";
    Ok(Report::new(&json, "")?
        .with_warnings(problems.into_iter().map(|problem| problem.message))
        .with_failure(Some(Error::new(ErrorKind::Config, message, hint))))
}
