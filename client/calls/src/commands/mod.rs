//! What kind of command ran, and whether it really passed.

mod coverage;
mod effects;
pub mod excerpt;
mod gap;
mod named;
mod outcome;
mod output;
pub mod published;
pub mod ran;
mod scope;
mod tasks;
#[cfg(test)]
mod tests;
mod tools;

use std::path::{Path, PathBuf};

use ctxmgr_core::api::EntryType;
use ctxmgr_core::event::{Event, ToolCall};
use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Home, hosts, text};

use super::shell::{self, Operator, SimpleCommand, listed, program};
pub use coverage::settles;
pub use effects::{commits, only_looks};
pub use output::{Pattern, exit_code, gist, plain_lines, was_cut_short};
use ran::{Check, Effect, Outcome, Purpose, Ran};
use tools::Found;

/// Later checks in a line are not judged, so that a huge script costs little.
const MAX_CHECKS: usize = 12;

/// A command line that an agent ran, with its result.
pub struct Run<'a> {
    pub command: &'a str,
    pub output: &'a str,
    pub exit: Exit,
    pub cwd: &'a Path,
    /// The top of the checkout. Folders are named relative to it.
    pub root: &'a Path,
}

/// How a command line ended, according to the host.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Code(i32),
    /// The host reports an error without a code, so the command may never have run.
    Error,
    /// The host's report cannot be relied on.
    Unknown,
}

impl Exit {
    /// Returns how the call of an event has ended.
    pub fn of(event: &Event, call: &ToolCall) -> Self {
        // The old scripts report no exit code, and some hosts not always.
        let is_reliable = !event.hook_source.is_empty()
            && (call.exit_code.is_some() || hosts::habits(&event.origin).reports_every_failure);
        match (call.failed, exit_code(call)) {
            (true, Some(code)) => Self::Code(code),
            (true, None) => Self::Error,
            (false, _) if is_reliable => Self::Code(0),
            (false, _) => Self::Unknown,
        }
    }

    fn is_failure(self) -> bool {
        !matches!(self, Self::Code(0) | Self::Unknown)
    }
}

/// The classification of a command line.
pub struct Classified {
    pub kind: EntryType,
    /// A text that identifies the command whatever its wrappers and reporting options. It is empty
    /// if the outcome is unknown.
    pub key: String,
    pub ran: Ran,
    /// Only a part of a check's output was shown.
    pub is_filtered: bool,
}

/// A check in its line.
struct Step {
    /// Its place among the line's commands.
    at: usize,
    found: Found,
    /// It ran on code that is not the checkout's own.
    is_elsewhere: bool,
    /// The reason is that the line has stashed or replaced that code.
    is_on_other_code: bool,
}

impl Step {
    /// Returns whether it rewrites files, and does not only check their format.
    fn formats(&self) -> bool {
        !self.found.can_fail && self.found.check.purpose == Purpose::Format
    }
}

/// Finds the checks in a command line, their outcomes, and the line's effects on the checkout.
pub fn judge(run: &Run) -> Classified {
    let commands = shell::split(run.command);
    let Walk { steps, folder, outside } = walk(run, &commands);
    let line = outcome::Line::new(run, &commands, &steps);
    let outcomes = line.outcomes();
    let with = |wanted: fn(Option<Outcome>) -> bool| -> Vec<&Step> {
        let all = steps.iter().zip(&outcomes);
        all.filter(|(step, it)| step.found.can_fail && wanted(**it)).map(|pair| pair.0).collect()
    };
    let failed = with(|outcome| outcome.is_some_and(|outcome| outcome != Outcome::Passed));
    let (passed, all) = (with(|outcome| outcome == Some(Outcome::Passed)), with(|_| true));
    let has_test = |steps: &[&Step]| {
        let mut checks = steps.iter().map(|step| &step.found.check);
        checks.any(|check| check.purpose >= Purpose::Test && !tasks::is_testing_build(check))
    };
    let whole_line = || {
        let words = commands.iter().filter(|it| !is_cd(it)).map(|it| it.words.join(" "));
        in_folder(&folder, &words.collect::<Vec<_>>().join("; "))
    };
    let has_failed = run.exit.is_failure();
    let (kind, key) = match () {
        () if has_test(&failed) => (EntryType::TestFail, key(&failed)),
        () if !failed.is_empty() => (EntryType::BuildFailure, key(&failed)),
        // A check that could not start shares its key with the run that later does.
        () if !all.is_empty() && line.could_not_start() && !line.has_other_steps() => {
            (EntryType::BashFailure, key(&all))
        }
        () if has_failed => (EntryType::BashFailure, whole_line()),
        () if has_test(&passed) => (EntryType::TestPass, key(&passed)),
        () if !passed.is_empty() => (EntryType::BuildSuccess, key(&passed)),
        () if all.is_empty() => (EntryType::BashSuccess, whole_line()),
        () => (EntryType::BashSuccess, String::new()),
    };
    let is_filtered = failed.iter().any(|step| line.is_filtered(step));
    let known = steps.iter().zip(&outcomes).filter(|(step, _)| !step.is_elsewhere);
    let checks = known.filter_map(|(step, outcome)| Some(line.recorded(step, (*outcome)?)));
    let effects = effects::of(run, &commands, &steps, &outside, has_failed && failed.is_empty());
    let ran = Ran { checks: checks.collect(), effects, ..Ran::default() };
    Classified { kind, key, ran, is_filtered }
}

/// One command of a line that has run.
pub struct Finished {
    pub command: SimpleCommand,
    pub has_passed: bool,
    pub edits_files: bool,
}

/// Returns the commands of a line, each with whether it is known to have passed on the checkout's
/// own code.
pub fn each_finished(run: &Run) -> Vec<Finished> {
    let commands = shell::split(run.command);
    let steps = walk(run, &commands).steps;
    let line = outcome::Line::new(run, &commands, &steps);
    let outcomes = line.outcomes();
    let judge = |at: usize| {
        let own = || steps.iter().zip(&outcomes).filter(move |(step, _)| step.at == at);
        let has_passed = |(step, outcome): (&Step, &Option<Outcome>)| match outcome {
            _ if step.is_on_other_code || commands[at].then == Operator::Or => false,
            None => line.ends_well(at) && !line.ran_nothing(step) && !line.could_not_start(),
            Some(outcome) => *outcome == Outcome::Passed,
        };
        let has_passed = own().all(has_passed) && (own().next().is_some() || line.ends_well(at));
        (has_passed, own().any(|(step, _)| step.formats()) || effects::edits_files(&commands[at]))
    };
    let judged: Vec<_> = (0..commands.len()).map(judge).collect();
    drop(line);
    let finished =
        |(command, (has_passed, edits_files))| Finished { command, has_passed, edits_files };
    commands.into_iter().zip(judged).map(finished).collect()
}

fn is_cd(command: &SimpleCommand) -> bool {
    listed("cd pushd Set-Location", program(&command.words[0]))
}

/// The result of following a command line through its changes of folder.
struct Walk {
    steps: Vec<Step>,
    /// The folder in which the line ends.
    folder: String,
    /// For each command, whether it runs outside the checkout.
    outside: Vec<bool>,
}

fn walk(run: &Run, commands: &[SimpleCommand]) -> Walk {
    let (mut folder, mut steps, mut outside) = (run.cwd.to_owned(), Vec::new(), Vec::new());
    let mut is_other_code = false;
    for (at, command) in commands.iter().enumerate() {
        outside.push(!folder.starts_with(run.root));
        if is_cd(command) {
            folder = entered(folder, command.words.get(1), run.root);
            continue;
        }
        match effects::of_git(&command.words) {
            Some(Effect::Stashed) => is_other_code = true,
            Some(Effect::Unstashed) => is_other_code = false,
            Some(Effect::Replaced) => is_other_code = !is_other_code,
            _ => {}
        }
        if steps.len() >= MAX_CHECKS {
            continue;
        }
        let folder = tasks::home(&command.words[0], &folder, run.root);
        let words = scope::relative_words(&command.words, folder, run.root);
        for found in tools::recognise(&words, &relative(folder, run.root)) {
            let Check { folder, scope, .. } = &found.check;
            let is_outside = scope::is_outside(folder)
                || (!scope.paths.is_empty() && scope.paths.iter().all(|it| scope::is_outside(it)));
            let is_elsewhere = is_other_code || is_outside;
            steps.push(Step { at, is_elsewhere, is_on_other_code: is_other_code, found });
        }
    }
    steps.truncate(MAX_CHECKS);
    Walk { steps, folder: relative(&folder, run.root), outside }
}

fn entered(folder: PathBuf, to: Option<&String>, root: &Path) -> PathBuf {
    let Some(to) = to else { return folder };
    // A host whose shell keeps its folder reports the one after the `cd`.
    if folder.ends_with(to) {
        return folder;
    }
    // Where a variable or a command leads is not known.
    if to == "-" || to.starts_with('$') {
        return root.to_owned();
    }
    real_path(&folder.join(Home::expand(to)))
}

fn relative(folder: &Path, root: &Path) -> String {
    folder.strip_prefix(root).unwrap_or(folder).to_string_lossy().replace('\\', "/")
}

fn in_folder(folder: &str, words: &str) -> String {
    let words = text::one_line(words, 300);
    if folder.is_empty() { words } else { format!("{folder}: {words}") }
}

fn key(steps: &[&Step]) -> String {
    let mut words: Vec<&str> = steps.iter().map(|step| step.found.words.as_str()).collect();
    words.dedup();
    in_folder(steps.first().map_or("", |step| &step.found.check.folder), &words.join(" && "))
}
