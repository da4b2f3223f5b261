//! Decides whether a command is the one that a rule names.
//!
//! The program must be the same. The rule's options may stand anywhere, and its other words must
//! come in their order, the first of them as the subcommand.

use std::path::{Path, PathBuf};

use super::path;
use crate::shell::{self, Invocation, listed};

/// The word after one of these is its value, and so neither a subcommand nor an option.
const VALUED: &str = "-C -c -m --message --title --body --grep --prefix --cwd --dir --directory \
    --filter --workspace --git-dir --work-tree --manifest-path --namespace --context";
/// After an unknown option, one of these is still taken as the subcommand and not as a value.
const SUBCOMMANDS: &str = "run run-script exec help test add remove install uninstall view info \
    search list ls config get describe log logs diff show status stash grep branch tag commit \
    checkout remote worktree";
/// These programs have no subcommand, so any of their operands may be the one that is named.
const WITHOUT_SUBCOMMANDS: &str = "make just task rake gradle gradlew mvn rm mv cp cat less head \
    tail touch chmod chown ln kill pkill killall pytest";
/// In these programs `-abc` is one option, and not three.
const WITHOUT_CLUSTERS: &str = "find go java javac terraform tofu gcc g++ clang ffmpeg openssl";
/// These run a command in an environment of their own.
const RUNNERS: &str = "uv uvx poetry pipenv pipx pdm rye bundle npx bunx pnpm pnpx yarn";
/// Each has a program, the subcommand if it matters, a spelling, and the word that it stands for.
const ALIASES: [[&str; 4]; 14] = [
    ["npm", "", "i", "install"],
    ["npm", "", "add", "install"],
    ["npm", "", "-g", "--global"],
    ["pnpm", "", "i", "install"],
    ["bun", "", "i", "install"],
    ["git", "push", "-f", "--force"],
    ["git", "clean", "-f", "--force"],
    ["git", "add", "-f", "--force"],
    ["git", "add", "-A", "--all"],
    ["git", "commit", "-a", "--all"],
    ["git", "commit", "-n", "--no-verify"],
    ["rm", "", "-r", "--recursive"],
    ["rm", "", "-R", "--recursive"],
    ["rm", "", "-f", "--force"],
];

/// Returns a program's name without its folder or version, so that `pip3` is `pip`.
fn program(word: &str) -> &str {
    let name = shell::program(word);
    let bare = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if listed("python pip", bare) { bare } else { name }
}

/// Returns the commands of a rule's pattern, each without its leading assignments.
pub fn parse(pattern: &str) -> Vec<Vec<String>> {
    let outermost = shell::invocations(pattern).into_iter().filter(|it| it.level == 0);
    let named = |it: Invocation| it.layers().find(|words| !words[0].contains('=')).map(Vec::from);
    outermost.filter_map(named).collect()
}

/// Returns the name that any line which runs the pattern has in it.
pub fn program_of(pattern: &str) -> Option<String> {
    Some(program(parse(pattern).first()?.first()?).to_owned())
}

/// Returns whether an invocation runs a rule's pattern. A runner that the rule's own words name, as
/// "Use uv run" does, is the way to follow the rule, so what it runs does not count.
pub fn runs(invocation: &Invocation, pattern: &str, rule_words: &str) -> bool {
    let is_remedy = |words: &[String]| match program(&words[0]) {
        "python" => rule_words.contains("python -m"),
        name => {
            listed(RUNNERS, name)
                && rule_words.split(|c: char| !c.is_alphanumeric()).any(|word| word == name)
        }
    };
    for words in invocation.layers() {
        let is_named = pattern.contains(program(&words[0]));
        if is_named && parse(pattern).iter().any(|wanted| matches(wanted, words)) {
            return true;
        } else if is_remedy(words) {
            return false;
        }
    }
    false
}

/// Returns whether a command has all that the wanted one does. Both have at least one word.
pub fn matches(wanted: &[String], given: &[String]) -> bool {
    let name = program(&wanted[0]);
    if name != program(&given[0]) {
        return false;
    }
    let (wanted, mut given) = (Arguments::of(name, &wanted[1..]), Arguments::of(name, &given[1..]));
    if name == "yarn" && given.operands.is_empty() && given.options.is_empty() {
        given.operands.push(Operand { word: "install", after: None, is_value: false });
    }
    // A word after an option may be its value, and then has no place among the others.
    let (ordered, loose): (Vec<_>, Vec<_>) =
        wanted.operands.iter().partition(|it| it.after.is_none());
    let is_given = |wanted: &&Operand| {
        let fits = |it: &Operand| !it.is_value || it.after == wanted.after;
        given.operands.iter().any(|it| it.word == wanted.word && fits(it))
    };
    let mut operands = given.operands.iter().filter(|it| !it.is_value);
    let is_next = |(place, wanted): (usize, &&Operand)| {
        let is_subcommand =
            place == 0 && !listed(WITHOUT_SUBCOMMANDS, name) && !wanted.word.contains(['/', '.']);
        let next =
            operands.find(|it| it.word == wanted.word || (is_subcommand && it.is_subcommand()));
        next.is_some_and(|it| it.word == wanted.word)
    };
    wanted.options.iter().all(|option| given.options.contains(option))
        && loose.iter().all(is_given)
        && ordered.iter().enumerate().all(is_next)
}

/// A command's arguments, with one spelling for each.
struct Arguments<'a> {
    options: Vec<String>,
    operands: Vec<Operand<'a>>,
}

struct Operand<'a> {
    word: &'a str,
    /// The option right before it.
    after: Option<&'a str>,
    /// It is known to be that option's value.
    is_value: bool,
}

impl Operand<'_> {
    /// Returns whether it would be the subcommand if it came first.
    fn is_subcommand(&self) -> bool {
        self.after.is_none_or(|it| it.starts_with("--no-")) || listed(SUBCOMMANDS, self.word)
    }
}

impl<'a> Arguments<'a> {
    fn of(name: &str, words: &'a [String]) -> Self {
        let (mut options, mut operands) = (Vec::<String>::new(), Vec::new());
        let (mut after, mut takes_value, mut has_ended) = (None, false, false);
        for word in words.iter().map(String::as_str) {
            let is_option = word.len() > 1 && word.starts_with(['-', '+']) && !has_ended;
            if takes_value || !is_option {
                let is_value = std::mem::take(&mut takes_value);
                operands.push(Operand { word: path::tidy(word), after: after.take(), is_value });
            } else if word == "--" {
                (after, has_ended) = (None, true);
            } else if let Some((option, value)) = word.split_once('=') {
                options.push(option.to_owned());
                operands.push(Operand {
                    word: path::tidy(value),
                    after: Some(option),
                    is_value: true,
                });
                after = None;
            } else {
                let is_cluster = word.len() <= 5
                    && word.starts_with('-')
                    && word[1..].bytes().all(|letter| letter.is_ascii_alphabetic())
                    && !listed(WITHOUT_CLUSTERS, name);
                match is_cluster {
                    true => options.extend(word[1..].chars().map(|letter| format!("-{letter}"))),
                    false => options.push(word.to_owned()),
                }
                takes_value = options.last().is_some_and(|last| listed(VALUED, last));
                after = Some(word).filter(|word| word.starts_with('-'));
            }
        }
        let first = operands.iter().position(|it| !it.is_value);
        for [_, subcommand, alias, meant] in ALIASES.into_iter().filter(|it| it[0] == name) {
            let first = first.map(|place| &mut operands[place].word);
            match first {
                Some(word) if *word == alias => *word = meant,
                _ if !subcommand.is_empty() && first.is_none_or(|word| *word != subcommand) => {}
                _ => options.iter_mut().filter(|it| *it == alias).for_each(|it| *it = meant.into()),
            }
        }
        Self { options, operands }
    }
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
