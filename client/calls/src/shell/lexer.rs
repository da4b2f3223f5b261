//! Reads a command line's quotes, operators, redirections and substitutions.

use std::collections::HashMap;

use super::{Operator, assignment};

/// Deeper substitutions are taken as text.
const MAX_DEPTH: usize = 16;

/// One command as it is written. It has no words if it only closes a bracket or redirects.
#[derive(Default)]
pub struct Written {
    /// A substitution stays in its word as it was written.
    pub words: Vec<String>,
    pub then: Operator,
    pub output_to: Option<String>,
    /// The text of its here-document or here-string.
    pub input: Option<String>,
    /// The commands of the substitutions in its words.
    pub substitutions: Vec<Written>,
    /// How many brackets it is in.
    pub level: usize,
}

/// What the word after a redirection is.
#[derive(Clone, Copy)]
enum Target {
    EndMarker,
    Input,
    Output,
    Other,
}

#[derive(Default)]
struct Lexer<'a> {
    rest: &'a str,
    commands: Vec<Written>,
    command: Written,
    word: Option<String>,
    quoted: bool,
    target: Option<Target>,
    /// The end marker of each here-document that starts on the next line, with its command's place.
    here_documents: Vec<(usize, String)>,
    variables: HashMap<String, String>,
    level: usize,
    /// How many substitutions this one is in.
    depth: usize,
    /// How many bytes variables may still add.
    room: usize,
}

/// Returns the commands of a line. What its variables add is taken from `room`.
pub fn run(line: &str, room: &mut usize) -> Vec<Written> {
    let mut lexer = Lexer { rest: line, room: *room, ..Lexer::default() };
    lexer.read();
    *room = lexer.room;
    lexer.commands
}

impl<'a> Lexer<'a> {
    fn next_if(&mut self, is_wanted: impl Fn(char) -> bool) -> Option<char> {
        let next = self.rest.chars().next().filter(|next| is_wanted(*next))?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn skip(&mut self, wanted: char) -> bool {
        self.next_if(|next| next == wanted).is_some()
    }

    /// Returns the text up to a character or the end, and moves past both.
    fn through(&mut self, end: char) -> &'a str {
        let text;
        (text, self.rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        text
    }

    fn word(&mut self) -> &mut String {
        self.word.get_or_insert_default()
    }

    /// Reads to the end, or past the bracket that closes this substitution.
    fn read(&mut self) {
        while let Some(c) = self.next_if(|_| true) {
            match c {
                '\'' => {
                    let text = self.through('\'');
                    self.word().push_str(text);
                    self.quoted = true;
                }
                '"' => self.read_quoted('"'),
                '$' if self.skip('\'') => self.read_quoted('\''),
                _ if self.read_substitution(c, "$<>") => {}
                '\\' if self.skip('\n') => {}
                '\\' => {
                    let escaped = self.next_if(|next| !next.is_alphanumeric());
                    self.word().push(escaped.unwrap_or(c));
                }
                '#' if self.word.is_none() => while self.next_if(|next| next != '\n').is_some() {},
                '<' | '>' => self.read_redirection(c),
                '&' if self.rest.starts_with('>') => self.end_word(),
                '&' if self.skip('&') => self.end_command(Operator::And),
                '&' => self.end_command(Operator::Background),
                '|' if self.skip('|') => self.end_command(Operator::Or),
                '|' => {
                    self.skip('&');
                    self.end_command(Operator::Pipe);
                }
                '(' if self.word.as_ref().is_some_and(|word| word.ends_with('=')) => {
                    let array = self.through(')');
                    self.word().push_str(array);
                }
                // The word before `()` names a function.
                '(' if self.skip(')') => self.drop_command(),
                '(' => {
                    self.end_command(Operator::And);
                    self.level += 1;
                }
                ')' if self.level > 0 => {
                    self.end_command(Operator::And);
                    self.level -= 1;
                }
                ')' if self.depth > 0 => break,
                // The word before it is a pattern of `case`.
                ')' => self.drop_command(),
                ';' => self.end_command(Operator::Sequence),
                '\n' => self.end_line(),
                _ if c.is_whitespace() => self.end_word(),
                _ => self.word().push(c),
            }
        }
        self.end_command(Operator::And);
    }

    /// Reads quoted text in which a backslash escapes, which is `"…"` or `$'…'`.
    fn read_quoted(&mut self, quote: char) {
        self.word();
        self.quoted = true;
        while let Some(c) = self.next_if(|_| true).filter(|c| *c != quote) {
            if quote == '"' && self.read_substitution(c, "$") {
                continue;
            }
            let is_special = |next| c == '\\' && (next == quote || "\\`$".contains(next));
            let escaped = self.next_if(is_special);
            self.word().push(escaped.unwrap_or(c));
        }
    }

    /// Reads a substitution if `first` opens one, as a backtick or as one of `signs` before `(`.
    fn read_substitution(&mut self, first: char, signs: &str) -> bool {
        let start = self.rest;
        let is_bracketed = signs.contains(first) && start.starts_with('(');
        let rest = match first {
            _ if self.depth == MAX_DEPTH => return false,
            _ if is_bracketed => &start[1..],
            '`' if start.contains('`') => self.through('`'),
            _ => return false,
        };
        let mut inner = Lexer { rest, depth: self.depth + 1, room: self.room, ..Lexer::default() };
        inner.read();
        if is_bracketed {
            self.rest = inner.rest;
        }
        self.room = inner.room;
        self.command.substitutions.append(&mut inner.commands);
        let written = &start[..start.len() - self.rest.len()];
        self.word().push(first);
        self.word().push_str(written);
        true
    }

    fn read_redirection(&mut self, first: char) {
        let stream = self.word.take_if(|word| word.chars().all(|c| c.is_ascii_digit()));
        self.end_word();
        let signs: String = std::iter::from_fn(|| self.next_if(|c| "<>&-".contains(c))).collect();
        self.target = Some(match (first, signs.as_str(), stream.as_deref()) {
            ('<', "<" | "<-", _) => Target::EndMarker,
            ('<', "<<", _) => Target::Input,
            ('>', "" | ">", None | Some("1")) => Target::Output,
            _ => Target::Other,
        });
    }

    fn end_line(&mut self) {
        // A line may go on after `&&`.
        self.end_word();
        if !self.command.words.is_empty() {
            self.end_command(Operator::Sequence);
        }
        for (place, end) in std::mem::take(&mut self.here_documents) {
            let (start, mut length) = (self.rest, 0);
            while !self.rest.is_empty() && self.through('\n').trim() != end {
                length = start.len() - self.rest.len();
            }
            if let Some(command) = self.commands.get_mut(place) {
                command.input = Some(start[..length].to_owned());
            }
        }
    }

    fn end_word(&mut self) {
        let quoted = std::mem::take(&mut self.quoted);
        let Some(word) = self.word.take() else { return };
        let value = word
            .strip_prefix('$')
            .and_then(|name| self.variables.get(name.trim_matches(['{', '}'])))
            .filter(|value| value.len() <= self.room);
        self.room -= value.map_or(0, String::len);
        let command = &mut self.command;
        match (self.target.take(), value) {
            (Some(Target::EndMarker), _) => self.here_documents.push((self.commands.len(), word)),
            (Some(Target::Input), _) => command.input = Some(word),
            (Some(Target::Output), _) => command.output_to = Some(word),
            (Some(Target::Other), _) => {}
            (None, Some(value)) if quoted => command.words.push(value.clone()),
            (None, Some(value)) => {
                command.words.extend(value.split_whitespace().take(32).map(Into::into))
            }
            (None, None) => {
                self.variables
                    .extend(assignment(&word).map(|(name, value)| (name.into(), value.into())));
                command.words.push(word);
            }
        }
    }

    fn drop_command(&mut self) {
        self.end_word();
        self.command.words.clear();
    }

    fn end_command(&mut self, then: Operator) {
        self.end_word();
        let command = std::mem::take(&mut self.command);
        self.commands.push(Written { then, level: self.level, ..command });
    }
}
