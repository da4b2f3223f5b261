//! What a command does to the checkout: nothing, a change, a commit or a move to other code.

use std::path::Path;

use super::ran::Effect;
use super::{Run, Step, scope};
use crate::shell::{self, SimpleCommand, listed, program};

const MAX_EFFECTS: usize = 8;
const FILES_CHANGED: &str = " changed, ";
const NOTHING_TO_STASH: &str = "No local changes to save";

/// Returns whether a command line only reads, which is neither progress nor a problem.
pub fn only_looks(command: &str) -> bool {
    shell::split(command).iter().all(is_read_only)
}

fn is_read_only(command: &SimpleCommand) -> bool {
    const PROGRAMS: &str = "ls cat head tail grep rg find fd wc pwd cd echo which tree stat file \
        sort test [ sleep true diff";
    let second = command.words.get(1).map_or("", String::as_str);
    let reads = match program(&command.words[0]) {
        "git" => listed("status diff log show blame grep ls-files rev-parse", second),
        "sed" => second == "-n",
        name => listed(PROGRAMS, name),
    };
    reads && !writes_file(command)
}

/// Returns whether a command rarely fails, and says so plainly when it does.
pub(super) fn is_safe(command: &SimpleCommand) -> bool {
    listed("cd pushd popd echo printf pwd true sleep set unset source . clear", &command.words[0])
}

/// Returns whether a command line runs `git commit`.
pub fn commits(command: &str) -> bool {
    shell::split(command).iter().any(|it| of_git(&it.words) == Some(Effect::Committed))
}

/// Returns the effects of a command line, in order. `is_broken` says that it failed at a step that
/// was no check, so any step may not have run.
pub(super) fn of(
    run: &Run,
    commands: &[SimpleCommand],
    steps: &[Step],
    outside: &[bool],
    is_broken: bool,
) -> Vec<Effect> {
    let has_failed = run.exit.is_failure();
    // Git reports a commit as `[main 1a2b3c4] Subject`, and counts the files that changed.
    let shows_commit = || run.output.contains(FILES_CHANGED) && run.output.contains("] ");
    let effect = |(at, command): (usize, &SimpleCommand)| {
        let formats = |step: &Step| step.at == at && step.formats();
        // A task such as `test:ci` only sounds like an install.
        let only_checks = steps.iter().any(|step| step.at == at && step.found.can_fail)
            && !command.words.iter().any(|word| word.ends_with("fix") || word == "--write");
        match of_git(&command.words) {
            _ if outside[at] || only_checks => None,
            Some(Effect::Committed) if has_failed && !shows_commit() => None,
            Some(Effect::Stashed | Effect::Replaced) if is_broken => Some(Effect::Changed),
            Some(Effect::Stashed) if run.output.contains(NOTHING_TO_STASH) => None,
            None if steps.iter().any(formats) || alters(command) => Some(Effect::Changed),
            effect => effect,
        }
    };
    let mut effects: Vec<Effect> = commands.iter().enumerate().filter_map(effect).collect();
    effects.dedup_by(|one, other| one == other && *one != Effect::Replaced);
    effects.split_off(effects.len().saturating_sub(MAX_EFFECTS))
}

/// Returns the lines of an output that [`of`] reads.
pub(super) fn lines_read(commands: &[SimpleCommand], output: &str) -> Vec<String> {
    let sign = |command: &SimpleCommand| match of_git(&command.words)? {
        Effect::Committed => Some(FILES_CHANGED),
        Effect::Stashed => Some(NOTHING_TO_STASH),
        _ => None,
    };
    let line_with = |sign| output.lines().find(|line| line.contains(sign));
    commands.iter().filter_map(sign).filter_map(line_with).map(|line| line.trim().into()).collect()
}

pub(super) fn of_git(words: &[String]) -> Option<Effect> {
    let mut words = words.iter().map(String::as_str);
    words.next().filter(|name| program(name) == "git")?;
    let verb = loop {
        match words.next()? {
            "-C" | "-c" => drop(words.next()),
            word if word.starts_with('-') => {}
            verb => break verb,
        }
    };
    let rest: Vec<&str> = words.collect();
    let has = |list: &str| rest.iter().any(|word| listed(list, word));
    let names_file =
        || rest.iter().any(|word| *word == "--" || Path::new(word).extension().is_some());
    Some(match (verb, rest.first().copied().unwrap_or_default()) {
        _ if has("--help --dry-run") => return None,
        ("commit", _) => Effect::Committed,
        ("stash", "pop" | "apply") => Effect::Unstashed,
        ("stash", "list" | "show" | "drop" | "clear") => return None,
        ("stash", _) => Effect::Stashed,
        ("checkout" | "switch", _) if has("-b -B -c -C --create") => return None,
        ("checkout" | "restore", _) if has(".") => Effect::Replaced,
        ("checkout", _) if names_file() => Effect::Changed,
        ("checkout" | "switch" | "bisect", _) => Effect::Replaced,
        ("reset", _) if has("--hard") => Effect::Replaced,
        _ if listed("restore revert pull merge rebase apply cherry-pick rm mv clean", verb) => {
            Effect::Changed
        }
        _ => return None,
    })
}

/// Returns whether a command other than git's alters files, packages or services.
fn alters(command: &SimpleCommand) -> bool {
    const VERBS: &str = "install i ci add remove uninstall update upgrade sync restore tidy get \
        generate migrate fix up restart";
    const KNOWN: &str = "git gh curl kubectl sed perl rm mv cp";
    let (name, rest) = (program(&command.words[0]), &command.words[1..]);
    let mut operands = rest.iter().filter(|word| !word.starts_with('-'));
    match name {
        _ if edits_files(command) => true,
        _ if is_read_only(command) || listed(KNOWN, name) => false,
        "ln" | "chmod" => operands.next_back().is_some_and(|it| !is_scratch(it)),
        _ => operands.take(2).any(|word| word.split(':').any(|part| listed(VERBS, part))),
    }
}

/// Returns whether a command changes the text of files that are not temporary.
pub(super) fn edits_files(command: &SimpleCommand) -> bool {
    let (name, rest) = (program(&command.words[0]), &command.words[1..]);
    match name {
        _ if writes_file(command) => true,
        _ if is_read_only(command) || listed("gh curl kubectl", name) => false,
        "git" => of_git(&command.words) == Some(Effect::Changed),
        "sed" | "perl" => rest.iter().any(|word| word.starts_with("-i") || word == "-pi"),
        "xargs" => rest.iter().any(|it| listed("sed perl", it)) && rest.iter().any(|it| it == "-i"),
        "rm" | "mv" | "cp" | "tee" => {
            rest.iter().rfind(|word| !word.starts_with('-')).is_some_and(|it| !is_scratch(it))
        }
        "patch" | "apply_patch" => true,
        // A script that is written on the spot is a common way to edit.
        _ if name.starts_with("python") && rest == ["-"] => true,
        _ => rest.iter().any(|word| word == "--fix" || word == "--write"),
    }
}

fn writes_file(command: &SimpleCommand) -> bool {
    command.output_to.as_ref().is_some_and(|file| !is_scratch(file))
}

fn is_scratch(path: &str) -> bool {
    let is_temporary =
        ["/tmp", "/private", "/var", "/dev", "$"].iter().any(|it| path.starts_with(it));
    (is_temporary || !path.starts_with('/') && scope::is_outside(path))
        || [".log", ".out"].iter().any(|end| path.ends_with(end))
}
