//! Keeps the user's comments when the TOML value that they stand in or beside is replaced.

use toml_edit::{Array, RawString, Value};

const INDENT: &str = "\n    ";

fn raw(text: Option<&RawString>) -> &str {
    text.and_then(RawString::as_str).unwrap_or_default()
}

/// Returns the comments in the space between two values.
fn comments_in(space: &str) -> Vec<String> {
    space.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

/// An entry of a list, with the comments above it and the one after it on its line.
struct Entry {
    text: Option<String>,
    above: Vec<String>,
    beside: Vec<String>,
}

/// Returns a list's entries, and the comments below the last.
fn entries(list: &Array) -> (Vec<Entry>, Vec<String>) {
    let prefixes = list.iter().map(|value| raw(value.decor().prefix()));
    let mut prefixes = prefixes.chain([raw(Some(list.trailing()))]);
    let mut above = comments_in(prefixes.next().unwrap_or_default());
    let entry = |(value, next): (&Value, &str)| {
        let space = [raw(value.decor().suffix()), next].concat();
        let (beside, below) = space.split_once('\n').unwrap_or((&space, ""));
        let above = std::mem::replace(&mut above, comments_in(below));
        Entry { text: value.as_str().map(str::to_owned), above, beside: comments_in(beside) }
    };
    (list.iter().zip(prefixes).map(entry).collect(), above)
}

fn all_of(entries: Vec<Entry>, below: Vec<String>) -> Vec<String> {
    entries
        .into_iter()
        .flat_map(|entry| [entry.above, entry.beside].concat())
        .chain(below)
        .collect()
}

/// Returns the comments within a value and after it, one on each line.
pub(super) fn within_and_after(value: &Value) -> String {
    let (entries, below) = value.as_array().map(entries).unwrap_or_default();
    let all = [all_of(entries, below), comments_in(raw(value.decor().suffix()))].concat();
    all.into_iter().map(|comment| comment + "\n").collect()
}

/// Returns `new` with the comments of `old`. In a list each stays with its entry, and those of an
/// entry that is gone move to the end.
pub(super) fn carried_over(old: &Value, mut new: Value) -> Value {
    *new.decor_mut() = old.decor().clone();
    let (Some((mut known, below)), Some(list)) = (old.as_array().map(entries), new.as_array_mut())
    else {
        return new;
    };
    if below.is_empty() && known.iter().all(|it| it.above.is_empty() && it.beside.is_empty()) {
        return new;
    }
    let lines =
        |comments: &[String]| comments.iter().map(|it| format!("{INDENT}{it}")).collect::<String>();
    let mut beside = String::new();
    for value in list.iter_mut() {
        let place = known.iter().position(|entry| entry.text.as_deref() == value.as_str());
        let (above, after) =
            place.map(|at| known.remove(at)).map(|it| (it.above, it.beside)).unwrap_or_default();
        *value.decor_mut() =
            toml_edit::Decor::new(format!("{beside}{}{INDENT}", lines(&above)), "");
        beside = after.iter().map(|comment| format!(" {comment}")).collect();
    }
    list.set_trailing_comma(true);
    list.set_trailing(format!("{beside}{}\n", lines(&all_of(known, below))));
    new
}
