//! Finds the files in which hosts keep rules and notes of their own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::HOSTS;
use crate::markdown::folder::is_markdown;
use crate::repository::real_path;

/// No more files than this are taken from one folder.
const MAX_FILES: usize = 200;

/// Where one host keeps what it tells its own sessions.
pub struct Notes {
    /// The files and folders of rules that it loads, from the top of a checkout.
    pub rules: &'static [&'static str],
    /// A file that it loads only in a checkout that has none of those.
    pub fallback: Option<&'static str>,
    /// Returns the folders of its memory of a project, given its own folder and the project's root.
    pub memory: fn(own: &Path, root: &Path) -> Vec<PathBuf>,
    /// The folder, within its own, of notes that it gives to its sessions in every project.
    pub global_memory: Option<&'static str>,
}

impl Notes {
    /// A host that has no such files.
    pub const NONE: Self =
        Self { rules: &[], fallback: None, memory: |_, _| Vec::new(), global_memory: None };
}

/// A file that at least one host loads.
#[derive(Debug, Default, Hash)]
pub struct NoteFile {
    /// Its path from the top of the checkout, or its host's name and its own.
    pub name: String,
    /// The origins of the hosts that load it.
    pub loaded_by: Vec<&'static str>,
    /// The origin of the host whose memory it is, if it is no rules file.
    pub written_by: Option<&'static str>,
    pub is_global: bool,
}

fn markdown_at(path: &Path) -> Vec<PathBuf> {
    let entries =
        walkdir::WalkDir::new(path).max_depth(4).sort_by_file_name().into_iter().flatten();
    let files = entries.map(walkdir::DirEntry::into_path);
    files.filter(|path| is_markdown(path) && path.is_file()).take(MAX_FILES).collect()
}

/// Returns the files that bear on a checkout, by their real paths. `root` is the folder of the
/// repository's main checkout.
pub fn files(checkout: &Path, root: &Path) -> BTreeMap<PathBuf, NoteFile> {
    let mut found: BTreeMap<PathBuf, NoteFile> = BTreeMap::new();
    for host in HOSTS {
        let Notes { rules, fallback, memory, global_memory } = host.notes;
        let in_checkout = |name: &&str| markdown_at(&checkout.join(name));
        let mut loaded: Vec<PathBuf> = rules.iter().flat_map(in_checkout).collect();
        if loaded.is_empty() {
            loaded.extend(fallback.iter().flat_map(in_checkout));
        }
        for path in loaded.iter().map(|path| real_path(path)) {
            // A link in a repository must not bring in a file from elsewhere on this machine.
            let Ok(name) = path.strip_prefix(checkout) else { continue };
            let name = name.to_string_lossy().replace('\\', "/");
            found
                .entry(path)
                .or_insert(NoteFile { name, ..NoteFile::default() })
                .loaded_by
                .push(host.origin);
        }
        for own in host.config_folders() {
            let of_project = memory(&own, root).into_iter().map(|folder| (folder, false));
            for (folder, is_global) in
                of_project.chain(global_memory.map(|it| (own.join(it), true)))
            {
                for path in markdown_at(&folder) {
                    let file = path.strip_prefix(&folder).unwrap_or(&path).display();
                    let (name, written_by) =
                        (format!("{}'s {file}", host.label), Some(host.origin));
                    found.insert(
                        path,
                        NoteFile { name, loaded_by: vec![host.origin], written_by, is_global },
                    );
                }
            }
        }
    }
    found
}

/// Returns a path as Claude Code spells it in the name of a project's folder.
pub fn dashed(path: &str) -> String {
    path.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}
