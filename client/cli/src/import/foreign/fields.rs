//! Reads the objects of other tools' formats. Reading a field removes it, so the rest can be kept.

use ctxmgr_core::limits::TITLE_CHARS;
use ctxmgr_core::{text, time};
use serde_json::{Map, Value, json};

use super::json::{DAMAGED, keep_whole};
use crate::import::sink::Sink;
use crate::import::summary::Place;

/// The fields of one object that have not been read yet. Names match in any case and spelling
/// style.
pub struct Fields {
    fields: Map<String, Value>,
    pub place: Place,
    pub is_damaged: bool,
    /// The fields whose value made no sense.
    unread: Vec<String>,
}

fn is_named(key: &str, name: &str) -> bool {
    let plain = |word: &str| word.trim().replace(['_', '-', ' '], "").to_lowercase();
    key == name || plain(key) == plain(name)
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null(),
    }
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.replace("\r\n", "\n"),
        Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}

/// Returns the objects of a list, of a table by id, or a lone one as PowerShell writes a list of
/// one. Other values are rejected. Damaged objects are included, and have been reported already.
pub fn objects(value: Value, within: &Place, name: &str, sink: &mut Sink) -> Vec<Fields> {
    let is_table = |fields: &Map<_, Value>| {
        fields.iter().all(|(key, value): (&String, _)| value.is_object() || key == DAMAGED)
    };
    let items: Vec<(String, Value)> = match value {
        Value::Array(items) => (0..).map(|index: usize| index.to_string()).zip(items).collect(),
        Value::Object(table) if is_table(&table) => {
            let rows = table.into_iter().filter(|(key, _)| key != DAMAGED);
            let with_id = |(key, mut row): (String, Value)| {
                if row.get("id").is_none() {
                    row["id"] = key.clone().into();
                }
                (key, row)
            };
            rows.map(with_id).collect()
        }
        lone => vec![("0".to_owned(), lone)],
    };
    let mut found = Vec::new();
    for (key, item) in items.into_iter().filter(|(_, item)| !item.is_null()) {
        let path = within.item.as_ref().map_or(name.to_owned(), |above| format!("{above}.{name}"));
        let place = Place { item: Some(format!("{path}[{key}]")), ..within.clone() };
        match Fields::of(item, place.clone()) {
            Some(fields) => found.push(fields),
            None => sink.reject(place, "not a JSON object".to_owned()),
        }
    }
    found
}

impl Fields {
    /// Wraps a value, or returns `None` if it is not an object.
    pub fn of(value: Value, place: Place) -> Option<Self> {
        let Value::Object(mut fields) = value else { return None };
        let is_damaged = fields.shift_remove(DAMAGED).is_some();
        Some(Self { fields, place, is_damaged, unread: Vec::new() })
    }

    /// Tells whether any of these fields is present.
    pub fn has(&self, names: &[&str]) -> bool {
        self.fields.keys().any(|key| names.iter().any(|name| is_named(key, name)))
    }

    /// Removes and returns a field, or `None` if it is missing or empty.
    pub fn take(&mut self, name: &str) -> Option<Value> {
        let key = self.fields.keys().find(|key| is_named(key, name))?.clone();
        self.fields.shift_remove(&key).filter(|value| !is_blank(value))
    }

    /// Takes a field and parses it with `read`. A value that does not parse is kept as it is.
    pub fn parsed<T>(&mut self, name: &str, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let value = self.take(name)?;
        let parsed = read(as_text(&value).trim());
        if parsed.is_none() {
            self.unread.push(format!("`{name}` ({})", text::one_line(&as_text(&value), 40)));
            self.fields.insert(name.to_owned(), value);
        }
        parsed
    }

    /// Takes a field as text.
    pub fn text(&mut self, name: &str) -> Option<String> {
        self.take(name).as_ref().map(as_text)
    }

    /// Takes a field as trimmed text.
    pub fn line(&mut self, name: &str) -> Option<String> {
        self.text(name).map(|text| text.trim().to_owned())
    }

    /// Takes a field as milliseconds since the Unix epoch.
    pub fn time(&mut self, name: &str) -> Option<i64> {
        self.parsed(name, time::parse_stated)
    }

    /// Takes a field as a whole number.
    pub fn count(&mut self, name: &str) -> Option<i64> {
        let number = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite());
        self.parsed(name, number).map(|number| number as i64)
    }

    /// Takes a field as a boolean.
    pub fn flag(&mut self, name: &str) -> Option<bool> {
        self.parsed(name, |word| match &*word.to_lowercase() {
            "true" | "yes" | "1" => Some(true),
            "false" | "no" | "0" => Some(false),
            _ => None,
        })
    }

    /// Takes a field as a list. It may be one text, or JSON in a text as in a database's column.
    pub fn list(&mut self, name: &str) -> Vec<String> {
        let items = match self.take(name) {
            Some(Value::Array(items)) => items,
            Some(Value::String(text)) => serde_json::from_str(&text).unwrap_or(vec![text.into()]),
            other => other.into_iter().collect(),
        };
        let filled = items.iter().filter(|item| !is_blank(item));
        filled.map(|item| as_text(item).trim().to_owned()).collect()
    }

    /// Takes a field as a list whose items may also be separated by commas.
    pub fn tags(&mut self, name: &str) -> Vec<String> {
        let given = self.list(name);
        let tags = given.iter().flat_map(|tags| tags.split(',')).map(str::trim);
        tags.filter(|tag| !tag.is_empty()).map(Into::into).collect()
    }

    /// Takes a field as a list of paths, made relative to `roots`.
    pub fn paths(&mut self, name: &str, roots: &[String]) -> Vec<String> {
        self.list(name).iter().map(|path| relative(path, roots)).collect()
    }

    /// Takes a field as an object, which is empty if there is none.
    pub fn object(&mut self, name: &str) -> Self {
        let value = self.take(name).unwrap_or_default();
        Self::of(value.clone(), self.place.clone()).unwrap_or_else(|| {
            self.fields.insert(name.to_owned(), value);
            let place = self.place.clone();
            Self { fields: Map::new(), place, is_damaged: false, unread: Vec::new() }
        })
    }

    /// Takes a field as a list of objects, without the damaged ones.
    pub fn records(&mut self, name: &str, sink: &mut Sink) -> Vec<Self> {
        let mut all = objects(self.take(name).unwrap_or_default(), &self.place, name, sink);
        all.retain(|record| !record.is_damaged);
        all
    }

    /// Takes all fields that are left.
    pub fn rest(&mut self, sink: &mut Sink) -> Map<String, Value> {
        for field in self.unread.drain(..) {
            sink.note(format!("{}: {field} was not understood, and is not used.", self.place));
        }
        self.fields.retain(|_, value| keep_whole(value) && !is_blank(value));
        std::mem::take(&mut self.fields)
    }

    /// Counts the fields that are left as skipped, for a record that has no room for them.
    pub fn drop_rest(&mut self, sink: &mut Sink) {
        for (name, _) in self.rest(sink) {
            sink.skip(
                &format!("`{}` fields, which have no use here", text::one_line(&name, 40)),
                1,
            );
        }
    }

    /// Returns a memory's details, with the fields that are left under `imported`.
    pub fn details(&mut self, mut own: Value, sink: &mut Sink) -> Value {
        own["imported"] = self.rest(sink).into();
        if let Value::Object(fields) = &mut own {
            fields.retain(|_, value| !is_blank(value));
        }
        json!({"details": own})
    }
}

/// Returns a title and content, of which either may be missing. A long title also goes into the
/// content.
pub fn wording(title: Option<String>, content: Option<String>) -> Value {
    let content = content.unwrap_or_default();
    let (title, content) = match title {
        Some(long) if long.chars().nth(TITLE_CHARS).is_some() => {
            (text::one_line(&long, 120), super::paragraphs([Some(long), Some(content)]))
        }
        Some(title) => (text::one_line(&title, TITLE_CHARS), content),
        None => (text::one_line(content.trim().lines().next().unwrap_or_default(), 120), content),
    };
    json!({"title": title, "content": content})
}

/// Writes a path with `/`, and from its root if it is below one.
pub fn relative(path: &str, roots: &[String]) -> String {
    let path = path.replace('\\', "/");
    let below = |root: &String| {
        let is_windows = !root.starts_with('/');
        let root = format!("{}/", root.replace('\\', "/").trim_end_matches('/'));
        let (start, rest) = path.split_at_checked(root.len())?;
        (start == root || (is_windows && start.eq_ignore_ascii_case(&root))).then_some(rest)
    };
    roots.iter().find_map(below).unwrap_or(&path).to_owned()
}
