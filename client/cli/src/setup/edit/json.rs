//! Edits JSON with comments, so that everything else stays as it was typed.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::{BOM, Parsed};

/// What editors accept in settings: comments and trailing commas, and nothing of JSON5.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

fn parse(text: &str) -> Parsed<(CstRootNode, CstObject)> {
    let root = CstRootNode::parse(text.trim_start_matches(BOM), &SYNTAX)
        .map_err(|error| format!("is not valid JSON ({error})"))?;
    let object = root.object_value_or_create().ok_or("does not hold a JSON object")?;
    Ok((root, object))
}

/// Parses a settings file, which must be empty or hold an object.
pub fn value(text: &str) -> Parsed<Value> {
    Ok(parse(text)?.0.to_serde_value().unwrap_or_default())
}

/// Returns `text` itself unless `change` alters what it means.
pub fn edit(text: &str, change: impl FnOnce(&CstObject) -> Parsed<()>) -> Parsed<String> {
    let (root, object) = parse(text)?;
    let (before, mut lost) = (root.to_serde_value(), comments(&root.clone().into()));
    change(&object)?;
    if root.to_serde_value() == before {
        return Ok(text.into());
    }
    let mut edited = format!("{}{root}", if text.starts_with(BOM) { BOM } else { "" });
    // A comment on the line of a removed entry goes with it, so it is put back at the end.
    for kept in comments(&root.into()) {
        if let Some(at) = lost.iter().position(|comment| *comment == kept) {
            lost.remove(at);
        }
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for comment in lost {
        edited = format!("{}{line_end}{comment}{line_end}", edited.trim_end());
    }
    Ok(edited)
}

fn comments(node: &CstNode) -> Vec<String> {
    match node.as_comment() {
        Some(comment) => vec![comment.raw_value()],
        None => node.children().iter().flat_map(comments).collect(),
    }
}

/// Finds a key. Of two equal keys it returns the last, as hosts do.
pub fn member(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    let is_named = |member: &CstObjectProp| member.decoded_name().as_deref() == Some(name);
    object.properties().into_iter().rfind(is_named)
}

/// The value of a key, which gets `empty` if it is missing or null.
fn member_or(object: &CstObject, name: &str, empty: CstInputValue) -> Option<CstNode> {
    let member = member(object, name).unwrap_or_else(|| object.append(name, empty.clone()));
    if member.value()?.as_null_keyword().is_some() {
        member.set_value(empty);
    }
    member.value()
}

/// Returns the object under a key, which is created if it is missing.
pub fn object_at(object: &CstObject, name: &str) -> Parsed<CstObject> {
    member_or(object, name, CstInputValue::Object(Vec::new()))
        .and_then(|value| value.as_object())
        .ok_or_else(|| format!("has a \"{name}\" that is not an object"))
}

/// Adds an item to the list under a key, which is created if it is missing.
pub fn append(object: &CstObject, list: &str, item: &Value) -> Parsed<()> {
    member_or(object, list, CstInputValue::Array(Vec::new()))
        .and_then(|value| value.as_array())
        .map(|items| drop(items.append(input(item))))
        .ok_or_else(|| format!("has a \"{list}\" that is not a list"))
}

/// Sets a key, and leaves it untouched if it has that value already.
pub fn set(object: &CstObject, name: &str, value: &Value) {
    match member(object, name) {
        Some(member) if member.to_serde_value().as_ref() == Some(value) => {}
        Some(member) => member.set_value(input(value)),
        None => drop(object.append(name, input(value))),
    }
}

/// Removes keys of the object `section`, and the section if that empties it.
pub fn remove_keys(root: &CstObject, section: &str, is_unwanted: impl Fn(&str) -> bool) {
    let Some(section) = member(root, section) else { return };
    let mut unwanted = section.object_value().map(|keys| keys.properties()).unwrap_or_default();
    unwanted.retain(|key| key.decoded_name().is_some_and(|name| is_unwanted(&name)));
    if !unwanted.is_empty() {
        unwanted.into_iter().for_each(CstObjectProp::remove);
        remove_if_empty(section);
    }
}

/// Removes a key whose object or list is empty. One that still has a comment is not.
pub fn remove_if_empty(member: CstObjectProp) {
    let is_blank = |node: &CstNode| node.is_token() || (node.is_trivia() && !node.is_comment());
    if member.value().is_some_and(|value| value.children().iter().all(is_blank)) {
        member.remove();
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, field)| (name.clone(), input(field))).collect(),
        ),
    }
}

#[test]
fn reads_what_people_write_in_settings_and_names_the_line_of_damage() {
    for text in
        ["", "\u{feff}{}", "// mine\n{\"a\": [1, /* é */ ],\n}", r#"{"u": "http://x/*\",}"}"#]
    {
        assert_eq!(edit(text, |_| Ok(())).as_deref(), Ok(text));
    }
    for text in ["{\"a\": {", "{a: 1}", "{} /* open", "{\"a\": \"\\", "[]", "{\"a\": 1 \"b\": 2}"] {
        assert!(value(text).is_err(), "{text}");
    }
    assert!(value("/* one\ntwo */\n{oops}").unwrap_err().contains("line 3"));
}
