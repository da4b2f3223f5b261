//! Parses what stands between a name and its value.

use super::phrase;
use crate::script;

/// The way in which a value is attached to a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// `name=value`: shell, query and connection strings, keyword arguments.
    Tight,
    /// `name = value`: code, TOML, INI.
    Equals,
    /// `name: value`: code, JSON, YAML, headers, notes.
    Colon,
    /// `--name value`, or a `value` field beside the name.
    Argument,
    /// `<name>value</name>`.
    Element,
    /// `name: |`, with the value on the indented lines below.
    Block { indent: usize },
    /// `name is value`.
    Prose,
    /// `name value`, `name("value")`, `"name", "value"`.
    Adjacent,
}

const MAX_TYPE: usize = 32;
/// French puts a no-break space before a colon, and Chinese and Japanese have a wide one.
const BLANKS: [char; 5] = [' ', '\t', '\u{a0}', '\u{202f}', '\u{3000}'];

/// Returns the link after `name`, and the text from the value on.
pub fn parse<'a>(before: &str, name: &str, after: &'a str) -> Option<(Link, &'a str)> {
    if before.ends_with('<') {
        return Some((Link::Element, after.strip_prefix('>')?.trim_start()));
    }
    if before.ends_with("::") && after.starts_with(" =>") {
        return None; // An arm of a match.
    }
    let unquoted = after.trim_start_matches(['"', '\'', '`', '\\', ']', '*', '】', '」']);
    if let Some(link) = operator(unquoted) {
        return Some(link);
    }
    if let Some(rest) = value_field(unquoted) {
        return Some((Link::Argument, rest));
    }
    if let Some(rest) = unquoted.strip_prefix([',', '(']).map(skip_blanks) {
        let link = if name.starts_with("--") { Link::Argument } else { Link::Adjacent };
        let is_list_item =
            link == Link::Adjacent && before.trim_end_matches(['"', '\'']).ends_with(", ");
        return (!is_list_item && rest.starts_with(['"', '\'', '\\'])).then_some((link, rest));
    }
    if let Some(rest) = phrase::skip_particle(skip_blanks(unquoted)) {
        return Some((Link::Prose, skip_blanks(rest)));
    }
    if name.ends_with(script::is_unspaced) && after.starts_with(|c: char| c.is_ascii_alphanumeric())
    {
        return Some((Link::Adjacent, after));
    }
    let rest = skip_blanks(unquoted.strip_prefix(BLANKS)?);
    if name.starts_with('-') && after.starts_with(' ') {
        return Some((Link::Argument, rest));
    }
    Some(phrase::skip(name, rest).map_or((Link::Adjacent, rest), |rest| (Link::Prose, rest)))
}

fn operator(text: &str) -> Option<(Link, &str)> {
    let spaced = skip_blanks(text);
    if let Some(rest) = spaced.strip_prefix(['：', '＝']) {
        return Some((Link::Colon, skip_blanks(rest.strip_prefix("**").unwrap_or(rest))));
    }
    let (link, rest) = match spaced.as_bytes() {
        [b':', b':', ..] => return None,
        [b'=' | b'!', b'=', ..] => (Link::Adjacent, spaced[1..].trim_start_matches('=')),
        [b':' | b'?', b'=', ..] | [b'=', b'>', ..] => (Link::Equals, &spaced[2..]),
        // `${NAME:-default}`
        [b':', b'-', ..] => return Some((Link::Tight, &spaced[2..])),
        [b'=', ..] if spaced.len() == text.len() => return Some((Link::Tight, &spaced[1..])),
        [b'=', ..] => (Link::Equals, &spaced[1..]),
        [b':', ..] => {
            let rest = spaced[1..].strip_prefix("** ").unwrap_or(&spaced[1..]);
            if let Some(block) = block(skip_blanks(rest)) {
                return Some(block);
            }
            (Link::Colon, skip_type(rest).unwrap_or(rest))
        }
        _ => return None,
    };
    Some((link, skip_blanks(rest)))
}

/// The type in `password: &str = "…"`.
fn skip_type(text: &str) -> Option<&str> {
    let in_type = |byte: &u8| byte.is_ascii_alphabetic() || b" &'<>[]?|8".contains(byte);
    let len = text.bytes().take(MAX_TYPE).take_while(in_type).count();
    text[len..].strip_prefix("= ").filter(|_| text[..len].ends_with(' '))
}

fn block(text: &str) -> Option<(Link, &str)> {
    let line = text.strip_prefix(['|', '>'])?.trim_start_matches(['-', '+', '\r']);
    let line = line.strip_prefix('\n')?;
    let rest = skip_blanks(line);
    let indent = line.len() - rest.len();
    (indent > 0).then_some((Link::Block { indent }, rest))
}

/// `name: DB_PASSWORD` then `value: …`, and the same pair in JSON or as XML attributes.
fn value_field(text: &str) -> Option<&str> {
    let field = text.trim_start_matches([' ', '\t', '\r', '\n', ',', '"', '\\']);
    let (word, rest) = field.split_at_checked("value".len())?;
    if !word.eq_ignore_ascii_case("value") || text.starts_with(" value:") {
        return None;
    }
    Some(skip_blanks(rest.trim_start_matches(['"', '\\']).strip_prefix([':', '='])?))
}

fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches(BLANKS)
}
