//! Decides whether a command is the one that a rule names.
//!
//! The program must be the same. The rule's options may stand anywhere, and its other words must
//! follow the program in their order.

use std::path::{Path, PathBuf};

use super::arguments::{Arguments, BUILT_IN, Operand, SCRIPT_RUNNERS};
use super::path;
use crate::shell::{self, Invocation, listed};

/// These programs and subcommands take a list, so the named operand may be anywhere in it.
const TAKE_LISTS: &str = "make just task rake gradle gradlew mvn rm mv cp cat less head tail touch \
    chmod chown ln kill pkill killall pytest install add remove uninstall push pull fetch checkout \
    restore reset delete merge rebase";
/// These keep a project's environment, and a rule for one of them wants everything run through it.
const ENVIRONMENTS: &str = "uv poetry pipenv pdm rye bundle";
const RUNNERS: &str = "npx bunx pnpx uvx pipx npm pnpm yarn python";
const NEGATIONS: &str = "never not don't dont no avoid stop instead than";

/// Returns a program's name without its folder or version, so that `pip3` is `pip`.
pub fn program(word: &str) -> &str {
    let name = shell::program(word).split('@').next().unwrap_or_default();
    let bare = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if listed("python pip", bare) { bare } else { name }
}

/// One command of a rule.
pub struct Pattern {
    /// The assignments that must stand before it.
    variables: Vec<String>,
    pub words: Vec<String>,
}

/// Returns the commands of a rule's pattern. It may end in ` *` or `:*`, as hosts' permissions do.
pub fn parse(pattern: &str) -> Vec<Pattern> {
    let outermost = shell::invocations(pattern.trim_end().trim_end_matches(":*")).into_iter();
    let read = |invocation: Invocation| {
        let written = invocation.layers().next()?;
        let (variables, words) = written.split_at(written.iter().position(|it| !it.contains('='))?);
        let words = match words {
            [rest @ .., star] if star == "*" && !rest.is_empty() && !takes_files(rest) => rest,
            _ => words,
        };
        Some(Pattern { variables: variables.into(), words: words.into() })
    };
    outermost.filter(|it| it.level == 0).filter_map(read).collect()
}

fn takes_files(words: &[String]) -> bool {
    listed("rm chmod chown", &words[0]) || words.ends_with(&["git".into(), "add".into()])
}

/// Returns the name that any line which runs the pattern has in it.
pub fn program_of(pattern: &str) -> Option<String> {
    Some(program(&parse(pattern).first()?.words[0]).to_owned())
}

/// Returns whether an invocation in a folder runs a rule's pattern.
pub fn runs(invocation: &Invocation, folder: &Path, pattern: &str, rule_words: &str) -> bool {
    let written = invocation.layers().next().unwrap_or_default();
    let by_runner = invocation.layers().last().and_then(|words| match words {
        [runner, name, ..] if listed(SCRIPT_RUNNERS, runner) && !listed(BUILT_IN, name) => {
            Some(&words[1..])
        }
        _ => None,
    });
    let layers: Vec<&[String]> = invocation.layers().chain(by_runner).collect();
    let is_named = |(place, words): (usize, &&[String])| {
        let is_it = |Pattern { variables, words: wanted }: Pattern| {
            matches(&wanted, words, folder)
                && variables.iter().all(|variable| written.contains(variable))
                && !layers[..place].iter().any(|outer| is_remedy(outer, &wanted, rule_words))
        };
        pattern.contains(program(&words[0])) && parse(pattern).into_iter().any(is_it)
    };
    layers.iter().enumerate().any(is_named)
}

/// Returns whether a wrapper is what the rule asks for, as `uv run` is in "Use uv run, not pytest".
fn is_remedy(wrapper: &[String], wanted: &[String], rule_words: &str) -> bool {
    let (name, lower) = (program(&wrapper[0]), rule_words.to_lowercase().replace('’', "'"));
    let phrase: Vec<&str> = match wrapper.get(1).map(String::as_str) {
        _ if listed(ENVIRONMENTS, name) && wanted.len() == 1 => vec![name],
        _ if !listed(ENVIRONMENTS, name) && !listed(RUNNERS, name) => return false,
        Some(verb @ ("run" | "exec" | "dlx" | "-m")) => vec![name, verb],
        Some(next) if listed(SCRIPT_RUNNERS, name) => vec![name, next],
        _ => vec![name],
    };
    lower.split([',', ';', ':', '.']).any(|clause| {
        let words: Vec<&str> = clause.split_whitespace().map(|it| it.trim_matches('`')).collect();
        let Some(at) = words.windows(phrase.len()).position(|it| it == phrase) else {
            return false;
        };
        let turn =
            words[..at].iter().rfind(|it| listed(NEGATIONS, it) || listed("without except", it));
        turn.is_none_or(|word| !listed(NEGATIONS, word))
    })
}

/// Returns whether a command in a folder has all that the wanted one does. Both have a word.
pub fn matches(wanted: &[String], given: &[String], folder: &Path) -> bool {
    let name = program(&wanted[0]);
    if name != program(&given[0]) {
        return false;
    }
    let relative = |word| {
        Path::strip_prefix(Path::new(word), folder).ok().and_then(Path::to_str).unwrap_or(word)
    };
    let mut given: Vec<&str> = given[1..].iter().map(|word| relative(word.as_str())).collect();
    given.extend((name == "yarn" && given.is_empty()).then_some("install"));
    let wanted: Vec<&str> = wanted[1..].iter().map(|word| relative(word.as_str())).collect();
    let (wanted, given) = (Arguments::of(name, &wanted), Arguments::of(name, &given));

    let is_same = |wanted: &Operand, it: &Operand| {
        it.word == wanted.word || it.word.strip_suffix("/*") == Some(wanted.word)
    };
    // A word after an option may be its value, and then has no place among the others.
    let (ordered, loose): (Vec<_>, Vec<_>) =
        wanted.operands.iter().partition(|it| it.after.is_none());
    let is_given = |wanted: &&Operand| {
        let fits = |it: &Operand| !(it.is_value || wanted.is_value) || it.after == wanted.after;
        given.operands.iter().any(|it| is_same(wanted, it) && fits(it))
    };
    let is_placed = |it: &&Operand| !it.is_value && !loose.iter().any(|loose| is_same(loose, it));
    let (mut operands, mut is_list) =
        (given.operands.iter().filter(is_placed), listed(TAKE_LISTS, name));
    let is_next = |wanted: &&Operand| {
        is_list |= wanted.word.contains(['/', '.']);
        let next = operands.find(|it| is_same(wanted, it) || (!is_list && it.stands_alone()));
        is_list |= listed(TAKE_LISTS, wanted.word);
        next.is_some_and(|it| is_same(wanted, it))
    };
    wanted.options.iter().all(|option| given.options.contains(option))
        && !given.is_inert(&wanted)
        && loose.iter().all(is_given)
        && ordered.iter().all(is_next)
}

/// Returns the folder in which a command works, and follows it if it changes the shell's own.
pub fn folder_of(words: &[String], current: &mut PathBuf) -> PathBuf {
    // Where a variable or a command leads is not known.
    let entered = |from: &Path, to: &str| match to == "-" || to.contains(['$', '`']) {
        true => from.to_owned(),
        false => path::joined(from, to),
    };
    match words {
        [name, .., to] if listed("cd pushd Set-Location", name) => *current = entered(current, to),
        [_, option, to, ..] if listed("-C --prefix --cwd --dir", option) => {
            return entered(current, to);
        }
        _ => {}
    }
    current.clone()
}
