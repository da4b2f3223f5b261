//! Sorts a command's arguments into options and operands, with one spelling for each.

use super::path;
use crate::shell::listed;

/// The word after one of these is its value, and so neither a subcommand nor an option.
const VALUED: &str = "-C -c -m --message --title --body --grep --prefix --cwd --dir --directory \
    --filter --workspace --git-dir --work-tree --manifest-path --namespace --context";
/// After an unknown option, one of these is still taken as the subcommand and not as a value.
const SUBCOMMANDS: &str = "run run-script exec help test add remove install uninstall view info \
    search list ls config get describe log logs diff show status stash grep branch tag commit \
    checkout remote worktree";
/// In these programs `-abc` is one option, and not three.
const WITHOUT_CLUSTERS: &str = "find go java javac terraform tofu gcc g++ clang ffmpeg openssl";
/// These run a package's script or program when it is given in place of a subcommand.
pub const SCRIPT_RUNNERS: &str = "pnpm yarn bun";
/// These are their own subcommands.
pub const BUILT_IN: &str = "install i add remove rm run exec dlx publish update ln ls npm";
/// With one of these options, a command only says what it would do, or takes something back.
const INERT: &str = "--help --dry-run --just-print --collect-only --no-run --abort";
/// Each has programs, the subcommand if it matters, a spelling, and the word that it stands for.
const ALIASES: [[&str; 4]; 20] = [
    ["npm pnpm bun", "", "i", "install"],
    ["npm", "", "add", "install"],
    ["npm pnpm", "", "t", "test"],
    ["npm", "", "run-script", "run"],
    ["npm pnpm", "", "-g", "--global"],
    ["git", "push", "-f", "--force"],
    ["git", "push", "-n", "--dry-run"],
    ["git", "clean", "-f", "--force"],
    ["git", "clean", "-n", "--dry-run"],
    ["git", "add", "-f", "--force"],
    ["git", "add", "-A", "--all"],
    ["git", "commit", "-a", "--all"],
    ["git", "commit", "-n", "--no-verify"],
    ["rm", "", "-r", "--recursive"],
    ["rm", "", "-R", "--recursive"],
    ["rm", "", "-f", "--force"],
    ["sed", "", "-i", "--in-place"],
    ["make just", "", "-n", "--dry-run"],
    ["kubectl helm", "", "-n", "--namespace"],
    ["pytest", "", "--co", "--collect-only"],
];

/// A command's arguments.
#[derive(Default)]
pub struct Arguments<'a> {
    pub options: Vec<String>,
    pub operands: Vec<Operand<'a>>,
}

/// An argument that is no option.
#[derive(Default)]
pub struct Operand<'a> {
    pub word: &'a str,
    /// The option right before it.
    pub after: Option<String>,
    /// It is known to be that option's value.
    pub is_value: bool,
}

impl Operand<'_> {
    /// Returns whether it stands by itself, and is not the value of an option that we do not know.
    pub fn stands_alone(&self) -> bool {
        let has_no_value = |option: &String| option.starts_with("--no-");
        !self.is_value
            && (self.after.as_ref().is_none_or(has_no_value) || listed(SUBCOMMANDS, self.word))
    }
}

impl<'a> Arguments<'a> {
    /// Reads the arguments of a program.
    pub fn of(program: &str, words: &[&'a str]) -> Self {
        let mut arguments = Self::sorted(program, words);
        arguments.resolve_aliases(program);
        let subcommand = arguments.operands.iter().position(|it| it.after.is_none());
        let Some(place) = subcommand else { return arguments };
        match (program, arguments.operands[place].word) {
            ("npm", "test" | "start") => arguments.name_script(place),
            (_, word) if listed(SCRIPT_RUNNERS, program) && !listed(BUILT_IN, word) => {
                arguments.name_script(place);
            }
            ("git", "push") => arguments.resolve_references(),
            _ => {}
        }
        arguments
    }

    fn sorted(program: &str, words: &[&'a str]) -> Self {
        let (mut options, mut operands) = (Vec::<String>::new(), Vec::new());
        let (mut after, mut takes_value, mut has_ended) = (None, false, false);
        for &word in words {
            let is_toolchain = program == "cargo" && word.starts_with('+');
            let is_option = word.len() > 1 && (word.starts_with('-') || is_toolchain) && !has_ended;
            if takes_value || !is_option {
                let is_value = std::mem::take(&mut takes_value);
                operands.push(Operand { word: path::tidy(word), after: after.take(), is_value });
            } else if let Some((option, value)) = word.split_once('=') {
                options.push(option.to_owned());
                operands.push(Operand {
                    word: path::tidy(value),
                    after: Some(option.into()),
                    is_value: true,
                });
                after = None;
            } else {
                options.extend(letters(program, word));
                has_ended = word == "--";
                after = options.last().filter(|_| !has_ended && !is_toolchain).cloned();
                takes_value = after.as_ref().is_some_and(|option| listed(VALUED, option));
            }
        }
        Self { options, operands }
    }

    fn resolve_aliases(&mut self, program: &str) {
        for [_, subcommand, alias, meant] in ALIASES.into_iter().filter(|it| listed(it[0], program))
        {
            let mut leading = self.operands.iter_mut();
            match leading.find(|it| it.stands_alone() || it.word == alias || it.word == subcommand)
            {
                Some(first) if first.word == alias => first.word = meant,
                first
                    if !subcommand.is_empty()
                        && first.as_ref().is_none_or(|it| it.word != subcommand) => {}
                _ => {
                    let before_operands =
                        self.operands.iter_mut().filter_map(|it| it.after.as_mut());
                    let spelled =
                        self.options.iter_mut().chain(before_operands).filter(|it| *it == alias);
                    spelled.for_each(|option| meant.clone_into(option));
                }
            }
        }
        for operand in &mut self.operands {
            operand.is_value |= operand.after.as_ref().is_some_and(|option| listed(VALUED, option));
        }
    }

    /// Makes `pnpm dev` the same as `pnpm run dev`.
    fn name_script(&mut self, place: usize) {
        if self.operands[..place].iter().all(|it| !it.stands_alone()) {
            self.operands.insert(place, Operand { word: "run", ..Operand::default() });
        }
    }

    /// Reads `+HEAD:main` as a forced push to `main`.
    fn resolve_references(&mut self) {
        for operand in self.operands.iter_mut().filter(|it| !it.is_value) {
            self.options.extend(operand.word.starts_with('+').then(|| "--force".to_owned()));
            let target = operand.word.rsplit([':', '+']).next().unwrap_or_default();
            operand.word = target.trim_start_matches("refs/heads/");
        }
    }

    /// Returns whether the command does none of its usual work, in a way that `wanted` does not name.
    pub fn is_inert(&self, wanted: &Self) -> bool {
        let is_off = |option: &String| {
            self.operands
                .iter()
                .any(|it| it.after.as_ref() == Some(option) && listed("none false", it.word))
        };
        let is_new = |option: &&String| !wanted.options.contains(option) && !is_off(option);
        let only_asks = self.operands.is_empty() && self.options == ["--version"];
        let only_looks = |it: &Self| {
            it.operands
                .windows(2)
                .any(|pair| pair[0].word == "stash" && listed("list show", pair[1].word))
        };
        self.options.iter().filter(is_new).any(|option| only_asks || listed(INERT, option))
            || (only_looks(self) && !only_looks(wanted))
    }
}

/// Returns the options in a word, of which `-rf` has two.
fn letters(program: &str, word: &str) -> Vec<String> {
    // In these, the rest of the word is the option's value.
    let is_joined = |start: &&str| word.starts_with(*start);
    let joined = match program {
        "sed" | "perl" => Some("-i").filter(is_joined),
        "git" => Some("-uno").filter(is_joined),
        _ => None,
    };
    let is_cluster = word.len() <= 5
        && word.starts_with('-')
        && word[1..].bytes().all(|letter| letter.is_ascii_alphabetic())
        && !listed(WITHOUT_CLUSTERS, program);
    match joined {
        None if is_cluster => word[1..].chars().map(|letter| format!("-{letter}")).collect(),
        joined => vec![joined.unwrap_or(word).to_owned()],
    }
}
