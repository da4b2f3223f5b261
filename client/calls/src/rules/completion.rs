//! Follows the rules whose command must pass before an agent finishes.

use std::path::{Path, PathBuf};

use ctxmgr_core::event::{Event, ToolCall};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::hosts::edits;
use ctxmgr_core::repository::real_path;

use super::{Rule, Rules, command, invocations, located, patched_by, path, start_folder};
use crate::commands::{self, Exit, Finished, Run};
use crate::shell;

/// A command's later operands are not looked up, so that a long list costs little.
const MAX_OPERANDS: usize = 20;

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
            let Finished { command, has_passed, edits_files } = &finished;
            let folder = command::folder_of(&command.words, &mut current);
            if *edits_files {
                progress.extend(changed(files_of(&finished, &folder)));
            }
            for rule in rules.iter().filter(|_| *has_passed && has_ended) {
                let name = shell::program(&command.words[0]).trim_end_matches(char::is_numeric);
                if !rule.check.before_stop.as_ref().is_some_and(|it| it.contains(name)) {
                    continue;
                }
                let required = rule.required();
                let ran = required.iter().position(|it| command::matches(it, &command.words));
                let ran = ran.filter(|_| self.projects.has_command(rule, &folder, cwd));
                progress.extend(ran.map(|place| (*rule, Progress::Passed(place))));
            }
        }
        progress
    }
}

/// Returns the files that a command may have changed. Its own name stands for any file in its folder
/// if it names none.
fn files_of(Finished { command, .. }: &Finished, folder: &Path) -> Vec<PathBuf> {
    let operands = command.words[1..].iter().filter(|word| !word.starts_with('-'));
    let mut names: Vec<&String> = match &command.output_to {
        Some(file) if file != "/dev/null" => vec![file],
        _ => operands.take(MAX_OPERANDS).collect(),
    };
    names.extend(names.is_empty().then_some(&command.words[0]));
    names.into_iter().map(|name| real_path(&path::joined(folder, name))).collect()
}
