//! Splits a command line into simple commands. It follows quotes and operators, and runs nothing.

use std::collections::HashMap;

#[derive(Debug, Default, PartialEq)]
pub struct Simple {
    /// Without assignments, redirections and wrappers such as `time`.
    pub words: Vec<String>,
    /// The line's exit code is not this command's if it fails: a pipe, `;` or `||` follows.
    pub masked: bool,
}

const MOST_NESTED_SHELLS: usize = 3;
/// What variables may add to a line. Nested shells would multiply it.
pub const EXPANDED_BYTES: usize = 16 << 10;

pub fn split(line: &str) -> Vec<Simple> {
    split_nested(line, MOST_NESTED_SHELLS, &mut { EXPANDED_BYTES })
}

fn split_nested(line: &str, depth: usize, room: &mut usize) -> Vec<Simple> {
    let mut commands: Vec<Simple> = Vec::new();
    let mut masking_due = 0..0;
    for (words, operator) in Lexer::default().run(line, room) {
        let words = unwrap(&words);
        if !words.is_empty() {
            commands[masking_due.clone()].iter_mut().for_each(|command| command.masked = true);
            masking_due.start = masking_due.end;
        }
        match words {
            [] => {}
            [shell, flag, script, ..]
                if depth > 0 && is_shell(shell) && flag.starts_with('-') && flag.ends_with('c') =>
            {
                commands.extend(split_nested(script, depth - 1, room));
            }
            _ => commands.push(Simple { words: words.to_vec(), masked: false }),
        }
        if operator != Operator::And {
            masking_due.end = commands.len();
        }
    }
    commands
}

/// A program's name without its folder or extension.
pub fn program(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    [".exe", ".cmd", ".bat"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}

fn is_shell(word: &str) -> bool {
    matches!(program(word), "sh" | "bash" | "zsh" | "dash")
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    word.split_once('=').filter(|(name, _)| is_name(name))
}

fn unwrap(mut words: &[String]) -> &[String] {
    let mut after_wrapper = false;
    while let [first, rest @ ..] = words {
        let second = rest.first().map(String::as_str);
        let skipped = match (program(first), second) {
            _ if assignment(first).is_some() => 1,
            ("uv" | "poetry" | "pipenv" | "pdm" | "hatch", Some("run"))
            | ("npm" | "pnpm" | "yarn" | "bundle", Some("exec" | "dlx")) => 2,
            (python, Some("-m")) if python.starts_with("python") || python == "py" => 2,
            (
                "env" | "time" | "timeout" | "nice" | "sudo" | "exec" | "npx" | "bunx" | "export"
                | "cross-env" | "stdbuf" | "xvfb-run" | "{" | "}" | "if" | "then" | "do" | "fi"
                | "done",
                _,
            ) => 1,
            _ if after_wrapper && first.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => 1,
            _ => break,
        };
        after_wrapper = true;
        words = &words[skipped..];
    }
    words
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    And,
    Other,
}

#[derive(Default)]
struct Lexer {
    commands: Vec<(Vec<String>, Operator)>,
    words: Vec<String>,
    word: Option<String>,
    quoted: bool,
    /// The next word is a redirection's target; `true` for a here-document's end marker.
    target: Option<bool>,
    here_document: Option<String>,
    variables: HashMap<String, String>,
    /// What is left of [`EXPANDED_BYTES`].
    room: usize,
}

impl Lexer {
    fn run(mut self, line: &str, room: &mut usize) -> Vec<(Vec<String>, Operator)> {
        self.room = *room;
        let mut rest = line.chars().peekable();
        while let Some(c) = rest.next() {
            match c {
                '\'' | '"' => {
                    self.quoted = true;
                    let word = self.word.get_or_insert_default();
                    while let Some(inner) = rest.next().filter(|inner| *inner != c) {
                        let escaped = (c == '"' && inner == '\\')
                            .then(|| rest.next_if(|n| "\"\\".contains(*n)));
                        word.push(escaped.flatten().unwrap_or(inner));
                    }
                }
                '\\' if rest.next_if_eq(&'\n').is_some() => {}
                '\\' => self
                    .word
                    .get_or_insert_default()
                    .push(rest.next_if(|n| !n.is_alphanumeric()).unwrap_or(c)),
                '#' if self.word.is_none() => while rest.next_if(|c| *c != '\n').is_some() {},
                '<' | '>' => {
                    self.word.take_if(|word| word.chars().all(|c| c.is_ascii_digit()));
                    self.end_word();
                    let signs: String =
                        std::iter::from_fn(|| rest.next_if(|c| "<>&-".contains(*c))).collect();
                    self.target = Some(c == '<' && matches!(signs.as_str(), "<" | "<-"));
                }
                '&' if rest.peek() == Some(&'>') => self.end_word(),
                '&' if rest.next_if_eq(&'&').is_some() => self.end_command(Operator::And),
                '(' | ')' => self.end_command(Operator::And),
                '&' | '|' | ';' => self.end_command(Operator::Other),
                '\n' => {
                    // A line may go on after `&&`.
                    self.end_word();
                    if !self.words.is_empty() {
                        self.end_command(Operator::Other);
                    }
                    if let Some(end) = self.here_document.take() {
                        while rest.peek().is_some()
                            && rest.by_ref().take_while(|c| *c != '\n').collect::<String>().trim()
                                != end
                        {}
                    }
                }
                _ if c.is_whitespace() => self.end_word(),
                _ => self.word.get_or_insert_default().push(c),
            }
        }
        self.end_command(Operator::And);
        *room = self.room;
        self.commands
    }

    fn end_word(&mut self) {
        let quoted = std::mem::take(&mut self.quoted);
        let Some(word) = self.word.take() else { return };
        let value = word
            .strip_prefix('$')
            .and_then(|name| self.variables.get(name.trim_matches(['{', '}'])))
            .filter(|value| value.len() <= self.room);
        self.room -= value.map_or(0, String::len);
        match (self.target.take(), value) {
            (Some(true), _) => self.here_document = Some(word),
            (Some(false), _) => {}
            (None, Some(value)) if quoted => self.words.push(value.clone()),
            (None, Some(value)) => {
                self.words.extend(value.split_whitespace().take(32).map(Into::into))
            }
            (None, None) => {
                self.variables
                    .extend(assignment(&word).map(|(name, value)| (name.into(), value.into())));
                self.words.push(word);
            }
        }
    }

    fn end_command(&mut self, operator: Operator) {
        self.end_word();
        self.commands.push((std::mem::take(&mut self.words), operator));
    }
}
