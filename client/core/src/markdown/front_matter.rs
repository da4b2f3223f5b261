//! The block between two `---` lines. Each key is parsed alone, because ContextManager 2 and people
//! leave values unquoted, and one such value must not spoil the others.

use std::fmt;

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

/// The value of one key.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(String),
    List(Vec<String>),
}

/// A block of front matter, which keeps its lines as they were written.
#[derive(Clone, Debug, Default)]
pub struct FrontMatter {
    /// Both are empty if the file has no block.
    opening: String,
    closing: String,
    entries: Vec<Field>,
}

/// A key's lines, or a comment or blank line, which has no key.
#[derive(Clone, Debug)]
struct Field {
    key: String,
    lines: String,
}

fn comparable(key: &str) -> String {
    key.trim().trim_matches(['"', '\'']).replace(['_', '-'], "").to_lowercase()
}

fn key_of(line: &str) -> Option<String> {
    let (key, _) = line.split_once(':')?;
    let is_top = !line.starts_with([' ', '\t', '-', '#']);
    Some(comparable(key)).filter(|key| is_top && !key.is_empty())
}

impl FrontMatter {
    /// Returns the block and the text after it.
    pub fn split(text: &str) -> Result<(Self, &str), String> {
        let margin = super::blank_start(text).len();
        let lines = || text[margin..].split_inclusive('\n');
        let first = lines().skip(1).find(|line| !line.trim().is_empty() && !line.starts_with('#'));
        let opens = first.is_some_and(|line| key_of(line).is_some() || line.trim_end() == "---");
        let Some(opening) = lines().next().filter(|line| line.trim_end() == "---" && opens) else {
            return Ok((Self::default(), text));
        };
        let mut end = margin + opening.len();
        let mut front = Self { opening: text[..end].to_owned(), ..Self::default() };
        for line in lines().skip(1) {
            end += line.len();
            if matches!(line.trim_end(), "---" | "...") {
                front.closing = format!("{}\n", line.trim_end_matches('\n'));
                return Ok((front, &text[end..]));
            }
            match (key_of(line), front.entries.last_mut()) {
                (None, Some(last)) if !line.starts_with('#') => last.lines += line,
                (key, _) => {
                    front.entries.push(Field { key: key.unwrap_or_default(), lines: line.into() });
                }
            }
        }
        let line = text[..margin].lines().count() + 1;
        Err(format!("the front matter that starts at line {line} has no closing `---`"))
    }

    /// The first of `keys` that is there.
    fn position(&self, keys: &[&str]) -> Option<usize> {
        let mut keys = keys.iter().map(|key| comparable(key));
        keys.find_map(|key| self.entries.iter().position(|entry| entry.key == key))
    }

    /// Returns the value under any of these spellings of a key.
    pub fn get(&self, keys: &[&str]) -> Option<Value> {
        let (_, given) = self.entries[self.position(keys)?].lines.split_once(':')?;
        // As in `PR #12`, which YAML would cut short.
        let has_hash = given.split('#').skip(1).any(|rest| rest.starts_with(char::is_alphanumeric));
        let is_bare = !given.trim().contains('\n') && !given.trim().starts_with(['"', '\'', '[']);
        let parsed = if has_hash && is_bare { None } else { yaml(given) };
        Some(parsed.unwrap_or_else(|| Value::Text(given.trim().to_owned())))
    }

    /// Returns a value as text, or `None` if it is missing or empty.
    pub fn text(&self, keys: &[&str]) -> Option<String> {
        let text = match self.get(keys)? {
            Value::Text(text) => text.trim().to_owned(),
            Value::List(items) => items.join(", "),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    /// Returns one value whole, even where it looks like a list, as `[a-z]` does.
    pub fn verbatim(&self, keys: &[&str]) -> Option<String> {
        let text = match self.get(keys)? {
            Value::Text(text) => text,
            Value::List(_) => {
                self.entries[self.position(keys)?].lines.split_once(':')?.1.trim().to_owned()
            }
        };
        Some(text).filter(|text| !text.is_empty())
    }

    /// Sets a key. An empty value takes the key out.
    pub fn set(&mut self, keys: &[&str], value: &Value) {
        match value {
            Value::Text(text) if !text.is_empty() => self.put(keys, &scalar(text)),
            Value::List(items) if !items.is_empty() => {
                let items: Vec<String> = items.iter().map(|item| scalar(item)).collect();
                self.put(keys, &format!("[{}]", items.join(", ")));
            }
            _ => self.entries.retain(|entry| keys.iter().all(|key| comparable(key) != entry.key)),
        }
    }

    /// Sets a key to a value that is already written as YAML.
    pub fn put(&mut self, keys: &[&str], yaml: &str) {
        if self.opening.is_empty() {
            (self.opening, self.closing) = ("---\n".to_owned(), "---\n".to_owned());
        }
        let Some(at) = self.position(keys) else {
            let lines = format!("{}: {yaml}\n", keys[0]);
            return self.entries.push(Field { key: comparable(keys[0]), lines });
        };
        let lines = &mut self.entries[at].lines;
        *lines = format!("{}: {yaml}\n", lines.split(':').next().unwrap_or_default());
    }

    /// Returns the lines of all other keys.
    pub fn without(&self, keys: &[&str]) -> String {
        let keys: Vec<String> = keys.iter().map(|key| comparable(key)).collect();
        let others = self.entries.iter().filter(|entry| !keys.contains(&entry.key));
        others.map(|entry| entry.lines.as_str()).collect::<String>().trim().to_owned()
    }
}

impl fmt::Display for FrontMatter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.opening)?;
        self.entries.iter().try_for_each(|entry| f.write_str(&entry.lines))?;
        f.write_str(&self.closing)
    }
}

/// A scalar or a flat list, from events: an id such as `007` stays text and no alias is expanded.
fn yaml(given: &str) -> Option<Value> {
    let entry = format!("key: {}", given.trim_start_matches([' ', '\t']));
    let mut parser = Parser::new_from_str(&entry);
    let (mut scalars, mut maps, mut lists) = (Vec::new(), 0, 0);
    loop {
        match parser.next_token().ok()?.0 {
            Event::Scalar(text, TScalarStyle::Plain, ..) if text == "~" || text == "null" => {
                scalars.push(String::new());
            }
            Event::Scalar(text, _, 0, None) => scalars.push(text),
            Event::Scalar(..) | Event::Alias(_) => return None,
            Event::MappingStart(..) => maps += 1,
            Event::SequenceStart(..) => lists += 1,
            Event::StreamEnd => break,
            _ => {}
        }
    }
    match (maps, lists, scalars.get(1..)?) {
        (1, 0, [text]) => Some(Value::Text(text.clone())),
        (1, 1, items) => Some(Value::List(items.to_vec())),
        _ => None,
    }
}

/// Bare where every reader takes it for this text, and otherwise quoted.
fn scalar(text: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || " _-./".contains(c);
    let is_other_type = text.parse::<f64>().is_ok()
        || text.starts_with("0x")
        || ["true", "false", "null", "yes", "no", "on", "off"].contains(&&*text.to_lowercase());
    let is_bare = text.starts_with(char::is_alphanumeric)
        && !text.ends_with(' ')
        && text.chars().all(is_word)
        && !is_other_type;
    let is_time = text.ends_with('Z') && crate::time::parse_rfc3339(text).is_some();
    if is_bare || is_time { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}
