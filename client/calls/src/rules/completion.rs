//! Follows the rules whose command must pass before an agent finishes.

use std::path::{Path, PathBuf};

use ctxmgr_core::event::{Event, ToolCall};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::hosts::edits;
use ctxmgr_core::repository::real_path;

use super::{Rule, Rules, command, invocations, located, patched_by, path, start_folder};
use crate::commands::{self, Exit, Finished, Run};
use crate::shell::{self, listed};

/// A command's later operands are not looked up, so that a long list costs little.
const MAX_OPERANDS: usize = 20;
/// What a command does in these folders is no change to the code.
const GENERATED: &str = "node_modules target dist build coverage .venv __pycache__ .cache";

/// What a call has done towards a rule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// It changed a file, so all of the rule's commands are due.
    Changed,
    /// The rule's command at this place has passed.
    Passed(usize),
}

impl Rule {
    /// Returns the commands that must pass before a stop, without their wrappers.
    pub fn required(&self) -> Vec<Vec<String>> {
        let commands = shell::split(self.check.before_stop.as_deref().unwrap_or_default());
        commands.into_iter().map(|it| it.words).filter(|words| words[0] != "cd").collect()
    }

    /// Returns which of those a command is.
    fn place_of(&self, words: &[String], folder: &Path) -> Option<usize> {
        self.check.before_stop.as_ref().filter(|it| it.contains(command::program(&words[0])))?;
        self.required().iter().position(|wanted| command::matches(wanted, words, folder))
    }
}

impl Rules {
    /// Returns what a finished call of an event has done towards each such rule, in order.
    pub fn progress(&self, event: &Event, call: &ToolCall) -> Vec<(&Rule, Progress)> {
        let rules: Vec<&Rule> =
            self.rules.iter().filter(|it| it.check.before_stop.is_some()).collect();
        let cwd = Path::new(&event.cwd);
        let changed = |files: Vec<PathBuf>| {
            let watches =
                |rule: &&&Rule| files.iter().any(|it| self.projects.has_file(rule, it, cwd));
            rules.iter().filter(watches).map(|rule| (*rule, Progress::Changed)).collect::<Vec<_>>()
        };
        let line = match activity::action(call) {
            _ if rules.is_empty() => return Vec::new(),
            Some(Action::Shell(line)) => line,
            _ if call.failed => return Vec::new(),
            _ => {
                return changed(located(edits::of(call), cwd).into_iter().map(|it| it.0).collect());
            }
        };
        let start = start_folder(call, cwd);
        let patches = invocations(&line, &start).into_iter();
        let patched = patches.flat_map(|(folder, it)| located(patched_by(&it), &folder));
        let mut progress = changed(patched.map(|it| it.0).collect());

        let has_ended = !activity::is_unfinished(call) && !commands::was_cut_short(call);
        let exit = Exit::of(event, call);
        let run = Run { command: &line, output: &call.output, exit, cwd: &start, root: &start };
        let mut current = start.clone();
        for finished in commands::each_finished(&run) {
            let (command, has_passed) = (&finished.command, finished.has_passed && has_ended);
            let folder = command::folder_of(&command.words, &mut current);
            let written = written_by(&finished, &line, &folder);
            for rule in rules.iter().copied() {
                let is_here = || self.projects.has_command(rule, &folder, &folder);
                let is_watched = |file: &PathBuf| self.projects.has_file(rule, file, cwd);
                // What a rule's own formatter writes is no new change.
                let step = match (rule.place_of(&command.words, &folder), &written) {
                    (Some(place), _) => {
                        (has_passed && is_here()).then_some(Progress::Passed(place))
                    }
                    (None, Written::Files(files)) => {
                        files.iter().any(is_watched).then_some(Progress::Changed)
                    }
                    (None, Written::Unnamed) => is_here().then_some(Progress::Changed),
                };
                progress.extend(step.map(|step| (rule, step)));
            }
        }
        progress
    }
}

/// The files that a command has changed.
enum Written {
    Files(Vec<PathBuf>),
    /// It may have changed any file below its folder.
    Unnamed,
}

fn written_by(
    Finished { command, edits_files, .. }: &Finished,
    line: &str,
    folder: &Path,
) -> Written {
    let name = command::program(&command.words[0]);
    let operands =
        command.words[1..].iter().filter(|word| !word.starts_with('-') && !word.is_empty());
    let names: Vec<&String> = match &command.output_to {
        // A script that is written on the spot often only reads.
        _ if !edits_files || (name == "python" && !line.contains("write")) => Vec::new(),
        Some(file) if !file.starts_with("/dev/") => vec![file],
        _ if listed("rm mv cp tee", name) => operands.collect(),
        _ if listed("sed perl", name) && operands.clone().count() > 1 => operands.skip(1).collect(),
        _ if name == "apply_patch" => Vec::new(),
        _ => return Written::Unnamed,
    };
    let is_source = |name: &&String| !name.split('/').any(|folder| listed(GENERATED, folder));
    let sources = names.into_iter().filter(is_source).take(MAX_OPERANDS);
    Written::Files(sources.map(|name| real_path(&path::joined(folder, name))).collect())
}
