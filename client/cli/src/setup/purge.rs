//! Deletes the data, file by file: `CONTEXTMANAGER_HOME` may name a folder with other things in it.

use std::fs;
use std::path::{Path, PathBuf};

use ctxmgr_core::hosts::install::SKILLS;
use ctxmgr_core::{Error, Home, Result, model, platform};

use super::edit::undo;
use super::folder;

/// How our files in the home begin.
const STARTS: [&str; 7] = [
    "contextmanager.db",
    "hook-queue",
    ".queue-",
    ".daemon-lock",
    ".start-lock",
    ".backup-lock",
    "ctxmgrd.",
];
/// Ours only beside one of those.
const COMMON_NAMES: [&str; 5] =
    ["config.toml", "token", "start-failure.json", "tombstones.jsonl", undo::FILE_NAME];
const FOLDERS: [&str; 8] = [
    "backups",
    "containers",
    "damaged",
    "logs",
    "off-the-record",
    "plugin-sessions",
    "private-words",
    "projects",
];

fn is_digest(name: &str) -> bool {
    name.len() == 24 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// As in `backup-20260131-235959.db`.
fn is_dated(name: &str) -> bool {
    let lengths = name.split(['-', '.']).filter(|part| part.parse::<u32>().is_ok()).map(str::len);
    ["backup-", "knowledge-", "replaced-", "rescued-", "database-", "missing-"]
        .iter()
        .any(|start| name.starts_with(start))
        && lengths.take(2).eq([8, 6])
}

fn has_our_start(name: &str) -> bool {
    STARTS.iter().any(|start| name.starts_with(start))
}

fn is_ours(within_home: &Path) -> bool {
    let names: Vec<_> = within_home.iter().map(|name| name.to_str().unwrap_or_default()).collect();
    match names[..] {
        [name] => has_our_start(name) || COMMON_NAMES.contains(&name),
        ["backups", name] => {
            name.contains(".db") && (name.starts_with("format-") || is_dated(name))
        }
        ["backups", unfinished, _] => unfinished.ends_with(".partial"),
        ["damaged", folder, _] => is_dated(folder),
        ["logs", name] => has_our_start(name),
        ["containers", "outside.json"] => true,
        ["containers" | "off-the-record" | "plugin-sessions" | "private-words", name]
        | ["containers", "views", name] => name.split('.').next().is_some_and(is_digest),
        ["projects", "index.json" | "dismissed.txt"] => true,
        ["projects", project, _] => is_digest(project),
        _ => false,
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Whether a daemon, a hook or setup has ever used this folder.
pub fn is_a_home(home: &Home) -> bool {
    let name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    entries(home.root())
        .iter()
        .map(name)
        .any(|name| has_our_start(&name) || name == undo::FILE_NAME)
        || super::locate::marketplace(home).join(SKILLS.folder).is_dir()
}

/// Deletes our files, and returns what is left in the folder, which is not ours.
pub fn data(home: &Home) -> Result<Vec<PathBuf>> {
    let root = home.root();
    let _ = fs::remove_file(platform::socket_address(home));
    let mut files = entries(root);
    files.retain(|path| !path.is_dir());
    files.extend(FOLDERS.iter().flat_map(|name| folder::files_under(&root.join(name))));
    for path in files.iter().filter(|path| path.strip_prefix(root).is_ok_and(is_ours)) {
        fs::remove_file(path).map_err(|error| Error::io("remove", path, &error))?;
        folder::prune(path, root);
    }
    for path in FOLDERS.iter().map(|name| root.join(name)).chain([root.into()]) {
        let _ = fs::remove_dir(path);
    }
    Ok(entries(root))
}

/// Returns the embedding model's files. There are none in a folder that the user chose, since it
/// may serve other programs too.
pub fn model_files() -> Vec<PathBuf> {
    let is_chosen = std::env::var_os("CONTEXTMANAGER_MODEL_DIR").is_some_and(|dir| !dir.is_empty());
    let folder = model::folder().filter(|_| !is_chosen);
    model::FILES.iter().filter_map(|file| file.find_in(folder.as_ref()?)).collect()
}

/// Deletes the embedding model.
pub fn model() -> Result<()> {
    for path in model_files() {
        fs::remove_file(&path).map_err(|error| Error::io("remove", &path, &error))?;
        folder::prune(&path, path.ancestors().nth(3).unwrap_or(&path));
    }
    Ok(())
}
