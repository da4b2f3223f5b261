//! Applies rules to tool calls.
//!
//! The daemon writes the rules to a file, and the shim applies them itself. So they hold while the
//! daemon is down, and no answer has to be waited for.

mod arguments;
mod command;
mod completion;
mod path;
mod places;
#[cfg(test)]
mod tests;
mod text;
mod validate;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ctxmgr_core::api::Check;
use ctxmgr_core::container::View;
use ctxmgr_core::event::ToolCall;
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::hosts::edits::{self, Edit};
use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Error, Home, Result};
use serde::{Deserialize, Serialize};

use crate::shell::{self, Invocation};
pub use completion::Progress;
pub use places::Projects;
pub use validate::validate;

/// A rule in the form in which it is applied.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rule {
    pub id: String,
    /// It is `None` for a rule of every project.
    pub project: Option<String>,
    pub words: String,
    pub check: Check,
    pub blocks: bool,
    /// A command or text that breaks it has one of these, if there are any. Most rules are passed
    /// over on that alone, without parsing their patterns.
    needles: Vec<String>,
    #[serde(skip)]
    expression: text::Expression,
}

impl Rule {
    /// Prepares a rule of every project that reminds. Fails if the check is not valid.
    pub fn new(id: String, words: String, check: Check) -> Result<Self> {
        validate(&check)?;
        let needles = match &check.text {
            Some(expression) => text::needles(expression),
            None => check.command.iter().filter_map(|it| command::program_of(it)).collect(),
        };
        Ok(Self { id, words, check, needles, ..Self::default() })
    }

    /// Returns the rule for one project or all, and set to block or not.
    pub fn held(self, project: Option<String>, blocks: bool) -> Self {
        Self { project, blocks, ..self }
    }

    fn may_be_in(&self, text: &str) -> bool {
        self.needles.is_empty() || self.needles.iter().any(|needle| text.contains(needle))
    }
}

/// The rules of all projects.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    pub rules: Vec<Rule>,
    pub projects: Projects,
}

/// When a call is judged.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// The files are still as they were, so what a call adds to them can be worked out.
    Before,
    After,
}

impl Rules {
    /// Returns the path of their file, which exists only while there is a rule.
    pub fn path(home: &Home) -> PathBuf {
        home.project_caches().join("rules.json")
    }

    /// Reads their file. Fails if it cannot be read or is damaged.
    pub fn load(home: &Home) -> Result<Self> {
        let path = Self::path(home);
        let read = std::fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        match read {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(Self::default())
            }
            Err(error) => Err(Error::io("read the rules in", &path, &error)),
            Ok::<Self, _>(mut rules) => {
                rules.projects.view = View::own(home);
                Ok(rules)
            }
        }
    }

    /// Returns the rules that a call in the folder `cwd` breaks.
    pub fn broken_by(&self, call: &ToolCall, cwd: &Path, timing: Timing) -> Vec<&Rule> {
        let mut broken = Vec::new();
        let mut edits = located(edits::of(call), cwd);
        if let Some(Action::Shell(line)) = activity::action(call) {
            let run = invocations(&line, &start_folder(call, cwd));
            for rule in self.rules.iter().filter(|rule| rule.may_be_in(&line)) {
                let breaks = |(folder, invocation): &(PathBuf, Invocation)| {
                    rule.check
                        .command
                        .iter()
                        .any(|it| command::runs(invocation, folder, it, &rule.words))
                        && self.projects.has_command(rule, folder, cwd)
                };
                broken.extend(run.iter().any(breaks).then_some(rule));
            }
            edits.extend(run.iter().flat_map(|(folder, it)| located(patched_by(it), folder)));
        }
        let edits: Vec<_> =
            edits.iter().map(|(file, edit)| text::Change::new(file, edit, timing)).collect();
        let watches_edits =
            |rule: &&Rule| rule.check.command.is_empty() && rule.check.before_stop.is_none();
        for rule in self.rules.iter().filter(watches_edits) {
            let breaks = |change: &text::Change| {
                (rule.check.text.is_none() || change.may_add(rule))
                    && self.projects.has_file(rule, change.file, cwd)
                    && (rule.check.text.is_none() || change.adds(rule))
            };
            broken.extend(edits.iter().any(breaks).then_some(rule));
        }
        broken
    }
}

fn start_folder(call: &ToolCall, cwd: &Path) -> PathBuf {
    cwd.join(activity::working_folder(call).unwrap_or_default())
}

fn located(edits: Vec<Edit>, folder: &Path) -> Vec<(PathBuf, Edit)> {
    edits.into_iter().map(|edit| (real_path(&path::joined(folder, &edit.path)), edit)).collect()
}

/// Returns what a line runs, each with the folder that it runs in.
fn invocations(line: &str, start: &Path) -> Vec<(PathBuf, Invocation)> {
    // The folder of the shell, and of each subshell that is open.
    let mut folders = vec![start.to_owned()];
    let place = |invocation: Invocation| {
        let level = invocation.level;
        folders.resize(level + 1, folders[level.min(folders.len() - 1)].clone());
        let words = invocation.layers().last().unwrap_or_default();
        let folder = command::folder_of(words, &mut folders[level]);
        (folder, invocation)
    };
    shell::invocations(line).into_iter().map(place).collect()
}

/// Returns the edits of a patch that Codex applies through its shell.
fn patched_by(invocation: &Invocation) -> Vec<Edit> {
    match invocation.layers().last() {
        Some([name, rest @ ..]) if name == "apply_patch" => {
            rest.iter().chain(&invocation.input).flat_map(|patch| edits::of_patch(patch)).collect()
        }
        _ => Vec::new(),
    }
}
