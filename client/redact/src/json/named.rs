//! Finds values that are secret because of a key, a sibling `name` or the items before them.

use serde_json::Value;

use crate::name::{self, Secrecy};
use crate::span::SECRET_MARK;
use crate::{private_key, value};

/// Replaces those values.
pub fn hide_secrets(value: &mut Value) {
    visit(value, None);
}

fn visit(value: &mut Value, secrecy: Option<Secrecy>) {
    match value {
        Value::Array(items) => {
            let mut after_flag = None;
            let mut key_reader = private_key::LineReader::default();
            for item in items {
                if item.as_str().is_some_and(|line| key_reader.is_key_data(line)) {
                    *item = SECRET_MARK.into();
                }
                let flag = item.as_str().filter(|text| text.starts_with('-'));
                let is_flag = flag.is_some();
                let next = flag.filter(|flag| !flag.contains([' ', '='])).and_then(name::secrecy);
                visit(item, secrecy.or(after_flag.filter(|_| !is_flag)));
                after_flag = next;
            }
        }
        Value::Object(fields) => {
            let label =
                ["name", "key", "Name", "Key"].iter().find_map(|k| fields.get(*k)?.as_str());
            let of_value = secrecy.or(label.and_then(name::secrecy));
            for (key, field) in fields {
                let is_value = key.eq_ignore_ascii_case("value");
                visit(field, if is_value { of_value } else { secrecy_of_key(key) });
            }
        }
        _ if secrecy.is_some_and(|secrecy| is_secret(value, secrecy)) => {
            *value = SECRET_MARK.into()
        }
        _ => {}
    }
}

/// A field called exactly `token` or `cookie` is surer than the same word in source code.
fn secrecy_of_key(key: &str) -> Option<Secrecy> {
    if name::is_one_of(key, &["token", "cookie", "set-cookie", "credential", "credentials"]) {
        return Some(Secrecy::Certain);
    }
    name::secrecy(key).filter(|_| !key.contains('/'))
}

fn is_secret(value: &Value, secrecy: Secrecy) -> bool {
    match (value, secrecy) {
        (Value::Number(_), _) => secrecy >= Secrecy::Certain,
        (Value::String(text), Secrecy::Possible) => value::looks_random(text),
        (Value::String(text), Secrecy::Likely) => {
            !value::is_placeholder(text) && !value::is_path(text)
        }
        (Value::String(text), _) => !value::is_placeholder(text),
        _ => false,
    }
}
