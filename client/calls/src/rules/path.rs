//! Matches files against a rule's paths.
//!
//! A pattern covers what it matches and all below that. One with a slash before its end starts at
//! the project's root, and any other matches at every depth, as in `.gitignore`.

use std::path::{Path, PathBuf};

use ctxmgr_core::Home;
use ctxmgr_core::platform::path_key;
use fast_glob::glob_match;

/// On these systems two names that differ only in letter case are usually one file.
const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// Resolves a path against a folder, or against the user's home if it starts with `~/`.
pub fn joined(folder: &Path, path: &str) -> PathBuf {
    folder.join(Home::expand(path))
}

/// Returns a path without a leading `./` or a closing slash.
pub fn tidy(path: &str) -> &str {
    let bare = path.trim_start_matches("./").trim_end_matches('/');
    if bare.is_empty() { &path[..path.len().min(1)] } else { bare }
}

/// Returns whether a pattern may name its files from the top of the file system or the user's home.
pub fn is_absolute(pattern: &str) -> bool {
    pattern.starts_with("~/") || Path::new(pattern).has_root()
}

/// Returns whether an absolute pattern covers the file with this [`path_key`].
pub fn covers_absolute(pattern: &str, file: &str) -> bool {
    let pattern = format!("/{}", path_key(&joined(Path::new(""), pattern)));
    covers(&pattern, file.trim_start_matches('/'))
}

/// Returns whether a pattern covers a path from the project's root.
pub fn covers(pattern: &str, file: &str) -> bool {
    if IGNORES_CASE && (pattern.contains(char::is_uppercase) || file.contains(char::is_uppercase)) {
        return covers_exactly(&pattern.to_lowercase(), &file.to_lowercase());
    }
    covers_exactly(pattern, file)
}

fn covers_exactly(pattern: &str, file: &str) -> bool {
    let slashed = pattern.contains('\\').then(|| pattern.replace('\\', "/"));
    let pattern = slashed.as_deref().unwrap_or(pattern);
    let is_anchored = pattern.trim_end_matches('/').contains('/');
    let pattern = tidy(pattern.trim_start_matches('/'));
    // A folder such as `[id]` has a glob's signs in its own name.
    let fits = |name: &str| name == pattern || glob_match(pattern, name);
    if pattern == "." {
        return true;
    } else if !is_anchored {
        return file.split('/').any(fits);
    }
    let folder = pattern.strip_suffix("/**");
    let mut folders = file.match_indices('/').map(|(end, _)| &file[..end]);
    fits(file) || folders.any(|above| fits(above) || Some(above) == folder)
}
