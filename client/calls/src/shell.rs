//! Splits a command line into simple commands. It follows quotes and operators, and runs nothing.

use std::collections::HashMap;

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

const MAX_NESTED_SHELLS: usize = 3;
/// Variables may add at most this much to a line. Nested shells would otherwise multiply it.
pub const EXPANDED_BYTES: usize = 16 << 10;

/// Returns the commands of a line, including those that it passes to a nested shell. Each has at
/// least one word.
pub fn split(line: &str) -> Vec<SimpleCommand> {
    split_nested(line, MAX_NESTED_SHELLS, &mut { EXPANDED_BYTES })
}

fn split_nested(line: &str, depth: usize, room: &mut usize) -> Vec<SimpleCommand> {
    let mut commands: Vec<SimpleCommand> = Vec::new();
    for SimpleCommand { words, then, output_to } in Lexer::default().run(line, room) {
        // A condition's failure is not the line's.
        let is_condition = words.first().is_some_and(|word| word == "if");
        let then = if is_condition && then == Operator::And { Operator::Sequence } else { then };
        match unwrap(&words) {
            [] => {}
            [shell, flags @ .., script] if depth > 0 && runs_script(shell, flags) => {
                commands.extend(split_nested(script, depth - 1, room));
            }
            words => {
                commands.push(SimpleCommand { words: words.to_vec(), ..SimpleCommand::default() })
            }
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

/// Returns a program's name without its folder or Windows extension.
pub fn program(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    [".exe", ".cmd", ".bat"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}

fn runs_script(shell: &str, flags: &[String]) -> bool {
    let Some(flag) = flags.last() else { return false };
    match program(shell) {
        "sh" | "bash" | "zsh" | "dash" | "fish" => flag.starts_with('-') && flag.ends_with('c'),
        "pwsh" | "powershell" => flag == "-c" || flag.eq_ignore_ascii_case("-command"),
        "cmd" => flag.eq_ignore_ascii_case("/c"),
        _ => false,
    }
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

fn unwrap(mut words: &[String]) -> &[String] {
    const WRAPPERS: &str = "env time timeout gtimeout nice nohup sudo exec npx bunx pnpx uvx \
        export cross-env stdbuf xvfb-run xcrun caffeinate { } if then else do fi done";
    const VALUED: &str = "--with --extra --group --python --package --from --env-file -u -s";
    let mut after_wrapper = false;
    while let [first, rest @ ..] = words {
        let second = rest.first().map(String::as_str);
        let skipped = match (program(first), second) {
            _ if assignment(first).is_some() => 1,
            ("uv" | "poetry" | "pipenv" | "pipx" | "pdm" | "rye" | "coverage", Some("run"))
            | ("npm" | "pnpm" | "yarn" | "bundle", Some("exec" | "dlx")) => 2,
            (python, Some("-m")) if python.starts_with("python") || python == "py" => 2,
            (name, _) if listed(WRAPPERS, name) => 1,
            (_, Some(_)) if after_wrapper && listed(VALUED, first) => 2,
            _ if after_wrapper && first.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => 1,
            _ => break,
        };
        after_wrapper = true;
        words = &words[skipped..];
    }
    words
}

/// What the word after a redirection is.
#[derive(Clone, Copy)]
enum Target {
    EndMarker,
    Output,
    Other,
}

#[derive(Default)]
struct Lexer {
    commands: Vec<SimpleCommand>,
    words: Vec<String>,
    word: Option<String>,
    quoted: bool,
    target: Option<Target>,
    output_to: Option<String>,
    here_document: Option<String>,
    variables: HashMap<String, String>,
    /// What is left of [`EXPANDED_BYTES`].
    room: usize,
}

impl Lexer {
    fn run(mut self, line: &str, room: &mut usize) -> Vec<SimpleCommand> {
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
                    let stream = self.word.take_if(|word| word.chars().all(|c| c.is_ascii_digit()));
                    self.end_word();
                    let signs: String =
                        std::iter::from_fn(|| rest.next_if(|c| "<>&-".contains(*c))).collect();
                    self.target = Some(match (c, signs.as_str(), stream.as_deref()) {
                        ('<', "<" | "<-", _) => Target::EndMarker,
                        ('>', "" | ">", None | Some("1")) => Target::Output,
                        _ => Target::Other,
                    });
                }
                '&' if rest.peek() == Some(&'>') => self.end_word(),
                '&' if rest.next_if_eq(&'&').is_some() => self.end_command(Operator::And),
                '(' | ')' => self.end_command(Operator::And),
                '&' => self.end_command(Operator::Background),
                '|' if rest.next_if_eq(&'|').is_some() => self.end_command(Operator::Or),
                '|' => {
                    rest.next_if_eq(&'&');
                    self.end_command(Operator::Pipe);
                }
                ';' => self.end_command(Operator::Sequence),
                '\n' => {
                    // A line may go on after `&&`.
                    self.end_word();
                    if !self.words.is_empty() {
                        self.end_command(Operator::Sequence);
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
            (Some(Target::EndMarker), _) => self.here_document = Some(word),
            (Some(Target::Output), _) => self.output_to = Some(word),
            (Some(Target::Other), _) => {}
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

    fn end_command(&mut self, then: Operator) {
        self.end_word();
        let (words, output_to) = (std::mem::take(&mut self.words), self.output_to.take());
        self.commands.push(SimpleCommand { words, then, output_to });
    }
}
