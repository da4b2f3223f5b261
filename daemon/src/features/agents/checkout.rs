//! Finds the checkout that a file lies in, which need not be the one in which its agent started.

use std::path::{Path, PathBuf};

use ctxmgr_core::repository::{Repository, real_path};

use crate::features::timeline;

/// A file's checkout and its path there.
pub struct Located {
    /// This is `None` for a file outside the repository.
    pub checkout: Option<PathBuf>,
    /// The path is relative to the checkout, and so the same in all of them.
    pub path: String,
}

/// Locates a file that is named from `cwd`. `root` is where the agent started. A submodule's files
/// count as its parent's.
pub fn locate(root: &Path, cwd: &str, file: &str) -> Located {
    let whole = real_path(&Path::new(cwd).join(file));
    let common_dir = |folder: &Path| Repository::around(folder).map(|found| found.common_dir);
    let is_sibling = |folder: &Path| {
        folder.join(".git").exists()
            && common_dir(folder).is_some_and(|common| Some(common) == common_dir(root))
    };
    let checkout = whole.ancestors().find(|folder| *folder == root || is_sibling(folder));
    Located {
        path: timeline::relative(checkout.unwrap_or(root), cwd, file),
        checkout: checkout.map(Path::to_owned),
    }
}
