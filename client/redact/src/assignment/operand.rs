//! Finds where an assigned value starts and ends.

use super::link::Link;
use crate::{script, value};

/// A value is judged by this much of its start, so a line full of rejected ones stays cheap.
const SAMPLE_LEN: usize = 80;

const TYPOGRAPHIC_QUOTES: [(char, char); 6] =
    [('“', '”'), ('„', '“'), ('‘', '’'), ('«', '»'), ('「', '」'), ('『', '』')];

#[derive(Clone, Copy)]
enum Form {
    /// `escapes` counts the backslashes before the quote: JSON in a JSON string has one.
    Quoted {
        quote: u8,
        escapes: usize,
    },
    /// The value is in typographic quotes, which have no escapes.
    Enclosed {
        closing: char,
    },
    Bare(Link),
}

/// The value of an assignment, as it is written.
pub struct Operand<'a> {
    /// The text from the value's first byte on.
    pub onwards: &'a str,
    /// The value, or the start of a long one.
    pub sample: &'a str,
    form: Form,
}

impl<'a> Operand<'a> {
    /// Reads the value that `text` starts with.
    pub fn parse(text: &'a str, link: Link) -> Option<Self> {
        let (form, onwards) = match opening_quote(text) {
            Some(quoted) => quoted,
            None => (Form::Bare(link), text),
        };
        let start = &onwards[..onwards.floor_char_boundary(SAMPLE_LEN)];
        let sample = &start[..form.value_len(start)];
        // In `"password: " + x` the quote closes a string.
        let is_outside_string =
            sample.starts_with([' ', ')', ',', ';', '+', ']', '}']) && !value::looks_random(sample);
        (!sample.is_empty() && !is_outside_string).then_some(Self { onwards, sample, form })
    }

    /// Tells whether the value is in quotes.
    pub fn is_quoted(&self) -> bool {
        !matches!(self.form, Form::Bare(_))
    }

    /// Returns the text after the part of the value that is judged.
    pub fn following(&self) -> &'a str {
        &self.onwards[self.sample.len()..]
    }

    /// Returns the length of the whole value in bytes.
    pub fn full_len(&self) -> usize {
        self.form.value_len(self.onwards)
    }
}

fn opening_quote(text: &str) -> Option<(Form, &str)> {
    for (opening, closing) in TYPOGRAPHIC_QUOTES {
        if let Some(inside) = text.strip_prefix(opening) {
            return Some((Form::Enclosed { closing }, inside.trim_start_matches([' ', '\u{a0}'])));
        }
    }
    let literal = text.strip_prefix(['b', 'f', 'r', 'u', '@']).unwrap_or(text);
    let quoted = literal.trim_start_matches('\\');
    let inside = ["\"\"\"", "'''", "\"", "'", "`"].iter().find_map(|q| quoted.strip_prefix(q))?;
    let escapes = literal.len() - quoted.len();
    Some((Form::Quoted { quote: quoted.as_bytes()[0], escapes }, inside))
}

impl Form {
    fn value_len(self, text: &str) -> usize {
        match self {
            Self::Quoted { quote, escapes } => quoted_len(text.as_bytes(), quote, escapes),
            Self::Enclosed { closing } => {
                text[..text.find([closing, '\r', '\n']).unwrap_or(text.len())].trim_end().len()
            }
            Self::Bare(Link::Element) => text.find(['<', '\r', '\n']).unwrap_or(text.len()),
            Self::Bare(Link::Block { indent }) => block_len(text, indent),
            Self::Bare(link) => bare_len(text, link),
        }
    }
}

/// An unclosed value ends with its line.
fn quoted_len(bytes: &[u8], quote: u8, escapes: usize) -> usize {
    let mut backslashes = 0;
    for (at, &byte) in bytes.iter().enumerate() {
        let closes = || backslashes < escapes || backslashes % (2 * escapes + 2) == escapes;
        match byte {
            b'\r' | b'\n' => return at,
            _ if byte == quote && closes() => return at - backslashes.min(escapes),
            b'\\' => backslashes += 1,
            _ => backslashes = 0,
        }
    }
    bytes.len()
}

fn block_len(text: &str, indent: usize) -> usize {
    let is_indented = |line: &&str| line.bytes().take_while(|&b| b == b' ').count() >= indent;
    let mut lines = text.split_inclusive('\n');
    let first = lines.next().map_or(0, str::len);
    let len = first + lines.take_while(is_indented).map(str::len).sum::<usize>();
    text[..len].trim_end().len()
}

fn bare_len(text: &str, link: Link) -> usize {
    let bytes = text.as_bytes();
    // No space parts a value from the Chinese or Japanese words that follow it.
    let is_in_sentence = link != Link::Tight && !text.starts_with(script::is_unspaced);
    let resumes_sentence = |c: char| {
        "，。；、）".contains(c) || (is_in_sentence && c.is_alphabetic() && script::is_unspaced(c))
    };
    let ends_value = |&at: &usize| match bytes[at..] {
        [b'"' | b'\'' | b'`', ..] | [b'<', b'/', ..] | [b'&', b'&', ..] => true,
        [b'\\', b'n' | b'r' | b't' | b'"' | b'\'' | b'\\', ..] => true,
        [b'&' | b';' | b',', ..] => starts_next_field(&bytes[at + 1..]),
        [0xe0..=0xff, ..] => text[at..].starts_with(resumes_sentence),
        [byte, ..] => byte <= b' ',
        [] => true,
    };
    let word = &text[..(0..bytes.len()).find(ends_value).unwrap_or(bytes.len())];
    let word = word.trim_end_matches([',', ';']);
    let word = match link {
        Link::Tight => word,
        _ => word.trim_end_matches(['.', ',', ';', ':']),
    };
    if word.contains(['(', '[', '{']) {
        word.len()
    } else {
        word.trim_end_matches([')', ']', '}', ',', ';', ':']).len()
    }
}

/// `&`, `;` and `,` end a value before another `name=` or `name:`; otherwise they are part of it.
fn starts_next_field(bytes: &[u8]) -> bool {
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-. ".contains(byte);
    let len = bytes.iter().take(32).take_while(in_name).count();
    len > 0 && matches!(bytes.get(len), Some(b'=' | b':'))
}
