//! What a release promises: its data opens in every later one, and its surface stays.

mod data;
mod day;
mod make;
mod surface;

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::World;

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

/// Every table with its columns, and the text of every index, view and trigger.
const SCHEMA: &str = "
    SELECT concat_ws(' ', t.name, t.wr, t.strict, c.cid, c.name, c.type, c.\"notnull\",
                     c.dflt_value, c.pk, c.hidden)
    FROM pragma_table_list t, pragma_table_xinfo(t.name) c WHERE t.schema = 'main'
    UNION ALL SELECT concat_ws(' ', t.name, k.\"from\", k.\"table\", k.\"to\", k.on_delete)
    FROM pragma_table_list t, pragma_foreign_key_list(t.name) k
    UNION ALL SELECT coalesce(sql, name) FROM sqlite_schema WHERE type <> 'table'
    ORDER BY 1";

#[test]
fn a_released_database_is_migrated_to_the_schema_of_a_new_one() {
    let schema_after_start = |released: Option<PathBuf>| {
        let world = World::new();
        world.home().ensure().unwrap();
        if let Some(folder) = released {
            fs::copy(folder.join("contextmanager.db"), world.home().database()).unwrap();
        }
        world.start_daemon();
        world.stop_daemon();
        world.sql(SCHEMA)
    };
    let new = schema_after_start(None);
    assert!(new.iter().any(|line| line.starts_with("memories ")), "{new:?}");
    for release in releases() {
        assert_eq!(schema_after_start(Some(release)), new, "a released migration has changed");
    }
}
