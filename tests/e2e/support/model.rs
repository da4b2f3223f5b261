//! The real embedding model's files.

use std::path::{Path, PathBuf};

use ctxmgr_core::model::FILES;

/// `CONTEXTMANAGER_TEST_MODEL`, or where `tests/run` puts them.
#[track_caller]
pub fn folder() -> PathBuf {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("target/test-model");
    let folder = std::env::var_os("CONTEXTMANAGER_TEST_MODEL").map_or_else(default, PathBuf::from);
    assert!(
        FILES.iter().all(|file| file.find_in(&folder).is_some()),
        "the embedding model is not in {0}. `tests/run` fetches it, and so does \
         `CONTEXTMANAGER_MODEL_DIR={0} cargo run --bin ctxmgr -- model fetch`",
        folder.display()
    );
    folder
}
