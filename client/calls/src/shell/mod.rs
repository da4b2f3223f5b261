//! Splits a command line into simple commands. It follows quotes and operators, and runs nothing.

mod lexer;

use lexer::Written;

/// One command of a line: a program with its arguments.
#[derive(Debug, Default, PartialEq)]
pub struct SimpleCommand {
    /// The words, without assignments, redirections and wrappers such as `time`.
    pub words: Vec<String>,
    /// What joins it to the next command.
    pub then: Operator,
    /// The file that its output goes to.
    pub output_to: Option<String>,
}

/// The operator that joins a command to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Operator {
    /// `&&`, or the end of the line.
    #[default]
    And,
    Or,
    Pipe,
    /// `;` or a new line.
    Sequence,
    Background,
}

const SHELLS: &str = "sh bash zsh dash ksh fish pwsh powershell cmd";
/// These run the command after them, and end as it does.
const WRAPPERS: &str = "env time timeout gtimeout nice nohup sudo exec npx bunx pnpx uvx export \
    cross-env stdbuf xvfb-run xcrun caffeinate { } if then else do fi done";
/// These run the command after them too, but may do so often or end otherwise.
const LAUNCHERS: &str =
    "command builtin xargs doas setsid ionice corepack source . ! while until elif";
const MAX_NESTED_SHELLS: usize = 3;
/// Variables may add at most this much to a line. Nested shells would otherwise multiply it.
pub const EXPANDED_BYTES: usize = 16 << 10;

/// Returns the commands of a line, including those that it passes to a nested shell. Each has at
/// least one word.
pub fn split(line: &str) -> Vec<SimpleCommand> {
    split_nested(line, MAX_NESTED_SHELLS, &mut { EXPANDED_BYTES })
}

fn split_nested(line: &str, depth: usize, room: &mut usize) -> Vec<SimpleCommand> {
    flatten(lexer::run(line, room), depth, room)
}

fn flatten(written: Vec<Written>, depth: usize, room: &mut usize) -> Vec<SimpleCommand> {
    let mut commands: Vec<SimpleCommand> = Vec::new();
    for Written { words, then, output_to, substitutions, .. } in written {
        // A condition's failure is not the line's.
        let is_condition = words.first().is_some_and(|word| word == "if");
        let then = if is_condition && then == Operator::And { Operator::Sequence } else { then };
        match layers(&words, "").last().unwrap_or_default() {
            // An assignment ends as its substitution does.
            [] => commands.extend(flatten(substitutions, depth, room)),
            words => match script(words).filter(|_| depth > 0) {
                Some(script) => commands.extend(split_nested(script, depth - 1, room)),
                None => {
                    commands.push(SimpleCommand { words: words.to_vec(), ..Default::default() })
                }
            },
        }
        // What follows a bracket or a nested shell follows the last command in it.
        if let Some(last) = commands.last_mut().filter(|last| last.then == Operator::And) {
            last.then = then;
            last.output_to = last.output_to.take().or(output_to);
        }
    }
    if let Some(last) = commands.last_mut().filter(|last| last.then != Operator::Background) {
        last.then = Operator::And;
    }
    commands
}

/// A command that a line would run, as it was written.
#[derive(Debug)]
pub struct Invocation {
    words: Vec<String>,
    /// The text of its here-document or here-string.
    pub input: Option<String>,
    /// How many subshells it is in. A change of folder lasts as long as its subshell.
    pub level: usize,
}

impl Invocation {
    /// Returns its words, and then what is left of them behind each assignment and wrapper.
    pub fn layers(&self) -> impl Iterator<Item = &[String]> {
        layers(&self.words, LAUNCHERS).filter(|words| !words.is_empty())
    }
}

/// Returns everything that a line would run, in order. Unlike [`split`], it also looks into
/// substitutions, `eval`, `find -exec` and the scripts that a shell reads from its input.
pub fn invocations(line: &str) -> Vec<Invocation> {
    let (mut found, mut room) = (Vec::new(), EXPANDED_BYTES);
    collect(lexer::run(line, &mut room), (0, MAX_NESTED_SHELLS), &mut room, &mut found);
    found
}

fn collect(
    written: Vec<Written>,
    (outer, depth): (usize, usize),
    room: &mut usize,
    found: &mut Vec<Invocation>,
) {
    for Written { words, input, substitutions, level, .. } in written {
        let level = outer + level;
        collect(substitutions, (level + 1, depth), room, found);
        let inner = layers(&words, LAUNCHERS).last().unwrap_or_default();
        let (name, rest) = inner.split_first().map_or(("", inner), |it| (program(it.0), it.1));
        let nested = match name {
            "eval" | "watch" => Some(layers(inner, "eval watch").last().unwrap_or(rest).join(" ")),
            _ if listed(SHELLS, name) && rest.iter().all(|it| it.starts_with('-')) => input.clone(),
            _ => script(inner).map(Into::into),
        };
        let action = rest.iter().position(|word| name == "find" && word.starts_with("-exec"));
        let action =
            action.map(|at| Written { words: rest[at + 1..].into(), ..Written::default() });
        // Even one without words ends the subshell before it.
        found.push(Invocation { words, input, level });
        if depth > 0 {
            let nested = nested.map(|script| lexer::run(&script, room)).unwrap_or_default();
            collect(
                nested.into_iter().chain(action).collect(),
                (level + 1, depth - 1),
                room,
                found,
            );
        }
    }
}

/// Returns a program's name without its folder or Windows extension.
pub fn program(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    [".exe", ".cmd", ".bat"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}

/// Returns the script that a command passes to a shell in its arguments.
fn script(words: &[String]) -> Option<&str> {
    let (shell, rest) = words.split_first()?;
    let is_flag = |flag: &String| match program(shell) {
        "pwsh" | "powershell" => flag == "-c" || flag.eq_ignore_ascii_case("-command"),
        "cmd" => flag.eq_ignore_ascii_case("/c"),
        _ => flag.starts_with('-') && !flag.starts_with("--") && flag.contains('c'),
    };
    if !listed(SHELLS, program(shell)) {
        return None;
    }
    let after = &rest[rest.iter().position(is_flag)? + 1..];
    after.iter().map(String::as_str).find(|word| !word.starts_with('-'))
}

/// Returns whether a list of words, separated by white space, has this one.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    word.split_once('=').filter(|(name, _)| is_name(name))
}

/// Returns the words, and then what is left after each assignment, wrapper and option of a wrapper.
/// The words in `more` count as wrappers too.
fn layers<'a>(words: &'a [String], more: &'static str) -> impl Iterator<Item = &'a [String]> {
    const VALUED: &str = "--with --extra --group --python --package --from --env-file --signal \
        --user --chdir --directory --project -u -g -s -C -I";
    std::iter::successors(Some(words), move |left| {
        let (first, rest) = left.split_first()?;
        let (second, after_wrapper) = (rest.first().map(String::as_str), left.len() < words.len());
        let skipped = match (program(first), second) {
            _ if assignment(first).is_some() => 1,
            ("uv" | "poetry" | "pipenv" | "pipx" | "pdm" | "rye" | "coverage", Some("run"))
            | ("npm" | "pnpm" | "yarn" | "bundle", Some("exec" | "dlx")) => 2,
            (python, _) if python.starts_with("python") || python == "py" => {
                let mut options = rest.iter().take_while(|word| word.starts_with('-'));
                options.position(|option| option == "-m")? + 2
            }
            // It only looks the program up.
            ("command", Some("-v" | "-V")) => return None,
            ("sh" | "bash" | "zsh", Some(file)) if more == LAUNCHERS && !file.starts_with('-') => 1,
            (name, _) if listed(WRAPPERS, name) || listed(more, name) => 1,
            (_, Some(_)) if after_wrapper && listed(VALUED, first) => 2,
            _ if after_wrapper && first.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => 1,
            _ => return None,
        };
        Some(&left[skipped..])
    })
}
