//! What a release promises: its data opens in every later one, and its surface stays.

mod data;
mod day;
mod make;
mod surface;

use std::fs;
use std::path::{Path, PathBuf};

use ctxmgr_core::ids;

fn in_repository(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

fn releases_folder() -> PathBuf {
    in_repository("tests/fixtures/releases")
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}

/// The folder of each release.
fn releases() -> Vec<PathBuf> {
    let mut folders = entries(&releases_folder());
    folders.retain(|path| path.is_dir());
    assert!(!folders.is_empty(), "there is no release in {}", releases_folder().display());
    folders
}

#[track_caller]
fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// A line for each migration, with its digest.
fn migrations() -> String {
    let line = |file: &PathBuf| {
        format!("{} {}\n", ids::digest(read(file)), file.file_name().unwrap().display())
    };
    entries(&in_repository("daemon/src/store/migrations")).iter().map(line).collect()
}

#[test]
fn released_migrations_never_change() {
    let present = migrations();
    for release in releases() {
        let released = read(release.join("migrations.txt"));
        assert!(
            present.starts_with(&released),
            "A migration of {} has changed. Put it back, and add a new one at the end.\n\
             Released:\n{released}Now:\n{present}",
            release.display()
        );
    }
}
