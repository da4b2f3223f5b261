//! Decides which changes can have removed an error's cause, and describes each in a line.

use std::path::Path;

use ctxmgr_core::event::ToolCall;
use ctxmgr_core::text::one_line;

use crate::analysis::errors::cause::{Cause, CauseKind};
use crate::analysis::shell::{self, SimpleCommand, listed, program};
use crate::store::timeline::Entry;

const EXCERPT_CHARS: usize = 100;

/// How a change bears on a cause.
#[derive(Clone, Copy, PartialEq)]
pub enum Bearing {
    /// It is of the right kind, and has a name from the error.
    Named,
    /// It is a command of the right kind.
    Remedy,
    /// It is an edit of the project's configuration.
    Configuration,
}

/// Returns how a timeline entry bears on a cause, if it does. `told` is the change as [`describe`]
/// gives it.
pub fn bearing(cause: &Cause, entry: &Entry, told: &str) -> Option<Bearing> {
    if !entry.kind.is_file_change() {
        return command_bearing(cause, &entry.summary).filter(|_| entry.kind.is_pass());
    }
    let configures = entry.files.iter().any(|file| is_configuration(file));
    // Code that stops needing a missing package is no help the next time that it is missing.
    let may_be_code = matches!(cause.lack, CauseKind::Setting | CauseKind::Service);
    match cause.is_named_in(told.split_once(' ').map_or(told, |(_verb, rest)| rest)) {
        true if configures || may_be_code => Some(Bearing::Named),
        _ => configures.then_some(Bearing::Configuration),
    }
}

/// Returns how a command line bears on a cause, if it does.
pub fn command_bearing(cause: &Cause, line: &str) -> Option<Bearing> {
    let commands = shell::split(line);
    let is_named = |command: &SimpleCommand| {
        let words = command.words.iter().chain(&command.output_to);
        cause.is_named_in(&words.skip(1).cloned().collect::<Vec<_>>().join(" "))
    };
    let mut assigned = line.split_whitespace().filter_map(|word| Some(word.split_once('=')?.0));
    let sets_it = assigned.any(|name| {
        let is_variable = name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        let finds_things = name.ends_with("PATH") || listed("NODE_OPTIONS JAVA_HOME", name);
        is_variable && (cause.is_named_in(name) || finds_things)
    });
    let handles_files = |command: &SimpleCommand| {
        listed("rm mv cp ln mkdir touch", program(&command.words[0]))
            || command.output_to.as_deref().is_some_and(is_configuration)
    };
    let remedies = |command: &SimpleCommand| is_remedy(cause.lack, &command.words);
    if sets_it || commands.iter().any(|it| (remedies(it) || handles_files(it)) && is_named(it)) {
        return Some(Bearing::Named);
    }
    commands.iter().any(remedies).then_some(Bearing::Remedy)
}

/// Returns whether a command is of the kind that supplies what is lacking.
fn is_remedy(lack: CauseKind, words: &[String]) -> bool {
    let (programs, verbs) = match lack {
        CauseKind::Package => (
            "source . corepack",
            "install i ci add update upgrade sync restore tidy get download rebuild use deps.get",
        ),
        CauseKind::Refresh => (
            "createdb",
            "install update lock sync tidy get download vendor generate migrate upgrade \
             push create",
        ),
        CauseKind::Setting => ("source . ulimit", "config configure trust allow login"),
        CauseKind::Service => {
            ("kill pkill killall fuser ulimit", "up down start stop restart kill prune clean")
        }
        CauseKind::Permission => ("chmod chown ssh-add", "login"),
    };
    let Some((name, rest)) = words.split_first() else { return false };
    let mut operands = rest.iter().filter(|word| !word.starts_with('-')).take(3);
    match program(name) {
        "git" => operands.next().is_some_and(|verb| listed("config submodule", verb)),
        name if listed("echo grep rg cat ls find which man curl kubectl gh", name) => false,
        name => {
            listed(programs, name)
                || operands.any(|word| word.split(':').any(|part| listed(verbs, part)))
        }
    }
}

fn is_configuration(file: &str) -> bool {
    const EXTENSIONS: &str = "json jsonc toml yaml yml ini cfg conf env properties xml gradle kts \
        mod lock csproj props cmake nix gemspec";
    const NAMES: &str = "Makefile Dockerfile Gemfile Pipfile Podfile justfile CMakeLists.txt \
        Package.swift mix.exs build.rs setup.py conftest.py settings.py";
    let name = program(file);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    !Path::new(file).is_absolute()
        && (listed(EXTENSIONS, extension)
            || listed(NAMES, name)
            || name.starts_with('.')
            || name.starts_with("requirements")
            || name.contains(".config."))
}

/// Describes a command or an edit in one line. It quotes the stored call, which is redacted
/// already.
pub fn describe(entry: &Entry, call: &ToolCall) -> String {
    if entry.files.is_empty() {
        return format!("Ran `{}`", one_line(&entry.summary, 160));
    }
    let summary = one_line(&entry.summary, 160);
    let input = ["edits", "replacements"].iter().find_map(|list| call.input.get(list)?.get(0));
    let input = input.unwrap_or(&call.input);
    let text = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
    let (old, new) = match text(&["input", "patch", "command"]).or(input.as_str()) {
        Some(patch) => {
            let marked = |mark| patch.lines().filter_map(|l| l.strip_prefix(mark)).collect();
            (marked('-'), marked('+'))
        }
        None => {
            let old = text(&["old_string", "old_str", "oldString"]).unwrap_or_default();
            let new = text(&["new_string", "new_str", "newString", "content", "file_text"])
                .unwrap_or_default();
            (lines_only_in(old, new), lines_only_in(new, old))
        }
    };
    let short = |lines: Vec<&str>| one_line(&lines.join(" "), EXCERPT_CHARS);
    match (short(old).as_str(), short(new).as_str()) {
        ("", "") => summary,
        ("", new) => format!("{summary}: added `{new}`"),
        (old, "") => format!("{summary}: removed `{old}`"),
        (old, new) => format!("{summary}: `{old}` became `{new}`"),
    }
}

fn lines_only_in<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    text.lines().filter(|line| !other.lines().any(|kept| kept == *line)).take(8).collect()
}
