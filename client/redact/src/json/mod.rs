//! Redacts JSON values.

mod fit;
mod named;

use serde_json::{Map, Value};

use crate::{Redactor, shorten};

/// [`shorten`] for a value on its way to [`Redactor::json_clipped`] with this or a smaller `limit`.
/// It **leaves secrets in**. A value within the limit is untouched.
pub fn shorten_json(value: &mut Value, limit: usize) {
    if fit::fits(value, limit) {
        return;
    }
    drop_surplus_items(value, limit);
    for_each_text(value, &|text| shorten(text, limit));
}

/// Implements [`Redactor::json`].
pub fn redact(redactor: &Redactor, value: &mut Value) {
    named::hide_secrets(value);
    for_each_text(value, &|text| *text = redactor.text(text));
}

/// Implements [`Redactor::json_clipped`].
pub fn redact_clipped(redactor: &Redactor, value: &mut Value, limit: usize) {
    drop_surplus_items(value, limit);
    // Redaction changes sizes, so the room is shared out only after it.
    for_each_text(value, &|text| *text = redactor.clipped(text, limit));
    fit::shrink(value, limit, &|text, room| {
        let mut limit = room;
        while limit > 0 && fit::string_size(text) > room {
            *text = redactor.clipped(text, limit);
            // Quotes and escapes take room that `clipped` does not count.
            limit = text.len().saturating_mul(room) / (fit::string_size(text) + 1);
        }
    });
}

/// Bounds the number of strings to redact. Named secrets go first, while their names are there.
fn drop_surplus_items(value: &mut Value, limit: usize) {
    named::hide_secrets(value);
    fit::shrink(value, limit, &|_, _| {});
}

fn for_each_text(value: &mut Value, change: &impl Fn(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_text(item, change)),
        Value::Object(fields) => {
            let mut changed = Map::with_capacity(fields.len());
            for (position, (mut key, mut field)) in std::mem::take(fields).into_iter().enumerate() {
                change(&mut key);
                for_each_text(&mut field, change);
                // Two keys can both become `[redacted]`.
                while changed.contains_key(&key) {
                    key = format!("{key} ({position})");
                }
                changed.insert(key, field);
            }
            *fields = changed;
        }
        _ => {}
    }
}
