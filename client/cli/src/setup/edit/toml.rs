//! Edits what a host's TOML settings say about our plugins.

use ctxmgr_core::hosts::install::is_our_key;
use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};

use super::{BOM, Parsed};

fn parse(text: &str) -> Parsed<DocumentMut> {
    text.trim_start_matches(BOM).parse().map_err(|error: toml_edit::TomlError| {
        let line = error
            .span()
            .map_or(1, |at| 1 + text.bytes().take(at.start).filter(|byte| *byte == b'\n').count());
        // The error's own text quotes the line, which may hold a key.
        format!("is not valid TOML ({} on line {line})", error.message().trim())
    })
}

/// Returns the tables and the flags, which is all that setup asks about.
pub fn value(text: &str) -> Parsed<Value> {
    fn convert(item: &Item) -> Value {
        match item.as_table_like() {
            Some(table) => table.iter().map(|(key, item)| (key, convert(item))).collect(),
            None => item.as_bool().into(),
        }
    }
    Ok(convert(parse(text)?.as_item()))
}

/// Puts back what a rewrite of `text` has lost: a byte-order mark, CRLF and the comments of a table
/// that went.
pub fn restyle(text: &str, rewritten: &str) -> String {
    let mut lines = rewritten.trim_start_matches(BOM).replace("\r\n", "\n");
    for comment in text.lines().filter(|line| line.trim_start().starts_with('#')) {
        if !lines.contains(comment.trim()) {
            lines = format!("{lines}\n{comment}\n");
        }
    }
    let lines = if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines };
    format!("{}{lines}", if text.starts_with(BOM) { BOM } else { "" })
}

/// Removes our tables, and with them the trust that the user gave our hooks.
pub fn strip(text: &str) -> Parsed<String> {
    let mut document = parse(text)?;
    let mut has_changed = false;
    for path in [&["marketplaces"][..], &["plugins"], &["hooks", "state"]] {
        has_changed |= remove_ours(document.as_table_mut(), path);
    }
    Ok(if has_changed { restyle(text, &document.to_string()) } else { text.into() })
}

fn remove_ours(table: &mut dyn TableLike, path: &[&str]) -> bool {
    let keys: Vec<String> = match path {
        [] => table.iter().map(|(key, _)| key.to_owned()).filter(|key| is_our_key(key)).collect(),
        [name, rest @ ..] => {
            let Some(inner) = table.get_mut(name).and_then(Item::as_table_like_mut) else {
                return false;
            };
            let has_changed = remove_ours(inner, rest);
            if !has_changed || !inner.is_empty() {
                return has_changed;
            }
            vec![(*name).to_owned()]
        }
    };
    for key in &keys {
        table.remove(key);
    }
    !keys.is_empty()
}

#[test]
fn only_our_tables_go() {
    let users = "model = \"x\" # why\r\n\r\n[plugins.\"a@b\"]\r\nenabled = true\r\n";
    let ours = "\r\n# Mine\r\n[marketplaces.ctxmgr]\r\nsource = \"/m\"\r\n\r\n[hooks.state]\r\n\r\n\
        [hooks.state.\"contextmanager@ctxmgr:hooks/hooks.json:stop:0:0\"]\r\ntrusted_hash = \"1\"\r\n";
    assert_eq!(strip(&format!("{BOM}{users}{ours}")), Ok(format!("{BOM}{users}\r\n# Mine\r\n")));
    assert!(
        strip("a = 1\nkey = 'sk-1")
            .is_err_and(|why| why.contains("line 2") && !why.contains("sk-"))
    );
}
