//! What Codex's `config.toml` says about our plugins.

use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};

use super::plugins::is_our_key;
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

/// The tables and the flags, which is all that setup asks about.
pub fn value(text: &str) -> Parsed<Value> {
    fn convert(item: &Item) -> Value {
        match item.as_table_like() {
            Some(table) => table.iter().map(|(key, item)| (key, convert(item))).collect(),
            None => item.as_bool().into(),
        }
    }
    Ok(convert(parse(text)?.as_item()))
}

/// Codex keeps comments and layout, but not a byte-order mark or CRLF.
pub fn restyle(text: &str, rewritten: &str) -> String {
    let lines = rewritten.trim_start_matches(BOM).replace("\r\n", "\n");
    let lines = if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines };
    format!("{}{lines}", if text.starts_with(BOM) { BOM } else { "" })
}

/// Also removes the trust that the user gave our hooks.
pub fn strip(text: &str) -> Parsed<String> {
    let mut document = parse(text)?;
    let mut comments = String::new();
    let mut has_changed = false;
    for path in [&["marketplaces"][..], &["plugins"], &["hooks", "state"]] {
        has_changed |= remove_ours(document.as_table_mut(), path, &mut comments);
    }
    Ok(if has_changed { restyle(text, &format!("{document}{comments}")) } else { text.into() })
}

/// A comment above a table goes with the table, so it is collected in `comments`.
fn remove_ours(table: &mut dyn TableLike, path: &[&str], comments: &mut String) -> bool {
    let keys: Vec<String> = match path {
        [] => table.iter().map(|(key, _)| key.to_owned()).filter(|key| is_our_key(key)).collect(),
        [name, rest @ ..] => {
            let Some(inner) = table.get_mut(name).and_then(Item::as_table_like_mut) else {
                return false;
            };
            let has_changed = remove_ours(inner, rest, comments);
            if !has_changed || !inner.is_empty() {
                return has_changed;
            }
            vec![(*name).to_owned()]
        }
    };
    for removed in keys.iter().filter_map(|key| table.remove(key)) {
        let above = removed.as_table().and_then(|table| table.decor().prefix()?.as_str());
        comments.extend(above.filter(|above| above.contains('#')));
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
