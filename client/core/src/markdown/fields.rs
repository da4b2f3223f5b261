//! Converts the fields of a memory that a file holds. Marks such as `pinned` are not among them.

use super::front_matter::{FrontMatter, Value};
use crate::api::{Certainty, Check, Confidence, Kind, Memory};
use crate::limits::TITLE_CHARS;
use crate::{details, ids, text};

type Keys = &'static [&'static str];

const CATEGORY: Keys = &["category"];
const TAGS: Keys = &["tags", "tag", "keywords"];
const SOURCE: Keys = &["source"];
const FOLDER: Keys = &["folder"];
const KIND: Keys = &["kind"];
const FILES: Keys = &["files"];
const ALTERNATIVES: Keys = &["alternativesRejected", "alternatives"];
/// Of a decision, and named as in its details.
const DETAILS: [Keys; 4] = [&["what"], &["certainty"], &["replaces"], &["replacedBy"]];
/// The parts of a convention's check, and whether its author wants it to block.
const CHECK: [Keys; 5] =
    [&["checkCommand"], &["checkPath"], &["checkText"], &["checkBeforeStop"], &["checkEffect"]];

/// Turns every kind of line end into LF.
pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Returns the title as a file has it.
pub fn title(memory: &Memory) -> String {
    text::one_line(&memory.title, TITLE_CHARS)
}

/// Returns the content as a file has it.
pub fn content(given: &str) -> String {
    let text = with_line_feeds(given);
    text[super::blank_start(&text).len()..].trim_end().to_owned()
}

fn filled<'a>(items: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    items.into_iter().map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
}

fn category(kind: Kind, given: &str) -> String {
    if kind == Kind::Card && given.trim().is_empty() { "note" } else { given.trim() }.to_owned()
}

/// Returns a memory's front matter, in the order in which it is written.
pub fn of(memory: &Memory) -> Vec<(Keys, Value)> {
    let text = |text: &str| Value::Text(text.trim().to_owned());
    let list = |items: &[String]| Value::List(filled(items.iter().map(String::as_str)));
    let alternatives: Vec<String> = memory.detail(ALTERNATIVES[0]).unwrap_or_default();
    let mut fields = vec![
        (CATEGORY, text(&category(memory.kind, &memory.category))),
        (TAGS, list(&memory.tags)),
        (SOURCE, text(&memory.source)),
        (FOLDER, text(&memory.folder)),
        (KIND, text(if memory.kind == Kind::Card { "" } else { memory.kind.as_str() })),
        (FILES, list(&memory.files)),
        (ALTERNATIVES, list(&alternatives)),
    ];
    let detail = |keys: Keys| text(&memory.detail::<String>(keys[0]).unwrap_or_default());
    fields.extend(DETAILS.map(|keys| (keys, detail(keys))));
    let check = memory.get(details::CHECK).unwrap_or_default();
    let parts = [
        list(&check.command),
        list(&check.path),
        // A space at either end of an expression is part of it.
        Value::Text(check.text.unwrap_or_default()),
        text(&check.before_stop.unwrap_or_default()),
        text(if memory.asks_to_block().is_some() { "block" } else { "" }),
    ];
    fields.extend(CHECK.into_iter().zip(parts));
    fields
}

/// Reads a convention's check. A comma or a bracket in a single pattern is part of it.
fn read_check(front: &FrontMatter, memory: &mut Memory) {
    let [command, path, text, before_stop, effect] = CHECK;
    let list = |keys: Keys| match front.get(keys) {
        Some(Value::List(items)) => filled(items.iter().map(String::as_str)),
        _ => Vec::from_iter(front.text(keys)),
    };
    let check = Check {
        command: list(command),
        path: list(path),
        text: front.verbatim(text),
        before_stop: front.text(before_stop),
    };
    memory.set(details::CHECK, check.filled());
    let blocks = front.text(effect).is_some_and(|it| !it.to_lowercase().starts_with("remind"));
    memory.set(details::BLOCK, (blocks && memory.has(details::CHECK)).then_some(true));
}

/// Sets a memory's fields from front matter. `directory` stands in for a missing folder.
pub fn read(front: &FrontMatter, directory: &str, memory: &mut Memory) {
    let list = |keys: Keys, separators: &[char]| match front.get(keys) {
        Some(Value::List(items)) => filled(items.iter().map(String::as_str)),
        Some(Value::Text(text)) => filled(text.trim_matches(['[', ']']).split(separators)),
        None => Vec::new(),
    };
    let is_rule = CHECK.iter().any(|keys| front.text(keys).is_some());
    let kind = front.text(KIND).and_then(|kind| kind.parse().ok());
    let kind = kind.or(is_rule.then_some(Kind::Convention));
    memory.kind = kind.filter(|kind: &Kind| kind.traits().is_shareable).unwrap_or(Kind::Card);
    memory.category = category(memory.kind, &front.text(CATEGORY).unwrap_or_default());
    memory.tags = list(TAGS, &[',', ';']);
    memory.source = front.text(SOURCE).unwrap_or_default();
    let stated = front.get(FOLDER).map(|_| front.text(FOLDER).unwrap_or_default());
    memory.folder = filled(stated.as_deref().unwrap_or(directory).split(['/', '\\'])).join("/");
    memory.files = list(FILES, &[',']).iter().map(|file| file.replace('\\', "/")).collect();
    memory.confidence = (memory.kind == Kind::Convention).then_some(Confidence::Observed);
    if memory.kind == Kind::Convention {
        read_check(front, memory);
    }
    if memory.kind == Kind::Decision {
        memory.details.insert(ALTERNATIVES[0].into(), list(ALTERNATIVES, &[]).into());
        for keys in DETAILS {
            let known = |text: String| match keys[0] {
                "certainty" => text.parse::<Certainty>().ok().map(|word| word.to_string()),
                _ => Some(text),
            };
            let value = front.text(keys).and_then(known);
            memory.details.extend(value.map(|text| (keys[0].to_owned(), text.into())));
        }
    }
}

/// Returns a digest that is equal for two memories whose files would say the same.
pub fn wording(memory: &Memory) -> String {
    let mut parts = vec![vec![title(memory), content(&memory.content)]];
    // Digests are stored, so the keys of a check must not change that of a memory without one.
    let counts = |(keys, _): &(Keys, Value)| memory.has(details::CHECK) || !CHECK.contains(keys);
    parts.extend(of(memory).into_iter().filter(counts).map(|(_, value)| match value {
        Value::Text(text) => vec![text],
        Value::List(items) => items,
    }));
    ids::digest(serde_json::Value::from(parts).to_string())
}

/// Gives `memory` what a file says, and leaves it all the rest.
pub fn adopt(memory: Memory, said: &Memory) -> Memory {
    let Memory { kind, title, content, category, tags, source, folder, files, .. } = said.clone();
    let mut own = memory.details.clone();
    let stated = DETAILS.iter().chain([&ALTERNATIVES]).map(|keys| keys[0]);
    for key in stated.chain([details::CHECK.name, details::BLOCK.name]) {
        match said.details.get(key) {
            Some(value) => own.insert(key.to_owned(), value.clone()),
            None => own.shift_remove(key),
        };
    }
    let confidence = if kind == memory.kind { memory.confidence } else { said.confidence };
    Memory {
        kind,
        title,
        content,
        category,
        tags,
        source,
        folder,
        files,
        details: own,
        confidence,
        ..memory
    }
}
