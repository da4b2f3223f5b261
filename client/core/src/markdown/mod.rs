//! Reads and writes a memory as a Markdown file: YAML front matter, `# Title`, then the content.

mod fields;
pub mod folder;
mod front_matter;
#[cfg(test)]
mod tests;

use std::path::Path;

use crate::api::Memory;
use crate::limits::TITLE_CHARS;
use crate::{text, time};
pub use fields::{adopt, wording};
use front_matter::{FrontMatter, Value};

const ID: &[&str] = &["id"];
const TITLE: &[&str] = &["title", "name"];
const CREATED: &[&str] = &["created", "createdAt", "date"];
const UPDATED: &[&str] = &["updated", "updatedAt", "modified"];

/// A file in pieces, so that what is not changed is written back as it was.
#[derive(Clone, Debug)]
pub struct Document {
    mark: Vec<u8>,
    line_end: &'static str,
    front: FrontMatter,
    /// The title's lines with the blank ones around them; empty if the body has no title.
    heading: String,
    content: String,
}

impl Document {
    /// Parses a file. The error names the line and what to do.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let mark = text::byte_order_mark(bytes).to_vec();
        let given = text::decode_exactly(bytes)?;
        let line_end = match given.find(['\r', '\n']).map(|at| &given[at..]) {
            Some(end) if end.starts_with("\r\n") => "\r\n",
            Some(end) if end.starts_with('\r') => "\r",
            _ => "\n",
        };
        let text = fields::with_line_feeds(&given);
        if let Some(index) = text.lines().position(is_conflict_marker) {
            let line = index + 1;
            return Err(format!("line {line} is a conflict marker; finish the merge in this file"));
        }
        let (front, body) = FrontMatter::split(&text)?;
        let stated = front.text(&["title"]).map(|title| text::one_line(&title, TITLE_CHARS));
        let length = match heading(body) {
            Some((title, length)) if stated.is_none_or(|stated| stated == title) => length,
            _ => 0,
        };
        let (heading, content) = (body[..length].to_owned(), body[length..].to_owned());
        Ok(Self { mark, line_end, front, heading, content })
    }

    /// Makes a new file for a memory.
    pub fn of(memory: &Memory) -> Self {
        let mut front = FrontMatter::default();
        front.set(ID, &Value::Text(memory.id.clone()));
        for (keys, value) in fields::of(memory) {
            front.set(keys, &value);
            if keys[0] == "tags" {
                front.set(CREATED, &Value::Text(time::rfc3339(memory.created)));
                front.set(UPDATED, &Value::Text(time::rfc3339(memory.updated)));
            }
        }
        let heading = format!("\n# {}\n\n", fields::title(memory));
        let content = format!("{}\n", fields::content(&memory.content));
        Self { mark: Vec::new(), line_end: "\n", front, heading, content }
    }

    /// Returns what the file says. `path` is from the top of its folder, with `/`, and stands in
    /// for a missing title or folder. A missing id is empty and a missing time is 0.
    pub fn memory(&self, path: &str) -> Memory {
        let stem = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
        let title = heading(&self.heading).map(|(title, _)| title).or(self.front.text(TITLE));
        let (created, updated) = (self.time(CREATED), self.time(UPDATED));
        let mut memory = Memory {
            id: self.front.text(ID).unwrap_or_default(),
            title: text::one_line(title.as_deref().unwrap_or(&stem), TITLE_CHARS),
            content: fields::content(&self.content),
            created: created.or(updated).unwrap_or(0),
            updated: updated.or(created).unwrap_or(0),
            ..Memory::default()
        };
        fields::read(&self.front, path.rsplit_once('/').map_or("", |(dir, _)| dir), &mut memory);
        memory
    }

    fn time(&self, keys: &[&str]) -> Option<i64> {
        time::parse_stated(&self.front.text(keys)?)
    }

    /// Returns the key of a date that is stated but cannot be read, or could be either of two days.
    pub fn unclear_date(&self) -> Option<&'static str> {
        let is_unclear =
            |keys: &&[&str]| self.front.text(keys).is_some() && self.time(keys).is_none();
        [CREATED, UPDATED].into_iter().find(is_unclear).map(|keys| keys[0])
    }

    /// Returns the value of any key of the front matter.
    pub fn stated(&self, key: &str) -> Option<String> {
        self.front.text(&[key])
    }

    /// Returns the lines of front matter that [`Self::memory`] has no use for.
    pub fn unread(&self) -> String {
        let times = [CREATED, UPDATED].into_iter().filter(|keys| self.time(keys).is_some());
        let known = fields::of(&Memory::default()).into_iter().map(|(keys, _)| keys);
        let known: Vec<&str> = known.chain(times).chain([ID, TITLE]).flatten().copied().collect();
        self.front.without(&known)
    }

    /// Rewrites only the parts in which `new` differs from `old`, which is what the file said.
    /// The times stay, or any two edits of one file would collide in a merge.
    pub fn edit(&mut self, old: &Memory, new: &Memory) {
        for ((keys, before), (_, after)) in fields::of(old).into_iter().zip(fields::of(new)) {
            match after {
                _ if before == after => {}
                // Without the key, the file's own folder would count.
                Value::Text(text) if text.is_empty() && keys[0] == "folder" => {
                    self.front.put(keys, "\"\"");
                }
                _ => self.front.set(keys, &after),
            }
        }
        let (title, content) = (fields::title(new), fields::content(&new.content));
        let is_retitled = title != fields::title(old);
        let is_stated = self.front.text(&["title"]).is_some();
        if is_retitled && is_stated {
            self.front.set(&["title"], &Value::Text(title.clone()));
        }
        if content != fields::content(&old.content) {
            let margin = if self.heading.is_empty() { blank_start(&self.content) } else { "" };
            self.content = format!("{margin}{content}\n");
        }
        // A heading at the start of the content must not pass for the title.
        let is_shadowed = self.heading.is_empty()
            && heading(&self.content).is_some_and(|(first, _)| !is_stated || first == title);
        if is_shadowed || (is_retitled && !(is_stated && self.heading.is_empty())) {
            self.heading = format!("{}# {title}\n\n", blank_start(&self.heading));
        } else if !self.heading.is_empty() && !self.heading.ends_with('\n') {
            self.heading += "\n\n";
        }
    }

    /// Returns the file, in the encoding and with the line ends that it was read with.
    pub fn bytes(&self) -> Vec<u8> {
        let text = format!("{}{}{}", self.front, self.heading, self.content);
        text::encode(&text.replace('\n', self.line_end), &self.mark)
    }
}

/// `=======` alone is no sign, since it also underlines a heading.
fn is_conflict_marker(line: &str) -> bool {
    let rest = ["<<<<<<<", ">>>>>>>"].iter().find_map(|marker| line.strip_prefix(marker));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

fn blank_start(text: &str) -> &str {
    let blank = &text[..text.len() - text.trim_start().len()];
    &text[..blank.rfind('\n').map_or(0, |end| end + 1)]
}

/// The top-level heading that `body` starts with, and its length with the blank lines around it.
fn heading(body: &str) -> Option<(String, usize)> {
    let margin = blank_start(body).len();
    let mut lines = body[margin..].split_inclusive('\n');
    let first = lines.next()?;
    let is_rule = |line: &&str| line.trim().len() > 2 && line.trim().bytes().all(|b| b == b'=');
    let (title, length) = match first.trim_start().strip_prefix('#') {
        Some(title) if title.starts_with([' ', '\t', '\u{A0}']) => (title, first.len()),
        _ => (first, first.len() + lines.next().filter(is_rule)?.len()),
    };
    let end = margin + length;
    let title = text::one_line(title, TITLE_CHARS);
    (!title.is_empty()).then(|| (title, end + blank_start(&body[end..]).len()))
}
