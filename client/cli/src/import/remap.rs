//! Moves the paths in records from one machine's folders to another's.

use std::str::FromStr;

use serde_json::Value;

/// The fields, at any depth, that hold a path or a list of them. Prose and commands stay as written.
const PATH_FIELDS: [&str; 16] = [
    "rootPaths",
    "commonDir",
    "worktree",
    "cwd",
    "workdir",
    "transcript",
    "project",
    "files",
    "keyFiles",
    "referenceFiles",
    "relatedFiles",
    "path",
    "filePath",
    "file_path",
    "absolute_path",
    "notebook_path",
];

/// One `--remap OLD=NEW` option.
#[derive(Clone)]
pub struct Remap {
    old: String,
    new: String,
}

impl FromStr for Remap {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A folder's name may hold `=` too.
        let mut splits = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
        let (old, new) = splits
            .find(|(old, new)| is_absolute(old) && is_absolute(new))
            .ok_or("give two absolute paths, as in `C:\\dev=/home/ann/dev`")?;
        let bare = |path: &str| path.trim_end_matches(['/', '\\']).to_owned();
        Ok(Self { old: bare(old), new: bare(new) })
    }
}

fn is_windows(path: &str) -> bool {
    matches!(path.as_bytes(), [b'\\', b'\\', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', ..])
}

fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || is_windows(path)
}

impl Remap {
    /// Windows paths match in any letter case and with either slash.
    fn apply(&self, path: &str) -> Option<String> {
        let from_windows = is_windows(&self.old);
        let plain = |path: &str| match from_windows {
            true => path.replace('\\', "/"),
            false => path.to_owned(),
        };
        let (old, path) = (plain(&self.old), plain(path.strip_prefix(r"\\?\").unwrap_or(path)));
        let (start, rest) = path.split_at_checked(old.len())?;
        let same = start == old || (from_windows && start.to_lowercase() == old.to_lowercase());
        if !same || path.is_empty() || !(rest.is_empty() || rest.starts_with('/')) {
            return None;
        }
        let rest = if is_windows(&self.new) { rest.replace('/', "\\") } else { rest.to_owned() };
        Some(format!("{}{rest}", self.new))
    }
}

/// Rewrites one path with the remap that matches most of it.
pub fn path(remaps: &[Remap], path: &mut String) {
    let moved = remaps.iter().filter_map(|remap| Some((remap.old.len(), remap.apply(path)?)));
    if let Some((_, moved)) = moved.max() {
        *path = moved;
    } else if !is_absolute(path)
        && remaps.iter().any(|remap| is_windows(&remap.old) && !is_windows(&remap.new))
    {
        *path = path.replace('\\', "/");
    }
}

/// Rewrites the paths in a record.
pub fn record(remaps: &[Remap], record: &mut Value) {
    if !remaps.is_empty() {
        visit(remaps, record, false);
    }
}

fn visit(remaps: &[Remap], value: &mut Value, is_path: bool) {
    match value {
        Value::String(text) if is_path => path(remaps, text),
        Value::Array(items) => items.iter_mut().for_each(|item| visit(remaps, item, is_path)),
        Value::Object(fields) => {
            for (name, field) in fields {
                // A candidate's evidence has a path or a command here.
                let is_evidence = name == "input" && field.as_str().is_some_and(is_absolute);
                visit(remaps, field, is_evidence || PATH_FIELDS.contains(&name.as_str()));
            }
        }
        _ => {}
    }
}

#[test]
fn whole_folder_names_are_moved_between_systems() {
    let remaps = [r"C:\Dev\=/home/ann", r"c:\dev\big=/mnt/a=b", r"/srv/x=D:\x"];
    let remaps = remaps.map(|remap| remap.parse::<Remap>().unwrap());
    for (before, after) in [
        (r"c:\dev\Shop\a.rs", "/home/ann/Shop/a.rs"),
        (r"\\?\C:\Dev", "/home/ann"),
        ("C:/Dev/big/é", "/mnt/a=b/é"),
        (r"C:\Devices", r"C:\Devices"),
        ("/srv/x/a/b", r"D:\x\a\b"),
        (r"src\a.rs", "src/a.rs"),
        ("/srv/X/a", "/srv/X/a"),
    ] {
        let mut moved = before.to_owned();
        path(&remaps, &mut moved);
        assert_eq!(moved, after);
    }
    assert!("dev=/home".parse::<Remap>().is_err());
}
